import { signal } from "@preact/signals";
import { cellText, identifier, query, records } from "../api/sql";
import type { Camera, Role } from "../api/types";
import { usePolled, type Polled } from "../lib/poll";
import { tokenize, unquote } from "../lib/tokens";
import { readCounter, type Counter } from "./counter-sql";
import { sameName, zonesOf, type Zone } from "./zones";

/** Who may make and delete zones, counters and their alerts. */
export const COUNTER_ROLE: Role = "writer";

/** True while a counter is about to be deleted, so that nothing asks for its view as that goes. */
export const deleting = signal(false);

export interface View {
  name: string;
  state: string;
  trouble: string | null;
  sql: string;
}

export interface Rule {
  name: string;
  input: string;
  state: string;
  action: string;
  target: string | null;
}

/** All in the database that a counter is made of, or that its names could clash with. */
export interface Site {
  zones: Zone[];
  views: View[];
  rules: Rule[];
  names: string[];
}

export interface CounterOnCamera {
  counter: Counter;
  view: View;
  zone: Zone | undefined;
  /** The rules on it that make alerts. */
  alerts: Rule[];
}

async function loadSite(signal: AbortSignal): Promise<Site> {
  const { results } = await query(
    `SHOW ZONES; SHOW MATERIALIZED VIEWS; SHOW RULES; SHOW SINKS; SHOW TABLES`,
    { signal },
  );
  const views = records<View>(results[1]);
  const shows = views.map(({ name }) => `SHOW CREATE MATERIALIZED VIEW ${identifier(name)};`);
  const texts = views.length > 0 ? (await query(shows.join(""), { signal })).results : [];
  return {
    zones: records(results[0]),
    views: views.map((view, index) => ({ ...view, sql: cellText(texts[index]?.rows[0]?.[0]) })),
    rules: records(results[2]),
    names: results.slice(1).flatMap(({ rows }) => rows.map((row) => cellText(row[0]))),
  };
}

export function useCounters(): Polled<Site> {
  // A view that is dropped between the two requests fails the second.
  return usePolled(
    (signal) => loadSite(signal).catch(() => loadSite(signal)),
    deleting.value ? null : 10_000,
  );
}

export function savesClips({ action }: Rule): boolean {
  return action === "save clip";
}

export function countersOf(site: Site, camera: Camera): CounterOnCamera[] {
  const zones = zonesOf(site.zones, camera.camera);
  return site.views.flatMap((view) => {
    const counter = readCounter(view.name, view.sql);
    if (!counter || !sameName(counter.source, camera.source)) return [];
    const zone = zones.find(({ name }) => sameName(name, counter.zone));
    if (counter.camera === null ? !zone : counter.camera !== camera.camera) return [];
    const alerts = site.rules.filter(
      (rule) => sameName(rule.input, view.name) && (rule.target === "console" || savesClips(rule)),
    );
    return { counter, view, zone, alerts };
  });
}

/** The views that name a zone, but for counters of other cameras, whose zones are their own. */
export function usersOf(site: Site, zone: Zone): View[] {
  return site.views.filter(({ name, sql }) => {
    const camera = readCounter(name, sql)?.camera ?? zone.camera;
    const strings = tokenize(sql).filter(({ kind }) => kind === "string");
    return camera === zone.camera && strings.some(({ text }) => sameName(unquote(text), zone.name));
  });
}
