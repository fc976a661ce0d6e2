import { select } from "../api/sql";
import type { Point, Size } from "../api/types";
import { usePolled, type Polled } from "../lib/poll";

/** A row of SHOW ZONES. */
export interface Zone {
  name: string;
  camera: string | null;
  kind: "line" | "polygon";
  units: "pixels" | "fraction";
  picture: string | null;
  shape: string;
}

export function loadZones(signal?: AbortSignal): Promise<Zone[]> {
  return select<Zone>("SHOW ZONES", { signal });
}

export function useZones(): Polled<Zone[]> {
  return usePolled(loadZones, 15_000);
}

/** In names of zones and streams, only the letters A to Z are the same in either case. */
export function sameName(a: string, b: string): boolean {
  const fold = (name: string) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  return fold(a) === fold(b);
}

/** Its own, and those for every camera that none of its own replaces. */
export function zonesOf(zones: Zone[], camera: string): Zone[] {
  const own = zones.filter((zone) => zone.camera === camera);
  const replaced = (zone: Zone) => own.some(({ name }) => sameName(name, zone.name));
  return [...own, ...zones.filter((zone) => zone.camera === null && !replaced(zone))];
}

/** The line, or each ring of the polygons, in the pixels of a picture of this size. */
export function zoneRings(zone: Zone, { width, height }: Size): Point[][] {
  const drawnOn = zone.units === "fraction" ? [1, 1] : zone.picture?.split("x").map(Number);
  const [across = width, down = height] = drawnOn ?? [];
  return (zone.shape.match(/[^()]*\d[^()]*/g) ?? []).map((ring) =>
    ring.split(",").map((pair) => {
      const [x = 0, y = 0] = pair.trim().split(/\s+/).map(Number);
      return [(x * width) / across, (y * height) / down];
    }),
  );
}
