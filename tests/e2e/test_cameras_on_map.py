"""The tracks of a camera that is calibrated in degrees, with fences and road sensors."""

import math

import pytest

from moving_model import run
from pinhole import COLUMNS, CORNERS, Pinhole, calibration, degrees, objects_table

ORIGIN = (180, -16.8)  # so the two lanes are on either side of the antimeridian
CAMERA = Pinhole()
FPS = 10
CARS = {1: (-2, 0, 10), 2: (2, 1, 5)}  # metres east, the second at which it is 12 m north, m/s
LOOPS = {"west": (-2, 20.2), "east": (2, 30.2)}


def wkt(*places):
    return ", ".join("{} {}".format(*degrees(*place, ORIGIN)) for place in places)


BOX = wkt((-5, 19.7), (5, 19.7), (5, 30.3), (-5, 30.3), (-5, 19.7))
TRACKS = "ts, ST_Point(longitude, latitude), partition_by := [camera, track_id]"
QUERIES = {
    "fenced": f"""SELECT track_id, event, epoch(ts)
        FROM geofence(motion({{seen}}, 0.25), {TRACKS}, fences := junction)""",
    "passing": f"""SELECT object.track_id, place.name, event, epoch(ts)
        FROM nearby_changes(motion({{seen}}, 0.25), {TRACKS}, gap := '1 second', within := 1,
                            places := loops)""",
    # Each row of a track beside the latest reading of the nearest loop.
    "beside": """SELECT place.name, object.name, round(place.kmh), object.kmh, count(*)
        FROM nearby((FROM {readings} JOIN loops USING (name)), ts, position, partition_by := name,
                    gap := '1 minute', k := 1, within := 3,
                    moving_places := (SELECT ts, track_id AS name, kmh,
                                             ST_Point(longitude, latitude) AS position
                                      FROM motion({seen}, 0.25)))
        GROUP BY ALL""",
    "joined": """SELECT track_id, name, round(m.kmh), r.kmh, count(*)
        FROM motion({seen}, 0.25) m JOIN (FROM {readings} JOIN loops USING (name)) r
          ON r.ts BETWEEN m.ts - INTERVAL 1 MINUTE AND m.ts
         AND ST_DistanceSphere(ST_Point(longitude, latitude), position) <= 3
        GROUP BY ALL""",
}


def test_tracks_meet_fences_and_sensors(sightline, tmp_path):
    rows = [
        ("gate", frame / FPS, car, CAMERA.box(east, north))
        for frame in range(7 * FPS)
        for car, (east, start, speed) in CARS.items()
        if 12 <= (north := 12 + speed * (frame / FPS - start)) <= 40
    ]
    pixels = [CAMERA.pixel(*corner) for corner in CORNERS]
    places = [degrees(*corner, ORIGIN) for corner in CORNERS]
    loops = ", ".join(f"('{name}', 'POINT({wkt(place)})')" for name, place in LOOPS.items())
    statements = [
        calibration("gate", pixels, places, "DEGREES") + objects_table(tmp_path, rows),
        f"CREATE TABLE junction AS SELECT 'box' AS name, 'POLYGON(({BOX}))'::GEOMETRY AS shape",
        f"CREATE TABLE loops (name TEXT, position GEOMETRY); INSERT INTO loops VALUES {loops}",
        f"CREATE SOURCE live ({COLUMNS})",
        "CREATE SOURCE readings (ts TIMESTAMP, name TEXT, kmh INT)",
        *(
            f"CREATE MATERIALIZED VIEW {name} AS {query.format(seen='live', readings='readings')}"
            for name, query in QUERIES.items()
        ),
        "INSERT INTO readings VALUES ('1970-01-01', 'west', 35), ('1970-01-01', 'east', 19)",
        *(f"INSERT INTO live FROM seen WHERE floor(epoch(ts) / 2) = {part}" for part in range(4)),
        "ALTER SOURCE live ADVANCE TO 'infinity'; ALTER SOURCE readings ADVANCE TO 'infinity'",
    ]
    for name, query in QUERIES.items():
        once = query.format(seen="seen", readings="readings")
        statements += [f"SELECT 'once', '{name}', * FROM ({once}) ORDER BY ALL"]
        statements += [f"SELECT 'view', '{name}', * FROM {name} ORDER BY ALL"]
    found = run(sightline, statements)

    def first_frame_past(car, north):
        _, start, speed = CARS[car]
        return pytest.approx(math.ceil((start + (north - 12) / speed) * FPS) / FPS)

    speeds = [(1, "west", 36, 35, 6), (2, "east", 18, 19, 12)]
    expected = {
        "fenced": [
            (car, event, first_frame_past(car, north))
            for car in CARS
            for event, north in [("enter", 19.7), ("leave", 30.3)]
        ],
        "passing": [
            (car, loop, event, first_frame_past(car, LOOPS[loop][1] + beyond))
            for car, loop in zip(CARS, LOOPS, strict=True)
            for event, beyond in [("enter", -1), ("leave", 1)]
        ],
        "beside": speeds,
        "joined": speeds,
    }
    for way in ("once", "view"):
        assert {
            name: [r[2:] for r in found if r[:2] == (way, name)] for name in QUERIES
        } == expected
