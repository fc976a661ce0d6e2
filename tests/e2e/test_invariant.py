"""A view holds the rows that its SELECT gives on the stored input, however that input was cut.

Each seed draws streams and a share of stream_queries.txt. SIGHTLINE_SEEDS=200 or =150-200 runs
other seeds, and SIGHTLINE_QUERIES=asof only the queries that match that regular expression.
Each seed is fed in two ways. SIGHTLINE_WAYS=4 takes twice as many, and =1 only one, with half the
rows, for slow builds."""

import os
import random
import re
from dataclasses import dataclass, replace
from itertools import pairwise

import pytest

from stream_cases import TIES_OF_VIEWS, Case, difference, script, seeds, show, shown, templates

WAY_COUNT = int(os.environ.get("SIGHTLINE_WAYS", "2"))
ROWS = 16 if WAY_COUNT == 1 else 32
SHARES = 4  # no factor in common with the number of clocks, so more seeds give every pair
MOST_SHRINKING_RUNS = 40


@dataclass(frozen=True)
class Way:
    """How the rows reach the views. There is always a restart in the middle."""

    insert_rows: int
    step_rows: int | None = None  # a small one also makes views drop old state at once
    created_midway: float = 0.2  # the share of the views that start on stored rows
    refresh: bool = False


WAYS = [
    Way(1, step_rows=1),
    Way(2),
    Way(1000, refresh=True),
    Way(1000, step_rows=1, created_midway=1),
    Way(5, step_rows=2, created_midway=1),
]


def draw(seed):
    pattern = os.environ.get("SIGHTLINE_QUERIES")
    every = list(templates())
    if pattern:
        return Case.draw(seed, ROWS, [t for t in every if re.search(pattern, t[2], re.IGNORECASE)])
    return Case.draw(seed, ROWS, every[seed % SHARES :: SHARES])


@dataclass
class Trial:
    case: Case
    way: Way
    seed: int
    middle: int  # how many events come before the restart

    def show_tops(self, tag):
        return [show(tag, query.names[-1]) for query in self.case.queries]

    def show_all(self):
        return [show("end", name) for name in self.case.names()] + [
            f"SELECT 'types', '{name}', column_type FROM (DESCRIBE FROM {name})"
            for name in self.case.names()
        ]

    def scripts(self):
        """One for each side of the restart."""
        case, way = self.case, self.way
        early, midway, refreshes = [], [], []
        for query in case.queries:
            rng = random.Random(f"{self.seed} {way} {query.template}")
            views = query.create("MATERIALIZED VIEW", TIES_OF_VIEWS)
            (midway if rng.random() < way.created_midway else early).extend(views)
            if way.refresh and rng.random() < 0.5:
                refreshes.append(f"REFRESH MATERIALIZED VIEW {query.names[0]}")
        cuts = [0, self.middle * 2 // 3, self.middle, self.middle + 8, None]
        parts = [case.feed(case.events[a:b], way.insert_rows) for a, b in pairwise(cuts)]
        return (
            [*case.create_sources(), *early, *parts[0], *midway, *parts[1]],
            [*self.show_tops("middle"), *parts[2], *refreshes, *parts[3], *case.end()],
        )

    def expected(self, sightline):
        case = self.case
        so_far = case.events[: self.middle]
        whole = case.one_shot(case.events) + self.show_all()
        for query in case.queries:
            if query.heading.startswith("due: "):
                due = query.heading[5:].format(**query.parameters, w=case.watermark(so_far, query))
                whole.append(show("due", query.names[-1], due))
        partial = case.one_shot(so_far) + self.show_tops("middle")
        return shown(sightline.rows(script(["BEGIN", *partial, "ROLLBACK", *whole])))

    def faults(self, sightline, expected=None):
        """What is wrong, by the name of the view; or by None if a statement failed."""
        for file in sightline.folder.glob("trial.db*"):
            file.unlink()
        first, second = self.scripts()
        env = {"SIGHTLINE_STEP_ROWS": self.way.step_rows}
        for statements in (first, second + self.show_all()):
            try:
                result = sightline.sql(script(statements), "--db", "trial.db", env=env)
            except AssertionError as crash:
                return {None: str(crash)}
            if result.status or result.stderr:
                return {None: result.stderr.strip()}
        return self.compare(shown(result.rows), expected or self.expected(sightline))

    def compare(self, found, expected):
        bounds = {
            (tag, name): (expected[tag, name],) * 2
            for tag in ("types", "end")
            for name in self.case.names()
        }
        for query in self.case.queries:
            name = query.names[-1]
            if query.heading == "at once":
                bounds["middle", name] = (expected["middle", name],) * 2
            elif query.heading != "in the end":
                bounds["middle", name] = (expected["due", name], expected["end", name])
        faults = {}
        for (tag, name), (least, most) in bounds.items():
            wrong = difference(least - found[tag, name], found[tag, name] - most)
            if wrong:
                faults.setdefault(name, f"{tag}: {name} {wrong}")
        return faults

    def with_only(self, query):
        return replace(self, case=replace(self.case, queries=[query]))

    def without(self, first, end):
        """Leaves those events out."""
        events = self.case.events[:first] + self.case.events[end:]
        middle = self.middle - len(range(first, min(end, self.middle)))
        return replace(self, case=replace(self.case, events=events), middle=middle)


def shrink(trial, sightline):
    """A trial with fewer events that still fails."""
    runs, size = 0, len(trial.case.events)
    while size > 1:
        size, first = (size + 1) // 2, 0
        while first < len(trial.case.events) and runs < MOST_SHRINKING_RUNS:
            smaller = trial.without(first, first + size)
            runs += 1
            if smaller.faults(sightline):
                trial = smaller
            else:
                first += size
    return trial


def report(trial, faults, sightline):
    """All that is wrong, and a short script that shows one fault."""
    lines = [f"seed {trial.seed}, {trial.way}", *faults.values()]
    for query in trial.case.queries:
        alone = trial.with_only(query)
        if (None in faults or set(query.names) & set(faults)) and alone.faults(sightline):
            trial = shrink(alone, sightline)
            lines += ["", *trial.faults(sightline).values()]
            break
    first, second = map(script, trial.scripts())
    return "\n".join([*lines, first + "-- restart", second + script(trial.show_tops("end"))])


@pytest.mark.parametrize("seed", seeds(SHARES))
def test_views_equal_their_queries(sightline, seed):
    case = draw(seed)
    expected = None
    # Small inserts alternate with stored rows, so that any two in a row have both.
    ways = [WAYS[0], WAYS[2], WAYS[1], WAYS[3 + seed // 2 % 2]] * 2
    for way in ways[seed % SHARES :][:WAY_COUNT]:
        trial = Trial(case, way, seed, len(case.events) * 3 // 5)
        expected = expected or trial.expected(sightline)
        faults = trial.faults(sightline, expected)
        if faults:
            pytest.fail(report(trial, faults, sightline), pytrace=False)


@pytest.mark.unsanitized
def test_the_streams_give_the_queries_rows(sightline):
    """Or the comparison would prove little."""
    for seed in range(SHARES):
        case = Case.draw(seed, ROWS, list(templates())[seed::SHARES])
        expected = Trial(case, Way(1), seed, len(case.events) * 3 // 5).expected(sightline)
        tops = [query.names[-1] for query in case.queries]
        due = [q.names[-1] for q in case.queries if "{w}" in q.heading]
        assert sum(bool(expected["end", name]) for name in tops) > 0.9 * len(tops)
        assert sum(bool(expected["due", name]) for name in due) > 0.5 * len(due)
