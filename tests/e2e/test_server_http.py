"""Requests that are oversized, malformed, slow or from another site; and starting and stopping."""

import json
import re
import resource
import select
import signal
import socket
from contextlib import ExitStack, suppress

import pytest

from live import until
from program import HANG_SECONDS
from serving import ENDLESS, LINES, serving

JSON = {"Content-Type": "application/json"}
POST = b"POST /v1/login HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


def connect(server):
    return socket.create_connection(server.address, HANG_SECONDS)


def read_to_end(client):
    received = b""
    with suppress(ConnectionError):
        while more := client.recv(1 << 20):
            received += more
    return received


def status_of(server, request):
    """None if the connection is closed with no reply."""
    with connect(server) as client, suppress(ConnectionError):
        client.sendall(request)
        line = client.makefile("rb").readline()
        return int(line.split()[1]) if line else None
    return None


def get(path, more=b""):
    return b"GET " + path + b" HTTP/1.1\r\nHost: localhost\r\n" + more + b"\r\n"


MALFORMED = {
    "no HTTP": (b"\x16\x03\x01 hello there\r\n\r\n", {400, None}),
    "no host": (b"GET /health HTTP/1.1\r\n\r\n", {400}),
    "long path": (get(b"/" + b"a" * 40000), {414, None}),
    "long header": (get(b"/health", b"X: " + b"a" * 40000 + b"\r\n"), {431, None}),
    "NUL in path": (get(b"/v1/streams/a%00b/events"), {400}),
    "bad path": (get(b"/v1/streams/%ff/events"), {400}),
    "bad query": (get(b"/health?a=%c3"), {400}),
    "argument twice": (get(b"/health?a=1&a=2"), {400}),
    "many arguments": (get(b"/health?" + b"&".join(b"a%d" % n for n in range(40))), {400}),
    "way out": (get(b"/v1/../../etc/passwd"), {404}),
    "bad length": (POST + b"Content-Length: -1\r\n\r\n", {400}),
    "two lengths": (POST + b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n{}", {400}),
    "unsent large body": (POST + b"Content-Length: 999999999999\r\n\r\n", {413}),
    "asking first": (POST + b"Content-Length: 2000\r\nExpect: 100-continue\r\n\r\n", {413}),
    "bad chunk": (POST + b"Transfer-Encoding: chunked\r\n\r\nxyz\r\n", {400}),
    "large chunks": (
        POST + b"Transfer-Encoding: chunked\r\n\r\n800\r\n" + b" " * 2048 + b"\r\n0\r\n\r\n",
        {413},
    ),
    "compressed": (POST + b"Content-Encoding: gzip\r\nContent-Length: 2\r\n\r\n{}", {415}),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_request_is_refused(module_server, name):
    request, statuses = MALFORMED[name]
    assert status_of(module_server, request) in statuses
    assert module_server.get("/health").status == 200


def test_an_endless_body_is_cut_off(module_server):
    def chunks():
        yield from [b" " * 65536] * 1000

    with pytest.raises(ConnectionError):
        module_server.post("/v1/login", chunks(), JSON)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"{",
        b'{"sql": "\xff"}',
        b'{"sql": "a\\u0000"}',
        b'{"sql": "a\0"}',
        b'{"sql": "", "sql": ""}',
        b'{"parameters": ' + b"[" * 100000,
        b'{"token": slt_secret}',
    ],
    ids=range(9),
)
def test_bad_json_is_refused(module_server, body):
    reply = module_server.post("/v1/sql", body, JSON)
    assert (reply.status, reply.error["code"]) == (400, "invalid")
    assert "slt" not in reply.text


def test_methods(module_server):
    reply = module_server.get("/v1/sql")
    assert (reply.status, reply.headers["Allow"]) == (405, "POST")
    assert module_server.post("/v1/me").headers["Allow"] == "GET, HEAD"
    assert module_server.request("HEAD", "/v1/me").status == 200
    assert (
        module_server.post("/v1/sql", '{"sql": ""}', {"Content-Type": "text/plain"}).status == 415
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "rebound.test"}, 403),
        ({"Host": "127.0.0.1.rebound.test"}, 403),
        ({"Host": "0.0.0.0:1"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 403),
    ],
)
def test_only_our_own_pages_are_answered(module_server, headers, status):
    reply = module_server.post("/v1/sql", {"sql": "SELECT 1"}, headers)
    assert reply.status == status
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert reply.headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
    assert not any(name.startswith("Access-Control") for name in reply.headers)


def test_slow_clients_are_closed(sightline):
    with serving(sightline, "--request-timeout", "1") as server, ExitStack() as stack:
        silent, head, body, deaf = (stack.enter_context(connect(server)) for _ in range(4))
        sql = json.dumps({"sql": "SELECT repeat('x', 999) FROM range(1e15::BIGINT)"}).encode()
        deaf.sendall(
            POST.replace(b"login", b"sql")
            + b"Accept: application/x-ndjson\r\nContent-Length: %d\r\n\r\n" % len(sql)
            + sql
        )
        head.sendall(POST + b"X: ")
        body.sendall(POST + b"Content-Length: 1000\r\n\r\n")
        trickling = {head, body}
        for _ in range(900):
            trickling -= set(select.select(trickling, [], [], 0.1)[0])
            for client in trickling:
                with suppress(ConnectionError):
                    client.send(b" ")
            if not trickling:
                break
        assert not trickling
        assert [read_to_end(client) for client in (silent, head, body)] == [b""] * 3

        def requests_under_way():
            with open(f"/proc/{server.process.pid}/net/tcp") as table:
                ends = f":{server.address[1]:04X} 0100007F:{deaf.getsockname()[1]:04X} 01 "
                return ends in table.read()

        until(lambda: not requests_under_way())


def test_idle_connections_give_way_and_streams_leave_room(sightline):
    with serving(sightline, "--max-connections", "16") as server, ExitStack() as stack:
        holds = [
            stack.enter_context(server.open("POST", "/v1/sessions", {}, LINES)) for _ in range(15)
        ]
        assert [hold.status for hold in holds] == [200] * 14 + [503]
        for _ in range(100):
            stack.enter_context(connect(server))
        assert server.get("/health").status == 200
        assert server.rows("SELECT 1", session=json.loads(holds[0].readline())["session"]) == [(1,)]


@pytest.mark.unsanitized
def test_it_holds_thousands_of_connections(sightline):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    if before[1] < 8192:
        pytest.skip("needs a hard limit of 8192 open files")
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, before)
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, before[1]))
        server = stack.enter_context(serving(sightline, "--request-timeout", "600"))
        resource.setrlimit(resource.RLIMIT_NOFILE, (8192, before[1]))
        clients = [stack.enter_context(connect(server)) for _ in range(2000)]
        for client in clients:
            client.sendall(get(b"/v1/me"))
        assert all(client.recv(12) == b"HTTP/1.1 200" for client in clients)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly(server, sightline, tmp_path, number):
    sql = f"CREATE TABLE t AS SELECT 1; FROM t; {ENDLESS}"
    with connect(server), server.open("POST", "/v1/sql", {"sql": sql}, LINES) as running:
        assert server.stop(number) == 0
        assert b"the server is stopping" in running.read()
    assert [path.name for path in tmp_path.iterdir()] == ["site.db"]
    assert sightline.rows("FROM t", "--db", "site.db") == [(1,)]


def test_a_port_or_database_in_use_is_named(module_server, module_sightline):
    again = module_sightline.run("serve", "--db", "site.db", "--listen", "127.0.0.1:0")
    assert again.status == 1
    assert f"the server at {module_server.url} already holds 'site.db'" in again.stderr
    again = module_sightline.run("serve", "--listen", "{}:{}".format(*module_server.address))
    assert again.status == 1
    assert "Address already in use" in again.stderr


@pytest.mark.parametrize(
    "flags", [["--lis", "x"], ["--db"], ["--max-queries", "1.5"], ["--tls-key", "k"], ["x"]]
)
def test_bad_usage(sightline, flags):
    result = sightline.run("serve", *flags)
    assert result.status == 2
    assert flags[0] in result.stderr


def test_each_line_of_the_log_has_a_time_and_is_our_own(module_server):
    name = '"x\nforged\x1b[2J"'
    module_server.rows(f"CREATE SOURCE {name} (ts INT); INSERT INTO {name} VALUES (2)")
    module_server.rows(f"INSERT INTO {name} VALUES (1)")
    until(lambda: "forged" in module_server.log)
    for line in module_server.log.splitlines():
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z [^\x00-\x1f]+", line)


def test_a_body_of_too_many_values_is_not_parsed(module_server):
    assert module_server.sql("SELECT $1", parameters=[[0] * 1_000_000]).status == 413
    assert module_server.rows("SELECT length($1)", parameters=['",' * 10**6]) == [(2 * 10**6,)]


def test_map_tiles_are_let_into_the_console(sightline):
    tiles = "https://tiles.test:8443/{z}/{x}/{y}.png"
    with serving(sightline, "--map-tiles", tiles) as server:
        assert server.get("/v1/me").json["map_tiles"] == tiles
        assert (
            server.get("/").headers["Content-Security-Policy"].endswith(" https://tiles.test:8443")
        )
    assert sightline.run("serve", "--map-tiles", "https://a; script-src */").status == 2
