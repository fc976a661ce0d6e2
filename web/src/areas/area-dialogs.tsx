import { SquareTerminal } from "lucide-preact";
import { useState } from "preact/hooks";
import { runSteps } from "../api/steps";
import type { Readings } from "../sensors/readings";
import { openInEditor } from "../sql/workspace";
import { Button } from "../ui/button";
import { Dialog, FormDialog } from "../ui/dialog";
import { TextField } from "../ui/fields";
import { SqlText } from "../ui/sql-text";
import { createSteps, isQuery, partName, PARTS } from "./area-sql";
import { dropSteps, freePrefix, planOf, remake, type Area } from "./areas";

export interface DialogProps {
  area: Area;
  readings: Readings | undefined;
  /** All that are taken in the database. */
  names: string[];
  /** Runs a change, and then shows the area with this prefix. */
  change: (action: () => Promise<void>, prefix: string | null) => Promise<void>;
  onClose: () => void;
}

export function AreaSql({ area, readings, onClose }: DialogProps) {
  const planned = readings && readings.now !== null ? createSteps(planOf(area, readings)) : [];
  const running = (area.stored?.parts ?? []).flatMap(({ sql }) => (sql ? `${sql};` : []));
  const others = planned.filter(({ part }) => running.length === 0 || !isQuery(part));
  const sql = [...others.map((step) => step.sql), ...running].join("\n\n");
  return (
    <Dialog title={`SQL of ${area.name}`} wide onClose={onClose}>
      <div class="dialog-body" tabIndex={0}>
        <SqlText sql={sql} />
      </div>
      <footer>
        <Button icon={SquareTerminal} onClick={() => openInEditor(sql)}>
          Open in editor
        </Button>
      </footer>
    </Dialog>
  );
}

export function RenameArea({ area, readings, names, change, onClose }: DialogProps) {
  const [typed, setTyped] = useState(area.name);
  const name = typed.trim() || area.name;
  const own = PARTS.map((part) => partName(area.prefix, part));
  const others = names.filter((each) => !own.includes(each));
  const renamed = { ...area, name, prefix: freePrefix(name, others) };
  const rename = async () => {
    if (readings) await change(() => remake(area, planOf(renamed, readings)), renamed.prefix);
  };
  return (
    <FormDialog title={`Rename ${area.name}`} verb="Rename" action={rename} onClose={onClose}>
      <TextField
        label="Name"
        required
        autofocus
        maxLength={80}
        value={typed}
        onChange={setTyped}
        help={`Its views start again from the beginning of the chart, with names like ${partName(renamed.prefix, "raw_speed")}.`}
      />
    </FormDialog>
  );
}

export function RemoveArea({ area, change, onClose }: DialogProps) {
  const steps = dropSteps(area);
  return (
    <FormDialog
      title={`Remove ${area.name}?`}
      verb="Remove"
      danger
      action={() => change(() => runSteps(steps), null)}
      onClose={onClose}
    >
      <p>Its views are deleted. The sensors' readings stay.</p>
      <SqlText sql={steps.map(({ sql }) => sql).join("\n")} />
    </FormDialog>
  );
}
