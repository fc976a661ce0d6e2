"""Old rows go by age and by size, and their disk is given back."""

import hashlib
import random
import time

import pytest

from live import CSV, live, until
from receivers import LineReceiver

COLUMNS = "(ts BIGINT, noise UBIGINT, more UBIGINT)"
SPAN = "SELECT min(ts), max(ts), count(*) FROM"
MB = 1_000_000


def insert(first, end, source="s"):
    """Rows of 16 bytes that cannot be compressed."""
    return f"INSERT INTO {source} SELECT i, hash(i), hash(i, 1) FROM range({first}, {end}) r(i)"


def disk_use(folder):
    return sum(path.stat().st_size for path in folder.glob("a.db*"))


@pytest.mark.parametrize(
    ("kind", "time_of_i", "age"),
    [
        ("BIGINT", "i", "10"),
        ("DOUBLE", "i / 4 - 100", "2.5"),
        ("TIMESTAMP", "make_timestamp(i * 1000000)", "'10 seconds'"),
        ("DATE", "DATE '2026-01-01' + i::INT", "'10 days'"),
    ],
)
def test_rows_older_than_the_retention_go(sightline, kind, time_of_i, age):
    assert sightline.rows(
        f"CREATE SOURCE s (ts {kind}, i INT) WITH (retention = {age});"
        f"INSERT INTO s SELECT {time_of_i}, i FROM range(100) r(i);"
        "SELECT min(i), max(i), count(*) FROM s"
    ) == [(89, 99, 11)]


def test_age_counts_from_the_watermark_and_a_young_row_keeps_those_after_it(sightline):
    assert sightline.rows(
        "CREATE SOURCE s (ts INT) WITH (retention = 10, lateness = 50);"
        "INSERT INTO s VALUES (1); INSERT INTO s VALUES (45); INSERT INTO s VALUES (2);"
        "INSERT INTO s VALUES (100); SELECT list(ts) FROM s;"
        "ALTER SOURCE s ADVANCE TO 60; SELECT list(ts) FROM s"
    ) == [("[45, 2, 100]",), ("[100]",)]


def test_after_a_source_ends_age_counts_from_its_greatest_time(sightline, tmp_path):
    (tmp_path / "in.csv").write_text("ts\n" + "".join(f"{i}\n" for i in range(100)))
    assert sightline.rows(
        "CREATE SOURCE s (ts INT) FROM 'in.csv' WITH (retention = 20);"
        "CREATE MATERIALIZED VIEW v WITH (retention = 5) AS FROM s WHERE ts < 90;"
        f"{SPAN} s; {SPAN} v"
    ) == [(79, 99, 21), (84, 89, 6)]


def test_a_view_keeps_its_own_rows_and_stays_right_after_a_restart(sightline):
    sightline.rows(
        f"CREATE SOURCE s {COLUMNS} WITH (retention = 1); CREATE MATERIALIZED VIEW v AS "
        f"SELECT window_start, count(*) FROM tumble(s, ts, 100) GROUP BY ALL; {insert(0, 150)}",
        "--db",
        "a.db",
    )
    assert sightline.rows(f"{insert(150, 201)}; FROM v; {SPAN} s", "--db", "a.db") == [
        (0, 100),
        (100, 100),
        (199, 200, 2),
    ]


def test_max_size_keeps_the_newest_rows_that_fit(sightline):
    """With retention too, and across restarts. A row has 8 bytes for each of ts and its id."""
    columns = "ts BIGINT, a VARCHAR, b STRUCT(x INT, y VARCHAR[]), c FLOAT[]"
    options = "max_size = '3 KB', retention = 40"
    sightline.rows(f"CREATE SOURCE s ({columns}) WITH ({options})", "--db", "a.db")
    chance = random.Random(1)
    sizes, first = [], 0
    for _ in range(3):
        script, wanted = [], []
        for _ in range(12):
            count, width = chance.randint(1, 20), chance.choice([0, 0, 5, 200])
            values = f"i, repeat('x', {width}), {{x: 1, y: ['ab', NULL, 'c']}}, [1, 2]"
            end = len(sizes) + count
            script.append(f"INSERT INTO s SELECT {values} FROM range({len(sizes)}, {end}) r(i)")
            script.append(f"{SPAN} s")
            sizes += [16 + width + 4 + 3 + 8] * count
            while sum(sizes[first:]) > 3000 or first < end - 1 - 40:
                first += 1
            wanted.append((first, end - 1, end - first))
        assert sightline.rows(";".join(script), "--db", "a.db") == wanted


def test_rows_stay_while_a_sink_needs_them_and_go_with_no_statement(sightline):
    with LineReceiver() as receiver, live(sightline, *CSV) as running:
        running.rows(f"CREATE SOURCE s {COLUMNS} WITH (retention = 9)")
        running.rows(f"CREATE SINK k FROM s INTO '{receiver.url}'; {insert(0, 100)}")
        assert running.rows("SELECT count(*) n FROM s") == [(100,)]
        receiver.start()
        until(lambda: running.rows("SELECT count(*) n FROM s") == [(10,)])
        until(lambda: len(receiver.ids) == 100)


def test_only_the_newest_rejected_rows_are_kept(sightline):
    result = sightline.sql(
        "CREATE SOURCE s (ts INT); INSERT INTO s VALUES (1000000);"
        "INSERT INTO s FROM range(60000); INSERT INTO s FROM range(500000, 560000);"
        "SELECT count(*), count(*) FILTER (regexp_matches(row, '5\\d{5}')) FROM sightline.rejected"
    )
    assert result.rows == [(100_000, 60_000)]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("SOURCE t (ts INT) WITH (retention = '1 day')", "the time is a number"),
        ("SOURCE t (ts INT) WITH (retention = -1)", "retention cannot be"),
        ("SOURCE t (ts TIMESTAMP) WITH (retention = 7)", "such as '7 days'"),
        ("SOURCE t (ts INT) WITH (max_size = 'big')", "max_size cannot be 'big'"),
        ("SOURCE t (ts INT) WITH (max_size = 0)", "max_size cannot be 0"),
        ("MATERIALIZED VIEW v WITH (retention = 5) AS SELECT noise FROM s", "needs a time column"),
        ("MATERIALIZED VIEW v WITH (max_size = '1 MB') AS SELECT count(*) FROM s", "in place"),
    ],
)
def test_a_bad_limit_is_refused(sightline, statement, cause):
    assert cause in sightline.error(f"CREATE SOURCE s {COLUMNS}; CREATE {statement}")


@pytest.mark.unsanitized
def test_the_file_stays_flat_over_ten_times_the_retention(sightline, tmp_path):
    with live(sightline, *CSV, "--db", "a.db") as running:
        running.rows(f"CREATE SOURCE s {COLUMNS} WITH (retention = 500000)")
        sizes = []
        for first in range(0, 5_000_000, 100_000):
            running.rows(insert(first, first + 100_000))
            sizes.append(disk_use(tmp_path))
    assert max(sizes) < 40 * MB  # all the rows would take 80
    assert max(sizes[30:]) < 1.3 * max(sizes[:30])


@pytest.mark.unsanitized
@pytest.mark.parametrize("freeing", ["ALTER SOURCE s ADVANCE TO 3950000", "DROP SOURCE s"])
def test_the_file_shrinks_when_a_backlog_goes(sightline, tmp_path, freeing):
    check = "SELECT count(*) n, bool_and(ts = place AND noise = hash(ts)) ok FROM "
    check += "(SELECT *, row_number() OVER () - 1 AS place FROM later)"
    with live(sightline, *CSV, "--db", "a.db") as running:
        running.rows(f"CREATE SOURCE s {COLUMNS} WITH (retention = 2000000); {insert(0, 2000000)}")
        running.rows(f"CREATE SOURCE later {COLUMNS}; {insert(0, 50000, 'later')}; CHECKPOINT")
        assert disk_use(tmp_path) > 32 * MB
        running.rows(freeing)
        assert disk_use(tmp_path) < 8 * MB
        running.rows(insert(50000, 50010, "later"))
    with live(sightline, *CSV, "--db", "a.db") as running:
        assert running.rows(check) == [(50010, True)]


def test_a_few_wide_rows_give_their_disk_back_at_close(sightline, tmp_path):
    wide = "list_transform(range(250), lambda j: hash(i, j))"
    sightline.rows(
        "CREATE SOURCE s (ts BIGINT, wide UBIGINT[]) WITH (retention = 10000);"
        f"INSERT INTO s SELECT i, {wide} FROM range(8000) r(i)",
        "--db",
        "a.db",
    )
    assert disk_use(tmp_path) > 16 * MB
    sightline.rows("ALTER SOURCE s ADVANCE TO 17900", "--db", "a.db")
    assert disk_use(tmp_path) < 5 * MB
    check = f"SELECT min(i), count(*), bool_and(wide = {wide}) FROM s t(i)"
    assert sightline.rows(check, "--db", "a.db") == [(7900, 100, True)]


@pytest.mark.unsanitized
def test_a_kill_while_the_file_shrinks_loses_nothing(sightline, tmp_path):
    sightline.rows(
        f"CREATE SOURCE s {COLUMNS}; {insert(0, 1000000)}; CHECKPOINT;"
        f"CREATE SOURCE later {COLUMNS}; {insert(0, 200000, 'later')}",
        "--db",
        "a.db",
    )
    before = (tmp_path / "a.db").read_bytes()
    for pause in (0.01, 0.03, 0.06, 0.1, 0.15, 0.25):
        (tmp_path / "a.db").write_bytes(before)
        with live(sightline, *CSV, "--db", "a.db") as running:
            running.rows("SELECT 1")
            running.write("DROP SOURCE s;\n")
            time.sleep(pause)
        check = "SELECT count(*), count(DISTINCT ts), bool_and(noise = hash(ts)) FROM later"
        assert sightline.rows(check, "--db", "a.db") == [(200000, 200000, True)]


@pytest.mark.parametrize("ending", ["closed", "killed"])
def test_a_newer_database_is_refused_untouched(sightline, tmp_path, ending):
    """When it was killed, the newer version is only in the write-ahead log."""
    sightline.rows(f"CREATE SOURCE s {COLUMNS}; CREATE SINK k FROM s INTO 'k.csv'", "--db", "a.db")
    with live(sightline, *CSV, "--db", "a.db") as running:
        running.rows(f"{insert(0, 10)}; UPDATE sightline.format SET version = 1000")
        assert ending == "killed" or running.end().status == 0

    def files():
        return {
            path.name: hashlib.sha256(path.read_bytes()).digest() for path in tmp_path.iterdir()
        }

    before = files()
    assert ("a.db.wal" in before) == (ending == "killed")
    assert "is in format 1000" in sightline.error(insert(10, 20), "--db", "a.db")
    assert files() == before


def test_a_leap_in_time_holds_no_rows_back(sightline):
    def days(*dates):
        return "".join(f"INSERT INTO s VALUES ('{date}');" for date in dates)

    kept = "".join(f"SELECT string_agg(ts::DATE, ' ' ORDER BY ts) FROM {name};" for name in "svw")
    result = sightline.sql(
        "CREATE SOURCE s (ts TIMESTAMP) WITH (retention = '1 day');"
        "CREATE MATERIALIZED VIEW v WITH (retention = '1 day') AS FROM s;"
        "CREATE MATERIALIZED VIEW w WITH (retention = '1 day') AS FROM v;"
        f"{days('2020-01-01', '2062-01-01', '2020-01-03')} {kept}"
        f"{days('2020-01-05', '2020-01-06', '2062-01-02')} {kept}"
        f"ALTER SOURCE s ADVANCE TO 'infinity'; {kept}"
    )
    early, late = ("2020-01-03 2062-01-01",), ("2020-01-05 2020-01-06 2062-01-02",)
    assert result.rows == [early] * 3 + [late] * 6
