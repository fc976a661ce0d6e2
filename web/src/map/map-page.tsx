import { MapPinOff, X } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Camera } from "../api/types";
import { matches, stateOf, tileShape, titleOf, useCameras } from "../cameras/cameras";
import { LiveView } from "../cameras/live-view";
import { SMALL_LAYERS } from "../cameras/overlay";
import { useZones, zonesOf } from "../counters/zones";
import { count } from "../lib/format";
import { href } from "../lib/router";
import { Button } from "../ui/button";
import { SearchField } from "../ui/fields";
import { Page } from "../ui/page";
import { Empty, Loaded } from "../ui/states";
import { Status } from "../ui/status";
import { BaseMap } from "./base-map";
import { CameraLayer, isPlaced } from "./camera-layer";

interface PreviewProps {
  camera: Camera;
  /** All that share its pin. */
  together: Camera[];
  onSelect: (camera: string | null) => void;
}

function Preview({ camera, together, onSelect }: PreviewProps) {
  const zones = zonesOf(useZones().data ?? [], camera.camera);
  return (
    <section class="tile map-preview" aria-label="Preview" style={tileShape([camera])}>
      <div class="tile-picture">
        <LiveView
          key={camera.camera}
          camera={camera}
          zones={zones}
          layers={SMALL_LAYERS}
          every={200}
        />
      </div>
      <div class="tile-foot">
        <div class="tile-text">
          <b>{titleOf(camera)}</b>
          <Status state={stateOf(camera)} />
        </div>
        <a class="button" href={href("cameras", camera.camera)}>
          Open
        </a>
        <Button icon={X} look="quiet" label="Close the preview" onClick={() => onSelect(null)} />
      </div>
      {together.length > 1 && (
        <ul class="picks" aria-label="Cameras at this place">
          {together.map((each) => (
            <li key={`${each.source} ${each.camera}`}>
              <button
                type="button"
                aria-pressed={each === camera}
                onClick={() => onSelect(each.camera)}
              >
                <b>{titleOf(each)}</b>
                <Status state={stateOf(each)} />
              </button>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

function CameraMap({ cameras }: { cameras: Camera[] }) {
  const [search, setSearch] = useState("");
  const [selected, setSelected] = useState<string | null>(null);
  const found = cameras.filter((camera) => matches(camera, search));
  const chosen = cameras.find(({ camera }) => camera === selected);
  return (
    <div class="map-page" onKeyDown={({ key }) => key === "Escape" && setSelected(null)}>
      <aside class="map-list" aria-label="Cameras">
        <SearchField label="Search cameras" value={search} onChange={setSearch} />
        <ul class="picks">
          {found.map((camera) => (
            <li key={`${camera.source} ${camera.camera}`}>
              <button
                type="button"
                aria-pressed={camera === chosen}
                onClick={() => setSelected(camera.camera)}
              >
                <b>{titleOf(camera)}</b>
                {!isPlaced(camera) && <MapPinOff role="img" aria-label="No position" />}
                <Status state={stateOf(camera)} />
              </button>
            </li>
          ))}
          {found.length === 0 && <li class="card-body muted">No camera matches.</li>}
        </ul>
      </aside>
      <BaseMap
        places={cameras.filter(isPlaced).map((camera) => [camera.latitude, camera.longitude])}
      >
        {(map) => (
          <CameraLayer
            map={map}
            cameras={found.filter(isPlaced)}
            selected={selected}
            onSelect={setSelected}
          >
            {(together) =>
              chosen && <Preview camera={chosen} together={together} onSelect={setSelected} />
            }
          </CameraLayer>
        )}
      </BaseMap>
    </div>
  );
}

export function MapPage() {
  const cameras = useCameras();
  const placed = cameras.data?.filter(isPlaced).length ?? 0;
  const note = (
    <span class="muted">
      {count(placed)} of {count(cameras.data?.length)} placed
    </span>
  );
  return (
    <Page title="Map" note={placed > 0 && note} fill>
      <Loaded from={cameras}>
        {(all) =>
          placed > 0 ? (
            <CameraMap cameras={all} />
          ) : (
            <Empty icon={MapPinOff} title="No camera has a position">
              Give <a href={href("cameras")}>a camera</a> a latitude and a longitude, and it shows
              here.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
