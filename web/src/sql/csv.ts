import { cellText } from "../api/sql";
import type { Cell, Result } from "../api/types";
import { maskUrls } from "../lib/secrets";

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;
const FORMULA = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;

/** NULL is an empty field, and text is quoted. A spreadsheet would run text that starts with =. */
function field(cell: Cell, numeric: boolean): string {
  const text = maskUrls(cellText(cell));
  if (cell === null || typeof cell === "boolean" || (numeric && NUMBER.test(text))) return text;
  return `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

export function downloadCsv({ columns, rows }: Result): void {
  const numeric = columns.map(({ kind }) => kind === "integer" || kind === "number");
  const lines = [
    columns.map(({ name }) => field(name, false)),
    ...rows.map((row) => row.map((cell, index) => field(cell, numeric[index] ?? false))),
  ];
  // The byte order mark tells Excel that this is UTF-8.
  const parts = ["\ufeff", ...lines.map((line) => `${line.join(",")}\r\n`)];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
  link.download = "result.csv";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
