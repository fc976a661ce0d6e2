"""Joins through the index of shapes give the rows of the nested loop."""

import math
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import shapely

from clips import Thing
from program import quote
from serving import callers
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


def run_tagged(sightline, statements, *arguments):
    """The CSV lines of each statement that is a (tag, SQL), with its header."""
    sql = [
        f"SELECT {quote('@' + each[0])} AS tag; {each[1]}" if isinstance(each, tuple) else each
        for each in statements
    ]
    (sightline.folder / "script.sql").write_text(script(sql))
    result = sightline.run("--format", "csv", *arguments, "-f", "script.sql")
    assert (result.status, result.stderr) == (0, ""), result.stderr
    parts = re.split(r'^tag\n"?@(.*?)"?\n', result.stdout, flags=re.MULTILINE)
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
        *(
            f"INSERT INTO p VALUES {values(points[a:b])}"
            for a, b in [(40, 41), (41, 80), (80, None)]
        ),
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


SQUARES = """
    CREATE TABLE zones AS
        SELECT 'z' || i AS name, ST_MakeEnvelope(i, 0, i + 1, 1) AS shape FROM range(5) t(i);
    CREATE TABLE archive AS SELECT i AS id, i + 0.5::DOUBLE AS x FROM range(3) t(i);
    CREATE SOURCE p (ts BIGINT, x DOUBLE)"""
ON = "ON ST_Contains(shape, ST_Point(x, 0.5))"
BOW_TIE = "'POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))'"


def test_every_statement_that_runs_a_query_uses_the_index(sightline):
    join = f"SELECT * FROM archive JOIN zones {ON}"
    scalar = "(SELECT name FROM zones WHERE ST_Contains(shape, ST_Point(x, 0.5)))"
    plain = [
        f"CREATE TABLE made AS {join}",
        f"INSERT INTO made {join}",
        f"INSERT INTO made WITH unused AS (SELECT 1) {join}",
        f"COPY ({join}) TO 'out.csv'",
        "FROM outer_view",
        "SELECT v.label FROM inner_view v, outer_view WHERE v.n = 0 AND outer_view.n = 0",
    ]
    correlated = [f"UPDATE made SET name = {scalar} || '!'", f"SELECT {scalar} FROM archive"]
    first = [
        SQUARES,
        f"CREATE VIEW inner_view (n, x, label) AS {join}",
        "CREATE VIEW outer_view AS SELECT n, label FROM inner_view",
        f"PREPARE prepared AS {join}; EXECUTE prepared",
    ]
    sightline.rows(script(first), "--db", "a.db")
    statements = []
    for each in plain + correlated:
        statements += [(f"plan {each}", f"EXPLAIN (FORMAT json) {each}"), (each, each)]
    statements += [
        ("made", "SELECT * EXCLUDE shape, count(*) AS n FROM made GROUP BY ALL ORDER BY ALL"),
        ("stored", "SELECT sql FROM duckdb_views() WHERE view_name = 'inner_view'"),
        ("shadowed", "WITH zones AS (SELECT 1) FROM outer_view ORDER BY n"),
        ("name", f"SELECT json_deserialize_sql(json_serialize_sql({quote(f'SELECT {scalar}')}))"),
        "CREATE MACRO ST_Contains(a, b) AS true",
        ("macro", f"SELECT count(*) FROM archive JOIN zones {ON}"),
    ]
    found = run_tagged(sightline, statements, "--db", "a.db")
    for each in plain + correlated:
        assert uses_index(found[f"plan {each}"]), each
        assert ("DELIM" in "".join(found[f"plan {each}"])) == (each in correlated), each
    assert found["made"] == ["id,x,name,n", "0,0.5,z0!,3", "1,1.5,z1!,3", "2,2.5,z2!,3"]
    assert (sightline.folder / "out.csv").read_text().startswith("id,x,name,shape\n")
    assert sorted(found["FROM outer_view"]) == ["0,z0", "1,z1", "2,z2", "n,label"]
    assert found["shadowed"] == ["n,label", "0,z0", "1,z1", "2,z2"]
    assert "sightline" not in found["stored"][1]
    assert found[correlated[1]][0] == found["name"][1].replace("SELECT ", "", 1)
    assert found["macro"][1] == "15"


def test_a_view_sees_each_change_and_reads_its_table_only_then(program):
    def zones_at(x):
        program.rows(f"INSERT INTO p SELECT coalesce(max(ts), 0) + 1, {x} FROM p")
        return sorted(
            n for (n,) in program.rows("SELECT name FROM v WHERE ts = (SELECT max(ts) FROM p)")
        )

    def index():
        lines = [",".join(map(str, row)) for row in program.rows("EXPLAIN MATERIALIZED VIEW v")]
        found = re.search(r"on shown: (\d+) shapes?, (\d+) kept .*; read (\d+)", "".join(lines))
        return tuple(map(int, found.groups()))

    program.rows(f"""{SQUARES}; CREATE VIEW shown AS FROM zones;
        CREATE SOURCE orders (ts BIGINT, name TEXT);
        CREATE RULE adding ON orders
            DO INSERT INTO zones VALUES (NEW.name, ST_MakeEnvelope(8, 0, 9, 1));
        CREATE MATERIALIZED VIEW v AS SELECT ts, name FROM p JOIN shown {ON}""")
    assert zones_at(0.5) == ["z0"]
    program.rows("INSERT INTO archive VALUES (9, 9)")
    assert (zones_at(1.5), index()) == (["z1"], (5, 0, 1))
    program.rows("UPDATE zones SET shape = ST_MakeEnvelope(0, 0, 3, 1) WHERE name = 'z4'")
    assert (zones_at(1.5), index()) == (["z1", "z4"], (5, 4, 2))
    program.rows("DELETE FROM Zones WHERE name = 'z1'")
    assert (zones_at(1.5), index()) == (["z4"], (4, 4, 3))
    program.rows("BEGIN; UPDATE zones SET name = 'renamed' WHERE name = 'z4'; COMMIT")
    assert zones_at(1.5) == ["renamed"]
    program.rows("INSERT INTO orders VALUES (1, 'ordered')")
    assert zones_at(8.5) == ["ordered"]
    program.rows("TRUNCATE zones")
    assert zones_at(0.5) == []
    rows = program.rows(f"""CREATE SEQUENCE turns; CREATE SOURCE q (ts BIGINT, x DOUBLE);
        CREATE VIEW turning AS SELECT nextval('turns') AS n, ST_MakeEnvelope(0, 0, 1, 1) AS shape;
        CREATE MATERIALIZED VIEW w AS SELECT n FROM q JOIN turning {ON};
        INSERT INTO q VALUES (1, 0.5); INSERT INTO q VALUES (2, 0.5);
        SELECT count(DISTINCT n) FROM w""")
    assert rows == [(2,)]


def test_a_view_sees_a_file_change(sightline, program):
    file = sightline.folder / "zones.csv"
    file.write_text('name,wkt\nold,"POLYGON((0 0, 1 0, 1 1, 0 1, 0 0))"\n')
    program.rows("""CREATE SOURCE p (ts BIGINT, x DOUBLE); CREATE MATERIALIZED VIEW v AS
        SELECT name FROM p JOIN 'zones.csv' ON ST_Contains(wkt, ST_Point(x, 0.5));
        INSERT INTO p VALUES (1, 0.5); INSERT INTO p VALUES (2, 0.5)""")
    file.write_text(file.read_text().replace("old", "new"))
    rows = program.rows("INSERT INTO p VALUES (3, 0.5); FROM v ORDER BY name")
    assert rows == [("new",), ("old",), ("old",)]


def test_roles_and_other_sessions(server):
    admin, writer, reader = callers(server)
    admin.rows(f"{SQUARES}; CREATE MATERIALIZED VIEW v AS SELECT ts, name FROM p JOIN zones {ON}")
    join = f"SELECT name FROM archive JOIN zones {ON} WHERE id = 0"
    assert reader.rows(join) == [("z0",)]
    assert "sightline_spatial_index" in reader.sql(f"EXPLAIN (FORMAT json) {join}").text
    search = "SELECT sightline_search_index(ST_Point(0, 0), 0, 0, 1, 0)"
    assert (reader.sql(search).status, admin.sql(search).status) == (403, 400)
    session = writer.post("/v1/sessions", {}).json["session"]
    assert writer.rows(f"BEGIN; UPDATE zones SET name = 'new'; {join}", session=session) == [
        ("new",)
    ]
    admin.rows("INSERT INTO p VALUES (1, 0.5)")
    writer.rows("COMMIT", session=session)
    admin.rows("INSERT INTO p VALUES (2, 0.5)")
    assert reader.rows("FROM v ORDER BY ts") == [(1, "z0"), (2, "new")]


def test_a_videos_boxes_are_joined(sightline, clip):
    clip("a.mp4", things=[Thing("red", 100, 40, dx=4)], frames=20)
    query = """SELECT frame, name FROM 'a.mp4' JOIN strips ON «ST_Intersects(box, shape)»
        WHERE frame < 15 ORDER BY ALL"""
    strips = """CREATE TABLE strips AS SELECT i AS name,
        ST_MakeEnvelope(i * 20, 0, i * 20 + 2, 999) AS shape FROM range(20) t(i)"""
    ways = [("once", as_written(query)), ("loop", as_nested_loop(query))]
    found = run_tagged(sightline, [strips, *ways, ("plan", f"EXPLAIN (FORMAT json) {ways[0][1]}")])
    assert found["once"] == found["loop"]
    assert len(found["once"]) > 15
    assert uses_index(found["plan"])


def test_bad_shapes_are_named_and_errors_point_at_the_text(sightline):
    bad = f"{SQUARES}; INSERT INTO zones VALUES ('bow tie', {BOW_TIE})"
    named = "row 6 of zones (name = bow tie): the shape is not valid: self-intersection at (1 1)"
    assert named in sightline.error(f"{bad}; FROM archive JOIN zones {ON}")
    result = sightline.sql(f"""{bad};
        SELECT count(*) FROM archive JOIN zones {ON} WHERE ST_IsValid(shape);
        CREATE MATERIALIZED VIEW v AS SELECT name FROM p JOIN zones {ON};
        INSERT INTO p VALUES (1, 0.25); UPDATE zones SET shape = ST_MakeValid(shape);
        ALTER MATERIALIZED VIEW v RESUME; FROM v ORDER BY name""")
    assert named in result.stderr
    assert result.rows == [(3,), ("bow tie",), ("z0",)]
    far = "(SELECT 'swapped' AS name, ST_Point(34, -118) AS place) s"
    near = "ST_DistanceSphere(place, ST_Point(x, 0)) < 9"
    message = sightline.error(f"{SQUARES}; FROM archive JOIN {far} ON {near}")
    assert "row 1 of s (name = swapped): the latitude is -118" in message
    assert "the distance" in sightline.error(
        f"{SQUARES}; FROM archive JOIN zones ON ST_DWithin(shape, ST_Point(x, 50), -1)"
    )
    result = sightline.sql(f"{SQUARES};\nSELECT name::INTEGER FROM archive JOIN zones {ON}")
    line, caret = result.stderr.splitlines()[-2:]
    assert line[caret.index("^") :].startswith("::INTEGER")


def test_the_answers_are_shapelys_on_many_points_and_threads(sightline):
    """Enough points for each polygon to learn its cells, many of them on borders."""
    rng = random.Random(2)
    shapes = [s for s in (shapely.from_wkt(draw_shape(rng)) for _ in range(40)) if s.area]
    shapes = [s for s in shapes if s.geom_type != "GeometryCollection"]
    shapes += [shapely.reverse(shapes[0]), shapely.Point(9, 9).buffer(7, quad_segs=600)]
    shapes += [shapely.box(3, 3, 4 + i / 64, 4) for i in range(100)]  # too crowded for the grid
    side = 360
    x, y = (np.arange(side * side) // side / 16, np.arange(side * side) % side / 16)
    tests = {"ST_Contains": shapely.contains_xy, "ST_Covers": shapely.intersects_xy}
    lines = [f'{n},"{shapely.to_wkt(shape, -1)}"' for n, shape in enumerate(shapes)]
    (sightline.folder / "z.csv").write_text("\n".join(["n,wkt", *lines]))
    queries = [
        f"SELECT '{t}', n, count(*), sum(i) FROM p JOIN z ON {t}(shape, g) GROUP BY n"
        for t in tests
    ]
    rows = sightline.rows(f"""SET threads = 4;
        CREATE TABLE z AS SELECT n, wkt::GEOMETRY AS shape FROM 'z.csv';
        CREATE TABLE p AS SELECT i, ST_Point(i // {side} / 16, i % {side} / 16) AS g
            FROM range({side * side}) t(i);
        {script(queries)}
        CREATE SOURCE s (i BIGINT, g GEOMETRY) WITH (time = 'i');
        CREATE MATERIALIZED VIEW v AS {queries[1].replace("FROM p", "FROM s")};
        INSERT INTO s FROM p WHERE i < 9; INSERT INTO s FROM p WHERE i >= 9; FROM v""")
    shapely.prepare(shapes)
    expected = [
        (name, n, len(found), found.sum())
        for name, test in tests.items()
        for n, shape in enumerate(shapes)
        if len(found := np.flatnonzero(test(shape, x, y)))
    ]
    assert sorted(rows) == sorted(expected + [row for row in expected if row[0] == "ST_Covers"])
