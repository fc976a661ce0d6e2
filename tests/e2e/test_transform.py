"""ST_Transform, against pyproj."""

import random
import struct

import pytest
import shapely
from pyproj import CRS, Transformer
from pytest import approx

from program import quote

# Each with longitudes and latitudes where it is used.
SYSTEMS = {
    "EPSG:3857": (-180, -85, 180, 85),
    "EPSG:27700": (-5, 51, 1, 57),
    "EPSG:2229": (-120, 33, -117, 35),  # in feet
    "EPSG:31467": (8, 48, 10, 53),  # whose northing officially comes first
    "EPSG:3413": (-180, 89, 180, 90),
    "EPSG:3031": (-180, -90, 180, -60),
    "EPSG:3832": (179, -20, 181, 20),
    "ESRI:54009": (-170, -80, 170, 80),
    "+proj=utm +zone=11 +ellps=GRS80": (-120, 0, -114, 80),
    CRS(32633).to_wkt(): (12, 0, 18, 80),
    CRS(2193).to_json(): (167, -46, 178, -35),
}


def test_there_and_back(sightline):
    draw = random.Random(1).uniform
    cases = []
    for system, (west, south, east, north) in SYSTEMS.items():
        places = [((draw(west, east) + 180) % 360 - 180, draw(south, north)) for _ in range(20)]
        cases += [(system, shapely.Point(places[0])), (system, shapely.LineString(places))]
    values = ", ".join(f"({quote(system)}, '{shape.wkt}'::GEOMETRY)" for system, shape in cases)
    rows = sightline.rows(
        "SELECT ST_Transform(shape, 4326, system) AS there, ST_Transform(there, system, '4326')"
        f" FROM (VALUES {values}) t(system, shape)"
    )
    assert len(rows) == len(cases)
    for (system, shape), row in zip(cases, rows, strict=True):
        there, back = (shapely.get_coordinates(shapely.from_wkt(wkt)) for wkt in row)
        peer = Transformer.from_crs(4326, system, always_xy=True)
        for place, moved in zip(shape.coords, there, strict=True):
            assert tuple(moved) == approx(peer.transform(*place), abs=1e-3), system
        assert back == approx(shapely.get_coordinates(shape), abs=1e-6)


def test_the_ways_to_name_a_system(sightline):
    ways = [
        "ST_Transform(ST_SetSRID(ST_Point(1, 2), 4326), 3857)",
        "ST_Transform(ST_SetCRS(ST_Point(1, 2), 'OGC:CRS84'), '3857')",
        "ST_Transform(ST_Point(1, 2, 4326), 'EPSG:3857')",
        "ST_Transform(ST_GeomFromText('POINT (1 2)', 4326), 3857)",
        "ST_Transform(ST_Transform(ST_SetSRID(ST_Point(1, 2), 4326), 32631), 3857)",
        "ST_Transform(ST_Point(1, 2)::GEOGRAPHY, 3857)",
        "ST_Transform(ST_Point(1, 2), 'EPSG:4326', 'EPSG:3857', always_xy := true)",
    ]
    first, second = sightline.rows(
        f"""CREATE VIEW v AS SELECT {", ".join(ways)}; FROM v;
        SELECT ST_Transform('POINT ZM (0 0 3 4)', 4326, 3857),
          ST_Transform('POINT EMPTY', 4326, 3857), ST_Transform(ST_Point(0, 0), NULL::INT, 3857),
          ST_SRID(ST_MakeEnvelope(0, 0, 1, 1, 2229))"""
    )
    for wkt in first:
        assert shapely.from_wkt(wkt).coords[0] == approx((111319.490793, 222684.208506), abs=1e-5)
    assert second == ("POINT ZM (0 0 3 4)", "POINT EMPTY", None, 2229)


REFUSED = {
    "ST_Transform(ST_Point(1, 2), 3857)": "which coordinate system",
    "ST_Transform(ST_Centroid(ST_SetSRID(ST_Point(1, 2), 4326)), 3857)": "which coordinate system",
    "ST_Transform(ST_Point(1, 2), 'Amersfoor', 3857)": "'Amersfoor' is not a known",
    "ST_Transform(ST_Point(1, 2), 4326, 99999)": "'EPSG:99999' is not a known",
    "ST_Transform(ST_Point(1, 2), 4326, repeat('é', 9000))": "at most 16384 bytes",
    "ST_Transform(ST_Point(34, -118), 4326, 3857)": "the latitude is -118",
    "ST_Transform(ST_Point(100, 0), 4326, '+proj=ortho')": "(100 0) in 'EPSG:4326' has no place",
    "ST_Transform(ST_Point(100, 30), 4490, 4326)": "no way is known",
    "ST_Transform(ST_Point(1, 2), 4326, 3857, false)": "always_xy can only be true",
}


@pytest.mark.parametrize("expression", REFUSED)
def test_what_could_be_wrong_is_refused(module_server, expression):
    assert REFUSED[expression] in module_server.sql(f"SELECT {expression}").error["message"]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_no_definition_opens_a_file(module_server, tmp_path):
    """Both files are sound, as pyproj shows."""
    (tmp_path / "systems").write_text("<1> +proj=merc +ellps=WGS84 <>\n")
    header = struct.pack("<16s80s4d2i", b"CTABLE V2.0", b"", -1, -1, 2, 2, 2, 2).ljust(160, b"\0")
    (tmp_path / "grid").write_bytes(header + struct.pack("<8f", *[0.001] * 8))
    shifted = f"+proj=longlat +ellps=WGS84 +nadgrids={tmp_path}/grid"
    for system in (f"+init={tmp_path}/systems:1", shifted, CRS(shifted).to_wkt()):
        assert (
            0.01
            < abs(Transformer.from_crs(4326, system, always_xy=True).transform(1, 2)[0] - 1)
            < 1e6
        )
        reply = module_server.sql(f"SELECT ST_Transform(ST_Point(1, 2), 4326, {quote(system)})")
        assert reply.status == 400, reply.text
