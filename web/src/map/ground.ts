/** All that the map shows but the cameras, each loaded as often as it needs to be. */

import { useMemo, useRef, useState } from "preact/hooks";
import { loadAreas } from "../areas/areas";
import { usePolled } from "../lib/poll";
import { stored } from "../lib/stored";
import { chooseFeed, type Feed, type Wishes } from "../sensors/feed";
import { loadReadings, type Readings } from "../sensors/readings";
import { loadCatalog } from "../sensors/relations";
import { loadShapes, shapeTables, type ShapeLayer } from "./shapes";

export const wishes = stored<Wishes>("map.feed", {});

async function load(signal: AbortSignal) {
  const startedMs = performance.now();
  const whole = await loadCatalog(signal);
  const areas = await loadAreas(whole, signal);
  const theirs = areas.flatMap(({ stored }) => stored?.parts.map(({ relation }) => relation) ?? []);
  const relations = whole.relations.filter((relation) => !theirs.includes(relation));
  return { ...whole, relations, areas, startedMs };
}

/** The catalog, and the areas apart from it. */
export function useGround() {
  const [changing, setChanging] = useState(false);
  const [reloaded, setReloaded] = useState<Awaited<ReturnType<typeof load>>>();
  // An area that is dropped between two requests fails the second.
  const patiently = (signal: AbortSignal) => load(signal).catch(() => load(signal));
  const polled = usePolled(patiently, changing ? null : 5000);
  const reload = async () => setReloaded(await patiently(new AbortController().signal));
  const change = async (action: () => Promise<void>) => {
    setChanging(true);
    try {
      await action();
      await reload();
    } finally {
      setChanging(false);
    }
  };
  const data =
    (reloaded?.startedMs ?? -1) > (polled.data?.startedMs ?? -1) ? reloaded : polled.data;
  return { data, error: polled.error, changing, reload, change };
}

export type Ground = ReturnType<typeof useGround>;

/** The same object for as long as it says the same. */
function useSteady<T>(value: T): T {
  return useMemo(() => value, [JSON.stringify(value)]);
}

export function useFeed({ data }: Ground): Feed | undefined {
  return useSteady(useMemo(() => data && chooseFeed(data, wishes.value), [data, wishes.value]));
}

export function useReadings(feed: Feed | undefined) {
  const last = useRef<Readings>(undefined);
  const { data, error } = usePolled(
    async (signal) => (last.current = feed && (await loadReadings(feed, last.current, signal))),
    // Only a stream says, without being read, whether it has news.
    feed ? { source: 1000, stream: 1000, view: 2000, table: 5000 }[feed.kind] : null,
    [feed],
  );
  return { data: feed && data?.feed === feed ? data : undefined, error: feed && error };
}

/** Undefined until they have first been loaded. */
export function useShapes({ data }: Ground, feed: Feed | undefined): ShapeLayer[] | undefined {
  const tables = useSteady(useMemo(() => data && shapeTables(data, feed), [data, feed]));
  const loadAll = async (signal: AbortSignal) => {
    const layers = [];
    for (const table of tables ?? []) layers.push(await loadShapes(table, signal));
    return layers.filter(({ figures, trouble }) => figures.length > 0 || trouble !== null);
  };
  return usePolled(loadAll, tables ? 60_000 : null, [tables]).data;
}
