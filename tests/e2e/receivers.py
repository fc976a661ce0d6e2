"""Receivers on loopback for sinks to write to."""

import contextlib
import http.server
import json
import socket
import socketserver
import struct
import threading
import time
from collections import namedtuple
from dataclasses import dataclass

ID = "sightline_id"
Shown = namedtuple("Shown", "name state input delivered waiting url trouble")


def shown(running, name="k"):
    """A sink's row of SHOW SINKS, with "" for no trouble."""
    row = next(Shown(*row) for row in running.rows("SHOW SINKS") if row[0] == name)
    return row._replace(trouble=row.trouble or "")


class Receiver:
    """Holds a port from the start, so that it refuses connections until it is started."""

    def __init__(self, server):
        self.server = server
        server.daemon_threads = True
        server.server_bind()
        self.port = server.server_address[1]
        self.thread = None
        self.gate = threading.Event()  # nothing is taken while it is clear
        self.gate.set()

    def start(self):
        self.server.server_activate()
        self.thread = threading.Thread(target=self.server.serve_forever, args=(0.02,))
        self.thread.start()
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.gate.set()
        if self.thread:
            self.server.shutdown()
            self.thread.join()
        self.server.server_close()


class LineReceiver(Receiver):
    """Keeps the lines of each TCP connection. It cuts off the first after `reset_after` lines."""

    def __init__(self, ack=False, reset_after=None):
        receiver = self
        self.connections = []
        self.sockets = []

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                lines = []
                limit = None if receiver.connections else reset_after
                receiver.sockets.append(self.connection)
                receiver.connections.append(lines)
                receiver.gate.wait()
                with contextlib.suppress(ConnectionError):
                    while len(lines) != limit and (line := self.rfile.readline()).endswith(b"\n"):
                        lines.append(line.decode())
                        if ack:
                            self.wfile.write(b"%d\n" % len(lines))
                if len(lines) == limit:
                    linger = struct.pack("ii", 1, 0)
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                    self.connection.close()

        super().__init__(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler, False))
        self.url = f"tcp://127.0.0.1:{self.port}"

    @property
    def lines(self):
        return [line for lines in list(self.connections) for line in list(lines)]

    @property
    def rows(self):
        return [json.loads(line) for line in self.lines]

    @property
    def ids(self):
        return [row[ID] for row in self.rows]


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes
    status: int
    time: float

    @property
    def ids(self):
        return [row[ID] for row in json.loads(self.body)]


class WebReceiver(Receiver):
    """`answer(number, body)` gives the status and headers for each request."""

    def __init__(self, answer=lambda number, body: (200, {})):
        receiver = self
        self.requests = []

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status, headers = answer(len(receiver.requests), body)
                request = Request(self.path, dict(self.headers), body, status, time.monotonic())
                receiver.requests.append(request)
                receiver.gate.wait()
                with contextlib.suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in (headers | {"Content-Length": "0"}).items():
                        self.send_header(name, value)
                    self.end_headers()

            def handle(self):
                with contextlib.suppress(ConnectionError):
                    super().handle()

            def log_message(self, *_):
                pass

        super().__init__(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler, False))
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def ids(self):
        """Of the rows that it accepted."""
        return [id for r in list(self.requests) if r.status == 200 for id in r.ids]
