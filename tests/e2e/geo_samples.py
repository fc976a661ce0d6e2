"""Shapes of every kind, for the tests of geographic files."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from shapely.geometry import mapping

SHAPES = [
    shapely.from_wkt(text)
    for text in (
        "POINT (-118.24368 0.30000000000000004)",
        "POINT Z (179.99999999999997 -90 1e-7)",
        "LINESTRING (0 0, 1 1, 2 0.5)",
        "LINESTRING Z (0 0 1, 1 1 2)",
        "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 2, 2 2, 1 1))",
        "POLYGON ((0 0, 0 9, 9 9, 9 0, 0 0), (1 1, 2 2, 1 2, 1 1))",
        "MULTIPOINT (1 2, 3 4)",
        "MULTILINESTRING ((0 0, 1 0), (2 2, 3 3, 4 2))",
        "MULTIPOLYGON (((0 0, 0 1, 1 1, 0 0)), ((5 5, 6 5, 6 6, 5 5)))",
        "GEOMETRYCOLLECTION (POINT (1 2), GEOMETRYCOLLECTION (POLYGON ((0 0, 0 1, 1 1, 0 0))))",
        "POLYGON EMPTY",
    )
]
BOWTIE = {"type": "Polygon", "coordinates": [[[0, 0], [2, 2], [2, 0], [0, 2], [0, 0]]]}
UNCLOSED = {"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [2, 2], [0, 2]]]}


def as_json(shape):
    """With lists for Shapely's tuples."""
    return json.loads(json.dumps(mapping(shape)))


def point(*coordinates):
    return {"type": "Point", "coordinates": list(coordinates)}


def feature(geometry, **properties):
    if isinstance(geometry, shapely.Geometry):
        geometry = as_json(geometry)
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def collection(features, **members):
    return {"type": "FeatureCollection", **members, "features": list(features)}


def named_crs(name):
    return {"type": "name", "properties": {"name": name}}


def same_shapes(texts, shapes):
    """Whether WKT has exactly those shapes, to the last bit and in the same order of points."""
    return len(texts) == len(shapes) and all(
        shapely.equals_identical(shapely.from_wkt(text), shape)
        for text, shape in zip(texts, shapes, strict=True)
    )


def write_geoparquet(path, columns, version="1.1.0", **about):
    """As GeoPandas does. `about` is what the metadata says of the column `geometry`."""
    about = {"encoding": "WKB", "geometry_types": []} | about
    geo = {"version": version, "primary_column": "geometry", "columns": {"geometry": about}}
    pq.write_table(pa.table(columns).replace_schema_metadata({"geo": json.dumps(geo)}), path)


class Site:
    """A server, whose one process answers many small questions cheaply, and its folder."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder

    def write(self, name, content):
        """Text, bytes, or else a value as JSON."""
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def texts(self, sql):
        """The rows, with each value as text."""
        return self.server.rows(sql, values="text")

    def shapes(self, relation, column="geom"):
        return [row[0] for row in self.texts(f"SELECT {column} FROM {relation}")]

    def types(self, relation):
        return {row[0]: row[1] for row in self.texts(f"DESCRIBE FROM {relation}")}

    def error(self, sql):
        """The message, and the hint."""
        reply = self.server.sql(sql)
        assert reply.status >= 400, reply.text
        return f"{reply.error['message']}\n{reply.error.get('hint', '')}"
