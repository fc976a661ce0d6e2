import { useEffect, useState } from "preact/hooks";
import { denied } from "../api/session";
import { cellText, identifier, query, unusedName } from "../api/sql";
import { runSteps, type Step } from "../api/steps";
import type { Camera } from "../api/types";
import { FormDialog } from "../ui/dialog";
import { CheckField, SelectField } from "../ui/fields";
import { SqlDetails, SqlText } from "../ui/sql-text";
import { createRuleSql, dropRuleSql, dropViewSql, dropZoneSql } from "./counter-sql";
import { deleting, usersOf, type CounterOnCamera, type Site } from "./counters";

const COOLDOWNS = [
  { value: 0, label: "Every time" },
  { value: 10, label: "Once in 10 seconds" },
  { value: 60, label: "Once a minute" },
  { value: 600, label: "Once in 10 minutes" },
];

interface Props {
  camera: Camera;
  site: Site;
  found: CounterOnCamera;
  onClose: () => void;
}

export function AddAlert({ camera, site, found: { counter, zone }, onClose }: Props) {
  const [direction, setDirection] = useState<string | null>(counter.direction ?? "in");
  const [cooldownSeconds, setCooldown] = useState(10);
  const [clip, setClip] = useState(!denied("admin") && camera.live && !camera.recording);
  const rule = unusedName(`${counter.view}_alert`, site.names);
  const sql = createRuleSql(rule, counter.view, { direction, cooldownSeconds, clip });
  const polygon = zone?.kind === "polygon";
  const ways = [
    { value: "in", label: polygon ? "Enters" : "Crosses in" },
    { value: "out", label: polygon ? "Leaves" : "Crosses out" },
    { value: null, label: polygon ? "Enters or leaves" : "Crosses either way" },
  ].filter(({ value }) => counter.direction === null || value === counter.direction);
  return (
    <FormDialog
      title={`Alert on ${counter.zone}`}
      verb="Turn on"
      action={() => runSteps([{ sql }])}
      onClose={onClose}
    >
      <div class="pair">
        <SelectField
          label="When something"
          options={ways}
          value={direction}
          onChange={setDirection}
        />
        <SelectField
          label="At most"
          options={COOLDOWNS}
          value={cooldownSeconds}
          onChange={setCooldown}
        />
      </div>
      <CheckField
        label="Keep a clip of each"
        blocked={denied("admin")}
        checked={clip}
        onChange={setClip}
      />
      <SqlDetails sql={sql} open editable />
    </FormDialog>
  );
}

async function dropAlerts({ alerts }: CounterOnCamera): Promise<Step[]> {
  const steps = [];
  for (const { name } of alerts) {
    const { results } = await query(`SHOW CREATE RULE ${identifier(name)}`);
    steps.push({ sql: dropRuleSql(name), undo: cellText(results[0]?.rows[0]?.[0]) });
  }
  return steps;
}

export function RemoveAlert({ found, onClose }: Props) {
  return (
    <FormDialog
      title={`Turn off alerts on ${found.counter.zone}?`}
      verb="Turn off"
      action={async () => runSteps(await dropAlerts(found))}
      onClose={onClose}
    >
      <p>The counter keeps counting.</p>
      <SqlText sql={found.alerts.map(({ name }) => dropRuleSql(name)).join("\n")} />
    </FormDialog>
  );
}

export function DeleteCounter(props: Props & { onDeleted: () => void }) {
  const { camera, site, found, onClose, onDeleted } = props;
  useEffect(() => {
    deleting.value = true;
    return () => void (deleting.value = false);
  }, []);
  const { counter, zone, alerts } = found;
  const drops = [dropViewSql(counter.view)];
  if (zone?.camera === camera.camera && usersOf(site, zone).length === 1) {
    drops.push(dropZoneSql(zone.name, camera.camera));
  }
  const remove = async () => {
    await runSteps([...(await dropAlerts(found)), ...drops.map((sql) => ({ sql }))]);
    onDeleted();
  };
  return (
    <FormDialog
      title={`Delete ${counter.zone}?`}
      verb="Delete"
      danger
      action={remove}
      onClose={onClose}
    >
      <p>
        Its counts are deleted{counter.camera === null && ` for every camera of ${counter.source}`}.
        What the camera detected stays.
      </p>
      <SqlText sql={[...alerts.map(({ name }) => dropRuleSql(name)), ...drops].join("\n")} />
    </FormDialog>
  );
}
