import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Point } from "../api/types";
import { InSide, onStage, type Stage } from "../cameras/overlay";
import { addPoint, type Sketch } from "./sketch";

/** In the screen's pixels: how near is the same point, and how far an arrow key goes. */
const REACH = 12;
const KEY_STEP = 16;

const ARROWS: Record<string, Point | undefined> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

interface Props {
  stage: Stage;
  sketch: Sketch;
  onChange: (sketch: Sketch) => void;
}

/** Takes the points of a line or a zone from the mouse, a finger or the keyboard. */
export function DrawLayer({ stage: shown, sketch, onChange }: Props) {
  const { kind, picture, points, done } = sketch;
  // The camera's size may change meanwhile; the sketch stays in the size that it began in.
  const stage = { ...shown, scale: shown.width / picture.width };
  const layer = useRef<HTMLDivElement>(null);
  const held = useRef<number | null>(null);
  const [cursor, setCursor] = useState<Point>([picture.width / 2, picture.height / 2]);
  const fresh = points.length === 0;
  useLayoutEffect(() => {
    if (fresh) layer.current?.focus();
  }, [fresh]);

  const inside = (x: number, y: number): Point => [
    Math.max(0, Math.min(x, picture.width)),
    Math.max(0, Math.min(y, picture.height)),
  ];
  const pointOf = ({ clientX, clientY }: PointerEvent): Point => {
    const { left = 0, top = 0 } = layer.current?.getBoundingClientRect() ?? {};
    return inside((clientX - left) / stage.scale, (clientY - top) / stage.scale);
  };
  const nudged = ([x, y]: Point, event: KeyboardEvent): Point | undefined => {
    const way = ARROWS[event.key];
    if (!way) return undefined;
    event.preventDefault();
    const step = (event.shiftKey ? 2 : KEY_STEP) / stage.scale;
    return inside(x + way[0] * step, y + way[1] * step);
  };
  const add = (point: Point) => onChange(addPoint(sketch, point, REACH / stage.scale));
  const move = (index: number, to: Point) =>
    onChange({ ...sketch, points: points.with(index, to) });

  const onKeyDown = (event: KeyboardEvent) => {
    if (done) return;
    if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      add(cursor);
    } else if (event.key === "Backspace") {
      onChange({ ...sketch, points: points.slice(0, -1) });
    } else {
      setCursor(nudged(cursor, event) ?? cursor);
    }
  };

  const drawn = onStage(done ? points : [...points, cursor], stage);
  const closing = kind === "polygon" ? "Z" : "";
  return (
    <div
      ref={layer}
      class={done ? "draw" : "draw placing"}
      role="application"
      aria-label="Drawing area"
      aria-describedby="drawing-help"
      tabIndex={done ? -1 : 0}
      onKeyDown={onKeyDown}
      // The press that ends the shape must leave the focus where the form has put it.
      onMouseDown={(event) => event.preventDefault()}
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        setCursor(pointOf(event));
        if (!done) add(pointOf(event));
      }}
      onPointerMove={(event) => {
        if (held.current !== null) move(held.current, pointOf(event));
        else if (!done) setCursor(pointOf(event));
      }}
      onPointerUp={(event) => {
        held.current = null;
        if (kind === "line" && points.length === 1) add(pointOf(event));
      }}
      onPointerCancel={() => (held.current = null)}
    >
      <svg class="overlay" aria-hidden="true">
        <g class={`zone ${kind}`}>
          <path class="shape" d={`M${drawn.join(" ")}${closing}`} />
          {kind === "line" && <InSide points={drawn} stage={stage} />}
        </g>
        {!done && (
          <path
            class="cursor"
            d="M-11 0h7M4 0h7M0 -11v7M0 4v7"
            transform={`translate(${drawn.at(-1)?.join(" ") ?? ""})`}
          />
        )}
      </svg>
      {points.map((point, index) => (
        <button
          key={index}
          type="button"
          class="handle"
          aria-label={`Point ${index + 1}`}
          tabIndex={done ? 0 : -1}
          style={{ left: `${point[0] * stage.scale}px`, top: `${point[1] * stage.scale}px` }}
          onPointerDown={() => (held.current = done ? index : null)}
          onKeyDown={(event) => move(index, nudged(point, event) ?? point)}
        />
      ))}
    </div>
  );
}
