import { GridLayer, point, type Coords, type Map } from "leaflet";
import { color } from "../lib/theme";

const TILE = 256;
const MINOR_LINES = 5;
const STEPS = [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10].flatMap((ten) => [ten, 2 * ten, 5 * ten]);

/** Those from `low` to `high`, at a round number of degrees, for tiles of `span` degrees. */
function lines(low: number, high: number, span: number) {
  const step = (STEPS.find((degrees) => degrees >= span / 2) ?? 50) / MINOR_LINES;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => ({
    degrees: (first + index) * step,
    strength: (first + index) % MINOR_LINES === 0 ? 1 : 0.35,
  }));
}

/** Lines of latitude and longitude, which need no tile server. */
export class Graticule extends GridLayer {
  constructor(private readonly map: Map) {
    super({ maxZoom: 22 });
  }

  protected override createTile({ x, y, z }: Coords): HTMLElement {
    const tile = document.createElement("canvas");
    tile.width = tile.height = TILE;
    const pen = tile.getContext("2d");
    if (!pen) return tile;
    const corner = point(x * TILE, y * TILE);
    const top = this.map.unproject(corner, z);
    const bottom = this.map.unproject(corner.add([TILE, TILE]), z);
    const span = 360 / 2 ** z;
    pen.fillStyle = color("map-line");
    for (const { degrees: longitude, strength } of lines(top.lng, bottom.lng, span)) {
      pen.globalAlpha = strength;
      pen.fillRect(Math.floor(this.map.project([0, longitude], z).x - corner.x), 0, 1, TILE);
    }
    // Rounded, so that neighbouring tiles agree on the step.
    const squeeze = Math.cos((Math.round(top.lat / 15) * 15 * Math.PI) / 180);
    for (const { degrees: latitude, strength } of lines(
      bottom.lat,
      top.lat,
      span * Math.max(squeeze, 0.2),
    )) {
      pen.globalAlpha = strength;
      pen.fillRect(0, Math.floor(this.map.project([latitude, 0], z).y - corner.y), TILE, 1);
    }
    return tile;
  }
}
