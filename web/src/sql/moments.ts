import { cameraUrl } from "../api/client";
import type { Cell, Column } from "../api/types";
import { parseTime, sqlTime } from "../lib/format";
import type { Moment } from "../ui/clip-dialog";

const SECONDS_AROUND = 3;
const LONGEST_CLIP = 60;

function timeColumn(columns: Column[]): string | undefined {
  const isTime = (name: string) => columns.some((c) => c.name === name && c.kind === "timestamp");
  // A trip's or a track's `ts` comes after its object has gone.
  return ["start_ts", "ts"].find(isTime);
}

export function hasFrames(columns: Column[]): boolean {
  return columns.some(({ name }) => name === "camera") && timeColumn(columns) !== undefined;
}

export function clipAround(
  camera: string,
  from: number,
  to: number,
  track_id: number | null,
): string {
  const [start, end] = [sqlTime(from - SECONDS_AROUND), sqlTime(to + SECONDS_AROUND)];
  return cameraUrl(camera, "clip", { start, end, track_id });
}

/** A row, with its picture and clip if it has a camera and a time. */
export function momentOf(columns: Column[], row: Cell[], width: number | null = null): Moment {
  const values = columns.map(({ name }, index): [string, Cell] => [name, row[index] ?? null]);
  const value = (name?: string) => values.find(([column]) => column === name)?.[1];
  const time = (name?: string) => {
    const cell = value(name);
    return typeof cell === "string" ? parseTime(cell) : NaN;
  };
  const id = (name: string) => {
    const cell = value(name);
    return typeof cell === "number" && Number.isInteger(cell) && cell >= 0 ? cell : null;
  };
  const camera = value("camera");
  const ts = value(timeColumn(columns));
  const start = time(timeColumn(columns));
  if (typeof camera !== "string" || typeof ts !== "string" || Number.isNaN(start)) {
    return { title: "Row", camera: null, snapshot: null, clip: null, values };
  }
  const end = time("end_ts") > start ? Math.min(time("end_ts"), start + LONGEST_CLIP) : start;
  const track_id = id("track_id");
  const other_id = track_id === null ? null : id("other_id");
  return {
    title: `${camera} · ${ts.replace(/\.\d+/, "")}`,
    camera,
    snapshot: cameraUrl(camera, "snapshot", { ts, track_id, other_id, width }),
    clip: clipAround(camera, start, end, track_id),
    values,
  };
}
