"""Who may call the server: tokens, cookies, addresses and TLS."""

import json
import select
import signal
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from live import until
from program import HANG_SECONDS
from serving import ENDLESS, LINES, callers, serving

DESCRIPTION = json.loads((Path(__file__).parents[2] / "src/server/openapi.json").read_text())
ROLES = ["anyone", "reader", "writer", "admin"]


def make_token(server, name, role):
    return server.rows(f"CREATE TOKEN {name} ROLE {role}")[0][0]


@pytest.fixture(scope="module")
def admin(module_sightline):
    with serving(module_sightline, "--db", "site.db", "--max-queries", "1") as server:
        yield server.using(make_token(server, "boss", "admin"))


@pytest.fixture(scope="module")
def reader(admin):
    return admin.using(make_token(admin, "viewer", "reader"))


@pytest.fixture(scope="module")
def writer(admin):
    admin.rows("CREATE SOURCE quiet (ts INT)")
    return admin.using(make_token(admin, "feeder", "writer"))


def log_in(server, token):
    reply = server.using(None).post("/v1/login", {"token": token})
    return {"Cookie": reply.headers["Set-Cookie"].split(";")[0]}


def test_each_route_needs_the_role_that_is_described(admin, reader, writer):
    for rank, caller in enumerate([admin.using(None), reader, writer]):
        for path, operations in DESCRIPTION["paths"].items():
            for method, operation in operations.items():
                reply = caller.request(method.upper(), path.replace("{", "").replace("}", ""))
                if rank < ROLES.index(operation["x-role"]):
                    assert reply.status == (403 if rank else 401), path
                else:
                    assert reply.status not in (401, 403, 405), path


def test_sql_runs_with_the_tokens_role(reader):
    assert reader.get("/v1/me").json["role"] == "reader"
    assert reader.rows("SELECT 1") == [(1,)]
    assert reader.sql("CREATE TABLE t (a INT)").status == 403
    assert reader.sql("SELECT 1", timeout_seconds=601).status == 403
    me = reader.using(None).get("/v1/me").json
    assert (me["role"], me["needs_token"], me["version"]) == (None, True, None)


def test_a_cookie_stands_for_a_token_until_it_signs_out(reader):
    browser = reader.using(None)
    header = browser.post("/v1/login", {"token": reader.token}).headers["Set-Cookie"]
    assert header.endswith("; HttpOnly; SameSite=Strict")
    assert reader.token not in header
    cookie, other = log_in(reader, reader.token), log_in(reader, reader.token)
    assert browser.post("/v1/sql", {"sql": "SELECT 1"}, cookie).status == 200
    assert "Max-Age=0" in browser.post("/v1/logout", None, cookie).headers["Set-Cookie"]
    assert browser.post("/v1/sql", {"sql": "SELECT 1"}, cookie).status == 401
    assert browser.get("/v1/me", other).json["role"] == "reader"


@pytest.mark.usefixtures("writer")
def test_a_dropped_token_ends_its_cookies_and_streams(admin):
    leaver = admin.using(make_token(admin, "leaver", "writer"))
    cookie, browser = log_in(admin, leaver.token), admin.using(None)
    with (
        leaver.open("POST", "/v1/sql", {"sql": "FROM quiet EMIT CHANGES"}, LINES) as live,
        leaver.open("POST", "/v1/sessions", {}, LINES) as held,
        browser.open("GET", "/v1/streams/quiet/events", None, cookie) as events,
    ):
        assert (live.status, held.status, events.status) == (200, 200, 200)
        admin.rows("DROP TOKEN leaver")
        assert browser.get("/v1/health", cookie).status == 401
        assert leaver.sql("SELECT 1").status == 401
        assert b"token has ended" in live.read()
        held.read()
        events.read()


def test_sessions_and_queries_belong_to_their_token(admin, reader, writer):
    session = writer.post("/v1/sessions", {}).json["session"]
    assert reader.sql("SELECT 1", session=session).status == 404
    assert reader.request("DELETE", f"/v1/sessions/{session}").status == 404
    body = {"sql": "FROM quiet EMIT CHANGES", "id": "q", "session": session}
    with writer.open("POST", "/v1/sql", body, LINES) as live:
        assert reader.request("DELETE", "/v1/queries/q").status == 404
        assert admin.request("DELETE", "/v1/queries/q").status == 204
        assert b'"cancelled"' in live.read()


def test_sessions_are_bounded(admin):
    greedy = admin.using(make_token(admin, "greedy", "reader"))
    assert [greedy.post("/v1/sessions", {}).status for _ in range(17)] == [200] * 16 + [429]
    assert admin.post("/v1/sessions", {}).status == 200


def test_past_a_short_queue_queries_are_refused_but_an_admins(admin, reader):
    hog = {"sql": f"SELECT 1; {ENDLESS}", "id": "hog", "timeout_seconds": 0}
    with (
        ThreadPoolExecutor(12) as pool,
        reader.open("POST", "/v1/sql", hog, LINES),
    ):
        waiting = [pool.submit(reader.sql, "SELECT 1") for _ in range(12)]
        until(lambda: sum(one.done() for one in waiting) >= 4)
        assert admin.rows("SELECT 2") == [(2,)]
        assert reader.request("DELETE", "/v1/queries/hog").status == 204
        refused = [one.result() for one in waiting if one.result().status != 200]
    assert len(refused) >= 4
    assert {(r.status, r.error["code"], r.headers["Retry-After"]) for r in refused} == {
        (503, "busy", "1")
    }


def test_one_token_leaves_places_to_others(sightline):
    with serving(sightline, "--max-queries", "4") as server, ExitStack() as stack:
        _, hog, other = callers(server)
        unread = {"sql": "FROM range(1e15::BIGINT)", "timeout_seconds": 0}
        for _ in range(3):
            assert stack.enter_context(hog.open("POST", "/v1/sql", unread, LINES)).status == 200
        more = [
            stack.enter_context(closing(hog.send("POST", "/v1/sql", {"sql": "SELECT 1"})))
            for _ in range(25)
        ]
        answered = select.select([one.sock for one in more], [], [], HANG_SECONDS)[0]
        assert next(one for one in more if one.sock in answered).getresponse().status == 503
        assert other.rows("SELECT 2") == [(2,)]


def test_a_client_that_reads_nothing_loses_its_turn_at_its_limit(reader, writer):
    unread = {"sql": "FROM range(1e15::BIGINT)", "timeout_seconds": 1}
    with closing(reader.send("POST", "/v1/sql", unread, LINES)) as connection:
        response = connection.getresponse()
        until(lambda: writer.sql("SELECT 1").status == 200)
        assert "time limit" in json.loads(response.read().splitlines()[-1])["error"]["message"]


def test_wrong_tokens_are_slowed_and_lock_nobody_out(admin, reader):
    wrong = "slt_" + "0" * 64
    for _ in range(6):
        assert admin.using(wrong).sql("SELECT 1").headers["WWW-Authenticate"].startswith("Bearer")
        assert admin.using(None).post("/v1/login", {"token": wrong}).status == 401
    until(lambda: admin.using(wrong).get("/v1/me") and "wrong tokens keep coming" in admin.log)
    assert reader.rows("SELECT 1") == [(1,)]
    assert "slt_" not in admin.log


def test_dropping_the_last_token_does_not_open_the_server(server, sightline):
    token = make_token(server, "only_one", "admin")
    server.using(token).post("/v1/sql", {"sql": "DROP TOKEN only_one"})
    assert server.sql("SELECT 1").status == 401
    assert server.using(token).sql("SELECT 1").status == 401
    ((token,),) = sightline.rows("CREATE TOKEN again ROLE admin", "--db", "site.db")
    assert server.using(token).rows("SELECT 1") == [(1,)]


def test_another_address_needs_tokens_and_tls(sightline):
    def refusal(*arguments):
        result = sightline.run("serve", "--db", "site.db", *arguments)
        assert (result.status, result.stdout) == (1, "")
        return result.stderr

    assert "CREATE TOKEN" in refusal("--listen", "0.0.0.0:0")
    assert "CREATE TOKEN" in refusal("--listen", "127.0.0.1:0", "--behind-tls-proxy")
    sightline.rows("CREATE TOKEN me ROLE admin", "--db", "site.db")
    assert "--tls-cert" in refusal("--listen", "0.0.0.0:0")
    assert "HOST:PORT" in refusal("--listen", "8470")


def test_behind_a_proxy(sightline):
    ((token,),) = sightline.rows("CREATE TOKEN me ROLE admin", "--db", "site.db")
    flags = ("--db", "site.db", "--behind-tls-proxy", "--allow-host", "a.test,b.test")
    with serving(sightline, *flags) as server:
        page = {"Host": "b.test", "Origin": "https://b.test"}
        assert "; Secure" in server.post("/v1/login", {"token": token}, page).headers["Set-Cookie"]
        assert server.get("/health", {"Host": "c.test"}).status == 403
        assert server.get("/health", page | {"Origin": "http://b.test"}).status == 403


def make_certificate(folder, name):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
    files = f"-out {name}.crt -keyout {name}.key"
    subprocess.run(
        f"{command} {names} {files}".split(), cwd=folder, check=True, capture_output=True
    )
    return ssl.create_default_context(cafile=folder / f"{name}.crt")


def test_tls(sightline, tmp_path):
    first, second = make_certificate(tmp_path, "site"), make_certificate(tmp_path, "next")
    ((token,),) = sightline.rows("CREATE TOKEN me ROLE reader", "--db", "site.db")
    flags = ("--db", "site.db", "--tls-cert", "site.crt", "--tls-key", "site.key")
    with serving(sightline, *flags) as server, ExitStack() as stack:
        server.tls, server.token = first, token
        assert server.url.startswith("https://")
        assert "; Secure" in server.post("/v1/login", {"token": token}).headers["Set-Cookie"]
        remote, env = ("--server", server.url), {"SIGHTLINE_TOKEN": token}
        assert sightline.rows("SELECT 1", *remote, "--tls-ca", "site.crt", env=env) == [(1,)]
        assert "certificate" in sightline.error("SELECT 1", *remote, env=env)
        assert "SIGHTLINE_TOKEN" in sightline.error("SELECT 1", *remote, "--tls-ca", "site.crt")

        def shakes_hands(version):
            command = ["openssl", "s_client", "-connect", "{}:{}".format(*server.address), version]
            command += ["-cipher", "DEFAULT:@SECLEVEL=0"]
            return subprocess.run(command, input=b"", capture_output=True).returncode == 0

        assert [shakes_hands(v) for v in ("-tls1_1", "-tls1_2", "-tls1_3")] == [False, True, True]

        held = stack.enter_context(server.open("POST", "/v1/sessions", {}, LINES))
        (tmp_path / "next.crt").replace(tmp_path / "site.crt")
        server.process.send_signal(signal.SIGHUP)
        until(lambda: "the old certificate stays" in server.log)
        assert server.rows("SELECT 1") == [(1,)]
        (tmp_path / "next.key").replace(tmp_path / "site.key")
        server.process.send_signal(signal.SIGHUP)
        until(lambda: "read the certificate again" in server.log)
        server.tls = second
        assert server.rows("SELECT 1", session=json.loads(held.readline())["session"]) == [(1,)]


@pytest.mark.parametrize(
    ("certificate", "key", "message"),
    [
        ("none.crt", "a.key", "cannot read --tls-cert 'none.crt': No such file"),
        ("a.key", "a.key", "--tls-cert 'a.key' is not a certificate"),
        ("a.crt", "a.crt", "--tls-key 'a.crt' is not a private key"),
        ("a.crt", "b.key", "--tls-key 'b.key' is not the key of"),
    ],
)
def test_bad_tls_files_are_named(sightline, tmp_path, certificate, key, message):
    make_certificate(tmp_path, "a")
    make_certificate(tmp_path, "b")
    flags = ("--listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key)
    result = sightline.run("serve", *flags)
    assert result.status == 1
    assert message in result.stderr
