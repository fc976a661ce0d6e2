"""Shapes in a database file, where DuckDB 1.5.1 has faults that we work round."""

import pytest

from serving import callers

KINDS = [
    "POINT (1 2)",
    "POINT EMPTY",
    "POINT Z (1 2 3)",
    "POINT M (1 2 3)",
    "LINESTRING ZM (1 2 3 4, 5 6 7 8)",
    "POLYGON EMPTY",
    "MULTIPOINT (EMPTY, 1 2)",
    "GEOMETRYCOLLECTION (POINT (1 2), GEOMETRYCOLLECTION (LINESTRING EMPTY))",
    None,
]
ROWS = ", ".join(f"({n}, {repr(wkt) if wkt else 'NULL'}::GEOMETRY)" for n, wkt in enumerate(KINDS))
NEAR = "ST_MakeEnvelope(0, 0, 9, 9)"


def counts(table):
    """Each in a query of its own, where DuckDB would answer it from statistics."""
    conditions = ["g IS NULL", "g IS NOT NULL", f"g && {NEAR}", f"ST_Intersects_Extent({NEAR}, g)"]
    queries = [f"(SELECT count(*) FROM {table} WHERE {each})" for each in conditions]
    return f"SELECT {', '.join(queries)}, (SELECT count(g) FROM {table});"


def test_many_shapes_of_one_type_can_be_changed(sightline):
    sightline.rows(
        """CREATE TABLE t AS SELECT n, ST_Point(n, 1) AS g, ST_MakeEnvelope(0, 0, n, 1) AS box
           FROM range(31000) r(n)""",
        *("--db", "s.db"),
    )
    sightline.rows("DELETE FROM t WHERE n = 0; CHECKPOINT", "--db", "s.db")
    sightline.rows("UPDATE t SET g = box, box = g WHERE n = 2", "--db", "s.db")
    assert sightline.rows(
        "SELECT (SELECT count(*) FROM t), ST_Area(g), box FROM t WHERE n = 2",
        *("--db", "s.db"),
    ) == [(30999, 2, "POINT (2 1)")]


def test_a_change_to_another_column_leaves_shapes_alone(sightline):
    script = f"""CREATE TABLE t AS FROM (VALUES {ROWS}) v(n, g); CHECKPOINT;
        UPDATE t SET n = n + 1; CHECKPOINT; {counts("t")}"""
    assert sightline.rows(script) == sightline.rows(script, "--db", "s.db") == [(1, 8, 6, 6, 8)]
    assert sightline.rows(f"{counts('t')} SELECT g FROM t ORDER BY n", "--db", "s.db") == [
        (1, 8, 6, 6, 8),
        *((wkt,) for wkt in KINDS),
    ]


@pytest.mark.parametrize("path", [":memory:", "s.db"])
def test_envelopes_meet_after_updates(sightline, path):
    assert sightline.rows(
        f"""CREATE TABLE t AS SELECT n, ST_Point(100 + n, 100) AS g FROM range(3) r(n);
        UPDATE t SET g = ST_Point(1, 1) WHERE n = 0; {counts("t")}
        CREATE TABLE u AS FROM (VALUES {ROWS}) v(n, g); {counts("u")}
        SELECT [1, 2] && [2]""",
        *("--db", path),
    ) == [(0, 3, 1, 1, 3), (1, 8, 6, 6, 8), (True,)]


def test_sources_and_views_keep_every_kind(sightline):
    long_line = "ST_Segmentize('LINESTRING(20 20, 20 30)', 0.0001)"
    setting = "SELECT current_setting('disabled_optimizers');"
    assert sightline.rows(
        f"""CREATE TABLE plain (n INTEGER); {setting}
        CREATE SOURCE s (ts TIMESTAMP, n INTEGER, g GEOMETRY); {setting}
        CREATE MATERIALIZED VIEW v AS SELECT *, g && {NEAR} AS near FROM s;
        INSERT INTO s SELECT '2026-03-01', * FROM (VALUES {ROWS}); CHECKPOINT;
        INSERT INTO s SELECT '2026-03-02', 99, {long_line}""",
        *("--db", "s.db"),
    ) == [(None,), ("statistics_propagation",)]
    for name in "sv":
        assert sightline.rows(
            f"""{counts(name)} SELECT g FROM {name} WHERE n < 99 ORDER BY n;
            SELECT ST_AsWKB(g) = ST_AsWKB({long_line}) FROM {name} WHERE n = 99""",
            *("--db", "s.db"),
        ) == [(1, 9, 6, 6, 9), *((wkt,) for wkt in KINDS), (True,)]


def test_other_roles_get_the_same(server):
    admin, writer, reader = callers(server)
    admin.rows("CREATE TABLE t (n INTEGER, g geometry(Geometry, 4326))")
    writer.rows(f"INSERT INTO t VALUES {ROWS}")
    admin.rows("CHECKPOINT; UPDATE t SET n = n + 1; CHECKPOINT")
    assert [tuple(row) for row in reader.rows(counts("t"))] == [(1, 8, 6, 6, 8)]
    assert reader.rows("SELECT ST_X(ST_GeomFromWKB(ST_AsWKB(ST_Point(1, 2)), 4326))")[0][0] == 1
