"""The planar functions: PostGIS's answers, its edge cases, aggregates and bad input."""

import random
import re
from pathlib import Path

import pytest
import shapely

SHAPES = {
    "square": "'POLYGON((0 0, 4 0, 4 4, 0 4, 0 0))'",
    "bowtie": "'POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))'",
    "open": "'POLYGON((0 0, 4 0, 4 4, 0 4))'::GEOMETRY",
    "track": "'LINESTRING ZM (0 0 10 100, 4 0 20 200, 4 4 30 400)'",
    "road": "'LINESTRING(10 30, 50 50, 30 110, 70 90, 180 140, 130 190)'",
    "mixed": "'GEOMETRYCOLLECTION(POINT(0 0), MULTILINESTRING((1 1, 2 2), (3 3, 4 4)))'",
}
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


def cases_of(section):
    text = Path(__file__).with_name("geometry_cases.txt").read_text()
    lines = text.split(f"\n[{section}]\n")[1].split("\n\n[")[0].splitlines()
    return [line.format(**SHAPES).split(" -> ") for line in lines if line and line[0] != "#"]


def reads_as(text, wanted):
    numbers = [[float(number) for number in NUMBER.findall(each)] for each in (text, wanted)]
    return NUMBER.sub("#", text) == NUMBER.sub("#", wanted) and numbers[0] == pytest.approx(
        numbers[1], rel=1e-12, abs=1e-12
    )


@pytest.mark.parametrize("section", ["manual", "edges"])
def test_values(sightline, section):
    cases = cases_of(section)
    found = sightline.rows("".join(f"SELECT '=' || ({sql})::VARCHAR;" for sql, _ in cases))
    assert [
        (sql, text, wanted)
        for (sql, wanted), (text,) in zip(cases, found, strict=True)
        if not reads_as(text[1:] if text else "NULL", wanted)
    ] == []


@pytest.mark.parametrize("grid", ["ST_SquareGrid", "ST_HexagonGrid"])
def test_cells_cover_the_bounds_without_gaps(sightline, grid):
    assert sightline.rows(f"""
        CREATE MACRO bounds() AS ST_MakeEnvelope(-1.37, -0.9, 2.2, 1.41);
        SELECT ST_Covers(ST_Union(geom), bounds()), ST_NumInteriorRings(ST_Union(geom)),
          round(ST_Area(ST_Union(geom)) / sum(ST_Area(geom)), 9), count(DISTINCT (i, j)) = count(*)
        FROM (SELECT unnest({grid}(0.3, bounds()), recursive := true))""") == [(True, 0, 1, True)]


def test_batches_of_points_and_other_shapes_agree(sightline):
    """A batch of points has a loop of its own, which one other shape takes it out of."""
    assert sightline.rows("""
        CREATE TABLE t AS SELECT i, ST_Point(nullif(i % 7, 3), i / 9) AS p, nullif(i % 5, 4) AS r,
          CASE WHEN i = 2500 THEN 'POINT EMPTY'::GEOMETRY ELSE p END AS q FROM range(5000) r(i);
        SELECT count(p), count(*) FILTER (
          (ST_X(p), ST_Y(p), ST_Distance(p, ST_Point(1, 300)), ST_DWithin(p, ST_Point(1, 300), r))
          IS DISTINCT FROM
          (ST_X(q), ST_Y(q), ST_Distance(q, ST_Point(1, 300)), ST_DWithin(q, ST_Point(1, 300), r)))
        FROM t""") == [(4286, 1)]


def test_more_shapes_than_are_kept_prepared(sightline):
    assert sightline.rows("""
        CREATE TABLE t AS SELECT i, ST_Buffer(ST_Point(i % 2500 * 3, 0), 1, 2) AS zone
          FROM range(6000) r(i);
        SELECT count(*) FILTER (ST_Contains(zone, ST_Point(i % 2500 * 3 + 0.5, 0))),
          count(*) FILTER (ST_Contains(zone, ST_Point(i % 2500 * 3 + 0.9, 0.9))) FROM t""") == [
        (6000, 0)
    ]


FIXES = """CREATE TABLE fixes AS SELECT * REPLACE (p::GEOMETRY('OGC:CRS84') AS p) FROM (VALUES
    ('a', 3, 'POINT(2 1)'), ('a', 1, 'POINT(0 0)'), ('b', 1, 'POINT(5 5)'), ('a', 2, 'POINT(1 3)'),
    ('a', 4, NULL), ('c', 1, NULL)) t(id, n, p);"""


def test_aggregates(sightline):
    assert sightline.rows(f"""{FIXES}
        SELECT ST_MakeLine(p ORDER BY n, id), ST_Collect(p ORDER BY n DESC) FILTER (WHERE n > 1),
          ST_NPoints(ST_Union(DISTINCT p)), ST_Extent(p) FROM fixes GROUP BY id ORDER BY id;
        SELECT ST_MakeLine(p) OVER w, ST_Extent(p) FILTER (n > 1) OVER (ORDER BY n),
          ST_NPoints(ST_Union(p) OVER ())
        FROM fixes WHERE id = 'a' AND n < 4 WINDOW w AS (ORDER BY n ROWS 1 PRECEDING) ORDER BY n;
        SELECT ST_Union(p), ST_Extent(p), ST_Collect(p) FROM fixes WHERE n > 9""") == [
        (
            "LINESTRING (0 0, 1 3, 2 1)",
            "MULTIPOINT (2 1, 1 3)",
            3,
            "POLYGON ((0 0, 0 3, 2 3, 2 0, 0 0))",
        ),
        ("LINESTRING (5 5)", None, 1, "POINT (5 5)"),
        (None,) * 4,
        ("LINESTRING (0 0)", None, 3),
        ("LINESTRING (0 0, 1 3)", "POINT (1 3)", 3),
        ("LINESTRING (1 3, 2 1)", "POLYGON ((1 1, 1 3, 2 3, 2 1, 1 1))", 3),
        (None,) * 3,
    ]


def test_lists_are_told_from_rows(sightline):
    line = "LINESTRING (0 0, 1 3, 2 1)"
    assert (
        sightline.rows(f"""{FIXES} DELETE FROM fixes WHERE id <> 'a';
        CREATE TABLE lists AS SELECT list(p ORDER BY n) AS places FROM fixes;
        CREATE VIEW stored AS SELECT ST_MakeLine(p ORDER BY n) AS line FROM fixes;
        CREATE MACRO track(g, k) AS ST_MakeLine(g ORDER BY k);
        CREATE TABLE st_union (n INT); INSERT INTO st_union (n) VALUES (1);
        SELECT ST_MakeLine(places::GEOMETRY[]) FROM lists;
        SELECT ST_MakeLine(CAST(places AS GEOMETRY[])) FROM lists;
        SELECT ST_MakeLine(list_filter(places, lambda p: true)) FROM lists;
        SELECT ST_MakeLine(array_agg(p ORDER BY n) FILTER (n < 9)) FROM fixes;
        SELECT ST_MakeLine(ARRAY(SELECT p FROM fixes ORDER BY n));
        SELECT ST_MakeLine((SELECT list(p ORDER BY n) FROM fixes));
        SELECT ST_MakeLine([p, NULL][1] ORDER BY n) FROM fixes;
        SELECT track(p, n) FROM fixes;
        FROM stored""")
        == [(line,)] * 9
    )
    error = sightline.error("SELECT ST_Collect(places) FROM (SELECT [ST_Point(1, 2)] AS places)")
    assert "column::GEOMETRY[]" in error


def test_bad_input_is_named(sightline):
    errors = [(sql, cause, sightline.error(f"SELECT {sql}")) for sql, cause in cases_of("errors")]
    assert [each for each in errors if each[1] not in each[2]] == []


def test_rings_are_valid_just_where_geos_says(sightline):
    """On a small grid many rings touch themselves or fold back, and a tenth has no exact double."""
    rng = random.Random(1)
    polygons = []
    for _ in range(20000):
        size, step = rng.choice([3, 5, 50]), rng.choice([1, 0.1])
        corners = [rng.choices(range(size), k=2) for _ in range(rng.randint(3, 7))]
        polygons.append(shapely.Polygon([(x * step, y * step) for x, y in corners]))
    (sightline.folder / "rings.csv").write_text("\n".join(["wkb", *(p.wkb_hex for p in polygons)]))
    rows = sightline.rows(
        """SELECT ST_IsValid(g), CASE WHEN ST_IsValid(g) THEN ST_Area(g) END
        FROM (SELECT ST_GeomFromWKB(unhex(wkb)) AS g
              FROM read_csv('rings.csv', all_varchar = true))"""
    )
    assert rows == [(p.is_valid, p.area if p.is_valid else None) for p in polygons]
