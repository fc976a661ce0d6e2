/** Which columns of which tables are the sensors' readings, guessed from names and types. */

import { identifier } from "../api/sql";
import { sameName } from "../counters/zones";
import { BROWSER_ZONE, knownZone } from "../lib/time-zone";
import {
  firstLike,
  keysOf,
  labelOf,
  numbersOf,
  shapesOf,
  timesOf,
  type Catalog,
  type Relation,
} from "./relations";

/** Where the sensors are. */
export interface Places {
  /** The stream itself, or a table that has its sensor column. */
  relation: string;
  /** A column of shapes, or those of longitude and latitude. */
  columns: string[];
  street: string | null;
}

export interface Feed {
  stream: string;
  kind: Relation["kind"];
  time: string;
  sensor: string;
  value: string;
  places: Places;
  sketch: string | null;
  /** The sketch's period is a day. */
  daily: boolean;
  zone: string;
}

/** What the user has chosen. The rest, and whatever no longer exists, is guessed. */
export interface Wishes {
  stream?: string;
  time?: string;
  sensor?: string;
  value?: string;
  /** As `placesName` gives it. */
  places?: string;
  sketch?: string | null;
}

/** `most` is the limit of Q1, above which a reading is not believed. */
const UNITS = [
  { pattern: /(^|[^a-z])mph($|[^a-z])/i, name: "mph", most: 120, breaks: [15, 30, 45, 55] },
  {
    pattern: /(^|[^a-z])(km_?h|kph|kmph)($|[^a-z])/i,
    name: "km/h",
    most: 250,
    breaks: [25, 50, 70, 90],
  },
];
const SPEED = /speed|velocity/i;
const LONGITUDE = /(^|_)(longitude|long?|lng)$/i;
const LATITUDE = /(^|_)(latitude|lat)$/i;
const SENSOR = /sensor|detector|station|loop|device|segment|link|site|vehicle|mmsi/i;
const ID = /(^|_)id$/i;

export function unitOf(column: string) {
  const words = column.replace(/([a-z])([A-Z])/g, "$1_$2");
  return UNITS.find(({ pattern }) => pattern.test(words));
}

export function isSpeed(column: string): boolean {
  return (unitOf(column) !== undefined || SPEED.test(column)) && !/limit/i.test(column);
}

export function placesName({ relation, columns }: Places): string {
  return `${relation} (${columns.join(", ")})`;
}

function ownPlaces(relation: Relation, sensor: string): Places[] {
  const pair = [LONGITUDE, LATITUDE].flatMap((like) => firstLike(numbersOf(relation), like) ?? []);
  const ways = [...shapesOf(relation).map((name) => [name]), ...(pair.length === 2 ? [pair] : [])];
  const street = labelOf(relation, sensor);
  return ways.map((columns) => ({ relation: relation.name, columns, street }));
}

/** All that could place a stream's sensors, the likeliest first. */
export function placesFor({ relations }: Catalog, stream: Relation, sensor: string): Places[] {
  const own = ownPlaces(stream, sensor);
  // One with a time may be a table of old readings, which is long.
  const doubt = (table: Relation) =>
    2 * timesOf(table).length + (shapesOf(table).length > 0 ? 0 : 1);
  const listed = relations
    .filter((other) => other !== stream && (other.kind === "table" || timesOf(other).length === 0))
    .filter((other) => keysOf(other).some((name) => sameName(name, sensor)))
    .sort((a, b) => doubt(a) - doubt(b))
    .flatMap((other) => ownPlaces(other, sensor).map((places) => ({ other, places })));
  // The table that a stream took its positions from also has the sensors that say nothing.
  const origins = listed.filter(
    ({ other, places }) =>
      timesOf(other).length === 0 &&
      own.some(({ columns }) => columns.join() === places.columns.join()),
  );
  const placesOf = (list: typeof listed) => list.map(({ places }) => places);
  return [...new Set([...placesOf(origins), ...own, ...placesOf(listed)])];
}

export function valuesOf(stream: Relation, sensor: string): string[] {
  return numbersOf(stream).filter(
    (name) => name !== sensor && !LONGITUDE.test(name) && !LATITUDE.test(name),
  );
}

export function sensorsOf(catalog: Catalog, stream: Relation): string[] {
  return keysOf(stream).filter(
    (name) => valuesOf(stream, name).length > 0 && placesFor(catalog, stream, name).length > 0,
  );
}

function wished(names: string[], wish: string | undefined): string | undefined {
  return names.find((name) => wish !== undefined && sameName(name, wish));
}

function feedOn(catalog: Catalog, stream: Relation, wishes: Wishes): Feed | undefined {
  const known = catalog.sketches.find(({ input }) => sameName(input, stream.name));
  const times = timesOf(stream);
  const time = wished(times, wishes.time) ?? firstLike(times, /^ts$/i, /time/i, /./);
  const sensors = time === undefined ? [] : sensorsOf(catalog, stream);
  const sensor =
    wished(sensors, wishes.sensor) ??
    wished(sensors, known?.sensor_column) ??
    firstLike(sensors, SENSOR, ID, /./);
  if (time === undefined || sensor === undefined) return undefined;
  const values = valuesOf(stream, sensor);
  const value =
    wished(values, wishes.value) ??
    values.find((name) => isSpeed(name) && !/free|m(in|ax)/i.test(name)) ??
    wished(values, known?.value_column) ??
    values.find((name) => !ID.test(name)) ??
    values[0];
  const ways = placesFor(catalog, stream, sensor);
  const places = ways.find((way) => placesName(way) === wishes.places) ?? ways[0];
  if (value === undefined || places === undefined) return undefined;
  // A sketch may be on the stream's history or its input, so the columns' names are what counts.
  const fitting = catalog.sketches.filter(
    (each) => sameName(each.value_column, value) && sameName(each.sensor_column, sensor),
  );
  const sketch =
    wishes.sketch === null
      ? undefined
      : (catalog.sketches.find(({ name }) => name === wishes.sketch) ??
        fitting.find(({ input }) => sameName(input, stream.name)) ??
        fitting[0]);
  return {
    stream: stream.name,
    kind: stream.kind,
    time,
    sensor,
    value,
    places,
    sketch: sketch?.name ?? null,
    daily: sketch?.period === "1 day" || sketch?.period === "24:00:00",
    zone: sketch ? knownZone(sketch.time_zone) : BROWSER_ZONE,
  };
}

/** A feed for each relation that can be one, the likeliest first. */
export function allFeeds(catalog: Catalog): Feed[] {
  const found = catalog.relations.flatMap((relation) => {
    const feed = feedOn(catalog, relation, {});
    return feed ? { feed, ...relation } : [];
  });
  const mostRows = Math.max(...found.map(({ rows }) => rows));
  const merit = ({ feed, kind, rows, columns }: (typeof found)[0]) => {
    // Q1 has added the positions and kept most rows. A view that keeps few is some other filter.
    const isQ1 =
      2 * rows >= mostRows && columns.some(({ name }) => name === feed.places.columns[0]);
    return (
      (kind === "table" ? 0 : 16) +
      (isSpeed(feed.value) ? 8 : 0) +
      (feed.sketch === null ? 0 : 4) +
      (isQ1 ? 2 : 0) +
      { source: 1, stream: 0.5, view: 0, table: 0 }[kind]
    );
  };
  return found.sort((a, b) => merit(b) - merit(a)).map(({ feed }) => feed);
}

/** A table of zones, or what cameras detect, may also have a time, an id, a number and a place. */
export function likelyFeeds(catalog: Catalog): Feed[] {
  const ofCameras = ({ stream }: Feed) =>
    catalog.relations.some((each) => each.name === stream && keysOf(each).includes("camera"));
  return allFeeds(catalog).filter(
    (feed) =>
      isSpeed(feed.value) || feed.sketch !== null || !(feed.kind === "table" || ofCameras(feed)),
  );
}

export function chooseFeed(catalog: Catalog, wishes: Wishes): Feed | undefined {
  const stream = catalog.relations.find(({ name }) => name === wishes.stream);
  return (stream && feedOn(catalog, stream, wishes)) ?? likelyFeeds(catalog)[0];
}

export function hasOwnPlaces(feed: Feed): boolean {
  return feed.places.relation === feed.stream;
}

/** Q1's condition. A broken loop reports a speed of 0. */
export function believableSql({ value }: Feed): string {
  const column = identifier(value);
  const most = unitOf(value)?.most;
  if (most !== undefined) return `${column} > 0 AND ${column} <= ${most}`;
  return `${isSpeed(value) ? `${column} > 0 AND ` : ""}isfinite(${column})`;
}

export function positionSql({ columns }: Places): string {
  const list = columns.map(identifier).join(", ");
  return columns.length === 2 ? `ST_Point(${list})` : `${list}::GEOMETRY`;
}
