import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { compact, localTime, sqlTime, UNKNOWN } from "../lib/format";
import { useSize } from "../lib/observe";
import { color, dark } from "../lib/theme";
import { dayAndClock } from "../lib/time-zone";

export const SERIES_COLORS = 8;

export interface Series {
  label: string;
  values: (number | null)[];
  /** Of a line that is not to look like the rest. Its colour is one of styles/tokens.css. */
  pen?: Pen;
}

export interface Pen {
  color: string;
  width: number;
  dash?: number[];
}

export interface ChartProps {
  label: string;
  /** Ascending; seconds since 1970 for a time. */
  x: number[];
  /** What x is: a time to show in the browser's zone or in UTC, a number, or places in a list. */
  axis: "local" | "utc" | "number" | string[];
  /** Shows a "local" time in this zone, and not in the browser's. */
  zone?: string | undefined;
  series: Series[];
  /** A null breaks a line. */
  gaps?: boolean;
  /** What lies beyond this x is shaded. */
  shadeFrom?: number | undefined;
  bars?: boolean;
  /** A small one, with no axes. */
  spark?: boolean;
  /** Its values are whole numbers. */
  whole?: boolean;
  /** The y axis need not reach 0. */
  fitted?: boolean;
  /** The y axis reaches at least this. */
  top?: number;
  format?: (value: number) => string;
}

const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((ten) => [ten, 2 * ten, 5 * ten]);
/** In seconds. uPlot takes 30 and 365 days for a month and a year. */
const TIME_STEPS = [
  ...[0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60),
  ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
  ...[1, 2, 7, 15, 30, 90, 180].map((days) => days * 86400),
  ...[1, 2, 5, 10, 50, 500].map((years) => years * 365 * 86400),
];
/** Fewer are not stretched over the whole width. */
const LEAST_BARS = 7;
const DATE = "{D} {MMM}";
const TIME_TICKS = [
  [3600 * 24 * 365, "{YYYY}"],
  [3600 * 24, DATE],
  [60, "{HH}:{mm}"],
  [1, "{HH}:{mm}:{ss}"],
  [0.001, "{mm}:{ss}.{fff}"],
].map((row) => [...row, ...Array<null>(6).fill(null), 1]);

/** Puts the bars of several series side by side. */
function bars(index: number, count: number): uPlot.Series.PathBuilder | undefined {
  const layout = (plot: uPlot) => {
    const x = Array.from(plot.data[0]);
    const step = gap(x) * 0.76;
    return { starts: x.map((at) => at - step / 2 + (index * step) / count), width: step / count };
  };
  // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- it exists only as a type
  const unit: uPlot.Series.BarsPathBuilderFacetUnit.ScaleValue = 1;
  return uPlot.paths.bars?.({
    disp: {
      x0: { unit, values: (plot) => layout(plot).starts },
      size: { unit, values: (plot) => [layout(plot).width] },
    },
  });
}

/** The least distance between neighbours. */
function gap(x: number[]): number {
  const least = x.reduce((best, at, i) => Math.min(best, at - (x[i - 1] ?? -Infinity)), Infinity);
  return least > 0 && least < Infinity ? least : 1;
}

function axes({ axis, whole, format = compact }: ChartProps): uPlot.Axis[] {
  const common = { stroke: color("text-3"), font: `11px ${color("sans")}`, ticks: { show: false } };
  const x: uPlot.Axis = { ...common, size: 24, gap: 6, space: 64, grid: { show: false } };
  if (Array.isArray(axis)) {
    const short = (name = "") => (name.length > 12 ? `${name.slice(0, 11)}…` : name);
    x.incrs = WHOLE_STEPS;
    x.values = (_, ticks) => ticks.map((tick) => short(axis[tick]));
  } else if (axis !== "number") {
    x.values = TIME_TICKS;
    x.incrs = TIME_STEPS;
  }
  const y: uPlot.Axis = {
    ...common,
    space: 28,
    gap: 6,
    size: (_, labels: string[] | null) =>
      12 + 7 * Math.max(1, ...(labels ?? []).map((text) => text.length)),
    grid: { stroke: color("line"), width: 1 },
    values: (_, ticks) => ticks.map((tick) => format(tick)),
  };
  return [x, whole ? { ...y, incrs: WHOLE_STEPS } : y];
}

function shade(plot: uPlot, from: number | undefined): void {
  if (from === undefined) return;
  const { left, top, width, height } = plot.bbox;
  const start = Math.max(plot.valToPos(from, "x", true), left);
  plot.ctx.save();
  plot.ctx.fillStyle = color("hover");
  plot.ctx.fillRect(start, top, Math.max(left + width - start, 0), height);
  plot.ctx.restore();
}

function options(props: ChartProps, hooks: uPlot.Hooks.Arrays): uPlot.Options {
  const { axis, spark, top = 0 } = props;
  const zone = axis === "utc" ? "Etc/UTC" : props.zone;
  return {
    width: 0,
    height: 0,
    padding: spark ? [4, 0, 1, 0] : [10, props.bars ? 16 : 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: !props.bars && undefined, size: 7 } },
    axes: spark ? [{ show: false }, { show: false }] : axes(props),
    ...(zone && { tzDate: (ts) => uPlot.tzDate(new Date(ts * 1000), zone) }),
    scales: {
      x: {
        time: axis === "local" || axis === "utc",
        range: (plot) => {
          const x = Array.from(plot.data[0]);
          const margin = props.bars || x.length < 2 ? gap(x) / 2 : 0;
          const spare = props.bars ? (Math.max(0, LEAST_BARS - x.length) * gap(x)) / 2 : 0;
          return [(x[0] ?? 0) - margin - spare, (x.at(-1) ?? 0) + margin + spare];
        },
      },
      y: {
        range: (_, low: number | null, high: number | null) => {
          if (props.fitted && low !== null && high !== null) {
            // Small wobbles of a large value stay small.
            const margin = Math.max((high - low) / 8, Math.abs(high) / 12) || 1;
            return [low < 0 ? low - margin : Math.max(low - margin, 0), high + margin];
          }
          const [least, most] = [Math.min(low ?? 0, 0), Math.max((high ?? 0) * 1.1, top, 0)];
          return [least * 1.1, most === least ? 1 : most];
        },
      },
    },
    series: [
      {},
      ...props.series.map(({ pen }, index): uPlot.Series => {
        const stroke = color(pen?.color ?? `series-${index % SERIES_COLORS}`);
        if (props.bars) {
          const paths = bars(index, props.series.length);
          return { stroke, fill: stroke, width: 0, paths, points: { show: false } };
        }
        const fill = props.series.length === 1 ? `${stroke}1f` : undefined;
        const points = { show: !spark && props.x.length < 3, fill: stroke };
        const { width = 1.5, dash } = pen ?? {};
        return { stroke, fill, width, dash, spanGaps: !props.gaps, points };
      }),
    ],
    hooks,
  };
}

function Readout({ index, x, axis, zone, series, gaps, format }: ChartProps & { index: number }) {
  const at = x[index];
  if (at === undefined) return null;
  const names = {
    local: zone ? (ts: number) => dayAndClock(ts, zone) : localTime,
    utc: sqlTime,
    number: String,
  };
  const show = format ?? ((value: number) => value.toLocaleString("en"));
  return (
    <div class={2 * at < (x[0] ?? 0) + (x.at(-1) ?? 0) ? "readout right" : "readout"}>
      <b>{Array.isArray(axis) ? axis[at] : names[axis](at)}</b>
      {series.map(({ label, values, pen }, i) =>
        gaps && values[index] === null ? null : (
          <div key={i}>
            <Swatch index={i} pen={pen} />
            <span>{label}</span>
            {typeof values[index] === "number" ? show(values[index]) : UNKNOWN}
          </div>
        ),
      )}
    </div>
  );
}

export function Swatch({ index = 0, pen }: { index?: number; pen?: Pen | undefined }) {
  if (pen) {
    const line = `${Math.ceil(pen.width)}px ${pen.dash ? "dashed" : "solid"} var(--${pen.color})`;
    return <i class="swatch line" style={{ borderTop: line }} />;
  }
  return <i class="swatch" style={{ background: `var(--series-${index % SERIES_COLORS})` }} />;
}

/** Fills its parent. The arrow keys read its values. */
export function Chart(props: ChartProps) {
  const frame = useRef<HTMLDivElement>(null);
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const [cursor, setCursor] = useState<number | null>(null);
  const size = useSize(frame);
  const data: uPlot.AlignedData = [props.x, ...props.series.map(({ values }) => values)];
  const shadeFrom = useRef(props.shadeFrom);
  shadeFrom.current = props.shadeFrom;
  const design = [
    props.axis,
    props.zone,
    props.bars,
    props.top,
    props.series.length,
    props.x.length < 3,
  ];

  useLayoutEffect(() => {
    if (!holder.current || size.width === 0) return;
    const hooks: uPlot.Hooks.Arrays = {
      setCursor: [({ cursor }) => setCursor(cursor.idx ?? null)],
      drawAxes: [(drawn) => shade(drawn, shadeFrom.current)],
    };
    const made = new uPlot({ ...options(props, hooks), ...size }, data, holder.current);
    plot.current = made;
    return () => {
      made.destroy();
      plot.current = null;
    };
  }, [dark.value, size, JSON.stringify(design)]);
  useLayoutEffect(() => plot.current?.setData(data), [props.x, props.series]);

  const step = (event: KeyboardEvent) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by || !plot.current) return;
    const at = props.x[cursor === null ? props.x.length - 1 : cursor + by];
    if (at !== undefined) plot.current.setCursor({ left: plot.current.valToPos(at, "x"), top: 1 });
  };
  return (
    <div
      ref={frame}
      class="chart"
      role="figure"
      aria-label={props.label}
      tabIndex={0}
      onKeyDown={step}
      onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
    >
      <div ref={holder} />
      {cursor !== null && <Readout {...props} index={cursor} />}
    </div>
  );
}
