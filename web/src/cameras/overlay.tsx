/** What is drawn on a picture. It is in the screen's pixels, so lines and text keep their size. */

import type { Point, SeenObject, Size } from "../api/types";
import { zoneRings, type Zone } from "../counters/zones";

/** A picture as it is on the screen. */
export interface Stage extends Size {
  picture: Size;
  scale: number;
}

export interface Layers {
  boxes: boolean;
  trails: boolean;
  zones: boolean;
  /** The names of objects and zones, and the sides of lines. */
  names: boolean;
}

export const SMALL_LAYERS: Layers = { boxes: true, trails: true, zones: true, names: false };

const TRACK_COLORS = ["#19e3b8", "#2fb9ff", "#ff6bb8", "#8ee82a", "#ae8cff", "#ff9440"];
const TAG_HEIGHT = 16;

const ruler = document.createElement("canvas").getContext("2d");

function tagWidth(text: string): number {
  if (ruler) ruler.font = "600 10.5px Inter, sans-serif";
  return (ruler?.measureText(text).width ?? 6 * text.length) + 10;
}

/** A name on a coloured ground, kept inside the picture. `at` is its middle, or its lower left. */
function Tag(props: { text: string; at: Point; stage: Stage; centred?: boolean; fill?: string }) {
  const { at, stage, centred } = props;
  const text = props.text.length > 32 ? `${props.text.slice(0, 31)}…` : props.text;
  const width = tagWidth(text);
  const x = Math.max(0, Math.min(at[0] - (centred ? width / 2 : 0), stage.width - width));
  const top = at[1] - (centred ? TAG_HEIGHT / 2 : TAG_HEIGHT);
  const y = Math.max(0, Math.min(top, stage.height - TAG_HEIGHT));
  return (
    <g class={props.fill ? "tag" : "tag dark"} transform={`translate(${x} ${y})`}>
      <rect width={width} height={TAG_HEIGHT} rx={3} fill={props.fill} />
      <text x={width / 2} y={11.5}>
        {text}
      </text>
    </g>
  );
}

export function onStage(points: Point[], { scale }: Stage): Point[] {
  return points.map(([x, y]) => [x * scale, y * scale]);
}

export function Objects(props: { objects: SeenObject[]; stage: Stage; layers: Layers }) {
  const { stage, layers } = props;
  const objects = props.objects.map(({ track_id, label, box, trail }) => ({
    id: track_id,
    label,
    color: TRACK_COLORS[Math.abs(track_id) % TRACK_COLORS.length],
    trail: onStage(trail, stage).join(" "),
    x: box.x * stage.scale,
    y: box.y * stage.scale,
    size: { width: box.w * stage.scale, height: box.h * stage.scale },
  }));
  // Where two labels would overlap, the older track has the place.
  const named: typeof objects = [];
  for (const object of layers.boxes && layers.names
    ? objects.toSorted((a, b) => a.id - b.id)
    : []) {
    const overlaps = (other: typeof object) =>
      Math.abs(other.y - object.y) < TAG_HEIGHT &&
      Math.abs(other.x - object.x) < tagWidth((other.x < object.x ? other : object).label);
    if (!named.some(overlaps)) named.push(object);
  }
  return (
    <>
      {objects.map(({ id, color, trail, x, y, size }) => (
        <g key={id} class="object" stroke={color}>
          {layers.trails && <polyline class="trail" points={trail} />}
          {layers.boxes && <rect class="halo" x={x} y={y} {...size} rx={2} />}
          {layers.boxes && <rect class="box" x={x} y={y} {...size} rx={2} />}
        </g>
      ))}
      {named.map(({ id, label, color, x, y }) => (
        <Tag key={id} text={label} at={[x - 0.75, y - 1]} stage={stage} fill={color} />
      ))}
    </>
  );
}

/** An arrow across the line's longest part, onto the left hand of one who walks along it. */
export function InSide({ points, stage }: { points: Point[]; stage: Stage }) {
  const parts = points.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = points[index] ?? [x, y];
    const [dx, dy] = [x - fromX, y - fromY];
    return { x: x - dx / 2, y: y - dy / 2, dx, dy, length: Math.hypot(dx, dy) };
  });
  const longest = parts.sort((a, b) => b.length - a.length)[0];
  if (!longest || longest.length < 1) return null;
  const { x, y, dx, dy, length } = longest;
  const left = (far: number): Point => [x + (dy / length) * far, y - (dx / length) * far];
  const degrees = (Math.atan2(-dx, dy) * 180) / Math.PI;
  return (
    <g class="sides">
      <path d="M-12 0H20M14 -5L20 0L14 5" transform={`translate(${x} ${y}) rotate(${degrees})`} />
      <Tag text="In" at={left(38)} stage={stage} centred fill="var(--zone)" />
      <Tag text="Out" at={left(-32)} stage={stage} centred />
    </g>
  );
}

export function ZoneShape({ zone, stage, named }: { zone: Zone; stage: Stage; named: boolean }) {
  const rings = zoneRings(zone, stage.picture).map((ring) => onStage(ring, stage));
  const path = rings.map((ring) => `M${ring.join(" ")}`).join("");
  const outline = rings[0] ?? [];
  const highest = outline.toSorted((a, b) => a[1] - b[1])[0];
  return (
    <g class={`zone ${zone.kind}`}>
      <path class="halo" d={path} />
      <path class="shape" d={path} />
      {named && zone.kind === "line" && <InSide points={outline} stage={stage} />}
      {named && highest && (
        <Tag text={zone.name} at={[highest[0], highest[1] - 14]} stage={stage} centred />
      )}
    </g>
  );
}
