import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, asApiError, reachable } from "../api/client";

/** Resolves after `ms`, or at once when `signal` aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", done);
  });
}

/**
 * Runs `step` every `ms`, never twice at once, until `signal` aborts. It rests while the tab is
 * hidden, and while the server is away: the shell alone looks for that to come back.
 */
export async function repeat(ms: number, signal: AbortSignal, step: () => Promise<void>) {
  while (!signal.aborted) {
    if (document.hidden || !reachable.peek()) {
      await sleep(250, signal);
      continue;
    }
    const started = performance.now();
    await step();
    const took = performance.now() - started;
    // A server that is slow to answer is asked less often.
    await sleep(Math.max(ms - took, took / 2), signal);
  }
}

export interface Polled<T> {
  /** The last that was loaded, which stays through an error. */
  data: T | undefined;
  error: ApiError | undefined;
  reload: () => void;
}

/** Loads now and every `ms`, and afresh when one of `keys` changes. It rests while `ms` is null. */
export function usePolled<T>(
  load: (signal: AbortSignal) => Promise<T>,
  ms: number | null,
  keys: unknown[] = [],
): Polled<T> {
  const [state, setState] = useState<{ data?: T; error?: ApiError }>({});
  const [round, setRound] = useState(0);
  const latest = useRef(load);
  latest.current = load;

  useEffect(() => {
    if (ms === null) return;
    const stop = new AbortController();
    void repeat(ms, stop.signal, async () => {
      try {
        const data = await latest.current(stop.signal);
        if (!stop.signal.aborted) setState({ data });
      } catch (thrown) {
        if (!stop.signal.aborted) setState(({ data }) => ({ data, error: asApiError(thrown) }));
      }
    });
    return () => stop.abort();
  }, [ms, round, ...keys]);

  return { data: state.data, error: state.error, reload: () => setRound((count) => count + 1) };
}

/** For a button or a form: whether its action is under way, and how the last one failed. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: ApiError }>({ busy: false });
  const running = useRef(false);
  const run = (action: () => Promise<void>) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    void action()
      .then(() => setState({ busy: false }))
      .catch((thrown: unknown) => setState({ busy: false, error: asApiError(thrown) }))
      .finally(() => (running.current = false));
  };
  return { ...state, run };
}
