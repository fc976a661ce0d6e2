"""CREATE, INSERT, ALTER, DROP, SHOW and their errors, on sources that are fed by INSERT."""

import socket

import pytest

SOURCE = "CREATE SOURCE s (ts INT, v INT DEFAULT 7 CHECK (v > 0));"
VIEW = SOURCE + "CREATE MATERIALIZED VIEW m AS FROM s WHERE v > 1;"
DB = ("--db", "streams.db")


def caret(result):
    """The statement's text from where its error points."""
    lines = result.stderr.splitlines()
    at = next(i for i, line in enumerate(lines) if line.startswith("LINE "))
    return lines[at][lines[at + 1].index("^") :]


def test_every_form_of_insert(sightline, tmp_path):
    (tmp_path / "more.csv").write_text("v,ts\n80,8\n")
    rows = sightline.rows(
        f"""{SOURCE}
        INSERT INTO s VALUES (2, 20), (1, DEFAULT);
        INSERT INTO main.S (ts) VALUES (3);
        INSERT INTO"s"BY NAME SELECT 40 AS v, '4' AS ts;
        WITH a(t) AS (SELECT 5), b AS (FROM a) INSERT INTO memory.main.s SELECT t, 50 FROM b;
        CREATE TEMP TABLE t AS SELECT 6, 60; INSERT INTO s FROM t;
        INSERT INTO s SELECT max(ts) + 1, 70 FROM s;
        COPY s (v, ts) FROM 'more.csv';
        INSERT INTO s FROM s WHERE false;
        FROM s ORDER BY ts; SHOW TABLES"""
    )
    assert rows[:8] == [(1, 7), (2, 20), (3, 7), (4, 40), (5, 50), (6, 60), (7, 70), (8, 80)]
    assert rows[8:] == [("s",), ("t",)]


def test_rows_of_equal_time_keep_their_order(sightline):
    rows = sightline.rows(f"{SOURCE} INSERT INTO s SELECT 0, 1 + range FROM range(300000); FROM s")
    assert [v for _, v in rows] == list(range(1, 300001))


def test_a_failed_insert_adds_nothing_and_names_the_source(sightline):
    sightline.rows(SOURCE, *DB)
    assert "table s " in sightline.error("INSERT INTO s VALUES (1, 1), (2, -1)", *DB)
    assert "table s " in sightline.error("INSERT INTO s VALUES (1, 1, 1)", *DB)
    assert sightline.rows("SELECT count(*) FROM s", *DB) == [(0,)]


@pytest.mark.parametrize(
    ("statement", "at"),
    [
        ("INSERT INTO s SELECT 1, nothing", "nothing"),
        ("INSERT INTO s VALUES (1, 1) RETURNING ts", "RETURNING ts"),
        ("INSERT INTO s VALUES (1, 1) ON CONFLICT DO NOTHING", "ON CONFLICT DO NOTHING"),
        ("CREATE MATERIALIZED VIEW é AS SELECT 'é', nothing FROM s", "nothing FROM s"),
        ("CREATE MATERIALIZED VIEW m AS DELETE FROM t", "DELETE FROM t"),
        ("SELECT nothing FROM s EMIT CHANGES", "nothing FROM s EMIT CHANGES"),
        ("CREATE SOURCE b (ts INT,, v INT)", ", v INT)"),
        ("CREATE SOURCE b (ts INT) WITH (lateness = 1, colour = 2)", "colour = 2)"),
        ("CREATE SOURCE b (ts INT) WITH (idle = 'soon')", "idle = 'soon')"),
        ("CREATE SOURCE b FROM 'ftp://host/x'", "'ftp://host/x'"),
        ("CREATE SOURCE other.b (ts INT)", "other.b (ts INT)"),
        ("CREATE SOURCE S (ts INT)", "S (ts INT)"),
        ("CREATE SOURCE t (ts INT)", "t (ts INT)"),
        ("CREATE SINK k FROM t INTO 'k.csv'", "t INTO 'k.csv'"),
        ("ALTER SOURCE s ADVANCE TO 1 + nothing", "nothing"),
        ("ALTER SOURCE s ADVANCE TO 'noon'", "'noon'"),
        ("ALTER SOURCE s ADVANCE TO NULL", "NULL"),
        ("DROP MATERIALIZED VIEW s", "s"),
        ("REFRESH MATERIALIZED VIEW m", "m"),
    ],
)
def test_errors_point_at_the_users_text(sightline, statement, at):
    result = sightline.sql(f"{SOURCE} CREATE TABLE t (a INT);\n{statement}")
    assert (result.status, caret(result)) == (1, at)


def test_our_words_stay_usable_as_names(sightline):
    rows = sightline.rows(
        """CREATE SOURCE exit (ts INT, wait INT, emit INT); CREATE SOURCE source (ts INT);
        CREATE TABLE sink (changes INT);
        CREATE MATERIALIZED VIEW main."a ""b"" 'c'" AS SELECT wait, emit FROM exit;
        INSERT INTO exit VALUES (1, 2, 3); FROM "a ""b"" 'c'";
        DESCRIBE source; DESCRIBE sink; DESCRIBE SOURCE source; DROP SOURCE source"""
    )
    assert [row[0] for row in rows] == [2, "ts", "changes", "ts"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE s SET v = 1", "UPDATE cannot be used on the source s"),
        ("WITH a AS (SELECT 1) DELETE FROM main.m", "DELETE cannot be used on the materialized"),
        ("TRUNCATE s", "TRUNCATE cannot"),
        ("MERGE INTO s USING m ON true WHEN MATCHED THEN DELETE", "MERGE cannot"),
        ("ALTER VIEW s RENAME TO b", "ALTER VIEW cannot"),
        ("DROP TABLE IF EXISTS s", "use DROP SOURCE"),
        ("DROP VIEW memory.m", "use DROP MATERIALIZED VIEW"),
        ("CREATE OR REPLACE VIEW m AS SELECT 1", "CREATE OR REPLACE cannot"),
        ("CREATE TEMPORARY SOURCE s (ts INT)", "cannot be temporary"),
        ("INSERT INTO m VALUES (1, 2)", "come from its query"),
        ("PREPARE p AS INSERT INTO s VALUES (1, 2)", "prepared"),
        ("DROP SCHEMA sightline_store CASCADE", "schema sightline_store"),
        ("USE sightline_store", "schema sightline_store"),
        ("DELETE FROM memory.sightline_store.anything", "schema sightline_store"),
        ("CREATE TABLE sightline_store.mine (a INT)", "schema sightline_store"),
        ("DROP TABLE sightline.rejected", "schema sightline"),
        ("CREATE SCHEMA o; USE o; DROP VIEW s", "use DROP SOURCE"),
        ("CREATE SCHEMA o; USE o; FROM main.s EMIT CHANGES", "another schema"),
        ("CREATE TEMP TABLE t (v INT); FROM s JOIN t USING (v) EMIT CHANGES", "temporary"),
        ("ATTACH ':memory:' AS o; USE o; DETACH memory", "which has streams"),
        ("CREATE SOURCE b (ts INT PRIMARY KEY)", "a source cannot have PRIMARY KEY"),
        ("CREATE SOURCE b (ts INT, v INT DEFAULT 1) FROM 'stdin'", "with FROM cannot have DEFAULT"),
        ("BEGIN; INSERT INTO s VALUES (1, 1)", "inside a transaction"),
        ("BEGIN; DROP MATERIALIZED VIEW m", "inside a transaction"),
        ("DROP SOURCE s", "read by the materialized view m"),
    ],
)
def test_what_would_break_a_stream_is_refused(sightline, statement, message):
    assert message in sightline.error(VIEW + statement)


def test_other_tables_of_a_sources_name_are_left_to_duckdb(sightline):
    rows = sightline.rows(
        f"""{SOURCE} BEGIN; COMMIT; INSERT INTO s VALUES (1, 1);
        CREATE SCHEMA o; CREATE TABLE o.s (a TEXT); INSERT INTO o.s VALUES ('a');
        USE o; INSERT INTO s VALUES ('b'); INSERT INTO main.s VALUES (2, 2); USE main;
        CREATE TEMP TABLE s (a TEXT); INSERT INTO s VALUES ('c'); FROM s; DROP TABLE s;
        FROM o.s; FROM s; DELETE FROM sightline.rejected"""
    )
    assert rows == [("c",), ("a",), ("b",), (1, 1), (2, 2)]


def test_what_a_view_reads_is_kept_while_the_view_is(sightline):
    sightline.rows(
        f"""{SOURCE} CREATE TABLE t AS SELECT 1 AS v; CREATE VIEW p AS FROM t;
        CREATE MACRO twice(x) AS 2 * x;
        CREATE MATERIALIZED VIEW m AS SELECT ts, twice(v) FROM s JOIN p USING (v)""",
        *DB,
    )
    changes = [
        "CREATE OR REPLACE MACRO twice(x) AS x",
        "DROP VIEW p",
        "ALTER TABLE t ADD COLUMN w INT",
        "DROP TABLE t",
    ]
    for change in changes:
        assert "read by the materialized view m" in sightline.error(change, *DB)
    sightline.rows(";".join(["DROP MATERIALIZED VIEW m", *changes]), *DB)


def test_drop_cascades_to_views_and_sinks(sightline):
    sightline.rows(
        f"""{VIEW} CREATE SOURCE other (ts INT);
        CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM m;
        CREATE SINK k FROM total INTO 'k.csv'""",
        *DB,
    )
    assert "read by the sink k" in sightline.error("DROP MATERIALIZED VIEW total", *DB)
    listing = "SHOW SOURCES; SHOW MATERIALIZED VIEWS; SHOW SINKS; SHOW TABLES"
    rows = sightline.rows(f"DROP SOURCE s CASCADE; DROP SINK IF EXISTS k; {listing}", *DB)
    assert [row[0] for row in rows] == ["other", "other"]
    assert sightline.rows(f"{VIEW} INSERT INTO s VALUES (1, 2); FROM m", *DB) == [(1, 2)]


def test_if_not_exists_keeps_what_is_there(sightline):
    sightline.rows(f"{VIEW} INSERT INTO s VALUES (1, 2)", *DB)
    again = """CREATE SOURCE IF NOT EXISTS s FROM 'absent.csv';
        CREATE MATERIALIZED VIEW IF NOT EXISTS m AS FROM absent; FROM m"""
    assert sightline.rows(again, *DB) == [(1, 2)]
    assert "not a source" in sightline.error("CREATE SOURCE IF NOT EXISTS m (ts INT)", *DB)


@pytest.mark.parametrize(
    ("column", "time", "shown"),
    [
        ("INT", "6 * 7", 42),
        ("BIGINT", "'-5'", -5),
        ("DOUBLE", "1 / 10", 0.1),
        ("DECIMAL(5, 2)", "(SELECT 2.25)", 2.25),
        ("TIMESTAMP", "DATE '2026-01-05' + INTERVAL 90 MINUTES", "2026-01-05 01:30:00"),
        ("TIMESTAMPTZ", "'2026-01-05 08:00:00+02'", "2026-01-05 06:00:00"),
        ("INT", "'infinity'", float("inf")),
    ],
)
def test_advance_takes_any_constant(sightline, column, time, shown):
    script = f"CREATE SOURCE s (ts {column}); ALTER SOURCE s ADVANCE TO {time}; SHOW SOURCES"
    assert sightline.rows(script)[0][3] == shown


def test_show_tells_state_and_progress(sightline):
    result = sightline.sql(
        """CREATE SOURCE s (ts INT, v TEXT) WITH (lateness = 2);
        CREATE MATERIALIZED VIEW numbers AS SELECT ts, v::INT AS n FROM s;
        CREATE MATERIALIZED VIEW kinds AS SELECT v, count(*) FROM s GROUP BY v;
        CREATE SINK k FROM s INTO 'k.csv';
        INSERT INTO s VALUES (10, '1'), (11, '1'); INSERT INTO s VALUES (1, '2'), (12, 'x');
        WAIT; SHOW SOURCES; SHOW MATERIALIZED VIEWS; SHOW SINKS"""
    )
    source, numbers, kinds, sink = result.rows
    assert source == ("s", "running", 3, 10, 1, None, None, 0, None, 0, 0)
    assert numbers[:4] == ("numbers", "stopped", "stream", 2)
    assert "'x'" in numbers[6]
    assert kinds[:4] == ("kinds", "running", "in place", 2)
    assert sink == ("k", "running", "s", 3, 0, str(sightline.folder / "k.csv"), None)


def test_a_stopped_view_is_resumed_or_refreshed(sightline):
    setup = """CREATE TABLE t AS SELECT 1 AS k; CREATE SOURCE s (ts INT, v TEXT);
        CREATE MATERIALIZED VIEW m AS SELECT v::INT * k FROM s, t;
        INSERT INTO s VALUES (1, 'x'), (2, '2')"""
    assert "'x'" in sightline.sql(setup, *DB).stderr
    assert "m is out of date" in sightline.sql("FROM m", *DB).stderr
    assert "'x'" in sightline.error("ALTER MATERIALIZED VIEW m RESUME", *DB)
    assert sightline.sql("ALTER MATERIALIZED VIEW m RESUME SKIP ERRORS", *DB).status == 0
    assert sightline.rows("FROM m", *DB) == [(2,)]
    refresh = """CREATE MATERIALIZED VIEW n AS SELECT ts * k FROM s, t;
        UPDATE t SET k = 10; REFRESH MATERIALIZED VIEW n; FROM n ORDER BY 1"""
    assert sightline.rows(refresh, *DB) == [(10,), (20,)]


def test_describe_and_explain(sightline):
    query = "SELECT window_start, count(*) AS n FROM tumble(s, ts, 10) GROUP BY ALL"
    setup = f"{SOURCE} CREATE MATERIALIZED VIEW m AS {query};"
    described = sightline.rows(f"{setup} DESCRIBE s; DESCRIBE MATERIALIZED VIEW m")
    assert [(row[0], row[5]) for row in described[:2]] == [("ts", "time"), ("v", None)]
    assert [row[0] for row in described[2:]] == ["window_start", "n"]
    *plans, tables = sightline.rows(
        f"""{setup} EXPLAIN CREATE MATERIALIZED VIEW n AS {query}; EXPLAIN {query} EMIT CHANGES;
        EXPLAIN MATERIALIZED VIEW m; SELECT count(*) FROM (SHOW TABLES)"""
    )
    assert ["window" in plan.lower() for _, plan in plans] == [True] * 3
    assert tables == (2,)


def test_credentials_are_never_shown(sightline):
    create = "CREATE SINK k FROM s INTO 'http://me:hunter2@127.0.0.1:{}/in?token=hunter2' WITH ({})"
    with socket.create_server(("127.0.0.1", 0)) as receiver:
        port = receiver.getsockname()[1]
        made = create.format(port, "headers = [\n'Authorization: hunter2']")
        result = sightline.sql(f"{SOURCE} {made}; SHOW SINKS; SHOW CREATE SINK k")
        refused = sightline.sql(SOURCE + create.format(port, "password = 'hunter2', colour = 1"))
    assert (result.status, refused.status) == (0, 1)
    assert "WITH (headers = '***')" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr + refused.stderr


def test_a_database_without_streams_is_not_written_to(sightline, tmp_path):
    sightline.rows("CREATE TABLE t AS SELECT 1", *DB)
    before = (tmp_path / "streams.db").read_bytes()
    script = "SHOW SOURCES; SHOW SINKS; WAIT; DROP SOURCE IF EXISTS s; FROM t"
    assert sightline.rows(script, *DB) == [(1,)]
    assert (tmp_path / "streams.db").read_bytes() == before


def test_imported_streams_run_at_once(sightline):
    sightline.rows(f"{VIEW} INSERT INTO s VALUES (1, 2); EXPORT DATABASE 'saved'")
    script = "IMPORT DATABASE 'saved'; INSERT INTO s VALUES (3, 4); FROM m"
    assert sightline.rows(script, *DB) == [(1, 2), (3, 4)]


def test_a_table_comes_before_a_sink_of_its_name(sightline):
    script = f"{SOURCE} CREATE SINK k FROM s INTO 'k.csv'; DESCRIBE k; CREATE TABLE k (a INT);"
    assert [row[0] for row in sightline.rows(script + "DESCRIBE k")] == ["ts", "v", "a"]


def test_a_sessions_time_zone_gets_a_warning(sightline):
    assert "SET TimeZone" in sightline.sql("SET TimeZone = 'Asia/Tokyo';" + VIEW).stderr


def test_the_streams_of_an_attached_database_are_only_read(sightline):
    sightline.rows(f"{VIEW} INSERT INTO s VALUES (1, 2)", *DB)
    script = f"ATTACH 'streams.db' AS old; {VIEW} INSERT INTO s FROM old.m; FROM m"
    assert sightline.rows(script) == [(1, 2)]


def test_the_rejected_rows_are_no_input_for_a_sink(sightline):
    message = sightline.error(f"{SOURCE} CREATE SINK k FROM sightline.rejected INTO 'out.csv'")
    assert "sightline.rejected is not a stream" in message
    sightline.rows(f"{SOURCE} COPY sightline.rejected TO 'rejected.csv'")
