/** The secrets that CREATE TOKEN has given. They are only ever in memory, until they are dismissed. */

import { signal } from "@preact/signals";
import type { Result } from "../api/types";
import { MASK } from "../lib/secrets";

export const newTokens = signal<string[]>([]);

/** Moves them out of the results, which whoever signs in next would see. */
export function takeNewTokens(results: Result[]): void {
  for (const { columns, rows } of results) {
    const [row] = rows;
    const secret = columns.length === 1 && columns[0]?.name === "token" && row?.[0];
    if (!row || typeof secret !== "string" || !/^slt_[0-9a-f]{64}$/.test(secret)) continue;
    newTokens.value = [...newTokens.value, secret];
    row[0] = MASK;
  }
}
