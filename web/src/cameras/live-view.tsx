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

function hasPicture({ state, live, last_ts, width }: Camera): boolean {
  return (state === "running" || !live) && last_ts !== null && width !== null;
}

function explain(camera: Camera, trouble: string | undefined) {
  const { state } = camera;
  if (hasPicture(camera) && trouble)
    return { Icon: VideoOff, title: "No picture", detail: trouble };
  if (hasPicture(camera) || state === "running") {
    return { Icon: LoaderCircle, title: "Waiting for a picture", detail: null };
  }
  const icons = { connecting: LoaderCircle, unauthorized: KeyRound, ended: CircleCheck };
  const Icon = Object.entries(icons).find(([name]) => name === state)?.[1] ?? VideoOff;
  return { Icon, title: stateName(state), detail: camera.trouble };
}

function Notice({ camera, trouble }: { camera: Camera; trouble: string | undefined }) {
  const { Icon, title, detail } = explain(camera, trouble);
  return (
    <div class="live-notice">
      <Icon class={Icon === LoaderCircle ? "spin" : ""} />
      <b>{title}</b>
      {detail && <span>{sentence(maskUrls(detail))}</span>}
    </div>
  );
}

function fit({ width, height }: Size, room: Size): Stage {
  const scales = [room.width / width, room.height / height];
  const [fitting, filling] = [Math.min(...scales), Math.max(...scales)];
  // Rounding must not leave a thin black edge.
  const scale = filling / fitting < 1.01 ? filling : fitting;
  return { picture: { width, height }, scale, width: width * scale, height: height * scale };
}

/** A camera's picture with what was seen in it. It fills its parent, and rests when off screen. */
export function LiveView({ camera, zones, layers, every, children }: Props) {
  const room = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(room);
  const { picture, trouble } = useLiveFrame(camera, {
    active: useOnScreen(room) && hasPicture(camera),
    cssWidth: size.width,
    every,
    drawn: JSON.stringify(zones),
  });

  useLayoutEffect(() => {
    if (!picture || !canvas.current) return;
    const { bitmap } = picture;
    Object.assign(canvas.current, { width: bitmap.width, height: bitmap.height });
    canvas.current.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
  }, [picture]);

  const stage = picture && fit(picture, size);
  const current = hasPicture(camera) && picture && !trouble;
  return (
    <div ref={room} class={current ? "live" : "live stale"}>
      {stage && (
        <div class="stage" style={{ width: `${stage.width}px`, height: `${stage.height}px` }}>
          <canvas ref={canvas} role="img" aria-label={`Picture of ${titleOf(camera)}`} />
          <svg class="overlay" aria-hidden="true">
            {current && <Objects objects={picture.objects} stage={stage} layers={layers} />}
            {layers.zones &&
              camera.live &&
              zones.map((zone) => (
                <ZoneShape key={zone.name} zone={zone} stage={stage} named={layers.names} />
              ))}
          </svg>
          {children?.(stage)}
        </div>
      )}
      {!current && <Notice camera={camera} trouble={trouble} />}
    </div>
  );
}
