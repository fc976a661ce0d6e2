"""ST_AsGeoJSON and ST_GeomFromGeoJSON, against Shapely."""

import json

from geo_samples import BOWTIE, SHAPES, UNCLOSED, as_json, feature, point, same_shapes
from program import quote


def test_shapes_go_to_geojson_and_back_exactly(sightline):
    values = ", ".join(
        f"({quote(shape.wkb_hex)}, {quote(json.dumps(as_json(shape)))})" for shape in SHAPES
    )
    rows = sightline.rows(
        "SELECT ST_AsGeoJSON(ST_GeomFromWKB(unhex(wkb))), ST_GeomFromGeoJSON(json)"
        f" FROM (VALUES {values}) t(wkb, json)"
    )
    assert [json.loads(row[0]) for row in rows] == [as_json(shape) for shape in SHAPES]
    assert same_shapes([row[1] for row in rows], SHAPES)


def test_digits_features_and_nulls(sightline):
    texts = [feature(point(1, 2)), feature(None), BOWTIE]
    rows = sightline.rows(
        "SELECT ST_AsGeoJSON('POINT Z (-118.2451 -0.004 1.25e22)'::GEOMETRY, digits)"
        " FROM unnest([0, 2, 99, NULL]) t(digits);"
        "SELECT ST_AsGeoJSON('MULTIPOINT M (EMPTY, 1 2 3)'::GEOMETRY);"
        f"SELECT ST_GeomFromGeoJSON(unnest([{', '.join(quote(json.dumps(t)) for t in texts)}]))"
    )
    assert [row[0] for row in rows] == [
        '{"type":"Point","coordinates":[-118,0,1.25e+22]}',
        '{"type":"Point","coordinates":[-118.25,0,1.25e+22]}',
        '{"type":"Point","coordinates":[-118.2451,-0.004,1.25e+22]}',
        None,
        '{"type":"MultiPoint","coordinates":[[1,2]]}',
        "POINT (1 2)",
        None,
        "POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))",
    ]


def test_what_is_wrong_is_named(sightline):
    for text, cause in (
        (json.dumps(UNCLOSED), "not closed: it starts at (0 0) and ends at (0 2)"),
        ('{"type": "Polygon", "coordinates": [[0, 0], [1, 1]]}', "as in [[[x, y], ...], ...]"),
        ('{"type": "Point"', "not valid JSON"),
    ):
        assert cause in sightline.error(f"SELECT ST_GeomFromGeoJSON({quote(text)})")
    assert "finite" in sightline.error("SELECT ST_AsGeoJSON('POINT (nan 1)'::GEOMETRY)")
