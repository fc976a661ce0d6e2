import { ArrowLeftRight, Check, RotateCcw } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError } from "../api/client";
import { identifier, plainName, select, unusedName } from "../api/sql";
import { runSteps } from "../api/steps";
import type { Camera } from "../api/types";
import { parseTime, sentence, sqlTime } from "../lib/format";
import { useAction, usePolled } from "../lib/poll";
import { Button } from "../ui/button";
import { SelectField, TextField } from "../ui/fields";
import { SqlDetails } from "../ui/sql-text";
import { ErrorNote } from "../ui/states";
import { createViewSql, createZoneSql, dropViewSql, dropZoneSql } from "./counter-sql";
import type { Site } from "./counters";
import { canFinish, type Sketch } from "./sketch";
import { sameName, zonesOf } from "./zones";

const COMMON = new Map([
  ["person", "People"],
  ["vehicle", "Vehicles"],
  ["animal", "Animals"],
]);

/** How many seconds of stored rows a new counter starts with. Cameras wait while it reads them. */
const STARTS = [
  { value: 0, label: "Now" },
  { value: 3600, label: "An hour ago" },
  { value: Infinity, label: "The first stored row" },
];

export function whatName(what: string | null): string {
  return what === null ? "Everything" : (COMMON.get(what) ?? sentence(what));
}

interface Props {
  camera: Camera;
  site: Site;
  sketch: Sketch;
  onChange: (sketch: Sketch) => void;
  onClose: () => void;
}

function useRecentLabels({ camera, source, last_ts }: Camera): string[] | undefined {
  const load = (signal: AbortSignal) =>
    select<{ label: string }>(
      `SELECT label FROM ${identifier(source)}
       WHERE camera = $camera AND ts > $last::TIMESTAMP - INTERVAL 10 MINUTES AND label IS NOT NULL
       GROUP BY label ORDER BY label LIMIT 100`,
      { parameters: { camera, last: last_ts }, signal },
    );
  return usePolled(load, 60_000).data?.map(({ label }) => label);
}

function Instructions({ sketch, onChange, onClose }: Props) {
  const isLine = sketch.kind === "line";
  return (
    <div class="card-body stack">
      <div id="drawing-help" class="stack tight">
        <p>
          {isLine
            ? "Drag across the picture, or click its two ends."
            : "Click each corner on the picture, then the first again."}{" "}
          An object counts by where its feet are.
        </p>
        <p class="muted keys">
          Or move with the arrow keys, and press <kbd>Enter</kbd> for each point
          {isLine ? "." : ", twice for the last."}
        </p>
      </div>
      <div class="actions">
        <Button onClick={onClose}>Cancel</Button>
        {!isLine && (
          <Button
            icon={Check}
            look="primary"
            blocked={canFinish(sketch) ? undefined : "Needs three corners"}
            onClick={() => onChange({ ...sketch, done: true })}
          >
            Finish
          </Button>
        )}
      </div>
    </div>
  );
}

export function NewCounter(props: Props) {
  const { camera, site, sketch, onChange, onClose } = props;
  const form = useRef<HTMLFormElement>(null);
  const [typed, setTyped] = useState("");
  const [chosen, setChosen] = useState<string | null>();
  const [back, setBack] = useState(camera.live ? 3600 : Infinity);
  const [now] = useState(() => Math.floor(parseTime(camera.last_ts ?? "")));
  const { busy, error, run } = useAction();
  const labels = useRecentLabels(camera) ?? [];
  useLayoutEffect(() => form.current?.querySelector("input")?.focus(), [sketch.done]);

  const noun = sketch.kind === "line" ? "line" : "zone";
  const zoneNames = zonesOf(site.zones, camera.camera).map(({ name }) => name);
  const zone = typed.trim() || unusedName(sentence(noun), zoneNames);
  const what = chosen === undefined ? (labels.includes("person") ? "person" : null) : chosen;
  const view = unusedName(plainName(`${camera.camera} ${zone}`) || "counter", site.names);
  const since = Number.isFinite(now - back) ? sqlTime(now - back) : null;
  const counter = { view, source: camera.source, camera: camera.camera, zone, what, since };
  const steps = [
    { sql: createZoneSql(zone, camera.camera, sketch), undo: dropZoneSql(zone, camera.camera) },
    { sql: createViewSql({ ...counter, direction: null }), undo: dropViewSql(view) },
  ];
  const create = async () => {
    if (zoneNames.some((name) => sameName(name, zone))) {
      throw new ApiError(`This camera has a line or a zone named ${zone} already.`, "invalid");
    }
    await runSteps(steps);
    onClose();
  };
  const choices = [...new Set([null, ...COMMON.keys(), ...labels])];

  return (
    <section class="card" aria-label="New counter">
      <header>
        <h2>{sketch.done ? "New counter" : `Draw a ${noun}`}</h2>
      </header>
      {sketch.done ? (
        <form
          ref={form}
          class="card-body stack"
          onSubmit={(event) => {
            event.preventDefault();
            run(create);
          }}
        >
          <TextField
            label="Name"
            placeholder={zone}
            maxLength={60}
            value={typed}
            onChange={setTyped}
          />
          <div class="pair">
            <SelectField
              label="Count"
              options={choices.map((value) => ({ value, label: whatName(value) }))}
              value={what}
              onChange={setChosen}
            />
            <SelectField label="Start from" options={STARTS} value={back} onChange={setBack} />
          </div>
          <div class="toolbar">
            {sketch.kind === "line" && (
              <Button
                icon={ArrowLeftRight}
                onClick={() => onChange({ ...sketch, points: sketch.points.toReversed() })}
              >
                Swap in and out
              </Button>
            )}
            <Button
              icon={RotateCcw}
              onClick={() => onChange({ ...sketch, points: [], done: false })}
            >
              Draw again
            </Button>
          </div>
          <SqlDetails sql={steps.map(({ sql }) => sql).join("\n")} open editable />
          {error && <ErrorNote error={error} />}
          <div class="actions">
            <Button onClick={onClose}>Cancel</Button>
            <Button submit look="primary" busy={busy}>
              Start counting
            </Button>
          </div>
        </form>
      ) : (
        <Instructions {...props} />
      )}
    </section>
  );
}
