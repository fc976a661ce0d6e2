/** Times, as seconds since 1970, on the clocks of a named zone. */

const DAY = 86400;

export const BROWSER_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

function formatter(options: Intl.DateTimeFormatOptions) {
  const made = new Map<string, Intl.DateTimeFormat>();
  return (seconds: number, timeZone: string) => {
    const format = made.get(timeZone) ?? new Intl.DateTimeFormat("en-GB", { ...options, timeZone });
    made.set(timeZone, format);
    return format.format(seconds * 1000);
  };
}

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
const DATE = { weekday: "short", day: "numeric", month: "short" } as const;

export const clock = formatter(CLOCK);
export const dayAndClock = formatter({ ...DATE, ...CLOCK });
export const dayAndSecond = formatter({ ...DATE, ...CLOCK, second: "2-digit" });
export const fullDay = formatter({ ...DATE, weekday: "long", year: "numeric" });
export const fullTime = formatter({ ...DATE, ...CLOCK, year: "numeric" });

/** Found by halving, since a day may last 23 or 25 hours, and may have no midnight. */
export function startOfDay(seconds: number, zone: string): number {
  const day = fullDay(seconds, zone);
  let within = Math.floor(seconds / 60);
  let before = within - (2 * DAY) / 60;
  while (within - before > 1) {
    const middle = Math.floor((within + before) / 2);
    if (fullDay(middle * 60, zone) === day) within = middle;
    else before = middle;
  }
  return within * 60;
}

/** UTC stands in for a zone that this browser does not know. */
export function knownZone(zone: string | null): string {
  try {
    clock(0, zone ?? "UTC");
    return zone ?? "UTC";
  } catch {
    return "UTC";
  }
}
