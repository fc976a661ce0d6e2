"""Points against 10,000 polygons, beside Shapely's STRtree: CPU time, and that the pairs agree.

Usage: python3 bench/geo_polygons.py [--points N]
"""

import argparse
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
from numpy.typing import NDArray

from harness import sql_string
from measure import BenchError
from session import Session, opened

PROGRAM = os.environ.get("SIGHTLINE", str(Path(__file__).parents[1] / "build" / "sightline"))
POLYGONS = 10_000
WEST, SOUTH = -119.0, 33.5  # of a square of one degree
TRIAL_POINTS = 400_000
STEP_POINTS = 5
STEPS = 1000
EDITS = 30
JOIN = "JOIN zones z ON ST_Contains(z.shape, ST_Point(p.lon, p.lat))"

Floats = NDArray[np.float64]
Shapes = NDArray[Any]
Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]  # the numbers of points, and of polygons


def districts(random: np.random.Generator, count: int) -> tuple[Shapes, Floats]:
    """A tiling with winding borders, and points spread evenly over it."""
    square = shapely.box(0, 0, 1, 1)
    seeds = shapely.multipoints(random.random((POLYGONS, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=square))
    cells = shapely.segmentize(shapely.intersection(cells, square), 0.001)

    def wind(xy: Floats) -> Floats:
        x = xy[:, 0] + 0.0005 * np.sin(xy[:, 1] * 1100)
        return np.column_stack([x, xy[:, 1] + 0.0005 * np.sin(x * 900)])

    winding = shapely.transform(cells, wind)
    return np.where(shapely.is_valid(winding), winding, cells), random.random((count, 2))


def fences(random: np.random.Generator, count: int) -> tuple[Shapes, Floats]:
    """Ragged shapes of many sizes that overlap. Half of them, and of the points, are in towns."""
    towns = random.random((20, 2))

    def scatter(size: int) -> Floats:
        near = towns[random.integers(len(towns), size=size)] + random.normal(0, 0.04, (size, 2))
        return np.where(random.random((size, 1)) < 0.5, near, random.random((size, 2)))

    def fence(centre: Floats) -> Any:
        corners = int(random.integers(8, 80))
        angles = (np.arange(corners) + random.random(corners) * 0.8) * 2 * np.pi / corners
        lobes = 1 + 0.3 * np.sin(angles * random.integers(2, 6) + random.random() * 7)
        radii = random.lognormal(np.log(0.003), 0.6) * lobes * random.uniform(0.9, 1.1, corners)
        return shapely.Polygon(centre + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)])

    return np.array([fence(centre) for centre in scatter(POLYGONS)]), scatter(count)


class Peer:
    """Shapely's ways to the pairs. Its points and polygons are made before the clock starts."""

    def __init__(self, polygons: Shapes) -> None:
        self.polygons = polygons
        self.tree = shapely.STRtree(polygons)
        shapely.prepare(polygons)

    def confirm(self, xy: Floats, point: NDArray[np.intp], polygon: NDArray[np.intp]) -> Pairs:
        inside = shapely.contains_xy(self.polygons[polygon], xy[point, 0], xy[point, 1])
        return point[inside], polygon[inside]

    def tree_of_polygons(self, points: Shapes, _: Floats) -> Pairs:
        point, polygon = self.tree.query(points, predicate="within")
        return point, polygon

    def tree_of_polygons_then_contains_xy(self, points: Shapes, xy: Floats) -> Pairs:
        return self.confirm(xy, *self.tree.query(points))

    def tree_of_points(self, points: Shapes, _: Floats) -> Pairs:
        polygon, point = shapely.STRtree(points).query(self.polygons, predicate="contains")
        return point, polygon

    def tree_of_points_then_contains_xy(self, points: Shapes, xy: Floats) -> Pairs:
        polygon, point = shapely.STRtree(points).query(self.polygons)
        return self.confirm(xy, point, polygon)


Way = Callable[[Peer, Shapes, Floats], Pairs]
WAYS: list[Way] = [
    Peer.tree_of_polygons,
    Peer.tree_of_polygons_then_contains_xy,
    Peer.tree_of_points,
    Peer.tree_of_points_then_contains_xy,
]


@dataclass(frozen=True)
class Timing:
    cpu_seconds: float
    pairs: NDArray[np.intp]  # each as one number, in order
    name: str = ""


def time_peer(way: Way, batch: int, polygons: Shapes, points: Shapes, xy: Floats) -> Timing:
    unprepared = shapely.from_wkb(shapely.to_wkb(polygons))
    starts = range(0, len(points), batch)
    began = time.process_time()
    peer = Peer(unprepared)
    found = [way(peer, points[at : at + batch], xy[at : at + batch]) for at in starts]
    cpu_seconds = time.process_time() - began
    pairs = [(at + p) * POLYGONS + z for at, (p, z) in zip(starts, found, strict=True)]
    name = f"{way.__name__.replace('_', ' ').replace('contains xy', '`contains_xy`')}"
    return Timing(cpu_seconds, np.sort(np.concatenate(pairs)), f"{name}, {batch:,} at a time")


def fastest_peer(polygons: Shapes, xy: Floats) -> Timing:
    """The best way on a sample then takes all the points, at once and in batches."""
    points = shapely.points(xy)
    few = slice(TRIAL_POINTS)
    best = min(
        WAYS, key=lambda w: time_peer(w, TRIAL_POINTS, polygons, points[few], xy[few]).cpu_seconds
    )
    runs = [time_peer(best, batch, polygons, points, xy) for batch in (TRIAL_POINTS, len(xy))]
    return min(runs, key=lambda run: run.cpu_seconds)


def cpu_of(session: Session, *statements: str) -> float:
    began = session.cpu_seconds()
    for statement in statements:
        session.run(statement)
    return session.cpu_seconds() - began


def time_pairs(session: Session, statement: str, table: str, folder: Path) -> Timing:
    cpu_seconds = cpu_of(session, statement)
    path = folder / "pairs.parquet"
    session.run(f"COPY (SELECT id * {POLYGONS} + zone AS pair FROM {table}) TO {sql_string(path)}")
    return Timing(cpu_seconds, np.sort(pq.read_table(path)["pair"].to_numpy()))


def time_steps(session: Session, xy: Floats) -> tuple[float, float]:
    """The milliseconds that the view adds to an INSERT of a few rows, and to one after an edit."""

    def steps(source: str, first: int) -> list[str]:
        rows = [f"({len(xy)}, {x}, {y})" for x, y in xy[first : first + STEPS * STEP_POINTS]]
        return [
            f"INSERT INTO {source} VALUES {', '.join(rows[at : at + STEP_POINTS])}"
            for at in range(0, len(rows), STEP_POINTS)
        ]

    def with_edits(source: str) -> list[str]:
        edit = "UPDATE zones SET shape = ST_Translate(shape, 0.0001, 0) WHERE zone ="
        return [f"{edit} {i}; {step}" for i, step in enumerate(steps(source, 0)[:EDITS])]

    quiet = cpu_of(session, *steps("positions", 0)) - cpu_of(session, *steps("unread", 0))
    edited = cpu_of(session, *with_edits("positions")) - cpu_of(session, *with_edits("unread"))
    return 1000 * quiet / STEPS, 1000 * edited / EDITS


def compare(name: str, polygons: Shapes, xy: Floats, folder: Path) -> tuple[str, str]:
    """A row of each table."""
    zones, points = folder / "zones.parquet", folder / "points.parquet"
    pq.write_table(pa.table({"zone": np.arange(POLYGONS), "wkb": shapely.to_wkb(polygons)}), zones)
    pq.write_table(pa.table({"id": np.arange(len(xy)), "lon": xy[:, 0], "lat": xy[:, 1]}), points)
    peer = fastest_peer(polygons, xy)
    with opened(PROGRAM, folder) as session:
        session.run(f"""
            CREATE TABLE zones AS
                SELECT zone, ST_GeomFromWKB(wkb) AS shape FROM {sql_string(zones)};
            CREATE TABLE archive AS FROM {sql_string(points)};
            CREATE SOURCE positions (id BIGINT, lon DOUBLE, lat DOUBLE) WITH (time = 'id');
            CREATE SOURCE unread (id BIGINT, lon DOUBLE, lat DOUBLE) WITH (time = 'id');
            CREATE MATERIALIZED VIEW live AS SELECT id, zone FROM positions p {JOIN}""")
        query = f"CREATE TABLE once AS SELECT id, zone FROM archive p {JOIN}"
        once = time_pairs(session, query, "once", folder)
        stored = cpu_of(session, "INSERT INTO unread FROM archive")
        live = time_pairs(session, "INSERT INTO positions FROM archive", "live", folder)
        added = Timing(live.cpu_seconds - stored, live.pairs)
        step_ms, edit_ms = time_steps(session, xy)
        if messages := session.messages():
            raise BenchError(f"Sightline warned:\n{messages}")
    if not (np.array_equal(once.pairs, peer.pairs) and np.array_equal(live.pairs, peer.pairs)):
        raise BenchError(f"Sightline and Shapely found different pairs in the {name}")

    def rate(timing: Timing) -> str:
        return f"{len(xy) / timing.cpu_seconds / 1e6:.2f}M"

    def versus(timing: Timing) -> str:
        return f"{rate(timing)} ({peer.cpu_seconds / timing.cpu_seconds:.1f}x)"

    vertices = shapely.get_num_coordinates(polygons).mean()
    return (
        f"| {name} | {vertices:.0f} | {len(peer.pairs):,} | {versus(once)} | {versus(added)} "
        f"| {versus(live)} | {rate(peer)} | {peer.name} |",
        f"| {name} | {step_ms:.2f} | {edit_ms:.0f} |",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=5_000_000)
    count = parser.parse_args().points
    corner = np.array([WEST, SOUTH])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for layout in (districts, fences):
            polygons, xy = layout(np.random.default_rng(1), count)
            polygons = shapely.transform(polygons, lambda places: places + corner)
            rows.append(compare(layout.__name__, polygons, xy + corner, Path(folder)))
    print(f"## Points against polygons\n\nPoints per CPU second, of {count:,}:\n")
    print("| Layout | Vertices | Pairs | One-shot | View | View and source | Shapely | By |")
    print("|---|---|---|---|---|---|---|---|", *(row[0] for row in rows), sep="\n")
    print(f"\nCPU milliseconds that the view adds to a step of {STEP_POINTS} points:\n")
    print("| Layout | Shapes unchanged | After an `UPDATE` of one |")
    print("|---|---|---|", *(row[1] for row in rows), sep="\n")


if __name__ == "__main__":
    main()
