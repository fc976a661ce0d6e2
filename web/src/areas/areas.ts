import { ApiError } from "../api/client";
import { denied } from "../api/session";
import { cellText, literal, plainName, query, select, unusedName } from "../api/sql";
import { runSteps } from "../api/steps";
import type { Role } from "../api/types";
import { startOfDay } from "../lib/time-zone";
import { tokenize, unquote } from "../lib/tokens";
import type { Geometry, Position } from "../map/shapes";
import type { Feed } from "../sensors/feed";
import type { Readings } from "../sensors/readings";
import type { Catalog, Relation } from "../sensors/relations";
import {
  createSteps,
  dropSql,
  FIRST_WEIGHT,
  isQuery,
  partName,
  PARTS,
  partSql,
  sensorsSql,
  shapeSql,
  type Outline,
  type Part,
  type Plan,
} from "./area-sql";

/** Who may start, change and remove an area's views. */
export const AREA_ROLE: Role = "writer";
/** In seconds: just after midnight, the chart still has this much behind it. */
const LEAST_PAST = 3 * 3600;

export interface Area extends Outline {
  shape: Geometry;
  /** Null for one that is only in this page, and is computed by one-shot queries. */
  stored: Stored | null;
}

interface Stored {
  /** Those that exist, in the order of their making. Only a materialized view has `sql`. */
  parts: { part: Part; relation: Relation; sql: string | undefined }[];
  /** What Q2 reads. */
  stream: string | undefined;
  value: string | undefined;
}

export function hasPart({ stored }: Area, wanted: Part): boolean {
  return stored?.parts.some(({ part }) => part === wanted) ?? false;
}

/** Whether its views are those of this feed, whose unit and time zone then hold for them. */
export function runsOn(area: Area, feed: Feed): boolean {
  return area.stored?.stream === feed.stream && area.stored.value === feed.value;
}

function prefixesIn({ relations }: Catalog): string[] {
  const form = "name VARCHAR,weight DOUBLE,shape GEOMETRY";
  return relations
    .filter(({ name, kind }) => kind === "table" && name.endsWith("_area"))
    .filter(({ columns }) => columns.map(({ name, type }) => `${name} ${type}`).join() === form)
    .map(({ name }) => name.slice(0, -"_area".length));
}

function streamOf(sql: string): string | undefined {
  const words = tokenize(sql).filter(({ kind }) => kind !== "space" && kind !== "comment");
  const name = words.find((_, index) => words[index - 1]?.text.toUpperCase() === "FROM");
  return name && unquote(name.text);
}

async function loadArea(catalog: Catalog, prefix: string, signal: AbortSignal): Promise<Area[]> {
  const found = PARTS.flatMap((part) => {
    const relation = catalog.relations.find(({ name }) => name === partName(prefix, part));
    return relation ? { part, relation } : [];
  });
  const views = found.filter(({ relation }) => relation.kind === "stream");
  const shows = views.map(({ part }) => `SHOW CREATE MATERIALIZED VIEW ${partSql(prefix, part)};`);
  const { results } = await query(
    `${shows.join("")} SELECT name, weight, ST_AsText(shape), ST_AsGeoJSON(shape)::TEXT
     FROM ${partSql(prefix, "area")} WHERE shape IS NOT NULL AND isfinite(weight) LIMIT 2`,
    { signal },
  );
  const [row, second] = results.at(-1)?.rows ?? [];
  if (!row || second) return [];
  const parts = found.map((each) => ({
    ...each,
    sql: cellText(results[views.indexOf(each)]?.rows[0]?.[0]) || undefined,
  }));
  const q2 = parts.find(({ part }) => part === "speeds");
  const [name = "", weight, wkt = "", shape = ""] = row.map(cellText);
  const stored = { parts, stream: streamOf(q2?.sql ?? ""), value: q2?.relation.columns[2]?.name };
  return [
    { name, prefix, wkt, weight: Number(weight), shape: JSON.parse(shape) as Geometry, stored },
  ];
}

export async function loadAreas(catalog: Catalog, signal: AbortSignal): Promise<Area[]> {
  const areas = [];
  for (const prefix of prefixesIn(catalog))
    areas.push(...(await loadArea(catalog, prefix, signal)));
  return areas;
}

/** Its views start where the chart does, so a long history costs them nothing. */
export function planOf(area: Outline, { feed, now }: Readings): Plan {
  if (now === null) throw new ApiError(`There are no readings in ${feed.stream} yet.`, "invalid");
  const since = Math.min(startOfDay(now, feed.zone), Math.floor((now - LEAST_PAST) / 60) * 60);
  return { ...area, feed, now, since };
}

/** One with which no part of an area has a name that is taken. */
export function freePrefix(name: string, names: string[]): string {
  const taken = names.flatMap((each) =>
    PARTS.filter((part) => each.toLowerCase().endsWith(`_${part}`)).map((part) =>
      each.slice(0, -part.length - 1),
    ),
  );
  return unusedName(plainName(name) || "area", taken);
}

export function drawnArea(corners: Position[], others: Area[], names: string[]): Area {
  const ring = [...corners, ...corners.slice(0, 1)];
  let number = 1;
  while (others.some(({ name }) => name === `Area ${number}`)) number++;
  return {
    name: `Area ${number}`,
    prefix: freePrefix(`Area ${number}`, names),
    wkt: `POLYGON((${ring.map((corner) => corner.join(" ")).join(", ")}))`,
    weight: FIRST_WEIGHT,
    shape: { type: "Polygon", coordinates: [ring] },
    stored: null,
  };
}

/** Throws what is wrong with a new area. */
export async function checkArea(plan: Plan): Promise<void> {
  const [shape] = await select<{ valid: boolean; flat: boolean }>(
    `SELECT ST_IsValid(shape) AS valid, ST_Area(ST_ConvexHull(shape)) = 0 AS flat
     FROM (SELECT ${shapeSql(plan.wkt)} AS shape)`,
  );
  if (shape?.flat) throw new ApiError("This shape has no inside.", "invalid", "Draw a wider one.");
  if (!shape?.valid) {
    const hint = "Draw its corners in order around the edge.";
    throw new ApiError("This polygon crosses itself.", "invalid", hint);
  }
  if ((await select(`${sensorsSql(plan)} LIMIT 1`)).length === 0) {
    throw new ApiError("There is no sensor in this area.", "invalid", "Draw it around some.");
  }
}

/** Why an area on this feed can have no views, or undefined if it can. */
export function cannotRun({ kind, stream }: Feed): string | undefined {
  if (kind === "table") return `Views need a stream, and ${stream} is none.`;
  return denied(AREA_ROLE) && "Views need a writer or admin token.";
}

/** If something of the user's own reads a view, those that had gone by then are made again. */
export function dropSteps({ prefix, stored }: Area) {
  return (stored?.parts ?? []).toReversed().map(({ part, relation, sql }) => ({
    part,
    sql: dropSql(prefix, part, relation.kind === "table"),
    undo: sql,
  }));
}

/** The objects of `plan` take the place of the area's own. */
export function remake(area: Area, plan: Plan): Promise<void> {
  const [drops, makes] = [dropSteps(area), createSteps(plan)];
  if (plan.prefix !== area.prefix) return runSteps([...makes, ...drops]);
  // The table stays, so that a failure cannot lose the area.
  return runSteps([
    ...drops.filter(({ part }) => isQuery(part)),
    ...makes.filter(({ part }) => isQuery(part) || !hasPart(area, part)),
    {
      sql: `UPDATE ${partSql(plan.prefix, "area")} SET name = ${literal(plan.name)}, weight = ${plan.weight}`,
    },
  ]);
}
