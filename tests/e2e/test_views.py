"""What views refuse, share, keep and survive. test_invariant.py checks their rows at large."""

import re

import pytest

A = "CREATE SOURCE a (ts INT, k INT, v TEXT);"
AB = A + "CREATE SOURCE b (ts INT, k INT, v TEXT);"
DB = ("--db", "site.db")


def view(name, query, options=""):
    return f"CREATE MATERIALIZED VIEW {name} {options} AS {query};"


def state_rows(result, name):
    """From the output of SHOW MATERIALIZED VIEWS."""
    return next(row[5] for row in result if row[0] == name)


@pytest.mark.parametrize(
    ("query", "fix"),
    [
        ("FROM a JOIN b USING (k)", "BETWEEN"),
        ("FROM a JOIN b ON b.ts >= a.ts", "BETWEEN"),
        ("FROM a JOIN b ON b.ts BETWEEN a.ts AND a.ts + 5 OR a.k = b.k", "BETWEEN"),
        ("FROM a JOIN b ON b.ts % 10 = a.ts % 10", "BETWEEN"),
        ("SELECT a.ts, b.k FROM a ASOF JOIN b ON a.k >= b.k", "time columns"),
        ("SELECT ts, sum(k) OVER (ORDER BY ts) FROM a", "frame"),
        ("SELECT ts, lag(k) OVER (ORDER BY k) FROM a", "time"),
        ("SELECT ts, lag(k IGNORE NULLS) OVER (ORDER BY ts) FROM a", "frame"),
        ("FROM a WHERE k > (SELECT avg(k) FROM a)", "join"),
        ("FROM a WHERE k NOT IN (SELECT k FROM b)", "join"),
        ("FROM a, (SELECT max(k) FROM b)", "window"),
        ("FROM range(3) r(k) LEFT JOIN a USING (k)", "aggregate it first"),
        ("SELECT k FROM a EXCEPT SELECT k FROM b", "ANTI JOIN"),
        ("WITH RECURSIVE r AS (SELECT k FROM a UNION SELECT 0 FROM r) FROM r", "view of its own"),
        ("SELECT column_name, count FROM (SUMMARIZE a)", "aggregate"),
        ("SELECT window_end, count(*) FROM session(a, k, 2) GROUP BY ALL", "time column"),
    ],
)
def test_unbounded_state_is_refused_unless_it_is_asked_for(sightline, query, fix):
    message = sightline.error(AB + view("w", query))
    assert "unbounded state" in message
    assert fix in message
    rows = "(1, 1, 'x'), (2, 2, 'y'); INSERT INTO {} VALUES (4, 1, 'z'), (11, 5, NULL);"
    feed = "".join(f"INSERT INTO {s} VALUES {rows.format(s)}" for s in "ab")
    made = AB + view("w", query, "WITH (unbounded = true)") + feed
    assert sightline.rows(made + "FROM w ORDER BY ALL") == sightline.rows(
        AB + feed + f"FROM ({query}) ORDER BY ALL"
    )


@pytest.mark.parametrize(
    ("definition", "query"),
    [
        ("CREATE VIEW p (t, key) AS SELECT ts, k FROM a", "SELECT t, key FROM p"),
        ("CREATE MACRO p(n) AS TABLE SELECT ts, k FROM a WHERE k > n", "FROM p(0)"),
        ("CREATE MACRO p(r) AS TABLE SELECT ts, k FROM query_table(r)", "FROM p('a')"),
        ("CREATE MACRO total(x) AS sum(x)", "SELECT max(ts), total(k) FROM a"),
        (
            "CREATE MACRO p(r, n := -1, s := ['a, b', ')']) AS TABLE"
            " SELECT ts, k * n + len(s) + 12 FROM query_table(r)",
            "FROM p(a)",
        ),
        ("CREATE MACRO total(x, less := 0) AS sum(x) - less", "SELECT max(ts), total(k) FROM a"),
        ("CREATE MACRO p(r) AS TABLE SELECT ts, k FROM sustained(r, ts, true, 0)", "FROM p(a)"),
        ("SELECT 1 WHERE false", "SELECT max(ts), wavg(k, ts) FROM a"),
        ("SELECT 1 WHERE false", "SELECT ts, k FROM query('FROM memory.main.a')"),
    ],
)
def test_a_stream_is_followed_through_views_and_macros(sightline, definition, query):
    made = A + definition + ";" + view("w", query)
    assert sightline.rows(made + "INSERT INTO a VALUES (3, 7, 'x'); FROM w") == [(3, 7)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT v.upper() AS u, a.v.len() AS n, to_json(a) AS whole, #2 AS second FROM a",
        "SELECT * EXCLUDE (v) REPLACE (k + 1 AS k) RENAME (ts AS t) FROM a",
        "SELECT COLUMNS('k|ts') + 1, [x + k FOR x IN [1, 2]] FROM a",
        "SELECT k + 1 AS j, j * 2 AS i, list_transform([1], lambda j: j + k) FROM a WHERE j > 2",
        "SELECT s.*, s.t FROM (SELECT {t: ts, key: k} AS s FROM a)",
        "SELECT unnest({p: k, q: v}), ts FROM a",
        "SELECT a.ts, u FROM a, unnest(string_split(a.v, ' ')) p(u)",
        "FROM a, LATERAL (SELECT a.k + r.k AS n FROM range(2) r(k))",
        "SELECT ts, (SELECT count(*) FROM range(3) r(k) WHERE r.k < a.k) FROM a",
        "SELECT {x: x.k, y: y.k} AS pair FROM a x JOIN a y ON abs(x.ts - y.ts) <= 1",
        "SELECT x.*, y.v FROM a x NATURAL JOIN a y",
        "FROM a x WHERE EXISTS (FROM a WHERE k = x.k AND ts BETWEEN x.ts + 1 AND x.ts + 3)",
        "FROM a x WHERE NOT EXISTS (FROM a WHERE k = x.k AND ts BETWEEN x.ts + 1 AND x.ts + 3)",
        "SELECT k, sum(ts) AS ts FROM a GROUP BY 1 HAVING ts > 2",
        "SELECT k % 2 AS odd, grouping(odd), count(*) FROM a GROUP BY CUBE (odd)",
        "SELECT count(DISTINCT (k, v)), arg_min(v, (k, ts)), max(k) FILTER (ts > 1) FROM a",
        "SELECT ts // 2 AS half, count(*) FROM a GROUP BY half",
        "SELECT DISTINCT ON (k) k, v FROM a ORDER BY k, ts DESC",
        "SELECT k FROM a UNION SELECT ts FROM a",
        "SELECT 1 AS one FROM a GROUP BY ALL",
        "FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY ts DESC) n FROM a) WHERE n = 1",
        "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 3) FROM a, r",
        "UNPIVOT (SELECT ts, k, -k AS j FROM a) ON k, j",
        "FROM session((UNPIVOT (SELECT ts, k, -k AS j FROM a) ON k, j), ts, 2)",
        "SELECT ts, k FROM a UNION ALL BY NAME SELECT v, ts FROM a",
        'SELECT ts AS "a ""b""", 18446744073709551615 AS big, \'{"sightline_big":"1"}\' FROM a',
    ],
)
def test_names_mean_what_they_do_in_a_query(sightline, query):
    feed = "INSERT INTO a VALUES (1, 1, 'x y'), (2, 2, 'y'); INSERT INTO a VALUES (3, 1, 'z');"
    feed += "ALTER SOURCE a ADVANCE TO 100;"
    show = "SELECT column_name, column_type FROM (DESCRIBE FROM w); FROM w ORDER BY ALL"
    plain = sightline.rows(A + f"CREATE VIEW w AS FROM ({query});" + feed + show)
    assert sightline.rows(A + view("w", query) + feed + show) == plain


@pytest.mark.parametrize(
    "bound",
    [
        "date_diff('minute', x.ts, y.ts) BETWEEN 0 AND 2",
        "abs(datediff('minutes', x.ts, y.ts)) < 2",
        "epoch(y.ts - x.ts) BETWEEN 50.5 AND 130",
    ],
)
def test_a_difference_in_units_bounds_a_join(sightline, bound):
    query = f"SELECT x.ts AS x, y.ts AS y FROM s x LEFT JOIN s y ON {bound}"
    feed = "".join(f"INSERT INTO s VALUES (epoch_ms({n * 37000}));" for n in range(20))
    made = "CREATE SOURCE s (ts TIMESTAMP);" + view("w", query) + feed
    made += "ALTER SOURCE s ADVANCE TO '1970-01-02';"
    assert sightline.rows(made + "FROM w ORDER BY ALL") == sightline.rows(
        made + query + " ORDER BY ALL"
    )


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ts FROM a JOIN t USING (k)",
        "SELECT ts FROM a WHERE listed(k)",
        "SELECT window_end - 1 FROM tumble(a, ts, 1) WHERE listed(k) GROUP BY window_end",
        "SELECT window_start FROM window_between(a, ts, listed(k), v = 'end') WHERE k > 0",
    ],
)
def test_a_table_is_seen_as_it_is_now_not_as_it_was_planned(sightline, query):
    made = A + "CREATE TABLE t AS SELECT 1 AS k; CREATE MACRO listed(x) AS x IN (FROM t);"
    feed = "INSERT INTO a VALUES (1, 1, ''), (2, 0, 'end'), (3, 0, ''); INSERT INTO t VALUES (900);"
    feed += "INSERT INTO a VALUES (4, 900, ''), (5, 0, 'end'), (6, 0, '');"
    assert sightline.rows(made + view("w", query) + feed + "FROM w ORDER BY 1") == [(1,), (4,)]


def test_a_shared_subquery_is_computed_once(sightline):
    """Each value of random() is drawn once, so two views agree only if they share the draw."""
    drawn = "(SELECT ts, random() AS r FROM a)"
    made = A + view("x", f"SELECT r FROM {drawn}") + view("y", f"SELECT -r AS r FROM {drawn}")
    assert sightline.rows(made, *DB) == []
    assert "shared with 1 other view" in sightline.sql("EXPLAIN MATERIALIZED VIEW y", *DB).stdout
    feed = "INSERT INTO a SELECT i, 1, 'x' FROM range(50) r(i);"
    assert sightline.rows(feed + "SELECT count(*) FROM x JOIN y ON x.r = -y.r", *DB) == [(50,)]


def test_a_shared_state_outlives_the_view_that_made_it(sightline):
    counts = "(SELECT window_end, count(*) AS n FROM tumble(a, ts, 10) GROUP BY ALL)"
    sightline.rows(
        A
        + view("x", f"SELECT n FROM {counts}")
        + "INSERT INTO a VALUES (1, 1, ''), (2, 1, '');"
        + view("y", f"SELECT -n AS n FROM {counts}")
        + "INSERT INTO a VALUES (3, 1, ''); DROP MATERIALIZED VIEW x",
        *DB,
    )
    assert sightline.rows("INSERT INTO a VALUES (10, 1, ''); FROM y", *DB) == [(-3,)]
    tables = "SELECT table_name FROM duckdb_tables() WHERE table_name LIKE 'state%'"
    assert sightline.rows("DROP MATERIALIZED VIEW y;" + tables, *DB) == []


def test_views_that_saw_different_rows_share_no_state(sightline):
    query = "SELECT window_end, sum(w) FROM tumble(a, ts, 10), t GROUP BY ALL"
    assert sightline.rows(
        A
        + "CREATE TABLE t AS SELECT 1 AS w;"
        + view("x", query)
        + "INSERT INTO a VALUES (1, 1, ''); UPDATE t SET w = 5;"
        + view("y", query)
        + "ALTER SOURCE a ADVANCE TO 10; FROM x; FROM y; REFRESH MATERIALIZED VIEW x; FROM x"
    ) == [(10, 1), (10, 5), (10, 5)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT window_end, k, median(ts) FROM tumble(a, ts, 10) GROUP BY ALL",
        "SELECT window_end, k, count(*) FROM hop(a, ts, 2, 10) GROUP BY ALL",
        "SELECT window_end, k, count(*) FROM hop(a, ts, 1, 50) GROUP BY ALL",
        "SELECT window_end, count(*) FROM session(a, ts, 3, partition_by := ts // 9) GROUP BY ALL",
        "SELECT window_end, list(v) FROM session(a, ts, 3, partition_by := ts // 9) GROUP BY ALL",
        "FROM hop_rows(a, ts, 3, 5, partition_by := k)",
        "FROM window_between(a, ts, ts % 50 = 1, ts % 50 = 5)",
        "SELECT lag(v) OVER w, sum(k) OVER (w RANGE 9 PRECEDING) FROM a WINDOW w AS (ORDER BY ts)",
        "SELECT x.ts FROM a x FULL JOIN a y ON x.k = y.k AND y.ts BETWEEN x.ts + 1 AND x.ts + 5",
        "SELECT x.ts FROM a x ASOF JOIN a y ON x.k = y.k AND x.ts > y.ts",
        "SELECT x.ts FROM a x ASOF JOIN a y ON x.k = y.k AND x.ts < y.ts",
        "SELECT ts, count(*) FROM a GROUP BY ts",
        "SELECT k, count(DISTINCT v) FROM a GROUP BY k",
        "FROM a ORDER BY hash(ts) LIMIT 3",
    ],
)
def test_state_does_not_grow_with_the_stream(sightline, query):
    """Memory and the stored state both: the second process holds only what it read from disk."""
    steps = (
        f"INSERT INTO a SELECT i, i % 3, 'x' FROM range({n}, {n + 5000}) r(i);"
        for n in range(0, 60000, 5000)
    )
    show = "SHOW MATERIALIZED VIEWS"
    assert state_rows(sightline.rows(A + view("w", query) + "".join(steps) + show, *DB), "w") < 9000
    assert state_rows(sightline.rows(show, *DB), "w") < 9000


def test_a_long_insert_and_a_late_view_keep_little_state(sightline):
    query = "SELECT window_end, median(k) FROM tumble(a, ts, 1000) GROUP BY ALL"
    small = "WITH (max_state = 2000)"
    assert sightline.rows(
        A
        + view("x", query, small)
        + "INSERT INTO a SELECT i, 1, '' FROM range(300000) r(i);"
        + view("y", query, small)
        + "SELECT count(*) FROM x; SELECT count(*) FROM y"
    ) == [(299,), (299,)]


def test_a_view_stops_at_max_state(sightline):
    result = sightline.sql(
        A
        + view("w", "SELECT k, count(*) FROM a GROUP BY k", "WITH (max_state = 10)")
        + "INSERT INTO a SELECT i, i, '' FROM range(11) r(i); SELECT count(*) FROM a; FROM w"
    )
    assert (result.status, result.rows) == (0, [(11,)])
    assert re.search(r"view w has stopped.*max_state, 10 rows", result.stderr)


def test_a_stopped_view_goes_on_from_its_own_copy_of_a_shared_state(sightline):
    sums = "(SELECT window_end AS t, sum(k) AS n FROM tumble(a, ts, 10) GROUP BY ALL)"
    made = (
        A
        + "CREATE TABLE names AS FROM (VALUES (3, '30'), (7, 'bad'), (9, '90')) v(n, name);"
        + view("good", f"SELECT t, n FROM {sums}")
        + view("frail", f"SELECT t, name::INT AS n FROM {sums} JOIN names USING (n)")
        + view("above", "SELECT window_end, sum(n) FROM tumble(frail, t, 100) GROUP BY ALL")
        + "INSERT INTO a VALUES (1, 3, ''); INSERT INTO a VALUES (11, 5, '');"
        + "INSERT INTO a VALUES (12, 2, ''), (21, 4, ''); INSERT INTO a VALUES (22, 5, '');"
        + "ALTER SOURCE a ADVANCE TO 200; FROM good; FROM frail; FROM above"
    )
    result = sightline.sql(made, *DB)
    assert (result.status, result.rows) == (0, [(10, 3), (20, 7), (30, 9), (10, 30)])
    assert "frail has stopped" in result.stderr
    resume = "ALTER MATERIALIZED VIEW frail RESUME;"
    assert "SKIP ERRORS" in sightline.error(resume, *DB)
    mended = (
        "UPDATE names SET name = '70' WHERE n = 7;" + resume + "FROM frail ORDER BY t; FROM above"
    )
    assert sightline.rows(mended, *DB) == [(10, 30), (20, 70), (30, 90), (100, 190)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT window_end, sum(v::INT) FROM tumble(a, ts, 10) GROUP BY ALL",
        "SELECT window_end, 2 * median(v::INT) FROM hop(a, ts, 10, 10) GROUP BY ALL",
        "SELECT 10, sum(v::INT) FROM a",
        "SELECT 10, sum(v::INT) OVER (ORDER BY ts ROWS 5 PRECEDING) AS n FROM a QUALIFY n > 1",
    ],
)
def test_skipping_leaves_out_only_the_rows_that_fail(sightline, query):
    result = sightline.sql(
        "CREATE SOURCE a (ts INT, v TEXT) WITH (retention = 0);"
        + view("w", query)
        + "INSERT INTO a VALUES (1, '1'); INSERT INTO a VALUES (2, 'two'), (3, '3'), (4, 'four');"
        + "ALTER SOURCE a ADVANCE TO 50; ALTER MATERIALIZED VIEW w RESUME SKIP ERRORS; FROM w;"
        + "SELECT source, row ->> 'v', reason LIKE '%convert%' FROM sightline.rejected"
    )
    assert result.rows == [(10, 4), ("w", "two", True), ("w", "four", True)]
    assert "skipped 2" in result.stderr


def test_a_view_that_cannot_be_made_leaves_nothing(sightline):
    sightline.rows(A + "INSERT INTO a VALUES (1, 1, 'x')", *DB)
    query = "SELECT window_end, sum(v::INT) FROM tumble(a, ts, 10) GROUP BY ALL"
    assert "convert" in sightline.error(view("w", query), *DB)
    tables = "SELECT count(*) FROM duckdb_tables() WHERE regexp_matches(table_name, 'rows|state')"
    assert sightline.rows(view("w", "FROM a") + tables, *DB) == [(2,)]


def test_a_view_whose_file_has_gone_stops_and_the_database_opens(sightline, tmp_path):
    names = tmp_path / "names.csv"
    names.write_text("k,name\n1,one\n")
    sightline.rows(A + view("w", f"SELECT ts, name FROM a JOIN '{names}' USING (k)"), *DB)
    names.rename(tmp_path / "away")
    result = sightline.sql("INSERT INTO a VALUES (1, 1, '')", *DB)
    assert result.status == 0
    assert "names.csv" in result.stderr
    (tmp_path / "away").rename(names)
    assert sightline.rows("ALTER MATERIALIZED VIEW w RESUME; FROM w", *DB) == [(1, "one")]


@pytest.mark.parametrize(
    "arrivals",
    [
        ["2021-03-01", "2025-03-01", "2021-03-02"],
        ["2999-01-01", "2021-03-01", "2021-03-02"],
        ["2021-03-01,2025-03-01", "2021-03-02"],
        ["2021-03-01", "2999-01-01", "2999-01-02", "2999-01-03", "2999-01-04", "2021-03-02"],
    ],
)
def test_a_row_dated_years_ahead_makes_no_other_late(sightline, arrivals):
    feed = "".join(f"INSERT INTO s SELECT unnest({days.split(',')});" for days in arrivals)
    result = sightline.sql(
        "CREATE SOURCE s (ts TIMESTAMP);"
        + view(
            "days", "SELECT window_start::DATE FROM tumble(s, ts, '1 day') GROUP BY window_start"
        )
        + feed
        + "FROM sightline.rejected; FROM days; SELECT count(*) FROM s"
    )
    assert result.rows == [("2021-03-01",), (",".join(arrivals).count(",") + 1,)]
    assert "max_leap" in result.stderr


def test_a_stream_that_goes_on_years_later_is_believed(sightline):
    days = ["2015-03-01", "2021-03-01", "2021-03-02", "2021-03-03"]
    result = sightline.sql(
        "CREATE SOURCE s (ts TIMESTAMP);"
        + view("days", "SELECT window_start FROM tumble(s, ts, '1 day') GROUP BY ALL")
        + "".join(f"INSERT INTO s VALUES ('{day}');" for day in days)
        + "SELECT count(*) FROM days"
    )
    assert result.rows == [(3,)]


def test_an_in_place_view_finds_its_rows_by_a_hash_that_must_not_change(sightline):
    """The ids are stored. If DuckDB's hash changes, stored views need a migration."""
    made = A + view("w", "SELECT k, v, count(*) FROM a GROUP BY ALL")
    made += "INSERT INTO a VALUES (1, 7, 'a longer piece of text');"
    ids = "SELECT sightline_id FROM sightline_store.rows_2"
    assert sightline.rows(made + ids) == [(7181067122380970253,)]


def test_explain_shows_what_is_pushed_down_and_kept(sightline):
    query = """SELECT a.ts FROM a JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + 5
               WHERE b.v = 'yes'"""
    text = sightline.sql(
        AB + view("w", query) + "INSERT INTO b VALUES (1, 1, 'yes'), (2, 1, 'no');"
        "EXPLAIN MATERIALIZED VIEW w"
    ).stdout
    assert re.search(r"look-back: left rows until .*ts \+ 5", text)
    assert "state: 1 row" in text
    assert re.search(r"columns b.ts, b.k; where .*'yes'", text)


def test_compression_can_be_turned_off(sightline):
    made = A + view("x", "FROM a") + view("y", "FROM a", "WITH (compression = false)")
    made += "INSERT INTO a SELECT i, 1, 'the same' FROM range(50000) r(i); CHECKPOINT;"
    for table in ("rows_2", "rows_3"):
        made += f"""SELECT DISTINCT compression = 'Uncompressed'
                    FROM pragma_storage_info('sightline_store.{table}')
                    WHERE segment_type = 'VARCHAR';"""
    assert sightline.rows(made, *DB) == [(False,), (True,)]


def test_a_view_stays_in_utc(sightline):
    assert sightline.rows(
        "CREATE SOURCE s (ts TIMESTAMPTZ);"
        + view("w", "SELECT hour(ts) FROM s")
        + "SET GLOBAL TimeZone = 'Asia/Tokyo';"
        + "INSERT INTO s VALUES ('2026-01-05 08:00:00Z'); FROM w"
    ) == [(8,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT lower(k), count(*) FROM s GROUP BY k",
        "SELECT count(*) FROM s GROUP BY v COLLATE NOACCENT",
        "SELECT ts, lag(ts) OVER (PARTITION BY k ORDER BY ts) FROM s",
        "SELECT window_end, count(*) FROM session(s, ts, 2, partition_by := k) GROUP BY ALL",
        "SELECT window_end, count(DISTINCT k) FROM tumble(s, ts, 5) GROUP BY ALL",
    ],
)
def test_a_collation_holds_across_commits(sightline, query):
    made = "CREATE SOURCE s (ts INT, k TEXT COLLATE NOCASE, v TEXT);" + view("w", query)
    sightline.rows(made + "INSERT INTO s VALUES (1, 'a', 'e')", *DB)
    feed = "INSERT INTO s VALUES (2, 'A', 'é');"
    feed += "".join(f"ALTER SOURCE s ADVANCE TO {time};" for time in (3, 9))
    found = sightline.rows(feed + "FROM w ORDER BY ALL", *DB)
    assert found == sightline.rows(f"FROM ({query}) ORDER BY ALL", *DB)


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ("AS FROM a WHERE k < getvariable('n')", "variable"),
        ("AS SELECT ? FROM a", "no value is given for the parameter"),
        ("WITH (unbounded = true) AS FROM histogram(a, k)", "cannot tell"),
        ("WITH (unbounded = true) AS SELECT sum(ts) OVER (ORDER BY ts) FROM short", "retention"),
    ],
)
def test_a_view_that_would_be_wrong_is_refused(sightline, definition, cause):
    made = A + "CREATE SOURCE short (ts INT) WITH (retention = 5); SET VARIABLE n = 3;"
    assert cause in sightline.error(f"{made} CREATE MATERIALIZED VIEW w {definition}")


@pytest.mark.parametrize("unit", [1, 1000])
def test_an_epoch_number_years_ahead_makes_no_other_late(sightline, unit):
    times = [1767600000, 2767600000, 1767600002]
    feed = "".join(f"INSERT INTO s VALUES ({time * unit});" for time in times)
    result = sightline.sql(f"CREATE SOURCE s (ts BIGINT); {feed} SELECT count(*) FROM s")
    assert result.rows == [(3,)]
    assert "max_leap" in result.stderr


def test_a_later_script_can_look_at_a_database_whose_sink_lacks_rows(sightline):
    made = A + view("w", "SELECT v::INT FROM a") + "CREATE SINK k FROM w INTO 'w.csv';"
    assert "lacks rows" in sightline.error(made + "INSERT INTO a VALUES (1, 1, 'x')", *DB)
    assert sightline.rows("SELECT count(*) FROM a", *DB) == [(1,)]
    assert "lacks rows" in sightline.error("WAIT", *DB)


def test_a_struct_without_names_is_refused_with_the_fix(sightline):
    assert "write {'a': a, 'b': b}" in sightline.error("""
        CREATE SOURCE s (ts INT, a INT, b INT);
        CREATE MATERIALIZED VIEW v AS
          SELECT a, count(*) FROM (SELECT a, (a, b) AS pair FROM s) GROUP BY a, pair""")


def test_a_stopped_views_warning_has_the_hint_of_its_cause(sightline):
    result = sightline.sql("""
        CREATE SOURCE s (ts INT, lon DOUBLE, lat DOUBLE);
        CREATE MATERIALIZED VIEW v AS
          SELECT ST_DistanceSphere(ST_Point(lon, lat), ST_Point(0, 0)) FROM s;
        INSERT INTO s VALUES (1, 34, -118)""")
    assert "swapped" in result.stderr
