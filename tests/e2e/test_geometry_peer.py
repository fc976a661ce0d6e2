"""The planar functions against Shapely, on generated shapes of every type."""

import json
import math
import random

import pytest
import shapely
from shapely import affinity, ops


def generate(seed):
    """Half of them lie on a small grid, so that they often touch and share edges."""
    rng = random.Random(seed)
    number = (lambda: rng.randrange(7)) if seed % 2 else (lambda: rng.uniform(0, 6))

    def places(count):
        return [(number(), number()) for _ in range(count)]

    def line():
        made = shapely.LineString(places(rng.choice((2, 3, 5))))
        return made if made.length else line()

    def polygon():
        made = shapely.MultiPoint(places(rng.choice((3, 4, 7)))).convex_hull
        return made if made.area else polygon()

    def rectangle():
        (x, y), (w, h) = places(2)
        return shapely.box(x, y, x + w + 1, y + h + 1, ccw=rng.random() < 0.5)

    makers = (
        lambda: shapely.Point(*places(1)),
        lambda: shapely.Point(*places(1)),
        line,
        polygon,
        rectangle,
        lambda: polygon().symmetric_difference(polygon()),
        lambda: shapely.Point(*places(1)).buffer(3).difference(shapely.Point(3, 3).buffer(0.5, 1)),
        lambda: shapely.MultiPoint(places(4)),
        lambda: shapely.MultiLineString([line(), line()]),
        lambda: shapely.GeometryCollection([polygon(), line(), shapely.Point(*places(1))]),
    )
    return makers[seed // 2 % len(makers)]()


SHAPES = [generate(seed) for seed in range(60)]


def parts(shape):
    if hasattr(shape, "geoms"):
        return [simple for part in shape.geoms for simple in parts(part)]
    return [shape]


def length_of(shape, kind):
    return sum(part.length for part in parts(shape) if part.geom_type == kind)


def vertices(shape):
    return [tuple(place) for place in shapely.get_coordinates(shape)]


def only(*kinds):
    names = ", ".join(f"'ST_{kind}'" for kind in kinds)
    return f"ST_GeometryType(a) IN ({names})"


def snapped(shape):
    return shapely.transform(shape, lambda places: (places * 2).round() / 2)


def or_null(shape):
    return None if shape.is_empty else shape


LINE, POLYGON, POINT = only("LineString"), only("Polygon"), only("Point")
NO_COLLECTION = "ST_GeometryType(a) <> 'ST_GeometryCollection'"

# SQL on a, the same in Shapely, and perhaps which shapes it is for.
OF_ONE = [
    ("ST_X(a)", shapely.get_x, POINT),
    ("ST_Y(a)", shapely.get_y, POINT),
    ("ST_Point(ST_X(a), ST_Y(a))", lambda a: a, POINT),
    ("ST_GeomFromText(ST_AsText(a))", lambda a: a),
    *(
        (f"ST_{name}(a)", lambda a, i=i: a.bounds[i])
        for i, name in enumerate(("XMin", "YMin", "XMax", "YMax"))
    ),
    ("ST_GeometryType(a)", lambda a: "ST_" + a.geom_type),
    ("GeometryType(a)", lambda a: a.geom_type.upper()),
    ("ST_Dimension(a)", shapely.get_dimensions),
    ("ST_NPoints(a)", shapely.get_num_coordinates),
    ("ST_NumPoints(a)", shapely.get_num_points, LINE),
    ("ST_NumGeometries(a)", shapely.get_num_geometries),
    ("ST_GeometryN(a, 2)", lambda a: shapely.get_geometry(a, 1)),
    ("ST_PointN(a, 3)", lambda a: shapely.get_point(a, 2)),
    ("ST_PointN(a, -3)", lambda a: shapely.get_point(a, -3)),
    ("ST_StartPoint(a)", lambda a: shapely.Point(vertices(a)[0])),
    ("ST_EndPoint(a)", lambda a: shapely.get_point(a, -1)),
    ("ST_ExteriorRing(a)", lambda a: shapely.LineString(a.exterior), POLYGON),
    (
        "ST_InteriorRingN(a, 1)",
        lambda a: shapely.LineString(a.interiors[0]) if a.interiors else None,
        POLYGON,
    ),
    ("ST_NumInteriorRings(a)", shapely.get_num_interior_rings, POLYGON),
    ("ST_MakePolygon(ST_ExteriorRing(a))", lambda a: shapely.Polygon(a.exterior), POLYGON),
    ("ST_Boundary(a)", shapely.boundary, f"{NO_COLLECTION} AND ST_Dimension(a) > 0"),
    ("ST_Envelope(a)", lambda a: shapely.box(*a.bounds).normalize(), POLYGON),
    ("ST_IsClosed(a)", shapely.is_closed, LINE),
    ("ST_IsRing(a)", shapely.is_ring, LINE),
    ("ST_IsSimple(a)", shapely.is_simple, NO_COLLECTION),
    ("ST_IsValid(a)", shapely.is_valid),
    (
        "ST_IsValidReason(ST_Collect(a, a))",
        lambda a: shapely.is_valid_reason(shapely.MultiPolygon([a, a])),
        POLYGON,
    ),
    (
        "ST_MakeValid(ST_Collect(a, ST_Translate(a, 1, 0)))",
        lambda a: shapely.make_valid(shapely.MultiPolygon([a, affinity.translate(a, 1)])),
        POLYGON,
    ),
    (
        "ST_Collect([part.geom FOR part IN ST_DumpPoints(a)]::GEOMETRY[])",
        lambda a: shapely.MultiPoint(vertices(a)),
    ),
    ("ST_Dump(a)[-1].geom", lambda a: parts(a)[-1]),
    ("ST_Area(a)", shapely.area),
    ("ST_Length(a)", lambda a: length_of(a, "LineString")),
    ("ST_Perimeter(a)", lambda a: length_of(a, "Polygon")),
    ("ST_Buffer(a, 0.7)", lambda a: a.buffer(0.7, 8)),
    ("ST_Buffer(a, -0.3, 2)", lambda a: a.buffer(-0.3, 2)),
    (
        "ST_Buffer(a, 1, 'endcap=square join=mitre  mitre_limit=1.5')",
        lambda a: a.buffer(1, 8, cap_style="square", join_style="mitre", mitre_limit=1.5),
    ),
    (
        "ST_Buffer(a, 1, 'quad_segs=3 endcap=flat join=bevel')",
        lambda a: a.buffer(1, 3, cap_style="flat", join_style="bevel"),
    ),
    ("ST_Buffer(a, 1, 'side=left')", lambda a: a.buffer(1, 8, single_sided=True), LINE),
    ("ST_Buffer(a, 1, 'side=right')", lambda a: a.buffer(-1, 8, single_sided=True), LINE),
    ("ST_OffsetCurve(a, -0.5)", lambda a: a.offset_curve(-0.5, quad_segs=8), LINE),
    ("ST_OffsetCurve(a, 1, 'join=bevel')", lambda a: a.offset_curve(1, join_style="bevel"), LINE),
    ("ST_Centroid(a)", shapely.centroid),
    ("ST_PointOnSurface(a)", shapely.point_on_surface),
    ("ST_ConvexHull(a)", shapely.convex_hull),
    ("ST_ConcaveHull(a, 0.2)", lambda a: shapely.concave_hull(a, 0.2), only("MultiLineString")),
    ("ST_Covers(ST_ConcaveHull(a, 0.2), a)", lambda a: True, only("Polygon", "MultiPolygon")),
    ("ST_Simplify(a, 1)", lambda a: or_null(a.simplify(1, preserve_topology=False))),
    ("ST_SimplifyPreserveTopology(a, 1)", lambda a: a.simplify(1)),
    ("ST_RemoveRepeatedPoints(a, 2)", lambda a: shapely.remove_repeated_points(a, 2), LINE),
    ("ST_Segmentize(a, 0.77)", lambda a: a.segmentize(0.77), only("LineString", "MultiPoint")),
    ("ST_SnapToGrid(a, 0.5)", snapped, only("Point", "MultiPoint")),
    ("ST_ReducePrecision(a, 0.5)", lambda a: shapely.set_precision(a, 0.5)),
    ("ST_Reverse(a)", shapely.reverse),
    ("ST_FlipCoordinates(a)", lambda a: shapely.transform(a, lambda places: places[:, ::-1])),
    ("ST_Force3D(a, 7)", lambda a: shapely.force_3d(a, 7)),
    ("ST_Force2D(ST_Force3D(a))", lambda a: a),
    ("ST_Translate(a, 1, -2)", lambda a: affinity.translate(a, 1, -2)),
    ("ST_Scale(a, 2, -3)", lambda a: affinity.scale(a, 2, -3, origin=(0, 0))),
    ("ST_Rotate(a, 1)", lambda a: affinity.rotate(a, 1, (0, 0), use_radians=True)),
    ("ST_Rotate(a, 1, 2, 3)", lambda a: affinity.rotate(a, 1, (2, 3), use_radians=True)),
    ("ST_Affine(a, 1, 2, 3, 4, 5, 6)", lambda a: affinity.affine_transform(a, range(1, 7))),
    (
        "ST_Affine(ST_Force3D(a, 2), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)",
        lambda a: affinity.affine_transform(shapely.force_3d(a, 2), range(1, 13)),
    ),
    ("ST_LineMerge(ST_UnaryUnion(a))", lambda a: shapely.line_merge(shapely.union_all(a)), LINE),
    ("ST_UnaryUnion(a)", shapely.union_all),
    ("ST_VoronoiPolygons(a)", shapely.voronoi_polygons, only("MultiPoint")),
    (
        "ST_VoronoiPolygons(a, 0, ST_MakeEnvelope(-50, -50, 50, 50))",
        lambda a: shapely.voronoi_polygons(a, extend_to=shapely.box(-50, -50, 50, 50)),
        only("MultiPoint"),
    ),
    ("ST_Normalize(a)", shapely.normalize),
    ("ST_LineInterpolatePoint(a, 0.3)", lambda a: a.interpolate(0.3, normalized=True), LINE),
    ("ST_LineSubstring(a, 0.21, 0.83)", lambda a: ops.substring(a, 0.21, 0.83, True), LINE),
    ("ST_LineSubstring(a, 0, 1)", lambda a: a, LINE),
]

PREDICATES = "contains containsproperly coveredby covers crosses disjoint equals intersects"
OF_TWO = [
    *(
        (f"ST_{name}(a, b)", getattr(shapely, name.replace("pro", "_pro").replace("by", "_by")))
        for name in f"{PREDICATES} overlaps touches within".split()
    ),
    ("ST_Relate(a, b)", shapely.relate),
    ("ST_Distance(a, b)", shapely.distance),
    ("a <-> b", shapely.distance),
    ("ST_DWithin(a, b, 1)", lambda a, b: a.distance(b) <= 1),
]
# These cost more, so they get a part of the pairs.
OF_SOME = [
    (
        "ST_MaxDistance(a, b)",
        lambda a, b: max(math.dist(p, q) for p in vertices(a) for q in vertices(b)),
    ),
    ("ST_HausdorffDistance(a, b)", shapely.hausdorff_distance),
    ("ST_HausdorffDistance(a, b, 0.25)", lambda a, b: shapely.hausdorff_distance(a, b, 0.25)),
    ("ST_FrechetDistance(a, b)", shapely.frechet_distance),
    ("ST_ShortestLine(a, b)", shapely.shortest_line),
    ("ST_ClosestPoint(a, b)", lambda a, b: ops.nearest_points(a, b)[0]),
    ("ST_Intersection(a, b)", shapely.intersection),
    (
        "ST_Intersection(a, b, 0.25)",
        lambda a, b: a.intersection(b, grid_size=0.25),
        f"{NO_COLLECTION} AND ST_GeometryType(b) <> 'ST_GeometryCollection'",
    ),
    ("ST_Union(a, b)", shapely.union),
    ("ST_Area(ST_Union([a, NULL, b]))", lambda a, b: shapely.union_all([a, b]).area),
    ("ST_Difference(a, b)", shapely.difference),
    ("ST_SymDifference(a, b)", shapely.symmetric_difference),
    ("ST_Snap(a, b, 0.8)", lambda a, b: shapely.snap(a, b, 0.8)),
    (
        "ST_LineLocatePoint(a, ST_Centroid(b))",
        lambda a, b: a.project(b.centroid, normalized=True),
        LINE,
    ),
]


def agrees(text, wanted):
    if text is None or wanted is None:
        return text is None and wanted is None
    if isinstance(wanted, shapely.Geometry):
        got = shapely.from_wkt(text)
        heights = [shapely.get_coordinates(each, include_z=True)[:, 2] for each in (got, wanted)]
        return (
            got.geom_type == wanted.geom_type
            and shapely.equals_exact(got, wanted, 1e-12)
            and heights[0] == pytest.approx(heights[1], nan_ok=True)
        )
    if isinstance(wanted, str):
        return text == wanted
    if text in ("true", "false"):
        return (text == "true") == bool(wanted)
    return math.isclose(float(text), wanted, rel_tol=1e-12, abs_tol=1e-12)


@pytest.mark.parametrize(
    ("cases", "pairs"),
    [(OF_ONE, "i = j"), (OF_TWO, "true"), (OF_SOME, "(i * 7 + j) % 19 = 0")],
    ids=["one", "two", "some"],
)
def test_as_shapely(sightline, tmp_path, cases, pairs):
    rows = [{"n": n, "hex": shape.wkb_hex} for n, shape in enumerate(SHAPES)]
    (tmp_path / "shapes.json").write_text(json.dumps(rows))
    script = f"""
        CREATE TABLE shapes AS
          SELECT n, ST_SetCRS(ST_GeomFromWKB(unhex(hex)), 'OGC:CRS84') AS g FROM 'shapes.json';
        CREATE TABLE pairs AS FROM shapes p(i, a), shapes q(j, b) WHERE {pairs} ORDER BY i, j;"""
    for number, (sql, _, *condition) in enumerate(cases):
        script += f"""SELECT {number}, i, j, '=' || ({sql})::VARCHAR
            FROM pairs WHERE {condition[0] if condition else "true"};"""
    found = sightline.rows(script)
    assert {row[0] for row in found} == set(range(len(cases)))
    wrong = []
    for number, i, j, text in found:
        sql, peer, *_ = cases[number]
        given = [SHAPES[i]] if cases is OF_ONE else [SHAPES[i], SHAPES[j]]
        if not agrees(text and text[1:], peer(*given)):
            wrong.append(f"{sql} of {given}: {text}, not {peer(*given)}")
    assert not wrong, "\n".join(wrong[:10])
