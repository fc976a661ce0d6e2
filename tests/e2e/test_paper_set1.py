"""examples/entries_and_exits.sql on the two relations of the CQL-VA report, with its results."""

from pathlib import Path

import pytest

from program import quote

EXAMPLE = (Path(__file__).resolve().parents[2] / "examples/entries_and_exits.sql").read_text()
CONTINUOUS = EXAMPLE.replace("CREATE VIEW", "CREATE MATERIALIZED VIEW")
FILES = {"entry": "cql-va/camera1.csv", "exit": "cql-va/camera2.csv"}

# The report prints the results for periods, trailing_hour, busiest_hour, short_stays, mean_stays
# and companions. The others are counted from its two tables.
ANSWERS = {
    "hourly": [(0, 13), (60, 7)],
    "periods": [(12, 7, 17)],
    "trailing_hour WHERE minute = 100": [(100, 40, 100, 32, 11)],
    "slowest_hour": [(60, 7)],
    "busiest_hour": [(1, 60, 43)],
    "short_stays": [(2, 1, 45), (3, 1, 45)],
    "mean_stays": [(44, pytest.approx(69.6666667))],
    "together": [("entry", one, other) for one in (1, 5, 10) for other in (1, 5, 10, 15, 20)]
    + [("exit", 34, 50), ("exit", 45, 50)],
    "entries_of_12": [(30,)],
    "companions": [(4, 1, 1, 45, 50, False), (5, 1, 1, 45, 50, True), (30, 1, 1, 45, 50, True)],
}


def one_shot(paths):
    return "".join(f"CREATE TABLE {name} AS FROM {quote(paths[name])};" for name in paths) + EXAMPLE


def from_files(paths):
    sources = "".join(f"CREATE SOURCE {name} FROM {quote(paths[name])};" for name in paths)
    return sources + CONTINUOUS


def row_by_row(paths):
    script = "".join(
        f"CREATE SOURCE {name} (camera INT, frame INT, object INT, ts INT);" for name in paths
    )
    rows = [(name, line) for name in paths for line in paths[name].read_text().split()[1:]]
    rows.sort(key=lambda row: int(row[1].split(",")[-1]))
    script += CONTINUOUS + "".join(f"INSERT INTO {name} VALUES ({line});" for name, line in rows)
    return script + "".join(f"ALTER SOURCE {name} ADVANCE TO 1000;" for name in paths)


@pytest.mark.parametrize("load", [one_shot, from_files, row_by_row])
def test_the_seven_questions(sightline, shared, load):
    script = load({name: shared(file) for name, file in FILES.items()})
    script += "".join(f"SELECT {quote(query)}, * FROM {query} ORDER BY ALL;" for query in ANSWERS)
    rows = sightline.rows(script)
    assert {query: [row[1:] for row in rows if row[0] == query] for query in ANSWERS} == ANSWERS
