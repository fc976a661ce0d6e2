import { LogIn, LogOut, Play, VideoOff } from "lucide-preact";
import { useState } from "preact/hooks";
import { cellText, identifier, query } from "../api/sql";
import type { Camera, Cell } from "../api/types";
import { hasFootage } from "../cameras/footage";
import { NotRecorded } from "../cameras/not-recorded";
import { localTime, parseTime, sentence } from "../lib/format";
import { usePolled } from "../lib/poll";
import { momentOf } from "../sql/moments";
import { ClipDialog } from "../ui/clip-dialog";
import { deleting, type CounterOnCamera } from "./counters";

/** The last few crossings of a camera's counters. A click plays one, if it was recorded or is still in memory. */
export function Latest({ camera, counters }: { camera: Camera; counters: CounterOnCamera[] }) {
  const [opened, setOpened] = useState<Cell[] | null>(null);
  const views = counters
    .map(({ view }) => `FROM ${identifier(view.name)}`)
    .join(" UNION ALL BY NAME ");
  const load = (signal: AbortSignal) =>
    query(
      `SELECT DISTINCT direction, label, zone, ts, camera, track_id FROM (${views})
       WHERE camera = $camera AND ts > $last::TIMESTAMP - INTERVAL 1 DAY
       ORDER BY ts DESC, track_id, zone LIMIT 5`,
      { parameters: { camera: camera.camera, last: camera.last_ts }, signal },
    );
  const result = usePolled(load, deleting.value ? null : 2000, [views]).data?.results[0];
  if (!result?.rows.length) return null;
  return (
    <section class="card" aria-label="Latest crossings">
      <header>
        <h2>Latest</h2>
      </header>
      <ul class="rows latest">
        {result.rows.map((row) => {
          const [direction, label, zone, ts] = row.map(cellText);
          const at = parseTime(ts ?? "");
          return (
            <li key={JSON.stringify(row)}>
              <button type="button" onClick={() => setOpened(row)}>
                {direction === "in" ? <LogIn class="in" /> : <LogOut class="out" />}
                <span class="grow">
                  {sentence(label ?? "")} {direction} <span class="muted">· {zone}</span>
                </span>
                <small>{localTime(at)}</small>
                {hasFootage(camera, at) ? <Play /> : <VideoOff />}
              </button>
            </li>
          );
        })}
      </ul>
      <NotRecorded camera={camera} />
      {opened && (
        <ClipDialog moment={momentOf(result.columns, opened)} onClose={() => setOpened(null)} />
      )}
    </section>
  );
}
