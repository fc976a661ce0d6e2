/** The latest reading of each sensor. After the first round, only new rows are read. */

import { identifier, literal, select } from "../api/sql";
import { parseTime, sqlTime } from "../lib/format";
import { believableSql, hasOwnPlaces, positionSql, type Feed } from "./feed";

/** In the stream's seconds: how far back a sensor's last reading is looked for. */
export const LOOK_BACK = 3 * 3600;
export const MOST_SENSORS = 50_000;
/** A sensor is silent once it has missed this many readings, and for at least so long. */
const MISSES = 3;
const LEAST_SILENCE = 60;
/** As a source's `max_leap`: a row further ahead of the watermark does not set the clock. */
const LEAP = 365 * 86400;
const PLACES_EVERY_MS = 30_000;

interface Place {
  id: string;
  street: string | null;
  longitude: number | null;
  latitude: number | null;
}

interface Reading extends Partial<Place> {
  id: string;
  ts: number;
  /** Null if it is not to be believed. */
  value: number | null;
  usual: number | null;
  /** The mean time between its readings. */
  gap: number | null;
}

export interface Sensor extends Pick<Reading, "id" | "value" | "usual"> {
  street: string | null;
  longitude: number;
  latitude: number;
  ts: number | null;
  state: "live" | "faulty" | "silent";
}

interface Progress {
  rows: number | null;
  watermark: number | null;
}

export interface Readings extends Progress {
  feed: Feed;
  /** The time of the newest reading, or null if there is none. */
  now: number | null;
  sensors: Sensor[];
  /** How many have no longitude and latitude in range. */
  unplaced: number;
  latest: Map<string, Reading>;
  /** The median of the gaps. */
  gap: number | null;
  places: { list: Place[]; loadedMs: number };
}

export function timeSql(seconds: number): string {
  return literal(sqlTime(seconds));
}

async function loadProgress({ stream, kind }: Feed, signal: AbortSignal): Promise<Progress> {
  if (kind !== "source" && kind !== "stream") return { rows: null, watermark: null };
  const shown = await select<{ name: string; rows: number; watermark: string | null }>(
    kind === "source" ? "SHOW SOURCES" : "SHOW MATERIALIZED VIEWS",
    { signal },
  );
  const row = shown.find(({ name }) => name === stream);
  const watermark = parseTime(row?.watermark ?? "");
  return { rows: row?.rows ?? null, watermark: Number.isNaN(watermark) ? null : watermark };
}

async function loadNow(feed: Feed, from: number | null, to: number | null, signal: AbortSignal) {
  const time = identifier(feed.time);
  const [row] = await select<{ ms: number | null }>(
    `SELECT epoch_ms(max(${time})::TIMESTAMP) AS ms FROM ${identifier(feed.stream)}
     WHERE ${time} < ${to === null ? "'infinity'" : timeSql(to)}
       ${from === null ? "" : `AND ${time} >= ${timeSql(from)}`}`,
    { signal },
  );
  return typeof row?.ms === "number" ? row.ms / 1000 : null;
}

/** The columns of a Place but its id, from those that `pick` has taken out of a sensor's rows. */
function placeSql({ places }: Feed, pick: (column: string) => string) {
  const columns = [...places.columns, places.street].flatMap((name) => name ?? []).map(identifier);
  // A sensor may be a stretch of road.
  const degrees = (axis: string) =>
    `round(ST_${axis}(ST_PointOnSurface(${positionSql(places)})), 6)`;
  return {
    inner: columns.map((column) => `${pick(column)} AS ${column}`).join(", "),
    outer: `${places.street === null ? "NULL" : identifier(places.street)}::TEXT AS street,
      ${degrees("X")} AS longitude, ${degrees("Y")} AS latitude`,
  };
}

function loadPlaces(feed: Feed, signal: AbortSignal): Promise<Place[]> {
  const { inner, outer } = placeSql(feed, (column) => `any_value(${column})`);
  const sensor = identifier(feed.sensor);
  return select(
    `SELECT _id::TEXT AS id, ${outer} FROM (
       SELECT ${sensor} AS _id, ${inner} FROM ${identifier(feed.places.relation)}
       WHERE ${sensor} IS NOT NULL GROUP BY ${sensor}) ORDER BY _id LIMIT ${MOST_SENSORS}`,
    { signal },
  );
}

function loadLatest(feed: Feed, from: number, to: number, signal: AbortSignal): Promise<Reading[]> {
  const [time, sensor] = [identifier(feed.time), identifier(feed.sensor)];
  const own = hasOwnPlaces(feed) && placeSql(feed, (column) => `arg_max(${column}, ${time})`);
  const usual = feed.sketch === null ? "NULL" : `expected(${literal(feed.sketch)}, _id, _last)`;
  return select(
    `SELECT _id::TEXT AS id, epoch_ms(_last) / 1000 AS ts, round(_value, 4) AS value,
       round(${usual}::DOUBLE, 4) AS usual, round(epoch(_last - _first) / nullif(_times - 1, 0)) AS gap
       ${own ? `, ${own.outer}` : ""}
     FROM (
       SELECT ${sensor} AS _id, min(${time})::TIMESTAMP AS _first, max(${time})::TIMESTAMP AS _last,
         approx_count_distinct(${time}) AS _times,
         arg_max_null(CASE WHEN ${believableSql(feed)} THEN ${identifier(feed.value)}::DOUBLE END, ${time}) AS _value
         ${own ? `, ${own.inner}` : ""}
       FROM ${identifier(feed.stream)}
       WHERE ${time} >= ${timeSql(from)} AND ${time} < ${timeSql(to + 1)} AND ${sensor} IS NOT NULL
       GROUP BY ${sensor})
     ORDER BY _id LIMIT ${MOST_SENSORS}`,
    { signal },
  );
}

function patience(...gaps: (number | null)[]): number {
  const known = gaps.filter((gap) => gap !== null);
  return known.length > 0 ? Math.max(MISSES * Math.max(...known), LEAST_SILENCE) : LOOK_BACK;
}

function onGlobe(degrees: unknown, most: number): degrees is number {
  return typeof degrees === "number" && Math.abs(degrees) <= most;
}

function withSensors(state: Omit<Readings, "sensors" | "unplaced">): Readings {
  const { feed, latest, now, watermark } = state;
  // The watermark of an idle source goes on while every sensor is silent.
  const clock = Math.max(
    now ?? -Infinity,
    (feed.kind === "source" ? watermark : null) ?? -Infinity,
  );
  const all = hasOwnPlaces(feed) ? [...latest.values()] : state.places.list;
  const sensors = all.flatMap(({ id, street = null, longitude, latitude }): Sensor | [] => {
    if (!onGlobe(longitude, 180) || !onGlobe(latitude, 90)) return [];
    const { ts = null, value = null, usual = null, gap = null } = latest.get(id) ?? {};
    const silent = ts === null || clock - ts > patience(gap, state.gap);
    const condition = silent ? "silent" : value === null ? "faulty" : "live";
    return { id, street, longitude, latitude, ts, value, usual, state: condition };
  });
  const ids = new Set([...all.map(({ id }) => id), ...latest.keys()]);
  return { ...state, sensors, unplaced: ids.size - sensors.length };
}

/** The time before which `readings` has seen every row that there will be. */
export function settled({ now, watermark, gap }: Readings): number {
  return now === null ? -Infinity : Math.min(now, watermark ?? now - patience(gap));
}

async function loadNews(
  feed: Feed,
  to: number | null,
  old: Readings | undefined,
  signal: AbortSignal,
) {
  const from = old?.now ?? null;
  const now = await loadNow(feed, from, to, signal);
  // The rows that were there have gone, so all is read again.
  if (now === null && from !== null) return loadNews(feed, to, undefined, signal);
  const latest = new Map(old?.latest);
  if (now === null) return { now, latest, gap: null };
  const since = Math.max(now - LOOK_BACK, old && old.gap !== null ? settled(old) : -Infinity);
  for (const reading of await loadLatest(feed, since, now, signal)) {
    const before = latest.get(reading.id);
    // Last in the map are those heard last.
    latest.delete(reading.id);
    latest.set(reading.id, { ...reading, gap: reading.gap ?? before?.gap ?? null });
  }
  for (const id of [...latest.keys()].slice(0, -MOST_SENSORS)) latest.delete(id);
  const gaps = [...latest.values()].flatMap(({ gap }) => gap ?? []).sort((a, b) => a - b);
  return { now, latest, gap: gaps[gaps.length >> 1] ?? null };
}

export async function loadReadings(
  feed: Feed,
  before: Readings | undefined,
  signal: AbortSignal,
): Promise<Readings> {
  const progress = await loadProgress(feed, signal);
  const old =
    before?.feed === feed && (before.rows ?? 0) <= (progress.rows ?? 0) ? before : undefined;
  const fresh = old && performance.now() - old.places.loadedMs < PLACES_EVERY_MS;
  const still = progress.rows !== null && progress.rows === old?.rows;
  if (fresh && still && progress.watermark === old.watermark) return old;
  const places = fresh
    ? old.places
    : {
        list: hasOwnPlaces(feed) ? [] : await loadPlaces(feed, signal),
        loadedMs: performance.now(),
      };
  const limit = progress.watermark === null ? null : progress.watermark + LEAP;
  return withSensors({ feed, ...progress, places, ...(await loadNews(feed, limit, old, signal)) });
}
