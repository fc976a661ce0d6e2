import { useRef } from "preact/hooks";
import { count, percent, plural } from "../lib/format";
import { isSpeed } from "./feed";
import { Mark } from "./legend";
import { MOST_SENSORS, type Readings, type Sensor } from "./readings";
import { lookOf, measure, withUnit, type Scale } from "./scale";

const MOST_LISTED = 20;

function matches({ id, street, state }: Sensor, words: string[]): boolean {
  const text = `${id} ${street ?? ""} ${state === "live" ? "" : state}`.toLowerCase();
  return words.every((word) => text.includes(word));
}

interface Props {
  readings: Readings;
  scale: Scale;
  search: string;
  selected: string | null;
  onSelect: (id: string | null) => void;
}

/** The slowest of those that match. It is also the keyboard's way to a sensor's details. */
export function SensorList({ readings, scale, search, selected, onSelect }: Props) {
  const { feed, sensors, unplaced } = readings;
  // The order stands still under the mouse and the keyboard.
  const list = useRef<HTMLUListElement>(null);
  const held = list.current?.querySelector(":hover, :focus-visible");
  const order = useRef<string[]>([]);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = words.length > 0 ? sensors.filter((sensor) => matches(sensor, words)) : sensors;
  const kept = held ? found.filter(({ id }) => order.current.includes(id)) : [];
  const holding = kept.length > 0 && kept.length === Math.min(found.length, MOST_LISTED);
  const rank = (sensor: Sensor) =>
    holding ? order.current.indexOf(sensor.id) : (measure(sensor, scale) ?? Number.MAX_VALUE);
  const listed = (holding ? kept : found)
    .toSorted((a, b) => rank(a) - rank(b))
    .slice(0, MOST_LISTED);
  order.current = listed.map(({ id }) => id);
  const valueOf = (sensor: Sensor) => {
    if (sensor.state !== "live") return sensor.state;
    const share = scale.relative ? measure(sensor, scale) : null;
    return share === null ? withUnit(sensor.value, feed) : percent(share / 100);
  };
  const title = scale.relative
    ? "Furthest below usual"
    : isSpeed(feed.value)
      ? "Slowest"
      : "Lowest";

  return (
    <section aria-label="Sensors">
      <h2>{search ? plural(found.length, "sensor") : title}</h2>
      <ul ref={list} class="picks">
        {listed.map((sensor) => (
          <li key={sensor.id}>
            <button
              type="button"
              aria-pressed={sensor.id === selected}
              aria-describedby={sensor.id === selected ? "sensor-tip" : undefined}
              onFocus={() => onSelect(sensor.id)}
              onClick={() => onSelect(sensor.id)}
            >
              <Mark look={lookOf(sensor, scale)} />
              <b>
                {sensor.street ?? sensor.id}
                {sensor.street !== null && <small> {sensor.id}</small>}
              </b>
              <span>{valueOf(sensor)}</span>
            </button>
          </li>
        ))}
      </ul>
      {unplaced > 0 && (
        <small class="warn-text">
          Not on the map: {plural(unplaced, "sensor")} with no position, or one out of range. A
          point is (longitude, latitude).
        </small>
      )}
      {sensors.length + unplaced >= MOST_SENSORS && (
        <small class="warn-text">The map has room for {count(MOST_SENSORS)} sensors.</small>
      )}
    </section>
  );
}
