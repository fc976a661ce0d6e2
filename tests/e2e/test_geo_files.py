"""ST_Read and read_geojson, on files that Shapely, pyproj and pyarrow wrote."""

import csv
import gzip
import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

from geo_samples import (
    BOWTIE,
    SHAPES,
    UNCLOSED,
    Site,
    as_json,
    collection,
    feature,
    named_crs,
    point,
    same_shapes,
    write_geoparquet,
)
from serving import callers, serving

FEATURES = [feature(shape, n=n, note='a "]}" \\ é') for n, shape in enumerate(SHAPES)]
LINES = [json.dumps(one) for one in FEATURES]
FEET = (6487847.0, 1841468.0)  # Los Angeles, in EPSG:2229
DEGREES = pyproj.Transformer.from_crs(2229, 4326, always_xy=True).transform(*FEET)


@pytest.fixture
def site(module_server, module_sightline):
    return Site(module_server, module_sightline.folder)


def is_in_los_angeles(texts):
    return [shapely.from_wkt(t).coords[0] for t in texts] == [pytest.approx(DEGREES, abs=1e-7)]


def circle(points):
    return shapely.Point(0, 0).buffer(50, quad_segs=points // 4)


def test_each_layout_of_geojson_gives_the_same_rows(site):
    whole = collection(FEATURES, bbox=[0, 0, 1, 1])
    pretty = json.dumps(whole, indent=2, ensure_ascii=False)
    for name, content in {
        "one_line.geojson": whole,
        "sorted.geojson": json.dumps(whole, sort_keys=True, indent=0),
        "windows.GeoJSON": "\ufeff" + pretty.replace("\n", "\r\n"),
        "wide.geojson": pretty.encode("utf-16"),
        "gdal.geojson": '{{\n"type": "FeatureCollection",\n"features": [\n{}\n]\n}}\n'.format(
            ",\n".join(LINES)
        ),
        "packed.geojson.gz": gzip.compress(pretty.encode()),
        "lines.geojsonl": "\n".join(LINES),
        "records.geojsons": "".join(f"\x1e{json.dumps(one, indent=1)}\n" for one in FEATURES),
        "two.geojson": "".join(json.dumps(collection(f)) for f in (FEATURES[:2], FEATURES[2:])),
    }.items():
        site.write(name, content)
        rows = site.texts(f"FROM '{name}'")
        assert [row[:2] for row in rows] == [(str(n), 'a "]}" \\ é') for n in range(len(SHAPES))]
        assert same_shapes([row[2] for row in rows], SHAPES), name
    assert site.texts("SELECT max(packed.n) FROM 'packed.geojson.gz'") == [("10",)]


def test_one_feature_one_geometry_and_none(site):
    site.write("p1.json", feature(None, a=1))
    site.write("p2.json", point(1, 2, 3, 4))
    site.write("p10.json", collection([feature(point(180.00000000000006, 0), a=0.5, b=True)]))
    assert site.texts("FROM read_geojson('p*.json', filename := true)") == [
        ("1.0", None, None, "p1.json"),
        (None, None, "POINT Z (1 2 3)", "p2.json"),
        ("0.5", "true", "POINT (180 0)", "p10.json"),
    ]
    site.write("none.geojson", collection([]))
    assert site.texts("FROM ST_Read(['none.geojson', 'p2.json'])") == [("POINT Z (1 2 3)",)]


def test_properties_get_types_from_all_their_values(site):
    first = {
        "yes": True,
        "whole": 2**53 + 1,
        "real": 1,
        "day": "2026-01-31",
        "time": "2026-01-31",
        "Name": "a",
    }
    first |= {
        "mixed": 0.1,
        "tags": [1, {"a": 0.1}],
        "cell": 2**64 - 1,
        "geom": 1,
        "code": "01/02/2026",
    }
    last = {
        "real": 0.5,
        "time": "2026-01-31T12:00:00.5+02:00",
        "name": "b",
        "mixed": "x",
        "tags": "y",
        "no": None,
    }
    features = [feature(None, **first) | {"id": 7}, *[feature(None)] * 3000, feature(None, **last)]
    site.write("types.geojson", collection(features))
    rows = site.texts("FROM 'types.geojson'")
    assert list(zip(site.types("'types.geojson'").items(), rows[0], rows[-1], strict=True)) == [
        (("id", "BIGINT"), "7", None),
        (("yes", "BOOLEAN"), "true", None),
        (("whole", "BIGINT"), str(2**53 + 1), None),
        (("real", "DOUBLE"), "1.0", "0.5"),
        (("day", "DATE"), "2026-01-31", None),
        (("time", "TIMESTAMP"), "2026-01-31 00:00:00", "2026-01-31 10:00:00.5"),
        (("Name", "VARCHAR"), "a", None),
        (("mixed", "VARCHAR"), "0.1", "x"),
        (("tags", "JSON"), '[1,{"a":0.1}]', '"y"'),
        (("cell", "VARCHAR"), str(2**64 - 1), None),
        (("geom_1", "BIGINT"), "1", None),
        (("code", "VARCHAR"), "01/02/2026", None),
        (("name_1", "VARCHAR"), None, "b"),
        (("no", "VARCHAR"), None, None),
        (("geom", "GEOMETRY"), None, None),
    ]
    site.write("ids.geojson", feature(None, id=1, **{f"c{n}": n for n in range(99)}) | {"id": "a"})
    assert site.texts("SELECT feature_id, id, c98 FROM 'ids.geojson'") == [("a", "1", "98")]


def test_a_later_value_of_another_sort_widens_its_column(site):
    changes = [
        (1, 1e5, "DOUBLE"),
        (1, 2**64, "VARCHAR"),
        (0.5, 2**53 + 1, "VARCHAR"),
        (1, True, "VARCHAR"),
        (None, -1, "BIGINT"),
        ("2026-01-31", "2026-01-31T08:00:00Z", "TIMESTAMP"),
        ("2026-01-31", "2026-01-32", "VARCHAR"),
        ("a", [], "JSON"),
    ]
    first = {f"c{n}": change[0] for n, change in enumerate(changes)}
    later = [feature(None, **first | {f"c{n}": change[1]}) for n, change in enumerate(changes)]
    site.write("wider.geojson", collection([feature(None, **first), *later]))
    assert list(site.types("'wider.geojson'").values())[:-1] == [change[2] for change in changes]
    assert len(site.texts("FROM 'wider.geojson'")) == 1 + len(changes)


def test_a_legacy_crs_is_converted_wherever_it_stands(site):
    crs, one = named_crs("urn:ogc:def:crs:EPSG::2229"), feature(point(*FEET))
    for content in (
        collection([one], crs=crs),
        collection([one]) | {"crs": crs},
        one | {"crs": {"type": "EPSG", "properties": {"code": 2229}}},
        point(*FEET) | {"crs": crs},
        collection([feature(point(*DEGREES))], crs=named_crs("urn:ogc:def:crs:EPSG::4326")),
    ):
        site.write("crs.geojson", content)
        assert is_in_los_angeles(site.shapes("'crs.geojson'")), content
    site.write("crs.geojson", one | {"crs": {"type": "link", "properties": {"href": "a.prj"}}})
    assert "the member crs names no coordinate system" in site.error("FROM 'crs.geojson'")
    assert is_in_los_angeles(site.shapes("ST_Read('crs.geojson', crs := 'EPSG:2229')"))
    assert site.shapes("ST_Read('crs.geojson', crs := 'none')") == ["POINT (6487847 1841468)"]


def test_errors_name_the_file_the_place_and_the_cause(site):
    def third(text):
        return '{{"type": "FeatureCollection", "features": [\n{},\n{},\n{}\n]}}'.format(
            *LINES[:2], text
        )

    def shaped(geometry):
        return third(json.dumps(feature(geometry)))

    deep = point(0, 0)
    for _ in range(40):
        deep = {"type": "GeometryCollection", "geometries": [deep]}
    at = "bad.geojson:4: feature 3: "
    for content, *said in (
        (shaped(BOWTIE), at + "the shape is not valid: self-intersection at (1 1)", "'repair'"),
        (shaped(UNCLOSED), at + "a ring is not closed: it starts at (0 0)", "'repair'"),
        (shaped(point(34, -118)), at + "the latitude is -118", "swapped"),
        (shaped(point(*FEET)), at + "the latitude is 1841468", "option crs"),
        (shaped(point("1", "2")), at + "the coordinates of a Point must be numbers"),
        (shaped({"type": "Circle"}), at + '"Circle" is not a type'),
        (shaped({"type": "LineString", "coordinates": [[1, 2]]}), at, "fewer than 2"),
        (shaped(deep), at + "the shape is nested more than 32 deep"),
        (shaped(point(math.nan, 0)), at + "the text is not valid JSON"),
        (third('{"type": "Feature",\n"a": 1 "b": 2}'), "bad.geojson:5: feature 3: the text is not"),
        (third('{"properties": ' + "[" * 9999 + "]" * 9999 + "}"), at, "depth"),
        (third(f"{LINES[2]} {LINES[2]}"), "bad.geojson:4: ", "expected a comma"),
        (third(f"{LINES[2]},"), "bad.geojson:5: expected a Feature"),
        (third("null"), "bad.geojson:4: expected a Feature near 'null'"),
        (third(LINES[2])[:-2], "ends inside its FeatureCollection"),
        (third(LINES[2])[:-9], at + "the text is not valid JSON"),
        (third(LINES[2].replace("\\u00e9", "é")).encode("latin-1"), at, "encoding :="),
        (f"{LINES[0]}\n{LINES[1][:-9]}\n{LINES[2]}", "feature 2: the text is not valid JSON"),
        ("[1, 2]", "bad.geojson:1: expected a GeoJSON FeatureCollection"),
        (" ", "bad.geojson is empty"),
        (gzip.compress(third(LINES[2]).encode())[:-9], "bad.geojson is damaged"),
        (gzip.compress(b'{"a":[' + b" " * (65 << 20), 1), "bad.geojson:1: ", "over 64 MiB"),
    ):
        site.write("bad.geojson", content)
        message = site.error("SELECT count(*) FROM 'bad.geojson'")
        assert all(part in message for part in said), (said, message)
    assert "cannot open 'no.geojson'" in site.error("FROM 'no.geojson'")
    assert "no file matches" in site.error("FROM 'absent*.geojson'")
    site.write("roads.shp", "")
    assert "ogr2ogr" in site.error("FROM ST_Read('roads.shp')")


def test_invalid_shapes_can_be_repaired_or_kept(site):
    site.write("mend.geojsonl", f"{json.dumps(BOWTIE)}\n{json.dumps(UNCLOSED)}")
    site.write("mend.wkt", "POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))\nPOLYGON((0 0, 2 0, 2 2, 0 2))")
    wanted = [shapely.make_valid(shapely.geometry.shape(BOWTIE)), shapely.box(0, 0, 2, 2)]
    for name in ("mend.geojsonl", "mend.wkt"):
        mended = site.shapes(f"ST_Read('{name}', invalid_shapes := 'repair')")
        assert shapely.equals(shapely.from_wkt(mended), wanted).all()
        kept = f"FROM ST_Read('{name}', invalid_shapes := 'keep')"
        assert f"{name}:2: " in site.error(kept) and "ring is not closed" in site.error(kept)
    site.write("keep.geojson", BOWTIE)
    kept = site.shapes("ST_Read('keep.geojson', invalid_shapes := 'keep')")
    assert same_shapes(kept, [shapely.geometry.shape(BOWTIE)])


def test_wkt_files(site):
    big = circle(20000)  # longer than one read
    texts = [shapely.to_wkt(shape, rounding_precision=20) for shape in (*SHAPES, big)]
    spread = [t.replace(" (", "\r\n  (", 1).replace(", ", ",\r\n") for t in texts]
    for content in ("\n".join(texts), "\ufeff# roads (all\r\n\r\n" + ";\r\n".join(spread)):
        site.write("roads.wkt", content)
        assert same_shapes(site.shapes("'roads.wkt'"), shapely.from_wkt(texts))
    assert site.texts("SELECT max(roads.id) FROM 'roads.wkt'") == [(str(len(texts)),)]
    site.write("roads.wkt", "SRID=2229;POINT({!r} {!r})\n".format(*FEET))
    assert is_in_los_angeles(site.shapes("'roads.wkt'"))
    for line, cause in (
        ("SRID=4326;POINT(34 -118)", "swapped"),
        ("POINT(1 2) POINT(3 4)", "not WKT"),
        ("LINESTRING(0 0, 1 1", "not WKT"),
        ("POINT(1e999 0)", "finite"),
        ("SRID=999999;POINT(1 2)", "999999"),
        ("0101000000", "cut short"),
    ):
        site.write("roads.wkt", f"POINT(500 500)\n\n{line}\nPOINT(1 2)\n")
        message = site.error("FROM 'roads.wkt'")
        assert message.startswith("roads.wkt:3: ") and cause in message, message
    site.write("roads.wkt", "")
    assert "roads.wkt is empty" in site.error("FROM 'roads.wkt'")


def test_csv_as_qgis_gdal_and_postgis_export_it(site):
    with_srid = shapely.set_srid(SHAPES, 4326)
    for column, values in (
        ("WKT", shapely.to_wkt(SHAPES, rounding_precision=20)),
        ("the_geom", shapely.to_wkb(with_srid, hex=True, include_srid=True)),
        ("outline", shapely.to_wkb(SHAPES, hex=True, byte_order=0, flavor="iso")),
        ("st_asgeojson", [json.dumps(as_json(shape)) for shape in SHAPES]),
    ):
        with open(site.folder / "zones.csv", "w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([("n", column), (-1, ""), *enumerate(values)])
        assert site.types("ST_Read('zones.csv')") == {"n": "BIGINT", column: "GEOMETRY"}
        missing, *shapes = site.shapes("ST_Read('zones.csv')", column)
        assert missing is None and same_shapes(shapes, SHAPES), column
    long = circle(70000)  # past the 2 MB that read_csv allows a line
    site.write("long.csv", f"name,geom\na,{long.wkb_hex}\n")
    assert same_shapes(site.shapes("ST_Read('long.csv')"), [long])
    site.write("bad.csv", 'WKT,n\nPOINT (1 2),1\n"POLYGON ((0 0,2 2,2 0,0 2,0 0))",2\n')
    assert "bad.csv: row 2: WKT: the shape is not valid" in site.error("FROM ST_Read('bad.csv')")


def test_csv_is_not_split_inside_its_shapes(site):
    lines = ["LINESTRING (0 0, 1 1, 2 0)", "LINESTRING (0 0, 1 2, 2 0)"]
    for number, (title, mark) in enumerate(
        (("", ";"), ("Roads\n\n# a, b\n", "\t"), ("sep=|\n", "|"))
    ):
        site.write(
            f"part{number}.csv", f"{title}n{mark}wkt\n" + f"1{mark}{lines[0]}\n2{mark}{lines[1]}\n"
        )
    site.write("part3.csv", "wkt\r\n" + "\r\n".join(lines))
    assert site.shapes("ST_Read('part?.csv')", "wkt") == lines * 4
    site.write("srid.csv", "geom\n" + "SRID=2229;POINT({!r} {!r})\n".format(*FEET))
    assert is_in_los_angeles(site.shapes("ST_Read('srid.csv')"))
    site.write("uneven.csv", "n,wkt\n1,POINT (1 2)\n" + "2,POINT (1 3),x\n" * 3)
    assert "uneven.csv cannot be read as CSV" in site.error("FROM ST_Read('uneven.csv')")


def test_csv_with_longitudes_and_latitudes(site):
    site.write("sensors.csv", "id;Latitude;Longitude\n1;34,154;-118,3\n2;;\n3;NA;NA\n")
    assert site.shapes("ST_Read('sensors.csv')") == ["POINT (-118.3 34.154)", None, None]
    site.write("sensors.csv", "X,Y\n{!r},{!r}\n".format(*FEET))
    assert is_in_los_angeles(site.shapes("ST_Read('sensors.csv', crs := 'EPSG:2229')"))
    site.write("sensors.csv", "lon,lat\n1,2\n34,-118\n")
    message = site.error("FROM ST_Read('sensors.csv')")
    assert "sensors.csv: row 2: geom: the latitude is -118" in message and "swapped" in message
    site.write("sensors.csv", "lon,lat\n1,2\n3,4N\n")
    assert "row 2: geom: the coordinate '4N' is not a number" in site.error(
        "FROM ST_Read('sensors.csv')"
    )
    site.write("sensors.csv", "a,b\n1,2\n")
    assert "no column of shapes" in site.error("FROM ST_Read('sensors.csv')")


class ArrowWkb(pa.ExtensionType):
    """Which pyarrow writes as Parquet's own GEOMETRY."""

    def __init__(self, about):
        self.about = about
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return self.about

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, about):
        return cls(about)


def write_native(path, shapes, crs):
    kind = ArrowWkb(json.dumps({"crs": crs}).encode())
    column = pa.ExtensionArray.from_storage(kind, pa.array(shapely.to_wkb(shapes, flavor="iso")))
    pq.write_table(pa.table({"geometry": column}), path)


def test_geoparquet_loads_into_a_database_and_is_written_back(site):
    columns = {"n": range(len(SHAPES)), "geometry": shapely.to_wkb(SHAPES, flavor="iso")}
    write_geoparquet(site.folder / "a.parquet", columns, "1.0.0")
    write_geoparquet(site.folder / "b.parquet", columns, crs=pyproj.CRS(4326).to_json_dict())
    write_native(site.folder / "c.parquet", SHAPES, "OGC:CRS84")
    for name in "abc":
        reply = site.server.sql(f"CREATE OR REPLACE TABLE zones AS FROM '{name}.parquet'")
        assert (reply.status, reply.json["warnings"]) == (200, []), reply.text
        assert site.types("zones") == site.types(f"'{name}.parquet'")
        assert site.types(f"ST_Read('{name}.parquet')")["geometry"] == "GEOMETRY"
        for relation in ("zones", f"ST_Read('{name}.parquet')"):
            assert same_shapes(site.shapes(relation, "geometry"), SHAPES)
    inside = "SELECT n FROM 'b.parquet' WHERE n < 9 AND ST_Contains(geometry, ST_Point(8, 1))"
    assert site.server.rows(inside) == [(4,), (5,)]
    site.server.rows("COPY zones TO 'out.parquet'")
    table = pq.read_table(site.folder / "out.parquet")
    assert json.loads(table.schema.metadata[b"geo"])["primary_column"] == "geometry"
    assert shapely.equals_identical(shapely.from_wkb(table["geometry"]), SHAPES).all()


def test_projected_geoparquet_is_converted_or_named(site):
    crs, shape = pyproj.CRS(2229), shapely.Point(FEET)
    write_geoparquet(site.folder / "ft1.parquet", {"geometry": [shape.wkb]}, crs=crs.to_json_dict())
    write_geoparquet(
        site.folder / "ft2.parquet", {"geometry": [shape.wkb]}, "0.4.0", crs=crs.to_wkt()
    )
    write_native(site.folder / "native.parquet", [shape], "EPSG:2229")
    write_geoparquet(site.folder / "ft3.parquet", {"geometry": [shapely.Point(DEGREES).wkb]})
    shapes = site.shapes("ST_Read('ft?.parquet')", "geometry")
    shapes += site.shapes("ST_Read('native.parquet')", "geometry")
    assert [is_in_los_angeles([text]) for text in shapes] == [True] * 4
    site.server.rows("CREATE TABLE feet AS FROM 'ft1.parquet'")
    assert "2229" in site.types("feet")["geometry"]
    assert same_shapes(site.shapes("feet", "geometry"), [shape])


def test_geoarrow_encodings(site):
    def nested(coordinates):
        if isinstance(coordinates[0], list):
            return [nested(part) for part in coordinates]
        return dict(zip("xyz", coordinates, strict=False))

    for shape in SHAPES[:9]:
        geometry = [nested(as_json(shape)["coordinates"]), None]
        path = site.folder / "arrow.parquet"
        write_geoparquet(path, {"geometry": geometry}, encoding=shape.geom_type.lower())
        found, missing = site.shapes("ST_Read('arrow.parquet')", "geometry")
        assert missing is None and same_shapes([found], [shape])


def test_copy_writes_no_csv_under_the_name_of_another_format(site):
    copy = "COPY (SELECT 'LINESTRING (0 0, 1 1)'::GEOMETRY) TO "
    for name in ("out.gpx", "out.SHP", "out.wkt.gz", "out.geoparquet"):
        assert "would write CSV" in site.error(f"{copy}'{name}'")
        assert not (site.folder / name).exists()


def test_only_an_admin_reads_files_or_computes_a_zone(sightline):
    (sightline.folder / "doors.wkt").write_text("POLYGON((0 0, 400 0, 400 500, 0 0))")
    zone = "CREATE ZONE door AS (SELECT geom FROM 'doors.wkt')"
    with serving(sightline, "--db", "site.db") as server:
        admin, writer, _ = callers(server)
        for sql in ("FROM 'doors.wkt'", "FROM doors.wkt", "FROM ST_Read('doors.wkt')", zone):
            assert writer.sql(sql).status == 403, sql
        assert writer.sql("FROM read_geojson('doors.wkt')").status == 403
        assert "gave no row" in admin.error(zone[:-1] + " WHERE id = 2)")
        assert admin.rows(f"{zone}; SHOW ZONES")[0][-1] == "POLYGON ((0 0, 400 0, 400 500, 0 0))"


@pytest.mark.parametrize("points", ["a.csv", "z.csv"])
def test_a_file_with_its_shapes_in_other_columns_is_not_read_as_empty(sightline, points):
    (sightline.folder / "m.csv").write_text('id,wkt\n1,"POINT (1 2)"\n')
    (sightline.folder / points).write_text("id,lon,lat\n2,3,4\n")
    assert f"{points} has no shapes" in sightline.error("FROM ST_Read('*.csv')")
