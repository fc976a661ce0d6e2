import { divIcon, marker, type Map } from "leaflet";
import { Cctv } from "lucide-preact";
import { createPortal } from "preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Camera } from "../api/types";
import { stateOf, titleOf } from "../cameras/cameras";
import { stateName, toneOf } from "../ui/status";

/** Its width in pixels, with its margin. */
const PREVIEW = 352;

export type Placed = Camera & { latitude: number; longitude: number };

export function isPlaced(camera: Camera): camera is Placed {
  return camera.latitude !== null && camera.longitude !== null;
}

interface PinProps {
  map: Map;
  camera: Placed;
  named: boolean;
  selected: boolean;
  onSelect: (camera: string) => void;
}

/** Preact draws inside Leaflet's marker, so the camera's name never passes as HTML. */
function Pin({ map, camera, named, selected, onSelect }: PinProps) {
  const element = useMemo(() => document.createElement("div"), []);
  const { latitude, longitude } = camera;
  useLayoutEffect(() => {
    const icon = divIcon({ html: element, className: "", iconSize: [28, 28] });
    const pin = marker([latitude, longitude], { icon, keyboard: false, riseOnHover: true });
    pin.addTo(map);
    return () => void pin.remove();
  }, [map, element, latitude, longitude]);
  return createPortal(
    <button
      type="button"
      class={`pin ${toneOf(camera.state)}`}
      aria-label={`${titleOf(camera)}: ${stateName(stateOf(camera))}`}
      aria-pressed={selected}
      // The list beside the map has the same cameras, in an order that suits the keyboard.
      tabIndex={-1}
      onClick={() => onSelect(camera.camera)}
    >
      <Cctv />
      <span class={named || selected ? "" : "crowded"}>{titleOf(camera)}</span>
    </button>,
    element,
  );
}

interface Props extends Pick<PinProps, "map" | "onSelect"> {
  cameras: Placed[];
  selected: string | null;
}

export function CameraLayer({ map, cameras, selected, onSelect }: Props) {
  const [zoom, setZoom] = useState(map.getZoom());
  useEffect(() => {
    const follow = () => setZoom(map.getZoom());
    map.on("zoomend", follow);
    return () => void map.off("zoomend", follow);
  }, [map]);
  useEffect(() => {
    const camera = cameras.find(({ camera }) => camera === selected);
    if (!camera) return;
    // The preview covers the top right corner, so the pin goes beside it, or else below it.
    const { x, y } = map.getSize();
    const beside = x > PREVIEW + 200;
    map.panInside([camera.latitude, camera.longitude], {
      paddingTopLeft: [70, beside ? 40 : Math.min(PREVIEW - 60, y - 70)],
      paddingBottomRight: [beside ? PREVIEW + 70 : 70, 60],
    });
  }, [map, selected]);

  const spots = cameras.map(({ latitude, longitude }) => map.project([latitude, longitude], zoom));
  const hasRoom = (index: number) =>
    spots.every((spot, other) => {
      const { x, y } = spot.subtract(spots[index] ?? spot);
      return other === index || Math.abs(x) > 96 || y < -22 || y > 50;
    });
  return (
    <>
      {cameras.map((camera, index) => (
        <Pin
          key={`${camera.source} ${camera.camera}`}
          map={map}
          camera={camera}
          named={hasRoom(index)}
          selected={camera.camera === selected}
          onSelect={onSelect}
        />
      ))}
    </>
  );
}
