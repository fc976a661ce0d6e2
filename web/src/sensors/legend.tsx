import { count } from "../lib/format";
import { Choice } from "../ui/choice";
import { isSpeed, unitOf } from "./feed";
import type { Readings } from "./readings";
import { LEVELS, lookOf, type Look, type Scale } from "./scale";

export function Mark({ look }: { look: Look }) {
  return <i class="sensor-mark" data-look={look} />;
}

interface Props {
  readings: Readings;
  scale: Scale;
  onRelative: (relative: boolean) => void;
}

/** The colours, and how many sensors have each. */
export function Legend({ readings: { feed, sensors }, scale, onRelative }: Props) {
  const { breaks, relative } = scale;
  const counts = new Map<Look, number>();
  for (const sensor of sensors) {
    const look = lookOf(sensor, scale);
    counts.set(look, (counts.get(look) ?? 0) + 1);
  }
  const name = unitOf(feed.value)?.name;
  const unit = relative ? "%" : name ? ` ${name}` : "";
  const range = (low?: number, high?: number) =>
    low === undefined
      ? `Under ${high ?? ""}`
      : high === undefined
        ? `From ${low}`
        : `${low} to ${high}`;
  const rows: [Look, string][] = [
    ...LEVELS.map((look, i): [Look, string] => [look, range(breaks[i - 1], breaks[i]) + unit]),
    ["new", "No history"],
    ["faulty", "Faulty"],
    ["silent", "Silent"],
  ];
  const title = isSpeed(feed.value) ? "Speed" : feed.value;
  const options = [
    { value: false, label: title },
    { value: true, label: "Against usual" },
  ];
  return (
    <section class="map-legend" aria-label="Legend">
      {feed.sketch === null ? (
        <b>{title}</b>
      ) : (
        <Choice label="Colour by" options={options} value={relative} onChange={onRelative} />
      )}
      <ul>
        {rows
          .filter(([look]) => (look !== "new" && look !== "faulty") || counts.has(look))
          .map(([look, label]) => (
            <li key={look}>
              <Mark look={look} />
              <span class="grow">{label}</span>{" "}
              <span class="muted">{count(counts.get(look) ?? 0)}</span>
            </li>
          ))}
      </ul>
    </section>
  );
}
