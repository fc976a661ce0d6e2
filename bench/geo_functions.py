"""Rows a CPU second of the planar functions, beside Shapely on the same shapes.

Usage: python3 bench/geo_functions.py, with $SIGHTLINE if the program is not build/sightline
"""

import math
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from measure import BenchError, measure

POINTS = 1_000_000
POLYGONS = 10_000
ZONES = 100


@dataclass(frozen=True)
class Case:
    name: str
    table: str
    sql: str  # a number for each row, which is summed
    peer: Callable[[], Any]
    repeats: int


def star(x: float, y: float, radius: float, corners: int) -> shapely.Polygon:
    angles = np.arange(corners) * 2 * math.pi / corners
    radii = radius * (0.8 + 0.2 * np.sin(7 * angles))
    return shapely.Polygon(np.c_[x + radii * np.cos(angles), y + radii * np.sin(angles)])


def literal(shape: shapely.Geometry) -> str:
    return f"ST_GeomFromWKB(unhex('{shape.wkb_hex}'))"


def prepare(folder: Path) -> list[Case]:
    """Writes the tables. Shapely gets its shapes built and prepared, and bare x and y if it can."""
    rng = np.random.default_rng(1)
    x, y = rng.random((2, POINTS))
    points = shapely.points(x, y)
    polygons = np.array([star(a, b, 0.05, 32) for a, b in rng.random((POLYGONS, 2))])
    zone = rng.integers(ZONES, size=POINTS)
    pq.write_table(pa.table({"x": x, "y": y, "zone": zone}), folder / "points.parquet")
    pq.write_table(
        pa.table({"n": np.arange(POLYGONS), "wkb": shapely.to_wkb(polygons)}),
        folder / "polygons.parquet",
    )
    box, area = shapely.box(0.2, 0.2, 0.7, 0.7), star(0.5, 0.5, 0.4, 1000)
    road = shapely.LineString(star(0.5, 0.5, 0.4, 20).exterior.coords[:-1])
    centre, small, zones = shapely.Point(0.5, 0.5), star(0.5, 0.5, 0.4, 32), polygons[zone]
    shapely.prepare([box, area, *polygons[:ZONES]])
    few = points[: POINTS // 10]
    return [
        Case("`ST_X(ST_Point(x, y))`", "points", "ST_X(ST_Point(x, y))",
             lambda: shapely.get_x(shapely.points(x, y)), 30),
        Case("`ST_Distance`, point to point", "points", f"ST_Distance(p, {literal(centre)})",
             lambda: shapely.distance(points, centre), 30),
        Case("`ST_Within`, a rectangle", "points", f"ST_Within(p, {literal(box)})::INT",
             lambda: shapely.contains_xy(box, x, y), 30),
        Case("`ST_Within`, a polygon of 1,000 corners", "points",
             f"ST_Within(p, {literal(area)})::INT", lambda: shapely.contains_xy(area, x, y), 5),
        Case(f"`ST_Within`, each point's own of {ZONES} zones",
             "points JOIN polygons ON zone = n", "ST_Within(p, g)::INT",
             lambda: shapely.contains_xy(zones, x, y), 5),
        Case("`ST_LineLocatePoint`, a line of 20 points", "few",
             f"ST_LineLocatePoint({literal(road)}, p)",
             lambda: shapely.line_locate_point(road, few, normalized=True), 5),
        Case("`ST_Intersects`, polygons with that of 1,000", "polygons",
             f"ST_Intersects(g, {literal(area)})::INT",
             lambda: shapely.intersects(area, polygons), 5),
        Case("`ST_Area`", "polygons", "ST_Area(g)", lambda: shapely.area(polygons), 10),
        Case("`ST_Intersection`", "polygons", f"ST_NPoints(ST_Intersection(g, {literal(small)}))",
             lambda: shapely.get_num_coordinates(shapely.intersection(polygons, small)), 2),
        Case("`ST_Buffer`", "polygons", "ST_NPoints(ST_Buffer(g, 0.01))",
             lambda: shapely.get_num_coordinates(shapely.buffer(polygons, 0.01, quad_segs=8)), 2),
    ]  # fmt: skip


def run(folder: Path, queries: str) -> tuple[float, list[str]]:
    script = folder / "script.sql"
    script.write_text(f"""SET threads = 1;
        CREATE TABLE points AS SELECT *, ST_Point(x, y) AS p FROM '{folder}/points.parquet';
        CREATE TABLE few AS FROM points LIMIT {POINTS // 10};
        CREATE TABLE polygons AS
          SELECT n, ST_GeomFromWKB(wkb) AS g FROM '{folder}/polygons.parquet'; {queries}""")
    program = os.environ.get("SIGHTLINE", "build/sightline")
    done = measure([program, "--format", "csv", "--no-header", "-f", script])
    return done.cpu_seconds, done.stdout.split()


def main() -> None:
    print("| Function | Sightline, rows a CPU second | Shapely | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = prepare(folder)
        loading = min(run(folder, "")[0] for _ in range(3))
        for case in cases:
            seconds, sums = run(folder, f"SELECT sum({case.sql}) FROM {case.table};" * case.repeats)
            peer_seconds = math.inf
            for _ in range(2):
                start = time.process_time()
                values = case.peer()
                peer_seconds = min(peer_seconds, time.process_time() - start)
            if not math.isclose(float(sums[0]), values.sum(), rel_tol=1e-9):
                raise BenchError(f"{case.name}: we sum to {sums[0]}, and Shapely to {values.sum()}")
            ours = len(values) * case.repeats / (seconds - loading)
            theirs = len(values) / peer_seconds
            rates = " | ".join(f"{float(f'{rate:.2g}'):,.0f}" for rate in (ours, theirs))
            print(f"| {case.name} | {rates} | {ours / theirs:.2g} |", flush=True)


if __name__ == "__main__":
    main()
