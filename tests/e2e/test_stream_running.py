"""Readers, waiting, idle sources and EMIT CHANGES, in programs that keep running."""

import json
import os
import signal
import socket
import time
from datetime import datetime
from pathlib import Path

import pytest

from live import CSV, live, until
from program import Program

DB = ("--db", "streams.db")
PIPE = "CREATE SOURCE s (ts INT, v INT) FROM 'stdin' WITH (format = 'csv');"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listener(port):
    return f"CREATE SOURCE s (ts INT) FROM 'tcp://127.0.0.1:{port}' WITH (format = 'csv');"


def text_of(path):
    return path.read_text() if path.exists() else ""


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM s",
        "CREATE VIEW p AS FROM s; CREATE TABLE t AS SELECT count(*) FROM p; DROP VIEW p; FROM t",
    ],
)
def test_a_query_waits_for_the_end_of_a_pipe(sightline, query):
    rows = "ts,v\n" + "".join(f"{i},1\n" for i in range(50000))
    result = sightline.run(*CSV, "-c", f"CREATE SOURCE s FROM 'stdin'; {query}", stdin=rows)
    assert (result.rows, result.stderr) == ([(50000,)], "")


def test_definitions_do_not_wait_for_a_pipe_and_the_end_of_the_script_does(sightline, tmp_path):
    script = f"""{PIPE} CREATE TABLE t AS SELECT 1 AS v; INSERT INTO t SELECT 2; SET threads = 1;
        CREATE MATERIALIZED VIEW m AS SELECT ts FROM s JOIN t USING (v);
        CREATE SINK k FROM m INTO 'k.jsonl'"""
    with live(sightline, "-c", script) as program:
        program.write("10,2\n")
        until(lambda: "10" in text_of(tmp_path / "k.jsonl"))
        program.write("11,3\n12,1\n")
        assert program.end().status == 0
    lines = (tmp_path / "k.jsonl").read_text().splitlines()
    assert [json.loads(line)["ts"] for line in lines] == [10, 12]


def test_a_source_that_keeps_nothing_waits_for_its_views(sightline, tmp_path):
    (tmp_path / "a.csv").write_text("ts\n1\n2\n3\n")
    rows = sightline.rows(
        """CREATE SOURCE s FROM 'a.csv' WITH (retention = 0); SHOW SOURCES;
        CREATE MATERIALIZED VIEW m AS SELECT sum(ts) FROM s; FROM m; SELECT count(*) FROM s"""
    )
    assert (rows[0][1], rows[1:]) == ("paused", [(6,), (0,)])


def test_standard_input_has_one_reader(sightline):
    assert "statements come from there" in sightline.run(stdin=PIPE).stderr
    assert "s has standard input" in sightline.error(PIPE + PIPE.replace(" s ", " t "))


def test_a_pipe_carries_on_only_when_asked(sightline):
    with live(sightline, *CSV, *DB, "-c", PIPE + "FROM s EMIT CHANGES") as program:
        program.write("1,1\n")
        program.read_until("1,1\n")
        assert program.end(signal.SIGTERM).status == 143
    assert [row[:3] for row in sightline.rows("SHOW SOURCES", *DB)] == [("s", "paused", 1)]
    result = sightline.run(*CSV, *DB, "-c", "WAIT; FROM s; SHOW TABLES", stdin="2,2\n")
    assert result.rows == [(1, 1), (2, 2), ("s",)]


def test_a_file_that_cannot_be_read_fails_the_statement(sightline):
    assert "absent.csv" in sightline.error("CREATE SOURCE s (ts INT) FROM 'absent.csv'", *DB)
    assert sightline.rows("SHOW SOURCES", *DB) == []


def test_a_replay_blocks_only_the_queries_of_the_process_that_made_it(sightline, tmp_path):
    (tmp_path / "brief.csv").write_text("ts\n2026-01-05 08:00:00\n2026-01-05 08:00:03\n")
    (tmp_path / "long.csv").write_text("ts\n2026-01-05\n2026-01-06\n2026-01-07\n")
    brief = "CREATE SOURCE b FROM 'brief.csv' WITH (speed = 10); SELECT count(*) FROM b"
    assert sightline.rows(brief) == [(2,)]
    long = "CREATE SOURCE s FROM 'long.csv' WITH (speed = 1); SELECT 42 FROM s EMIT CHANGES"
    with live(sightline, *CSV, *DB, "-c", long) as program:
        program.read_until("42\n")
        assert program.end(signal.SIGTERM).status == 143
    # The replay goes on at once with its next row, and the one after is a day away.
    assert sightline.rows("SELECT count(*) FROM s", *DB) in ([(1,)], [(2,)])


def test_an_ended_source_is_not_opened_again(sightline, tmp_path):
    (tmp_path / "a.csv").write_text("ts\n2\n1\n")
    sightline.rows("CREATE SOURCE s FROM 'a.csv'", *DB)
    (tmp_path / "a.csv").unlink()
    assert sightline.rows("WAIT; SHOW SOURCES", *DB)[0][:3] == ("s", "ended", 2)
    assert "from its input" in sightline.error("INSERT INTO s VALUES (3)", *DB)


def test_a_relative_path_means_the_same_file_from_another_folder(sightline, tmp_path):
    (tmp_path / "a.csv").write_text("ts\n1\n")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "a.csv").write_text("ts\n7\n8\n")
    follow = "CREATE SOURCE s FROM 'a.csv' WITH (follow = true); FROM s LIMIT 1 EMIT CHANGES"
    assert sightline.rows(follow, *DB) == [(1,)]
    with (tmp_path / "a.csv").open("a") as file:
        file.write("2\n")
    elsewhere = Program(sightline.path, tmp_path / "other", sightline.cache, Path())
    assert elsewhere.rows("FROM s LIMIT 2 EMIT CHANGES", "--db", "../streams.db") == [(1,), (2,)]


def test_a_source_that_cannot_open_fails_alone_and_is_resumed(sightline):
    port = free_port()
    assert "end the script with WAIT" in sightline.sql(listener(port), *DB).stderr
    with socket.create_server(("127.0.0.1", port)) as rival, live(sightline, *CSV, *DB) as program:
        program.warning("the source s has failed")
        until(lambda: program.rows("SHOW SOURCES")[0][1] == "failed")
        rival.close()
        assert program.rows("ALTER SOURCE s RESUME; SHOW SOURCES")[0][1] == "running"
        with socket.create_connection(("127.0.0.1", port)) as sender:
            sender.sendall(b"5\n")
            assert program.rows("FROM s LIMIT 1 EMIT CHANGES") == [(5,)]
        assert program.rows("DROP SOURCE s") == []
        socket.create_server(("127.0.0.1", port)).close()
        assert program.end().status == 0


def test_wait_fails_if_a_source_has(sightline):
    port = free_port()
    sightline.rows(listener(port) + "WAIT FOR '10 milliseconds'", *DB)
    with socket.create_server(("127.0.0.1", port)):
        assert "error: the source s has failed" in sightline.error("WAIT", *DB)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write to any file")
def test_a_read_only_database_runs_nothing(sightline, tmp_path):
    port = free_port()
    sightline.sql(listener(port) + "CREATE SINK k FROM s INTO 'k.csv'", *DB)
    (tmp_path / "streams.db").chmod(0o444)
    with socket.create_server(("127.0.0.1", port)):
        rows = sightline.rows("WAIT; SHOW SOURCES; SHOW SINKS", *DB)
    assert [row[:2] for row in rows] == [("s", "paused"), ("k", "paused")]
    assert "read-only" in sightline.error("DROP SINK k", *DB)


@pytest.mark.parametrize(
    ("name", "row", "ending"),
    [
        ("table", "│ 41 │ 42 │", "┘\n"),
        ("csv", "41,42\n", ""),
        ("json", '"v":42}', "]\n"),
        ("jsonl", '"v":42}\n', ""),
        ("xml", "42</field></row>\n", "</rows>\n"),
        ("geojson", '"v":42}}', "]}\n"),
    ],
)
def test_emit_writes_at_once_and_closes_on_ctrl_c(sightline, name, row, ending):
    shape = ", ST_Point(1, 2)" * (name == "geojson")
    sql = f"{PIPE}SELECT *{shape} FROM s EMIT CHANGES"
    with live(sightline, "--format", name, "-c", sql) as program:
        program.write("41,42\n")
        program.read_until(row)
        result = program.end(signal.SIGINT)
    assert (result.status, result.stderr) == (130, "interrupted\n")
    assert result.stdout.endswith(ending)


def test_emit_gives_windows_as_they_close_and_ends_with_its_source(sightline):
    query = "SELECT window_start, sum(v) FROM tumble(s, ts, 10) GROUP BY ALL EMIT CHANGES"
    with live(sightline, *CSV, "-c", f"{PIPE} {query}; SHOW TABLES") as program:
        program.write("1,1\n2,2\n10,4\n")
        assert program.read_until("\n") == "0,3"
        assert program.end().rows == [(10, 4), ("s",)]


def test_emit_of_an_aggregate_tells_what_changed(sightline):
    query = "SELECT v, count(*) FROM s GROUP BY v EMIT CHANGES"
    with live(sightline, *CSV, "-c", PIPE + query) as program:
        program.write("1,7\n")
        assert program.read_until("\n") == "insert,7,1"
        program.write("2,7\n")
        assert program.end().rows == [("delete", 7, 1), ("insert", 7, 2)]


def test_emit_gives_every_stored_row_once_and_in_order(sightline):
    rows = sightline.rows(
        """CREATE SOURCE s (ts INT); INSERT INTO s FROM range(300000);
        FROM s LIMIT 2 EMIT CHANGES; FROM s LIMIT 0 EMIT CHANGES;
        ALTER SOURCE s ADVANCE TO 'infinity'; FROM s EMIT CHANGES"""
    )
    assert [ts for (ts,) in rows] == [0, 1, *range(300000)]


@pytest.mark.parametrize(
    "query", ["SELECT {} FROM s", "CREATE MATERIALIZED VIEW m AS SELECT {} FROM s; FROM m"]
)
def test_emit_fails_when_a_view_stops(sightline, query):
    script = PIPE + query.format("if(v > 0, v, error('not positive'))") + " EMIT CHANGES"
    with live(sightline, *CSV, "-c", script) as program:
        program.write("1,5\n")
        program.read_until("5\n")
        program.write("2,0\n")
        program.warning("error: ")
        result = program.end()
    assert result.status == 1
    assert "not positive" in result.stderr


def test_a_killed_emit_leaves_no_view(sightline):
    script = "CREATE SOURCE s (ts INT); INSERT INTO s VALUES (1); FROM s EMIT CHANGES"
    with live(sightline, *CSV, *DB, "-c", script) as program:
        program.read_until("1\n")
    assert sightline.rows("SHOW TABLES; DROP SOURCE s", *DB) == [("s",)]


def test_an_idle_timestamp_follows_the_clock_for_good(sightline):
    started = time.monotonic()
    rows = sightline.rows(
        """CREATE SOURCE s (ts TIMESTAMP) WITH (idle = INTERVAL 20 MILLISECONDS);
        INSERT INTO s VALUES ('2020-01-01 00:00:00.7');
        SELECT count(*) FROM tumble(s, ts, INTERVAL 1 SECOND) GROUP BY window_end
        LIMIT 1 EMIT CHANGES""",
        *DB,
    )
    assert rows == [(1,)]
    watermark = sightline.rows("SHOW SOURCES", *DB)[0][3]
    moved = datetime.fromisoformat(watermark) - datetime.fromisoformat("2020-01-01 00:00:00.7")
    assert 0.3 <= moved.total_seconds() <= time.monotonic() - started


def test_an_idle_source_follows_those_that_share_a_view_with_it(sightline):
    with live(sightline, *CSV) as program:
        program.rows(
            """CREATE SOURCE quiet (ts INT) WITH (idle = '20 milliseconds');
            CREATE SOURCE fast (ts INT); CREATE SOURCE slow (ts INT); CREATE SOURCE apart (ts INT);
            CREATE SOURCE done (ts INT); ALTER SOURCE done ADVANCE TO 'infinity';
            INSERT INTO fast VALUES (90); INSERT INTO slow VALUES (50);
            INSERT INTO apart VALUES (1); CREATE MATERIALIZED VIEW between_ AS FROM slow;
            CREATE MATERIALIZED VIEW every AS
              FROM quiet UNION ALL FROM fast UNION ALL FROM between_ UNION ALL FROM done"""
        )
        until(lambda: program.rows("SHOW SOURCES")[0][3])
        assert program.rows("SHOW SOURCES")[0][3] == 50
        program.rows("ALTER SOURCE slow ADVANCE TO 'infinity'")
        until(lambda: program.rows("SHOW SOURCES")[0][3] != 50)
        assert program.rows("SHOW SOURCES")[0][3] == 90
        assert program.end().status == 0
