"""Passwords of sources, sinks and rules, and the tables that list cameras."""

import socket
import time

import pytest

from program import HANG_SECONDS
from serving import callers, serving

SECRET = "hunter"


@pytest.fixture
def host():
    """An address that is ours, and where nothing answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def refusal(caller, statement):
    reply = caller.sql(statement)
    assert (reply.status, reply.json.get("error", {}).get("code")) == (403, "denied"), statement
    assert SECRET not in reply.text
    return reply.error["message"]


def test_not_even_an_admin_is_shown_a_password(sightline, tmp_path, host):
    with serving(sightline, "--db", "site.db") as server:
        server.rows(
            f"""CREATE SOURCE gate FROM 'rtsp://admin:a@b #c/{SECRET}?:%@{host}/live';
            CREATE SOURCE yard FROM 'http://{host}/v?user=a&password={SECRET}';
            CREATE SOURCE shed FROM 'rtsp://{host}/user=a_password={SECRET}_channel=1';
            CREATE SOURCE town FROM (
              SELECT 'rtsp://{host}/a' AS url, 'a' AS camera, 'me' AS user, '{SECRET}' AS password);
            CREATE SOURCE s (ts INT);
            CREATE SINK hook FROM s INTO 'http://{host}/{SECRET}';
            CREATE RULE tell ON s DO NOTIFY 'mqtt://{host}/t'
              WITH (user = 'me', password = '{SECRET}');
            INSERT INTO s VALUES (1)"""
        )
        deadline = time.monotonic() + HANG_SECONDS
        while server.rows("SELECT count(*) FROM cameras() WHERE state = 'down'") != [(4,)]:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        looks = [f"SHOW {plural}" for plural in ("SOURCES", "SINKS", "RULES", "CAMERAS")]
        looks += [f"SHOW CREATE SOURCE {name}" for name in ("gate", "yard", "shed", "town")]
        looks += ["SHOW CREATE SINK hook", "SHOW CREATE RULE tell", "EXPLAIN FROM town"]
        looks += ["FROM duckdb_views()", "FROM duckdb_tables()", "FROM information_schema.columns"]
        changed = f"CREATE SOURCE gate FROM 'rtsp://me@{host}/live' WITH (password = '{SECRET}2')"
        looks += [f"DEPLOY $${changed}$$", f"ALTER SOURCE gate SET (password = '{SECRET}3')"]
        looks += ["SHOW CREATE SOURCE gate"]
        tables = server.rows("SELECT schema_name, table_name FROM duckdb_tables()")
        assert ("sightline_store", "objects") in tables
        looks += [f"FROM {schema}.{name}" for schema, name in tables]
        for look in looks:
            assert SECRET not in str(server.rows(look)), look
        for path in ("/v1/cameras", "/v1/health", "/metrics"):
            assert SECRET not in server.get(path).text, path
        assert SECRET.encode() not in (tmp_path / "site.db.wal").read_bytes()
        assert "****" not in str(server.rows("SHOW SOURCES; SHOW SINKS")) + server.log
        shown = server.rows("SHOW CREATE SOURCE gate")
        assert server.stop() == 0
        assert host in server.log
        assert SECRET not in server.log
    assert SECRET.encode() not in (tmp_path / "site.db").read_bytes()
    with serving(sightline, "--db", "site.db") as server:
        assert server.rows("SHOW CREATE SOURCE gate") == shown


def test_a_camera_list_is_the_admins(server, host):
    admin, writer, reader = callers(server)
    admin.rows(
        f"""CREATE TABLE cams AS SELECT 'rtsp://{host}/a' AS url, 'a' AS camera;
        CREATE VIEW outdoor AS FROM cams"""
    )
    writer.rows(
        """CREATE VIEW early AS FROM cams; CREATE SOURCE s (ts INT);
        CREATE MACRO first_url() AS (SELECT min(url) FROM cams)"""
    )
    admin.rows("CREATE SOURCE town FROM (FROM outdoor)")
    ways = ["SELECT count(*) FROM main.CAMS", "FROM outdoor", "FROM early", "SUMMARIZE cams"]
    ways += ["EXPLAIN FROM cams", "FROM histogram(cams, url)", "SELECT first_url()"]
    for way in ways:
        assert reader.rows(way)
    assert "town takes paths or URLs" in refusal(writer, "UPDATE cams SET url = 'a.mp4'")
    assert "outdoor" in refusal(writer, "CREATE OR REPLACE VIEW outdoor AS SELECT 'x' AS url")
    assert "depends on" in refusal(writer, "ALTER TABLE cams RENAME TO gone")
    assert "camera list" in refusal(writer, "CREATE MATERIALIZED VIEW m AS FROM s, cams")

    admin.rows(f"INSERT INTO cams VALUES ('rtsp://admin:{SECRET} 2@{host}/b', 'b')")
    for way in ways:
        assert "the table cams, which holds credentials of the source town" in refusal(reader, way)
    assert "holds credentials" in refusal(writer, "CREATE TABLE copied AS FROM cams")
    assert reader.rows("SELECT camera FROM cameras()") == [("a",)]

    admin.rows(
        f"""CREATE TABLE parts AS SELECT 'c' AS camera, '{SECRET}' AS code;
        CREATE SOURCE joined FROM (
          SELECT 'rtsp://admin:' || code || '@{host}/c' AS url, camera FROM parts)"""
    )
    assert "holds credentials" in refusal(reader, "FROM parts")

    admin.rows(
        f"""COMMENT ON TABLE cams IS 'Ann''s'; DROP SOURCE town;
        CREATE TABLE plain AS SELECT 'rtsp://{host}/c' AS url, 'c' AS camera;
        ALTER SOURCE joined FROM (FROM plain); DROP SOURCE joined"""
    )
    for way in [*ways, "FROM parts"]:
        assert "the comment 'holds credentials'" in refusal(reader, way)
    assert "cams" in refusal(writer, "ALTER TABLE cams ALTER url TYPE INT")
    assert reader.rows("SELECT camera FROM plain") == [("c",)]
    comment = "SELECT comment FROM duckdb_tables() WHERE table_name = 'cams'"
    assert admin.rows(comment) == [("Ann's; holds credentials",)]
    admin.rows("COMMENT ON TABLE parts IS NULL")
    assert reader.rows("SELECT camera FROM parts") == [("c",)]


def test_definitions_with_credentials_are_for_admins(server):
    admin, writer, reader = callers(server)
    admin.rows(f"CREATE VIEW v AS SELECT 'rtsp://admin:{SECRET}@cam/a' AS url")
    assert "in the view v" in refusal(reader, "EXPLAIN FROM v")
    for catalog in ("duckdb_views()", "information_schema.views", "sqlite_master"):
        assert "while one holds credentials" in refusal(reader, f"FROM {catalog}")
    assert reader.rows("SELECT column_name FROM information_schema.columns WHERE table_name = 'v'")
    assert "holds credentials" in refusal(writer, "CREATE MACRO m() AS 'http://a:b@c'")
    admin.rows(
        f"""CREATE MACRO m() AS 'http://cam/?pwd={SECRET}';
        CREATE TABLE t (url TEXT DEFAULT 'rtsp://a:{SECRET}@cam')"""
    )
    for look in ("FROM duckdb_functions()", "FROM information_schema.columns", "DESCRIBE t"):
        assert "holds credentials" in refusal(reader, look)


@pytest.mark.parametrize(
    "script",
    [
        f"CREATE SOURCE s FROM 'rtsp://admin:a b#{SECRET}@cam/a' WITH (oops",
        f"CREATE SOURCE s FROM 'admin:{SECRET}@cam/a.mp4'",
        f"SELEC 1; CREATE SOURCE s FROM 'rtsp://cam/a' WITH (password = '{SECRET}')",
        f"INSERT INTO cams (url, password)\nVALUES ('rtsp://cam/a' 1, '{SECRET}')",
        f"CREATE SOURCE s FROM 'rtsp://admin:it'{SECRET}@cam/a'",
        f"CREATE SOURCE s FROM 'rtsp://me@cam/a' WITH (password = 'it'{SECRET}'s')",
        f"CREATE SOURCE s FROM 'rtsp://me@cam/a' WITH (password = a {SECRET})",
        f"CREATE SOURCE s FROM 'rtsp://me@cam/a' WITH (pwd = '{SECRET}')",
        f"INSERT INTO cams VALUES ('rtsp://admin:it'{SECRET}@cam/a')",
        f"SELECT 'rtsp://cam/user=a_password={SECRET}_channel=1'::INT",
    ],
)
def test_the_commands_errors_show_no_password(sightline, script):
    result = sightline.sql(script)
    assert result.status == 1
    assert SECRET not in result.stderr


def test_the_caret_keeps_its_place_between_hidden_passwords(sightline):
    url = f"'rtsp://me:{SECRET}@cam'"
    line, caret = sightline.sql(f"SELECT {url}, nope, {url}").stderr.splitlines()[-2:]
    assert line == "LINE 1: SELECT 'rtsp://***@cam', nope, 'rtsp://***@cam'"
    assert line[caret.index("^") :].startswith("nope")
