import { identifier, select } from "../api/sql";
import type { Camera } from "../api/types";
import { parseTime, sqlTime } from "../lib/format";
import type { Counter } from "./counter-sql";

const SHORTEST_CHART = 120;
const MOST_BARS = 36;
const BAR_SECONDS = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 86400];

export interface Counts {
  total: { in: number; out: number };
  /** In a polygon now; null for a line. */
  inside: number | null;
  barSeconds: number;
  x: number[];
  bars: { in: number[]; out: number[] };
}

async function countInside(camera: Camera, counter: Counter, signal: AbortSignal) {
  const [row] = await select<{ inside: number }>(
    `SELECT count(*) AS inside FROM ${identifier(camera.source)}
     WHERE camera = $camera AND in_zone(camera, box, $zone)
       AND ($what::TEXT IS NULL OR is_a(label, $what::TEXT))
       AND ts = (SELECT max(ts) FROM ${identifier(`${camera.source}_frames`)}
                 WHERE camera = $camera AND ts > $last::TIMESTAMP - INTERVAL 1 MINUTE)`,
    {
      parameters: {
        camera: camera.camera,
        zone: counter.zone,
        what: counter.what,
        last: camera.last_ts,
      },
      signal,
    },
  );
  return row?.inside ?? null;
}

/**
 * Counts the view's own rows of the last `seconds`. A window would show a crossing only once it had
 * ended. The chart begins at the first of them, so that a new counter fills it too.
 */
export async function loadCounts(
  camera: Camera,
  counter: Counter,
  options: { seconds: number; polygon: boolean; signal: AbortSignal },
): Promise<Counts> {
  const { seconds, polygon, signal } = options;
  const latest = parseTime(camera.last_ts ?? "");
  const now =
    Number.isNaN(latest) || (camera.live && camera.state !== "running")
      ? Date.now() / 1000
      : latest;
  const rows = await select<{ start: number; step: number; ins: number; outs: number }>(
    `WITH recent AS (
       SELECT epoch(ts) AS t, direction FROM ${identifier(counter.view)}
       WHERE camera = $camera AND ts >= $since::TIMESTAMP),
     bar AS (
       SELECT min(step) AS step FROM unnest([${BAR_SECONDS.join(", ")}]) steps(step)
       WHERE step * ${MOST_BARS} >= $now::DOUBLE - (SELECT min(t) FROM recent))
     SELECT floor(t / step) * step AS start, step,
       count(*) FILTER (direction = 'in') AS ins, count(*) FILTER (direction = 'out') AS outs
     FROM recent, bar GROUP BY ALL ORDER BY start`,
    { parameters: { camera: camera.camera, since: sqlTime(now - seconds), now }, signal },
  );

  const step = rows[0]?.step ?? 5;
  const last = Math.floor(now / step) * step;
  const first = Math.min(rows[0]?.start ?? last, last - Math.ceil(SHORTEST_CHART / step) * step);
  // A crossing may be a little newer than `now`. One from a clock far ahead is only in the total.
  const end = Math.min(Math.max(last, rows.at(-1)?.start ?? last), last + 2 * step);
  const x = Array.from({ length: (end - first) / step + 1 }, (_, index) => first + index * step);
  const byStart = new Map(rows.map((row) => [row.start, row]));
  const sum = (way: "ins" | "outs") => rows.reduce((total, row) => total + row[way], 0);
  const series = (way: "ins" | "outs") => x.map((at) => byStart.get(at)?.[way] ?? 0);
  const watching = polygon && camera.state === "running";
  return {
    total: { in: sum("ins"), out: sum("outs") },
    inside: watching ? await countInside(camera, counter, signal) : null,
    barSeconds: step,
    x,
    bars: { in: series("ins"), out: series("outs") },
  };
}
