"""intervals, sustained, fluent, the interval operations and allen, as docs/states.md has them."""

import random
from collections import Counter
from itertools import combinations, product

import pytest

import state_model as model
from stream_cases import literal, script

AIS = """CREATE TABLE ais AS FROM (VALUES (0, 1, 9), (10, 1, 0), (20, 1, 0), (40, 1, 0), (45, 1, 0),
  (50, 1, 8), (60, 1, 0), (15, 2, 0), (25, 2, 5)) v(ts, ship, knots);"""
STOPS = [(1, 10, 50), (1, 60, None), (2, 15, 25)]
SOURCE = "CREATE SOURCE ais (ts INT, ship INT, knots INT, near BOOLEAN);"


def table(name, columns, rows):
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    return f"CREATE TABLE {name} AS FROM (VALUES {values}) v({columns})"


def sometimes_null(rng, value):
    return None if rng.random() < 0.05 else value


def answers(sightline, setup, queries, *arguments):
    """The rows of each query, in no order."""
    tagged = [f"SELECT {number}, * FROM {query}" for number, query in enumerate(queries)]
    rows = sightline.rows(script([*setup, *tagged]), *arguments)
    return [Counter(row[1:] for row in rows if row[0] == number) for number in range(len(queries))]


def check(sightline, setup, expected):
    found = answers(sightline, setup, expected)
    assert dict(zip(expected, found, strict=True)) == {q: Counter(r) for q, r in expected.items()}


def test_conditions_on_rows_in_any_order_with_ties_and_nulls(sightline):
    rng = random.Random(1)
    rows = [
        (*(sometimes_null(rng, rng.randrange(n)) for n in (300, 4, 4)), number)
        for number in range(5000)
    ]
    expected = {"intervals(r, ts, v > 0, partition_by := k)": model.intervals(rows)}
    assert any(start == end for _, start, end in model.intervals(rows))
    expected["intervals(r, ts, v > 0)"] = [
        span[1:] for span in model.intervals([(ts, 0, v) for ts, _, v, _ in rows])
    ]
    for length in (0, 1, 3):
        query = f"sustained(r, ts, v > 0, {length}, partition_by := k)"
        expected[query] = model.sustained(rows, length)
    assert all(expected.values())
    check(sightline, [table("r", "ts, k, v, id", rows)], expected)


def test_a_gap_ends_what_is_sustained_and_a_view_then_forgets_the_key(sightline):
    rng = random.Random(4)
    rows = [(rng.randrange(900), rng.randrange(4), rng.randrange(9), n) for n in range(900)]
    expected = {
        f"sustained(r, ts, v > 0, {length}, partition_by := k, gap := {gap})": model.sustained(
            rows, length, gap
        )
        for length, gap in ((0, 1), (0, 5), (6, 4), (6, 9))
    }
    assert all(expected.values())
    check(sightline, [table("r", "ts, k, v, id", rows)], expected)

    plan = sightline.sql(f"""{SOURCE}
        CREATE MATERIALIZED VIEW v AS
          FROM sustained(ais, ts, true, 0, partition_by := ship, gap := 10);
        INSERT INTO ais SELECT i, i, 0, true FROM range(500) t(i);
        ALTER SOURCE ais ADVANCE TO 502;
        EXPLAIN MATERIALIZED VIEW v""").stdout
    assert "partial matches: 7" in plan
    assert "above zero" in sightline.error(AIS + "FROM sustained(ais, ts, true, 1, gap := 0)")


def test_fluent_with_ties_and_nulls(sightline):
    rng = random.Random(2)
    starts, stops = (
        [tuple(sometimes_null(rng, rng.randrange(n)) for n in (60, 4)) for _ in range(100)]
        for _ in range(2)
    )
    assert set(starts) & set(stops)
    check(
        sightline,
        [table("starts", "ts, k", starts), table("stops", "ts, k", stops)],
        {"fluent(starts, stops, partition_by := k)": model.fluent(starts, stops)},
    )


def test_operations_on_intervals_that_overlap_touch_and_are_empty_or_open(sightline):
    rng = random.Random(3)

    def span():
        start = rng.randrange(60)
        end = start + rng.choice([0, 1, 1, 2, 3, 5, 12])
        return tuple(sometimes_null(rng, value) for value in (rng.randrange(20), start, end))

    a, b = ([span() for _ in range(200)] for _ in range(2))
    check(
        sightline,
        [table("a", "k, start_ts, end_ts", a), table("b", "k, start_ts, end_ts", b)],
        {f"{op}(a, b, partition_by := k)": model.combine(op, a, b) for op in model.OPERATIONS},
    )


def test_ways_to_write_relations_and_keys(sightline):
    (sightline.folder / "on.csv").write_text("ts\n1\n7\n")
    (sightline.folder / "off.csv").write_text("ts\n5\n")
    stopped = "intervals(ais, ts, knots < 1, partition_by := ship)"
    macro = (
        "CREATE MACRO slow(rel, most) AS TABLE FROM intervals(query_table(rel), ts, knots < most"
    )
    check(
        sightline,
        [
            AIS,
            macro + ", partition_by := ship)",
            "CREATE MACRO long(n) AS TABLE"
            " FROM sustained(ais, ts, knots < 1, n, partition_by := ship)",
            "CREATE TABLE nothing (ts INT, start_ts INT, end_ts INT, ship INT)",
        ],
        {
            "intervals(ais, ais.ts, ais.knots = 0, partition_by := [ais.ship])": STOPS,
            "intervals(ais, partition_by := ship, condition := knots < 1, time := ts)": STOPS,
            "slow('ais', 1)": STOPS,
            "long(30)": [(40, 1, 0)],
            "intervals(ais, ts * 2, knots < 1 AND ts < 30, partition_by := [ship, ship % 2])": [
                (1, 1, 20, 80),
                (2, 0, 30, 50),
            ],
            f"(SELECT intervals.ship, start_ts, end_ts FROM {stopped})": STOPS,
            f"interval_union(nothing, {stopped}, partition_by := ship)": STOPS,
            f"interval_union({stopped}, {stopped})": [(10, 50), (60, None)],
            f"interval_union(nothing, interval_except({stopped}, nothing))": [(10, 50), (60, None)],
            "fluent(nothing, tumble(sustained(ais, ts, true, 0), ts, 5))": [],
            f"fluent({stopped}, (SELECT 30 AS ts))": [(25, 30), (50, None)],
            "fluent('on.csv', 'off.csv')": [(1, 5), (7, None)],
            "intervals(nothing, ts, true)": [],
            "interval_except((SELECT DATE '2020-01-01' AS start_ts, DATE 'infinity' AS end_ts),"
            " (SELECT DATE '2020-01-03' AS start_ts, DATE '2020-01-04' AS end_ts))": [
                ("2020-01-01", "2020-01-03"),
                ("2020-01-04", None),
            ],
        },
    )


def test_times_keep_their_types_and_values(sightline):
    times = {
        "SMALLINT": ("1", "2", "3"),
        "BIGINT": ("9007199254740993", "9007199254740994", "9007199254740995"),
        "FLOAT": ("0.1", "0.2", "0.3"),
        "DECIMAL(6,3)": ("0.1", "0.2", "0.3"),
        "DATE": ("2020-01-01", "2020-01-02", "2020-01-03"),
        "TIMESTAMP_NS": tuple(f"2020-01-01 00:00:0{i}.123456789" for i in range(3)),
        "TIMESTAMP WITH TIME ZONE": ("2020-01-01", "2020-01-02", "2020-01-03"),
    }
    expected = {}
    for name, texts in times.items():
        t1, t2, t3 = (f"'{text}'::{name}" for text in texts)
        a, b = (f"(SELECT {t1} AS start_ts, {end} AS end_ts)" for end in (t3, t2))
        for call in (
            f"intervals((FROM (VALUES ({t2}, true), ({t3}, false)) v(t, c)), t, c)",
            f"fluent((SELECT {t2} AS ts), (SELECT {t3} AS ts))",
            f"interval_except({a}, {b})",
        ):
            columns = f"typeof(start_ts), typeof(end_ts), start_ts = {t2}, end_ts = {t3}"
            expected[f"(SELECT {columns} FROM {call})"] = [(name, name, True, True)]
    expected["interval_except((SELECT 1 start_ts, 2.5 end_ts), (SELECT 0 start_ts, 2 end_ts))"] = [
        (2, 2.5)
    ]
    expected["sustained((FROM (VALUES (0.1), (0.2), (0.3), (0.4)) v(ts)), ts, true, 0.2)"] = [
        (0.3,)
    ]
    hours = "range(TIMESTAMP '2020-01-01', TIMESTAMP '2020-01-02', INTERVAL 1 HOUR)"
    for length in ("INTERVAL 90 MINUTES", "'2 hours'"):
        expected[f"sustained({hours}, range, true, {length})"] = [("2020-01-01 02:00:00",)]
    check(sightline, [], expected)


ERRORS = {
    "intervals(ais, ts)": "lacks its argument condition",
    "intervals(ais, ts, speed < 1)": '"speed" not found',
    "intervals(ais, ts::TEXT, knots < 1)": "a timestamp or a number",
    "intervals(ais, ts, knots < 1, partition_by := 'ship')": "without single quotes",
    "sustained(ais, ts, knots < 1, -1)": "cannot be negative",
    "sustained(ais, ts, knots < 1, NULL)": "must be a length of time",
    "sustained(ais, ts, knots < 1, INTERVAL 1 HOUR)": "takes finite numbers",
    "fluent(ais, (SELECT 1 AS t))": "the second relation of fluent needs a column ts",
    "fluent(ais)": "must be two relations",
    "intervals(ais, ts, true, partition_by := [ship, end_ts])": "a key cannot have the name",
    "fluent(ais, ais x)": "the second argument of fluent must be a name",
    "fluent(ais, ais, partition_by := port)": '"port" not found',
    "interval_union(ais, ais)": "start_ts and end_ts",
    "interval_intersect((SELECT 1 start_ts, 9 end_ts), (SELECT 5 start_ts, 3 end_ts))": (
        "interval_intersect got an interval that ends before it starts: from 5 to 3"
    ),
    "(SELECT allen(1, 2, 4, 3))": "allen got an interval that ends before it starts",
}


@pytest.mark.parametrize("call", ERRORS)
def test_errors(sightline, call):
    message = sightline.error(f"{AIS} FROM {call}")
    assert ERRORS[call] in message
    assert "sightline_" not in message


def test_users_keep_their_names(sightline):
    names = ["intervals", "sustained", "fluent", *model.OPERATIONS]
    setup = [f"CREATE MACRO {name}(x, y) AS TABLE SELECT x || y" for name in names]
    setup += ["CREATE MACRO allen(a, b, c, d) AS 'mine'", "CREATE TABLE fluent AS SELECT 5"]
    expected = {f"{name}('a', 'b')": [("ab",)] for name in names}
    expected |= {"fluent": [(5,)], "(SELECT allen(1, 2, 3, 4))": [("mine",)]}
    check(sightline, setup, expected)


def test_allen(sightline):
    spans = [*combinations(range(5), 2), *((start, None) for start in range(3))]
    pairs = [(*a, *b) for a, b in product(spans, repeat=2)]
    named = [(*pair, model.allen(*(99 if t is None else t for t in pair))) for pair in pairs]
    assert len({row[-1] for row in named}) == 13
    forms = [
        *("{}", "{} / 10", "{} * 0.1", "{} + 170141183460469231731687303715884105000::HUGEINT"),
        *(
            "DATE '2020-01-01' + {}",
            "to_timestamp({})",
            "make_timestamp_ns({})",
            "to_days({} * 20)",
        ),
        *("TIME '10:00' + to_hours({})", "repeat('long text ', {})"),
        "CASE WHEN {0} IS NOT NULL THEN create_sort_key([1, {0}], 'ASC NULLS LAST') END",
    ]
    expected = {
        f"(SELECT *, allen({', '.join(map(form.format, 'setf'))}) FROM pairs)": named
        for form in forms
    }
    others = {
        "3, 3, 3, 6": "starts",
        "6, 6, 3, 6": "finishes",
        "3, 6, 3, 3": "started_by",
        "3, 6, 6, 6": "finished_by",
        "4, 4, 3, 6": "during",
        "4, 4, 4, 4": "equals",
        "4, 4, 5, 5": "before",
        "NULL, 2, 3, 4": None,
        "1, 2, NULL, 4": None,
        "1, 'nan'::DOUBLE, 1, 'inf'::DOUBLE": "started_by",
    }
    expected |= {f"(SELECT allen({bounds}))": [(name,)] for bounds, name in others.items()}
    check(sightline, [table("pairs", "s, e, t, f", pairs)], expected)


def test_a_view_shows_an_interval_with_its_last_row_and_after_a_restart(sightline):
    views = stopped_view("MATERIALIZED VIEW stopped", "knots < 1")
    views += """CREATE MATERIALIZED VIEW alerts AS
      FROM sustained(ais, ts, knots < 1, 30, partition_by := ship);"""

    def after(statement):
        return sightline.rows(f"{statement}; FROM stopped; SELECT ts FROM alerts", "--db", "db")

    assert after(SOURCE + views + "INSERT INTO ais VALUES (10, 1, 0, true), (20, 1, 0, true)") == []
    assert after("INSERT INTO ais VALUES (40, 1, 0, true)") == [(40,)]
    assert after("INSERT INTO ais VALUES (45, 1, 0, true), (46, 2, 0, true)") == [(40,)]
    assert after("INSERT INTO ais VALUES (50, 1, 8, true)") == [(1, 10, 50), (40,)]
    assert after("ALTER SOURCE ais ADVANCE TO 'infinity'") == [(1, 10, 50), (2, 46, None), (40,)]


def test_fluent_goes_by_a_source_s_own_time_and_waits_for_a_start_at_its_end(program):
    program.rows("""CREATE SOURCE opened ("at" INT) WITH (time = 'at');
      CREATE SOURCE closed (ts TEXT, t INT) WITH (time = 't');
      CREATE MATERIALIZED VIEW open AS FROM fluent(opened, closed);
      INSERT INTO opened VALUES (1); INSERT INTO closed VALUES ('x', 5), ('y', 8)""")
    assert program.rows("ALTER SOURCE opened ADVANCE TO 5; FROM open") == []
    assert program.rows("INSERT INTO opened VALUES (5), (9); FROM open") == []
    assert program.rows("ALTER SOURCE closed ADVANCE TO 9; FROM open") == [(1, 8)]


def test_a_query_over_a_source_has_that_source_s_time_unless_it_has_a_ts(sightline):
    queries = {
        "fluent((FROM s WHERE up), (SELECT * FROM (FROM main.s) WHERE NOT up))": [(1, 5)],
        "fluent(sustained(s, t, up, 1), (FROM s WHERE NOT up))": [(3, 5)],
        "fluent((FROM s WHERE up), (SELECT *, t + 1 AS ts FROM s WHERE NOT up))": [(1, 6)],
    }
    setup = [
        "CREATE SOURCE s (t INT, up BOOLEAN) WITH (time = 't')",
        *(f"CREATE MATERIALIZED VIEW v{i} AS FROM {query}" for i, query in enumerate(queries)),
        "INSERT INTO s VALUES (1, true), (3, true), (5, false), (9, false)",
    ]
    check(sightline, setup, queries | {f"v{i}": rows for i, rows in enumerate(queries.values())})


@pytest.mark.unsanitized
def test_edges_pass_only_through_queries_that_cannot_tell_them_from_intervals(sightline):
    operands = {
        "(SELECT *, ln(end_ts - start_ts) AS size FROM stopped)": True,
        "(SELECT s.* EXCLUDE (ship), ship % 2 AS ship FROM stopped s WHERE ship < 9)": True,
        "(SELECT *, end_ts - start_ts AS size FROM stopped WHERE size > 2)": False,
        "(FROM (SELECT *, end_ts - start_ts AS size FROM stopped) WHERE size > 2)": False,
        "(SELECT start_ts, end_ts, end_ts % 2 AS ship FROM stopped)": False,
        "(SELECT * REPLACE (end_ts + 2 AS end_ts) FROM stopped)": False,
        "(SELECT ship, end_ts AS start_ts, end_ts + 1 AS end_ts FROM stopped)": False,
        "(FROM stopped s WHERE to_json(s) LIKE '%4%')": False,
        "(FROM stopped WHERE end_ts.abs() > 5)": False,
        "(FROM stopped WHERE #3 > 5)": False,
        "(FROM stopped WHERE COLUMNS('end') > 5)": False,
        "(FROM stopped WHERE ship IN (FROM listed))": False,
    }
    setup = [SOURCE, "CREATE TABLE listed AS SELECT 1"]
    setup.append(stopped_view("MATERIALIZED VIEW stopped", "knots < 1"))
    queries = [
        f"interval_union({operand}, (FROM stopped WHERE end_ts < 0), partition_by := ship)"
        for operand in operands
    ]
    setup += [f"CREATE MATERIALIZED VIEW v{i} AS FROM {query}" for i, query in enumerate(queries)]
    setup += ["INSERT INTO ais SELECT i, i % 3, i % 7 // 5, true FROM range(40) t(i)"]
    setup += ["ALTER SOURCE ais ADVANCE TO 'infinity'"]
    views = [f"v{i}" for i in range(len(queries))]
    found = answers(sightline, setup, [*queries, *views], "--db", "db")
    assert [name for name, rows in zip(queries + views, found, strict=True) if not rows] == []
    assert found[: len(queries)] == found[len(queries) :]
    plans = sightline.rows(script(f"EXPLAIN MATERIALIZED VIEW {v}" for v in views), "--db", "db")
    assert ["as changes" in plan for _, plan in plans] == list(operands.values())


def test_only_keys_that_hold_are_kept(sightline):
    views = """CREATE MATERIALIZED VIEW v AS FROM interval_except(
      intervals(ais, ts, knots < 1, partition_by := ship),
      fluent((FROM ais WHERE near), (FROM ais WHERE NOT near), partition_by := ship),
      partition_by := ship); INSERT INTO ais VALUES (0, -1, 0, false);"""
    feed = "".join(
        f"INSERT INTO ais SELECT i, i // 4, i % 4 // 3, i % 4 = 1 FROM range({n}, {n + 4000}) t(i);"
        for n in range(0, 40000, 4000)
    )
    rows = sightline.rows(
        SOURCE + views + feed + "SHOW MATERIALIZED VIEWS", env={"SIGHTLINE_STEP_ROWS": 500}
    )
    [(_, _, _, shown, _, state_rows, *_)] = rows
    assert shown == 19999
    assert state_rows < 4000


MOORED = """CREATE MATERIALIZED VIEW near AS FROM intervals(ais, ts, near, partition_by := ship);
  CREATE MATERIALIZED VIEW moored AS FROM interval_intersect(stopped, near, partition_by := ship);
  INSERT INTO ais VALUES (0, 1, 0, false), (10, 2, 0, true), (20, 2, 6, true), (21, 1, 0, false);"""


def stopped_view(kind, condition):
    return f"CREATE {kind} AS FROM intervals(ais, ts, {condition}, partition_by := ship);"


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("setup", "prompt"),
    [
        (stopped_view("MATERIALIZED VIEW stopped", "knots < 1"), True),
        (stopped_view("MATERIALIZED VIEW stopped", "slow(knots)"), True),
        (stopped_view("VIEW stopped", "knots < (FROM limits)"), True),
        (stopped_view("MATERIALIZED VIEW stopped", "knots < (FROM limits)"), False),
        (stopped_view("MATERIALIZED VIEW stopped", "knots < 1 + random()"), False),
        (stopped_view("MATERIALIZED VIEW stopped", "knots < 1 AND year(now()) > 0"), False),
        (stopped_view("MATERIALIZED VIEW stopped WITH (retention = 99)", "knots < 1"), False),
    ],
)
def test_one_ship_delays_another_only_where_its_state_cannot_be_computed_again(
    program, setup, prompt
):
    program.rows("CREATE TABLE limits AS SELECT 1; CREATE MACRO slow(knots) AS knots < 1")
    assert program.rows(SOURCE + setup + MOORED + "FROM moored") == [(2, 10, 20)] * prompt
    plan = str(program.rows("EXPLAIN MATERIALIZED VIEW moored"))
    assert plan.count("as changes") == 1 + prompt
    assert program.rows("ALTER SOURCE ais ADVANCE TO 'infinity'; FROM moored") == [(2, 10, 20)]


def test_a_new_view_takes_a_state_s_stored_rows_where_its_input_has_gone(sightline):
    script = (
        SOURCE.replace(";", " WITH (retention = 5);")
        + stopped_view("MATERIALIZED VIEW stopped", "knots < 1")
        + """INSERT INTO ais VALUES (1, 1, 0, true), (2, 1, 9, true), (100, 1, 9, true);
        SELECT count(*) FROM ais;
        CREATE MATERIALIZED VIEW v AS FROM interval_union(stopped, stopped); FROM v"""
    )
    assert sightline.rows(script) == [(1,), (1, 2)]
