import { MapPinOff } from "lucide-preact";
import type { Camera } from "../api/types";
import { hasPart, type Area } from "../areas/areas";
import { stateOf, titleOf } from "../cameras/cameras";
import { sentence } from "../lib/format";
import { stored } from "../lib/stored";
import { CheckField } from "../ui/fields";
import { Status } from "../ui/status";
import { isPlaced } from "./camera-layer";
import type { ShapeLayer } from "./shapes";

/** The tables of shapes that the user has taken off the map. */
export const hiddenLayers = stored<string[]>("map.hidden", []);

export function CameraList(props: {
  cameras: Camera[];
  selected: string | null;
  onSelect: (camera: string) => void;
}) {
  return (
    <section aria-label="Cameras">
      <h2>Cameras</h2>
      <ul class="picks">
        {props.cameras.map((camera) => (
          <li key={`${camera.source} ${camera.camera}`}>
            <button
              type="button"
              aria-pressed={camera.camera === props.selected}
              onClick={() => props.onSelect(camera.camera)}
            >
              <b>{titleOf(camera)}</b>
              {!isPlaced(camera) && <MapPinOff role="img" aria-label="No position" />}
              <Status state={stateOf(camera)} />
            </button>
          </li>
        ))}
      </ul>
      {props.cameras.length === 0 && <small>No camera matches.</small>}
    </section>
  );
}

function stateOfArea(area: Area): string {
  const { stored } = area;
  if (!stored) return "not kept";
  if (!hasPart(area, "raw_speed")) return "no views";
  return stored.parts.some(({ relation }) => relation.trouble !== null) ? "stopped" : "running";
}

export function AreaList(props: {
  areas: Area[];
  selected: Area | undefined;
  onSelect: (area: Area) => void;
}) {
  return (
    <section aria-label="Areas">
      <h2>Areas</h2>
      <ul class="picks">
        {props.areas.map((area) => (
          <li key={area.prefix}>
            <button
              type="button"
              aria-pressed={area === props.selected}
              onClick={() => props.onSelect(area)}
            >
              <b>{area.name}</b>
              <Status state={stateOfArea(area)} />
            </button>
          </li>
        ))}
      </ul>
      {props.areas.length === 0 && (
        <small>
          Draw a rectangle or a polygon around some sensors, to chart and forecast them.
        </small>
      )}
    </section>
  );
}

export function LayerList({ layers }: { layers: ShapeLayer[] }) {
  const hidden = hiddenLayers.value;
  return (
    <section aria-label="Layers">
      <h2>Layers</h2>
      {layers.map(({ table, trouble }) => (
        <div key={table} class="map-layer">
          <CheckField
            label={table}
            checked={!hidden.includes(table)}
            onChange={(shown) => {
              hiddenLayers.value = shown
                ? hidden.filter((name) => name !== table)
                : [...hidden, table];
            }}
          />
          {trouble !== null && <small class="warn-text">{sentence(trouble)}</small>}
        </div>
      ))}
    </section>
  );
}
