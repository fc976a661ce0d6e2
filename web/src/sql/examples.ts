import { denied } from "../api/session";
import { literal } from "../api/sql";
import type { Camera } from "../api/types";
import type { Zone } from "../counters/zones";
import { asWritten, type Vocabulary } from "./schema";
import type { Form } from "./workspace";

export interface Example {
  title: string;
  about: string;
  sql: string;
  shown?: Form;
}

const ANYWHERE: Example[] = [
  {
    title: "Windows of time",
    about: "Made-up readings, averaged by the hour",
    shown: "chart",
    sql: `WITH readings AS (
  SELECT TIMESTAMP '2026-01-05' + i * INTERVAL 1 MINUTE AS ts,
    12 - 6 * cos(i / 229) + random() AS celsius
  FROM range(2880) t(i))
SELECT window_start, round(avg(celsius), 1) AS celsius
FROM tumble(readings, ts, INTERVAL 1 HOUR)
GROUP BY ALL ORDER BY ALL;`,
  },
  { title: "Sources", about: "What is coming in", sql: "SHOW SOURCES;" },
  { title: "The library", about: "Situations that Sightline can find", sql: "SHOW LIBRARY;" },
];

function aboutZone(zone: Zone, recent: string): Example {
  const name = literal(zone.name);
  if (zone.kind === "line") {
    return {
      title: "Crossings",
      about: `Who crossed ${zone.name}`,
      sql: `${recent}SELECT camera, ts, track_id, label, direction
FROM crossings(recent, ${name})
ORDER BY ts DESC LIMIT 24;`,
    };
  }
  return {
    title: "Longest visits",
    about: `Who stayed in ${zone.name}`,
    sql: `${recent}SELECT camera, start_ts AS ts, track_id, label, end_ts - start_ts AS stayed
FROM visits(recent, ${name})
ORDER BY stayed DESC LIMIT 24;`,
  };
}

function liveExample({ source }: Camera, words: Vocabulary): Example {
  return {
    title: "Live count",
    about: "New rows as they come",
    shown: "chart",
    sql: `WITH recent AS (
  FROM ${asWritten(`${source}_frames`, words)} WHERE ts > now() - INTERVAL 1 MINUTE)
SELECT window_end, camera, max(objects) AS objects
FROM tumble(recent, ts, INTERVAL 1 SECOND)
GROUP BY ALL EMIT CHANGES;`,
  };
}

/** Queries that run on this database as it is, with this role. */
export function examples(cameras: Camera[], zones: Zone[], words: Vocabulary): Example[] {
  const seeing = cameras.filter(({ last_ts }) => last_ts !== null);
  const hasZones = (camera: Camera) => zones.some((zone) => zone.camera === camera.camera);
  const camera = seeing.find(hasZones) ?? seeing[0] ?? cameras[0];
  if (!camera) return ANYWHERE;

  const source = asWritten(camera.source, words);
  const recent = `WITH recent AS (
  FROM ${source} WHERE ts > (SELECT max(ts) FROM ${source}) - INTERVAL 10 MINUTES)
`;
  const own = zones.filter((zone) => zone.camera === camera.camera);
  const zoneExamples = ["line", "polygon"]
    .flatMap((kind) => own.find((zone) => zone.kind === kind) ?? [])
    .map((zone) => aboutZone(zone, recent));
  const canFollow = camera.live && camera.state === "running" && !denied("writer");
  return [
    {
      title: "What was seen",
      about: `Objects in ${camera.source}, by label`,
      sql: `${recent}SELECT label, count(DISTINCT (camera, track_id)) AS objects
FROM recent
GROUP BY label ORDER BY objects DESC;`,
    },
    {
      title: "Objects over time",
      about: "In windows of 10 seconds",
      shown: "chart",
      sql: `${recent}SELECT window_start, label, count(DISTINCT (camera, track_id)) AS objects
FROM tumble(recent, ts, INTERVAL 10 SECONDS)
GROUP BY ALL ORDER BY ALL;`,
    },
    {
      title: "Busiest moments",
      about: "Frames with the most objects",
      shown: camera.recording || !camera.live ? "frames" : "table",
      sql: `${recent}SELECT camera, ts, count(*) AS objects
FROM recent
GROUP BY camera, ts
QUALIFY row_number() OVER (
  PARTITION BY camera, time_bucket(INTERVAL 5 SECONDS, ts) ORDER BY objects DESC, ts) = 1
ORDER BY objects DESC LIMIT 12;`,
    },
    ...zoneExamples,
    ...(canFollow ? [liveExample(camera, words)] : []),
    {
      title: "Cameras",
      about: "Each one's state",
      sql: "SHOW CAMERAS;",
    },
    ...ANYWHERE,
  ];
}
