"""Shapes in awkward places on the globe, and slow, plain answers about them from pyproj."""

import csv
import random

import numpy as np
import shapely
from pyproj import Geod

csv.field_size_limit(2**24)

WGS84 = Geod(ellps="WGS84")
SPHERE = Geod(a=(2 * WGS84.a + WGS84.b) / 3, f=0)
AWKWARD = [(180, 0), (-180, 52), (179.99, -33), (0, 90), (77, -90), (-30, 89.99), (179, -89)]


class Maker(random.Random):
    def place(self):
        if self.random() < 0.7:
            return self.choice(AWKWARD)
        return self.uniform(-180, 180), self.uniform(-90, 90)

    def near(self, centre, metres, azimuth=None):
        azimuth = self.uniform(0, 360) if azimuth is None else azimuth
        return WGS84.fwd(*centre, azimuth, metres)[:2]

    def size(self):
        return 10 ** self.uniform(1, 6.5)

    def line(self, centre, size):
        return shapely.LineString([self.near(centre, size * self.random()) for _ in range(4)])

    def star(self, centre, size):
        """Half have a hole round their centre, and half run each way."""
        turns = [(i + 0.5 * self.random()) * 360 / 7 for i in range(7)][:: self.choice((1, -1))]
        shell = [self.near(centre, size * self.uniform(0.5, 1), turn) for turn in turns]
        hole = [self.near(centre, size * 0.2, turn) for turn in turns]
        return shapely.Polygon(shell, [hole] * self.randrange(2))


def ask(sightline, select, rows):
    """`select` for each row, whose first shapes are the columns a and b, and whose number is n."""
    with open(sightline.folder / "shapes.csv", "w", newline="") as file:
        for row in rows:
            shapes = [each.wkb_hex for each in row if isinstance(each, shapely.Geometry)]
            numbers = [each for each in row if isinstance(each, int | float)]
            csv.writer(file).writerow([shapes[0], shapes[-1], *(numbers or [0])[:1]])
    answers = sightline.rows(f"""
        SELECT {select} FROM (
            SELECT ST_GeogFromWKB(unhex(p)) AS a, ST_GeogFromWKB(unhex(q)) AS b, n
            FROM read_csv('shapes.csv', header = false,
                          columns = {{p: 'TEXT', q: 'TEXT', n: 'DOUBLE'}}))""")
    assert len(answers) == len(rows)
    return answers


def paths(shape):
    parts = shapely.get_parts(shape)
    rings = [ring for part in parts for ring in (list(shapely.get_rings(part)) or [part])]
    return [shapely.get_coordinates(ring) for ring in rings]


def along(geod, starts, ends, fractions):
    """Longitudes and latitudes, with a row for each edge and a column for each fraction."""
    azimuth, _, length = geod.inv(*starts.T, *ends.T)
    columns = (starts[:, :1], starts[:, 1:], azimuth[:, None], length[:, None] * fractions)
    return geod.fwd(*(each.copy() for each in np.broadcast_arrays(*columns)))[:2]


def to_edges(geod, place, shape):
    """The distance to the nearest edge, by ever finer sampling."""
    starts = np.concatenate([path[:-1] for path in paths(shape)])
    ends = np.concatenate([path[1:] for path in paths(shape)])
    middle, reach = np.full((len(starts), 1), 0.5), 0.5
    for _ in range(17):
        fractions = np.clip(middle + reach * np.linspace(-1, 1, 9), 0, 1)
        x, y = along(geod, starts, ends, fractions)
        metres = geod.inv(x, y, np.full_like(x, place[0]), np.full_like(x, place[1]))[2]
        middle = np.take_along_axis(fractions, metres.argmin(axis=1)[:, None], axis=1)
        reach /= 4
    return metres.min()


def seen_from(geod, centre, shape):
    """In the azimuthal equidistant projection about `centre`, with its edges curved."""

    def project(path):
        x, y = path.T
        if len(path) > 1:
            x, y = (each.ravel() for each in along(geod, path[:-1], path[1:], np.arange(51) / 50))
        azimuth, _, metres = geod.inv(np.full_like(x, centre[0]), np.full_like(x, centre[1]), x, y)
        points = np.c_[metres * np.sin(np.radians(azimuth)), metres * np.cos(np.radians(azimuth))]
        return points if len(path) == 1 else np.delete(points, np.s_[50:-1:51], axis=0)

    first, *rest = map(project, paths(shape))
    if shape.geom_type == "Polygon":
        return shapely.Polygon(first[:-1], [hole[:-1] for hole in rest])
    return shapely.LineString(first) if len(first) > 1 else shapely.Point(first[0])


def distance(geod, centre, a, b):
    """Between two shapes that are both round `centre`."""
    if seen_from(geod, centre, a).intersects(seen_from(geod, centre, b)):
        return 0
    pairs = [(one, other) for one, other in ((a, b), (b, a)) if other.geom_type != "Point"]
    corners = [(at, other) for one, other in pairs for at in shapely.get_coordinates(one)]
    return min(to_edges(geod, at, other) for at, other in corners)
