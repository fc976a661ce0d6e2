"""The six output formats."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest

NASTY = "a,\"b\" <c> & 'd' ]]> \\ \t\r\n\x1b[31m 日本語 🦆"
NASTY_SQL = "$x$" + NASTY + "$x$"


def printed(sightline, name, sql, *arguments):
    result = sightline.run("--format", name, *arguments, "-c", sql)
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def csv_rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_csv_tells_null_from_empty_and_quotes_what_it_must(sightline):
    sql = "SELECT NULL AS a, '' AS \"b,c\", 1.50 AS d"
    assert printed(sightline, "csv", sql) == 'a,"b,c",d\n,"",1.50\n'
    assert printed(sightline, "csv", sql, "--no-header") == ',"",1.50\n'
    assert csv_rows(printed(sightline, "csv", f"SELECT {NASTY_SQL} AS a")) == [["a"], [NASTY]]


def test_csv_for_a_spreadsheet_keeps_formulas_text_and_numbers_numbers(sightline):
    sql = "SELECT '=1+1' AS \"@a\", ' +1' AS b, '-1' AS c, -1 AS d, -1.5 AS e, 'a=b' AS f"
    assert csv_rows(printed(sightline, "csv", sql, "--spreadsheet")) == [
        ["'@a", "b", "c", "d", "e", "f"],
        ["'=1+1", "' +1", "'-1", "-1", "-1.5", "a=b"],
    ]
    assert printed(sightline, "csv", sql, "--no-header") == '=1+1," +1",-1,-1,-1.5,a=b\n'


def test_every_type_prints_as_duckdb_casts_it(sightline):
    direct = printed(sightline, "csv", "FROM test_all_types()")
    assert direct == printed(sightline, "csv", "SELECT COLUMNS(*)::VARCHAR FROM test_all_types()")
    assert len(strict_json(printed(sightline, "json", "FROM test_all_types()"))) == 3
    assert len(ElementTree.fromstring(printed(sightline, "xml", "FROM test_all_types()"))) == 3


def test_times_print_in_utc_or_the_zone_that_is_set(sightline):
    select = "SELECT TIMESTAMPTZ '2026-01-05 08:00:00+00';"
    rows = sightline.rows(f"{select} SET TimeZone = 'Asia/Tokyo'; {select}", env={"TZ": "EST"})
    assert rows == [("2026-01-05 08:00:00+00",), ("2026-01-05 17:00:00+09",)]


def test_json_keeps_types_and_nesting(sightline):
    sql = f"""SELECT 2::HUGEINT * 9223372036854775807 AS big, 0.1::FLOAT AS f, true AS b, NULL AS n,
        {NASTY_SQL} AS "na""me", {{x: [1, NULL], y: '-inf'::DOUBLE, z: 'nan'}} AS s,
        'nan'::DOUBLE AS nan, E'{{"a":\\n [1,]}}'::JSON AS j, 1::VARIANT AS v"""
    row = {"big": 2**64 - 2, "f": 0.1, "b": True, "n": None, 'na"me': NASTY, "nan": "NaN"}
    row |= {"s": {"x": [1, None], "y": "-Infinity", "z": "nan"}, "j": {"a": [1]}, "v": 1}
    assert strict_json(printed(sightline, "json", sql)) == [row]
    lines = printed(sightline, "jsonl", sql + " FROM range(2)").split("\n")
    assert [strict_json(line) for line in lines[:-1]] == [row, row]


def test_json_loses_no_column_to_a_repeated_name(sightline):
    rows = strict_json(printed(sightline, "json", "SELECT 1 AS a, 2 AS a, 3 AS a_1"))
    assert rows == [{"a": 1, "a_2": 2, "a_1": 3}]


def test_xml_is_well_formed_whatever_the_names_and_values(sightline):
    sql = f'SELECT {NASTY_SQL} AS "1 <""&\n", NULL AS b, \'\' AS c, chr(0) || chr(65535) AS d'
    (row,) = ElementTree.fromstring(printed(sightline, "xml", sql))
    assert [(field.attrib, field.text) for field in row] == [
        ({"name": '1 <"&\n'}, NASTY.replace("\x1b", "␛")),
        ({"name": "b", "null": "true"}, None),
        ({"name": "c"}, None),
        ({"name": "d"}, "␀\ufffd"),
    ]


def test_geojson_has_each_kind_of_geometry(sightline):
    ring = [[0, 0], [1, 0], [1, 1], [0, 0]]
    point = {"type": "Point", "coordinates": [0.1, 0.30000000000000004]}
    shapes = {
        "POINT (0.1 0.30000000000000004)": point,
        "POINT ZM (1 2 3 4)": {"type": "Point", "coordinates": [1, 2, 3]},
        "POINT EMPTY": {"type": "Point", "coordinates": []},
        "LINESTRING M (0 0 9, 1 0 9)": {"type": "LineString", "coordinates": ring[:2]},
        "POLYGON ((0 0, 1 0, 1 1, 0 0))": {"type": "Polygon", "coordinates": [ring]},
        "MULTIPOINT (0 0, 1 0)": {"type": "MultiPoint", "coordinates": ring[:2]},
        "MULTILINESTRING ((0 0, 1 0))": {"type": "MultiLineString", "coordinates": [ring[:2]]},
        "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))": {"type": "MultiPolygon", "coordinates": [[ring]]},
        "GEOMETRYCOLLECTION (POINT (0.1 0.30000000000000004))": {
            "type": "GeometryCollection",
            "geometries": [point],
        },
        None: None,
    }
    texts = str(list(shapes)).replace("None", "NULL")
    sql = f"SELECT wkt, wkt::GEOMETRY AS shape FROM unnest({texts}) t(wkt)"
    assert strict_json(printed(sightline, "geojson", sql)) == {
        "type": "FeatureCollection",
        "features": [
            {"type": "Feature", "geometry": shape, "properties": {"wkt": wkt}}
            for wkt, shape in shapes.items()
        ],
    }


def test_a_table_lines_up_wide_letters_and_shows_control_characters(sightline):
    sql = "FROM (VALUES ('日本', 1), ('e' || chr(769) || chr(27) || chr(10), NULL)) t(name, n)"
    assert sightline.run("-c", sql, env={"LC_ALL": "C"}).stdout.splitlines() == [
        "┌─────────┬──────┐",
        "│ name    │    n │",
        "├─────────┼──────┤",
        "│ 日本    │    1 │",
        "│ e\u0301\\x1B\\n │ NULL │",
        "└─────────┴──────┘",
    ]


def test_a_long_table_has_every_row(sightline):
    lines = printed(sightline, "table", "SELECT range AS n FROM range(2500)").splitlines()
    cells = [line.strip("│ ") for line in lines if line.startswith("│")]
    assert [int(cell) for cell in cells if cell != "n"] == list(range(2500))


def test_no_rows_still_make_a_document(sightline):
    sql = "SELECT 1 AS a WHERE false"
    assert printed(sightline, "csv", sql) == "a\n"
    assert printed(sightline, "jsonl", sql) == ""
    assert strict_json(printed(sightline, "json", sql)) == []
    shapes = "SELECT ST_Point(1, 2) WHERE false"
    assert strict_json(printed(sightline, "geojson", shapes))["features"] == []
    assert len(ElementTree.fromstring(printed(sightline, "xml", sql))) == 0
