import { Bell, Play } from "lucide-preact";
import type { Alert } from "../api/types";
import { Still } from "../ui/still";
import { alertMoment, headline } from "./describe";

export function AlertPicture({ alert }: { alert: Alert }) {
  const { snapshot, clip } = alertMoment(alert);
  return (
    <span class="tile-picture">
      {snapshot ? <Still key={snapshot} url={snapshot} alt={headline(alert)} /> : <Bell />}
      {clip && <Play class="play" />}
    </span>
  );
}
