import { requestJson } from "../api/client";
import type { Camera } from "../api/types";
import { usePolled, type Polled } from "../lib/poll";
import { toneOf } from "../ui/status";

const BY_NAME = new Intl.Collator("en", { numeric: true });

export function titleOf(camera: Camera): string {
  return camera.title || camera.camera;
}

export function byTitle(a: Camera, b: Camera): number {
  return BY_NAME.compare(titleOf(a), titleOf(b));
}

export function inTrouble({ state }: Camera): boolean {
  return toneOf(state) === "bad" || toneOf(state) === "warn";
}

/** The state to show: a camera that runs by the clock is live. */
export function stateOf(camera: Camera): string {
  return camera.live && camera.state === "running" ? "live" : camera.state;
}

export async function loadCameras(signal: AbortSignal): Promise<Camera[]> {
  const { cameras } = await requestJson<{ cameras: Camera[] }>("/v1/cameras", { signal });
  return cameras.sort(byTitle);
}

export function useCameras(): Polled<Camera[]> {
  return usePolled(loadCameras, 2000);
}

/** Whether each word of `search` is in its name, title, source or tags. */
export function matches(camera: Camera, search: string): boolean {
  const text = [camera.camera, camera.title, camera.source, ...(camera.tags ?? [])].join(" ");
  return search.split(/\s+/).every((word) => text.toLowerCase().includes(word.toLowerCase()));
}

/** A style that gives tiles the shape that most of these cameras have. */
export function tileShape(cameras: Camera[]): Record<string, string> {
  const ratios = cameras.flatMap(({ width, height }) => (width && height ? width / height : []));
  const median = ratios.sort((a, b) => a - b)[ratios.length >> 1] ?? 16 / 9;
  return { "--shape": String(Math.min(Math.max(median, 1), 2)) };
}
