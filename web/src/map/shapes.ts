import type { Point } from "leaflet";
import { asApiError } from "../api/client";
import { identifier, select } from "../api/sql";
import { count } from "../lib/format";
import { likelyFeeds, type Feed } from "../sensors/feed";
import { labelOf, shapesOf, timesOf, type Catalog } from "../sensors/relations";
import { flatten } from "./canvas-layer";

const MOST_SHAPES = 20_000;

export type Position = [longitude: number, latitude: number];

export type Geometry =
  | { type: "Point"; coordinates: Position | [] }
  | { type: "MultiPoint" | "LineString"; coordinates: Position[] }
  | { type: "MultiLineString" | "Polygon"; coordinates: Position[][] }
  | { type: "MultiPolygon"; coordinates: Position[][][] }
  | { type: "GeometryCollection"; geometries: Geometry[] };

/** A point, a line, or a polygon with its holes, in flattened places. */
export interface Figure {
  kind: "point" | "line" | "polygon";
  paths: Point[][];
  label: string | null;
}

export interface ShapeTable {
  table: string;
  column: string;
  label: string | null;
  /** Its points are on the map as sensors. */
  ofSensors: boolean;
}

export interface ShapeLayer extends ShapeTable {
  figures: Figure[];
  /** Latitude and longitude of two corners, or of none. */
  corners: [number, number][];
  trouble: string | null;
}

export function partsOf(geometry: Geometry): [Figure["kind"], Position[][]][] {
  switch (geometry.type) {
    case "Point":
      return geometry.coordinates.length === 0 ? [] : [["point", [[geometry.coordinates]]]];
    case "MultiPoint":
      return geometry.coordinates.map((position) => ["point", [[position]]]);
    case "LineString":
      return [["line", [geometry.coordinates]]];
    case "MultiLineString":
      return geometry.coordinates.map((line) => ["line", [line]]);
    case "Polygon":
      return [["polygon", geometry.coordinates]];
    case "MultiPolygon":
      return geometry.coordinates.map((rings) => ["polygon", rings]);
    case "GeometryCollection":
      return geometry.geometries.flatMap(partsOf);
  }
}

export function figuresOf(geometry: Geometry, label: string | null): Figure[] {
  return partsOf(geometry).map(([kind, paths]) => ({
    kind,
    paths: paths.map((path) => path.map(([longitude, latitude]) => flatten(latitude, longitude))),
    label,
  }));
}

export function cornersOf(geometries: Geometry[]): [number, number][] {
  const positions = geometries.flatMap(partsOf).flatMap(([, paths]) => paths.flat());
  if (positions.length === 0) return [];
  return [Math.min, Math.max].map((pick) => {
    const end = (axis: 0 | 1) => positions.map((at) => at[axis]).reduce((a, b) => pick(a, b));
    return [end(1), end(0)];
  });
}

/** The tables of shapes, and the views that have no time and so are no streams; but no readings. */
export function shapeTables(catalog: Catalog, feed: Feed | undefined): ShapeTable[] {
  const readings = [feed, ...likelyFeeds(catalog)].map((each) => each?.stream);
  return catalog.relations.flatMap((relation) => {
    const { name: table, kind } = relation;
    const [column] = shapesOf(relation);
    const still = kind === "table" || timesOf(relation).length === 0;
    if (!column || !still || readings.includes(table)) return [];
    return { table, column, label: labelOf(relation), ofSensors: table === feed?.places.relation };
  });
}

export async function loadShapes(from: ShapeTable, signal: AbortSignal): Promise<ShapeLayer> {
  const { table, column, label, ofSensors } = from;
  const layer = { ...from, figures: [], corners: [] };
  try {
    const rows = await select<{ shape: string; label: string | null }>(
      `SELECT ST_AsGeoJSON(${identifier(column)}::GEOMETRY, 6)::TEXT AS shape,
         ${label === null ? "NULL" : identifier(label)}::TEXT AS label
       FROM ${identifier(table)} t WHERE ST_Dimension(t.${identifier(column)}::GEOMETRY) >= ${ofSensors ? 1 : 0}
       LIMIT ${MOST_SHAPES + 1}`,
      { signal },
    );
    const shapes = rows.slice(0, MOST_SHAPES).map(({ shape }) => JSON.parse(shape) as Geometry);
    const corners = cornersOf(shapes);
    if (
      corners.some(([latitude, longitude]) => Math.abs(latitude) > 90 || Math.abs(longitude) > 360)
    ) {
      return { ...layer, trouble: "Not in degrees of (longitude, latitude)" };
    }
    return {
      ...from,
      figures: shapes.flatMap((shape, index) => figuresOf(shape, rows[index]?.label ?? null)),
      corners,
      trouble: rows.length > MOST_SHAPES ? `Only the first ${count(MOST_SHAPES)} shapes` : null,
    };
  } catch (thrown) {
    const { code, message } = asApiError(thrown);
    // One table that cannot be read does not take the others off the map.
    if (code === "unreachable" || code === "aborted") throw thrown;
    return { ...layer, trouble: message };
  }
}
