import type { Map } from "leaflet";
import type { Point } from "../api/types";
import { color } from "../lib/theme";
import { projector } from "./canvas-layer";
import type { Figure } from "./shapes";

/** The map has a name for each square of this many pixels, at most. */
const ROOM = 180;
const MOST_TRIED = 400;
const LONGEST = 32;
/** In pixels: how far a name is from its line or point, and from any other name. */
const ASIDE = 14;
const APART = 22;
/** Where along a line its name may go. The ends come first, since roads meet in the middle. */
const SHARES = [0, 1, 0.25, 0.75, 0.5];

/** The two ends of a name. */
type Spot = [Point, Point];

function distance([ax, ay]: Point, [bx, by]: Point): number {
  return Math.hypot(bx - ax, by - ay);
}

function between([ax, ay]: Point, [bx, by]: Point, share: number): Point {
  return [ax + (bx - ax) * share, ay + (by - ay) * share];
}

/** Points along a line, at most `APART` apart where it is near the screen. */
function densified(path: Point[]): Point[] {
  return path.flatMap((point, index) => {
    const next = path[index + 1] ?? point;
    const steps = Math.max(1, Math.min(Math.ceil(distance(point, next) / APART), 200));
    return Array.from({ length: steps }, (_, step) => between(point, next, step / steps));
  });
}

/** On the right of a line, which for a carriageway is mostly away from the other one. */
function spotsAlong(line: Point[], width: number): Spot[] {
  const last = line.at(-1);
  const starts = last ? line.findLastIndex((point) => distance(point, last) >= width) : -1;
  return SHARES.flatMap((share): Spot[] => {
    const index = Math.round(share * starts);
    const from = line[index];
    const to = from && line.slice(index).find((point) => distance(from, point) >= width);
    // One that is much further is where the line comes back on to the screen.
    if (starts < 0 || !from || !to || distance(from, to) > width + 2 * APART) return [];
    const scale = ASIDE / distance(from, to);
    const moved = ([x, y]: Point): Point => [
      x - (to[1] - from[1]) * scale,
      y + (to[0] - from[0]) * scale,
    ];
    return [[moved(from), moved(to)]];
  });
}

function spotsOf(kind: Figure["kind"], seen: Point[], width: number): Spot[] {
  if (kind === "line") return spotsAlong(seen, width);
  const mean = (axis: 0 | 1) => seen.reduce((sum, point) => sum + point[axis], 0) / seen.length;
  const [x, y] = [mean(0), mean(1) - (kind === "point" ? ASIDE : 0)];
  const fits = kind === "point" || seen.some((point) => point[0] > x + width / 2);
  return fits
    ? [
        [
          [x - width / 2, y],
          [x + width / 2, y],
        ],
      ]
    : [];
}

function write(pen: CanvasRenderingContext2D, text: string, [from, to]: Spot): void {
  pen.save();
  pen.translate(...between(from, to, 0.5));
  // Never upside down.
  pen.rotate(Math.atan((to[1] - from[1]) / (to[0] - from[0])));
  pen.strokeText(text, 0, 0);
  pen.fillText(text, 0, 0);
  pen.restore();
}

/** Each name once, by the largest figure in view that has it, and where it covers no other. */
export function paintLabels(pen: CanvasRenderingContext2D, map: Map, figures: Figure[]): void {
  const project = projector(map);
  const size = map.getSize();
  const inView = ([x, y]: Point) =>
    x > APART && y > APART && x < size.x - APART && y < size.y - APART;
  const named = figures.flatMap(({ kind, paths: [path = []], label }) => {
    const seen = label ? densified(path.map(project)).filter(inView) : [];
    const [first, middle] = [seen[0], seen[seen.length >> 1]];
    return label && first && middle ? { kind, label, seen, span: distance(first, middle) } : [];
  });
  pen.font = `500 11px ${color("sans")}`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  pen.lineWidth = 3;
  pen.strokeStyle = color("sunken");
  pen.fillStyle = color("text-2");
  const written = new Set<string>();
  const covered: Point[] = [];
  const isFree = (spot: Spot) =>
    densified(spot).every((point) => covered.every((other) => distance(point, other) >= APART));
  for (const { kind, label, seen } of named.sort((a, b) => b.span - a.span).slice(0, MOST_TRIED)) {
    if (written.has(label) || written.size >= (size.x * size.y) / ROOM ** 2) continue;
    const text = label.length > LONGEST ? `${label.slice(0, LONGEST - 1)}…` : label;
    const spot = spotsOf(kind, seen, pen.measureText(text).width).find(isFree);
    if (!spot) continue;
    written.add(label);
    covered.push(...densified(spot));
    write(pen, text, spot);
  }
}
