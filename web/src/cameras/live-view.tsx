import { CircleCheck, KeyRound, LoaderCircle, VideoOff } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Camera, Size } from "../api/types";
import type { Zone } from "../counters/zones";
import { sentence } from "../lib/format";
import { useOnScreen, useSize } from "../lib/observe";
import { maskUrls } from "../lib/secrets";
import { stateName } from "../ui/status";
import { titleOf } from "./cameras";
import { useLiveFrame } from "./live-frame";
import { Objects, ZoneShape, type Layers, type Stage } from "./overlay";

interface Props {
  camera: Camera;
  zones: Zone[];
  layers: Layers;
  /** Milliseconds between pictures. */
  every: number;
  /** What goes on top, once there is a picture. */
  children?: (stage: Stage) => ComponentChildren;
}

function Notice({ camera, trouble }: { camera: Camera; trouble: string | undefined }) {
  const { state } = camera;
  const waiting = state === "connecting" || (state === "running" && !trouble);
  const others = state === "unauthorized" ? KeyRound : state === "ended" ? CircleCheck : VideoOff;
  const Icon = waiting ? LoaderCircle : others;
  const detail = state === "running" ? trouble : camera.trouble;
  const running = trouble ? "No picture" : "Waiting for a picture";
  return (
    <div class="live-notice">
      <Icon class={waiting ? "spin" : ""} />
      <b>{state === "running" ? running : stateName(state)}</b>
      {detail && <span>{sentence(maskUrls(detail))}</span>}
    </div>
  );
}

function fit(picture: Size, room: Size): Stage {
  const scale = Math.min(room.width / picture.width, room.height / picture.height);
  return { picture, scale, width: picture.width * scale, height: picture.height * scale };
}

/** A camera's picture with what was seen in it. It fills its parent, and rests when off screen. */
export function LiveView({ camera, zones, layers, every, children }: Props) {
  const room = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(room);
  const onScreen = useOnScreen(room);
  const running = camera.state === "running";
  const active = onScreen && running && camera.last_ts !== null;
  const { frame, trouble } = useLiveFrame(camera.camera, active, size.width, every);

  useLayoutEffect(() => {
    if (!frame || !canvas.current) return;
    canvas.current.width = frame.bitmap.width;
    canvas.current.height = frame.bitmap.height;
    canvas.current.getContext("bitmaprenderer")?.transferFromImageBitmap(frame.bitmap);
  }, [frame]);

  const stage = frame && fit({ width: frame.width, height: frame.height }, size);
  const current = running && frame && !trouble;
  return (
    <div ref={room} class={current ? "live" : "live stale"}>
      {stage && (
        <div class="stage" style={{ width: `${stage.width}px`, height: `${stage.height}px` }}>
          <canvas ref={canvas} role="img" aria-label={`Live picture of ${titleOf(camera)}`} />
          <svg class="overlay" aria-hidden="true">
            {layers.zones &&
              zones.map((zone) => (
                <ZoneShape key={zone.name} zone={zone} stage={stage} named={layers.names} />
              ))}
            {current && <Objects objects={frame.objects} stage={stage} layers={layers} />}
          </svg>
          {children?.(stage)}
        </div>
      )}
      {!current && <Notice camera={camera} trouble={trouble} />}
    </div>
  );
}
