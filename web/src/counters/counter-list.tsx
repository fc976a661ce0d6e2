import { ChartColumn, Pentagon, Slash, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { denied } from "../api/session";
import { runSteps } from "../api/steps";
import type { Camera } from "../api/types";
import { stored } from "../lib/stored";
import { Button } from "../ui/button";
import { Choice } from "../ui/choice";
import { FormDialog } from "../ui/dialog";
import { SqlText } from "../ui/sql-text";
import { Empty } from "../ui/states";
import { CounterCard } from "./counter-card";
import { dropZoneSql } from "./counter-sql";
import { COUNTER_ROLE, countersOf, usersOf, type Site, type View } from "./counters";
import { Latest } from "./latest";
import type { Zone } from "./zones";

const PERIODS = [
  { value: 300, label: "5 min" },
  { value: 3600, label: "Hour" },
  { value: 86400, label: "Day" },
  { value: 7 * 86400, label: "Week" },
];

const period = stored<number>("period", 86400);

interface Props {
  camera: Camera;
  site: Site;
  onChange: () => void;
}

function OtherZone({ camera, site, zone, onChange }: Props & { zone: Zone }) {
  const [deleting, setDeleting] = useState(false);
  const user = usersOf(site, zone)[0];
  const sql = dropZoneSql(zone.name, camera.camera);
  return (
    <li>
      {zone.kind === "line" ? <Slash /> : <Pentagon />}
      <span class="grow">{zone.name}</span>
      <Button
        icon={Trash2}
        look="quiet"
        label={`Delete ${zone.name}`}
        blocked={denied(COUNTER_ROLE) ?? (user && `The view ${user.name} uses it`)}
        onClick={() => setDeleting(true)}
      />
      {deleting && (
        <FormDialog
          title={`Delete ${zone.name}?`}
          verb="Delete"
          danger
          action={() => runSteps([{ sql }]).then(onChange)}
          onClose={() => setDeleting(false)}
        >
          <SqlText sql={sql} />
        </FormDialog>
      )}
    </li>
  );
}

/** A camera's counters, and its zones that have none. */
export function CounterList(props: Props) {
  const { camera, site } = props;
  // It is in `site` until that has been loaded again.
  const [deleted, setDeleted] = useState<View | null>(null);
  const known = countersOf(site, camera);
  const counters = known.filter(({ view }) => view !== deleted);
  const others = site.zones.filter(
    (zone) => zone.camera === camera.camera && !known.some((found) => found.zone === zone),
  );
  return (
    <>
      {counters.length > 0 ? (
        <div class="toolbar">
          <h2 class="grow">Counters</h2>
          <Choice
            label="Count the last"
            options={PERIODS}
            value={period.value}
            onChange={(seconds) => (period.value = seconds)}
          />
        </div>
      ) : (
        <div class="card">
          <Empty icon={ChartColumn} title="No counters yet">
            Draw a line to count what crosses it, or a zone to count what enters.
          </Empty>
        </div>
      )}
      {counters.map((found) => (
        <CounterCard
          key={found.view.name}
          {...props}
          found={found}
          seconds={period.value}
          onDeleted={() => setDeleted(found.view)}
        />
      ))}
      {counters.length > 0 && <Latest camera={camera} counters={counters} />}
      {others.length > 0 && (
        <section class="card" aria-label="Other zones">
          <header>
            <h2>Other zones</h2>
          </header>
          <ul class="rows">
            {others.map((zone) => (
              <OtherZone key={zone.name} {...props} zone={zone} />
            ))}
          </ul>
        </section>
      )}
    </>
  );
}
