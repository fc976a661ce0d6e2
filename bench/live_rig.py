"""Real RTSP cameras on loopback, and a Sightline server to watch them."""

import json
import os
import socket
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from harness import Harness, find_program, sql_string
from line_truth import Line
from measure import BenchError
from session import free_port

HOST = "127.0.0.1"
CORES = 2
PATIENCE_SECONDS = 60

Process = subprocess.Popen[bytes]


def cpu_seconds(processes: Sequence[Process]) -> float:
    stats = (Path(f"/proc/{each.pid}/stat").read_text().rpartition(")")[2] for each in processes)
    return sum(sum(map(int, stat.split()[11:13])) for stat in stats) / os.sysconf("SC_CLK_TCK")


def resident_mb(processes: Sequence[Process]) -> float:
    pages = sum(int(Path(f"/proc/{each.pid}/statm").read_text().split()[1]) for each in processes)
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def on_two_cores(command: Sequence[str | Path]) -> list[str | Path]:
    cores = sorted(os.sched_getaffinity(0))[:CORES]
    return ["taskset", "-c", ",".join(map(str, cores)), *command]


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(0.05)


@contextmanager
def running(command: Sequence[str | Path], **options: Any) -> Iterator[Process]:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Cameras:
    """MediaMTX, and an ffmpeg for each clip, which copies its packets there in real time."""

    def __init__(self, harness: Harness, folder: Path, stack: ExitStack) -> None:
        self.harness, self.stack = harness, stack
        self.port = free_port()
        self.log = folder / "mediamtx.log"
        others = ["api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"]
        settings = dict.fromkeys(others, False) | {
            "rtspAddress": f"{HOST}:{self.port}",
            "rtspTransports": ["tcp"],
            "paths": {"all_others": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        program = find_program("MEDIAMTX", str(Path(harness.ffmpeg).with_name("mediamtx")))
        log = stack.enter_context(self.log.open("wb"))
        self.processes = [stack.enter_context(running([program], cwd=folder, stdout=log))]
        wait_for("MediaMTX", lambda: "listener opened" in self.log.read_text())

    def publish(self, name: str, clip: Path, port: int | None = None) -> str:
        """Gives the camera's URL. `port` is that of a relay to send through."""
        pace = ["-re", "-readrate_initial_burst", "0.01", "-stream_loop", "-1"]
        output = f"-c copy -f rtsp -rtsp_transport tcp rtsp://{HOST}:{port or self.port}/{name}"
        command = self.harness.ffmpeg_command(*pace, "-i", clip, *output.split())
        self.processes.append(self.stack.enter_context(running(command)))
        wait_for(name, lambda: f"is publishing to path '{name}'" in self.log.read_text())
        return f"rtsp://{HOST}:{self.port}/{name}"


class Relay:
    """Passes one publisher on to MediaMTX, and notes when it sent the end of each frame."""

    def __init__(self, cameras: Cameras) -> None:
        self.sent: list[float] = []
        self.listener = cameras.stack.enter_context(socket.create_server((HOST, 0)))
        self.port: int = self.listener.getsockname()[1]
        threading.Thread(target=self._pass_on, args=[cameras.port], daemon=True).start()

    def _pass_on(self, port: int) -> None:
        with (
            suppress(OSError, IndexError),
            self.listener.accept()[0] as publisher,
            socket.create_connection((HOST, port)) as server,
            publisher.makefile("rb") as data,
        ):
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_back, args=[server, publisher], daemon=True).start()
            while message := data.read(1):
                if message != b"$":
                    server.sendall(message + data.readline())
                    continue
                head = data.read(3)
                packet = data.read(int.from_bytes(head[1:]))
                if head[0] == 0 and packet[1] & 0x80:  # RTP, with its marker
                    self.sent.append(time.time())
                server.sendall(message + head + packet)

    @staticmethod
    def _pass_back(server: socket.socket, publisher: socket.socket) -> None:
        with suppress(OSError):
            while reply := server.recv(65536):
                publisher.sendall(reply)


@contextmanager
def cameras(harness: Harness) -> Iterator[Cameras]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield Cameras(harness, Path(folder), stack)


class Server:
    def __init__(self, process: Process) -> None:
        assert process.stdout
        self.process = process
        line = process.stdout.readline().decode()
        if not line.startswith("Listening on "):
            raise BenchError("the server did not start")
        self.url = line.split()[-1]
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def rows(self, sql: str) -> list[dict[str, Any]]:
        """Of the last statement that gives any."""
        body = json.dumps({"sql": sql, "max_rows": 1_000_000}).encode()
        headers = {"Content-Type": "application/json"}
        try:
            with self.opener.open(urllib.request.Request(f"{self.url}/v1/sql", body, headers)) as r:
                results = json.load(r)["results"]
        except urllib.error.HTTPError as error:
            raise BenchError(f"{sql[:200]}\n{error.read().decode()}") from None
        names = [column["name"] for column in results[-1]["columns"]] if results else []
        return [dict(zip(names, row, strict=True)) for row in results[-1]["rows"]] if names else []

    def add_cameras(self, source: str, urls: Sequence[str], options: str = "") -> None:
        rows = ", ".join(f"({sql_string(url)}, '{source}{n}')" for n, url in enumerate(urls))
        self.rows(
            f"CREATE SOURCE {source} FROM (SELECT * FROM (VALUES {rows}) cameras (url, camera))"
            + (f" WITH ({options})" if options else "")
        )

    def subscribe(self, view: str) -> list[tuple[float, dict[str, Any]]]:
        """A list that grows by each row, with the time at which it came."""
        events: list[tuple[float, dict[str, Any]]] = []
        response = self.opener.open(f"{self.url}/v1/streams/{view}/events")

        def read() -> None:
            with response, suppress(Exception):  # it ends when the server is killed
                for line in response:
                    if line.startswith(b"data: "):
                        events.append((time.time(), json.loads(line[6:])))

        threading.Thread(target=read, daemon=True).start()
        return events


@contextmanager
def serving(harness: Harness) -> Iterator[Server]:
    """With its database in a file, so that commits cost what they do in use."""
    with tempfile.TemporaryDirectory(dir=harness.folder) as folder:
        options = ["--db", f"{folder}/site.db", "--listen", f"{HOST}:0", "--threads", str(CORES)]
        variables = os.environ | {"SIGHTLINE_MODEL": str(harness.data.model)}
        command = on_two_cores([harness.sightline, "serve", *options])
        with running(command, env=variables, stdout=subprocess.PIPE) as process:
            yield Server(process)


def zones_sql(lines: Sequence[Line]) -> str:
    return "".join(f"CREATE ZONE l{n} AS '{line.wkt}';" for n, line in enumerate(lines))
