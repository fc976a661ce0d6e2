/** An area's day so far and its forecast, from its views or else from the same queries run once. */

import { literal, select } from "../api/sql";
import { parseTime } from "../lib/format";
import { startOfDay } from "../lib/time-zone";
import { settled, timeSql, type Readings } from "../sensors/readings";
import { onceSql, partSql, RECENT, sensorsSql, type Plan } from "./area-sql";
import { hasPart, planOf, runsOn, type Area } from "./areas";

export interface Minute {
  ts: number;
  raw: number | null;
  usual: number | null;
}

interface Forecast {
  /** The start of the past day that it comes from. */
  day: number;
  steps: { ts: number; value: number | null }[];
}

export interface Course {
  /** What it was computed from, but for the weight. */
  key: string;
  settled: number;
  sensors: number;
  minutes: Minute[];
  forecast: Forecast | null;
  /** The usual values at the forecast's times. */
  usualAhead: Map<number, number | null>;
}

/** As Q5, so that the chart can follow the slider without waiting. */
export function refine({ raw, usual }: Minute, weight: number): number | null {
  return raw === null || usual === null ? (raw ?? usual) : weight * usual + (1 - weight) * raw;
}

export function hasHistory({ minutes }: Course): boolean {
  return minutes.some(({ usual }) => usual !== null);
}

/** Whether the area's views have all that the chart needs. */
export function viewsServe(area: Area, { feed }: Readings): boolean {
  if (!runsOn(area, feed)) return false;
  if (feed.sketch === null) return hasPart(area, "raw_speed");
  const q7 = area.stored?.parts.find(({ part }) => part === "predicted_speed");
  return q7?.sql?.toLowerCase().includes(literal(feed.sketch.toLowerCase())) ?? false;
}

/** As a view does, it leaves out a minute that the watermark has not passed. */
function loadMinutes(plan: Plan, once: boolean, watermark: number | null, signal: AbortSignal) {
  const history = plan.feed.sketch !== null;
  const last = Math.min(plan.now, (watermark ?? Infinity) - 60);
  return select<Minute>(
    `${once ? onceSql(plan) : ""}
     SELECT epoch(m.ts) AS ts, round(raw, 6) AS raw, ${history ? "round(usual, 6)" : "NULL"} AS usual
     FROM ${partSql(plan.prefix, history ? "refined_speed" : "raw_speed")} m
     WHERE m.ts BETWEEN ${timeSql(plan.since)} AND ${timeSql(last)} ORDER BY m.ts`,
    { signal },
  );
}

async function loadForecast(plan: Plan, once: boolean, at: number, signal: AbortSignal) {
  const [row] = await select<{
    day: string | null;
    rest: { ts: string; value: number | null }[] | null;
  }>(
    `${once ? onceSql({ ...plan, since: at + 60 - RECENT }) : ""}
     SELECT like_day AS day, rest FROM ${partSql(plan.prefix, "predicted_speed")}
     WHERE ts BETWEEN ${timeSql(at - RECENT)} AND ${timeSql(at)} ORDER BY ts DESC LIMIT 1`,
    { signal },
  );
  if (!row?.day) return null;
  const steps = (row.rest ?? []).map(({ ts, value }) => ({
    ts: parseTime(ts),
    // One with many digits may come as text.
    value: value === null ? null : parseFloat(String(value)),
  }));
  // A sketch of weeks gives the rest of the week. Any day has ended 25 hours after its start.
  const { zone } = plan.feed;
  const end = startOfDay(startOfDay(at + 60, zone) + 25 * 3600, zone);
  return { day: parseTime(row.day), steps: steps.filter(({ ts }) => ts > at && ts < end) };
}

async function loadUsual(sketch: string, sensors: string, times: number[], signal: AbortSignal) {
  const rows = await select<{ seconds: number; usual: number | null }>(
    `SELECT epoch(ts) AS seconds, round(avg(expected(${literal(sketch)}, sensor, ts)), 6) AS usual
     FROM unnest([${times.map(timeSql).join(", ")}]::TIMESTAMP[]) times(ts), (${sensors}) GROUP BY ts`,
    { signal },
  );
  return new Map(rows.map(({ seconds, usual }) => [seconds, usual]));
}

export async function loadCourse(
  area: Area,
  weight: number,
  readings: Readings,
  before: Course | undefined,
  signal: AbortSignal,
): Promise<Course> {
  const plan = planOf({ ...area, weight }, readings);
  const { sketch } = plan.feed;
  const once = !viewsServe(area, readings);
  const key = JSON.stringify([area.wkt, plan.feed, once]);
  const old = before?.key === key && before.settled <= plan.now ? before : undefined;
  // One-shot queries read the stream itself, so they leave out the minutes that are known.
  const since =
    once && old ? Math.max(plan.since, Math.floor(old.settled / 60 - 1) * 60) : plan.since;
  const minutes = [
    ...(old?.minutes ?? []).filter(({ ts }) => ts >= plan.since && ts < since),
    ...(await loadMinutes({ ...plan, since }, once, readings.watermark, signal)),
  ];
  const members = once ? sensorsSql(plan) : `FROM ${partSql(area.prefix, "sensors")}`;
  const [counted] = await select<{ n: number }>(`SELECT count(*) AS n FROM (${members})`, {
    signal,
  });
  const course = { key, settled: settled(readings), sensors: counted?.n ?? 0, minutes };
  const last = minutes.at(-1);
  if (sketch === null || !last) return { ...course, forecast: null, usualAhead: new Map() };
  const forecast = await loadForecast(plan, once || weight !== area.weight, last.ts, signal);
  const times = forecast?.steps.map(({ ts }) => ts) ?? [];
  const known = old?.usualAhead ?? new Map<number, number | null>();
  const usualAhead = times.every((ts) => known.has(ts))
    ? known
    : await loadUsual(sketch, members, times, signal);
  return { ...course, forecast, usualAhead };
}
