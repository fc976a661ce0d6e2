"""Joins through the index of shapes give the rows of the nested loop."""

import math
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

import shapely

from program import quote
from stream_cases import script

SIDE = 20
FAR = "ST_Point((p.x + 350) % 360 - 180, least(p.y + 72, 90))"


def cases():
    """(query, whether it runs as a view too, whether it uses the index)"""
    heading = []
    for line in Path(__file__).with_name("spatial_joins.txt").read_text().splitlines():
        if line.startswith("["):
            heading = line.strip("[]").split()
        elif line and not line.startswith("#"):
            query = re.sub(r"\bHERE", "ST_Point(p.x, p.y)", line)
            query = query.replace("FAR", FAR)
            yield query, heading[0] == "both", heading[1] == "indexed"


def as_written(query):
    return re.sub("[«»]", "", query)


def as_nested_loop(query):
    return query.replace("«", "coalesce(").replace("»", ", NULL)")


def draw_shape(rng):
    """On whole numbers, so that borders, corners and distances often coincide."""
    x, y = rng.randrange(SIDE), rng.randrange(SIDE)

    def near(count):
        return [(x + rng.randint(-4, 4), y + rng.randint(-4, 4)) for _ in range(count)]

    box = shapely.box(x, y, x + rng.randint(3, 6), y + rng.randint(3, 6))
    hull = shapely.MultiPoint(near(7)).convex_hull
    angles = [math.tau * i / 40 for i in range(40)]
    rays = [(a, rng.uniform(1, 5)) for a in angles]
    makers = [
        lambda: box,
        lambda: hull,
        lambda: shapely.Polygon([(x + r * math.cos(a), y + r * math.sin(a)) for a, r in rays]),
        lambda: box.difference(shapely.box(x + 1, y + 1, x + 2, y + 2)),
        lambda: box.union(shapely.box(x - 4, y - 4, x - 1, y)),
        lambda: shapely.LineString([(x + 5, y), *near(3)]),
        lambda: shapely.LineString([(x, y), (x, y)]),
        lambda: shapely.Point(x, y),
        lambda: shapely.MultiPoint(near(3)),
        lambda: shapely.GeometryCollection([box, shapely.LineString([(x - 5, y), (x, y - 2)])]),
    ]
    return rng.choice(makers)().wkt


def moved_far(wkt):
    """Polygons become their boxes, which stay valid when their edges curve."""
    shape = shapely.from_wkt(wkt)
    shape = shape.envelope if shape.area else shape

    def move(x, y):
        return (x + 350) % 360 - 180, y + 62

    return shapely.transform(shape, move, interleaved=False).wkt


def values(rows):
    def cell(value):
        return "NULL" if value is None else quote(value) if isinstance(value, str) else str(value)

    return ", ".join(f"({', '.join(map(cell, row))})" for row in rows)


def draw_data(seed):
    """The statements that make the tables, and the rows of the stream."""
    rng = random.Random(seed)
    odd = [None, "POLYGON EMPTY", "POINT EMPTY", "GEOMETRYCOLLECTION EMPTY"]
    shapes = [draw_shape(rng) for _ in range(30)]
    shapes += odd + shapes[:2]
    zones = [
        (f"z{i}", rng.choice([0, 1, 2, None]), rng.choice([0, 0.25, 0.5, 1, 2, None]), shape)
        for i, shape in enumerate(shapes)
    ]
    marks = [(i, f"POINT({rng.randrange(SIDE)} {rng.randrange(SIDE)})") for i in range(25)]
    points = []
    for i in range(120):
        x, y = (rng.randrange(2 * SIDE) / 2 if i % 2 else rng.uniform(-3, SIDE) for _ in "xy")
        shape = rng.choice(shapes) if i % 5 == 0 else draw_shape(rng)
        reach = rng.choice([0, 0.5, 1, 3, None])
        points.append((i, i, rng.randrange(3), None if i % 31 == 7 else x, y, reach, shape))
    points += [(120 + i, *point[1:]) for i, point in enumerate(points[:4])]
    far = [(name, w, shape and moved_far(shape)) for name, _, w, shape in zones]
    far += [("cap", 1, "POLYGON((0 88, 120 88, -120 88, 0 88))")]
    ports = [(mark, moved_far(place)) for mark, place in marks]
    tables = [
        "CREATE TABLE far (name TEXT, w DOUBLE, area GEOGRAPHY)",
        f"INSERT INTO far VALUES {values(far)}",
        "CREATE TABLE ports (mark INTEGER, place GEOGRAPHY)",
        f"INSERT INTO ports VALUES {values(ports)}",
        "CREATE TABLE z (name TEXT, class INTEGER, w DOUBLE, shape GEOMETRY)",
        f"INSERT INTO z VALUES {values([*zones, zones[0]])}",
        "CREATE VIEW zv AS FROM z",
        "COPY z TO 'z.parquet'",
        "CREATE TABLE marks (mark INTEGER, place GEOMETRY)",
        f"INSERT INTO marks VALUES {values(marks)}",
        "CREATE SOURCE p (ts BIGINT, id INTEGER, kind INTEGER, x DOUBLE, y DOUBLE, r DOUBLE,"
        " g GEOMETRY) WITH (time = 'ts')",
    ]
    return tables, points


def run_tagged(sightline, statements):
    """The CSV lines of each statement that is a (tag, SQL), with its header."""
    sql = [
        f"SELECT '@{each[0]}' AS tag; {each[1]}" if isinstance(each, tuple) else each
        for each in statements
    ]
    (sightline.folder / "script.sql").write_text(script(sql))
    result = sightline.run("--format", "csv", "-f", "script.sql")
    assert (result.status, result.stderr) == (0, ""), result.stderr
    parts = re.split(r"^tag\n@(.*)\n", result.stdout, flags=re.MULTILINE)
    return defaultdict(list, zip(parts[1::2], map(str.splitlines, parts[2::2]), strict=True))


def uses_index(plan):
    return any(re.search("spatial.index", line) for line in plan)


def test_indexed_joins_give_the_rows_and_columns_of_the_nested_loop(sightline):
    tables, points = draw_data(1)
    every = list(enumerate(cases()))
    views = [(i, as_written(query)) for i, (query, is_view, _) in every if is_view]
    statements = [
        *tables,
        f"INSERT INTO p VALUES {values(points[:40])}",
        *(f"CREATE MATERIALIZED VIEW v{i} AS {query}" for i, query in views),
        *(f"INSERT INTO p VALUES {values(points[a:b])}" for a, b in [(40, 41), (41, 80), (80, None)]),
        *((f"view {i}", f"FROM v{i}") for i, _ in views),
        *((f"view plan {i}", f"EXPLAIN MATERIALIZED VIEW v{i}") for i, _ in views),
    ]
    for i, (query, _, _) in every:
        statements += [
            (f"once {i}", as_written(query)),
            (f"loop {i}", as_nested_loop(query)),
            (f"once plan {i}", f"EXPLAIN (FORMAT json) {as_written(query)}"),
        ]
    statements.append(("loop plan", f"EXPLAIN (FORMAT json) {as_nested_loop(every[0][1][0])}"))
    found = run_tagged(sightline, statements)
    assert not uses_index(found["loop plan"])
    faults = []
    for i, (query, is_view, is_indexed) in every:
        header, *expected = found[f"loop {i}"]
        if not expected:
            faults.append(f"no rows to compare: {query}")
        for way in ["once", "view"][: 1 + is_view]:
            names, *rows = found[f"{way} {i}"]
            if names != header and "COALESCE" not in header:
                faults.append(f"{way}, columns {names}: {query}")
            if Counter(rows) != Counter(expected):
                odd = (Counter(rows) - Counter(expected), Counter(expected) - Counter(rows))
                faults.append(f"{way}, extra and missing {[list(o)[:2] for o in odd]}: {query}")
            if uses_index(found[f"{way} plan {i}"]) != is_indexed:
                faults.append(f"{way}, {'no' if is_indexed else 'an'} index: {query}")
    assert not faults, "\n".join(faults)
