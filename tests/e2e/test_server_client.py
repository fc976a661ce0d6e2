"""The command, when a server holds its database."""

import os
import signal
import socket
import stat
from copy import copy

import pytest

from live import CSV, live, until
from serving import ENDLESS, serving

DB = ("--db", "site.db")
VALUES = r"""
SELECT 1 AS a, NULL AS a, true AS "b c", 0.1::FLOAT, 'nan'::DOUBLE, 1.50, 1e100, 1::HUGEINT << 100,
  'x"\y,<' || chr(0) || chr(10) || chr(31) || chr(127) || 'é😀', '', 'null', '{"k": 1}'::JSON,
  'null'::JSON, '\xFFa'::BLOB, [1, NULL], {'k': ['v']}, DATE '2026-01-05', INTERVAL 1 DAY,
  TIMESTAMP '2026-01-05 08:00:00.04', 'infinity'::TIMESTAMP, 'POINT(1 2)'::GEOMETRY, 3::VARIANT;
FROM range(0);
SELECT range, repeat('x', range // 700) FROM range(2500);
EXPLAIN SELECT 1;
"""
SCRIPTS = {
    "error": "SELECT 1;\n-- é\nSELECT 'é',\n  nope; SELECT 2",
    "error among rows": "SELECT 1; SELECT error('no') FROM range(3)",
    "hint": "CREATE SOURCE s (ts INT) WITH (latenes = 1)",
    "rejected rows": """CREATE SOURCE late (ts INT); INSERT INTO late VALUES (2);
        INSERT INTO late VALUES (1)""",
    "not UTF-8": "SELECT '\udcff'",
    "transaction": """CREATE TEMP TABLE t (a INT); BEGIN; INSERT INTO t VALUES (1); FROM t;
        ROLLBACK; FROM t; SET VARIABLE v = 2; PREPARE p AS SELECT $1 + getvariable('v');
        EXECUTE p(1)""",
    "source": """CREATE SOURCE rows FROM 'rows.csv'; CREATE MATERIALIZED VIEW total AS
        SELECT sum(ts) FROM rows; FROM total; FROM rows EMIT CHANGES""",
    "replay": "CREATE SOURCE paced FROM 'rows.csv' WITH (speed = 10); SELECT count(*) FROM paced",
}


@pytest.fixture(scope="module")
def command(module_sightline, module_server):
    assert module_server.process.poll() is None
    (module_sightline.folder / "rows.csv").write_text("ts\n1\n2\n3\n")
    return module_sightline


@pytest.fixture
def elsewhere(command, tmp_path):
    """The command in another folder than the server's, and the flags for its database."""
    moved = copy(command)
    moved.folder = tmp_path
    (tmp_path / "rows.csv").write_text("ts\n9\n")
    (tmp_path / "link.db").symlink_to(command.folder / "site.db")
    return moved, ("--db", "link.db")


@pytest.mark.parametrize("form", ["table", "csv", "json", "jsonl", "xml", "geojson"])
def test_every_format_is_as_it_is_locally(command, form):
    sql = VALUES.split(";")[0] if form == "geojson" else VALUES  # only its first query has a shape
    local = command.run("--format", form, "-c", sql)
    assert (local.status, local.stderr) == (0, "")
    assert command.run(*DB, "--format", form, "-c", sql) == local


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_goes_as_it_does_locally(command, name):
    local = command.run(stdin=SCRIPTS[name])
    assert local.stdout or local.stderr
    assert command.run(*DB, stdin=SCRIPTS[name]) == local


def test_a_skipped_file_gives_its_exit_status(command, clip, tmp_path):
    clip("good.mp4")
    (tmp_path / "bad.mp4").write_text("no video")
    sql = f"SELECT count(*) FROM frames('{tmp_path}/*.mp4')"
    local = command.sql(sql)
    assert local.status == 3
    assert command.sql(sql, *DB) == local


def test_ctrl_c_stops_the_statement_in_the_server(command, module_server):
    module_server.rows("CREATE SOURCE s (ts INT)")
    with live(command, *DB, "--format", "json", "-c", "FROM s EMIT CHANGES") as running:
        running.read_until("[")
        module_server.rows("INSERT INTO s VALUES (1)")
        running.read_until('{"ts":1}')
        result = running.end(signal.SIGINT)
    assert (result.status, result.stdout, result.stderr) == (130, "]\n", "interrupted\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_client_that_ends_leaves_no_transaction(command, module_server, number):
    module_server.rows("CREATE OR REPLACE TABLE locked AS SELECT 0 AS a")
    with live(command, *DB, *CSV) as running:
        running.rows("BEGIN; UPDATE locked SET a = 100")
        running.write(f"{ENDLESS};")
        assert "onflict" in module_server.error("UPDATE locked SET a = a + 1")
        running.end(number)
    until(lambda: module_server.sql("UPDATE locked SET a = a + 1").status == 200)
    assert module_server.rows("FROM locked") == [(1,)]


def test_a_reader_that_leaves_stops_the_query(command):
    with command.start(*DB, *CSV, "-c", "FROM range(1e15::BIGINT)") as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert process.wait() == 141


@pytest.mark.parametrize(
    "sql",
    [
        "FROM 'rows.csv'",
        'FROM "rows.csv"',
        "FROM rows.csv",
        "FROM read_csv(['/dev/null', 'rows.csv'])",
        "FROM tumble('rows.csv', ts, 1)",
        "COPY (SELECT 1) TO 'rows.csv'",
        "CREATE SOURCE t FROM 'rows.csv'",
        "DEPLOY $$ CREATE SOURCE u (ts INT); CREATE SOURCE t FROM 'rows.csv' $$",
        "ALTER SOURCE t SET (record = 'rows.csv')",
        "CREATE MODEL m FROM '/dev/null' WITH (label_file = 'rows.csv')",
    ],
)
def test_a_relative_path_is_refused_with_the_fix(elsewhere, sql):
    command, db = elsewhere
    assert f"write '{command.folder}/rows.csv'" in command.error(sql, *db)


def test_other_strings_are_not_taken_for_paths(elsewhere):
    command, db = elsewhere
    sql = f"""SELECT ts, trim('a' FROM 'ab'), 'a/b' IS DISTINCT FROM 'c.d', 'me@example.com'
              FROM '{command.folder}/rows.csv' JOIN (SELECT 1 AS record) ON record = '1'"""
    assert command.rows(sql, *db) == [(9, "b", True, "me@example.com")]
    sql = "CREATE TEMP TABLE plain AS SELECT 1; FROM 'plain', query_table('main.plain') AS again"
    assert command.rows(sql, *db) == [(1, 1)]
    assert "not from here" in command.sql("FROM read_csv('rows' || '.csv')", *db).stderr


@pytest.mark.parametrize("sql", ["CREATE SOURCE i FROM 'stdin'", "COPY (SELECT 1) TO STDOUT"])
def test_the_servers_own_streams_are_not_used(command, sql):
    assert "is not this command's" in command.error(sql, *DB)


def test_a_killed_server_leaves_nothing_in_the_way(sightline, tmp_path):
    folder = tmp_path / ("long" * 40)
    folder.mkdir()
    db, socket_path = ("--db", folder / "site.db"), folder / "site.db.sock"
    with serving(sightline, *db) as server, live(sightline, *db, *CSV) as running:
        assert stat.S_IMODE(os.stat(socket_path).st_mode) == 0o600
        assert running.rows("CREATE TABLE t AS SELECT 1; FROM t") == [(1,)]
        running.write("CREATE SOURCE s (ts INT); INSERT INTO s VALUES (7); FROM s EMIT CHANGES;")
        running.read_until("7")
        server.stop(signal.SIGKILL)
        result = running.end()
        assert result.status == 1
        assert "was lost" in result.stderr
    assert socket_path.exists()
    assert sightline.rows("FROM t", *db) == [(1,)]
    with serving(sightline, *db):
        assert sightline.rows("FROM t", *db) == [(1,)]


def test_a_url_is_reached_without_a_proxy_and_never_in_the_clear(command, module_server):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        unused = "http://{}:{}".format(*closed.getsockname())
    env = {"http_proxy": unused, "ALL_PROXY": unused, "no_proxy": None, "NO_PROXY": None}
    assert command.rows("SELECT 1", "--server", module_server.url, env=env) == [(1,)]
    assert command.rows("SELECT 1", *DB, env=env) == [(1,)]
    exposed = module_server.url.replace("127.0.0.1", "0.0.0.0")
    assert "https://" in command.error("SELECT 1", "--server", exposed, env=env)
