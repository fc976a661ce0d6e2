import { useState } from "preact/hooks";
import { asApiError, type ApiError } from "../api/client";
import { runSteps } from "../api/steps";
import { stored } from "../lib/stored";
import type { Ground } from "../map/ground";
import type { Geometry, Position } from "../map/shapes";
import type { Readings } from "../sensors/readings";
import { createSteps } from "./area-sql";
import { cannotRun, checkArea, drawnArea, planOf, runsOn, type Area } from "./areas";

/** Until the user has opened or closed one. */
const THE_FIRST = "*";
/** The prefix of the area whose panel is open. */
const opened = stored<string>("map.area", THE_FIRST);

/** The stored areas, the one that has just been drawn, and which of them is open. */
export function useAreas(ground: Ground, readings: Readings | undefined) {
  const [draft, setDraft] = useState<{ area: Area; failure?: ApiError } | null>(null);
  const [refused, setRefused] = useState<{ shape: Geometry; error: ApiError } | null>(null);
  const kept = ground.data?.areas ?? [];
  const unsaved =
    draft && !kept.some(({ prefix }) => prefix === draft.area.prefix) ? [draft.area] : [];
  const all = [...kept, ...unsaved];
  const selected =
    opened.value === THE_FIRST
      ? kept.find((area) => readings && runsOn(area, readings.feed))
      : all.find(({ prefix }) => prefix === opened.value);

  const open = (prefix: string | null) => {
    opened.value = prefix ?? "";
    setRefused(null);
  };
  const change = async (action: () => Promise<void>, prefix: string | null) => {
    await ground.change(action);
    setDraft(null);
    open(prefix);
  };
  const start = async (corners: Position[]) => {
    if (!readings) return;
    const area = drawnArea(corners, kept, ground.data?.names ?? []);
    let plan;
    try {
      plan = planOf(area, readings);
      await checkArea(plan);
    } catch (thrown) {
      setRefused({ shape: area.shape, error: asApiError(thrown) });
      return;
    }
    setDraft({ area });
    open(area.prefix);
    if (cannotRun(readings.feed)) return;
    const steps = createSteps(plan);
    await change(() => runSteps(steps), area.prefix).catch((thrown: unknown) =>
      setDraft({ area, failure: asApiError(thrown) }),
    );
  };
  const close = () => {
    if (!selected?.stored) setDraft(null);
    open(null);
  };
  const failure = selected === draft?.area ? draft?.failure : undefined;
  return {
    all,
    selected,
    failure,
    refused,
    open,
    close,
    change,
    start,
    dismiss: () => setRefused(null),
  };
}
