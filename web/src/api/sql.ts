import { requestText } from "./client";
import type { Answer, Cell, Result } from "./types";

export interface QueryOptions {
  parameters?: Record<string, Cell>;
  signal?: AbortSignal;
}

const STRING_OR_LONG_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.]{15,}(?:[eE][+-]?\d+)?/g;

/** Keeps as text each number that a double would change. */
export function parseExactly(json: string): unknown {
  const exact = (token: string) =>
    token.startsWith('"') || /e/i.test(token) || String(Number(token)) === token
      ? token
      : `"${token}"`;
  return JSON.parse(json.replace(STRING_OR_LONG_NUMBER, exact));
}

export async function query(sql: string, options: QueryOptions = {}): Promise<Answer> {
  const { signal, ...rest } = options;
  // Only those that are polled have a signal. Making a view may take much longer.
  const seconds = signal && 120;
  return parseExactly(
    await requestText("/v1/sql", { body: { sql, ...rest }, signal, seconds }),
  ) as Answer;
}

export function records<T = Record<string, Cell>>(result: Result | undefined): T[] {
  return (result?.rows ?? []).map(
    (row) => Object.fromEntries(result?.columns.map(({ name }, i) => [name, row[i]]) ?? []) as T,
  );
}

/** The rows of one statement, by the names of its columns. */
export async function select<T>(sql: string, options?: QueryOptions): Promise<T[]> {
  return records<T>((await query(sql, options)).results[0]);
}

export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** Always quoted, since any word may be, or become, a keyword. */
export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** A name that is easy to type in SQL, made from what a person wrote. */
export function plainName(text: string): string {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.join("_").slice(0, 60);
}

export function unusedName(wanted: string, taken: string[]): string {
  const used = new Set(taken.map((name) => name.toLowerCase()));
  let name = wanted;
  for (let number = 2; used.has(name.toLowerCase()); number++) name = `${wanted}_${number}`;
  return name;
}

export function cellText(cell: Cell | undefined): string {
  if (cell === null || cell === undefined) return "";
  return typeof cell === "object" ? JSON.stringify(cell) : String(cell);
}
