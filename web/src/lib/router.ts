import { signal } from "@preact/signals";

function read(): string[] {
  try {
    return location.hash.replace(/^#\/?/, "").split("/").map(decodeURIComponent);
  } catch {
    return [location.hash];
  }
}

/** The parts of the address after `#/`. */
export const route = signal(read());
addEventListener("hashchange", () => (route.value = read()));

export function href(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

export function go(...parts: string[]): void {
  location.hash = href(...parts);
}
