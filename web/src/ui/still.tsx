import { ImageOff } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { asApiError, reachable, requestBlob } from "../api/client";
import { sentence } from "../lib/format";
import { useOnScreen } from "../lib/observe";
import { inTurn } from "../lib/pictures";

/** A picture from the server, fetched once it is on the screen. Give it its URL as its key. */
export function Still({ url, alt }: { url: string; alt: string }) {
  const frame = useRef<HTMLSpanElement>(null);
  const [picture, setPicture] = useState<string>();
  const [trouble, setTrouble] = useState<string>();
  const wanted = useOnScreen(frame) && reachable.value && !picture && !trouble;

  useEffect(() => {
    if (!wanted) return;
    const stop = new AbortController();
    inTurn(() => requestBlob(url, { signal: stop.signal })).then(
      (blob) => setPicture(URL.createObjectURL(blob)),
      (thrown: unknown) => {
        const { code, message } = asApiError(thrown);
        if (code !== "aborted" && code !== "unreachable") setTrouble(sentence(message));
      },
    );
    return () => stop.abort();
  }, [url, wanted]);
  useEffect(() => () => URL.revokeObjectURL(picture ?? ""), [picture]);

  return (
    <span ref={frame} class={(picture ?? trouble) ? "still" : "still shimmer"}>
      {picture && <img src={picture} alt={alt} />}
      {trouble && (
        <span class="still-trouble">
          <ImageOff />
          {trouble}
        </span>
      )}
    </span>
  );
}
