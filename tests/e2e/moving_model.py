"""What geofence, nearby and nearby_changes mean, by brute force; and ways to feed them to views.

A report is (number, time, key, x, y), and its x and y may be None. A table that changes is a list
of editions (how many reports come before it, its rows)."""

import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from stream_cases import literal, script

RADIUS = 6378137 * (1 - 1 / 298.257223563 / 3)
COLUMNS = "(n INT, ts BIGINT, id INT, x DOUBLE, y DOUBLE)"
SUEZ = """CREATE TABLE ships AS
  SELECT row_number() OVER (ORDER BY ts, id, x, y)::INT - 1 AS n, * FROM (
    SELECT strptime(ais_pos_timestamp, '%d/%m/%Y %H:%M') AS ts, ID AS id, longitude AS x,
           latitude AS y FROM read_csv({}, types = {{ais_pos_timestamp: TEXT}})) ORDER BY n"""


def metres(a, b):
    """By the angle between vectors, which is not the program's formula."""

    def vector(longitude, latitude):
        around, up = math.radians(longitude), math.radians(latitude)
        return math.cos(up) * math.cos(around), math.cos(up) * math.sin(around), math.sin(up)

    u, v = vector(*a), vector(*b)
    return 2 * RADIUS * math.atan2(math.dist(u, v), math.dist(u, [-c for c in v]))


def flat(a, b):
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)


def wander(seed, count, objects, start, step):
    """Reports of objects that move, stand, pause and lose their fix, some at equal times."""
    rng = random.Random(seed)
    places, time, reports = {}, -20, []
    for number in range(count):
        time += rng.choices([0, 1, 2, 40], [70, 24, 5, 0.4])[0]
        key = rng.randrange(objects) or None
        if key not in places or rng.random() < 0.03:
            places[key] = start(rng)
        elif rng.random() < 0.8:
            places[key] = step(rng, *places[key])
        reports.append((number, time, key, *(places[key] if rng.random() < 0.96 else (None, None))))
    return reports


def fence_events(reports, editions, distance, margin=0, flicker=0, dwell=None, gap=None):
    """(number, fence, event, time of entry). `distance` takes a fence's shape, x and y."""
    events, heard, stays = [], {}, defaultdict(dict)
    for number, time, key, x, y in reports:
        if x is None:
            continue
        if gap and time - heard.get(key, time) >= gap:
            stays[key].clear()
        heard[key] = time
        away = defaultdict(lambda: math.inf)
        for name, shape in [rows for first, rows in editions if first <= number][-1]:
            away[name] = min(away[name], distance(shape, x, y))
        for name in [name for name in away if away[name] == 0]:
            stays[key].setdefault(name, {"since": time, "told": []})["out"] = None
        for name, stay in list(stays[key].items()):
            if away[name] > margin and stay["out"] is None:
                stay["out"] = time
            due = []
            if stay["out"] is None:
                due += ["enter"] * (time - stay["since"] >= flicker)
                due += ["dwell"] * bool(due and dwell and time - stay["since"] >= dwell)
            elif not stay["told"] or time - stay["out"] >= flicker:
                due += ["leave"] * bool(stay["told"])
                del stays[key][name]
            events += [(number, name, e, stay["since"]) for e in due if e not in stay["told"]]
            stay["told"] += due
    return events


def present(reports, now, gap):
    """Each key's latest report, and the place of those that are still there."""
    latest = {report[2]: report for report in reports if report[1] <= now}
    return latest, {k: r[3:] for k, r in latest.items() if now < r[1] + gap and r[3] is not None}


def neighbours(reports, gap, measure, changes, k=None, within=math.inf, every=None, **places):
    """(time, place, number of the object's report, distance, rank or event).

    `fixed` is a list of (time from which it holds, {name: point}), `moving` a list of reports."""
    asking = places.get("moving", reports)
    times = [report[1] for report in reports + asking]
    moments = range(min(times), max(times) + gap + (every or 1))
    rows, before = [], {}
    for now in [now for now in moments if now % (every or 1) == 0]:
        latest, objects = present(reports, now, gap)
        asked, spots = present(asking, now, gap)
        if "fixed" in places:
            spots = [table for since, table in places["fixed"] if since <= now][-1]
        elif not every and not changes:
            spots = {name: spot for name, spot in spots.items() if asked[name][1] == now}
        pairs = {}
        for name, spot in spots.items():
            others = [key for key in objects if places or key != name]
            ranked = sorted((measure(spot, objects[key]), key is None, key) for key in others)
            for rank, (distance, _, key) in enumerate(ranked[:k], 1):
                if distance <= within:
                    pairs[name, key] = (now, name, latest[key][0], distance, rank)
        if not changes:
            rows += pairs.values()
            continue
        rows += [(*row[:4], "enter") for pair, row in pairs.items() if pair not in before]
        for name, key in before.keys() - pairs.keys():
            both = name in spots and key in objects
            distance = measure(spots[name], objects[key]) if both else None
            rows.append((now, name, latest[key][0], distance, "leave"))
        before = pairs
    return rows


def insert(name, reports):
    values = (", ".join(f"{v!r}::DOUBLE" if isinstance(v, float) else literal(v) for v in report)
              for report in reports)  # fmt: skip
    return f"INSERT INTO {name} VALUES ({'), ('.join(values)})"


def counted(rows):
    """Distances count to the millimetre, rounded at a point that is no simple fraction."""
    return Counter(
        tuple(round(cell + 1.37e-5, 3) if isinstance(cell, float) else cell for cell in row)
        for row in rows
    )


@dataclass
class Feed:
    """Reports that reach the source `reports`, and statements that run after so many of them."""

    reports: list
    setup: list
    queries: list
    edits: dict = field(default_factory=dict)

    def gather(self, rows):
        return [counted(row[1:] for row in rows if row[0] == i) for i in range(len(self.queries))]

    def check(self, found, wanted):
        for query, rows, model in zip(self.queries, found, wanted, strict=True):
            extra, missing = rows - model, model - rows
            assert not extra and not missing, f"{query} lacks {missing}, and has {extra}"

    def one_shot(self, sightline):
        statements = [f"CREATE TABLE reports {COLUMNS}", insert("reports", self.reports)]
        statements += self.setup + [f"SELECT {i}, * FROM ({q})" for i, q in enumerate(self.queries)]
        return self.gather(run(sightline, statements))

    def views(self, sightline, size, step_rows=None):
        """With a restart in the middle."""
        count = len(self.reports)
        cuts = sorted({*range(0, count, size), *self.edits, count // 2, count})
        halves = [[f"CREATE SOURCE reports {COLUMNS}", *self.setup], []]
        halves[0] += [f"CREATE MATERIALIZED VIEW v{i} AS {q}" for i, q in enumerate(self.queries)]
        for first, end in pairwise(cuts):
            half = halves[first >= count // 2]
            half += [*self.edits.get(first, []), insert("reports", self.reports[first:end])]
        halves[1].append("ALTER SOURCE reports ADVANCE TO 'infinity'")
        halves[1] += [f"SELECT {i}, * FROM v{i}" for i in range(len(self.queries))]
        options = {"env": {"SIGHTLINE_STEP_ROWS": step_rows}}
        for half in halves:
            rows = run(sightline, half, "--db", f"by{size}.db", **options)
        return self.gather(rows)


def run(sightline, statements, *arguments, env=None):
    result = sightline.run(
        "--format", "csv", "--no-header", *arguments, stdin=script(statements), env=env
    )
    assert (result.status, result.stderr) == (0, ""), result.stderr
    return result.rows
