import { MapPinOff, Pentagon, Settings2, Square } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import type { Camera } from "../api/types";
import type { Tool } from "../areas/draw-area";
import { useCameras } from "../cameras/cameras";
import { count, plural } from "../lib/format";
import { href } from "../lib/router";
import { fullTime } from "../lib/time-zone";
import { allFeeds } from "../sensors/feed";
import { FeedDialog } from "../sensors/feed-dialog";
import type { Readings } from "../sensors/readings";
import { Button } from "../ui/button";
import { Page } from "../ui/page";
import { SqlDetails } from "../ui/sql-text";
import { Empty, ErrorNote, Loaded, Loading } from "../ui/states";
import { isPlaced } from "./camera-layer";
import { useFeed, useGround, useReadings, useShapes, wishes } from "./ground";
import { MapView } from "./map-view";
import type { ShapeLayer } from "./shapes";

const TOOLS = [
  { tool: "rectangle", label: "Rectangle", icon: Square },
  { tool: "polygon", label: "Polygon", icon: Pentagon },
] as const;

const NO_SHAPES: ShapeLayer[] = [];

const FIRST_SENSORS = `CREATE TABLE sensors (sensor TEXT, street TEXT, longitude DOUBLE, latitude DOUBLE);
CREATE SOURCE readings (ts TIMESTAMP, sensor TEXT, mph DOUBLE);
INSERT INTO sensors VALUES ('a', 'Main Street', -118.24, 34.05);
INSERT INTO readings VALUES (now(), 'a', 42);`;

function NothingPlaced() {
  return (
    <Empty
      icon={MapPinOff}
      title="Nothing has a position"
      action={<SqlDetails sql={FIRST_SENSORS} open editable />}
    >
      Give <a href={href("cameras")}>a camera</a> a latitude and a longitude. Or, for sensors, make
      a source with a time, a sensor and a number, and a table that says where each sensor is.
    </Empty>
  );
}

function Facts({ cameras, readings }: { cameras: Camera[]; readings: Readings | undefined }) {
  const placed = cameras.filter(isPlaced).length;
  if (!readings) {
    return placed > 0 ? (
      <span class="muted">{`${count(placed)} of ${count(cameras.length)} placed`}</span>
    ) : null;
  }
  const { feed, now, sensors } = readings;
  return (
    <span class="muted map-facts">
      {now === null ? "No readings yet" : <time>{fullTime(now, feed.zone)}</time>}
      {` · ${feed.zone.replaceAll("_", " ")} · ${plural(sensors.length, "sensor")} in ${feed.stream}`}
    </span>
  );
}

export function MapPage() {
  const cameras = useCameras();
  const ground = useGround();
  const feed = useFeed(ground);
  const readings = useReadings(feed);
  const shapes = useShapes(ground, feed);
  const [tool, setTool] = useState<Tool | null>(null);
  const [choosing, setChoosing] = useState(false);
  const error = ground.error ?? readings.error;
  // The first view of the map must take in all that there is.
  const ready = useRef(false);
  ready.current ||= Boolean(error ?? (feed ? readings.data : shapes));
  const anything =
    Boolean(feed ?? cameras.data?.some(isPlaced)) ||
    Boolean(ground.data?.areas.length) ||
    shapes?.some(({ figures }) => figures.length > 0);

  const actions = ground.data && (feed ?? allFeeds(ground.data).length > 0) && (
    <>
      {feed &&
        TOOLS.map(({ tool: own, label, icon }) => (
          <Button
            key={own}
            icon={icon}
            pressed={tool === own}
            blocked={typeof readings.data?.now === "number" ? undefined : "Needs some readings"}
            onClick={() => setTool(tool === own ? null : own)}
          >
            {label}
          </Button>
        ))}
      <Button icon={Settings2} onClick={() => setChoosing(true)}>
        Data
      </Button>
    </>
  );
  const note = <Facts cameras={cameras.data ?? []} readings={readings.data} />;
  return (
    <Page title="Map" note={note} actions={actions} fill>
      <div class="map-frame">
        {error && error.code !== "unreachable" && <ErrorNote error={error} />}
        <Loaded from={cameras}>
          {(all) => {
            if (!ready.current) return <Loading />;
            if (!anything) return <NothingPlaced />;
            return (
              <MapView
                ground={ground}
                cameras={all}
                readings={readings.data}
                shapes={shapes ?? NO_SHAPES}
                tool={tool}
                onToolDown={() => setTool(null)}
              />
            );
          }}
        </Loaded>
      </div>
      {choosing && ground.data && (
        <FeedDialog
          catalog={ground.data}
          wishes={wishes.value}
          onChange={(chosen) => (wishes.value = chosen)}
          onClose={() => setChoosing(false)}
        />
      )}
    </Page>
  );
}
