import { X } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { Alert } from "../api/types";
import { usePolled } from "../lib/poll";
import { route } from "../lib/router";
import { Button } from "../ui/button";
import { ClipDialog } from "../ui/clip-dialog";
import { AlertPicture } from "./alert-picture";
import { alertMoment, headline, whereAndWhen } from "./describe";
import { dismiss, loadAlerts, popups } from "./feed";

const SHOWN_MS = 12_000;

/** The alert as it is now, since its picture and its clip may come after it. */
function useCurrent(alert: Alert): Alert {
  const load = (signal: AbortSignal) => loadAlerts({ limit: 1, before: alert.id + 1 }, signal);
  const [found] = usePolled(load, 2000).data ?? [];
  return found?.id === alert.id ? found : alert;
}

function Popup(props: { alert: Alert; onOpen: () => void }) {
  const alert = useCurrent(props.alert);
  const [held, setHeld] = useState(false);
  useEffect(() => {
    if (held) return;
    const timer = setTimeout(() => dismiss(alert.id), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [alert.id, held]);
  return (
    <div
      class="popup"
      onPointerEnter={() => setHeld(true)}
      onPointerLeave={() => setHeld(false)}
      onFocusIn={() => setHeld(true)}
      onFocusOut={() => setHeld(false)}
    >
      <button type="button" class="popup-open" onClick={props.onOpen}>
        {alert.camera && <AlertPicture alert={alert} />}
        <span class="tile-text">
          <b>{headline(alert)}</b>
          <span>{whereAndWhen(alert)}</span>
        </span>
      </button>
      <Button icon={X} look="quiet" label="Dismiss" onClick={() => dismiss(alert.id)} />
    </div>
  );
}

export function AlertDialog({ alert, onClose }: { alert: Alert; onClose: () => void }) {
  return <ClipDialog moment={alertMoment(useCurrent(alert))} onClose={onClose} />;
}

export function AlertPopups() {
  const [opened, setOpened] = useState<Alert | null>(null);
  const open = (alert: Alert) => {
    setOpened(alert);
    dismiss(alert.id);
  };
  // On their own page, new alerts come in at the top.
  const shown = route.value[0] === "alerts" ? [] : popups.value;
  return (
    <>
      <div class="popups" role="log" aria-label="New alerts">
        {shown.map((alert) => (
          <Popup key={alert.id} alert={alert} onOpen={() => open(alert)} />
        ))}
      </div>
      {opened && <AlertDialog alert={opened} onClose={() => setOpened(null)} />}
    </>
  );
}
