"""ALTER ... SET, RESET, FROM and RELOAD, and CREATE OR REPLACE: changes that lose no row."""

import json
import socket

import pytest

from camera_rig import LIVE_H264, PATIENT, free_ports
from live import until
from receivers import WebReceiver
from serving import serving

DB = ("--db", "site.db")


def ids_in(path):
    return [json.loads(line)["sightline_id"] for line in path.read_text().splitlines()]


def test_a_sources_options_change_at_once_and_last(sightline):
    made = sightline.sql(
        """CREATE SOURCE s (ts BIGINT) WITH (retention = 100, /* why not */ priority = 1);
        INSERT INTO s VALUES (10), (20), (30);
        ALTER SOURCE s SET (lateness = 15, retention = 25);
        INSERT INTO s VALUES (50); INSERT INTO s VALUES (40);
        SELECT list(ts ORDER BY ts) FROM s;
        ALTER SOURCE s RESET (retention, priority);
        INSERT INTO s VALUES (1000)""",
        *DB,
    )
    assert (made.rows, made.stderr) == ([("[10, 20, 30, 40, 50]",)], "")
    assert sightline.rows(
        """SHOW CREATE SOURCE s; INSERT INTO s VALUES (990); SELECT count(*) FROM s;
        ALTER SOURCE s SET (retention = 1); SELECT list(ts ORDER BY ts) FROM s""",
        *DB,
    ) == [("CREATE SOURCE s (ts BIGINT) WITH (lateness = 15)",), (7,), ("[990, 1000]",)]


@pytest.fixture(scope="module")
def site(module_server, module_sightline):
    (module_sightline.folder / "rows.csv").write_text("ts,n\n1,1\n")
    module_server.rows("""
        CREATE SOURCE s (ts BIGINT, word VARCHAR) WITH (lateness = 2);
        CREATE SOURCE followed FROM 'rows.csv' WITH (follow = true);
        CREATE SOURCE whole FROM 'rows.csv';
        CREATE MATERIALIZED VIEW v AS SELECT ts, word FROM s;
        CREATE MATERIALIZED VIEW w AS SELECT word FROM v;
        CREATE SINK k FROM v INTO 'k.csv';
        CREATE SOURCE later (ts BIGINT, word VARCHAR);
        CREATE RULE r ON s DO INSERT INTO later VALUES (NEW.ts, NEW.word);
        INSERT INTO s VALUES (1, 'one')""")
    return module_server


def definitions(server):
    names = ["SOURCE s", "SOURCE followed", "MATERIALIZED VIEW v", "SINK k", "RULE r"]
    return server.rows("; ".join(f"SHOW CREATE {name}" for name in names))


VIEW = "CREATE OR REPLACE MATERIALIZED VIEW v AS"
REFUSALS = {
    "ALTER SOURCE s SET (time = 'word')": "cannot change the time of the source s",
    "ALTER SOURCE s SET (latenes = 1)": "no option latenes",
    "ALTER SOURCE s SET (lateness = '5 seconds')": "lateness cannot be '5 seconds'",
    "ALTER SOURCE s SET (priority = 0.5)": "priority must be a whole number",
    "ALTER SOURCE s SET (retention = 0)": "cannot become 0",
    "ALTER SOURCE s SET (compression = false)": "fixed for its stored rows",
    "ALTER SOURCE s RESET (idle)": "idle is not set for s",
    "ALTER SOURCE s FROM 'rows.csv'": "another kind",
    "ALTER SOURCE s RELOAD": "no input that can be opened again",
    "ALTER SOURCE whole RELOAD": "no input that can be opened again",
    "ALTER SOURCE whole SET (max_line = '2 MiB')": "read to its end",
    "ALTER SOURCE followed FROM 'other.csv'": "a place in the files",
    "ALTER SOURCE followed SET (delimiter = ';')": "what its position means",
    "ALTER SOURCE followed SET (max_line = 'long')": "max_line cannot be 'long'",
    "ALTER SOURCE v SET (lateness = 1)": "v is a materialized view, not a source",
    "ALTER MATERIALIZED VIEW v SET (max_state = 0)": "max_state",
    "CREATE OR REPLACE SOURCE s (ts BIGINT)": "cannot change the columns",
    f"{VIEW} SELECT ts FROM s": "other columns, and w reads it",
    f"{VIEW} SELECT max(ts) AS ts, word FROM s GROUP BY word": "kept in place",
    f"{VIEW} SELECT ts, word FROM later": "created after it",
    f"{VIEW} SELECT ts, word FROM v": "cannot read itself",
    f"{VIEW} SELECT ts, word::INTEGER::VARCHAR AS word FROM s": "Could not convert",
    "CREATE OR REPLACE MATERIALIZED VIEW w AS SELECT word::INTEGER FROM v": "Could not convert",
    "CREATE OR REPLACE SINK k FROM s INTO 'k.csv'": "cannot change the input",
    "CREATE OR REPLACE SINK k FROM v INTO 'k.csv' WITH (format = 'xml')": "has rows already",
    "CREATE OR REPLACE SINK k FROM v INTO 'k.nothing'": "which format",
    "CREATE OR REPLACE RULE r ON s DO INSERT INTO s VALUES (NEW.ts, '')": "cycle",
    "CREATE OR REPLACE RULE r ON v DO INSERT INTO nowhere VALUES (1)": "nowhere",
}


def test_a_refused_change_leaves_all_as_it_was_and_running(site, module_sightline):
    before = definitions(site)
    for statement, reason in REFUSALS.items():
        assert reason in site.error(statement), statement
    assert definitions(site) == before
    site.rows("INSERT INTO s VALUES (5, 'five'); INSERT INTO s VALUES (4, 'four')")
    for name in ("w", "later"):
        assert site.rows(f"SELECT word FROM {name} LIMIT 2") == [("one",), ("five",)]
    with (module_sightline.folder / "rows.csv").open("a") as file:
        file.write("2,2\n")
    until(lambda: site.rows("SELECT count(*) FROM followed") == [(2,)])
    until(lambda: (module_sightline.folder / "k.csv").read_text().count("\n") == 4)


def test_no_limit_comes_or_goes_if_a_view_could_not_be_opened_again(server):
    state = "FROM intervals({}, ts, n {}, partition_by := k)"
    server.rows(f"""
        CREATE SOURCE s (ts INT, k INT, n INT); CREATE SOURCE t (ts INT, k INT, n INT);
        CREATE SOURCE u (ts INT, k INT, n INT) WITH (retention = 5);
        CREATE MATERIALIZED VIEW whole WITH (unbounded = true) AS
          FROM s WHERE n > (SELECT avg(n) FROM s);
        CREATE MATERIALIZED VIEW a AS {state.format("t", "> 1")};
        CREATE MATERIALIZED VIEW b AS {state.format("u", "< 5")};
        CREATE MATERIALIZED VIEW c AS FROM interval_intersect(a, b, partition_by := k)""")
    assert "whole needs all of them" in server.error("ALTER SOURCE s SET (retention = 1)")
    for change in (
        "SOURCE t SET (max_size = '1 MB')",
        "MATERIALIZED VIEW a SET (retention = 9)",
        "SOURCE u RESET (retention)",
    ):
        assert "c would have to be computed in another way" in server.error(f"ALTER {change}")
    server.rows("ALTER SOURCE u SET (retention = 9); ALTER MATERIALIZED VIEW c SET (retention = 9)")


def test_a_view_is_replaced_under_those_that_read_it(sightline):
    sightline.rows(
        """CREATE SOURCE s (ts BIGINT, n BIGINT); CREATE TABLE seen (n BIGINT);
        CREATE MATERIALIZED VIEW v AS SELECT ts, n FROM s WHERE n > 1;
        CREATE MATERIALIZED VIEW sums AS
            SELECT window_start, sum(n) AS total FROM tumble(v, ts, 10) GROUP BY ALL;
        CREATE RULE r ON v DO INSERT INTO seen VALUES (NEW.n);
        CREATE MATERIALIZED VIEW alone AS SELECT n FROM s;
        INSERT INTO s VALUES (1, 1), (2, 2), (11, 3);
        CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT ts, n * 10 AS n FROM s;
        CREATE OR REPLACE MATERIALIZED VIEW alone AS SELECT count(*) AS rows FROM v;
        ALTER MATERIALIZED VIEW sums SET (priority = 3, max_state = 1000)""",
        *DB,
    )
    assert sightline.rows(
        "INSERT INTO s VALUES (12, 4), (21, 5); FROM sums; FROM seen; FROM alone", *DB
    ) == [(0, 30), (10, 70), (2,), (3,), (40,), (50,), (5,)]


def test_a_sink_and_a_rule_keep_their_places(sightline, server):
    with WebReceiver() as dead, WebReceiver().start() as alive:
        server.rows(f"""CREATE SOURCE s (ts BIGINT); CREATE TABLE seen (ts BIGINT CHECK (ts < 3));
            CREATE SINK k FROM s INTO 'http://127.0.0.1:{dead.port}/';
            CREATE RULE r ON s DO INSERT INTO seen VALUES (NEW.ts);
            CREATE RULE n ON s COOLDOWN 100 DO NOTIFY 'a.jsonl';
            INSERT INTO s VALUES (1), (2), (3)""")
        until((sightline.folder / "a.jsonl").read_text)
        server.rows(f"""CREATE OR REPLACE SINK k FROM s INTO 'http://127.0.0.1:{alive.port}/';
            CREATE OR REPLACE RULE r ON s DO INSERT INTO seen VALUES (-NEW.ts);
            CREATE OR REPLACE RULE n ON s WHEN NEW.ts > 0 COOLDOWN 100 DO NOTIFY 'b.jsonl';
            INSERT INTO s VALUES (4), (200)""")
        until(lambda: len(alive.ids) >= 5)
        assert alive.ids == [1, 2, 3, 4, 5]
    assert server.rows("FROM seen") == [(1,), (2,), (-3,), (-4,), (-200,)]
    until((sightline.folder / "b.jsonl").read_text)
    assert [ids_in(sightline.folder / name) for name in ("a.jsonl", "b.jsonl")] == [[1], [2]]

    server.rows("""CREATE OR REPLACE RULE n ON s DO INSERT INTO seen VALUES (0);
        DROP RULE r; INSERT INTO s VALUES (201)""")
    assert server.rows("SELECT count(*) FROM seen WHERE ts = 0") == [(1,)]
    assert [row[0] for row in server.rows("SHOW RULES")] == ["n"]


def send(port, text):
    with socket.create_connection(("127.0.0.1", port)) as sender:
        sender.sendall(text)
        assert sender.makefile().readline() == "1\n"


def test_a_source_moves_to_another_address_or_stays(server):
    first, second = free_ports(2)
    server.rows(f"""CREATE SOURCE s (ts BIGINT) FROM 'tcp://127.0.0.1:{first}'
        WITH (ack = true, format = 'csv', header = false)""")
    send(first, b"1\n")
    with socket.create_server(("127.0.0.1", second)):
        assert "in use" in server.error(f"ALTER SOURCE s FROM 'tcp://127.0.0.1:{second}'")
    until(lambda: not socket.socket().connect_ex(("127.0.0.1", first)))
    send(first, b"2\n")
    server.rows(f"ALTER SOURCE s FROM 'tcp://127.0.0.1:{second}' SET (max_connections = 3)")
    send(second, b"3\n")
    assert server.rows("FROM s") == [(1,), (2,), (3,)]


def test_a_group_of_cameras_takes_a_new_list_but_not_a_bad_one(sightline, clip):
    clip("a.mp4", LIVE_H264, frames=10)

    def cameras():
        return [(c["camera"], c["state"]) for c in server.get("/v1/health").json["cameras"]]

    with serving(sightline, *DB) as server:
        server.rows(f"""CREATE TABLE list AS SELECT 'one' AS camera, 'a.mp4' AS url;
            CREATE SOURCE g FROM (FROM list) WITH (loop = true, {PATIENT})""")
        until(lambda: cameras() == [("one", "running")])
        server.rows("INSERT INTO list VALUES ('two', NULL)")
        assert "url" in server.error("ALTER SOURCE g RELOAD")
        assert "other columns" in server.error(
            "ALTER SOURCE g FROM (SELECT *, 1 AS floor FROM list WHERE url IS NOT NULL)"
        )
        assert "stored columns" in server.error("ALTER SOURCE g SET (attributes = ['color'])")
        assert "kept by another" in server.error("ALTER SOURCE g_tracks SET (retention = '1 day')")
        assert cameras() == [("one", "running")]
        server.rows("UPDATE list SET url = 'a.mp4'; ALTER SOURCE g RELOAD")
        until(lambda: len(server.rows("SELECT DISTINCT camera FROM g")) == 2)
        server.rows("ALTER SOURCE g SET (priority = 4)")
        assert [c["priority"] for c in server.get("/v1/health").json["cameras"]] == [4, 4]
        doubled = "SELECT camera, frame FROM g_frames GROUP BY ALL HAVING count(*) > 1"
        assert server.rows(doubled) == []


def test_a_writer_changes_only_what_it_could_drop_and_create(server):
    [(admin,), (writer,)] = server.rows("""CREATE SOURCE s (ts BIGINT); CREATE TABLE t (ts BIGINT);
        CREATE MATERIALIZED VIEW v AS FROM s; CREATE MATERIALIZED VIEW sent AS FROM s;
        CREATE SINK k FROM sent INTO 'k.csv'; CREATE RULE r ON s DO NOTIFY 'r.jsonl';
        CREATE TOKEN boss ROLE admin; CREATE TOKEN clerk ROLE writer""")
    server.token = writer
    server.rows("CREATE OR REPLACE MATERIALIZED VIEW v AS FROM s WHERE ts > 0")
    for statement in (
        "CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT s.ts FROM s, read_csv('k.csv')",
        "CREATE OR REPLACE MATERIALIZED VIEW sent AS FROM s WHERE ts > 0",
        "CREATE OR REPLACE SINK k FROM sent INTO 'other.csv'",
        "CREATE OR REPLACE RULE r ON s DO INSERT INTO t VALUES (NEW.ts)",
        "ALTER MATERIALIZED VIEW v SET (priority = 9)",
        "ALTER SOURCE s FROM 'k.csv'",
        "BACKUP TO 'copy.db'",
        "DEPLOY 'CREATE TABLE u (a INTEGER)'",
    ):
        assert server.sql(statement).status == 403, statement
    server.token = admin
    assert "hush" not in str(server.sql("ALTER SOURCE s SET (password = 'hush')").json)
