"""POST /v1/streams/{name}/rows."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from serving import serving

CSV, JSON, LINES = "text/csv", "application/json; charset=utf-8", "application/x-ndjson"


@pytest.fixture
def site(module_server):
    module_server.rows("CREATE SOURCE s (ts BIGINT, v VARCHAR, big HUGEINT)")
    yield module_server
    module_server.rows("DROP SOURCE s CASCADE; DELETE FROM sightline.rejected")


def send(server, body, kind=CSV, key=None, path="s/rows"):
    headers = {"Content-Type": kind} | ({"Idempotency-Key": key} if key is not None else {})
    return server.post(f"/v1/streams/{path}", body, headers)


BIG = 123456789012345678901234567890


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (CSV, f'2,"a\nb",{BIG}\n1,,'),
        (CSV, f'\ufeffbig;ts;v\r\n{BIG};2;"a\nb"\r\n;1;\r\n'),
        (LINES, f'{{"ts": 2, "v": "a\\nb", "big": {BIG}}}\n{{"ts": 1}}'),
        (JSON, f' [\n{{"ts": 2,\n"v": "a\\nb", "big": {BIG}}} ,\r\n{{"ts": 1}}\n]\n'),
    ],
)
def test_each_format_is_one_arrival_in_any_order(site, kind, body):
    site.rows("CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM s")
    reply = send(site, body, kind)
    assert reply.json == {"accepted": 2, "rejected": 0, "shed": 0, "repeated": False, "reasons": []}
    assert site.rows("SELECT ts, v, big::VARCHAR FROM s") == [
        (2, "a\nb", str(BIG)),
        (1, None, None),
    ]
    assert site.rows("FROM n") == [(2,)]


def test_one_object_and_nothing(site):
    assert send(site, '{\n  "ts": 5, "v": {"a": 1}\n}', JSON).json["accepted"] == 1
    for body, kind in [("[ ]", JSON), ("", CSV), ("ts,v,big\n", CSV)]:
        assert send(site, body, kind).json["accepted"] == 0


def test_late_and_unreadable_rows_are_counted_and_kept(site):
    send(site, "10,a,1")
    receipt = send(site, "11,a,1\n3,late,1\nsoon,a,1\n" + "12,a,é\n" * 20).json
    assert (receipt["accepted"], receipt["rejected"], len(receipt["reasons"])) == (1, 22, 10)
    assert receipt["reasons"][0].startswith("request:3: ts: 'soon'")
    assert site.rows("SELECT place FROM sightline.rejected WHERE reason = 'late'") == [
        ("request:2",)
    ]


def test_punctuation_and_options(site):
    site.rows("CREATE SOURCE t (ts TIMESTAMP, x DOUBLE)")
    body = "05.01.2026|1,5\n#watermark 07.01.2026\n"
    reply = send(site, body, path="t/rows?delimiter=|&decimal=,&time_format=%25d.%25m.%25Y")
    assert reply.json["accepted"] == 1, reply.text
    assert site.rows("FROM t") == [("2026-01-05 00:00:00", 1.5)]
    assert any("2026-01-07 00:00:00" in row for row in site.rows("SHOW SOURCES"))
    site.rows("DROP SOURCE t")


def test_defaults_and_constraints_hold_as_for_insert(site):
    site.rows("CREATE SOURCE t (ts INT, x INT NOT NULL CHECK (x > 0), y VARCHAR DEFAULT 'none')")
    assert send(site, [{"ts": 1, "x": 1}], JSON, path="t/rows").status == 200
    for bad in ({"ts": 3, "x": 0}, {"ts": 3}):
        reply = send(site, [{"ts": 2, "x": 1}, bad], JSON, path="t/rows")
        assert (reply.status, "constraint" in reply.error["message"]) == (400, True)
    assert site.rows("FROM t") == [(1, 1, "none")]
    site.rows("DROP SOURCE t")


@pytest.mark.parametrize(
    ("path", "kind", "body", "status", "words"),
    [
        ("nothing/rows", CSV, "1", 404, "no source nothing"),
        ("v/rows", CSV, "1", 400, "materialized view"),
        ("s/rows", "text/plain", "1", 415, "text/csv"),
        ("s/rows?headers=true", CSV, "1", 400, "headers"),
        ("s/rows?delimiter=ab", CSV, "1", 400, "delimiter"),
        ("s/rows", JSON, '[{"ts": 1}, 2]', 400, "item 2"),
        ("s/rows", JSON, '[{"ts": 1}, {"ts": ', 400, "item 2"),
        ("s/rows", JSON, '[{"ts": 1}] []', 400, "end the body"),
        pytest.param("s/rows", JSON, '[{"v":' + "[" * 9999, 400, "item 1", id="deep"),
        pytest.param("s/rows", CSV, "1\r" * 100002, 413, "100000 rows", id="long"),
    ],
)
def test_refusals_store_nothing(site, path, kind, body, status, words):
    site.rows("CREATE MATERIALIZED VIEW v AS FROM s")
    reply = send(site, body, kind, path=path)
    assert (reply.status, words in reply.error["message"]) == (status, True), reply.text
    assert site.rows("FROM s") == []


def test_a_view_that_fails_stops_and_the_rows_go_in_once(site):
    site.rows("CREATE MATERIALIZED VIEW v AS SELECT v::INT FROM s")
    assert send(site, "1,x,1\nbad,x,1", key="k").json["rejected"] == 1
    assert send(site, "1,x,1\nbad,x,1", key="k").json["repeated"]
    assert (
        site.rows("SELECT count(*) FROM s; SELECT count(*) FROM sightline.rejected") == [(1,)] * 2
    )


def test_racing_repeats_are_stored_once(site):
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda n: send(site, f"1,{n // 4},1", key=str(n // 4)), range(64)))
    assert [reply.json["accepted"] for reply in replies] == [1] * 64
    assert sum(not reply.json["repeated"] for reply in replies) == 16
    assert site.rows("SELECT count(*), count(DISTINCT v) FROM s") == [(16, 16)]


def test_a_key_commits_with_its_rows(sightline):
    with serving(sightline, "--db", "site.db") as server:
        server.rows("CREATE SOURCE s (ts BIGINT); CREATE SOURCE t (ts BIGINT)")
        assert not send(server, "1\n2", key="a").json["repeated"]
        server.stop(signal.SIGKILL)
    with serving(sightline, "--db", "site.db") as server:
        again = send(server, "1\n2", key="a").json
        assert (again["repeated"], again["accepted"]) == (True, 2)
        assert "with this key before" in send(server, "3", key="a").error["message"]
        assert send(server, "3", key="k" * 256).status == 400
        assert not send(server, "1\n2", key="a", path="t/rows").json["repeated"]
        assert server.rows("FROM s") == [(1,), (2,)]


def test_keys_from_before_and_after_a_restart(sightline):
    """They are in two row groups, between which some keys' hashes fall."""
    sightline.rows("CREATE SOURCE s (ts BIGINT)", "--db", "site.db")
    for keys in (range(3), range(3, 40)):
        with serving(sightline, "--db", "site.db") as server:
            for key in keys:
                assert send(server, f"{key}", key=str(key)).status == 200
            assert server.rows("SELECT count(*) FROM s") == [(keys.stop,)]
            assert server.stop() == 0
