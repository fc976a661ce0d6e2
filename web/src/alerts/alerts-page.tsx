import { Bell, ChevronLeft, ChevronRight } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { Alert } from "../api/types";
import { usePolled } from "../lib/poll";
import { href } from "../lib/router";
import { Button } from "../ui/button";
import { Page } from "../ui/page";
import { Empty, Loaded } from "../ui/states";
import { AlertPicture } from "./alert-picture";
import { headline, whereAndWhen } from "./describe";
import { loadAlerts, popups, unseenAlerts } from "./feed";
import { AlertDialog } from "./popups";

const PER_PAGE = 24;

export function AlertsPage() {
  /** For each page past the first, the id that its alerts are below. */
  const [pages, setPages] = useState<number[]>([]);
  const [opened, setOpened] = useState<Alert | null>(null);
  const before = pages.at(-1);
  const alerts = usePolled(
    (signal) => loadAlerts({ limit: PER_PAGE + 1, ...(before && { before }) }, signal),
    2000,
    [before],
  );
  useEffect(() => {
    unseenAlerts.value = 0;
    popups.value = [];
  }, [unseenAlerts.value]);

  const shown = alerts.data?.slice(0, PER_PAGE) ?? [];
  const oldest = alerts.data?.[PER_PAGE] && shown.at(-1);
  const paging = (oldest ?? before) !== undefined && (
    <>
      <Button
        icon={ChevronLeft}
        blocked={before ? undefined : "These are the newest"}
        onClick={() => setPages(pages.slice(0, -1))}
      >
        Newer
      </Button>
      <Button
        blocked={oldest ? undefined : "These are the oldest"}
        onClick={() => oldest && oldest.id !== before && setPages([...pages, oldest.id])}
      >
        Older
        <ChevronRight />
      </Button>
    </>
  );
  return (
    <Page title="Alerts" actions={paging}>
      <Loaded from={alerts}>
        {() =>
          shown.length === 0 ? (
            <Empty icon={Bell} title="No alerts yet">
              Draw a line on <a href={href("cameras")}>a camera</a>, and choose Alert me on its
              counter.
            </Empty>
          ) : (
            <div class="gallery small">
              {shown.map((alert) => (
                <button key={alert.id} type="button" class="tile" onClick={() => setOpened(alert)}>
                  <AlertPicture alert={alert} />
                  <span class="tile-text">
                    <b>{headline(alert)}</b>
                    <span>{whereAndWhen(alert)}</span>
                  </span>
                </button>
              ))}
            </div>
          )
        }
      </Loaded>
      {opened && <AlertDialog alert={opened} onClose={() => setOpened(null)} />}
    </Page>
  );
}
