"""POST /v1/sql: answers, parameters, limits, cancellation and sessions."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from decimal import Decimal

import pytest

from live import until
from serving import ENDLESS, LINES, serving


@pytest.fixture
def server(module_server):
    return module_server


def lines(server, sql, **fields):
    reply = server.post("/v1/sql", {"sql": sql} | fields, LINES)
    assert reply.status == 200, reply.text
    return [json.loads(line) for line in reply.text.splitlines() if line]


def open_session(server):
    return server.post("/v1/sessions", {}).json["session"]


def test_each_query_gives_a_result(server):
    answer = server.sql("CREATE TABLE t AS SELECT 1 AS a; FROM t;; SELECT [0.5] AS b -- end").json
    assert answer["results"] == [
        {"columns": [{"name": name, "type": type, "kind": kind}], "rows": rows, "truncated": False}
        for name, type, kind, rows in [
            ("a", "INTEGER", "integer", [[1]]),
            ("b", "DECIMAL(2,1)[]", "other", [[[0.5]]]),
        ]
    ]
    assert answer["warnings"] == []
    assert server.sql(" -- nothing").json["results"] == []


def test_an_error_says_where_it_is_and_what_has_run(server):
    sql = "CREATE TABLE before AS SELECT 'é'; SELECT nope; CREATE TABLE after (a INT)"
    reply = server.sql(sql)
    assert (reply.status, reply.error["code"], reply.error["statement"]) == (400, "sql", 2)
    assert sql.encode()[reply.error["position"] :].startswith(b"nope")
    assert server.rows("FROM before") == [("é",)]
    assert "does not exist" in server.error("FROM after")


def test_numbers_keep_all_their_digits(server):
    huge, exact = 2**100 + 1, "12345678901234567890.123456789"
    reply = server.sql(
        "SELECT $1, $2, $3::DECIMAL(38, 9), $4",
        parameters=[2**53 + 1, str(huge), exact, 0.1],
        kinds=[None, "integer"],
    )
    rows = json.loads(reply.body, parse_float=Decimal)["results"][0]["rows"]
    assert rows == [[2**53 + 1, huge, Decimal(exact), Decimal("0.1")]]
    assert server.rows(f"SELECT {huge}, NULL, [1]", values="text") == [(str(huge), None, "[1]")]


@pytest.mark.parametrize("number", ["18446744073709551617", "0.100000000000000000001", "1e999"])
def test_a_parameter_that_would_be_rounded_is_refused(server, number):
    body = f'{{"sql": "SELECT $1", "parameters": [{number}]}}'
    assert server.post("/v1/sql", body, {"Content-Type": "application/json"}).status == 400


def test_parameters_stay_values(server):
    values = ["'; DROP TABLE t; --", None, True, -3, 1.2345678901234567e-05, [1, 2], '\\"1.0' * 9]
    assert server.rows("SELECT ?, ?, ?, ?, ?, ?, ?", parameters=values) == [tuple(values)]


def test_several_statements_share_named_parameters(server):
    sql = "CREATE TABLE shared AS SELECT $a AS a, '$b' AS b; FROM shared; SELECT $A + $b"
    assert "$c" in server.error(sql, parameters={"a": 1, "b": 2, "c": 3})
    assert "object" in server.error(sql, parameters=[1, 2])
    assert server.rows(sql, parameters={"a": 1, "b": 2}) == [(1, "$b"), (3,)]


@pytest.mark.parametrize(
    "fields",
    [
        {"sql": 1},
        {"max_row": 1},
        {"max_rows": -1},
        {"timeout_seconds": "1"},
        {"id": ""},
        {"parameters": 1},
        {"kinds": ["text"]},
        {"values": "xml"},
        {"session": 1},
    ],
)
def test_a_bad_field_is_named(server, fields):
    reply = server.post("/v1/sql", {"sql": "SELECT 1"} | fields)
    assert (reply.status, reply.error["code"]) == (400, "invalid")
    assert next(iter(fields)) in reply.error["message"]


@pytest.mark.parametrize(("most", "truncated"), [(0, True), (2, True), (3, False)])
def test_max_rows_says_if_it_cut(server, most, truncated):
    (result,) = server.sql("FROM range(3)", max_rows=most).json["results"]
    assert (len(result["rows"]), result["truncated"]) == (most, truncated)


@pytest.mark.unsanitized
def test_a_large_answer_must_be_streamed(server):
    sql = "SELECT repeat('x', 1 << 20) FROM range(65)"
    reply = server.sql(sql)
    assert (reply.status, reply.error["code"]) == (422, "limit")
    assert "x-ndjson" in reply.error["hint"]
    assert lines(server, sql)[-2] == {"rows": 65, "truncated": False}


def test_json_lines(server):
    heading, *rest, end = lines(server, "FROM range(5000)", max_rows=4000)
    assert heading == {
        "columns": [{"name": "range", "type": "BIGINT", "kind": "integer"}],
        "live": False,
    }
    assert rest == [[n] for n in range(4000)] + [{"rows": 4000, "truncated": True}]
    assert list(end) == ["seconds"]
    assert lines(server, "SELECT 1; SELECT nope")[-1]["error"]["statement"] == 2
    assert server.post("/v1/sql", {"sql": "SELECT nope"}, LINES).status == 400


def test_csv_is_broken_off_by_a_failure(server):
    def csv(sql):
        return server.post("/v1/sql", {"sql": sql}, {"Accept": "text/csv"})

    assert csv("""SELECT 'a,"b' AS x, NULL AS y, '' AS z""").text == 'x,y,z\n"a,""b",,""\n'
    assert csv("FROM range(0)").text == "range\n"
    assert csv("SELECT error('at once') FROM range(3)").status == 400
    with pytest.raises(http.client.IncompleteRead):
        csv("SELECT 1; SELECT error('later')")


def test_warnings_come_with_the_answer(server):
    server.rows("CREATE SOURCE seen (ts INT); INSERT INTO seen VALUES (2)")
    (warning,) = server.sql("/* late */ INSERT INTO seen VALUES (1)").json["warnings"]
    assert "seen" in warning


def test_emit_changes_outlasts_the_default_time_limit(sightline):
    with serving(sightline, "--time-limit", "1", "--max-queries", "1") as server:
        server.rows("CREATE SOURCE s (ts INT)", timeout_seconds=0)
        assert "streamed" in server.error("FROM s EMIT CHANGES", timeout_seconds=0)
        body = {"sql": "FROM s EMIT CHANGES; SELECT 1", "timeout_seconds": 0}
        assert "last statement" in server.post("/v1/sql", body, LINES).error["message"]
        with ExitStack() as stack:
            for _ in range(100):  # until it has started, the limit holds for it too
                live = stack.enter_context(
                    server.open("POST", "/v1/sql", {"sql": "FROM s EMIT CHANGES"}, LINES)
                )
                if json.loads(live.readline()).get("live"):
                    break
            reply = server.sql(ENDLESS)
            assert (reply.status, reply.error["code"]) == (422, "limit")
            assert "time limit of 1 seconds" in reply.error["message"]
            server.rows("INSERT INTO s VALUES (7)", timeout_seconds=0)
            rest = (json.loads(line) for line in live if line.strip())
            assert next(rest) == [7]
            assert server.stop() == 0
            assert "server is stopping" in next(rest)["error"]["message"]


def test_cancelling_by_id(server):
    assert server.request("DELETE", "/v1/queries/a%2Fb").status == 404
    with ThreadPoolExecutor() as pool:
        running = pool.submit(server.sql, f"{ENDLESS}; CREATE TABLE never (a INT)", id="a/b")
        until(lambda: server.request("DELETE", "/v1/queries/a%2Fb").status == 204)
        assert (running.result().status, running.result().error["code"]) == (409, "interrupted")
    assert "does not exist" in server.error("FROM never")


@pytest.mark.parametrize("accept", [{}, LINES])
def test_hanging_up_cancels(server, accept):
    session = open_session(server)
    sql = f"CREATE OR REPLACE TABLE mark AS SELECT '{session}'; {ENDLESS}"
    connection = server.send(
        "POST", "/v1/sql", {"sql": sql, "session": session, "timeout_seconds": 0}, accept
    )
    until(lambda: session in server.sql("FROM mark").text)
    assert server.sql("SELECT 1", session=session).error["code"] == "busy"
    connection.close()
    until(lambda: server.sql("SELECT 1", session=session).status == 200)


def test_a_session_keeps_its_transaction_and_temporary_tables(server):
    session = open_session(server)
    server.rows("CREATE TABLE kept (a INT); CREATE TEMP TABLE own (a INT)", session=session)
    server.rows("BEGIN; INSERT INTO kept VALUES (1)", session=session)
    assert server.rows("FROM kept; FROM own", session=session) == [(1,)]
    assert server.rows("FROM kept") == []
    assert "does not exist" in server.error("FROM own")
    assert server.request("DELETE", f"/v1/sessions/{session}").status == 204
    assert server.sql("COMMIT", session=session).status == 404
    assert server.rows("FROM kept") == []


def test_a_transaction_that_is_left_open_is_an_error(server):
    server.rows("CREATE TABLE undone (start INT)")
    assert "rolled back" in server.error("BEGIN; INSERT INTO undone VALUES (1)")
    assert server.rows("BEGIN; INSERT INTO undone VALUES (2); COMMIT; FROM undone") == [(2,)]


def test_an_idle_session_ends_unless_it_is_held(sightline):
    with (
        serving(sightline, "--session-timeout", "0.001") as server,
        server.open("POST", "/v1/sessions", {}, LINES) as hold,
    ):
        held, idle = json.loads(hold.readline())["session"], open_session(server)
        until(lambda: server.sql("SELECT 1", session=idle).status == 404)
        assert server.rows("SELECT 1", session=held) == [(1,)]
