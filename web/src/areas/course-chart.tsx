import { clock } from "../lib/time-zone";
import { unitOf, type Feed } from "../sensors/feed";
import { figure } from "../sensors/scale";
import { Chart, Swatch, type Pen, type Series } from "../ui/chart";
import { hasHistory, refine, type Course } from "./course";

const PENS = {
  raw: { color: "series-2", width: 1.25 },
  usual: { color: "series-7", width: 1.25, dash: [2, 3] },
  refined: { color: "series-0", width: 2.25 },
  forecast: { color: "series-1", width: 2, dash: [7, 4] },
} satisfies Record<string, Pen>;
/** In seconds: how far ahead the forecast in large type is. */
const AHEAD = 1800;
/** The lines break where the feed has skipped this many of its steps. */
const OUTAGE = 4;

interface Props {
  course: Course;
  weight: number;
  feed: Feed;
}

export function Figures({ course, weight, feed }: Props) {
  const last = course.minutes.at(-1);
  const steps = course.forecast?.steps ?? [];
  const ahead = steps.find(({ ts }) => ts >= (last?.ts ?? 0) + AHEAD) ?? steps.at(-1);
  const unit = unitOf(feed.value)?.name;
  const item = (label: string, pen: Pen, value: number | null | undefined) => (
    <div>
      <dt>
        <Swatch pen={pen} />
        {label}
      </dt>
      <dd>
        {figure(value)}
        {unit && typeof value === "number" && <small> {unit}</small>}
      </dd>
    </div>
  );
  return (
    <dl class="totals">
      {hasHistory(course) && item("Refined", PENS.refined, last && refine(last, weight))}
      {item("Raw", PENS.raw, last?.raw)}
      {hasHistory(course) && item("Usual", PENS.usual, last?.usual)}
      {ahead && item(`Forecast for ${clock(ahead.ts, feed.zone)}`, PENS.forecast, ahead.value)}
    </dl>
  );
}

export function CourseChart({ course, weight, feed }: Props) {
  const { minutes, forecast, usualAhead } = course;
  const gaps = minutes.slice(1).map(({ ts }, index) => ts - (minutes[index]?.ts ?? ts));
  const step = gaps.toSorted((a, b) => a - b)[gaps.length >> 1] ?? 60;
  const past = minutes.flatMap((minute, index) =>
    (gaps[index] ?? 0) > OUTAGE * step
      ? [minute, { ts: minute.ts + step, raw: null, usual: null }]
      : minute,
  );
  const future = forecast?.steps ?? [];
  const [noPast, noFuture] = [past.map(() => null), future.map(() => null)];
  const raw = { label: "Raw", pen: PENS.raw, values: [...past.map(({ raw }) => raw), ...noFuture] };
  const all: Series[] = [
    {
      label: "Usual",
      pen: PENS.usual,
      values: [
        ...past.map(({ usual }) => usual),
        ...future.map(({ ts }) => usualAhead.get(ts) ?? null),
      ],
    },
    raw,
    {
      label: "Refined",
      pen: PENS.refined,
      values: [...past.map((minute) => refine(minute, weight)), ...noFuture],
    },
    {
      label: "Forecast",
      pen: PENS.forecast,
      values: [...noPast, ...future.map(({ value }) => value)],
    },
  ];
  return (
    <Chart
      label="The area's day"
      axis="local"
      zone={feed.zone}
      x={[...past, ...future].map(({ ts }) => ts)}
      series={hasHistory(course) ? all : [raw]}
      gaps
      fitted
      shadeFrom={future.length > 0 ? past.at(-1)?.ts : undefined}
      format={(value) => String(Number(figure(value)))}
    />
  );
}
