import { cellText } from "../api/sql";
import type { Alert, Camera } from "../api/types";
import { health } from "../health/feed";
import { localTime, parseTime, sentence } from "../lib/format";
import { clipAround } from "../sql/moments";
import type { Moment } from "../ui/clip-dialog";

/** A live camera holds 20 by default, and a clip begins some before its alert. */
const SECONDS_IN_MEMORY = 14;

/** As "Person in · Door" for a crossing, and otherwise the rule's name. */
export function headline({ rule, label, row }: Alert): string {
  if (!label || !row?.zone) return rule;
  return `${sentence(label)} ${cellText(row.direction)} · ${cellText(row.zone)}`;
}

function cameraNamed(name: string | null): Camera | undefined {
  return health.value.data?.cameras.find(({ camera }) => camera === name);
}

export function whereAndWhen(alert: Alert): string {
  const label = headline(alert) === alert.rule && alert.label;
  return [
    localTime(parseTime(alert.ts ?? alert.raised_ts)),
    cameraNamed(alert.camera)?.title ?? alert.camera,
    label,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The clip that its rule saved, or else one that the camera can still give. */
function clipOf({ id, has_clip, camera, ts, track_id }: Alert): string | null {
  if (has_clip) return `/v1/alerts/${id}/clip`;
  const from = cameraNamed(camera);
  const at = parseTime(ts ?? "");
  if (!from || Number.isNaN(at)) return null;
  const inMemory = parseTime(from.last_ts ?? "") - at < SECONDS_IN_MEMORY;
  return from.recording || !from.live || inMemory
    ? clipAround(from.camera, at, at, track_id)
    : null;
}

export function alertMoment(alert: Alert): Moment {
  const { id, rule, camera, row } = alert;
  return {
    title: headline(alert),
    camera,
    snapshot: alert.has_snapshot ? `/v1/alerts/${id}/snapshot` : null,
    clip: clipOf(alert),
    values: Object.entries({
      rule,
      ...row,
      ...(alert.trouble && { trouble: alert.trouble }),
    }).filter(([name]) => !name.startsWith("sightline_")),
  };
}
