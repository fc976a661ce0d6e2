/** The server's answers, as src/server/openapi.json describes them. */

export type Role = "reader" | "writer" | "admin";

export interface Me {
  role: Role;
  needs_token: boolean;
  version: string;
  map_tiles: string | null;
  map_credit: string | null;
}

export type Cell = null | boolean | number | string | Cell[] | { [key: string]: Cell };

export interface Column {
  name: string;
  type: string;
  kind: "boolean" | "integer" | "number" | "text" | "timestamp" | "geometry" | "other";
}

export interface Result {
  columns: Column[];
  rows: Cell[][];
  truncated: boolean;
}

export interface Answer {
  results: Result[];
  warnings: string[];
  seconds: number;
}

export interface Camera {
  camera: string;
  source: string;
  state: string;
  trouble: string | null;
  live: boolean;
  url: string | null;
  title: string | null;
  tags: string[] | null;
  longitude: number | null;
  latitude: number | null;
  width: number | null;
  height: number | null;
  fps: number | null;
  priority: number | null;
  latency_seconds: number | null;
  lag_seconds: number | null;
  frames: number | null;
  looks: number | null;
  shed_looks: number | null;
  shed_frames: number | null;
  shedding: string | null;
  gaps: number | null;
  last_ts: string | null;
  recording: boolean;
}

export type Point = [x: number, y: number];

export interface Size {
  width: number;
  height: number;
}

export interface SeenObject {
  track_id: number;
  label: string;
  confidence: number;
  box: { x: number; y: number; w: number; h: number };
  trail: Point[];
}

export interface Frame extends Size {
  ts: string;
  frame: number;
  image: string;
  objects: SeenObject[];
}

export interface Alert {
  id: number;
  rule: string;
  raised_ts: string;
  ts: string | null;
  trouble: string | null;
  camera: string | null;
  track_id: number | null;
  label: string | null;
  row: Record<string, Cell> | null;
  has_snapshot: boolean;
  has_clip: boolean;
}

interface Running {
  name: string;
  state: string;
  trouble: string | null;
}

export interface Health {
  state: "ok" | "degraded" | "paused";
  version: string;
  uptime_seconds: number;
  troubles: { kind: string; name: string | null; message: string }[];
  disk: { free_bytes: number | null; database_bytes: number | null; full: boolean };
  process: { cpu_seconds: number; memory_bytes: number; threads: number; descriptors: number };
  detector: { workers: number | null; busy: number | null; model: string | null };
  cameras: Camera[];
  sources: (Running & {
    rows: number;
    companion: boolean;
    rejected: number;
    shed_rows: number | null;
    priority: number | null;
    lag_seconds: number | null;
  })[];
  views: (Running & {
    rows: number;
    priority: number | null;
    latency_seconds: number | null;
    lag_seconds: number | null;
    pending_rows: number | null;
  })[];
  sinks: (Running & { delivered: number; waiting: number })[];
  rules: (Running & { fired: number; pending: number })[];
  subscribers: number;
}
