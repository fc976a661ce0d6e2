import { UNKNOWN } from "../lib/format";
import { unitOf, type Feed } from "./feed";
import type { Sensor } from "./readings";

/** The numbers of the colours `--level-N`, and the looks of sensors that have none. */
export const LEVELS = ["0", "1", "2", "3", "4"] as const;
export type Look = (typeof LEVELS)[number] | "new" | "faulty" | "silent";

export interface Scale {
  /** The least of each level but the first. */
  breaks: number[];
  /** It is of the value as a percentage of the usual one. */
  relative: boolean;
}

export const AGAINST_USUAL: Scale = { breaks: [50, 70, 90, 110], relative: true };

/** Round and even steps across all but the outermost values. */
function evenBreaks(sensors: Sensor[]): number[] {
  const values = sensors.flatMap(({ value }) => value ?? []).sort((a, b) => a - b);
  const at = (share: number) => values[Math.round(share * (values.length - 1))] ?? 0;
  const [low, high] = [at(0.02), at(0.98)];
  const rough = (high - low || Math.abs(high) || 1) / LEVELS.length;
  const ten = 10 ** Math.floor(Math.log10(rough));
  const step = ten * ([1, 2, 2.5, 5].find((round) => round * ten * 1.2 >= rough) ?? 10);
  const first = Math.round((low + high) / 2 / step - 1.5);
  return [0, 1, 2, 3].map((index) => Number(((first + index) * step).toPrecision(12)));
}

export function scaleOf({ value }: Feed, sensors: Sensor[]): Scale {
  return { breaks: unitOf(value)?.breaks ?? evenBreaks(sensors), relative: false };
}

/** What a live sensor is coloured by. */
export function measure({ state, value, usual }: Sensor, { relative }: Scale): number | null {
  if (state !== "live" || value === null) return null;
  if (!relative) return value;
  return usual !== null && usual > 0 ? (100 * value) / usual : null;
}

export function lookOf(sensor: Sensor, scale: Scale): Look {
  if (sensor.state !== "live") return sensor.state;
  const amount = measure(sensor, scale);
  if (amount === null) return "new";
  return LEVELS[scale.breaks.filter((least) => amount >= least).length] ?? "new";
}

export function figure(value: number | null | undefined): string {
  if (typeof value !== "number") return UNKNOWN;
  return Math.abs(value) < 1 ? String(Number(value.toPrecision(2))) : value.toFixed(1);
}

export function withUnit(value: number | null | undefined, feed: Feed): string {
  const unit = typeof value === "number" && unitOf(feed.value)?.name;
  return unit ? `${figure(value)} ${unit}` : figure(value);
}
