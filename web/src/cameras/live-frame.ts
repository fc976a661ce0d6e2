import { useEffect, useRef, useState } from "preact/hooks";
import { asApiError, cameraUrl, requestBlob, requestJson } from "../api/client";
import type { Camera, Frame, SeenObject, Size } from "../api/types";
import { inTurn, othersWait } from "../lib/pictures";
import { repeat, sleep } from "../lib/poll";

/** How long a request to a camera with no picture may keep others waiting, and how many do so. */
const WAKING_MS = 250;
const WAKING_TRIES = 4;

/** Its size is the camera's own, whatever the bitmap's is. */
export interface Picture extends Size {
  bitmap: ImageBitmap;
  objects: SeenObject[];
}

function decode(base64: string): Promise<ImageBitmap> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
}

/** Widths come in few steps, so that viewers can share the server's work. */
function pictureWidth(cssWidth: number): number {
  const wanted = cssWidth * Math.min(devicePixelRatio, 1.5);
  return [320, 480, 640, 960, 1280].find((width) => width >= wanted) ?? 1920;
}

/**
 * A camera that nobody was watching answers only after its look-ahead. Asking is enough to wake it,
 * so a wall of tiles need not wait for them three at a time.
 */
async function wake(url: string, signal: AbortSignal): Promise<Frame> {
  signal.throwIfAborted();
  const stop = new AbortController();
  const giveWay = setInterval(() => (signal.aborted || othersWait()) && stop.abort(), WAKING_MS);
  return requestJson<Frame>(url, { signal: stop.signal }).finally(() => clearInterval(giveWay));
}

interface Wanted {
  active: boolean;
  cssWidth: number;
  /** Milliseconds between pictures. */
  every: number;
  /** Changes with what the server draws on a snapshot. */
  drawn: string;
}

/** The camera's newest picture, while `active`. One that reads files has only snapshots. */
export function useLiveFrame(camera: Camera, { active, cssWidth, every, drawn }: Wanted) {
  const [picture, setPicture] = useState<Picture>();
  const [trouble, setTrouble] = useState<string>();
  const latest = useRef({ camera, drawn });
  latest.current = { camera, drawn };
  const shown = useRef("");
  const width = pictureWidth(cssWidth);

  useEffect(() => {
    if (!active) return;
    const stop = new AbortController();
    const { signal } = stop;
    let wakings = WAKING_TRIES;

    const showFrame = async () => {
      const url = cameraUrl(camera.camera, "frame", { width });
      const ask = () => (wakings-- > 0 ? wake(url, signal) : requestJson<Frame>(url, { signal }));
      const { image, ...frame } = await inTurn(ask);
      wakings = 0;
      if (shown.current !== frame.ts + url) setPicture({ ...frame, bitmap: await decode(image) });
      shown.current = frame.ts + url;
      setTrouble(undefined);
    };
    const showSnapshot = async () => {
      const now = latest.current.camera;
      const url = cameraUrl(now.camera, "snapshot", { ts: now.last_ts, width });
      const wanted = url + latest.current.drawn;
      if (shown.current === wanted) return;
      const blob = await inTurn(() => requestBlob(url, { signal }));
      const size = { width: now.width ?? 1, height: now.height ?? 1 };
      setPicture({ ...size, objects: [], bitmap: await createImageBitmap(blob) });
      shown.current = wanted;
      setTrouble(undefined);
    };

    void repeat(every, signal, () =>
      (camera.live ? showFrame() : showSnapshot()).catch(async (thrown: unknown) => {
        const { code, message } = asApiError(thrown);
        if (signal.aborted || code === "aborted" || code === "unreachable") return;
        wakings = WAKING_TRIES;
        setTrouble(message);
        await sleep(camera.live ? 2000 : 30_000, signal);
      }),
    );
    return () => stop.abort();
  }, [camera.camera, camera.live, width, active, every]);

  return { picture, trouble };
}
