import { cellText } from "../api/sql";
import type { Alert } from "../api/types";
import { localTime, parseTime, sentence } from "../lib/format";
import type { Moment } from "../ui/clip-dialog";

/** As "Person in · Door" for a crossing, and otherwise the rule's name. */
export function headline({ rule, label, row }: Alert): string {
  if (!label || !row?.zone) return rule;
  return `${sentence(label)} ${cellText(row.direction)} · ${cellText(row.zone)}`;
}

export function whereAndWhen(alert: Alert): string {
  const label = headline(alert) === alert.rule && alert.label;
  return [alert.camera, label, localTime(parseTime(alert.ts))].filter(Boolean).join(" · ");
}

export function alertMoment(alert: Alert): Moment {
  const { id, rule, camera, row } = alert;
  return {
    title: headline(alert),
    camera,
    snapshot: alert.has_snapshot ? `/v1/alerts/${id}/snapshot` : null,
    clip: alert.has_clip ? `/v1/alerts/${id}/clip` : null,
    values: [["rule", rule], ...Object.entries(row ?? {})],
  };
}
