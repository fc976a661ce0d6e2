"""One-shot windows and ORDERING ON."""

import random
from collections import Counter
from datetime import datetime, timedelta
from fractions import Fraction

import pytest

import window_model as model

R = """CREATE TABLE r AS FROM (VALUES (-1, 'a'), (0, 'a'), (4, 'b'), (9, 'a'), (10, 'a'), (25, 'b'),
       (NULL, 'a')) v(ts, k);"""
S = "CREATE TABLE s AS SELECT TIMESTAMP '2024-03-31 12:00' AS ts;"

# SQL for so many ticks as a time and as a length, and for a bound as ticks again. A bound that is
# not the double nearest to its decimal gives NULL.
TENTHS = "CASE WHEN round({0} * 10) / 10 = {0} THEN round({0} * 10)::BIGINT END"
TIMES = {
    "whole": ("{0}", "{0}", "{0}"),
    "huge": ("{0}::HUGEINT", "{0}", "{0}"),
    "double": ("{0} / 10", "{0} / 10", TENTHS),
    "decimal": ("({0} / 10)::DECIMAL(9, 1)", "({0} / 10)::DECIMAL(9, 1)", TENTHS),
    "thirtieths": ("{0} / 30", "{0} / 30", "round({0} * 30)::BIGINT"),
    "timestamp": ("make_timestamp({0}::BIGINT * 1000000)", "'{0} seconds'", "epoch({0})::BIGINT"),
    "with zone": ("to_timestamp({0})", "to_seconds({0})", "epoch({0})::BIGINT"),
    "date": ("DATE '1970-01-01' + {0}", "INTERVAL ({0}) DAYS", "epoch({0})::BIGINT // 86400"),
}
KEYS = {
    "": lambda row: None,
    ", partition_by := k": lambda row: row[2],
    ", partition_by := [r.k, v % 2]": lambda row: (row[2], row[3] and row[3] % 2),
}


def random_rows(rng, count):
    """(time, id, k, v), out of order, with ties, gaps and NULLs."""
    times, time = [], -30
    for _ in range(count):
        time += rng.choice([0, 0, 0, 1, 1, 2, 3, 12])
        times.append(time if rng.random() < 0.95 else None)
    rng.shuffle(times)
    values = [None, 0, 1, 2, 3, 4, 5]
    return [(t, i, rng.choice([None, 1, 1, 1, 2]), rng.choice(values)) for i, t in enumerate(times)]


def random_calls(rng, rows, length):
    """Pairs of a call and the rows that it should give."""
    for suffix, key in KEYS.items():
        slide, size, gap = rng.randint(1, 5), rng.randint(1, 9), rng.randint(1, 6)
        offset = rng.randint(-20, 20)
        yield f"tumble(r, t, {length(size)}, {length(offset)})", model.hop(rows, size, size, offset)
        yield f"hop(r, t, {length(slide)}, {length(size)})", model.hop(rows, slide, size)
        yield (
            f"hop(r, t, {length(slide)}, {length(size)}, offset := {length(offset)})",
            model.hop(rows, slide, size, offset),
        )
        yield f"session(r, r.t, {length(gap)}{suffix})", model.session(rows, gap, key)
        yield f"tumble_rows(r, t, {size}{suffix})", model.hop_rows(rows, size, size, key)
        yield f"hop_rows(r, t, {slide}, {size}{suffix})", model.hop_rows(rows, slide, size, key)
        yield (
            f"window_between(r, t, v < 2, v % 3 = 1{suffix})",
            model.window_between(rows, lambda r: r[3] in (0, 1), lambda r: r[3] in (1, 4), key),
        )


@pytest.mark.parametrize("kind", TIMES)
def test_windows_agree_with_the_model(sightline, kind):
    time, length, ticks = TIMES[kind]
    rng = random.Random(kind)
    rows = random_rows(rng, 150)
    values = str(rows)[1:-1].replace("None", "NULL")
    script = f"""CREATE TABLE r AS SELECT {time.format("n")} AS t, *
                 FROM (VALUES {values}) v(n, id, k, v);"""
    calls = list(random_calls(rng, rows, length.format))
    bounds = f"{ticks.format('window_start')}, {ticks.format('window_end')}"
    for i, (call, _) in enumerate(calls):
        script += f"SELECT {i}, n, id, k, v, {bounds} FROM {call};"
    found = sightline.rows(script)
    for i, (call, expected) in enumerate(calls):
        assert expected, call
        assert Counter(row[1:] for row in found if row[0] == i) == Counter(expected), call


@pytest.mark.parametrize(
    ("slide", "size"), [(3, 7), (7, 3), (5, 5), (Fraction(1, 10), Fraction(7, 20))]
)
def test_the_grids_functions_agree_with_each_other(sightline, slide, size):
    lengths = f"{slide}, {size}, 2"
    grid = f"{lengths}, NULL"
    step = "range / 40" if isinstance(slide, Fraction) else "range"
    assert sightline.rows(f"""
        SELECT count(*) FILTER (
            sightline_numbered_window(n.last, t, {lengths}).window_start <= t
            AND sightline_numbered_window(n.last + 1, t, {lengths}).window_start > t
            AND sightline_numbered_window(n.first - 1, t, {lengths}).window_end <= t
            AND sightline_numbered_window(n.first, t, {lengths}) = first AND first.window_end > t
            AND [sightline_numbered_window(i, t, {lengths}) FOR i IN range(n.first, n.last + 1)]
                = windows)
        FROM (SELECT t, sightline_windows(t, {grid}) AS windows,
                     sightline_first_window(t, {grid}) AS first,
                     sightline_window_numbers(t, {grid}) AS n
              FROM (SELECT {step} AS t FROM range(-3000, 3000) ORDER BY hash(range // 7)))
    """) == [(6000,)]


@pytest.mark.unsanitized
def test_equal_times_keep_their_order_on_many_threads(sightline):
    assert sightline.rows("""
        SET threads = 4;
        CREATE TABLE r AS SELECT range AS id, range // 1000 AS ts FROM range(300000);
        SELECT count(*) FROM tumble_rows(r, ts, 7)
        WHERE window_start = id // 7 * 7 // 1000 AND window_end = (id // 7 * 7 + 6) // 1000;
        SELECT count(*) FROM window_between(r, ts, id % 10 = 2, id % 10 = 4);
        SELECT id = range(300000) FROM r ORDERING ON ts;
    """) == [(299999,), (90000,), (True,)]


CHANGES = [
    ("Europe/Berlin", "2024-03-31"),
    ("Europe/Berlin", "2024-10-27"),
    ("America/New_York", "2024-03-10"),
    ("America/New_York", "2024-11-03"),
    ("Asia/Kolkata", "2024-06-01"),
    ("Australia/Lord_Howe", "2024-04-07"),
    ("Australia/Lord_Howe", "2024-10-06"),
    ("America/Sao_Paulo", "2017-10-15"),
    ("America/Sao_Paulo", "2018-02-18"),
    ("America/Havana", "2024-03-10"),
    ("America/Havana", "2024-11-03"),
    ("Pacific/Apia", "2011-12-30"),
]


@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_windows_follow_the_wall_clock(sightline, zone, day):
    quarter = timedelta(minutes=15)
    moments = [datetime.fromisoformat(day) + n * quarter for n in range(-96 * 8, 96 * 8)]
    times = moments[96 * 6 : 96 * 10]
    times += [time - timedelta(seconds=1) for time in reversed(times)]
    script = f"CREATE TABLE r AS SELECT unnest({list(map(str, times))}::TIMESTAMP[]) AS ts;"
    expected = []
    shapes = [(30, 1, 0), (60, 1, 0), (60, 3, 15), (120, 1, 0), (360, 4, 0), (1440, 1, 0)]
    for i, (minutes, slides, offset) in enumerate([*shapes, (1440, 2, 0), (1440, 1, 150)]):
        step, zero = timedelta(minutes=minutes), model.EPOCH + timedelta(minutes=offset)
        bounds = model.calendar_bounds(zone, moments, lambda t, s=step, z=zero: (t - z) // s, step)
        for time in times:
            windows = model.calendar_windows(bounds, slides, time)
            expected += [(i, str(time), str(start), str(end)) for start, end in windows]
        lengths = ", ".join(f"'{n} minutes'" for n in (minutes, minutes * slides, offset))
        script += f"SELECT {i}, * FROM hop(r, ts, {lengths}, time_zone := '{zone}');"
    assert sorted(sightline.rows(script)) == sorted(expected)


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2024-03-31", 23),
        ("Europe/Berlin", "2024-10-27", 25),
        ("America/Sao_Paulo", "2017-10-15", 23),
        ("America/Havana", "2024-11-03", 25),
    ],
)
def test_a_day_at_a_change_of_clocks(sightline, zone, day, hours):
    assert sightline.rows(f"""
        CREATE TABLE r AS FROM range(DATE '{day}' - 2, DATE '{day}' + 2, INTERVAL 1 MINUTE) r(ts);
        SELECT count(*), count(DISTINCT window_start), max(epoch(window_end - window_start))
        FROM tumble((FROM tumble(r, ts, '1 day', time_zone := '{zone}')
                     WHERE (window_start + INTERVAL 12 HOURS)::DATE = '{day}'),
                    ts, '1 hour', time_zone := '{zone}')
    """) == [(60 * hours, hours, 3600)]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata"])
def test_months_quarters_and_years(sightline, zone):
    script = """CREATE TABLE r AS FROM range(TIMESTAMPTZ '1895-01-01', TIMESTAMPTZ '2105-01-01',
                                             INTERVAL 451 HOURS) r(ts);"""
    for unit in ("month", "quarter", "year"):
        script += f"""
            SELECT bool_and(window_start AT TIME ZONE '{zone}' = start
                            AND window_end AT TIME ZONE '{zone}' = start + INTERVAL 1 {unit})
            FROM (SELECT *, date_trunc('{unit}', ts AT TIME ZONE '{zone}') AS start
                  FROM tumble(r, ts, INTERVAL 1 {unit}, time_zone := '{zone}') WHERE year(ts) > 1950
                  OR '{zone}' = 'UTC');"""
    assert sightline.rows(script) == [(True,)] * 3


def test_months_with_a_slide_and_an_offset(sightline):
    assert sightline.rows(f"""{S}
        SELECT window_start::DATE, window_end::DATE FROM hop(s, ts, '1 month', '2 months');
        SELECT window_start::DATE, window_end::DATE FROM tumble(s, ts, '1 year', '3 months 5 days');
    """) == [
        ("2024-02-01", "2024-04-01"),
        ("2024-03-01", "2024-05-01"),
        ("2023-04-06", "2024-04-06"),
    ]


def test_a_long_hop(sightline):
    assert sightline.rows("SELECT count(*) FROM hop(range(20), range, 1, 86400)") == [(1728000,)]


def test_lengths_may_differ_between_rows(sightline):
    assert sightline.rows(f"""{R}
        SELECT list(window_start) FROM tumble(r, ts, if(k = 'a', 2, 20), if(ts = 9, 1, NULL))
    """) == [("[-2, 0, 0, 9, 10, 20]",)]


@pytest.mark.parametrize(
    "call",
    [
        "tumble({}, Window_Start, 20)",
        "hop({}, window_start, 10, 20)",
        "session({}, window_start, 20)",
        "hop_rows({}, window_start, 1, 2)",
        "window_between({}, window_start, true, true)",
    ],
)
def test_earlier_bounds_are_replaced(sightline, call):
    name = call.split("(")[0]
    whole = call.format("tumble(r, ts, 10)")
    inner = call.format("(SELECT window_start FROM tumble(r, ts, 10))")
    assert sightline.rows(f"""{R}
        SELECT list(column_name) FROM (DESCRIBE SELECT {name}.* FROM {whole});
        SELECT list(column_name) FROM (DESCRIBE FROM {inner} w WHERE w.window_end > 0);
    """) == [("[ts, k, window_start, window_end]",), ("[window_start, window_end]",)]


def test_views_macros_and_parameters(sightline):
    sightline.rows(
        f"""{R} CREATE VIEW v AS FROM session(r, ts, 9, partition_by := k);
        CREATE MACRO m(t, n) AS TABLE FROM tumble(query_table(t), ts, n);""",
        *("--db", "w.db"),
    )
    assert sightline.rows(
        """SELECT count(DISTINCT window_start) FROM v; SELECT max(window_end) FROM m(r, 20);
        PREPARE q AS SELECT max(window_end) FROM tumble(r, ts, $1); EXECUTE q(50);""",
        *("--db", "w.db"),
    ) == [(4,), (40,), (50,)]


def test_the_names_stay_free(sightline):
    assert sightline.rows("""
        CREATE TABLE session (hop INT); INSERT INTO session (hop) VALUES (1);
        CREATE TABLE ordering AS SELECT 2 AS tumble;
        CREATE MACRO hop(a, b, c) AS TABLE SELECT c;
        CREATE MACRO session(a) AS TABLE SELECT a;
        FROM session JOIN ordering ON hop < tumble;
        FROM session JOIN session ordering ON true;
        FROM hop(1, 2, 3), hop('a', 'b', 4), session('x');
        SELECT c FROM session, main.hop(hop, hop, hop + 4) h(c);
    """) == [(1, 2), (1, 1), (3, 4, "x"), (5,)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("tumble(r, ts, 0) WHERE false", "size must be above zero"),
        ("tumble(r, ts, NULL)", "size must be above zero"),
        ("tumble(r, ts, 'nan'::DOUBLE)", "size must be above zero"),
        ("tumble(r, ts, (SELECT 1))", "length cannot hold a subquery"),
        ("tumble(r, ts, ts)", "size must be above zero"),
        ("hop(s, ts, '-1 hour', '1 hour')", "slide must be above zero"),
        ("session(r, ts, -1)", "gap must be above zero"),
        ("tumble_rows(r, ts, 0)", "size must be above zero"),
        ("tumble_rows(r, ts, 2.5)", "a whole number of rows"),
        ("tumble(s, ts, 10)", "cannot have the types TIMESTAMP, INTEGER, INTEGER\n"),
        ("session(r, ts, INTERVAL 1 HOUR)", "cannot have the types INTEGER, INTERVAL"),
        ("tumble(r, k, 10)", "cannot have the types VARCHAR"),
        ("tumble(s, ts, '1 month 1 day')", "cannot mix months"),
        ("tumble(s, ts, '1 day', '1 month')", "an offset in months"),
        ("hop(s, ts, '1 day', '1 month')", "whole number of slides"),
        ("hop(s, ts, '2 hours', '3 hours', time_zone := 'UTC')", "whole number of slides"),
        ("session(s, ts, '1 month')", "cannot be in months"),
        ("tumble(s, ts, '1 day', time_zone := 'Europe/Bonn')", "no time zone 'Europe/Bonn'"),
        ("tumble(s, ts, '1 day', time_zone := 'BST')", "no time zone 'BST'"),
        ("tumble(s, ts, '1 day', time_zone := '')", "no time zone ''"),
        ("tumble(r, ts, 1, time_zone := 'UTC')", "needs a time that is a timestamp"),
        ("hop(r, ts, 1, 1000001)", "more than 1000000 windows"),
        ("tumble(r, ts + 9223372036854775780, 10)", "out of range"),
        ("tumble(r, ts::HUGEINT * 9223372036854775807, 10)", "out of range"),
        ("tumble(r, ts * 1e300, 10)", "out of range"),
        ("tumble(r, ts / 0, 10)", "out of range"),
        ("tumble(s, greatest(ts, 'infinity'), '1 day')", "out of range"),
        ("tumble(s, least(ts, '-infinity'), '1 month')", "out of range"),
        ("tumble(s, ts, '1000000 years')", "out of range"),
        ("tumble(s, ts, '2000000000 days')", "out of range"),
        ("tumble(r, ts)", "tumble lacks its argument size"),
        ("tumble(r, ts, 1, 2, 3)", "expected an option of tumble"),
        ("tumble(r, ts, 1, size := 2)", "size is given twice"),
        ("tumble(r, ts, 1, partition_by := k)", "tumble has no option partition_by"),
        ("tumble(r, 'ts', 1)", "write tumble(relation, time column, size"),
        ("tumble(TABLE r, DESCRIPTOR(ts), 1)", "must be a name, a path"),
        ("tumble(r, time_, 1)", '"time_" not found'),
        ("session(r, ts, 1, partition_by := ['k'])", "without single quotes"),
        ("r ORDERING ON 'ts' GROUP BY k", "ORDERING ON takes a column"),
        ("r ORDERING ON ts GROUP BY upper(k)", "only names of columns"),
        ("r ORDERING ON ts GROUP BY ALL", "only names of columns"),
    ],
)
def test_errors(sightline, call, message):
    assert message in sightline.error(f"{R}{S} FROM {call}")


def test_calls_within_arguments_cannot_grow_without_end(sightline):
    time = "ts"
    for _ in range(40):
        time = f"(SELECT 1 FROM tumble(r, {time}, 1))"
    assert "too complex" in sightline.error(f"FROM tumble(r, {time}, 1)")


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (
            "FROM r ORDERING ON ts GROUP BY k ORDER BY k",
            [("[-1, 0, 9, 10, NULL]", "a"), ("[4, 25]", "b")],
        ),
        ("SELECT k FROM r WHERE ts > 0 ORDERING ON ts DESC", [("[b, a, a, b]",)]),
        (
            "SELECT x.k, x.ts[1] FROM r AS x ORDERING ON x.ts WHERE x.ts < 20 GROUP BY x.k"
            " HAVING len(ts) > 1",
            [("a", -1)],
        ),
        (
            "FROM tumble(r, ts, 10) ORDERING ON ts GROUP BY window_start, window_end"
            " HAVING window_start = 0",
            [("[0, 4, 9]", "[a, b, a]", 0, 10)],
        ),
        (
            "SELECT n FROM r JOIN (SELECT 'b' AS k, 7 AS n) USING (k) ORDERING ON ts GROUP BY k",
            [("[7, 7]",)],
        ),
        (
            "SELECT count(*) FROM (SELECT k, unnest(ts) FROM r ORDERING ON ts GROUP BY k)",
            [(7,)],
        ),
    ],
)
def test_ordering_on(sightline, query, rows):
    assert sightline.rows(R + query) == rows
