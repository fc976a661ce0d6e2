import { signal } from "@preact/signals";
import { asApiError, requestJson, type ApiError } from "../api/client";
import type { Camera, Health } from "../api/types";
import { repeat } from "../lib/poll";

const EVERY_MS = 2500;
const MOST_SAMPLES = 360;

export interface Sample {
  at: number;
  /** Of the camera that is furthest behind, in seconds. */
  lag: number | null;
  /** Looks, frames and rows that were shed, a second. */
  shed: number | null;
  detector: number | null;
  /** In cores. */
  cpu: number | null;
  memory: number;
  database: number | null;
}

export const health = signal<{ data?: Health; error?: ApiError }>({});
/** Since the console was opened; the server keeps no history. */
export const samples = signal<Sample[]>([]);

function totalShed({ cameras, sources }: Health): number {
  const amounts = [
    ...cameras.flatMap(({ shed_looks, shed_frames }) => [shed_looks, shed_frames]),
    ...sources.map(({ shed_rows }) => shed_rows),
  ];
  return amounts.reduce<number>((sum, amount) => sum + (amount ?? 0), 0);
}

function sample(now: Health, before: Health | undefined): Sample {
  const seconds = before ? now.uptime_seconds - before.uptime_seconds : 0;
  const rate = (total: (health: Health) => number) =>
    before && seconds > 0 ? Math.max(0, total(now) - total(before)) / seconds : null;
  const lags = now.cameras.flatMap(({ lag_seconds }) => lag_seconds ?? []);
  return {
    at: Date.now() / 1000,
    lag: lags.length > 0 ? Math.max(...lags) : null,
    shed: rate(totalShed),
    detector: now.detector.busy,
    cpu: rate(({ process }) => process.cpu_seconds),
    memory: now.process.memory_bytes,
    database: now.disk.database_bytes,
  };
}

export function followHealth(stop: AbortSignal): Promise<void> {
  return repeat(EVERY_MS, stop, async () => {
    const before = health.value.data;
    try {
      const data = await requestJson<Health>("/v1/health", { signal: stop });
      samples.value = [...samples.value, sample(data, before)].slice(-MOST_SAMPLES);
      health.value = { data };
    } catch (thrown) {
      if (!stop.aborted) health.value = { data: before, error: asApiError(thrown) };
    }
  });
}

export function cameraNamed(name: string | null): Camera | undefined {
  const named = health.value.data?.cameras.filter(({ camera }) => camera === name) ?? [];
  // Of two sources with a camera of one name, the server shows the live one.
  return named.find(({ live }) => live) ?? named[0];
}
