"""nearby and nearby_changes, against moving_model.py and against all pairs in SQL."""

import math

import pytest

from moving_model import SUEZ, Feed, counted, flat, metres, neighbours, run, wander
from program import quote

GAP = 9
WORLDS = {
    # Whole numbers, so that many distances tie, and many are exactly the range.
    "lattice": (
        lambda rng: (float(rng.randint(0, 9)), float(rng.randint(0, 9))),
        lambda rng, x, y: (x + rng.randint(-1, 1), y + rng.randint(-1, 1)),
        flat,
        5,
    ),
    # One crowd on the antimeridian, and one round the north pole.
    "globe": (
        lambda rng: rng.choice(
            [
                (rng.choice([-1, 1]) * rng.uniform(179.98, 180), rng.uniform(-0.02, 0.02)),
                (rng.uniform(-180, 180), rng.uniform(89.98, 90)),
            ]
        ),
        lambda rng, x, y: (
            (x + rng.gauss(0, 30 if y > 80 else 0.004) + 180) % 360 - 180,
            90 - abs(90 - y - rng.gauss(0, 0.004)),
        ),
        metres,
        1500,
    ),
}


def point(spot):
    return f"ST_Point({spot[0]!r}::DOUBLE, {spot[1]!r}::DOUBLE)"


def fill_depots(table):
    rows = [f"INSERT INTO depots VALUES ({name}, {point(spot)})" for name, spot in table.items()]
    return ["DELETE FROM depots", *rows]


def call(changes, planar, rows="reports", name="place.id", **options):
    listed = ", ".join(f"{option} := {value}" for option, value in options.items())
    return (
        f"SELECT ts, {name}, object.n, distance, {'event' if changes else 'rank'}"
        f" FROM nearby{'_changes' * changes}({rows}, ts, ST_Point(x, y), partition_by := id,"
        f" gap := {GAP}, planar := {planar}, {listed})"
    )


@pytest.mark.parametrize("world", WORLDS)
def test_the_model_gives_the_same_rows(sightline, world):
    start, step, measure, reach = WORLDS[world]
    reports = wander(world, 240, 40, start, step)
    taxis, callers = ([r for r in reports if (r[0] % 5 == 0) == side] for side in (False, True))
    spots = [report[3:] for report in wander("depots", 40, 1000, start, step) if report[3]]
    first = dict(enumerate(spots[:20]))
    tables = {0: first, 80: {**first, 3: spots[20], 50: spots[21]}, 160: {}, 200: {3: spots[22]}}
    # An answer sees the table as it is when the answer is given.
    editions = [(reports[n - 1][1] if n else -math.inf, table) for n, table in tables.items()]
    kinds = [
        ({}, reports, {}),
        ({"place": point(spots[0]), "name": "0"}, reports, {"fixed": [(-math.inf, {0: spots[0]})]}),
        ({"places": "depots", "name": "place.name"}, reports, {"fixed": editions}),
        (
            {
                "rows": "(FROM reports WHERE n % 5 > 0)",
                "moving_places": "(SELECT ts, id AS name, ST_Point(x, y) AS position"
                " FROM reports WHERE n % 5 = 0)",
                "name": "place.name",
            },
            taxis,
            {"moving": callers},
        ),
    ]
    asks = [
        (False, {"k": 3, "every": 2}),
        (False, {"within": reach, "every": 3}),
        (False, {"k": 2, "within": reach}),
        (True, {"within": reach}),
        (True, {"within": reach, "every": 4}),
        (True, {"k": 2}),
        (True, {"k": 3, "within": reach, "every": 3}),
    ]
    cases = [
        (changes, bounds, *kind)
        for number, (changes, bounds) in enumerate(asks)
        for kind in kinds[(number + (world == "globe")) % 2 :: 2]
        if changes or "every" in bounds or "fixed" not in kind[2]
    ]

    def expected(edited):
        for changes, bounds, _, objects, places in cases:
            kept = {k: v[:1] if k == "fixed" and not edited else v for k, v in places.items()}
            yield counted(neighbours(objects, GAP, measure, changes, **bounds, **kept))

    feed = Feed(
        reports,
        ["CREATE TABLE depots (name INT, geom GEOMETRY)", *fill_depots(first)],
        [call(case[0], world == "lattice", **case[1], **case[2]) for case in cases],
        {count: fill_depots(table) for count, table in tables.items() if count},
    )
    still, edited = list(expected(False)), list(expected(True))
    assert all(rows.total() > 10 for rows in still) and still != edited
    feed.check(feed.one_shot(sightline), still)
    feed.check(feed.views(sightline, *{"lattice": (140, None), "globe": (40, 1)}[world]), edited)


def test_a_crowd_in_which_few_move_equals_all_pairs(sightline):
    """Deep trees that wear out and are built anew, with a heap at one spot and a growing line."""
    rows = """CREATE TABLE reports AS
      SELECT 0 AS ts, i AS id, if(i < 60, 7, hash(i) % 60) AS x, if(i < 60, 7, hash(-i) % 60) AS y
      FROM range(400) r(i) UNION ALL
      SELECT 1 + i // 12, if(i % 2, 400 + i, i * 7 % 400), if(i % 2, 60 + i, hash(i, 1) % 60),
             hash(i, 2) % 60 FROM range(600) r(i)"""
    near = "reports, ts, ST_Point(x, y), partition_by := id, gap := 99, planar := true"
    brute = """CREATE TABLE pairs AS
      WITH latest AS (SELECT now, id, arg_max(x, ts)::DOUBLE AS x, arg_max(y, ts)::DOUBLE AS y
                      FROM reports JOIN (VALUES (20), (50)) v(now) ON ts <= now GROUP BY ALL)
      SELECT now, a.id AS a, b.id AS b, sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2) AS d,
             row_number() OVER (PARTITION BY now, a ORDER BY d, b) AS rank
      FROM latest a JOIN latest b USING (now) WHERE a.id <> b.id"""
    statements = [rows, brute]
    for number, (bound, test) in enumerate([("k := 12", "rank <= 12"), ("within := 5", "d <= 5")]):
        statements += [
            f"SELECT 'ranked', {number}, now, a, b, rank FROM pairs WHERE {test}",
            f"SELECT 'listed', {number}, ts, place.id, object.id, rank"
            f" FROM nearby({near}, {bound}, every := 2) WHERE ts IN (20, 50)",
            f"SELECT 'summed', {number}, now, place.id, object.id, sum(if(event = 'enter', 1, -1))"
            f" AS n FROM nearby_changes({near}, {bound}) JOIN (VALUES (20), (50)) v(now)"
            " ON ts <= now GROUP BY ALL HAVING n <> 0",
        ]
    found = run(sightline, statements)
    ranked, listed, summed = (
        counted(row[1:] for row in found if row[0] == tag) for tag in ("ranked", "listed", "summed")
    )
    assert ranked.total() > 20000 and listed == ranked
    assert summed == counted((*row[:4], 1) for row in ranked)


def test_ships_at_suez(sightline, shared):
    ships = SUEZ.format(quote(shared("ais/suez.csv")))
    options = "ts, ST_Point(x, y), partition_by := id, gap := '2 hours', every := '6 hours', k := 3"
    listed = "epoch(ts)::BIGINT // 60, place.id, object.n, distance, rank"
    found = run(
        sightline,
        [
            ships,
            "CREATE SOURCE live (n INT, ts TIMESTAMP, id INT, x DOUBLE, y DOUBLE)",
            f"CREATE MATERIALIZED VIEW near AS FROM nearby(live, {options})",
            *(f"INSERT INTO live FROM ships WHERE n // 5000 = {part}" for part in range(5)),
            "ALTER SOURCE live ADVANCE TO 'infinity'",
            "SELECT 0, n, epoch(ts)::BIGINT // 60, id, x, y FROM ships",
            f"SELECT 1, {listed} FROM nearby(ships, {options})",
            f"SELECT 2, {listed} FROM near",
        ],
    )
    reports, once, kept = ([row[1:] for row in found if row[0] == tag] for tag in range(3))
    model = counted(neighbours(reports, 120, metres, False, k=3, every=360))
    assert model.total() > 3000 and counted(once) == model and counted(kept) == model


def test_what_a_view_shows_when(sightline):
    """A time is answered once it has passed, and silence alone moves alerts and windows on."""
    assert run(
        sightline,
        [
            "CREATE SOURCE boats (ts DOUBLE, boat TEXT, lon DOUBLE)",
            """CREATE MATERIALIZED VIEW changes AS FROM nearby_changes(boats, boats.ts,
                 ST_Point(lon, 0), partition_by := boat, gap := 1, every := 0.1, within := 200,
                 place := 'POINT(-180 0)')""",
            """CREATE MATERIALIZED VIEW counts AS
                 SELECT window_end, count(*) AS n FROM tumble(changes, ts, 1) GROUP BY ALL""",
            "CREATE TABLE log (ts DOUBLE, boat TEXT, event TEXT, metres INT)",
            """CREATE RULE note ON changes DO
                 INSERT INTO log VALUES (NEW.ts, NEW.object.boat, NEW.event, NEW.distance)""",
            "INSERT INTO boats VALUES (0.25, 'a', 179.999), (0.3, 'b', 180)",
            "SELECT count(*) FROM log",
            "ALTER SOURCE boats ADVANCE TO 0.31",
            "FROM log",
            "ALTER SOURCE boats ADVANCE TO 2",
            "FROM log WHERE ts > 1",
            "FROM counts ORDER BY ALL",
        ],
    ) == [
        (0,),
        *[(0.3, "a", "enter", 111), (0.3, "b", "enter", 0)],
        *[(1.3, "a", "leave", None), (1.3, "b", "leave", None)],
        *[(1, 2), (2, 2)],
    ]


BAD_CALLS = [
    ("ST_Point(y, x), gap := 5, k := 1", "latitude of a position is 151.2", "swapped"),
    ("ST_Point(x * 1e4, y), gap := 5, k := 1", "longitude of a position", "planar := true"),
    ("ST_MakeEnvelope(0, 0, 1, 1), gap := 5, k := 1", "must be a point", "ST_Centroid"),
    ("ST_Point(x, y), k := 1", "nearby lacks its argument gap", "gap := length"),
    ("ST_Point(x, y), gap := 5", "needs k, within or both", "within := 500"),
    ("ST_Point(x, y), gap := 0, k := 1", "gap must be above zero", ""),
    ("ST_Point(x, y), gap := 5, k := 1001", "k is 1001", "from 1 to 1000"),
    ("ST_Point(x, y), gap := 5, within := -1", "within is -1", "0 or more"),
    ("ST_Point(x, y), gap := 5, k := 1, every := INTERVAL 1 HOUR", "every is 01:00:00", "number"),
    ("ST_Point(x, y), gap := 5, k := 1, places := twins", "nearby needs every", "nearby_changes"),
    ("ST_Point(x, y), gap := 5, k := 1, every := 1, places := twins", "have the name twin", ""),
    ("ST_Point(x, y), gap := 5, k := 1, every := 1, places := t", "no column called", "rename"),
    ("ST_Point(x, y), gap := 5, k := 1, every := 1, place := NULL", "must be a point", ""),
    ("ST_Point(x, y), gap := 5, k := 1, place := NULL, places := t", "only one of", ""),
]


def test_bad_calls_are_named(sightline):
    tables = """CREATE TABLE t AS SELECT 1 AS ts, 1 AS id, 151.2 AS x, -33.9 AS y;
      CREATE TABLE twins AS SELECT 'twin' AS name, ST_Point(i, 0) AS geom FROM range(2) r(i);"""
    for rest, cause, hint in BAD_CALLS:
        message = sightline.error(f"{tables} FROM nearby(t, ts, {rest}, partition_by := id)")
        assert cause in message and hint in message, message
