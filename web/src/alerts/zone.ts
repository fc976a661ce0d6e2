/** An alert about a sensor is told in its sketch's time zone, as the map is. */

import { select } from "../api/sql";
import type { Alert } from "../api/types";
import { knownZone } from "../lib/time-zone";
import type { HistorySketch } from "../sensors/relations";

const FRESH_MS = 30_000;

let known = { sketches: [] as HistorySketch[], loadedMs: -Infinity };

/** Readies `zoneOf` for these alerts. They are still shown if it fails. */
export async function learnZones(alerts: Alert[], signal?: AbortSignal): Promise<void> {
  if (alerts.every(({ camera }) => camera) || performance.now() - known.loadedMs < FRESH_MS) return;
  const sketches = await select<HistorySketch>("SHOW SKETCHES", { signal }).catch(() => undefined);
  if (sketches) known = { sketches, loadedMs: performance.now() };
}

/** Undefined if it is about no sensor, or if the sketches that it could be about disagree. */
export function zoneOf({ camera, row }: Alert): string | undefined {
  if (camera) return undefined;
  const columns = Object.keys(row ?? {}).map((name) => name.toLowerCase());
  const zones = known.sketches
    .filter(({ sensor_column }) => columns.includes(sensor_column.toLowerCase()))
    .map(({ time_zone }) => knownZone(time_zone));
  return new Set(zones).size === 1 ? zones[0] : undefined;
}
