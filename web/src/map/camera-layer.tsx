import { divIcon, marker, type Map, type Point } from "leaflet";
import { Cctv } from "lucide-preact";
import { createPortal, type ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Camera } from "../api/types";
import { inTrouble, stateOf, titleOf } from "../cameras/cameras";
import { plural } from "../lib/format";
import { stateName, toneOf } from "../ui/status";

/** Its width in pixels, with its margin. */
const PREVIEW = 352;
/** Cameras that are nearer than this many pixels would hide each other, so they share a pin. */
const OVERLAP = 14;

export type Placed = Camera & { latitude: number; longitude: number };

export function isPlaced(camera: Camera): camera is Placed {
  return camera.latitude !== null && camera.longitude !== null;
}

type Pile = [Placed, ...Placed[]];

function pileUp(cameras: Placed[], map: Map, zoom: number) {
  const piles: { spot: Point; cameras: Pile }[] = [];
  for (const camera of cameras) {
    const spot = map.project([camera.latitude, camera.longitude], zoom);
    const pile = piles.find((other) => other.spot.distanceTo(spot) < OVERLAP);
    if (pile) pile.cameras.push(camera);
    else piles.push({ spot, cameras: [camera] });
  }
  return piles;
}

interface PinProps {
  map: Map;
  cameras: Pile;
  named: boolean;
  selected: boolean;
  onSelect: (camera: string) => void;
}

/** Preact draws inside Leaflet's marker, so the camera's name never passes as HTML. */
function Pin({ map, cameras, named, selected, onSelect }: PinProps) {
  const element = useMemo(() => document.createElement("div"), []);
  const { latitude, longitude } = cameras[0];
  // One in trouble must not hide behind those that are well.
  const camera = cameras.find(inTrouble) ?? cameras[0];
  const name = cameras.length > 1 ? plural(cameras.length, "camera") : titleOf(camera);
  const states = cameras.map((each) => `${titleOf(each)}: ${stateName(stateOf(each))}`);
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
      aria-label={states.join(", ")}
      aria-pressed={selected}
      // The list beside the map has the same cameras, in an order that suits the keyboard.
      tabIndex={-1}
      onClick={() => onSelect(camera.camera)}
    >
      {cameras.length > 1 ? <b>{cameras.length}</b> : <Cctv />}
      <span class={named || selected ? "" : "crowded"}>{name}</span>
    </button>,
    element,
  );
}

interface Props extends Pick<PinProps, "map" | "onSelect"> {
  cameras: Placed[];
  selected: string | null;
  /** Draws the preview, given all the cameras on the selected one's pin. */
  children: (together: Camera[]) => ComponentChildren;
}

export function CameraLayer({ map, cameras, selected, onSelect, children }: Props) {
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

  const piles = pileUp(cameras, map, zoom);
  const chosen = piles.find((pile) => pile.cameras.some(({ camera }) => camera === selected));
  const spots = piles.map(({ spot }) => spot);
  const hasRoom = (index: number) =>
    spots.every((spot, other) => {
      const { x, y } = spot.subtract(spots[index] ?? spot);
      return other === index || Math.abs(x) > 96 || y < -22 || y > 50;
    });
  return (
    <>
      {piles.map((pile, index) => (
        <Pin
          key={`${pile.cameras[0].source} ${pile.cameras[0].camera}`}
          map={map}
          cameras={pile.cameras}
          named={hasRoom(index)}
          selected={pile === chosen}
          onSelect={onSelect}
        />
      ))}
      {children(chosen?.cameras ?? [])}
    </>
  );
}
