/**
 * A browser has six connections to a server. Pictures take turns on three of them, so that queries,
 * alerts and clips never wait behind a wall of cameras.
 */
const LANES = 3;

let busy = 0;
const waiting: (() => void)[] = [];

export async function inTurn<T>(work: () => Promise<T>): Promise<T> {
  if (busy < LANES) busy++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else busy--;
  }
}

export function othersWait(): boolean {
  return waiting.length > 0;
}
