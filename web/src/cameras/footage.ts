import type { Camera } from "../api/types";
import { parseTime } from "../lib/format";

/** A live camera holds 20 by default, and a clip begins some before its moment. */
const SECONDS_IN_MEMORY = 14;

export function isUnrecorded(camera: Camera): boolean {
  return camera.live && !camera.recording;
}

/** Whether a clip around `seconds` is to be expected. Only the server knows for certain. */
export function hasFootage(camera: Camera, seconds: number): boolean {
  return !isUnrecorded(camera) || parseTime(camera.last_ts ?? "") - seconds < SECONDS_IN_MEMORY;
}
