"""The programs of the soak, each of which can be killed and started again."""

import http.client
import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Harness, find_program
from measure import BenchError
from session import free_port

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120
# What a client sees of a server that is down, or dies as it answers.
BROKEN = (OSError, http.client.HTTPException)


class Restartable:
    def __init__(self, name: str, command: Sequence[str | Path], folder: Path) -> None:
        self.name, self.command, self.folder = name, command, folder
        self.log = folder / f"{name}.log"
        self.process: subprocess.Popen[bytes] | None = None
        self.kills = 0

    @property
    def runs(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def spawn(self, **options: Any) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(self.command, cwd=self.folder, **streams | options)
        return self.process

    def start(self) -> None:
        self.spawn()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process = None


def media_server(harness: Harness, folder: Path) -> tuple[Restartable, str]:
    """MediaMTX, and the start of its cameras' URLs."""
    address = f"{HOST}:{free_port()}"
    others = ["api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"]
    settings = {"rtspAddress": address, "rtspTransports": ["tcp"], "paths": {"all_others": {}}}
    (folder / "mediamtx.yml").write_text(json.dumps(dict.fromkeys(others, False) | settings))
    program = find_program("MEDIAMTX", str(Path(harness.ffmpeg).with_name("mediamtx")))
    return Restartable("mediamtx", [program], folder), f"rtsp://{address}"


def publisher(harness: Harness, clip: Path, url: str, folder: Path) -> Restartable:
    output = f"-c copy -f rtsp -rtsp_transport tcp {url}".split()
    command = harness.ffmpeg_command("-re", "-stream_loop", "-1", "-i", clip, *output)
    return Restartable(url.rpartition("/")[2], command, folder)


@dataclass(frozen=True)
class Usage:
    memory_mb: float
    threads: int
    descriptors: int
    database_mb: float
    recordings_mb: float
    cpu_seconds: float


def megabytes(paths: Iterator[Path]) -> float:
    total = 0
    for path in paths:
        try:
            total += path.stat().st_size
        except FileNotFoundError:
            continue
    return total / 1e6


class Server(Restartable):
    """`sightline serve`, which applies the deploy file at each start."""

    def __init__(self, harness: Harness, name: str, folder: Path, deploy: Path) -> None:
        folder.mkdir()
        flags = ["--db", "site.db", "--listen", f"{HOST}:0", "--deploy", str(deploy)]
        super().__init__(name, [harness.sightline, "serve", *flags], folder)
        self.variables = {"SIGHTLINE_MODEL": str(harness.data.model)}
        self.variables["SIGHTLINE_CACHE_DIR"] = str(folder / "cache")
        self.port: int | None = None
        self.start_seconds: list[float] = []

    def start(self) -> None:
        began = time.monotonic()
        process = self.spawn(stdout=subprocess.PIPE, env=os.environ | self.variables)
        line = process.stdout.readline().decode() if process.stdout else ""
        if not line.startswith("Listening on "):
            raise BenchError(
                f"the {self.name} server did not start:\n{self.log.read_text()[-2000:]}"
            )
        self.port = int(line.rpartition(":")[2])
        self.start_seconds.append(time.monotonic() - began)

    def kill(self) -> None:
        self.port = None
        super().kill()

    def stop(self) -> float:
        """Gives the seconds that it took."""
        assert self.process
        began, self.port = time.monotonic(), None
        self.process.terminate()
        if self.process.wait(PATIENCE_SECONDS) != 0:
            raise BenchError(f"the {self.name} server ended with {self.process.returncode}")
        return time.monotonic() - began

    @contextmanager
    def open(
        self, path: str, body: object = None, headers: dict[str, str] | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        """With a body, a POST."""
        port = self.port
        if port is None:
            raise ConnectionRefusedError
        connection = http.client.HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)
        try:
            sent = {"Content-Type": "application/json"} | (headers or {})
            content = None if body is None else json.dumps(body)
            connection.request("POST" if content else "GET", path, content, sent)
            with connection.getresponse() as response:
                yield response
        finally:
            connection.close()

    def rows(self, sql: str) -> list[list[Any]]:
        with self.open("/v1/sql", {"sql": sql, "max_rows": 1_000_000}) as response:
            answer = json.loads(response.read())
        if "error" in answer:
            raise BenchError(f"{sql[:300]}\n{answer['error']['message']}")
        return [row for result in answer["results"] for row in result["rows"]]

    def usage(self) -> Usage:
        assert self.process
        own = Path(f"/proc/{self.process.pid}")
        status = dict(line.split(":", 1) for line in (own / "status").read_text().splitlines())
        ticks = (own / "stat").read_text().rpartition(")")[2].split()[11:13]
        return Usage(
            int(status["VmRSS"].split()[0]) * 1024 / 1e6,
            int(status["Threads"]),
            len(list((own / "fd").iterdir())),
            megabytes(self.folder.glob("site.db*")),
            megabytes(self.folder.glob("recordings/**/*")),
            sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
        )
