import { CircleAlert, CircleCheck } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Camera, Health } from "../api/types";
import { byTitle, inTrouble, stateOf, titleOf } from "../cameras/cameras";
import { bytes, count, duration, percent, plural, sentence, UNKNOWN } from "../lib/format";
import { href } from "../lib/router";
import { maskUrls } from "../lib/secrets";
import { Chart } from "../ui/chart";
import { List, type ListColumn } from "../ui/list";
import { Page } from "../ui/page";
import { Loaded } from "../ui/states";
import { Status, toneOf } from "../ui/status";
import { health, samples, type Sample } from "./feed";

interface GaugeProps {
  title: string;
  of: Exclude<keyof Sample, "at">;
  format: (value: number) => string;
  top?: number;
  children: ComponentChildren;
}

function Gauge({ title, of, format, top, children }: GaugeProps) {
  const values = samples.value.map((sample) => sample[of]);
  const now = values.at(-1) ?? null;
  return (
    <section class="card gauge" aria-label={title}>
      <h2>{title}</h2>
      <p>
        <b>{now === null ? UNKNOWN : format(now)}</b>
        <span class="muted">{children}</span>
      </p>
      <Chart
        spark
        label={`${title} over time`}
        axis="local"
        x={samples.value.map(({ at }) => at)}
        series={[{ label: title, values }]}
        format={format}
        top={top}
      />
    </section>
  );
}

function Gauges({ detector, disk, process }: Health) {
  const tenths = (value: number) => count(Number(value.toFixed(1)));
  return (
    <div class="gauges">
      <Gauge title="Lag" of="lag" format={duration} top={2}>
        slowest camera
      </Gauge>
      <Gauge title="Shed load" of="shed" format={tenths} top={1}>
        skipped a second
      </Gauge>
      <Gauge title="Detector load" of="detector" format={percent} top={1}>
        of {plural(detector.workers ?? 0, "worker")}
      </Gauge>
      <Gauge title="CPU" of="cpu" format={percent} top={1}>
        of one core
      </Gauge>
      <Gauge title="Memory" of="memory" format={bytes}>
        {plural(process.threads, "thread")}
      </Gauge>
      <Gauge title="Database" of="database" format={bytes}>
        {disk.free_bytes === null ? "in memory" : `${bytes(disk.free_bytes)} free`}
      </Gauge>
    </div>
  );
}

interface Lagging {
  lag_seconds: number | null;
  latency_seconds?: number | null;
}

function Lag({ lag_seconds: lag, latency_seconds: goal }: Lagging) {
  if (lag === null || !goal) return <>{duration(lag)}</>;
  return (
    <span class={lag > goal ? "lag late" : "lag"}>
      <span class="meter">
        <i style={{ width: percent(Math.min(lag / goal, 1)) }} />
      </span>
      <span>
        {duration(lag)} <span class="muted">of {duration(goal)}</span>
      </span>
    </span>
  );
}

function amount<T>(title: string, value: (row: T) => number | null, warns = false): ListColumn<T> {
  const cell = (row: T) => (
    <span class={warns && value(row) ? "warn-text" : undefined}>{count(value(row))}</span>
  );
  return { title, look: "number", cell };
}

type Source = Health["sources"][number];
type View = Health["views"][number];

const STREAM: ListColumn<Source | View>[] = [
  { title: "Name", look: "name", cell: ({ name }) => name },
  { title: "State", cell: ({ state }) => <Status state={state} /> },
  { title: "Lag", cell: (stream) => <Lag {...stream} /> },
  amount("Priority", ({ priority }) => priority),
  amount("Rows", ({ rows }) => rows),
];

const CAMERAS: ListColumn<Camera>[] = [
  {
    title: "Name",
    look: "name",
    cell: (camera) => <a href={href("cameras", camera.camera)}>{titleOf(camera)}</a>,
  },
  { title: "State", cell: (camera) => <Status state={stateOf(camera)} /> },
  { title: "Lag", cell: (camera) => <Lag {...camera} /> },
  {
    title: "Shedding",
    cell: ({ shedding }) => (
      <span class={shedding && shedding !== "nothing" ? "warn-text" : "muted"}>
        {sentence(shedding ?? UNKNOWN)}
      </span>
    ),
  },
  amount("Priority", ({ priority }) => priority),
  amount("Shed looks", ({ shed_looks }) => shed_looks, true),
  amount("Shed frames", ({ shed_frames }) => shed_frames, true),
  amount("Gaps", ({ gaps }) => gaps, true),
];
const VIEWS: ListColumn<View>[] = [...STREAM, amount("Waiting", (view) => view.pending_rows)];
const SOURCES: ListColumn<Source>[] = [
  ...STREAM,
  amount("Shed rows", ({ shed_rows }) => shed_rows, true),
  amount("Rejected", ({ rejected }) => rejected, true),
];

function troubledFirst(a: Camera, b: Camera): number {
  return Number(inTrouble(b)) - Number(inTrouble(a)) || byTitle(a, b);
}

function Section<T>(props: { label: string; columns: ListColumn<T>[]; rows: T[] }) {
  if (props.rows.length === 0) return null;
  return (
    <section class="card">
      <header>
        <h2>{props.label}</h2>
        <span class="muted">{count(props.rows.length)}</span>
      </header>
      <List {...props} />
    </section>
  );
}

function Troubles({ state, troubles }: Health) {
  if (troubles.length === 0) {
    return (
      <div class="note good">
        <CircleCheck />
        <p>All is well.</p>
      </div>
    );
  }
  // A camera's own trouble says it better than that of its source.
  const repeats = ({ kind, name }: Health["troubles"][number]) =>
    kind === "source" && troubles.some((other) => other.kind === "camera" && other.name === name);
  return (
    <ul class={`card rows troubles ${toneOf(state)}`} aria-label="Troubles" tabIndex={0}>
      {troubles
        .filter((trouble) => !repeats(trouble))
        .map(({ message }, index) => (
          <li key={index}>
            <CircleAlert />
            <p>{sentence(maskUrls(message))}</p>
          </li>
        ))}
    </ul>
  );
}

export function HealthPage() {
  const { data, error } = health.value;
  const summary = data && (
    <span class="muted">
      Up for {duration(data.uptime_seconds)} · {plural(data.subscribers, "subscriber")}
    </span>
  );
  return (
    <Page title="Health" note={data && <Status state={data.state} />} actions={summary}>
      <Loaded from={{ data, error, reload: () => location.reload() }}>
        {(now) => (
          <div class="stack">
            <Troubles {...now} />
            <Gauges {...now} />
            <Section label="Cameras" columns={CAMERAS} rows={now.cameras.toSorted(troubledFirst)} />
            <Section label="Views" columns={VIEWS} rows={now.views} />
            <Section
              label="Sources"
              columns={SOURCES}
              rows={now.sources.filter(({ companion }) => !companion)}
            />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
