"""CREATE TOKEN, DROP TOKEN and SHOW TOKENS, and what a token's role may do over HTTP."""

import hashlib
import re

import pytest

from live import until
from serving import callers, serving
from test_recording import LOOPED, runner_clip


def test_a_secret_is_given_once_and_only_its_hash_is_kept(sightline, tmp_path):
    made = sightline.rows(
        "CREATE TOKEN wall ROLE reader; CREATE TOKEN IF NOT EXISTS wall ROLE admin;"
        "CREATE TOKEN \"O'Neil\" ROLE Admin WITH (expires = '2999-01-01');"
        "CREATE TOKEN gone ROLE writer WITH (expires = INTERVAL 90 DAYS); DROP TOKEN gone",
        "--db",
        "site.db",
    )
    secrets = [secret for (secret,) in made]
    assert len(set(secrets)) == 3
    assert all(re.fullmatch("slt_[0-9a-f]{64}", secret) for secret in secrets)
    shown = sightline.rows("SHOW TOKENS", "--db", "site.db")
    assert [(name, role, *rest) for name, role, _, *rest in shown] == [
        ("O'Neil", "admin", "2999-01-01 00:00:00", False),
        ("wall", "reader", None, False),
    ]
    stored = sightline.sql("SELECT body FROM sightline.site", "--db", "site.db").stdout
    assert hashlib.blake2b(secrets[0].encode(), digest_size=32).hexdigest() in stored
    on_disk = b"".join(path.read_bytes() for path in tmp_path.glob("site.db*"))
    assert not any(secret[4:].encode() in on_disk for secret in secrets)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("CREATE TOKEN t", "expected ROLE"),
        ("CREATE TOKEN t ROLE root", "expected reader, writer or admin"),
        ("CREATE TOKEN t ROLE reader now", "expected the end"),
        ("CREATE TOKEN t ROLE reader WITH (expires = 30)", "a time or a length"),
        ("CREATE TOKEN t ROLE reader WITH (expires = '2001-01-01')", "must be after now"),
        ("CREATE TOKEN t ROLE reader WITH (expiry = '1 day')", "expiry"),
        ("BEGIN; CREATE TOKEN t ROLE reader", "inside a transaction"),
        ("DROP TOKEN t", "there is no token t"),
    ],
)
def test_a_bad_statement_gives_no_secret(sightline, statement, message):
    result = sightline.sql(statement)
    assert (result.status, result.stdout) == (1, "")
    assert message in result.message


def test_a_writer_makes_an_alert_and_a_reader_sees_its_picture(sightline, tmp_path):
    runner_clip(tmp_path / "gate.mp4")
    with serving(sightline, "--db", "sightline.db") as server:
        admin, writer, reader = callers(server)
        admin.rows(
            f"""CREATE SOURCE gate FROM 'gate.mp4' WITH ({LOOPED}, buffer = '10 minutes');
            CREATE TABLE t (url TEXT DEFAULT 'rtsp://a:b@cam')"""
        )
        writer.rows(
            """CREATE RULE seen ON gate COOLDOWN INTERVAL 1 DAY DO NOTIFY 'console';
            CREATE SOURCE s (ts INT)"""
        )
        until(lambda: reader.get("/v1/alerts").json["alerts"])
        [alert] = reader.get("/v1/alerts").json["alerts"]
        for path in ("alerts/1/snapshot", f"cameras/gate/snapshot?width=64&ts={alert['ts']}"):
            reply = reader.get(f"/v1/{path}".replace(" ", "T"))
            assert (reply.status, reply.body[:2]) == (200, b"\xff\xd8"), reply.body
        assert writer.post("/v1/streams/s/rows", {"ts": 1}).json["accepted"] == 1
        assert reader.post("/v1/streams/s/rows", {"ts": 2}).status == 403
        assert reader.rows("FROM s") == [(1,)]
        for statement in ("DROP SOURCE gate CASCADE", "FROM sightline.sightline.site"):
            assert writer.sql(statement).status == 403
