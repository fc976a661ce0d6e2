export const UNKNOWN = "–";

type Amount = number | null | undefined;

export function count(value: Amount): string {
  return value?.toLocaleString("en") ?? UNKNOWN;
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function compact(value: Amount): string {
  return typeof value === "number" ? COMPACT.format(value) : UNKNOWN;
}

export function percent(share: Amount): string {
  return typeof share === "number" ? `${Math.round(share * 100)}%` : UNKNOWN;
}

export function bytes(value: Amount): string {
  if (typeof value !== "number") return UNKNOWN;
  const power = Math.min(4, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  const unit = ["B", "kB", "MB", "GB", "TB"][power] ?? "";
  return `${Number((value / 1000 ** power).toPrecision(3))} ${unit}`;
}

export function duration(seconds: Amount): string {
  if (typeof seconds !== "number") return UNKNOWN;
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.5) return `${Number(seconds.toPrecision(2))} s`;
  if (seconds < 3570) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Number((seconds / 3600).toPrecision(2))} h`;
  return `${Math.round(seconds / 86400)} days`;
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Seconds since 1970 of a time as the server prints it; NaN for any other text. */
export function parseTime(text: string): number {
  const parts = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d)(\.\d+)?([+-]\d\d)?(:\d\d)?)?$/.exec(
    text,
  );
  if (!parts) return NaN;
  const [, day = "", time = "00:00:00", fraction = "", hours = "+00", minutes = ":00"] = parts;
  return Date.parse(`${day}T${time}${hours}${minutes}`) / 1000 + Number(`0${fraction}`);
}

/** The reverse, to a millisecond. */
export function sqlTime(seconds: number): string {
  return new Date(seconds * 1000)
    .toISOString()
    .replace("T", " ")
    .replace(/(\.000)?Z/, "");
}

/** In the browser's time zone, with the day unless that is today. */
export function localTime(seconds: number): string {
  const date = new Date(seconds * 1000);
  if (Number.isNaN(date.getTime())) return UNKNOWN;
  const time = date.toLocaleTimeString("en-GB");
  const now = new Date();
  if (date.toDateString() === now.toDateString()) return time;
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short", year })}, ${time}`;
}
