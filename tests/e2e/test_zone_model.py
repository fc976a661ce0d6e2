"""The functions of zones on generated walks: against a model, and live against one-shot.
SIGHTLINE_SEEDS=50 runs more seeds."""

import csv
import random
import sys
from collections import Counter
from itertools import pairwise
from math import cos, sin, sqrt, tau
from pathlib import Path

import pytest

import zone_model
from stream_cases import seeds

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
import parking_lot

LOW, HIGH = 1000, 1400  # where the model's walks are, far from the edges of the picture
LINES = {
    "straight": [[(1100, 1050), (1290, 1330)]],
    "short": [[(1200, 1200), (1170, 1215)]],
    "zigzag": [[(1050, 1100), (1150, 1300), (1230, 1090), (1290, 1310), (1370, 1150)]],
    "spiral": [
        [(1200, 1200), (1260, 1210), (1250, 1290), (1110, 1270), (1130, 1100), (1340, 1120)]
    ],
}
POLYGONS = {
    "ring": [
        [(1050, 1060), (1350, 1040), (1360, 1350), (1200, 1280), (1040, 1360), (1050, 1060)],
        [(1150, 1130), (1260, 1140), (1200, 1220), (1150, 1130)],
    ],
    "strip": [[(1000, 1190), (1400, 1200), (1400, 1218), (1000, 1208), (1000, 1190)]],
}
ROWS = """(SELECT camera, epoch_ms(ms) AS ts, track_id, 'person' AS label,
                  struct_pack(x, y, w, h) AS box
           FROM read_csv('rows.csv', header := false) r(camera, track_id, ms, x, y, w, h))"""
SOURCE = """CREATE SOURCE s (camera TEXT, ts TIMESTAMP, track_id BIGINT, label TEXT,
                             box STRUCT(x DOUBLE, y DOUBLE, w DOUBLE, h DOUBLE));"""


def points(path):
    return "(" + ", ".join(f"{x} {y}" for x, y in path) + ")"


def zones_sql(picture):
    shapes = {name: "LINESTRING" + points(paths[0]) for name, paths in LINES.items()}
    shapes |= {
        name: f"POLYGON({', '.join(map(points, rings))})" for name, rings in POLYGONS.items()
    }
    return "".join(
        f"CREATE ZONE {n} AS '{s}' WITH (picture = '{picture}');" for n, s in shapes.items()
    )


def walk(rng, legs):
    """It walks, runs, stands at a zone's corner or side, glitches and is hidden."""
    time, x, y = rng.randrange(0, 20_000, 100), rng.uniform(LOW, HIGH), rng.uniform(LOW, HIGH)
    size, track = rng.uniform(20, 90), []
    for _ in range(legs):
        step, count, jitter = rng.choice([100, 100, 200, 1000]), rng.randint(1, 15), 0.04 * size
        goal = rng.uniform(LOW, HIGH), rng.uniform(LOW, HIGH)
        if rng.random() < 0.4:
            a, b = rng.choice(list(pairwise(rng.choice([*LINES.values(), *POLYGONS.values()])[0])))
            share, angle = rng.choice([0, 1, rng.random()]), rng.uniform(0, tau)
            away = rng.uniform(0, 0.15) * size
            goal = (
                a[0] + share * (b[0] - a[0]) + away * cos(angle),
                a[1] + share * (b[1] - a[1]) + away * sin(angle),
            )
        moves = [(step, (i + 1) / count) for i in range(count)]
        if rng.random() < 0.3:
            moves += [(rng.choice([200, 2000]), 1)] * rng.choice([5, 45])
            jitter = rng.choice([jitter, jitter / 10])
        for length, share in moves:
            time += length if rng.random() < 0.98 else rng.choice([0, 3000, 15_000, 15_100])
            noise = jitter if rng.random() < 0.97 else size / 2
            foot = x + share * (goal[0] - x), y + share * (goal[1] - y)
            track.append((time, rng.gauss(foot[0], noise), rng.gauss(foot[1], noise), size))
        x, y = goal
    return track


def write_walks(folder, seed, count, legs, picture=None):
    """With a picture, the boxes are clipped to it."""
    rng = random.Random(seed)
    tracks = {("ab"[i % 2], i // 2): walk(rng, legs) for i in range(count)}
    rows = []
    for key, track in tracks.items():
        for time, x, y, size in track:
            w, h = size / sqrt(2), size * sqrt(2)
            box = x - w / 2, y - h, w, h
            if picture:
                box = *box[:2], min(w, picture - box[0]), min(h, picture - box[1])
            rows.append((*key, time, *box))
    rows.sort(key=lambda row: row[2])
    with open(folder / "rows.csv", "w") as file:
        csv.writer(file).writerows(rows)
    return tracks, rows


@pytest.mark.parametrize("seed", seeds(1))
def test_crossings_and_visits_equal_the_model(sightline, seed):
    tracks, _ = write_walks(sightline.folder, seed, count=24, legs=12)
    settings = [
        (0.2, 300, 15_000),
        [(0.5, 1000, 2500), (0, 0, 100_000), (0.1, 40_000, 900)][seed % 3],
    ]
    script, expected = [zones_sql("4000x4000"), f"CREATE TABLE t AS {ROWS};"], Counter()
    for n, (margin, flicker, gap) in enumerate(settings):
        options = f", {margin}, {flicker / 1000}, {gap / 1000}" if n else ""
        script.append(f"""
            SELECT {n}, camera, track_id, zone, epoch_ms(ts), direction
            FROM crossings(t, {list(LINES | POLYGONS)} {options});
            SELECT {n}, camera, track_id, zone, epoch_ms(start_ts), epoch_ms(end_ts)
            FROM visits(t, NULL {options});""")
        for key, track in tracks.items():
            for name, paths in (LINES | POLYGONS).items():
                found = list(zone_model.crossings(paths, track, margin, flicker, gap))
                if name in POLYGONS:
                    found += zone_model.visits(paths, track, margin, flicker, gap)
                expected.update((n, *key, name, *row) for row in found)
    script.append(f"""
        SELECT -1, camera, track_id, zone, epoch_ms(ts), direction
        FROM crossings(t, {list(LINES | POLYGONS)}, eager := true);""")
    for key, track in tracks.items():
        for name, paths in (LINES | POLYGONS).items():
            found = zone_model.crossings(paths, track, *settings[0], eager=True)
            expected.update((-1, *key, name, *row) for row in found)
    found = Counter(sightline.rows("".join(script)))
    assert len(expected) > 500
    assert (found - expected, expected - found) == ({}, {})


QUERIES = {
    "crossings": (f"crossings(R, {[*LINES, *POLYGONS, 'edge']})", "ts"),
    "eager": ("crossings(R, eager := true)", "ts"),
    "visits": ("visits(R)", "end_ts"),
    "visit_starts": ("visits(R, 'ring', gap := 1)", "start_ts"),
    "trips": ("trips(R, gap := 2.5)", "ts"),
    "counts": ("zone_counts(R, gap := 8)", "ts"),
    "queue": ("queue_length(R, 'ring', stay := 3, period := 2)", "ts"),
    "occupancy": ("occupancy(R, share := 0.005, stay := 2, gap := 3)", "ts"),
}


def check_views(sightline, seed, names, parts, step_rows):
    """Each feeds windows, which would miss a row that came from before its watermark."""
    _, rows = write_walks(sightline.folder, seed, count=8, legs=5, picture=1300)
    queries = {}
    for name in names:
        call, time = QUERIES[name]
        queries[name] = f"FROM {call}"
        queries[f"{name}_windows"] = f"""SELECT window_end, count(*) AS n
            FROM tumble(R_{name}, {time}, INTERVAL 1 SECOND) GROUP BY ALL"""
    rng = random.Random(seed)
    cuts = [0, *sorted(rng.sample(range(len(rows)), parts)), len(rows)]
    feeds = [f"INSERT INTO s FROM t LIMIT {b - a} OFFSET {a};" for a, b in pairwise(cuts)]
    views = "".join(
        f"CREATE MATERIALIZED VIEW s_{name} AS {query.replace('(R', '(s')};"
        for name, query in queries.items()
    )
    checks = "".join(
        f"""CREATE TEMP TABLE t_{name} AS {query.replace("(R", "(t")};
            SELECT '{name}', count(*) > 0, list(q ORDER BY q)::TEXT =
              (SELECT list(v ORDER BY v)::TEXT FROM s_{name} v) FROM t_{name} q;"""
        for name, query in queries.items()
    )
    edge = "CREATE ZONE edge AS 'LINESTRING(1300 0, 1300 1300, 0 1300)';"
    start = f"{zones_sql('1300x1300')} {edge} {SOURCE} CREATE TABLE t AS {ROWS}; {views}"
    end = f"ALTER SOURCE s ADVANCE TO '1970-01-02'; {checks}"
    start = start.replace(" WITH (picture = '1300x1300')", "") if seed % 2 else start
    env = {"SIGHTLINE_STEP_ROWS": step_rows}
    sightline.rows(start + "".join(feeds[: parts // 2]), "--db", "z.db", env=env)
    found = sightline.rows("".join(feeds[parts // 2 :]) + end, "--db", "z.db", env=env)
    assert found == [(name, True, True) for name in queries]


@pytest.mark.parametrize("seed", seeds(1))
def test_live_crossings_and_visits_equal_one_shot_across_a_restart(sightline, seed):
    check_views(sightline, seed, ["crossings", "visits", "visit_starts"], 8, [7, 1, 100][seed % 3])


@pytest.mark.unsanitized
@pytest.mark.parametrize("seed", seeds(1))
def test_live_counts_and_states_equal_one_shot_across_a_restart(sightline, seed):
    check_views(sightline, seed, ["trips", "counts", "queue", "occupancy"], 4, [None, 20][seed % 2])


@pytest.mark.unsanitized
@pytest.mark.parametrize("seed", seeds(1))
def test_occupancy_of_a_simulated_car_park(sightline, seed):
    rows, truth = parking_lot.simulate(seed, 300)
    with open(sightline.folder / "lot.csv", "w") as file:
        csv.writer(file).writerows(rows)
    found = sightline.rows(f"""{parking_lot.zones_sql()}
        SELECT zone, state, epoch(since), epoch(ts) FROM occupancy((
          SELECT NULL AS camera, epoch_ms(round(1000 * t)::BIGINT) AS ts, track_id, label,
                 struct_pack(x, y, w, h) AS box
          FROM read_csv('lot.csv') r(t, track_id, label, x, y, w, h))) ORDER BY ts""")
    assert len(truth) > 30
    assert 2 * parking_lot.count_hits(found, truth) / (len(found) + len(truth)) >= 0.9
