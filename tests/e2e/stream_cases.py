"""Random streams, and the queries of stream_queries.txt with random parameters."""

import os
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from program import quote

SOURCES = "abc"
TABLE = """CREATE TABLE t AS FROM (VALUES (1, 'one', 3), (2, 'two', 1), (2, 'again', 8),
  (4, 'four', NULL), (NULL, 'none', 5)) v(k, name, w)"""
ZONES = ["Europe/Berlin", "Europe/London", "Asia/Kathmandu", "America/Nuuk"]


@dataclass(frozen=True)
class Clock:
    """Times and lengths are drawn as whole ticks, and written in one of the types of time."""

    type: str
    origin: datetime | None = None
    per_unit: int = 1

    def time(self, ticks):
        if self.origin:
            return f"{self.type} '{self.origin + timedelta(minutes=20 * ticks)}'"
        return self.length(ticks)

    def length(self, ticks):
        if self.origin:
            return f"INTERVAL '{20 * ticks} minutes'"
        return str(ticks / self.per_unit if self.per_unit > 1 else ticks)

    @property
    def slack(self):
        """Sums of tenths are rounded, so a row may not come within a tick of the watermark."""
        return int(self.type == "DOUBLE")


# The timestamps run across a change of clocks and the end of a month.
CLOCKS = [
    Clock("INTEGER"),
    Clock("TIMESTAMP", datetime(2024, 3, 30, 18)),
    Clock("DOUBLE", per_unit=10),
    Clock("TIMESTAMPTZ", datetime(2021, 10, 30, 18)),
    Clock("DECIMAL(9, 2)", per_unit=4),
]


@dataclass(frozen=True)
class Event:
    """A row with the values (id, k, v, s), or with none a promise that no earlier one will come."""

    source: str
    ticks: int
    values: tuple = ()


def random_source(rng, source, count, pace, disorder):
    ticks, rows = rng.randint(-12, -6), []
    for _ in range(count):
        ticks += pace * rng.choices([0, 1, 2, 5, 25], [35, 35, 17, 10, 3])[0]
        rows.append((ticks + rng.choice([0, 0, disorder, rng.randint(0, disorder)]), ticks))
    rows.sort(key=lambda row: (row[0], -row[1]))
    events = []
    for number, (_, ticks) in enumerate(rows):
        if rng.random() < 0.05:
            events.append(Event(source, min(later for _, later in rows[number:])))
        k = rng.choices([1, 2, 3, 4, None], [55, 22, 8, 5, 10])[0]
        values = (number, k, rng.choice([*range(9), None]), rng.choice(["x", "y", "x y", None]))
        events.append(Event(source, ticks, values))
    return events


def interleave(rng, queues):
    """In bursts, so that one source runs ahead of another."""
    events = []
    while any(queues):
        queue = rng.choices(queues, list(map(len, queues)))[0]
        burst = rng.choice([1, 1, 2, 3, 8])
        events += queue[:burst]
        del queue[:burst]
    return events


class Parameters(dict):
    """What the words in a query's braces stand for."""

    def __init__(self, rng, clock):
        slide = rng.randint(1, 4)
        ticks = {
            "slide": slide,
            "size": slide * rng.randint(2, 4),
            "long": slide * rng.randint(30, 90),
            "length": rng.randint(1, 7),
            "offset": rng.randint(-9, 9),
            "common": 6,
            "day": 72,
            "month": 50,
        }
        super().__init__({name: clock.length(count) for name, count in ticks.items()})
        self.update(n=rng.randint(1, 4), m=rng.randint(1, 4), zone="")
        if clock.origin:
            self.update(month="'1 month'", zone=f", time_zone := '{rng.choice(ZONES)}'")
        self["filter"] = rng.choice(["v > 2", "s LIKE 'x%'", "v IS NULL OR id % 3 > 0", "v <> 4"])
        for name, choices in AGGREGATES.items():
            chosen = rng.sample(choices, 3)
            self[name] = ", ".join(f"{call} AS {name}{i}" for i, call in enumerate(chosen))


AGGREGATES = {
    "plain": [
        *("count(*)", "count(v)", "sum(v)", "avg(v)", "min(s)", "max(ts)", "sum(v / 4)"),
        *("bool_or(v > 6)", "sum(v) FILTER (s = 'x')", "arg_max(v, id)", "max(v) - min(v)"),
    ],
    "holistic": [
        *("count(DISTINCT v)", "sum(DISTINCT v)", "median(v)", "quantile_disc(v, [0.25, 0.9])"),
        *("list(v ORDER BY ts, id)", "string_agg(s, '-' ORDER BY id DESC)", "histogram(v)"),
    ],
    "moments": ["var_samp(v)", "var_pop(v)", "stddev(v)", "covar_pop(v, id)", "avg(v * 0.1)"],
}

# A view breaks ties by arrival. On plain tables, the one-shot query has to say so.
LATEST = "(FROM a QUALIFY id = max(id) OVER (PARTITION BY {})) a"
TIES_OF_VIEWS = {"tie": "", "latest a": "a", "latest a by k": "a"}
TIES_OF_TABLES = {
    "tie": ", id",
    "latest a": LATEST.format("ts"),
    "latest a by k": LATEST.format("ts, k"),
}


@dataclass
class Query:
    line: int
    heading: str
    template: str
    parameters: dict

    @property
    def names(self):
        return [f"q{self.line}" + "_" * i for i in range(self.template.count(";") + 1)]

    @property
    def sources(self):
        return [name for name in SOURCES if re.search(rf"\b{name}\b", self.template)]

    def create(self, kind, ties):
        stages = zip(self.names, [None, *self.names], self.template.split("; "), strict=False)
        return [
            f"CREATE {kind} {name} AS {text.format(**self.parameters, **ties, below=below)}"
            for name, below, text in stages
        ]


def seeds(usual_count):
    first, _, end = os.environ.get("SIGHTLINE_SEEDS", str(usual_count)).rpartition("-")
    return range(int(first or 0), int(end))


def templates():
    """(line number, heading, text) of each."""
    heading = None
    lines = Path(__file__).with_name("stream_queries.txt").read_text().splitlines()
    for number, line in enumerate(lines, 1):
        if line.startswith("["):
            heading = line[1:-1]
        elif line and not line.startswith("#"):
            yield number, heading, line


@dataclass
class Case:
    clock: Clock
    lateness: dict
    events: list
    queries: list

    @classmethod
    def draw(cls, seed, rows, chosen):
        """`rows` is how many the longest source has, and `chosen` are some of the templates."""
        rng = random.Random(seed)
        clock = CLOCKS[seed % len(CLOCKS)]
        lateness = {source: rng.choice([0, 2, 5]) for source in SOURCES}
        counts = (rows, rows * 3 // 4, rows // 4)
        queues = [
            random_source(rng, source, count, rows // count, max(lateness[source] - clock.slack, 0))
            for source, count in zip(SOURCES, counts, strict=True)
        ]
        queries = [
            Query(*template, Parameters(random.Random(f"{seed} {template[2]}"), clock))
            for template in chosen
        ]
        return cls(clock, lateness, interleave(rng, queues), queries)

    def names(self):
        return [*SOURCES, *(name for query in self.queries for name in query.names)]

    def columns(self):
        return f"(ts {self.clock.type}, id INTEGER, k INTEGER, v INTEGER, s TEXT)"

    def create_sources(self):
        return [TABLE] + [
            f"CREATE SOURCE {name} {self.columns()}"
            f" WITH (lateness = {self.clock.length(late).removeprefix('INTERVAL ')})"
            for name, late in self.lateness.items()
        ]

    def insert(self, events):
        rows = (", ".join([self.clock.time(e.ticks), *map(literal, e.values)]) for e in events)
        return f"INSERT INTO {events[0].source} VALUES ({'), ('.join(rows)})"

    def feed(self, events, size):
        """Statements that bring the events, up to `size` rows at a time."""
        statements, waiting = [], defaultdict(list)
        for event in events:
            rows = waiting[event.source]
            if event.values:
                rows.append(event)
            if rows and (len(rows) == size or not event.values):
                statements.append(self.insert(waiting.pop(event.source)))
            if not event.values:
                statements.append(self.advance(event.source, event.ticks))
        return statements + [self.insert(rows) for rows in waiting.values() if rows]

    def advance(self, source, ticks):
        return f"ALTER SOURCE {source} ADVANCE TO {self.clock.time(ticks)}"

    def end(self):
        return [f"ALTER SOURCE {source} ADVANCE TO 'infinity'" for source in SOURCES]

    def watermark(self, events, query):
        def of(source):
            late = self.lateness[source]
            own = [e.ticks - late * bool(e.values) for e in events if e.source == source]
            return max(own, default=-1000)

        return self.clock.time(min(map(of, query.sources)) - self.clock.slack)

    def one_shot(self, events):
        """Statements that make plain tables of the events, and plain views of the queries."""
        statements = [TABLE] + [f"CREATE TABLE {name} {self.columns()}" for name in SOURCES]
        statements += self.feed([event for event in events if event.values], len(events))
        return statements + [s for q in self.queries for s in q.create("VIEW", TIES_OF_TABLES)]


def literal(value):
    if value is None:
        return "NULL"
    return quote(value) if isinstance(value, str) else str(value)


def script(statements):
    return "".join(f"{statement};\n" for statement in statements)


def show(tag, name, condition="true"):
    return f"SELECT '{tag}', '{name}', * FROM {name} WHERE {condition}"


def shown(rows):
    """The rows of `show`, counted by tag and name. Sums may be added up in any order, so fractions
    are rounded, at a point that is no simple fraction."""
    found = defaultdict(Counter)
    for tag, name, *cells in rows:
        row = tuple(round(c + 1.37e-7, 6) if isinstance(c, float) else c for c in cells)
        found[tag, name][tuple(map(str, row))] += 1
    return found


def difference(missing, extra):
    parts = {"lacks": missing, "should not have": extra}
    return "; ".join(
        f"{words} {rows.total()} rows, such as ({', '.join(min(rows))})"
        for words, rows in parts.items()
        if rows
    )
