import { query, records, select } from "../api/sql";
import { noneIfDenied } from "../sql/schema";

export interface Field {
  name: string;
  type: string;
}

export interface Relation {
  name: string;
  /** A "stream" is a materialized view that only adds rows; one that is kept in place is a "table". */
  kind: "source" | "stream" | "view" | "table";
  /** Why a source or a materialized view has stopped. */
  trouble: string | null;
  /** All that a source or a stream has had, and otherwise 0. */
  rows: number;
  columns: Field[];
}

/** A row of SHOW SKETCHES. */
export interface HistorySketch {
  name: string;
  input: string;
  sensor_column: string;
  value_column: string;
  time_zone: string | null;
  period: string;
}

export interface Catalog {
  relations: Relation[];
  sketches: HistorySketch[];
  /** All that a new name could clash with. */
  names: string[];
}

interface Shown {
  name: string;
  kind?: string;
  rows?: number;
  trouble?: string | null;
}

const HERE = "database_name = current_database() AND schema_name = 'main' AND NOT internal";

export async function loadCatalog(signal: AbortSignal): Promise<Catalog> {
  const { results } = await query(
    "SHOW SKETCHES; SHOW SOURCES; SHOW MATERIALIZED VIEWS; SHOW SINKS; SHOW RULES",
    { signal },
  );
  const listed = await select<{ name: string; plain: boolean; columns: Field[] }>(
    `SELECT table_name AS name, table_name IN (SELECT table_name FROM duckdb_tables() WHERE ${HERE}) AS plain,
       list({name: column_name, type: data_type} ORDER BY column_index) AS columns
     FROM duckdb_columns() WHERE ${HERE} GROUP BY table_name ORDER BY table_name`,
    { signal },
  ).catch(noneIfDenied);
  const shown = results.map((result) => records<Shown>(result));
  const relations = listed.map(({ name, plain, columns }): Relation => {
    const [source, view] = [1, 2].map((list) => shown[list]?.find((row) => row.name === name));
    const { trouble = null, rows = 0 } = source ?? view ?? {};
    const other = plain || view ? "table" : "view";
    const kind = source ? "source" : view?.kind === "stream" ? "stream" : other;
    return { name, kind, trouble, rows, columns };
  });
  const sketches = records<HistorySketch>(results[0]);
  return {
    // A sketch can be read like a view, for its periods.
    relations: relations.filter(({ name }) => !sketches.some((sketch) => sketch.name === name)),
    sketches,
    names: [...relations, ...shown.flat()].map(({ name }) => name),
  };
}

function named(type: RegExp) {
  return ({ columns }: Relation) =>
    columns.filter((column) => type.test(column.type)).map(({ name }) => name);
}

export const timesOf = named(/^TIMESTAMP[\w ]*$/);
export const numbersOf = named(
  /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))$/,
);
export const keysOf = named(/^(VARCHAR|UUID|ENUM\(.*\)|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER)$/);
export const textsOf = named(/^(VARCHAR|ENUM\(.*\))$/);
export const shapesOf = named(/^(GEOMETRY(\(.*\))?|GEOGRAPHY)$/);

/** The first name that the first of the patterns to fit any fits. */
export function firstLike(names: string[], ...patterns: RegExp[]): string | undefined {
  return patterns.flatMap((pattern) => names.filter((name) => pattern.test(name)))[0];
}

/** The column that says in words where a thing is. */
export function labelOf(relation: Relation, but?: string): string | null {
  const texts = textsOf(relation).filter((name) => name !== but);
  const roads = /street|road|highway|freeway|route|corridor/i;
  return firstLike(texts, roads, /name|title|label|address|location|place|zone|area/i) ?? null;
}
