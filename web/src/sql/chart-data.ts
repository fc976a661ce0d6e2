import { cellText } from "../api/sql";
import type { Cell, Column, Result } from "../api/types";
import { count, parseTime, plural } from "../lib/format";
import { maskUrls } from "../lib/secrets";
import { SERIES_COLORS, type ChartProps } from "../ui/chart";

/** Indexes of columns. Without `y`, every other number is a series; `split` makes one per value. */
export interface ChartPlan {
  x: number;
  y: number | null;
  split: number | null;
}

export function isNumeric({ kind }: Column): boolean {
  return kind === "integer" || kind === "number";
}

function isTime({ kind, type }: Column): boolean {
  return kind === "timestamp" || type === "DATE";
}

export function canChart({ columns, rows }: Result): boolean {
  return rows.length > 0 && columns.length > 1 && columns.some(isNumeric);
}

export function guessPlan({ columns, rows }: Result): ChartPlan {
  const time = columns.findIndex(isTime);
  const x =
    time >= 0
      ? time
      : Math.max(
          0,
          columns.findIndex((column) => !isNumeric(column)),
        );
  const repeats = new Set(rows.map((row) => cellText(row[x]))).size < rows.length;
  const split = columns.findIndex(({ kind }, index) => kind === "text" && index !== x);
  return { x, y: null, split: repeats && split >= 0 ? split : null };
}

/** The series, and a note of whatever in the rows they do not show. */
export function chartData({ columns, rows }: Result, plan: ChartPlan) {
  const across = columns[plan.x];
  const kind = !across ? "names" : isTime(across) ? "utc" : isNumeric(across) ? "number" : "names";
  const name = (cell?: Cell) => (cell === null ? "NULL" : maskUrls(cellText(cell)));
  const amount = (cell?: Cell) => (cell === null ? NaN : Number(cell));
  const measures = columns.flatMap((column, index) =>
    (plan.y === null ? isNumeric(column) && index !== plan.x : index === plan.y) ? index : [],
  );
  const names = new Map<string, number>();
  const series = new Map<string, { label: string; points: Map<number, number> }>();
  const places = new Set<number>();
  let unplaced = 0;
  let repeated = 0;

  for (const row of rows) {
    const cell = row[plan.x];
    if (kind === "names" && !names.has(name(cell))) names.set(name(cell), names.size);
    const time = kind === "utc" ? parseTime(cellText(cell)) : amount(cell);
    const at = kind === "names" ? (names.get(name(cell)) ?? NaN) : time;
    if (!Number.isFinite(at)) {
      unplaced++;
      continue;
    }
    places.add(at);
    const group = plan.split === null ? [] : [name(row[plan.split])];
    for (const measure of measures) {
      const own = measures.length > 1 || group.length === 0 ? [columns[measure]?.name] : [];
      const key = `${measure} ${group.join()}`;
      const label = [...group, ...own].join(" · ");
      const line = series.get(key) ?? { label, points: new Map<number, number>() };
      const value = amount(row[measure]);
      series.set(key, line);
      if (line.points.has(at)) repeated++;
      else if (Number.isFinite(value)) line.points.set(at, value);
    }
  }

  const x = [...places].sort((a, b) => a - b);
  const chart: ChartProps = {
    label: "Chart of the result",
    x,
    axis: kind === "names" ? [...names.keys()] : kind,
    bars: kind === "names",
    series: [...series.values()].slice(0, SERIES_COLORS).map(({ label, points }) => ({
      label,
      values: x.map((at) => points.get(at) ?? null),
    })),
  };
  const notes = [
    series.size > SERIES_COLORS && `The first ${SERIES_COLORS} of ${count(series.size)} series.`,
    unplaced > 0 && `Left out: ${plural(unplaced, "row")} with no place across.`,
    repeated > 0 && `Left out: ${plural(repeated, "value")} at a place that has one. Group first.`,
  ];
  return { chart, note: notes.filter(Boolean).join(" ") };
}
