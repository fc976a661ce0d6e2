"""Measures on the globe, against pyproj, with most shapes at the antimeridian or a pole."""

import math

import numpy as np
import shapely
from pytest import approx

from globe_shapes import SPHERE, WGS84, Maker, along, ask, distance, paths, seen_from, to_edges

EARTHS = (WGS84, SPHERE)


def apart(wkt, place):
    return WGS84.inv(*shapely.from_wkt(wkt).coords[0], *place)[2]


def test_points_near_far_and_opposite(sightline):
    make = Maker(1)
    rows = []
    for _ in range(600):
        a = make.place()
        opposite = (a[0] - math.copysign(180, a[0]), -a[1])
        b = make.near(make.choice((a, opposite, make.place())), make.choice((0, 0.01, make.size())))
        limit = WGS84.inv(*a, *b)[2] * make.choice((0.99, 0.999, 1.001, 1.01)) + 1e-6
        rows.append((shapely.Point(a), shapely.Point(b), limit))
    answers = ask(
        sightline,
        "ST_Distance(a, b), ST_DistanceSphere(a::GEOMETRY, b::GEOMETRY), ST_DWithin(a, b, n),"
        " ST_DWithin(a, b, n, use_spheroid := false), ST_Azimuth(a, b),"
        " ST_Project(a, ST_Distance(a, b), ST_Azimuth(a, b)), ST_Project(a, b, ST_Distance(a, b))",
        rows,
    )
    for (a, b, limit), (*measures, azimuth, along_azimuth, towards) in zip(
        rows, answers, strict=True
    ):
        true = [geod.inv(a.x, a.y, b.x, b.y)[2] for geod in EARTHS]
        assert measures[:2] == approx(true, abs=1e-7, rel=0), (a, b)
        assert measures[2:] == [metres <= limit for metres in true]
        assert (azimuth is None) == (true[0] == 0)
        if true[0] > 0:
            assert 0 <= azimuth < 2 * math.pi
            assert max(apart(each, (b.x, b.y)) for each in (along_azimuth, towards)) < 1e-6


def test_distances_between_shapes(sightline):
    make = Maker(2)
    rows = []
    for i in range(60):
        centre, size = make.place(), make.size()
        beside = make.near(centre, size * make.uniform(0, 1.5))
        a = make.choice((make.line, make.star))(centre, size)
        b = make.choice((make.line, make.star))(beside, size / 3) if i < 12 else None
        b = b or shapely.Point(beside if i % 8 else centre)
        rows.append((a, b, size / 5, centre))
    answers = ask(
        sightline,
        "ST_Distance(a, b), ST_DistanceSphere(b::GEOMETRY, a::GEOMETRY), ST_DWithin(b, a, n),"
        " ST_Intersects(a, b), ST_Distance(ST_ClosestPoint(a, b), b),"
        " ST_Distance(ST_ClosestPoint(a, b), a)",
        rows,
    )
    assert 5 < sum(answer[3] for answer in answers) < 50
    for (a, b, limit, centre), (*measures, within, meets, to_b, to_a) in zip(
        rows, answers, strict=True
    ):
        true = [distance(geod, centre, a, b) for geod in EARTHS]
        assert measures == approx(true, abs=1e-3, rel=0), (a, b)
        assert (within, meets) == (true[0] <= limit, true[0] == 0)
        assert (to_b, to_a) == approx((true[0], 0), abs=0.02, rel=0)


def test_distances_to_the_far_side_of_the_earth(sightline):
    make = Maker(3)
    centres = [make.place() for _ in range(20)]
    rows = [
        (make.star(centre, make.size()), shapely.Point(make.near(centre, metres)))
        for centre, metres in zip(centres, [1e7, 1.5e7, 1.99e7, 2e7] * 5, strict=True)
    ]
    for (a, b), measures in zip(
        rows, ask(sightline, "ST_Distance(a, b), ST_Distance(a, b, false)", rows), strict=True
    ):
        assert measures == approx(
            [to_edges(geod, (b.x, b.y), a) for geod in EARTHS], abs=0.01, rel=0
        )


def test_areas_perimeters_and_cuts(sightline):
    make = Maker(4)
    rows = [(make.star(make.place(), make.size()),) for _ in range(40)]
    answers = ask(
        sightline,
        "ST_Area(a), ST_Area(a, false), ST_Perimeter(a), ST_Perimeter(a, false), ST_Length(a),"
        " ST_Area_Spheroid(ST_CutAtAntimeridian(a)),"
        " ST_Perimeter_Spheroid(ST_CutAtAntimeridian(a)),"
        " ST_Distance(ST_Centroid(a), ST_Centroid(ST_CutAtAntimeridian(a)::GEOGRAPHY))",
        rows,
    )
    for (a,), (*measures, length, cut_area, cut_perimeter, moved) in zip(
        rows, answers, strict=True
    ):
        rings = [[geod.polygon_area_perimeter(*path.T) for path in paths(a)] for geod in EARTHS]
        areas = [abs(each[0][0]) - sum(abs(area) for area, _ in each[1:]) for each in rings]
        perimeters = [sum(perimeter for _, perimeter in each) for each in rings]
        assert measures[:2] == approx(areas, rel=1e-10, abs=0.1), a
        assert (*measures[2:], length) == approx((*perimeters, 0), rel=1e-10)
        assert cut_area == approx(areas[0], abs=perimeters[0]), a
        assert cut_perimeter == approx(perimeters[0], abs=2), a
        assert moved < 1 + perimeters[0] / 5000


def test_a_cut_shape_holds_on_the_map_what_it_held_on_the_globe(sightline):
    make = Maker(5)
    spots = [(make.place(), 10 ** make.uniform(4, 6)) for _ in range(20)]
    rows = [(make.star(*spot),) for spot in spots]
    for (centre, size), (a,), (wkt,) in zip(
        spots, rows, ask(sightline, "ST_CutAtAntimeridian(a)", rows), strict=True
    ):
        flat, true = shapely.from_wkt(wkt), seen_from(WGS84, centre, a)
        assert flat.is_valid and shapely.box(-180, -90, 180, 90).covers(flat)
        for _ in range(20):
            place = shapely.Point(make.near(centre, size * make.random()))
            seen = seen_from(WGS84, centre, place)
            assert flat.covers(place) == true.covers(seen) or true.boundary.distance(seen) < 50


def test_places_along_lines(sightline):
    make = Maker(6)
    rows = [(make.line(make.place(), make.size()), make.random()) for _ in range(60)]
    answers = ask(
        sightline,
        "ST_Length(a), ST_LineInterpolatePoint(a, n), ST_LineInterpolatePoint(a, n, false),"
        " ST_LineLocatePoint(a, ST_LineInterpolatePoint(a, n)), ST_Centroid(a),"
        " ST_Intersects(a, ST_LineInterpolatePoint(a, n)), ST_Segmentize(a, ST_Length(a) / 9.5)",
        rows,
    )
    for (a, fraction), (length, *places, located, centroid, meets, divided) in zip(
        rows, answers, strict=True
    ):
        (path,) = paths(a)
        for geod, place in zip(EARTHS, places, strict=True):
            marks = np.cumsum([0, *geod.line_lengths(*path.T)])
            edge, part = divmod(np.interp(fraction * marks[-1], marks, range(4)), 1)
            x, y = along(geod, path[:-1], path[1:], np.array([part]))
            assert apart(place, (x[int(edge), 0], y[int(edge), 0])) < 1e-6
        edges = WGS84.line_lengths(*path.T)
        assert (length, located, meets) == (approx(sum(edges)), approx(fraction, abs=1e-6), True)
        pieces = WGS84.line_lengths(*shapely.get_coordinates(shapely.from_wkt(divided)).T)
        assert len(pieces) == sum(math.ceil(edge * 9.5 / length) for edge in edges)
        assert sum(pieces) == approx(length, rel=1e-9) and max(pieces) <= length / 9.5
        off_centre = seen_from(WGS84, shapely.from_wkt(centroid).coords[0], a).centroid
        assert math.hypot(off_centre.x, off_centre.y) < length * max(length / 4e8, 1e-5)


def test_a_polygons_centroid_is_its_centre_of_area(sightline):
    make = Maker(7)
    spots = [(make.place(), 10 ** make.uniform(0.5, 5)) for _ in range(40)]
    rows = [(make.star(*spot),) for spot in spots]
    for (_, size), (a,), (wkt,) in zip(
        spots, rows, ask(sightline, "ST_Centroid(a)", rows), strict=True
    ):
        off_centre = seen_from(WGS84, shapely.from_wkt(wkt).coords[0], a).centroid
        assert math.hypot(off_centre.x, off_centre.y) < size / 1000, a


def test_buffers_have_their_width_everywhere(sightline):
    make = Maker(8)
    rows = []
    for i in range(18):
        centre, size = make.place(), make.size()
        shape = (shapely.Point(centre), make.line(centre, size), make.star(centre, size))[i % 3]
        width = size * (make.uniform(0.02, 1) if i % 6 < 5 else -0.05)
        rows.append((shape, width, centre, size))
    for (a, width, centre, size), (wkt,) in zip(
        rows, ask(sightline, "ST_Buffer(a, n)", rows), strict=True
    ):
        buffer = shapely.from_wkt(wkt)
        assert buffer.is_valid and shapely.box(-180, -90, 180, 90).covers(buffer)
        if a.geom_type == "Point":
            away = [(make.near(centre, width * part), part < 1) for part in (0, 0.99, 1.01) * 9]
            assert all(buffer.covers(shapely.Point(place)) == inside for place, inside in away), a
            continue
        corners = [
            at for at in shapely.get_coordinates(buffer) if abs(at[0]) < 180 and abs(at[1]) < 90
        ]
        for corner in make.sample(corners, 4):
            assert to_edges(WGS84, corner, a) == approx(abs(width), rel=0.015), (a, width)
        for _ in range(4):
            place = shapely.Point(make.near(centre, size * make.random()))
            metres = to_edges(WGS84, (place.x, place.y), a)
            metres *= 1 if distance(WGS84, centre, a, place) else -1
            assert buffer.covers(place) == (metres < width) or metres == approx(width, rel=0.015)


def test_covers(sightline):
    make = Maker(9)
    rows = []
    for _ in range(50):
        centre, size = make.place(), make.size()
        inner = make.choice((make.line, make.star))
        rows.append(
            (
                make.star(centre, size),
                inner(make.near(centre, size * 0.4 * make.random()), size * 0.4),
                centre,
            )
        )
    answers = ask(sightline, "ST_Covers(a, b), ST_CoveredBy(b, a)", rows)
    assert 5 < sum(covers for covers, _ in answers) < 45
    for (a, b, centre), answer in zip(rows, answers, strict=True):
        assert answer == (seen_from(WGS84, centre, a).covers(seen_from(WGS84, centre, b)),) * 2
    divided = "ST_Segmentize(b, 30000)"
    itself = f"ST_Covers(a, a), ST_Covers(b, {divided}), ST_Covers({divided}, b)"
    assert set(ask(sightline, itself, rows[:6])) == {(True,) * 3}
