"""A camera that speaks HTTP: MJPEG, with or without a password, and any files that a test gives."""

import itertools
import ssl
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from camera_rig import HOST, challenge, is_signed


class Handler(BaseHTTPRequestHandler):
    """/open, /basic/USER and /digest/USER give the server's `pictures`, round and round."""

    def log_message(self, *_):
        pass

    def is_signed(self, scheme, user):
        given = self.headers.get("Authorization", "")
        signed = is_signed(given, scheme, user, self.server.users[user], f"GET:{self.path}")
        self.server.refusals[user] += bool(given) and not signed
        return signed

    def do_GET(self):
        self.server.requests[self.path] += 1
        kind, _, user = self.path[1:].partition("/")
        if self.path in self.server.files:
            self.answer(200, self.server.files[self.path])
        elif kind not in ("open", "basic", "digest"):
            self.answer(404)
        elif kind != "open" and not self.is_signed(kind, user):
            self.answer(401, WWW_Authenticate=challenge(kind))
        else:
            with suppress(OSError):
                self.send_pictures()

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def send_pictures(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=picture")
        self.end_headers()
        for number in itertools.takewhile(lambda _: self.server.is_on, itertools.count()):
            picture = self.server.pictures[number % len(self.server.pictures)]
            head = (
                f"--picture\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
            )
            self.wfile.write(head.encode() + picture + b"\r\n")
            time.sleep(0.2)


class WebCamera(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, pictures, users, certificate):
        super().__init__((HOST, 0), Handler)
        self.pictures, self.users, self.files = pictures, users, {}
        self.requests, self.refusals = Counter(), Counter()
        self.is_on = True
        self.scheme = "https" if certificate else "http"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    def handle_error(self, *_):
        """Clients that refuse the certificate, or leave, are expected."""

    def url(self, path, credentials="", host=HOST):
        signed = f"{credentials}@" if credentials else ""
        return f"{self.scheme}://{signed}{host}:{self.server_port}/{path}"


@contextmanager
def web_camera(pictures, users=None, certificate=None):
    with WebCamera(pictures, users, certificate) as camera:
        threading.Thread(target=camera.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield camera
        finally:
            camera.is_on = False
            camera.shutdown()
