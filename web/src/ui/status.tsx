import { sentence } from "../lib/format";

export type Tone = "good" | "warn" | "bad" | "idle";

const STATES = new Map<string, [Tone, string?]>([
  ["ok", ["good", "Healthy"]],
  ["running", ["good"]],
  ["live", ["good"]],
  ["connecting", ["warn"]],
  ["retrying", ["warn"]],
  ["behind", ["warn"]],
  ["stalled", ["warn"]],
  ["degraded", ["warn"]],
  ["paused", ["bad"]],
  ["down", ["bad"]],
  ["failed", ["bad"]],
  ["stopped", ["bad"]],
  ["offline", ["bad"]],
  ["unauthorized", ["bad", "Wrong password"]],
]);

export function toneOf(state: string): Tone {
  return STATES.get(state)?.[0] ?? "idle";
}

export function stateName(state: string): string {
  return STATES.get(state)?.[1] ?? sentence(state);
}

/** The state of a camera, a stream or the server, in words and colour. */
export function Status({ state }: { state: string }) {
  return <span class={`status ${toneOf(state)}`}>{stateName(state)}</span>;
}
