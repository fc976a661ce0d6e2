/**
 * An area is a table of one row, the list of its sensors, and Q2 to Q7 of examples/traffic as
 * materialized views, all with one prefix. The console keeps nothing else about it.
 */

import { identifier, literal } from "../api/sql";
import type { Step } from "../api/steps";
import { believableSql, hasOwnPlaces, positionSql, type Feed } from "../sensors/feed";
import { LOOK_BACK, timeSql } from "../sensors/readings";

export const PARTS = [
  "area",
  "sensors",
  "speeds",
  "raw_speed",
  "usual_speed",
  "refined_speed",
  "recent_speed",
  "predicted_speed",
] as const;
export type Part = (typeof PARTS)[number];

/** The span of Q6, in seconds. */
export const RECENT = 15 * 60;
export const FIRST_WEIGHT = 0.3;
/** It bounds the disk that an area takes, and the work of a new weight. */
const RETENTION = "7 days";

export interface Outline {
  name: string;
  prefix: string;
  wkt: string;
  /** The share of history in the refined speed. */
  weight: number;
}

export interface Plan extends Outline {
  feed: Feed;
  /** The stream's time. */
  now: number;
  /** Earlier readings are not read. */
  since: number;
}

export function partName(prefix: string, part: Part): string {
  return `${prefix}_${part}`;
}

export function partSql(prefix: string, part: Part): string {
  return identifier(partName(prefix, part));
}

export function shapeSql(wkt: string): string {
  return `ST_GeomFromText(${literal(wkt)})`;
}

/** Not ST_Within, since a sensor may be a stretch of road that runs out of the area. */
function insideSql({ places }: Feed, wkt: string): string {
  return `ST_Intersects(${positionSql(places)},\n    ${shapeSql(wkt)})`;
}

/** With no table of sensors, they are those that have reported from the area of late. */
export function sensorsSql({ feed, wkt, now }: Plan): string {
  const lately = `\n    AND ${identifier(feed.time)} >= ${timeSql(now - LOOK_BACK)}`;
  return `SELECT DISTINCT ${identifier(feed.sensor)}::TEXT AS sensor FROM ${identifier(feed.places.relation)}
  WHERE ${insideSql(feed, wkt)}${hasOwnPlaces(feed) ? lately : ""}`;
}

interface Query {
  part: Part;
  about: string;
  sql: string;
}

function rawQueries({ feed, prefix, wkt, since }: Plan): Query[] {
  const [time, sensor, value] = [
    identifier(feed.time),
    identifier(feed.sensor),
    identifier(feed.value),
  ];
  const inside = hasOwnPlaces(feed)
    ? insideSql(feed, wkt)
    : `r.${sensor}::TEXT IN (SELECT sensor FROM ${partSql(prefix, "sensors")})`;
  return [
    {
      part: "speeds",
      about: "Q2: the readings in the area that can be believed.",
      sql: `SELECT ${time}::TIMESTAMP AS ts, ${sensor}::TEXT AS sensor, ${value}
  FROM ${identifier(feed.stream)} r
  WHERE r.${time} >= ${timeSql(since)} AND ${believableSql(feed)}
    AND ${inside}`,
    },
    {
      part: "raw_speed",
      about: "Q3: their mean in each minute that has any.",
      sql: `SELECT window_start AS ts, avg(${value}) AS raw, count(*) AS readings
  FROM tumble(${partSql(prefix, "speeds")}, ts, INTERVAL 1 MINUTE) GROUP BY ALL`,
    },
  ];
}

function historyQueries({ feed, prefix, since }: Plan, sketch: string): Query[] {
  const part = (name: Part) => partSql(prefix, name);
  const time = identifier(feed.time);
  const before = `INTERVAL ${RECENT / 60 - 1} MINUTES`;
  const match = `${literal(sketch)}, members, start_ts, end_ts, recent`;
  return [
    {
      part: "usual_speed",
      about: "Q4: the usual mean of the area's sensors. It goes on while they are silent.",
      sql: `SELECT ts, avg(expected(${literal(sketch)}, sensor, ts)) AS usual
  FROM (SELECT DISTINCT window_start AS ts FROM tumble(
      (SELECT ${time}::TIMESTAMP AS ts FROM ${identifier(feed.stream)} WHERE ${time} >= ${timeSql(since)}),
      ts, INTERVAL 1 MINUTE)),
    ${part("sensors")}
  GROUP BY ALL`,
    },
    {
      part: "refined_speed",
      about: "Q5: the blend of the two, or the one that there is.",
      sql: `SELECT ts, raw, usual, coalesce(weight * usual + (1 - weight) * raw, raw, usual) AS refined
  FROM ${part("usual_speed")} LEFT JOIN ${part("raw_speed")} USING (ts), ${part("area")}`,
    },
    {
      part: "recent_speed",
      about: `Q6: its mean over the last ${RECENT / 60} minutes.`,
      sql: `SELECT ts, ts - ${before} AS start_ts, ts + INTERVAL 1 MINUTE AS end_ts,
    avg(refined) OVER (ORDER BY ts RANGE ${before} PRECEDING) AS recent
  FROM ${part("refined_speed")}`,
    },
    {
      part: "predicted_speed",
      about: "Q7: the past day that was closest to that in those minutes, and how it went on.",
      sql: `SELECT ts, closest_day(${match}) AS like_day,
    rest_of_day(${match}) AS rest
  FROM ${part("recent_speed")}, (SELECT list(sensor ORDER BY sensor) AS members FROM ${part("sensors")})`,
    },
  ];
}

function queries(plan: Plan): Query[] {
  const { sketch } = plan.feed;
  return [...rawQueries(plan), ...(sketch === null ? [] : historyQueries(plan, sketch))];
}

/** A WITH clause that stands in for the stored objects, under their names. */
export function onceSql(plan: Plan): string {
  const parts: Omit<Query, "about">[] = [
    { part: "area", sql: `SELECT ${plan.weight}::DOUBLE AS weight` },
    { part: "sensors", sql: sensorsSql(plan) },
    ...queries(plan),
  ];
  return `WITH ${parts.map(({ part, sql }) => `${partSql(plan.prefix, part)} AS (${sql})`).join(",\n")}\n`;
}

export function isQuery(part: Part): boolean {
  return part !== "area" && part !== "sensors";
}

export function dropSql(prefix: string, part: Part, sensorsAreTable: boolean): string {
  const plain = part === "area" || sensorsAreTable ? "TABLE" : "VIEW";
  return `DROP ${isQuery(part) ? "MATERIALIZED VIEW" : plain} IF EXISTS ${partSql(prefix, part)};`;
}

export function createSteps(plan: Plan): (Step & { part: Part })[] {
  const { prefix, feed } = plan;
  const step = (part: Part, sql: string) => ({
    part,
    sql,
    undo: dropSql(prefix, part, hasOwnPlaces(feed)),
  });
  return [
    step(
      "area",
      `CREATE TABLE ${partSql(prefix, "area")} AS
  SELECT ${literal(plan.name)} AS name, ${plan.weight}::DOUBLE AS weight,
    ${shapeSql(plan.wkt)} AS shape;`,
    ),
    step(
      "sensors",
      `CREATE ${hasOwnPlaces(feed) ? "TABLE" : "VIEW"} ${partSql(prefix, "sensors")} AS\n  ${sensorsSql(plan)};`,
    ),
    ...queries(plan).map(({ part, about, sql }) =>
      step(
        part,
        `CREATE MATERIALIZED VIEW ${partSql(prefix, part)} WITH (retention = '${RETENTION}') AS\n  -- ${about}\n  ${sql};`,
      ),
    ),
  ];
}

/** Q5 has joined its rows with the weight as it was, so it and the views on it are computed anew. */
export function setWeightSql(prefix: string, weight: number): string {
  return `UPDATE ${partSql(prefix, "area")} SET weight = ${weight};
REFRESH MATERIALIZED VIEW ${partSql(prefix, "refined_speed")};`;
}
