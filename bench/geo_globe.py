"""Rows per CPU second of the functions in metres, beside NumPy where it has a way to do the same.

Usage: python3 bench/geo_globe.py, with $SIGHTLINE if the program is not build/sightline
"""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from scene_relations import cost

Numbers = NDArray[np.float64]

RADIUS = 6371008.771415
CENTRE = (-118.25, 34.05)
ROAD = np.array([(-118.7 + i / 1000, 34 + 0.2 * np.sin(i / 60)) for i in range(1000)])
TURNS = np.linspace(0, 2 * np.pi, 1001)[[*range(1000), 0]]
DISTRICT = CENTRE + np.c_[np.cos(TURNS), np.sin(TURNS)] * (0.3 + 0.05 * np.sin(9 * TURNS))[:, None]
POINTS = 200_000


def places() -> Numbers:
    """The same as in the table `places`."""
    i = np.arange(POINTS)
    return np.stack([-118.75 + i * 7919 % 100003 / 100003, 33.55 + i * 104729 % 99991 / 99991])


def listed(points: Numbers) -> str:
    return ", ".join(f"{x} {y}" for x, y in points)


SET_UP = f"""
    SET threads = 1;
    CREATE TABLE places AS SELECT p, p::GEOGRAPHY AS g FROM (
      SELECT ST_Point(-118.75 + i * 7919 % 100003 / 100003, 33.55 + i * 104729 % 99991 / 99991) AS p
      FROM range({POINTS}) t(i));
    SET VARIABLE centre = 'POINT({CENTRE[0]} {CENTRE[1]})';
    SET VARIABLE road = 'LINESTRING({listed(ROAD)})';
    SET VARIABLE district = 'POLYGON(({listed(DISTRICT)}))';
"""


def haversine(points: Numbers) -> float:
    (x, y), (x0, y0) = np.radians(points), np.radians(CENTRE)
    h = np.sin((y - y0) / 2) ** 2 + np.cos(y) * np.cos(y0) * np.sin((x - x0) / 2) ** 2
    return float(2 * RADIUS * np.arcsin(np.sqrt(h)).sum())


def vectors(points: Numbers) -> Numbers:
    x, y = np.radians(points)
    return np.stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)], axis=1)


def to_road(points: Numbers) -> float:
    """Every edge against every point, as products of matrices."""
    corners = vectors(ROAD.T)
    normals = np.cross(corners[:-1], corners[1:] - corners[:-1])
    normals /= np.linalg.norm(normals, axis=1)[:, None]
    starts, ends = np.cross(normals, corners[:-1]), np.cross(normals, corners[1:])
    total = 0.0
    for part in np.array_split(vectors(points), points.shape[1] // 64):
        is_beside = (part @ starts.T > 0) & (part @ ends.T < 0)
        across = np.arcsin(np.where(is_beside, np.abs(part @ normals.T), 1).min(axis=1))
        total += np.minimum(across, np.arccos((part @ corners.T).max(axis=1))).sum()
    return RADIUS * total


def shape(name: str, kind: str = "GEOGRAPHY") -> str:
    return f"getvariable('{name}')::{kind}"


CASES: list[tuple[str, str, int, Callable[[Numbers], float] | None]] = [
    (
        "`ST_DistanceSphere`, two points",
        f"ST_DistanceSphere(p, {shape('centre', 'GEOMETRY')})",
        10_000_000,
        haversine,
    ),
    (
        "`ST_DistanceSphere`, to a road of 1,000 vertices",
        f"ST_DistanceSphere(p, {shape('road', 'GEOMETRY')})",
        200_000,
        to_road,
    ),
    ("`ST_Distance`, two points", f"ST_Distance(g, {shape('centre')})", 1_000_000, None),
    ("`ST_Distance`, to the road", f"ST_Distance(g, {shape('road')})", 50_000, None),
    ("`ST_DWithin`, two points", f"ST_DWithin(g, {shape('centre')}, 20000)::INT", 10_000_000, None),
    (
        "`ST_DWithin`, 100 m of the road",
        f"ST_DWithin(g, {shape('road')}, 100)::INT",
        2_000_000,
        None,
    ),
    (
        "`ST_Covers`, a polygon of 1,000 vertices",
        f"ST_Covers({shape('district')}, g)::INT",
        2_000_000,
        None,
    ),
    ("`ST_Buffer`, round a point", "octet_length(ST_AsWKB(ST_Buffer(g, 500)))", 20_000, None),
    ("`ST_Transform`, to UTM", "ST_X(ST_Transform(p, 4326, 32611))", 2_000_000, None),
]


def row(
    name: str, expression: str, count: int, peer: Callable[[Numbers], float] | None, idle: float
) -> str:
    runs = max(count // POINTS, 1)
    query = f"SELECT sum({expression}) FROM places WHERE rowid < {count};"
    seconds, answer = min(cost(SET_UP + query * runs) for _ in range(2))
    beside = ""
    if peer:
        points = places()
        start = time.process_time()
        total = sum(peer(points) for _ in range(runs)) / runs
        beside = f"{count / (time.process_time() - start):,.0f}"
        if abs(float(answer) / total - 1) > 1e-7:
            raise SystemExit(f"{name} sums to {answer}, and NumPy's to {total}")
    return f"| {name} | {count / (seconds - idle):,.0f} | {beside} |"


def main() -> None:
    idle = min(cost(SET_UP)[0] for _ in range(3))
    print("| Function | Rows per CPU second | NumPy |\n|---|---|---|")
    for case in CASES:
        print(row(*case, idle), flush=True)


if __name__ == "__main__":
    main()
