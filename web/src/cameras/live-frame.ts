import { useEffect, useRef, useState } from "preact/hooks";
import { asApiError, cameraUrl, requestJson } from "../api/client";
import type { Frame } from "../api/types";
import { inTurn } from "../lib/pictures";
import { repeat, sleep } from "../lib/poll";

export interface LiveFrame extends Frame {
  bitmap: ImageBitmap;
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

/** The camera's newest picture, every `ms` while `active`. The last one stays. */
export function useLiveFrame(camera: string, active: boolean, cssWidth: number, ms: number) {
  const [frame, setFrame] = useState<LiveFrame>();
  const [trouble, setTrouble] = useState<string>();
  const shown = useRef("");
  const url = cameraUrl(camera, "frame", { width: pictureWidth(cssWidth) });

  useEffect(() => {
    if (!active) return;
    const stop = new AbortController();
    const { signal } = stop;
    void repeat(ms, signal, async () => {
      try {
        const next = await inTurn(() => requestJson<Frame>(url, { signal }));
        setTrouble(undefined);
        if (shown.current === next.ts + url) return;
        const bitmap = await decode(next.image);
        shown.current = next.ts + url;
        setFrame({ ...next, image: "", bitmap });
      } catch (thrown) {
        const { code, message } = asApiError(thrown);
        if (code !== "aborted" && code !== "unreachable") setTrouble(message);
        await sleep(2000, signal);
      }
    });
    return () => stop.abort();
  }, [url, active, ms]);

  return { frame, trouble };
}
