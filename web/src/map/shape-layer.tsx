import type { Map } from "leaflet";
import { color } from "../lib/theme";
import { projector, useCanvas } from "./canvas-layer";
import { paintLabels } from "./labels";
import type { Figure, ShapeLayer } from "./shapes";

type Pen = CanvasRenderingContext2D;

export function outline(map: Map, figures: Figure[]): Path2D {
  const project = projector(map);
  const drawn = new Path2D();
  for (const { kind, paths } of figures) {
    for (const path of paths) {
      for (const [index, flat] of path.entries()) {
        const [x, y] = project(flat);
        if (kind === "point") drawn.rect(x - 1.5, y - 1.5, 3, 3);
        else if (index === 0) drawn.moveTo(x, y);
        else drawn.lineTo(x, y);
      }
    }
  }
  return drawn;
}

function paintShapes(pen: Pen, map: Map, figures: Figure[]) {
  const ofKind = (wanted: Figure["kind"]) => figures.filter(({ kind }) => kind === wanted);
  pen.strokeStyle = pen.fillStyle = color("map-shape");
  pen.lineJoin = pen.lineCap = "round";
  pen.globalAlpha = 0.16;
  // Each by itself, so that two that overlap do not make a hole.
  for (const polygon of ofKind("polygon")) pen.fill(outline(map, [polygon]), "evenodd");
  pen.globalAlpha = 1;
  pen.stroke(outline(map, [...ofKind("polygon"), ...ofKind("point")]));
  const lines = ofKind("line");
  pen.lineWidth = lines.length > 2000 ? 1 : Math.max(1.5, Math.min((map.getZoom() - 8) * 0.8, 6));
  pen.stroke(outline(map, lines));
}

/** Roads and zones go under the sensors, and their names over them. */
export function ShapeLayers({ map, layers }: { map: Map; layers: ShapeLayer[] }) {
  const figures = () => layers.flatMap((layer) => layer.figures);
  useCanvas(map, 300, (pen) => paintShapes(pen, map, figures()), [layers]);
  useCanvas(map, 460, (pen) => paintLabels(pen, map, figures()), [layers]);
  return null;
}
