import { CRS, DomUtil, latLng, type Map, type Point } from "leaflet";
import { useLayoutEffect, useRef } from "preact/hooks";
import { dark } from "../lib/theme";

/** While the map is dragged, its pane carries a canvas along as it is. */
const CHANGES = "moveend zoom resize viewreset";

/** A place in the pixels of zoom 0. From there to the screen is only a product and a sum. */
export function flatten(latitude: number, longitude: number): Point {
  return CRS.EPSG3857.latLngToPoint(latLng(latitude, longitude), 0);
}

/** Takes flattened places to the pixels of the map as it is now. */
export function projector(map: Map): (flat: Point) => [x: number, y: number] {
  const scale = 2 ** map.getZoom();
  const corner = map.containerPointToLayerPoint([0, 0]).add(map.getPixelOrigin());
  return ({ x, y }) => [x * scale - corner.x, y * scale - corner.y];
}

/**
 * A canvas that covers the map, in a pane of its own at the height `z`. It is painted when the map
 * has moved, the theme changes or one of `keys` does.
 */
export function useCanvas(
  map: Map,
  z: number,
  paint: (pen: CanvasRenderingContext2D) => void,
  keys: unknown[],
): void {
  const latest = useRef(paint);
  latest.current = paint;
  const repaint = useRef<() => void>(null);
  useLayoutEffect(() => {
    const canvas = DomUtil.create("canvas", "map-canvas", map.getPane("mapPane"));
    canvas.style.zIndex = String(z);
    let frame = 0;
    const draw = () => {
      frame = 0;
      const { x, y } = map.getSize();
      // Setting the size also clears it.
      canvas.width = Math.round(x * devicePixelRatio);
      canvas.height = Math.round(y * devicePixelRatio);
      canvas.style.width = `${x}px`;
      canvas.style.height = `${y}px`;
      DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
      const pen = canvas.getContext("2d");
      pen?.scale(devicePixelRatio, devicePixelRatio);
      if (pen) latest.current(pen);
    };
    const soon = () => void (frame ||= requestAnimationFrame(draw));
    repaint.current = soon;
    map.on(CHANGES, soon);
    return () => {
      map.off(CHANGES, soon);
      cancelAnimationFrame(frame);
      canvas.remove();
    };
  }, [map]);
  useLayoutEffect(() => repaint.current?.(), [map, dark.value, ...keys]);
}
