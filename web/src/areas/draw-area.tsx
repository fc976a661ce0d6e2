import type { LeafletMouseEvent, Map, Point as Pixel } from "leaflet";
import { Check } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Point } from "../api/types";
import { addPoint } from "../counters/sketch";
import { color } from "../lib/theme";
import { useCanvas } from "../map/canvas-layer";
import type { Position } from "../map/shapes";
import { Button } from "../ui/button";

export type Tool = "rectangle" | "polygon";

/** In pixels: how near is the same point. */
const REACH = 10;

const HELP = {
  rectangle: "Drag across the map, or click two opposite corners.",
  polygon: "Click each corner, then the first again.",
};

function cornersOf(tool: Tool, points: Position[]): Position[] {
  const [first, second] = points;
  if (tool === "polygon" || !first || !second) return points;
  return [first, [second[0], first[1]], second, [first[0], second[1]]];
}

function positionAt(map: Map, pixel: Pixel): Position {
  const { lng, lat } = map.containerPointToLatLng(pixel);
  return [Number(lng.toFixed(6)), Number(lat.toFixed(6))];
}

function pixelsOf(map: Map, positions: Position[]): Point[] {
  return positions.map(([longitude, latitude]) => {
    const { x, y } = map.latLngToContainerPoint([latitude, longitude]);
    return [x, y];
  });
}

interface Props {
  map: Map;
  tool: Tool;
  onDone: (corners: Position[]) => void;
  onCancel: () => void;
}

/** Takes points from the mouse, a finger, or the keyboard, which moves the map under a cross. */
function usePoints({ map, tool, onDone }: Props) {
  const [points, setPoints] = useState<Position[]>([]);
  const [pointer, setPointer] = useState<Pixel | null>(null);
  const done = useRef(onDone);
  done.current = onDone;
  useLayoutEffect(() => {
    const host = map.getContainer();
    const stop = new AbortController();
    const listening = { signal: stop.signal };
    // Two events may come before the next render.
    let taken: Position[] = [];
    const add = (pixel: Pixel) => {
      const kind = tool === "rectangle" ? "line" : "polygon";
      const picture = { width: host.clientWidth, height: host.clientHeight };
      const sketch = { kind, picture, points: pixelsOf(map, taken), done: false } as const;
      const next = addPoint(sketch, [pixel.x, pixel.y], REACH);
      if (next.points.length > taken.length) taken = [...taken, positionAt(map, pixel)];
      setPoints(taken);
      if (next.done) done.current(cornersOf(tool, taken));
    };
    const click = ({ containerPoint }: LeafletMouseEvent) => add(containerPoint);
    const move = (event: PointerEvent) => setPointer(map.mouseEventToContainerPoint(event));
    const key = (event: KeyboardEvent) => {
      setPointer(null);
      if (event.key === "Enter") add(map.getSize().divideBy(2));
      if (event.key === "Backspace") taken = taken.slice(0, -1);
      setPoints(taken);
    };
    const press = (event: PointerEvent) => {
      const wanted = event.type === "pointerdown" ? 0 : 1;
      if (event.button !== 0 || !event.isPrimary || taken.length !== wanted) return;
      if (wanted === 0) host.setPointerCapture(event.pointerId);
      move(event);
      add(map.mouseEventToContainerPoint(event));
    };
    host.addEventListener("pointermove", move, listening);
    host.addEventListener("keydown", key, listening);
    if (tool === "rectangle") {
      map.dragging.disable();
      host.addEventListener("pointerdown", press, listening);
      host.addEventListener("pointerup", press, listening);
    } else {
      map.on("click", click);
    }
    map.doubleClickZoom.disable();
    host.classList.add("drawing");
    host.focus();
    return () => {
      stop.abort();
      map.off("click", click);
      map.dragging.enable();
      // The click that has ended the shape may be the first of a double one.
      setTimeout(() => host.classList.contains("drawing") || map.doubleClickZoom.enable(), 500);
      host.classList.remove("drawing");
    };
  }, [map, tool]);
  return { points, pointer };
}

export function DrawArea(props: Props) {
  const { map, tool, onDone, onCancel } = props;
  const { points, pointer } = usePoints(props);
  const paint = (pen: CanvasRenderingContext2D) => {
    const cursor = pointer ?? map.getSize().divideBy(2);
    const corners = cornersOf(tool, [...points, positionAt(map, cursor)]);
    const path = new Path2D(`M${pixelsOf(map, corners).join(" ")}Z`);
    pen.strokeStyle = color("accent-text");
    pen.fillStyle = color("accent-soft");
    pen.lineWidth = 2;
    pen.fill(path, "evenodd");
    if (!pointer) pen.stroke(new Path2D(`M${cursor.x - 11} ${cursor.y}h7m8 0h7m-11 -11v7m0 8v7`));
    pen.fillStyle = pen.strokeStyle;
    for (const [x, y] of pixelsOf(map, points)) pen.fillRect(x - 4, y - 4, 8, 8);
    pen.setLineDash([6, 5]);
    pen.stroke(path);
  };
  useCanvas(map, 470, paint, [pointer, points]);

  return (
    <div class="map-banner card" role="status">
      <div class="grow">
        <p>{HELP[tool]}</p>
        <small class="keys">
          Or move with the arrow keys, and press <kbd>Enter</kbd> for each corner
          {tool === "polygon" ? ", twice for the last." : "."}
        </small>
      </div>
      <Button onClick={onCancel}>Cancel</Button>
      {tool === "polygon" && (
        <Button
          icon={Check}
          look="primary"
          blocked={points.length < 3 ? "Needs three corners" : undefined}
          onClick={() => onDone(points)}
        >
          Finish
        </Button>
      )}
    </div>
  );
}
