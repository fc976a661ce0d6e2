import { control, map as createMap, tileLayer, type LatLng, type Map } from "leaflet";
import { Minus, Plus, Scan } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { me } from "../api/session";
import { useSize } from "../lib/observe";
import { dark } from "../lib/theme";
import { Button } from "../ui/button";
import { Graticule } from "./graticule";

interface Props {
  /** Latitude and longitude of all that should be in view at first. */
  places: [number, number][];
  /** When this changes, all the places are brought into view again. */
  subject: string;
  /** The layers. Each is a component that adds itself to the map, and takes itself off. */
  children: (map: Map) => ComponentChildren;
}

function position({ lat, lng }: LatLng): string {
  const part = (degrees: number, sides: string) =>
    `${Math.abs(degrees).toFixed(4)}° ${sides.charAt(degrees < 0 ? 1 : 0)}`;
  return `${part(lat, "NS")}, ${part(lng, "EW")}`;
}

/** The ground, the scale and the controls. It knows nothing of what is put on it. */
export function BaseMap({ places, subject, children }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const [map, setMap] = useState<Map | null>(null);
  const [centre, setCentre] = useState("");
  const size = useSize(host);
  const { map_tiles: tiles, map_credit: credit } = me.value ?? {};
  const showAll = (on: Map) => {
    const margin = Math.min(72, Math.min(on.getSize().x, on.getSize().y) / 12);
    if (places.length === 0) on.fitWorld();
    else on.fitBounds(places, { padding: [margin, margin], maxZoom: 18, animate: false });
  };

  useLayoutEffect(() => {
    if (!host.current) return;
    const made = createMap(host.current, {
      zoomControl: false,
      // Leaflet would take the credit as HTML.
      attributionControl: false,
      // Leaflet throws if the map is removed in the middle of this.
      zoomAnimation: false,
      fadeAnimation: false,
      // Tiles are sharp only at whole steps.
      zoomSnap: tiles ? 1 : 0.25,
      minZoom: 1,
      maxZoom: 21,
    });
    control.scale({ imperial: false }).addTo(made);
    made.on("moveend", () => setCentre(position(made.getCenter().wrap())));
    showAll(made);
    setMap(made);
    return () => made.remove();
  }, []);
  useLayoutEffect(() => {
    if (map) showAll(map);
  }, [subject, places.length > 0]);
  useEffect(() => void map?.invalidateSize(), [map, size]);
  useEffect(() => {
    if (!map) return;
    const ground = [new Graticule(map).addTo(map)];
    const options = {
      maxZoom: 21,
      maxNativeZoom: 19,
      zIndex: 2,
      referrerPolicy: "origin",
    } as const;
    const photo = tiles ? [tileLayer(tiles, options).addTo(map)] : [];
    return () => [...ground, ...photo].forEach((layer) => layer.remove());
  }, [map, tiles, dark.value]);

  return (
    <div class="map">
      <div ref={host} role="application" aria-label="Map" />
      {map && (
        <>
          <div class="map-controls">
            <Button icon={Plus} label="Zoom in" onClick={() => map.zoomIn()} />
            <Button icon={Minus} label="Zoom out" onClick={() => map.zoomOut()} />
            <Button icon={Scan} label="Show everything" onClick={() => showAll(map)} />
          </div>
          <small class="map-credit">{[centre, credit].filter(Boolean).join(" · ")}</small>
          {children(map)}
        </>
      )}
    </div>
  );
}
