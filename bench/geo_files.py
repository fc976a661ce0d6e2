"""The speed of loading GeoJSON, beside Python's json and Shapely. Both check each shape's validity.

Usage: python3 bench/geo_files.py, with $SIGHTLINE if the program is not build/sightline
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from measure import BenchError, measure

FILE_BYTES = 100_000_000

# GEOS's own reader is the faster for shapes, but gives no properties.
PEER = """
import json, sys, shapely
features = json.load(open(sys.argv[1]))["features"]
rows = [feature["properties"] for feature in features]
coordinates = [feature["geometry"]["coordinates"] for feature in features]
shapes = (
    shapely.points(coordinates)
    if features[0]["geometry"]["type"] == "Point"
    else shapely.polygons([rings[0] for rings in coordinates])
)
print(len(rows), shapely.get_num_coordinates(shapes[shapely.is_valid(shapes)]).sum(), sep=",")
"""


def geometries(corners: int) -> Iterator[dict[str, object]]:
    random = np.random.default_rng(1)
    turns = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    directions = np.column_stack([np.cos(turns), np.sin(turns)])
    while True:
        reach = random.uniform(0.008, 0.01, (corners, 1))
        ring = (random.uniform(-80, 80, 2) + reach * directions).round(7).tolist()
        if corners == 1:
            yield {"type": "Point", "coordinates": ring[0]}
        else:
            yield {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}


def write(path: Path, corners: int) -> None:
    with path.open("w") as file:
        size = file.write('{"type": "FeatureCollection", "features": [\n')
        for n, geometry in enumerate(geometries(corners)):
            properties = {"n": n, "name": f"place {n}", "mph": 55.5, "open": True}
            feature = {"type": "Feature", "properties": properties, "geometry": geometry}
            size += file.write(",\n" * (n > 0) + json.dumps(feature))
            if size > FILE_BYTES:
                break
        file.write("\n]}\n")


def main() -> None:
    program = os.environ.get("SIGHTLINE", "build/sightline")
    print("| 100 MB of | Features | Sightline | Its memory | json and Shapely | Their memory |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "shapes.geojson"
        for name, corners in (("points", 1), ("polygons of 100 corners", 100)):
            write(path, corners)
            sql = f"CREATE TABLE t AS FROM '{path}'; SELECT count(*), sum(ST_NPoints(geom)) FROM t"
            ours = measure([program, "--threads", "1", "--format", "csv", "--no-header", "-c", sql])
            peer = measure([sys.executable, "-c", PEER, path])
            if ours.stdout != peer.stdout:
                raise BenchError(f"features and points differ: {ours.stdout} and {peer.stdout}")
            costs = [f"{run.cpu_seconds:.1f} s | {run.peak_mb:,.0f} MB" for run in (ours, peer)]
            print(f"| {name} | {int(ours.stdout.split(',')[0]):,} | {' | '.join(costs)} |")


if __name__ == "__main__":
    main()
