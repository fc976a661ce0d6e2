"""Live cameras on loopback: MediaMTX, fed by ffmpeg, and what can go wrong on the way from it.

with media_server(tmp_path) as media:
    media.publish(gate=make_clip(tmp_path / "a.mp4", LIVE_H264))
    server.rows(f"CREATE SOURCE gate FROM '{media.url('gate')}' WITH ({PATIENT})")

A test that needs no network is cheaper with FROM 'a.mp4' WITH (loop = true).
"""

import base64
import hashlib
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.client import parse_headers
from pathlib import Path
from urllib.request import parse_http_list, parse_keqv_list

import pytest

from live import until

HOST = "127.0.0.1"
LIVE_H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -g 5 -bf 0"
# A busy machine must not make a camera shed frames, or seem to have stalled.
PATIENT = "latency = '30 seconds', timeout = '30 seconds', look_ahead = 0"


def free_ports(count):
    """So many in a row, from an even one on, for both TCP and UDP."""
    while True:
        with socket.create_server((HOST, 0)) as probe:
            first = probe.getsockname()[1] & ~1
        with ExitStack() as held, suppress(OSError, OverflowError):
            for port in range(first, first + count):
                for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                    held.enter_context(socket.socket(type=kind)).bind((HOST, port))
            return list(range(first, first + count))


def mediamtx_path():
    ffmpeg = shutil.which(os.environ.get("FFMPEG", "ffmpeg"))
    found = shutil.which("mediamtx", path=Path(ffmpeg).parent) or shutil.which("mediamtx")
    return found or pytest.skip("needs mediamtx, beside $FFMPEG or on PATH")


def hashed(password):
    """As MediaMTX takes any password, though then only by basic authentication."""
    return "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()


class MediaServer:
    """Anyone may publish, and read any path but those that start with `locked`. `users` maps the
    names that may read those to their passwords. `settings` go into MediaMTX's own."""

    def __init__(self, folder, users=None, udp=False, hls=False, certificate=None, **settings):
        rtp, rtcp, self.port, self.hls_port, self.tls_port = free_ports(5)
        self.log_path = folder / f"mediamtx-{self.port}.log"
        self.settings_path = self.log_path.with_suffix(".yml")
        self.process = None
        self.publishers = []
        anyone = [{"action": "publish"}, {"action": "read", "path": "~^[^l]|^l[^o]"}]
        own = {
            **dict.fromkeys(
                ["api", "metrics", "pprof", "playback", "rtmp", "webrtc", "srt"], False
            ),
            "rtspAddress": f"{HOST}:{self.port}",
            "rtspTransports": ["tcp", "udp"] if udp else ["tcp"],
            "rtpAddress": f"{HOST}:{rtp}",
            "rtcpAddress": f"{HOST}:{rtcp}",
            "hls": hls,
            "hlsAddress": f"{HOST}:{self.hls_port}",
            "hlsVariant": "mpegts",
            "readTimeout": "120s",
            "writeTimeout": "120s",
            "authInternalUsers": [{"user": "any", "permissions": anyone}]
            + [
                {"user": user, "pass": password, "permissions": [{"action": "read"}]}
                for user, password in (users or {}).items()
            ],
            "paths": {"all_others": {}},
        }
        if certificate:
            cert, key = map(str, certificate)
            own |= {"rtspEncryption": "optional", "rtspsAddress": f"{HOST}:{self.tls_port}"}
            own |= {"rtspServerCert": cert, "rtspServerKey": key, "hlsEncryption": True}
            own |= {"hlsServerCert": cert, "hlsServerKey": key}
        self.settings_path.write_text(json.dumps(own | settings))

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def url(self, path, credentials=""):
        return f"rtsp://{credentials}{'@' * bool(credentials)}{HOST}:{self.port}/{path}"

    def spawn(self, *command):
        with self.log_path.open("ab") as log:
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.log_path.parent
            )

    def await_log(self, process, text, count):
        def has_come():
            assert process.poll() is None, self.log
            return self.log.count(text) >= count

        until(has_come)

    def start(self):
        self.log_path.write_text("")
        self.process = self.spawn(mediamtx_path(), self.settings_path)
        self.await_log(self.process, "[RTSP] listener opened", 1)

    def publish(self, *encoding, **clips):
        """Sends each clip, round and round, to the path that names it. Returns the one process that
        does so. `encoding` is ffmpeg's output options; without any, packets are copied."""
        command = [os.environ.get("FFMPEG", "ffmpeg"), "-v", "error"]
        for clip in clips.values():
            command += ["-re", "-readrate_initial_burst", "0.01", "-stream_loop", "-1", "-i", clip]
        for number, path in enumerate(clips):
            command += ["-map", str(number), *(encoding or ["-c", "copy"]), "-f", "rtsp"]
            command += ["-rtsp_transport", "tcp", self.url(path)]
        before = self.log.count("is publishing to")
        self.publishers.append(self.spawn(*command))
        self.await_log(self.publishers[-1], "is publishing to", before + len(clips))
        return self.publishers[-1]

    def stop(self):
        """Kills it and its publishers, as a power cut would. It can be started again."""
        for process in filter(None, [self.process, *self.publishers]):
            process.kill()
            process.wait()
        self.process, self.publishers = None, []


@contextmanager
def media_server(folder, **options):
    server = MediaServer(folder, **options)
    try:
        server.start()
        yield server
    finally:
        server.stop()


def in_background(function, *arguments):
    def run():
        with suppress(OSError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()


class Proxy:
    """Stands between one camera and the RTSP server on `port`. Set these at any time:

    refuses   new connections are closed at once
    stalls    nothing gets through, and connections stay open
    drops     so many of the next packets of video are lost, by TCP or UDP
    shift     is added to the stamps, in seconds
    wraps     the stamps are moved, so that they pass 32 bits a second later
    """

    def __init__(self, port):
        self.target = port
        self.listener = socket.create_server((HOST, 0))
        self.port = self.listener.getsockname()[1]
        self.refuses = self.stalls = self.wraps = False
        self.drops = self.shift = self.connections = 0
        self.last_stamp = None
        self.sockets = []
        in_background(self.accept)

    def url(self, path, credentials=""):
        return f"rtsp://{credentials}{'@' * bool(credentials)}{HOST}:{self.port}/{path}"

    def accept(self):
        while True:
            client, _ = self.listener.accept()
            self.connections += 1
            self.sockets.append(client)
            if self.refuses:
                client.close()
            else:
                in_background(self.serve, client)

    def serve(self, client):
        with client, socket.create_connection((HOST, self.target)) as server:
            self.sockets.append(server)
            relay = {}
            in_background(self.pass_requests, client, server, relay)
            with server.makefile("rb") as replies:
                while first := replies.read(1):
                    if first == b"$":
                        head = replies.read(3)
                        packet = replies.read(int.from_bytes(head[1:]))
                        packet = packet if head[0] % 2 else self.harm(packet)
                        message = packet and first + head + packet
                    else:
                        message = first + replies.readline()
                        for ours, theirs in relay.items():
                            message = message.replace(ours, theirs)
                    while self.stalls:
                        time.sleep(0.02)
                    client.sendall(message)

    def pass_requests(self, client, server, relay):
        while request := client.recv(65536):
            if asked := re.search(rb"client_port=(\d+)-\d+", request):
                ports = free_ports(2)
                for port, passes in zip(ports, [int(asked[1]), None], strict=True):
                    udp = socket.socket(type=socket.SOCK_DGRAM)
                    udp.bind((HOST, port))
                    self.sockets.append(udp)
                    in_background(self.pass_datagrams, udp, passes)
                ours = f"client_port={ports[0]}-{ports[1]}".encode()
                relay[ours] = asked[0]
                request = request.replace(asked[0], ours)
            server.sendall(request)
        server.shutdown(socket.SHUT_RDWR)

    def pass_datagrams(self, udp, port):
        while port and (datagram := udp.recv(65536)):
            if not self.stalls and (packet := self.harm(datagram)):
                udp.sendto(packet, (HOST, port))

    def harm(self, packet):
        if self.drops:
            self.drops -= 1
            return b""
        (stamp,) = struct.unpack_from("!I", packet, 4)
        if self.wraps:
            self.wraps, self.shift = False, (2**32 - stamp) / 90000 - 1
        if stamp != self.last_stamp:
            self.last_stamp, self.shifted = stamp, (stamp + round(self.shift * 90000)) % 2**32
        return packet[:4] + struct.pack("!I", self.shifted) + packet[8:]

    def cut(self):
        """Ends the connections that are open."""
        sockets, self.sockets = self.sockets, []
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stalls = False
        self.sockets.append(self.listener)
        self.cut()


def challenge(scheme):
    return f'{scheme.title()} realm="gate"' + ', nonce="n0nce"' * (scheme == "digest")


def is_signed(authorization, scheme, user, password, method_and_target):
    def md5(text):
        return hashlib.md5(text.encode()).hexdigest()

    given = authorization.partition(" ")[2]
    if scheme == "basic":
        return given == base64.b64encode(f"{user}:{password}".encode()).decode()
    field = parse_keqv_list(parse_http_list(given))
    expected = md5(f"{md5(f'{user}:gate:{password}')}:n0nce:{md5(method_and_target)}")
    return (field.get("username"), field.get("response")) == (user, expected)


class Doorman(Proxy):
    """Passes on only the requests that are signed. MediaMTX takes no password with a colon."""

    def __init__(self, port, scheme, user, password):
        self.scheme, self.account = scheme, (user, password)
        super().__init__(port)

    def pass_requests(self, client, server, _relay):
        with client.makefile("rb") as requests:
            while first := requests.read(1):
                if first == b"$":
                    requests.read(int.from_bytes(requests.read(3)[1:]))
                    continue
                start = first + requests.readline()
                headers = parse_headers(requests)
                signed = ":".join(start.decode().split()[:2])
                if is_signed(headers.get("Authorization", ""), self.scheme, *self.account, signed):
                    del headers["Authorization"]
                    server.sendall(start + rtsp_headers(headers))
                else:
                    refusal = {"CSeq": headers["CSeq"], "WWW-Authenticate": challenge(self.scheme)}
                    client.sendall(b"RTSP/1.0 401 Unauthorized\r\n" + rtsp_headers(refusal))
        server.shutdown(socket.SHUT_RDWR)


def rtsp_headers(headers):
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode() + b"\r\n"


def literal(value):
    return "'" + str(value).replace("'", "''") + "'"


class Group:
    """A source of many cameras in a server. Each is given as its URL, or as a dict of columns."""

    def __init__(self, server, name, cameras, options=PATIENT):
        self.server, self.name = server, name
        rows = [
            {"camera": camera} | (row if isinstance(row, dict) else {"url": row})
            for camera, row in cameras.items()
        ]
        query = " UNION ALL BY NAME ".join(
            "SELECT " + ", ".join(f'{literal(value)} AS "{key}"' for key, value in row.items())
            for row in rows
        )
        server.rows(f"CREATE SOURCE {name} FROM ({query}) WITH ({options})")

    def status(self, camera):
        cameras = self.server.get("/v1/cameras").json["cameras"]
        return next(each for each in cameras if each["camera"] == camera)

    def select(self, columns, suffix, camera, rest=""):
        where = f"WHERE camera = {literal(camera)} {rest}"
        return self.server.rows(f"SELECT {columns} FROM {self.name}{suffix} {where}")

    def gaps(self, camera, rest=""):
        """The reason and the detail of each gap that has ended."""
        return self.select("reason, detail", "_gaps", camera, f"AND end_ts NOTNULL {rest}")

    def await_rows(self, camera, rest="", suffix="", count=3):
        def has_them():
            time.sleep(0.1)
            return self.select("count(*)", suffix, camera, rest)[0][0] >= count

        try:
            until(has_them)
        except AssertionError:
            pytest.fail(f"no such rows came: {self.status(camera)}, {self.gaps(camera)}")

    def await_trouble(self, camera, text):
        """The camera's status once its trouble has that text."""
        seen = []

        def has_it():
            seen[:] = [self.status(camera)]
            return text in (seen[0]["trouble"] or "") or time.sleep(0.1)

        try:
            until(has_it)
        except AssertionError:
            pytest.fail(f"it never had that trouble: {seen}")
        return seen[0]

    def check_history(self):
        """What holds for any live source, whatever befell it."""
        name = self.name
        broken = self.server.rows(f"""
            WITH steps AS (
              SELECT camera, frame, ts, lag(frame) OVER w AS last_frame, lag(ts) OVER w AS last_ts
              FROM {name}_frames WINDOW w AS (PARTITION BY camera ORDER BY frame))
            SELECT 'a frame repeats, or time goes back', camera FROM steps
            WHERE frame = last_frame OR ts <= last_ts
            UNION ALL SELECT 'frames are missing, and no gap says so', camera FROM steps s
            WHERE (ts - last_ts > INTERVAL 5 SECOND OR frame > last_frame + 1) AND NOT EXISTS (
              FROM {name}_gaps g WHERE g.camera = s.camera AND g.start_ts = s.last_ts)
            UNION ALL SELECT 'a frame is in a gap', camera FROM {name}_gaps g
            JOIN {name}_frames f USING (camera)
            WHERE f.ts > start_ts AND f.ts < coalesce(end_ts, g.ts)
            UNION ALL SELECT 'a track id repeats', camera FROM {name}_tracks
            GROUP BY camera, track_id HAVING count(*) > 1
            UNION ALL SELECT 'a track is not the sum of its rows', camera FROM {name}_tracks t
            WHERE (frames, start_ts, end_ts, first_frame, last_frame) IS DISTINCT FROM (
              SELECT (count(*), min(ts), max(ts), min(frame), max(frame)) FROM {name} r
              WHERE r.camera = t.camera AND r.track_id = t.track_id)
            UNION ALL SELECT reason, row FROM sightline.rejected""")
        assert broken == []
