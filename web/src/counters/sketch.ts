import type { Point, Size } from "../api/types";

/** A line or a zone that is being drawn, in the pixels of `picture`. */
export interface Sketch {
  kind: "line" | "polygon";
  picture: Size;
  points: Point[];
  /** It has all its points, which can still be moved. */
  done: boolean;
}

export function sketchWkt({ kind, points }: Sketch): string {
  const list = (ring: Point[]) => ring.map((point) => point.map(Math.round).join(" ")).join(", ");
  if (kind === "line") return `LINESTRING(${list(points)})`;
  return `POLYGON((${list([...points, ...points.slice(0, 1)])}))`;
}

export function canFinish({ kind, points, done }: Sketch): boolean {
  return !done && kind === "polygon" && points.length >= 3;
}

/** Adds a point. One within `reach` of a zone's first or last closes it, and is otherwise no point. */
export function addPoint(sketch: Sketch, point: Point, reach: number): Sketch {
  const near = (other?: Point) =>
    other !== undefined && Math.hypot(point[0] - other[0], point[1] - other[1]) < reach;
  if (near(sketch.points[0]) || near(sketch.points.at(-1))) {
    return { ...sketch, done: canFinish(sketch) };
  }
  const points = [...sketch.points, point];
  return { ...sketch, points, done: sketch.kind === "line" && points.length === 2 };
}
