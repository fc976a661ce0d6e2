import { signal } from "@preact/signals";
import { requestJson } from "../api/client";
import type { Alert } from "../api/types";
import { repeat } from "../lib/poll";
import { learnZones } from "./zone";

const MOST_POPUPS = 2;
const MOST_AT_ONCE = 100;

/** Those that are on the screen, newest first. */
export const popups = signal<Alert[]>([]);
/** How many have come since the page of alerts was last open. */
export const unseenAlerts = signal(0);

export async function loadAlerts(
  parameters: { limit: number; after?: number; before?: number },
  signal?: AbortSignal,
): Promise<Alert[]> {
  const query = Object.entries(parameters).map(([name, value]) => `${name}=${value}`);
  const url = `/v1/alerts?${query.join("&")}`;
  const { alerts } = await requestJson<{ alerts: Alert[] }>(url, { signal });
  await learnZones(alerts, signal);
  return alerts;
}

export function dismiss(id: number): void {
  popups.value = popups.value.filter((alert) => alert.id !== id);
}

/** Pops up each alert that comes after the console was opened. */
export function followAlerts(stop: AbortSignal): Promise<void> {
  let after: number | undefined;
  const look = async () => {
    // Ids go back when a backup is restored, so the newest is asked for whatever its id.
    const newest = (await loadAlerts({ limit: 1 }, stop))[0]?.id ?? 0;
    if (after !== undefined && newest > after) {
      const fresh = await loadAlerts({ limit: MOST_AT_ONCE, after, before: newest + 1 }, stop);
      popups.value = [...fresh, ...popups.value].slice(0, MOST_POPUPS);
      unseenAlerts.value += fresh.length;
    }
    after = newest;
  };
  // The page of alerts shows a failure; here it only means trying again.
  return repeat(1000, stop, () => look().catch(() => undefined));
}
