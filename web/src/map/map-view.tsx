import { X } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { Camera } from "../api/types";
import { AreaLayer } from "../areas/area-layer";
import { AreaPanel } from "../areas/area-panel";
import { runsOn, type Area } from "../areas/areas";
import { DrawArea, type Tool } from "../areas/draw-area";
import { useAreas } from "../areas/use-areas";
import { matches } from "../cameras/cameras";
import { Legend } from "../sensors/legend";
import type { Readings } from "../sensors/readings";
import { AGAINST_USUAL, scaleOf } from "../sensors/scale";
import { SensorLayer } from "../sensors/sensor-layer";
import { SensorList } from "../sensors/sensor-list";
import { Button } from "../ui/button";
import { SearchField } from "../ui/fields";
import { ErrorNote } from "../ui/states";
import { BaseMap } from "./base-map";
import { CameraLayer, isPlaced } from "./camera-layer";
import { Preview } from "./camera-preview";
import { wishes, type Ground } from "./ground";
import { AreaList, CameraList, hiddenLayers, LayerList } from "./map-lists";
import { ShapeLayers } from "./shape-layer";
import { partsOf, type ShapeLayer } from "./shapes";

interface Props {
  ground: Ground;
  cameras: Camera[];
  readings: Readings | undefined;
  shapes: ShapeLayer[];
  tool: Tool | null;
  onToolDown: () => void;
}

/** Roads may run far beyond the sensors and cameras, so they count only where there are none. */
function placesOf({ cameras, readings, shapes }: Props): [number, number][] {
  const things = [...cameras.filter(isPlaced), ...(readings?.sensors ?? [])];
  if (things.length === 0) return shapes.flatMap(({ corners }) => corners);
  return things.map(({ latitude, longitude }) => [latitude, longitude]);
}

/** Breaks that come from the values are chosen once, so that a colour keeps its meaning. */
function useScale(readings: Readings | undefined) {
  const [relative, setRelative] = useState(false);
  const known = readings?.sensors.some(({ value }) => value !== null);
  const own = useMemo(
    () => readings && scaleOf(readings.feed, readings.sensors),
    [readings?.feed, known],
  );
  return { scale: relative && readings?.feed.sketch ? AGAINST_USUAL : own, setRelative };
}

export function MapView(props: Props) {
  const { ground, cameras, readings, shapes, tool, onToolDown } = props;
  const [search, setSearch] = useState("");
  const [camera, setCamera] = useState<string | null>(null);
  const [sensor, setSensor] = useState<string | null>(null);
  const areas = useAreas(ground, readings);
  const { scale, setRelative } = useScale(readings);
  const found = cameras.filter((each) => matches(each, search));
  const chosen = cameras.find((each) => each.camera === camera);
  const hidden = hiddenLayers.value;
  const layers = useMemo(
    () => shapes.filter(({ table }) => !hidden.includes(table)),
    [shapes, hidden],
  );
  const sensors = readings && scale && { readings, scale, selected: sensor, onSelect: setSensor };
  const openArea = (area: Area) => {
    const { stream, value } = area.stored ?? {};
    if (stream && !(readings && runsOn(area, readings.feed))) wishes.value = { stream, value };
    areas.open(area.prefix);
  };
  const escape = () => {
    setCamera(null);
    setSensor(null);
    areas.dismiss();
    onToolDown();
  };

  return (
    <div class="map-page" onKeyDownCapture={({ key }) => key === "Escape" && escape()}>
      <aside class="map-list" aria-label="On the map">
        <SearchField
          label={readings ? "Search the map" : "Search cameras"}
          value={search}
          onChange={setSearch}
        />
        <div class="map-sections">
          {(readings ?? areas.all.length > 0) && (
            <AreaList areas={areas.all} selected={areas.selected} onSelect={openArea} />
          )}
          {shapes.length > 0 && <LayerList layers={shapes} />}
          {cameras.length > 0 && (
            <CameraList cameras={found} selected={camera} onSelect={setCamera} />
          )}
          {sensors && <SensorList {...sensors} search={search} />}
        </div>
      </aside>
      <BaseMap places={placesOf(props)} subject={readings?.feed.places.relation ?? ""}>
        {(map) => (
          <>
            {layers.length > 0 && <ShapeLayers map={map} layers={layers} />}
            <AreaLayer
              map={map}
              areas={areas.all}
              selected={areas.selected}
              refused={areas.refused?.shape}
            />
            {sensors && <SensorLayer {...sensors} map={map} inert={tool !== null} />}
            <CameraLayer
              map={map}
              cameras={found.filter(isPlaced)}
              selected={camera}
              onSelect={setCamera}
            >
              {(together) =>
                chosen && <Preview camera={chosen} together={together} onSelect={setCamera} />
              }
            </CameraLayer>
            {tool && (
              <DrawArea
                key={tool}
                map={map}
                tool={tool}
                onCancel={onToolDown}
                onDone={(corners) => {
                  onToolDown();
                  void areas.start(corners);
                }}
              />
            )}
            {areas.refused && !tool && (
              <div class="map-banner card">
                <ErrorNote error={areas.refused.error} />
                <Button icon={X} look="quiet" label="Dismiss" onClick={areas.dismiss} />
              </div>
            )}
          </>
        )}
      </BaseMap>
      {sensors && <Legend {...sensors} onRelative={setRelative} />}
      {areas.selected && (
        <AreaPanel
          // A new area keeps its chart as its views start, and so does a renamed one.
          key={JSON.stringify(partsOf(areas.selected.shape))}
          area={areas.selected}
          readings={readings}
          names={ground.data?.names ?? []}
          changing={ground.changing}
          failure={areas.failure}
          change={areas.change}
          reload={ground.reload}
          onClose={areas.close}
        />
      )}
    </div>
  );
}
