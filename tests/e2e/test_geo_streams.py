"""Shapes into sources, and GeoJSON out of results, COPY and sinks."""

import gzip
import json
import socket

import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

from geo_samples import (
    BOWTIE,
    SHAPES,
    Site,
    as_json,
    collection,
    feature,
    named_crs,
    point,
    same_shapes,
    write_geoparquet,
)
from live import CSV, live, until
from program import HANG_SECONDS
from receivers import ID, LineReceiver, WebReceiver
from subscribing import subscribed

GEOJSON = {"Accept": "application/geo+json"}
FEATURES = [feature(shape, ts=n) for n, shape in enumerate(SHAPES)]
WOUND = [as_json(shapely.orient_polygons(shape)) for shape in SHAPES]
ALL_SHAPES = (
    "SELECT n AS ts, ST_GeomFromWKB(unhex(wkb)) AS shape"
    f" FROM (VALUES {', '.join(str((n, s.wkb_hex)) for n, s in enumerate(SHAPES))}) t(n, wkb)"
)
DB = ("--db", "site.db")


@pytest.fixture
def site(module_server, module_sightline):
    yield Site(module_server, module_sightline.folder)
    module_server.rows("DROP SOURCE IF EXISTS s CASCADE")


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def reasons(site):
    found = site.server.rows("SELECT concat(place, ' ', reason) FROM sightline.rejected")
    site.server.rows("DELETE FROM sightline.rejected")
    return [reason for (reason,) in found]


def test_results_copy_and_http_write_the_same_features(site, sightline):
    sql = (
        "SELECT 'r' || ts AS id, ts, shape, 'nan'::DOUBLE AS speed, 1.5 AS n, "
        "ST_Point(1, 2) AS mid,"
        f" [true] AS list, {{a: 'x\"'}} AS about, DATE '2026-01-31' AS day FROM ({ALL_SHAPES})"
    )
    same = {
        "speed": None,
        "n": 1.5,
        "mid": point(1, 2),
        "list": [True],
        "about": {"a": 'x"'},
        "day": "2026-01-31",
    }
    wanted = [
        feature(shape, id=f"r{n}", ts=n, **same) | {"id": f"r{n}"} for n, shape in enumerate(WOUND)
    ]
    assert strict(sightline.run("--format", "geojson", "-c", sql).stdout) == collection(wanted)
    reply = site.server.post("/v1/sql", {"sql": sql}, GEOJSON)
    assert reply.headers["Content-Type"] == GEOJSON["Accept"]
    assert strict(reply.body) == collection(wanted)
    site.server.rows(
        f"COPY ({sql}) TO 'a.geojson'; COPY ({sql}) TO 'b.txt' (FORMAT geojson);"
        f"COPY ({sql}) TO 'c.geojson.gz' (USE_TMP_FILE false); COPY ({sql}) TO 'd.geojsonl';"
        f"COPY ({sql}) TO 'e.geojsons'; COPY ({sql} WHERE false) TO 'f.geojson'"
    )
    files = {path.name: path.read_bytes() for path in site.folder.glob("?.*")}
    for text in (files["a.geojson"], files["b.txt"], gzip.decompress(files["c.geojson.gz"])):
        assert strict(text) == collection(wanted)
    assert [strict(line) for line in files["d.geojsonl"].splitlines()] == wanted
    assert [strict(text) for text in files["e.geojsons"].split(b"\x1e")[1:]] == wanted
    assert strict(files["f.geojson"]) == collection([])
    assert same_shapes(site.shapes("'a.geojson'"), shapely.orient_polygons(SHAPES))


def test_longitude_and_latitude_make_a_point(site, sightline):
    sql = "FROM (VALUES (34.5, -118), (NULL, 1)) t(Lat, lon)"
    assert site.server.post("/v1/sql", {"sql": sql}, GEOJSON).json["features"] == [
        feature(point(-118, 34.5), Lat=34.5, lon=-118),
        feature(None, Lat=None, lon=1),
    ]
    assert "swapped" in site.error("COPY (SELECT 34 AS lon, -118 AS lat) TO 'x.geojson'")
    for sql in (
        "COPY (SELECT 1 AS lon) TO 'x.geojson'",
        "CREATE SOURCE s (ts INT); CREATE SINK k FROM s INTO 'k.geojson'",
    ):
        assert "needs a GEOMETRY column" in site.error(sql)
    assert site.server.post("/v1/sql", {"sql": "SELECT 1"}, GEOJSON).status == 400
    result = sightline.run("--format", "geojson", "-c", "SELECT 1")
    assert (result.status, result.stdout) == (1, "") and "needs a GEOMETRY" in result.stderr


def test_files_are_sources_with_their_columns_inferred(site):
    texts = shapely.to_wkt(SHAPES, rounding_precision=20)
    write_geoparquet(
        site.folder / "in.parquet",
        {"ts": range(len(SHAPES)), "geometry": shapely.to_wkb(SHAPES, flavor="iso")},
        crs=pyproj.CRS(4326).to_json_dict(),
    )
    for name, column, content in (
        ("in.geojson", "geom", json.dumps(collection(FEATURES), indent=1, sort_keys=True)),
        ("in.json", "geom", collection(FEATURES)),
        ("in.geojsons", "geom", "".join(f"\x1e{json.dumps(one)}\n" for one in FEATURES)),
        ("in.jsonl", "g", "\n".join(json.dumps({"ts": 1, "g": as_json(s)}) for s in SHAPES)),
        ("wkt.csv", "g", "ts,g\n" + "".join(f'1,"{text}"\n' for text in texts)),
        ("hex.csv", "g", "ts,g\n" + "".join(f"1,{shape.wkb_hex}\n" for shape in SHAPES)),
        ("in.parquet", "geometry", None),
    ):
        if content:
            site.write(name, content)
        site.server.rows(f"DROP SOURCE IF EXISTS s; CREATE SOURCE s FROM '{name}'; WAIT")
        assert site.types("s") == {"ts": "BIGINT", column: "GEOMETRY"}, name
        assert same_shapes(site.shapes("s", column), SHAPES), name
        assert reasons(site) == []


def test_bad_shapes_in_files_are_rejected_with_their_cause(site):
    shapes = [shapely.geometry.shape(BOWTIE), shapely.Point(1, 2), shapely.Point(34, -118), None]
    write_geoparquet(
        site.folder / "bad.parquet", {"ts": range(4), "geometry": shapely.to_wkb(shapes)}
    )
    features = [json.dumps(feature(shape, ts=n)) for n, shape in enumerate(shapes)]
    site.write("bad.geojsonl", "\n".join(features))
    for name in ("bad.parquet", "bad.geojsonl"):
        create = (
            f"DROP SOURCE IF EXISTS s; CREATE SOURCE s (ts INT, geometry GEOMETRY) FROM '{name}'"
        )
        site.server.rows(f"{create}; WAIT")
        assert site.texts("FROM s") == [("1", "POINT (1 2)"), ("3", None)]
        crossing, swapped = reasons(site)
        assert f"{name}:1" in crossing and "self-intersection at (1 1)" in crossing
        assert f"{name}:3" in swapped and "may be swapped" in swapped
        site.server.rows(f"{create} WITH (invalid_shapes = 'repair', crs = 'none'); WAIT")
        assert [text.split()[0] for text in site.shapes("s", "geometry")[:3]] == [
            "MULTIPOLYGON",
            "POINT",
            "POINT",
        ]
    site.write("cut.geojson", json.dumps(collection(FEATURES))[:-2])
    site.server.rows("DROP SOURCE s; CREATE SOURCE s FROM 'cut.geojson'; WAIT")
    (reason,) = reasons(site)
    assert "ends inside a FeatureCollection" in reason


def test_posted_shapes_reach_views_and_subscribers(site):
    site.server.rows(
        "CREATE SOURCE s (ts INT, id TEXT, place GEOMETRY);"
        "CREATE MATERIALIZED VIEW v AS SELECT id, place FROM s"
    )
    mercator = collection([feature(point(0, 0), ts=1) | {"id": "a"}], crs=named_crs("EPSG:3857"))
    for kind, body in (
        ("application/geo+json", json.dumps(mercator, indent=2)),
        ("application/json", json.dumps(feature(point(1, 2), ts=2, id="b") | {"id": 9})),
        ("text/csv", '3,c,SRID=4326;POINT(3 4)\n3,d,"POLYGON((0 0, 1 0, 1 1))"\n3,e,\n'),
    ):
        reply = site.server.post("/v1/streams/s/rows", body, {"Content-Type": kind})
        assert reply.status == 200, reply.text
    assert ["ring is not closed" in reason for reason in reasons(site)] == [True]
    with subscribed(site.server, "v", "after=0") as subscriber:
        assert [(row["id"], row["place"]) for row in subscriber.rows(4)] == [
            ("a", point(0, 0)),
            ("b", point(1, 2)),
            ("c", point(3, 4)),
            ("e", None),
        ]


def test_a_geography_may_cross_the_antimeridian_but_not_leave_the_globe(site):
    cap = "POLYGON ((0 80, 120 70, -120 85, -60 70, 0 80))"  # which crosses itself on a plane
    site.write("globe.csv", f'ts,g\n1,"{cap}"\n2,POINT(34 -118)\n')
    site.server.rows("CREATE SOURCE s (ts INT, g GEOGRAPHY) FROM 'globe.csv'; WAIT")
    assert site.shapes("s", "g") == [cap]
    assert ["swapped" in reason for reason in reasons(site)] == [True]
    site.server.rows("COPY s TO 'globe.geojson'")
    (written,) = strict((site.folder / "globe.geojson").read_text())["features"]
    assert (written["geometry"]["type"], written["properties"]) == ("Polygon", {"ts": 1})


def test_a_feed_of_features_goes_on_after_broken_ones(program):
    program.write("CREATE SOURCE s (ts INT, g GEOMETRY) FROM 'tcp://127.0.0.1:0';\n")
    program.warning("listens on 127.0.0.1:")
    lines = [json.dumps(one) for one in FEATURES]
    lines[2:2] = ["nonsense", lines[2][:-7], '{"$watermark": 2}']
    with socket.create_connection(
        ("127.0.0.1", int(program.warning("\n"))), HANG_SECONDS
    ) as sender:
        sender.sendall("\n".join(lines).encode())
    until(lambda: program.rows("SELECT count(*) FROM s") == [(len(SHAPES),)])
    assert same_shapes([text for (text,) in program.rows("SELECT g FROM s")], SHAPES)
    rejected = program.rows("SELECT row FROM sightline.rejected WHERE reason LIKE '%valid JSON%'")
    assert [row.strip() for (row,) in rejected] == ["nonsense", lines[3].strip()]


def test_a_sinks_collection_is_whole_after_each_delivery_and_restart(sightline):
    def shapes():
        features = strict((sightline.folder / "k.geojson").read_text())["features"]
        assert [one["properties"][ID] for one in features] == list(range(1, len(features) + 1))
        return [one["geometry"] for one in features]

    sinks = "".join(
        f"CREATE SINK {kind} FROM s INTO '{path}';"
        for kind, path in (
            ("a", "k.geojson"),
            ("b", "k.geojsonl"),
            ("c", "k.csv"),
            ("d", "k.parquet"),
        )
    )
    with live(sightline, *CSV, *DB) as running:
        running.rows(f"CREATE SOURCE s (ts INT, shape GEOMETRY); {sinks} WAIT")
        assert shapes() == []
        running.rows(f"INSERT INTO s {ALL_SHAPES} WHERE ts = 0; WAIT")
        assert shapes() == WOUND[:1]
        running.rows(f"INSERT INTO s {ALL_SHAPES} WHERE ts BETWEEN 1 AND 4; WAIT")
        assert shapes() == WOUND[:5]
    # Killed, so the rows since its last saved place are sent again.
    stored = sightline.rows(
        f"INSERT INTO s {ALL_SHAPES} WHERE ts > 4; WAIT; SELECT shape FROM s", *DB
    )
    assert same_shapes([text for (text,) in stored], SHAPES)
    assert shapes() == WOUND
    lines = (sightline.folder / "k.geojsonl").read_text().splitlines()
    assert [strict(line)["geometry"] for line in lines] == WOUND
    assert '\n2,"LINESTRING (0 0, 1 1, 2 0.5)",3\n' in (sightline.folder / "k.csv").read_text()
    parts = sorted(sightline.folder.glob("k*.parquet"))
    written = [wkb for part in parts for wkb in pq.read_table(part)["shape"].to_pylist()]
    assert shapely.equals_identical(shapely.from_wkb(written), SHAPES).all()


def test_a_sink_warns_of_places_out_of_range_without_filling_the_log(sightline):
    result = sightline.run(
        "-c",
        "CREATE SOURCE s (ts INT, lon DOUBLE, lat DOUBLE); CREATE SINK k FROM s INTO 'k.geojson';"
        + "".join(
            f"INSERT INTO s VALUES (1, {place}); WAIT;"
            for place in ("NULL, 200", "1, 2", "34, -118", "35, -118")
        )
        + "INSERT INTO s SELECT 2, 181, 0 FROM range(8); WAIT",
    )
    first, tenth = result.stderr.splitlines()
    assert "sink k: 1 row has a null geometry" in first and "-118" in first and "swapped" in first
    assert "10 rows have a null geometry" in tenth and "the longitude is 181" in tenth
    assert len(strict((sightline.folder / "k.geojson").read_text())["features"]) == 12


def test_receivers_get_a_feature_a_message(sightline):
    with LineReceiver().start() as lines, WebReceiver().start() as web:
        result = sightline.sql(
            "CREATE SOURCE s (ts INT, lon DOUBLE, lat DOUBLE);"
            "INSERT INTO s VALUES (1, 1.5, 2), (2, 181, 91);"
            f"CREATE SINK a FROM s INTO '{lines.url}' WITH (format = 'geojson');"
            f"CREATE SINK b FROM s INTO '{web.url}/one' WITH (format = 'geojson');"
            f"CREATE SINK c FROM s INTO '{web.url}/all' WITH (format = 'geojson', batch_rows = 9);"
            "WAIT",
            env={"no_proxy": "*"},
        )
        assert (result.status, result.stderr.count("1 row has a null geometry")) == (0, 3)
        wanted = [
            feature(point(1.5, 2), ts=1, lon=1.5, lat=2, **{ID: 1}),
            feature(None, ts=2, lon=181, lat=91, **{ID: 2}),
        ]
        until(lambda: lines.rows == wanted)
        assert [strict(r.body) for r in web.requests if r.path == "/one"] == wanted
        assert [strict(r.body) for r in web.requests if r.path == "/all"] == [collection(wanted)]
        assert {r.headers["Content-Type"] for r in web.requests} == {"application/geo+json"}
