import { signal, type Signal } from "@preact/signals";

/** A value that this browser remembers, if it lets us. `save` gives the form that is written. */
export function stored<T>(name: string, initial: T, save = (value: T) => value): Signal<T> {
  const key = `sightline.${name}`;
  const value = signal(initial);
  try {
    const kept: unknown = JSON.parse(localStorage.getItem(key) ?? "null");
    if (kept?.constructor === initial?.constructor) value.value = kept as T;
  } catch {
    // Storage is turned off, or holds something else.
  }
  value.subscribe((now) => {
    try {
      localStorage.setItem(key, JSON.stringify(save(now)));
    } catch {
      // Storage is turned off or full; the value lasts as long as the page.
    }
  });
  return value;
}
