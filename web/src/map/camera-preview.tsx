import { X } from "lucide-preact";
import type { Camera } from "../api/types";
import { stateOf, tileShape, titleOf } from "../cameras/cameras";
import { LiveView } from "../cameras/live-view";
import { SMALL_LAYERS } from "../cameras/overlay";
import { useZones, zonesOf } from "../counters/zones";
import { href } from "../lib/router";
import { Button } from "../ui/button";
import { Status } from "../ui/status";

interface PreviewProps {
  camera: Camera;
  /** All that share its pin. */
  together: Camera[];
  onSelect: (camera: string | null) => void;
}

export function Preview({ camera, together, onSelect }: PreviewProps) {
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
