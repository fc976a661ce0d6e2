import { Bell, BellRing, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { ApiError } from "../api/client";
import { denied } from "../api/session";
import type { Camera } from "../api/types";
import { count, duration } from "../lib/format";
import { usePolled } from "../lib/poll";
import { Button } from "../ui/button";
import { Chart, Swatch } from "../ui/chart";
import { SqlDetails } from "../ui/sql-text";
import { ErrorNote } from "../ui/states";
import { AddAlert, DeleteCounter, RemoveAlert } from "./counter-dialogs";
import { COUNTER_ROLE, deleting, savesClips, type CounterOnCamera, type Site } from "./counters";
import { loadCounts } from "./counts";
import { whatName } from "./new-counter";

const DIALOGS = { alert: AddAlert, silence: RemoveAlert, delete: DeleteCounter };

interface Props {
  camera: Camera;
  site: Site;
  found: CounterOnCamera;
  /** How far back to count. */
  seconds: number;
  onChange: () => void;
  onDeleted: () => void;
}

export function CounterCard({ camera, site, found, seconds, onChange, onDeleted }: Props) {
  const { counter, view, zone, alerts } = found;
  const [dialog, setDialog] = useState<keyof typeof DIALOGS | null>(null);
  const polygon = zone?.kind === "polygon";
  const { data, error } = usePolled(
    (signal) => loadCounts(camera, counter, { seconds, polygon, signal }),
    deleting.value ? null : 1000,
    [seconds],
  );
  const names = polygon ? { in: "Entered", out: "Left" } : { in: "In", out: "Out" };
  const ways = (["in", "out"] as const).filter((way) => (counter.direction ?? way) === way);
  const trouble = view.trouble ? new ApiError(view.trouble, "sql") : error;
  const blocked = denied(alerts.some(savesClips) ? "admin" : COUNTER_ROLE);
  const alerting = alerts.length > 0;
  const Dialog = dialog && DIALOGS[dialog];
  const close = () => {
    setDialog(null);
    onChange();
  };

  return (
    <section class="card counter" aria-label={`Counter ${counter.zone}`}>
      <header>
        <h3>{counter.zone}</h3>
        <span class="muted grow">{whatName(counter.what)}</span>
        <Button
          icon={alerting ? BellRing : Bell}
          look="quiet"
          pressed={alerting}
          blocked={blocked}
          onClick={() => setDialog(alerting ? "silence" : "alert")}
        >
          {alerting ? "Alerting" : "Alert me"}
        </Button>
        <Button
          icon={Trash2}
          look="quiet"
          label={`Delete ${counter.zone}`}
          blocked={blocked}
          onClick={() => setDialog("delete")}
        />
      </header>
      <div class="card-body stack tight">
        {trouble && trouble.code !== "unreachable" && <ErrorNote error={trouble} />}
        <dl class="totals">
          {ways.map((way, index) => (
            <div key={way}>
              <dt>
                <Swatch index={index} />
                {names[way]}
              </dt>
              <dd>{count(data?.total[way])}</dd>
            </div>
          ))}
          {polygon && (
            <div>
              <dt>Inside now</dt>
              <dd>{count(data?.inside)}</dd>
            </div>
          )}
        </dl>
        <div class={data || error ? "counter-chart" : "counter-chart shimmer"}>
          {data && (
            <Chart
              label={`${counter.zone} over time`}
              axis="local"
              bars
              whole
              top={4}
              x={data.x}
              series={ways.map((way) => ({ label: names[way], values: data.bars[way] }))}
            />
          )}
        </div>
        <div class="counter-foot">
          <SqlDetails sql={`${view.sql};`} editable />
          {data && <small>Each bar is {duration(data.barSeconds)}</small>}
        </div>
      </div>
      {Dialog && (
        <Dialog camera={camera} site={site} found={found} onClose={close} onDeleted={onDeleted} />
      )}
    </section>
  );
}
