import { Pentagon, Slash, VideoOff } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { denied } from "../api/session";
import type { Camera } from "../api/types";
import { CounterList } from "../counters/counter-list";
import { COUNTER_ROLE, useCounters } from "../counters/counters";
import { DrawLayer } from "../counters/draw-layer";
import { NewCounter } from "../counters/new-counter";
import type { Sketch } from "../counters/sketch";
import { zonesOf } from "../counters/zones";
import { href } from "../lib/router";
import { stored } from "../lib/stored";
import { Button } from "../ui/button";
import { Page } from "../ui/page";
import { Empty, Loaded } from "../ui/states";
import { Status } from "../ui/status";
import { CameraFacts } from "./camera-facts";
import { stateOf, titleOf, useCameras } from "./cameras";
import { LiveView } from "./live-view";

const PARENT = { label: "Cameras", href: href("cameras") };
const LAYERS = [
  ["boxes", "Boxes"],
  ["names", "Labels"],
  ["trails", "Trails"],
  ["zones", "Zones"],
] as const;

const layers = stored("layers", { boxes: true, names: true, trails: true, zones: true });

function LayerSwitches() {
  return (
    <div class="chips" role="group" aria-label="Show on the picture">
      {LAYERS.map(([key, label]) => (
        <Button
          key={key}
          pressed={layers.value[key]}
          onClick={() => (layers.value = { ...layers.value, [key]: !layers.value[key] })}
        >
          {label}
        </Button>
      ))}
    </div>
  );
}

function Watching({ camera, alone }: { camera: Camera; alone: boolean }) {
  const site = useCounters();
  const [sketch, setSketch] = useState<Sketch | null>(null);
  const opener = useRef<Element | null>(null);
  const { width, height } = camera;
  const zones = zonesOf(site.data?.zones ?? [], camera.camera);
  const picture = width && height && camera.last_ts !== null ? { width, height } : null;
  const blocked = denied(COUNTER_ROLE) ?? (picture ? undefined : "Needs a picture to draw on");

  const draw = (kind: Sketch["kind"]) => {
    opener.current = document.activeElement;
    if (picture) setSketch({ kind, picture, points: [], done: false });
  };
  const stopDrawing = () => {
    setSketch(null);
    if (opener.current instanceof HTMLElement) opener.current.focus();
  };
  const actions = (
    <>
      <Button icon={Pentagon} blocked={blocked} onClick={() => draw("polygon")}>
        Draw a zone
      </Button>
      <Button icon={Slash} look="primary" blocked={blocked} onClick={() => draw("line")}>
        Draw a line
      </Button>
    </>
  );
  const note = <Status state={stateOf(camera)} />;
  return (
    <Page title={titleOf(camera)} parent={PARENT} note={note} actions={actions}>
      <div
        class="camera-page"
        onKeyDown={(event) => {
          if (sketch && event.key === "Escape") stopDrawing();
        }}
      >
        <section class="card viewer" aria-label="Picture">
          <div class="viewer-picture" style={{ aspectRatio: `${width ?? 16} / ${height ?? 9}` }}>
            <LiveView camera={camera} zones={zones} layers={layers.value} every={100}>
              {(stage) =>
                sketch && (
                  <DrawLayer key={sketch.kind} stage={stage} sketch={sketch} onChange={setSketch} />
                )
              }
            </LiveView>
          </div>
          {camera.live && <LayerSwitches />}
        </section>
        <div class="camera-side stack">
          <Loaded from={site}>
            {(data) =>
              sketch ? (
                <NewCounter
                  camera={camera}
                  site={data}
                  sketch={sketch}
                  onChange={setSketch}
                  onClose={() => {
                    stopDrawing();
                    site.reload();
                  }}
                />
              ) : (
                <CounterList camera={camera} site={data} onChange={site.reload} />
              )
            }
          </Loaded>
        </div>
        <CameraFacts camera={camera} alone={alone} />
      </div>
    </Page>
  );
}

export function CameraPage({ name }: { name: string }) {
  const cameras = useCameras();
  // Of two sources with a camera of one name, the server shows the live one.
  const named = cameras.data?.filter(({ camera }) => camera === name) ?? [];
  const camera = named.find(({ live }) => live) ?? named[0];
  if (camera) {
    const group = cameras.data?.filter(({ source }) => source === camera.source) ?? [];
    return <Watching camera={camera} alone={group.length === 1 && camera.source === name} />;
  }
  return (
    <Page title={name} parent={PARENT}>
      <Loaded from={cameras}>
        {() => (
          <Empty icon={VideoOff} title="No such camera">
            It may have been removed. <a href={PARENT.href}>See all cameras</a>
          </Empty>
        )}
      </Loaded>
    </Page>
  );
}
