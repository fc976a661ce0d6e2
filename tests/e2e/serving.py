"""Runs `sightline serve`, and calls it over HTTP.

    with serving(sightline, "--db", "site.db") as server:
        assert server.rows("SELECT 1") == [(1,)]
        assert server.get("/v1/me").json["role"] == "admin"

conftest.py has it as the fixtures `server`, new for each test, and `module_server`.
"""

import http.client
import json
import select
import signal
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from ssl import SSLContext
from subprocess import Popen
from urllib.parse import urlsplit

from program import HANG_SECONDS

LINES = {"Accept": "application/x-ndjson"}
ENDLESS = "SELECT count(*) FROM range(1e15::BIGINT) WHERE range % 7 = 9 - range % 2"


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.json["error"]


@dataclass
class Server:
    process: Popen
    url: str
    log_path: Path
    token: str | None = None
    tls: SSLContext | None = None

    @property
    def address(self):
        parts = urlsplit(self.url)
        return parts.hostname, parts.port

    @property
    def log(self):
        """Its standard error so far."""
        return self.log_path.read_text(errors="replace")

    def using(self, token):
        """The same server, called with this token."""
        return replace(self, token=token)

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(
                *self.address, timeout=HANG_SECONDS, context=self.tls
            )
        return http.client.HTTPConnection(*self.address, timeout=HANG_SECONDS)

    def send(self, method, path, body=None, headers=None):
        """Sends a request, and returns its connection. A dict or a list goes as JSON."""
        sent = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if isinstance(body, dict | list):
            body, sent["Content-Type"] = json.dumps(body), "application/json"
        connection = self.connect()
        body = body.encode() if isinstance(body, str) else body
        connection.request(method, path, body, sent | (headers or {}))
        return connection

    @contextmanager
    def open(self, method, path, body=None, headers=None):
        """The response, to be read as it comes, as with readline()."""
        connection = self.send(method, path, body, headers)
        try:
            with connection.getresponse() as response:
                yield response
        finally:
            connection.close()

    def request(self, method, path, body=None, headers=None):
        with self.open(method, path, body, headers) as response:
            return Reply(response.status, response.headers, response.read())

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, body, headers)

    def sql(self, text, **fields):
        """Runs statements, whatever comes of them."""
        return self.post("/v1/sql", {"sql": text} | fields)

    def rows(self, text, **fields):
        """The rows, as tuples, of statements that must succeed."""
        reply = self.sql(text, **fields)
        assert reply.status == 200, reply.text
        return [tuple(row) for result in reply.json["results"] for row in result["rows"]]

    def error(self, text, **fields):
        """The message of statements that must fail."""
        reply = self.sql(text, **fields)
        assert 400 <= reply.status < 500, reply.text
        return reply.error["message"]

    def stop(self, number=signal.SIGTERM):
        """Sends it a signal, and returns its exit status."""
        self.process.send_signal(number)
        return self.process.wait(HANG_SECONDS)


@contextmanager
def serving(sightline, *arguments, env=None, command="serve", **options):
    """A server on a free port. Unless the test has stopped it, it must stop cleanly at the end."""
    listen = () if "--listen" in arguments else ("--listen", "127.0.0.1:0")
    with (
        tempfile.NamedTemporaryFile(suffix=".log") as log,
        sightline.start(
            *command.split(), *listen, *arguments, env=env, stderr=log, **options
        ) as process,
    ):
        try:
            server = Server(process, "", Path(log.name))
            assert select.select([process.stdout], [], [], HANG_SECONDS)[0], server.log
            line = process.stdout.readline().decode()
            assert line.startswith("Listening on "), line + server.log
            server.url, mark, page = line.split()[2].partition("/#")
            server.page = mark + page
            yield server
            if process.returncode is None:
                assert server.stop() == 0, server.log
            assert "Sanitizer" not in server.log, server.log
            assert ": runtime error: " not in server.log, server.log
        finally:
            process.kill()


def callers(server):
    """The server as its admin, a writer and a reader call it."""
    made = server.rows(
        "CREATE TOKEN w ROLE writer; CREATE TOKEN r ROLE reader; CREATE TOKEN a ROLE admin"
    )
    writer, reader, admin = (server.using(token) for (token,) in made)
    return admin, writer, reader
