/** The editor's text, history and last run, which last while the user visits other pages. */

import { signal } from "@preact/signals";
import { asApiError, type ApiError } from "../api/client";
import { streamQuery, type Arriving } from "../api/sql-stream";
import { go } from "../lib/router";
import { maskSql } from "../lib/secrets";
import { stored } from "../lib/stored";
import { takeNewTokens } from "./new-tokens";

const HISTORY_ENTRIES = 50;
const LONGEST_ENTRY = 20_000;
const REDRAW_MS = 250;

export const draft = stored("draft", "", maskSql);
export const history = stored<string[]>("history", []);
export const rowLimit = stored<number>("row-limit", 10_000);

export type Form = "table" | "chart" | "frames";

/** How results are shown, where their columns allow it. */
export const form = signal<Form>("table");

export type Run =
  | { state: "running"; stop: AbortController; answer: Arriving }
  | { state: "cancelled" }
  | { state: "done"; answer: Arriving }
  /** `at` is where the error is in `text`, the editor's text at the time. */
  | { state: "failed"; error: ApiError; text: string; at: number | null };

export const run = signal<Run | null>(null);

export function openInEditor(sql: string): void {
  draft.value = sql;
  go("sql");
}

function remember(sql: string): void {
  const entry = maskSql(sql.trim());
  if (entry.length > LONGEST_ENTRY) return;
  const others = history.value.filter((old) => old !== entry);
  history.value = [entry, ...others].slice(0, HISTORY_ENTRIES);
}

function lengthOfBytes(text: string, bytes: number): number {
  return new TextDecoder().decode(new TextEncoder().encode(text).subarray(0, bytes)).length;
}

/** Runs the editor's text, or a part of it. */
export async function execute(from = 0, to?: number): Promise<void> {
  const text = draft.value;
  const sql = text.slice(from, to);
  const last = run.value;
  // A query that would never end gives way to the next. Any other must be cancelled first.
  if ((last?.state === "running" && !last.answer.live) || !sql.trim()) return;
  cancel();
  remember(sql);
  const stop = new AbortController();
  const answer: Arriving = { results: [], warnings: [], seconds: 0, live: false, task: null };
  const started = performance.now();
  const soFar = () => ({
    ...answer,
    results: (answer.live ? answer.results : []).map((result) => ({
      ...result,
      rows: [...result.rows],
    })),
  });
  const isCurrent = () => run.value?.state === "running" && run.value.stop === stop;
  const show = () => {
    takeNewTokens(answer.results);
    answer.seconds = (performance.now() - started) / 1000;
    run.value = { state: "running", stop, answer: soFar() };
  };
  const timer = setInterval(() => isCurrent() && show(), REDRAW_MS);
  show();
  try {
    const options = { signal: stop.signal, max_rows: rowLimit.value };
    // A token has been made even if a later statement fails.
    await streamQuery(sql, options, answer).finally(() => takeNewTokens(answer.results));
    if (isCurrent()) run.value = { state: "done", answer };
  } catch (thrown) {
    if (!isCurrent()) return;
    const error = asApiError(thrown);
    const at = error.position === null ? null : from + lengthOfBytes(sql, error.position);
    if (!stop.signal.aborted) run.value = { state: "failed", error, text, at };
    else run.value = answer.live ? { state: "done", answer } : { state: "cancelled" };
  } finally {
    clearInterval(timer);
  }
}

/** The server stops a statement whose connection closes. */
export function cancel(): void {
  if (run.value?.state === "running") run.value.stop.abort();
}
