import type { LeafletMouseEvent, Map, Point } from "leaflet";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { duration } from "../lib/format";
import { color } from "../lib/theme";
import { dayAndSecond } from "../lib/time-zone";
import { flatten, projector, useCanvas } from "../map/canvas-layer";
import { isSpeed } from "./feed";
import { LOOK_BACK, type Readings, type Sensor } from "./readings";
import { LEVELS, lookOf, withUnit, type Look, type Scale } from "./scale";

/** In pixels: how near the mouse and a finger must come. */
const REACH = { hover: 12, tap: 22 };
const TIP = { width: 232, height: 135 };
/** From the bottom up, so that neither a jam nor a fault is hidden. */
const ORDER: Look[] = ["new", "4", "3", "silent", "faulty", "2", "1", "0"];

/** Marks shrink as they crowd, which is measured in the squares of a grid that have any. */
function radiusFor(spots: [number, number][]): number {
  const squares = new Set(spots.map(([x, y]) => Math.floor(x / 24) + 4096 * Math.floor(y / 24)));
  return Math.max(2, Math.min(7 * Math.sqrt(squares.size / Math.max(spots.length, 1)), 5.5));
}

/** One sensor's mark. Copying it is several times as fast as drawing each. */
function stamp(look: Look, radius: number): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  canvas.width = canvas.height = 2 * Math.ceil((radius * 1.25 + 1.5) * devicePixelRatio);
  const pen = canvas.getContext("2d");
  if (!pen) return canvas;
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.strokeStyle = color("text-2");
  pen.lineWidth = Math.max(radius / 3, 1.2);
  if (look === "faulty") {
    const arm = Math.max(radius * 0.8, 2.5);
    pen.stroke(new Path2D(`M${-arm} ${-arm}L${arm} ${arm}M${arm} ${-arm}L${-arm} ${arm}`));
    return canvas;
  }
  const level = LEVELS.findIndex((each) => each === look);
  pen.arc(0, 0, radius * (look === "silent" ? 0.85 : level === 0 ? 1.2 : 1), 0, 2 * Math.PI);
  pen.fillStyle = color(level >= 0 ? `level-${level}` : look === "new" ? "text-3" : "sunken");
  pen.fill();
  if (look !== "silent") {
    pen.strokeStyle = "#00000059";
    pen.lineWidth = 0.8;
  }
  // The edges of many small marks would darken their colour.
  if (look === "silent" || radius >= 3) pen.stroke();
  return canvas;
}

function Details({ sensor, readings }: { sensor: Sensor; readings: Readings }) {
  const { feed } = readings;
  const { id, street, state, ts, value, usual } = sensor;
  const name = isSpeed(feed.value) ? "Speed" : feed.value;
  const age = ts === null ? 0 : (readings.now ?? ts) - ts;
  return (
    <>
      {street !== null && <b>{street}</b>}
      <span class={street === null ? "" : "muted"}>Sensor {id}</span>
      {state === "faulty" && <span class="warn-text">Its reading cannot be right</span>}
      {state === "silent" && (
        <span class="warn-text">
          {ts === null
            ? `No reading in the last ${duration(LOOK_BACK)}`
            : `Silent${age > 0 ? ` for ${duration(age)}` : ""}`}
        </span>
      )}
      {ts !== null && (
        <dl>
          <dt>{state === "silent" ? `Last ${name.toLowerCase()}` : name}</dt>
          <dd>{withUnit(value, feed)}</dd>
          {feed.sketch !== null && (
            <>
              <dt>Usual</dt>
              <dd>{usual === null ? "No history" : withUnit(usual, feed)}</dd>
            </>
          )}
          <dt>Updated</dt>
          <dd>{dayAndSecond(ts, feed.zone)}</dd>
        </dl>
      )}
    </>
  );
}

interface TipProps {
  map: Map;
  flat: Point;
  sensor: Sensor;
  readings: Readings;
}

function Tip({ map, flat, ...details }: TipProps) {
  const [, moved] = useState({});
  useEffect(() => {
    const follow = () => moved({});
    map.on("move zoom resize", follow);
    return () => void map.off("move zoom resize", follow);
  }, [map]);
  const [x, y] = projector(map)(flat);
  const size = map.getSize();
  if (x < 0 || y < 0 || x > size.x || y > size.y) return null;
  const left = Math.max(4, Math.min(x - TIP.width / 2, size.x - TIP.width - 4));
  // Away from the middle, where there is the most to hide, if there is room.
  const above = y > size.y / 2 ? size.y - y < TIP.height : y > TIP.height;
  const side = above ? { bottom: `${size.y - y + 16}px` } : { top: `${y + 16}px` };
  return (
    <>
      <i class="sensor-ring" style={{ left: `${x}px`, top: `${y}px` }} />
      <div
        id="sensor-tip"
        class="sensor-tip"
        role="tooltip"
        style={{ left: `${left}px`, width: `${TIP.width}px`, ...side }}
      >
        <Details {...details} />
      </div>
    </>
  );
}

interface Props {
  map: Map;
  readings: Readings;
  scale: Scale;
  /** The pointer is busy with something else. */
  inert: boolean;
  selected: string | null;
  onSelect: (id: string | null) => void;
}

export function SensorLayer({ map, readings, scale, inert, selected, onSelect }: Props) {
  const [hovered, setHovered] = useState<string | null>(null);
  const marks = useMemo(
    () =>
      readings.sensors.map((sensor) => ({
        sensor,
        flat: flatten(sensor.latitude, sensor.longitude),
        look: lookOf(sensor, scale),
      })),
    [readings, scale],
  );

  const paint = (pen: CanvasRenderingContext2D) => {
    const project = projector(map);
    const size = map.getSize();
    const seen = marks
      .map(({ flat, look }) => ({ at: project(flat), look }))
      .filter(({ at: [x, y] }) => x > -9 && y > -9 && x < size.x + 9 && y < size.y + 9);
    const radius = radiusFor(seen.map(({ at }) => at));
    pen.resetTransform();
    for (const look of ORDER) {
      const picture = stamp(look, radius);
      const corner = (at: number) => Math.round(at * devicePixelRatio) - picture.width / 2;
      for (const { at, look: own } of seen) {
        if (own === look) pen.drawImage(picture, corner(at[0]), corner(at[1]));
      }
    }
  };
  useCanvas(map, 450, paint, [marks]);

  // The press that ends a drawn shape began while this was inert, and is no tap on a sensor.
  const pressed = useRef(false);
  useLayoutEffect(() => {
    pressed.current &&= !inert;
    if (inert) return;
    const nearest = ({ containerPoint }: LeafletMouseEvent, reach: number) => {
      const project = projector(map);
      let best = { id: null as string | null, distance: reach };
      for (const { sensor, flat } of marks) {
        const [x, y] = project(flat);
        const distance = Math.hypot(x - containerPoint.x, y - containerPoint.y);
        if (distance < best.distance) best = { id: sensor.id, distance };
      }
      return best.id;
    };
    const handlers = {
      mousemove: (event: LeafletMouseEvent) => setHovered(nearest(event, REACH.hover)),
      mouseout: () => setHovered(null),
      click: (event: LeafletMouseEvent) => {
        if (pressed.current) onSelect(nearest(event, REACH.tap));
      },
    };
    const press = () => void (pressed.current = true);
    map.on(handlers).getContainer().addEventListener("pointerdown", press);
    return () => map.off(handlers).getContainer().removeEventListener("pointerdown", press);
  }, [map, marks, inert]);
  useEffect(() => {
    const sensor = readings.sensors.find(({ id }) => id === selected);
    if (sensor) map.panInside([sensor.latitude, sensor.longitude], { padding: [24, 24] });
  }, [map, selected]);
  useLayoutEffect(() => setHovered(null), [selected, inert]);

  const shown = marks.find(({ sensor }) => sensor.id === (hovered ?? selected));
  return shown && !inert ? (
    <Tip map={map} flat={shown.flat} sensor={shown.sensor} readings={readings} />
  ) : null;
}
