"""The type GEOGRAPHY, answers that are known, and bad input. test_globe.py has generated shapes."""

import json

import pytest
import shapely
from pytest import approx

from globe_shapes import SPHERE, WGS84
from program import quote

ACROSS = "POLYGON ((170 -10, -170 -10, -170 10, 170 10, 170 -10))"
ARCTIC = "POLYGON ((0 80, 90 80, 180 80, -90 80, 0 80))"
CAP_AS_BOX = "POLYGON ((-180 80, 180 80, 180 90, -180 90, -180 80))"
WORLD = "POLYGON ((-180 -90, 180 -90, 180 90, -180 90, -180 -90))"
BELT = "POLYGON ((0 -10, 120 -10, -120 -10, 0 -10), (0 20, 120 20, -120 20, 0 20))"
BOWTIE = "POLYGON ((179 0, -179 2, -179 0, 179 2, 179 0))"
EARTH_AREA = 510065621724088.4


def g(wkt):
    return f"{quote(wkt)}::GEOGRAPHY"


def check(sightline, cases):
    """Each expression gives its value."""
    (row,) = sightline.rows("SELECT " + ", ".join(cases))
    assert dict(zip(cases, row, strict=True)) == cases


def test_figures_of_the_postgis_manual(sightline):
    point = g("SRID=4326;POINT(-72.1235 42.3521)")
    line = g("SRID=4326;LINESTRING(-72.1260 42.45, -72.123 42.1546)")
    road = g("LINESTRING(-72.1260 42.45, -72.1240 42.45666, -72.123 42.1546)")
    airports = f"{g('POINT(-118.4079 33.9434)')}, {g('POINT(2.5559 49.0083)')}"
    projected = f"ST_Project({g('POINT(0 0)')}, 100000, radians(45.0))"
    check(
        sightline,
        {
            f"ST_Distance({point}, {line})": approx(123.802076746848, abs=0.1),
            f"ST_Distance({point}, {line}, false)": approx(123.475736916397, abs=1e-6),
            f"ST_Length({road})": approx(34310.5703627288, abs=1e-6),
            f"ST_Length({road}, false)": approx(34346.2060960742, abs=1e-6),
            f"ST_Distance({airports})": approx(9124665.27317673, abs=1e-6),
            f"ST_X({projected})": approx(0.635231029125537, abs=1e-12),
            f"ST_Y({projected})": approx(0.639472334729198, abs=1e-12),
        },
    )


def test_shapes_at_the_antimeridian_and_the_poles(sightline):
    covered = {
        ACROSS: (["180 0", "-180 0", "-170 5", "170 -10"], ["0 0", "169.9 0", "180 10.2"]),
        ARCTIC: (["0 90", "45 90", "180 85", "-180 80", "45 83"], ["45 82", "0 -90", "0 0"]),
        CAP_AS_BOX: (["45 80.001", "0 90", "180 85"], ["45 79.999", "0 -90"]),
        WORLD: (["0 0", "180 0", "10 90", "10 -90"], []),
        BELT: (["0 0", "180 0", "60 30"], ["0 90", "0 -90", "0 -11"]),
        "POLYGON ((0 0, 90 0, -150 90, 0 0))": (["45 45", "45 0", "10 90"], ["-10 80", "100 80"]),
        "POLYGON ((-170 90, 0 0, -170 -90, 30 0, -170 90))": (["15 0", "15 -89"], ["-90 0"]),
        "LINESTRING (10 80, -170 80)": (["0 90", "-170 85"], ["100 80"]),
    }
    cases = {
        f"ST_Covers({g(shape)}, 'POINT ({place})')": is_inside
        for shape, sides in covered.items()
        for is_inside, places in zip((True, False), sides, strict=True)
        for place in places
    }
    wedge, meridian = "POLYGON ((170 0, 180 0, 180 9, 170 0))", "LINESTRING (0 89, 0 0, 0 -89)"
    passing = "170 0, 180 0, -180 0, -170 0"
    square, small = "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))", "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"
    cases |= {
        f"ST_Area({g(WORLD)})": approx(EARTH_AREA),
        f"ST_Perimeter({g(WORLD)})": approx(0, abs=1e-6),
        f"ST_Centroid({g(WORLD)})": None,
        f"ST_Area({g('POLYGON ((0 0, 90 0, -150 90, 0 0))')})": approx(EARTH_AREA / 8),
        f"ST_Y(ST_Centroid({g(ARCTIC)}))": approx(90),
        f"abs(ST_X(ST_Centroid({g(ACROSS)})))": approx(180),
        f"ST_Length({g(f'LINESTRING ({passing})')})": approx(WGS84.inv(0, 0, 20, 0)[2]),
        f"ST_Length({g('LINESTRING (-180 0, 180 0)')})": approx(WGS84.inv(0, 0, 90, 0)[2] * 4),
        f"ST_DistanceSphere('POINT (0 0)', '{CAP_AS_BOX}')": approx(SPHERE.inv(0, 0, 0, 80)[2]),
        "ST_DistanceSphere('POINT (10 90)', 'POINT (-120 90)')": 0,
        "ST_DistanceSphere('POINT (180 7)', 'POINT (-180 7)')": 0,
        f"ST_Covers({g(square)}, {g(small)})": True,
        f"ST_Covers({g(small)}, {g(square)})": False,
        f"ST_Covers({g(CAP_AS_BOX)}, {g(ARCTIC)})": True,
        f"ST_Covers({g(BELT)}, {g(ACROSS)})": True,
        f"ST_Covers({g(wedge)}, 'LINESTRING (-180 1, -180 2)')": True,
        f"ST_Area(ST_Buffer({g(WORLD)}, -1000))": approx(EARTH_AREA),
        f"ST_Area(ST_Buffer(ST_Buffer({g('POINT (180 0)')}, 2000), -1000))": approx(
            3.1e6, rel=0.02
        ),
        f"ST_Area(ST_Buffer(ST_Buffer({g('POINT (0 -90)')}, 2000), -1000))": approx(
            3.1e6, rel=0.02
        ),
        f"ST_Covers(ST_Buffer({g(meridian)}, 2e5), 'MULTIPOINT (0 90, 0 -90)')": True,
    }
    check(sightline, cases)


def test_cuts_with_straight_edges(sightline):
    box = shapely.box
    cases = {
        ACROSS: box(170, -10, 180, 10) | box(-180, -10, -170, 10),
        ARCTIC: box(-180, 80, 180, 90),
        "POLYGON ((-180 -70, -60 -70, 60 -70, 180 -70, -180 -70))": box(-180, -90, 180, -70),
        CAP_AS_BOX: box(-180, 80, 180, 90),
        WORLD: box(-180, -90, 180, 90),
        BELT: box(-180, -10, 180, 20),
        "POLYGON ((180 5, 180 1, -170 1, -170 9, -180 9, 180 5))": box(-180, 1, -170, 9),
        "POLYGON ((170 0, -180 0, -180 9, 170 9, 170 0))": box(170, 0, 180, 9),
        ACROSS[:-1] + ", (-175 0, 175 0, 175 1, -175 1, -175 0))": (
            box(170, -10, 180, 10) - box(175, 0, 180, 1)
            | box(-180, -10, -170, 10) - box(-180, 0, -175, 1)
        ),
    }
    cuts = ", ".join(f"ST_CutAtAntimeridian('{wkt}'::GEOMETRY)" for wkt in cases)
    for (wkt, expected), cut in zip(cases.items(), *sightline.rows(f"SELECT {cuts}"), strict=True):
        assert shapely.from_wkt(cut).is_valid and shapely.from_wkt(cut).equals(expected), wkt
    check(
        sightline,
        {
            "ST_CutAtAntimeridian('LINESTRING (170 0, -170 10, 170 20)')": (
                "MULTILINESTRING ((170 0, 180 5), (-180 5, -170 10, -180 15), (180 15, 170 20))"
            ),
            "ST_CutAtAntimeridian('LINESTRING Z (1 2 3, 4 5 6)')": "LINESTRING Z (1 2 3, 4 5 6)",
            "ST_CutAtAntimeridian('LINESTRING (1 2, 1 2)')": "LINESTRING (1 2, 1 2)",
            "ST_ShiftLongitude('LINESTRING (-1 3, 270 1, 0 2)')": "LINESTRING (359 3, -90 1, 0 2)",
        },
    )


def test_nulls_empty_shapes_and_choices_of_overload(sightline):
    empty, point, bad = g("POLYGON EMPTY"), g("POINT (1 2)"), g(BOWTIE)
    exact = "POINT Z (0.1234567890123456 1e-7 3)"
    check(
        sightline,
        {
            f"ST_Distance({empty}, {point})": None,
            f"ST_Distance({point}, {point}, NULL)": None,
            f"ST_DWithin({point}, {empty}, 1e9)": False,
            f"ST_Covers({empty}, {empty})": False,
            f"ST_Area({empty})": 0,
            f"ST_Centroid({empty})": "POINT EMPTY",
            f"ST_Buffer({empty}, 5)": "POLYGON EMPTY",
            f"ST_Buffer({point}, -5)": "POLYGON EMPTY",
            f"ST_Segmentize({empty}, 5)": "POLYGON EMPTY",
            f"ST_Azimuth({point}, {point})": None,
            f"ST_LineLocatePoint({g('LINESTRING (1 1, 1 1)')}, {point})": 0,
            f"round(ST_Distance({point}, ST_Point(1, 3)))": 110576,
            f"round(ST_Distance('POINT (1 3)', {point}))": 110576,
            "ST_Distance('POINT (1 3)', 'POINT (1 2)')": 1,
            f"round({point} <-> ST_Point(1, 3))": 111195,
            "ST_Y(ST_Project(ST_Point(1, 2), 1000, 0))": 1002,
            "ST_X(ST_Project(ST_Point(1, 2), ST_Point(4, 6), 10))": approx(7),
            "ST_Area(NULL)": None,
            f"(SELECT count(TRY(ST_Area(x))) FROM unnest([{bad}, {bad}, {empty}]) t(x))": 1,
            "ST_AsText(NULL)": None,
            "TRY_CAST('POINT (0 91)' AS GEOGRAPHY)": None,
            "ST_SetCRS(ST_Point(1, 2), 'OGC:CRS84')::GEOGRAPHY(POINT)": "POINT (1 2)",
            f"typeof(ST_Centroid({point}))": "GEOGRAPHY",
            f"ST_AsGeoJSON({point})": '{"type":"Point","coordinates":[1,2]}',
            f"ST_AsText({g(exact)})": exact,
            "round(ST_LengthSpheroid('POLYGON ((0 0, 1 0, 0 1, 0 0))',"
            " 'SPHEROID[\"GRS_1980\",6378137,298.257222101]'))": 378793,
        },
    )


REFUSED = {
    "ST_DistanceSphere(ST_Point(34, -118), ST_Point(0, 0))": (
        "latitude is -118, outside -90 to 90\nhint: they may be swapped"
    ),
    "ST_Point(530000, 18)::GEOGRAPHY": "longitude is 530000, outside -180 to 180",
    g("LINESTRING (0 0, 0 90.00000000001)"): "latitude is 90.00000000001",
    g("SRID=3857;POINT (0 0)"): "always 4326",
    "NULL::GEOGRAPHY(POINT, 3857)": "always 4326",
    "'abc'::BLOB::GEOGRAPHY": "damaged",
    f"ST_Area({g('POLYGON ((0 50, 60 50, 60 60, 30 51, 0 60, 0 50))')})": "long edges curve",
    f"ST_Area({g(BOWTIE)})": "not valid: self-intersection at (180 1",
    f"ST_Area({g(ACROSS[:-1] + ', (0 0, 1 0, 0 1, 0 0))')})": "hole lies outside",
    f"ST_Length({g('LINESTRING (10 20, -170 -20)')})": "opposite sides of the Earth",
    f"ST_Buffer({g('POINT (0 0)')}, 1e7)": "at most 9000000 metres",
    f"ST_Buffer({g('POINT (0 0)')}, 'nan'::DOUBLE)": "finite",
    f"ST_Segmentize({g(ACROSS)}, 0.001)": "more than 4000000 vertices",
    f"ST_DWithin({g(ACROSS)}, {g(ACROSS)}, -1)": "negative",
    f"ST_Azimuth({g(ACROSS)}, {g(ACROSS)})": "ST_Azimuth takes one point",
    f"ST_LineInterpolatePoint({g('LINESTRING (0 0, 1 1)')}, 2)": "outside 0 to 1",
    f"ST_Contains({g(ACROSS)}, ST_Point(180, 0))": "No function matches",
    "ST_LengthSpheroid('POINT (0 0)', 'SPHEROID[\"Airy\",6377563.396,299.3249646]')": "WGS 84",
}


@pytest.mark.parametrize("expression", REFUSED)
def test_bad_input_is_named(module_server, expression):
    error = module_server.sql(f"SELECT {expression}").error
    assert REFUSED[expression] in f"{error['message']}\nhint: {error.get('hint')}"


def test_it_passes_through_sources_views_sinks_and_restarts(sightline):
    sightline.rows(
        """CREATE TABLE ports (name TEXT, place GEOGRAPHY(POINT, 4326));
        INSERT INTO ports VALUES ('Suva', 'POINT (178.42 -18.13)'),
          ('Apia', ST_Point(-171.76, -13.83));
        CREATE SOURCE ships (place GEOGRAPHY(POINT), ts TIMESTAMP);
        CREATE MATERIALIZED VIEW near AS SELECT ts, name, s.place FROM ships s
          JOIN ports p ON ST_DWithin(s.place, p.place, 300000);
        CREATE MATERIALIZED VIEW latest AS SELECT window_start, arg_max(place, ts) AS place
          FROM tumble(ships, ts, INTERVAL 1 HOUR) GROUP BY window_start;
        CREATE SINK lines FROM near INTO 'near.jsonl';
        CREATE SINK cells FROM near INTO 'near.csv';
        INSERT INTO ships VALUES ('POINT (-179.5 -18)', '2026-01-01 00:10'); WAIT""",
        "--db", "site.db",
    )  # fmt: skip
    assert sightline.rows(
        """INSERT INTO ships VALUES (ST_Point(-171, -14), '2026-01-01 01:10'); WAIT;
        SELECT name, place, typeof(place) FROM near ORDER BY ts;
        SELECT place, ST_SRID(place) FROM latest""",
        "--db", "site.db",
    ) == [
        ("Suva", "POINT (-179.5 -18)", "GEOGRAPHY"),
        ("Apia", "POINT (-171 -14)", "GEOGRAPHY"),
        ("POINT (-179.5 -18)", 4326),
    ]  # fmt: skip
    first = json.loads((sightline.folder / "near.jsonl").read_text().splitlines()[0])
    assert first["place"] == {"type": "Point", "coordinates": [-179.5, -18]}
    with open(sightline.folder / "near.csv", "a") as file:
        file.write("2026-01-01 02:00:00,swapped,POINT (-18 178),9\n")
    result = sightline.sql(
        """CREATE SOURCE lines (ts TIMESTAMP, place GEOGRAPHY) FROM 'near.jsonl';
        CREATE SOURCE cells (ts TIMESTAMP, place GEOGRAPHY) FROM 'near.csv';
        WAIT; SELECT place FROM lines ORDER BY ts; SELECT place FROM cells ORDER BY ts"""
    )
    assert result.rows == [("POINT (-179.5 -18)",), ("POINT (-171 -14)",)] * 2
    assert "near.csv:4" in result.stderr and "swapped" in result.stderr.split("POINT")[-1]


def test_json_and_parquet_get_shapes(sightline):
    assert sightline.rows(
        """CREATE TABLE t AS SELECT 1 AS n, 'POINT(1 2)'::GEOGRAPHY AS "a place";
        COPY t TO 't.json'; COPY t ("a place") TO 't.out' (FORMAT parquet);
        COPY (SELECT ["a place"] AS places FROM t) TO 'list.json';
        FROM 't.json'; FROM read_parquet('t.out'); SELECT places[1] FROM 'list.json';
        SELECT to_json("a place"), "a place"::JSON, to_json(NULL::GEOGRAPHY) FROM t;
        SELECT to_json('text'), to_json(NULL), to_json(ST_Point(500, 500))"""
    ) == [
        (1, "POINT (1 2)"),
        ("POINT (1 2)",),
        ("POINT (1 2)",),
        ('"POINT (1 2)"', '"POINT (1 2)"', None),
        ('"text"', None, '"POINT (500 500)"'),
    ]
