"""Reports per CPU second through geofences and k-nearest queries, beside Shapely and SciPy.

Usage: python3 bench/geo_moving.py, with $SIGHTLINE if the program is not build/sightline
"""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from measure import measure

Numbers = NDArray[np.int64]
Reals = NDArray[np.float64]

OBJECTS = 100_000
FENCES = 10_000
CORNERS = 24
K = 3
RADIUS = 6_371_008.7714
WEST, SOUTH, SIDE = -118.7, 33.7, 0.8  # degrees
PRIME = 1_000_003
SMALL_STEPS, SMALL_STEP_ROWS = 300, 10

POINT = "ts, ST_Point(x, y)"
NEAR = f"{POINT}, partition_by := id, k := {K}"


@dataclass(frozen=True)
class Reports:
    """In order of time. All objects report at time 0."""

    ts: Numbers
    id: Numbers
    x: Reals
    y: Reals

    def vectors(self, rows: slice) -> Reals:
        around, up = np.radians(self.x[rows]), np.radians(self.y[rows])
        return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], 1)

    def beats(self) -> list[slice]:
        bounds = np.searchsorted(self.ts, np.arange(self.ts[-1] + 2))
        return [slice(bounds[i], bounds[i + 1]) for i in range(len(bounds) - 1)]


def traffic(beats: int, reporting: int) -> Reports:
    """Objects that each move about 100 m between their reports."""
    rng = np.random.default_rng(7)
    places = rng.uniform(0, SIDE, (OBJECTS, 2)) + np.array([WEST, SOUTH])
    parts = []
    for beat in range(beats):
        ids = rng.permutation(OBJECTS)[: reporting if beat else OBJECTS]
        places[ids] += rng.normal(0, 0.0007, (len(ids), 2))
        parts.append((np.full(len(ids), beat), ids, places[ids, 0], places[ids, 1]))
    return Reports(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def stars() -> NDArray[np.object_]:
    """Concave fences, some of which overlap. About half of all reports are in one."""
    rng = np.random.default_rng(8)
    centres = rng.uniform(0, SIDE, (FENCES, 1, 2)) + np.array([WEST, SOUTH])
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    rays = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    fences: NDArray[np.object_] = shapely.polygons(
        centres + rays * rng.uniform(0.002, 0.005, (FENCES, CORNERS, 1))
    )
    return fences


def digest(ts: Numbers | int, a: Numbers, b: Numbers, detail: Numbers | int) -> Numbers:
    """The count of some rows, and a sum that depends on each of their values."""
    mixed = ((ts * 7919 + a) * 104_729 + b) % PRIME * (detail + 1)
    return np.array([len(a), mixed.sum()])


def digest_sql(a: str, b: str, detail: str) -> str:
    return f"count(*), sum(((ts * 7919 + {a}) * 104729 + {b}) % {PRIME} * ({detail} + 1))"


def shapely_events(reports: Reports, fences: NDArray[np.object_]) -> Numbers:
    """Every object reports at every beat, so a beat's pairs can be compared with the last's."""
    tree = shapely.STRtree(fences)
    shapely.prepare(fences)
    total, before = np.zeros(2, np.int64), np.zeros(0, np.int64)
    for now, beat in enumerate(reports.beats()):
        x, y = reports.x[beat], reports.y[beat]
        # Faster than a predicate in the query, which would prepare the points.
        row, fence = tree.query(shapely.points(x, y))
        holds = shapely.intersects_xy(fences[fence], x[row], y[row])
        pairs = reports.id[beat][row[holds]] * FENCES + fence[holds]
        for enters, (new, old) in enumerate([(before, pairs), (pairs, before)]):
            changed = np.setdiff1d(new, old, assume_unique=True)
            total += digest(now, changed // FENCES, changed % FENCES, enters)
        before = pairs
    return total


def scipy_nearest(reports: Reports, places: int, changes: bool) -> Numbers:
    """For the spots of the first `places` reports, or if that is OBJECTS for each object.
    It builds a tree of unit vectors at each beat, since a cKDTree cannot change."""
    vectors = np.zeros((OBJECTS, 3))
    total, before = np.zeros(2, np.int64), np.zeros((places, K), np.int64) - 1
    asking = np.repeat(np.arange(places), K).reshape(places, K)
    depots = reports.vectors(slice(places))
    for now, beat in enumerate(reports.beats()):
        vectors[reports.id[beat]] = reports.vectors(beat)
        tree = cKDTree(vectors, balanced_tree=False, compact_nodes=False)
        if places == OBJECTS:
            # In the tree's own order, which suits the cache.
            chords, found = np.zeros((places, K)), np.zeros((places, K), np.int64)
            chords[tree.indices], found[tree.indices] = tree.query(
                vectors[tree.indices], range(2, K + 2)
            )
        else:
            chords, found = tree.query(depots, K)
        metres = 2 * RADIUS * np.arcsin(chords / 2)
        if not changes:
            total += digest(
                now, asking.ravel(), found.ravel(), np.tile(np.arange(1, K + 1), places)
            )
        for enters, (new, old) in enumerate([(before, found), (found, before)] * changes):
            changed = (new[:, :, None] != old[:, None, :]).all(axis=2) & (new >= 0)
            total += digest(now, asking[changed], new[changed], enters)
        before = found
    if not np.isfinite(metres).all():
        raise SystemExit("a place has too few neighbours")
    return total


@dataclass(frozen=True)
class Case:
    title: str
    reports: Reports
    call: str  # with {} for the relation
    digest: str
    peer_name: str
    peer: Callable[[Reports], Numbers]


def cost(folder: Path, script: str) -> tuple[float, str]:
    """The CPU time of a script, and its last line of output."""
    path = folder / "script.sql"
    path.write_text(
        f"""SET threads = 1;
        CREATE TABLE reports AS FROM '{folder}/reports.parquet';
        CREATE TABLE fences AS SELECT name, ST_GeomFromWKB(wkb) AS shape
          FROM '{folder}/fences.parquet';
        CREATE TABLE depots AS SELECT rowid AS name, ST_Point(x, y) AS shape
          FROM reports LIMIT 1000;
        CREATE SOURCE live (ts BIGINT, id BIGINT, x DOUBLE, y DOUBLE);
        {script}"""
    )
    run = measure([os.environ.get("SIGHTLINE", "build/sightline"), "--format", "csv", "-f", path])
    return run.cpu_seconds, "".join(run.stdout.splitlines()[-1:])


def small_step_ms(folder: Path, case: Case) -> float:
    """What a view adds to an INSERT of a few rows, once it knows all objects."""
    reports = case.reports
    first = "INSERT INTO live FROM reports WHERE ts = 0; ALTER SOURCE live ADVANCE TO 1;"
    view = f"CREATE MATERIALIZED VIEW v AS FROM {case.call.format('live')};"
    steps = "".join(
        "INSERT INTO live VALUES "
        + ", ".join(
            f"({1 + step}, {reports.id[i]}, {reports.x[i]}, {reports.y[i]})"
            for i in range(OBJECTS + step * SMALL_STEP_ROWS, OBJECTS + (step + 1) * SMALL_STEP_ROWS)
        )
        + ";"
        for step in range(SMALL_STEPS)
    )
    with_view = cost(folder, view + first + steps)[0] - cost(folder, view + first)[0]
    without = cost(folder, first + steps)[0] - cost(folder, first)[0]
    return 1000 * (with_view - without) / SMALL_STEPS


def row(folder: Path, case: Case) -> str:
    reports = case.reports
    pq.write_table(pa.table(vars(reports)), folder / "reports.parquet")
    started = time.process_time()
    expected = ",".join(map(str, case.peer(reports)))
    peer_seconds = time.process_time() - started
    beats = len(reports.beats())
    feed = "".join(f"INSERT INTO live FROM reports WHERE ts = {now};" for now in range(beats))
    feed += f"ALTER SOURCE live ADVANCE TO {beats};"
    view = f"CREATE MATERIALIZED VIEW v AS FROM {case.call.format('live')};"
    rates = []
    for idle, script in [
        ("", f"SELECT {case.digest} FROM {case.call.format('reports')} WHERE ts < {beats};"),
        (feed, f"{view} {feed} SELECT {case.digest} FROM v;"),
    ]:
        seconds, answer = cost(folder, script)
        if answer != expected:
            raise SystemExit(f"{case.title}: Sightline gives {answer}, and the peer {expected}")
        rates.append(len(reports.ts) / (seconds - cost(folder, idle)[0]))
    step = "" if "every" in case.call else f"{small_step_ms(folder, case):.1f}"
    return (
        f"| {case.title} | {len(reports.ts):,} | {int(expected.split(',')[0]):,}"
        f" | {rates[0]:,.0f} | {rates[1]:,.0f} | {len(reports.ts) / peer_seconds:,.0f},"
        f" {case.peer_name} | {step} |"
    )


def cases(fences: NDArray[np.object_]) -> list[Case]:
    few, enters = traffic(100, OBJECTS // 100), "(event = 'enter')::INT"
    return [
        Case(
            f"`geofence`, {FENCES:,} fences; all report at each beat",
            traffic(10, OBJECTS),
            f"geofence({{}}, {POINT}, fences, partition_by := id)",
            digest_sql("id", "fence::BIGINT", enters),
            "Shapely",
            lambda reports: shapely_events(reports, fences),
        ),
        Case(
            f"`nearby`, each object's {K} nearest; all report at each beat",
            traffic(5, OBJECTS),
            f"nearby({{}}, {NEAR}, gap := 1, every := 1)",
            digest_sql("place.id", "object.id", "rank"),
            "cKDTree",
            lambda reports: scipy_nearest(reports, OBJECTS, changes=False),
        ),
        Case(
            f"`nearby_changes`, each object's {K} nearest; 1% report at each beat",
            few,
            f"nearby_changes({{}}, {NEAR}, gap := 1000)",
            digest_sql("place.id", "object.id", enters),
            "cKDTree",
            lambda reports: scipy_nearest(reports, OBJECTS, changes=True),
        ),
        Case(
            f"`nearby`, the {K} nearest to 1,000 places; 1% report at each beat",
            few,
            f"nearby({{}}, {NEAR}, gap := 1000, every := 1, places := depots)",
            digest_sql("place.name", "object.id", "rank"),
            "cKDTree",
            lambda reports: scipy_nearest(reports, 1000, changes=False),
        ),
    ]


def main() -> None:
    print(
        f"| {OBJECTS:,} objects | Reports | Rows | One-shot, reports a CPU second | View | Peer"
        f" | A step of {SMALL_STEP_ROWS} reports, ms |\n|---|---|---|---|---|---|---|"
    )
    fences = stars()
    with tempfile.TemporaryDirectory() as folder:
        table = pa.table({"name": np.arange(FENCES), "wkb": shapely.to_wkb(fences)})
        pq.write_table(table, Path(folder, "fences.parquet"))
        for case in cases(fences):
            print(row(Path(folder), case), flush=True)


if __name__ == "__main__":
    main()
