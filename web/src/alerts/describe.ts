import { cellText } from "../api/sql";
import type { Alert, Cell } from "../api/types";
import { hasFootage } from "../cameras/footage";
import { cameraNamed } from "../health/feed";
import { localTime, parseTime, sentence } from "../lib/format";
import { BROWSER_ZONE, dayAndSecond } from "../lib/time-zone";
import { clipAround } from "../sql/moments";
import type { Moment } from "../ui/clip-dialog";
import { zoneOf } from "./zone";

/** As "Person in · Door" for a crossing, and otherwise the rule's name. */
export function headline({ rule, label, row }: Alert): string {
  if (!label || !row?.zone) return rule;
  return `${sentence(label)} ${cellText(row.direction)} · ${cellText(row.zone)}`;
}

function timeIn(zone: string | undefined, seconds: number): string {
  if (zone === undefined || zone === BROWSER_ZONE || Number.isNaN(seconds)) {
    return localTime(seconds);
  }
  return `${dayAndSecond(seconds, zone)} ${zone.replace(/.*\//, "").replaceAll("_", " ")} time`;
}

export function whereAndWhen(alert: Alert): string {
  const label = headline(alert) === alert.rule && alert.label;
  return [
    !alert.camera && cellText(alert.row?.street ?? alert.row?.sensor),
    timeIn(zoneOf(alert), parseTime(alert.ts ?? alert.raised_ts)),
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
  return hasFootage(from, at) ? clipAround(from.camera, at, at, track_id) : null;
}

/** A column of the alert's row, for a person to read. */
function fact([name, value]: [string, Cell], zone: string | undefined): [string, Cell] {
  const words = name === "ts" ? "time" : name.replace(/_ts$/, "").replaceAll("_", " ");
  return [sentence(words), readable(name, value, zone)];
}

function readable(name: string, value: Cell, zone: string | undefined): Cell {
  if (typeof value === "number" && !Number.isInteger(value)) return Number(value.toPrecision(7));
  if (typeof value !== "string") return value;
  if (name === "camera") return cameraNamed(value)?.title || value;
  // A day alone has no time zone.
  const seconds = value.includes(":") ? parseTime(value) : NaN;
  return Number.isNaN(seconds) ? value : timeIn(zone, seconds);
}

export function alertMoment(alert: Alert): Moment {
  const { id, rule, camera, row } = alert;
  return {
    title: headline(alert),
    camera,
    snapshot: alert.has_snapshot ? `/v1/alerts/${id}/snapshot` : null,
    clip: clipOf(alert),
    values: Object.entries<Cell>({
      rule,
      ...row,
      ...(alert.trouble && { trouble: alert.trouble }),
    })
      .filter(([name, value]) => value !== null && !name.startsWith("sightline_"))
      .map((each) => fact(each, zoneOf(alert))),
  };
}
