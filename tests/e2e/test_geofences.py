"""geofence, against moving_model.py and on the cases that its page defines."""

import pytest
import shapely

from moving_model import SUEZ, Feed, counted, fence_events, run, wander
from program import quote
from serving import callers

SHOWN = "SELECT n, fence, event, entered_at FROM geofence"


def away(shape, x, y):
    return shape.distance(shapely.Point(x, y))


def test_the_model_gives_the_same_rows(sightline):
    """On whole numbers, so that many reports are on a border, or exactly the margin from one."""
    reports = wander(
        1,
        900,
        7,
        lambda rng: (float(rng.randint(0, 12)), float(rng.randint(0, 12))),
        lambda rng, x, y: tuple(min(12.0, abs(at + rng.randint(-2, 2))) for at in (x, y)),
    )
    ring, wide = shapely.box(1, 1, 11, 11) - shapely.box(4, 4, 8, 8), shapely.box(0, 5, 12, 9)
    first = [("ring", ring), ("a long name, +2:é", wide), ("", shapely.box(6, 6, 9, 12))]
    first += [("two", shapely.box(0, 0, 3, 3)), ("two", shapely.box(2, 0, 7, 2))]
    added, moved = ("new", shapely.box(3, 3, 12, 7)), ("ring", shapely.box(0, 7, 6, 12))

    def add(*fences):
        values = ", ".join(f"({quote(name)}, '{shape.wkt}')" for name, shape in fences)
        return f"INSERT INTO fences VALUES {values}"

    changes = {
        200: (add(added), [*first, added]),
        400: (
            f"UPDATE fences SET geom = '{moved[1].wkt}' WHERE name = 'ring'",
            [moved, *first[1:], added],
        ),
        600: ("DELETE FROM fences", []),
        700: (add(*first), first),
    }
    asks = [
        {},
        {"dwell": 6, "gap": 8},
        {"margin": 1, "dwell": 3},
        {"flicker": 3, "dwell": 2},
        {"margin": 2, "flicker": 2, "dwell": 9, "gap": 12},
    ]
    feed = Feed(
        reports,
        ["CREATE TABLE fences (name TEXT, geom GEOMETRY)", add(*first)],
        [
            f"{SHOWN}(reports, ts, ST_Point(x, y), fences, partition_by := id, planar := true"
            + "".join(f", {name} := {value}" for name, value in ask.items())
            + ")"
            for ask in asks
        ],
        {count: [statement] for count, (statement, _) in changes.items()},
    )

    def expected(editions):
        events = (fence_events(reports, editions, away, **ask) for ask in asks)
        return [counted((n, name or None, *rest) for n, name, *rest in rows) for rows in events]

    still = expected([(0, first)])
    edited = expected([(0, first), *((count, rows) for count, (_, rows) in changes.items())])
    assert all(rows.total() > 150 for rows in still + edited)
    feed.check(feed.one_shot(sightline), still)
    feed.check(feed.views(sightline, 90, step_rows=1), edited)
    feed.check(feed.views(sightline, 1000), edited)


def test_ships_at_suez(sightline, shared):
    fences = {
        "north": shapely.box(32.1, 31.3, 32.6, 31.8),
        "lakes": shapely.Polygon([(32.28, 30.45), (32.45, 30.4), (32.6, 30.2), (32.3, 30.25)]),
        "south": shapely.Point(32.55, 29.85).buffer(0.12),
        "canal": shapely.LineString([(32.32, 31.25), (32.3, 30.5), (32.58, 29.95)]).buffer(0.05),
    }
    values = ", ".join(f"('{name}', '{shape.wkt}')" for name, shape in fences.items())
    call = (
        "SELECT n, fence, event, epoch(entered_at)::BIGINT // 60 FROM geofence({}, ts,"
        " ST_Point(x, y), areas, partition_by := id, dwell := INTERVAL 6 HOURS, gap := '3 hours')"
    )
    found = run(
        sightline,
        [
            SUEZ.format(quote(shared("ais/suez.csv"))),
            f"CREATE TABLE areas (name TEXT, shape GEOMETRY); INSERT INTO areas VALUES {values}",
            "CREATE SOURCE live (n INT, ts TIMESTAMP, id INT, x DOUBLE, y DOUBLE)",
            f"CREATE MATERIALIZED VIEW events AS {call.format('live')}",
            *(f"INSERT INTO live FROM ships WHERE n // 5000 = {part}" for part in range(5)),
            "SELECT 0, n, epoch(ts)::BIGINT // 60, id, x, y FROM ships",
            f"SELECT 1, * FROM ({call.format('ships')})",
            "SELECT 2, * FROM events",
        ],
    )
    reports, once, kept = ([row[1:] for row in found if row[0] == tag] for tag in range(3))
    places = [report[3:] for report in reports]
    inside = [
        (name, dict(zip(places, shapely.intersects_xy(shape, places), strict=True)))
        for name, shape in fences.items()
    ]
    model = fence_events(reports, [(0, inside)], lambda s, x, y: not s[x, y], dwell=360, gap=180)
    assert len(model) > 1000 and {row[2] for row in model} == {"enter", "leave", "dwell"}
    assert counted(once) == counted(model) == counted(kept)


# A fence, and where one object goes, with the event there. A degree of latitude is 111,195 m.
ON_THE_GLOBE = [
    (
        "'POLYGON((179 -1, -179 -1, -179 1, 179 1, 179 -1))'::GEOMETRY",
        [(0, 0, ""), (179.5, 0, "enter"), (180, 0, ""), (-179.5, 0, ""), (-178, 0, "leave")],
    ),
    (
        "ST_MakeEnvelope(179, 0, 180, 1)",
        [
            (-180, 0.5, "enter"),
            (-179.9992, 0.5, ""),
            (-179.999, 0.5, "leave"),
            (-179.9992, 0.5, ""),
        ],
    ),
    (
        "'POLYGON((0 80, 120 80, -120 80, 0 80))'::GEOMETRY",
        [
            (60, 79, ""),
            (60, 81, "enter"),
            (33, 90, ""),
            (180, 85, ""),
            (60, 79.9992, ""),
            (60, 79.999, "leave"),
        ],
    ),
    ("ST_MakeEnvelope(10, -90, 20, -80)", [(-100, -90, "enter"), (-100, -89.99, "leave")]),
    # Its edges bulge towards the pole, to 84.96 degrees.
    (
        "'POLYGON((0 80, 120 80, -120 80, 0 80))'::GEOGRAPHY",
        [(60, 84, ""), (60, 86, "enter"), (-180, 84, "leave")],
    ),
    (
        "ST_Buffer(ST_Point(180, 60)::GEOGRAPHY, 1000)",
        [(179.98, 60, ""), (179.99, 60, "enter"), (-179.985, 60, ""), (-179.97, 60, "leave")],
    ),
]


def test_the_antimeridian_and_the_poles(sightline):
    queries = [
        f"""SELECT {number}, ts, event FROM geofence(
              (FROM (VALUES {", ".join(str((t, *at[:2])) for t, at in enumerate(path))})
               v(ts, x, y)),
              ts, ST_Point(x, y), (SELECT 1 AS name, {fence} AS geog), margin := 100)"""
        for number, (fence, path) in enumerate(ON_THE_GLOBE)
    ]
    assert run(sightline, queries) == [
        (number, ts, event)
        for number, (_, path) in enumerate(ON_THE_GLOBE)
        for ts, (_, _, event) in enumerate(path)
        if event
    ]


def test_events_feed_rules_windows_and_patterns(sightline):
    """The rule also moves a fence, which the next report sees. Steps do not read the table."""
    found = run(
        sightline,
        [
            "CREATE TABLE fences AS SELECT 'a' AS name, ST_MakeEnvelope(0, 0, 1, 1) AS shape",
            "CREATE SOURCE pings (t INT, x DOUBLE) WITH (time = 't')",
            "CREATE MATERIALIZED VIEW events AS FROM geofence(pings, t, ST_Point(x, 0), fences)",
            """CREATE RULE grow ON events WHEN NEW.fence = 'a' AND NEW.event = 'leave'
                 DO INSERT INTO fences VALUES ('b', ST_MakeEnvelope(NEW.x, 0, 9, 1))""",
            """CREATE MATERIALIZED VIEW counts AS
                 SELECT window_end, count(*) AS n FROM tumble(events, t, 5) GROUP BY ALL""",
            """CREATE MATERIALIZED VIEW trips AS FROM MATCH_EVENTS (
                 SEQ((FROM events WHERE event = 'leave') l, (FROM events WHERE event = 'enter') e)
                 WITHIN 10)""",
            *(f"INSERT INTO pings VALUES {ping}" for ping in [(1, 0.5), (2, 1), (3, 2), (7, 3)]),
            "ALTER SOURCE pings ADVANCE TO 8",
            "FROM events; FROM counts; SELECT l.fence, e.fence, end_ts FROM trips",
            "EXPLAIN MATERIALIZED VIEW events",
        ],
    )
    assert found[:-1] == [
        *[(1, 0.5, "a", "enter", 1), (3, 2, "a", "leave", 1), (7, 3, "b", "enter", 7)],
        (5, 2),
        ("a", "b", 7),
    ]
    assert "2 shapes, 1 kept from the index before; read 2 times\n" in found[-1][1]


@pytest.mark.parametrize(
    ("point", "shape", "options", "words"),
    [
        ("-33.9, 151.2", "POLYGON((0 0, 1 0, 1 1, 0 0))", "", ["position is 151.2", "swapped"]),
        ("0, 0", "POLYGON((33 151, 34 151, 34 152, 33 151))", "", ["fence 'dock'", "swapped"]),
        ("0, 0", "POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))", "", ["fence 'dock'", "not valid"]),
        ("0, 0", "LINESTRING(0 0, 1 1)", "", ["fence 'dock'", "must be a polygon", "ST_Buffer"]),
        ("0, 0", "POLYGON EMPTY", ", margin := -1", ["margin must be a distance"]),
        ("0, 0", "POLYGON EMPTY", ", dwell := '5 minutes'", ["dwell is 00:05:00", "number"]),
    ],
)
def test_bad_input_is_named(sightline, point, shape, options, words):
    message = sightline.error(
        f"""FROM geofence((SELECT 1 AS ts), ts, ST_Point({point}),
                          (SELECT 'dock' AS name, '{shape}'::GEOMETRY AS geom){options})"""
    )
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            "geofence(r, ts, at_, (SELECT 1 AS id, at_ AS geom FROM r))",
            "fences have no column called name",
        ),
        (
            "geofence(r, ts, at_, (SELECT 1 AS name, at_ FROM r))",
            "fences have no column called shape",
        ),
        (
            "nearby(r, ts, at_, partition_by := ts, gap := 1, k := 1,"
            " moving_places := (SELECT *, 1 AS name FROM r))",
            "places have no column called shape",
        ),
    ],
)
def test_columns_with_other_names_are_explained(sightline, call, words):
    message = sightline.error(
        f"CREATE TABLE r AS SELECT 1 AS ts, ST_Point(0, 0) AS at_; FROM {call}"
    )
    assert words in message and "AS name" in message and "regex" not in message, message


def test_a_reader_may_ask(server):
    server.rows("CREATE TABLE f AS SELECT 'a' AS name, ST_MakeEnvelope(0, 0, 1, 1) AS shape")
    _, _, reader = callers(server)
    reports = "(SELECT 1 AS ts, 7 AS id), ts, ST_Point(0, 0)"
    assert reader.rows(f"SELECT event FROM geofence({reports}, f)") == [("enter",)]
    assert reader.rows(
        f"""SELECT rank FROM nearby({reports}, partition_by := id, gap := 1, every := 1, k := 1,
                                    places := (SELECT name, ST_Point(1, 1) AS geom FROM f))"""
    ) == [(1,)]
