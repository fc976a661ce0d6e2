import { point, type Map } from "leaflet";
import { useEffect, useMemo } from "preact/hooks";
import { color } from "../lib/theme";
import { useCanvas } from "../map/canvas-layer";
import { outline } from "../map/shape-layer";
import { cornersOf, figuresOf, type Geometry } from "../map/shapes";
import type { Area } from "./areas";

interface Props {
  map: Map;
  areas: Area[];
  selected: Area | undefined;
  /** A shape that was drawn and is no area. */
  refused: Geometry | undefined;
}

export function AreaLayer({ map, areas, selected, refused }: Props) {
  const paint = (pen: CanvasRenderingContext2D) => {
    const draw = (shape: Geometry, tone: string, strong: boolean) => {
      const path = outline(map, figuresOf(shape, null));
      pen.strokeStyle = pen.fillStyle = color(tone);
      pen.lineJoin = "round";
      pen.lineWidth = strong ? 2 : 1;
      pen.setLineDash(strong ? [] : [5, 4]);
      pen.globalAlpha = strong ? 0.1 : 0.03;
      pen.fill(path, "evenodd");
      pen.globalAlpha = 1;
      pen.stroke(path);
    };
    for (const area of areas) draw(area.shape, "accent-text", area === selected);
    if (refused) draw(refused, "bad", true);
  };
  useCanvas(map, 400, paint, [areas.map(({ wkt }) => wkt).join(), selected?.wkt, refused]);

  const corners = useMemo(() => cornersOf(selected ? [selected.shape] : []), [selected?.wkt]);
  useEffect(() => {
    // The panel has just taken part of the map's room.
    map.invalidateSize();
    if (corners.length === 0 || map.getBounds().contains(corners)) return;
    const options = { padding: point(24, 24), animate: false };
    const fits = map.getBoundsZoom(corners, false, options.padding.multiplyBy(2)) >= map.getZoom();
    if (fits) for (const corner of corners) map.panInside(corner, options);
    else map.fitBounds(corners, options);
  }, [map, corners]);
  return null;
}
