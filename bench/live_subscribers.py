"""120 cameras replay PETS09's true tracks in real time, to 1,000 subscribers of server-sent events;
once with all of them reading, and once with one that has stalled.

The client is one thread that only notes what each socket gave and when; all is parsed afterwards.
A row's delay runs from its own time on the replay's clock. That clock is read off the quickest of
some early rows on the idle server, so the delays leave out that row's few milliseconds.
"""

import argparse
import json
import os
import re
import resource
import select
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataset import REPOSITORY, Dataset, add_data_option
from harness import sql_string
from measure import BenchError
from results import Verdict, markdown_table, verdict_table

SIGHTLINE = os.environ.get("SIGHTLINE", str(REPOSITORY / "build" / "sightline"))
FRAMES, FPS = 795, 10
CLOCK_SECONDS = 1  # of the early rows
CUT_OFF_SECONDS = 15  # three times --request-timeout
FULL_AT = (0.7, 0.9)  # of that time, when the stalled socket must be full
PATIENCE_SECONDS = 30
QUIET_SECONDS = 2  # after which no more is taken to come
UNNOTICED_MS = 20  # a stalled subscriber delays the others if their p99 grows by this, and a fifth
EVENT = re.compile(rb"^id: (\d+-(\d+))\ndata: [^\n]*\n\n", re.MULTILINE)

# Each camera starts at another place in the clip, and at another moment within a frame's time.
TRACKS = """COPY (
    WITH truth AS (FROM read_csv({truth}, names = ['f', 'id', 'x', 'y', 'w', 'h']))
    SELECT 'c' || c AS camera, n + 1 AS frame, id + 100 * ((n + 53 * c) // {frames}) AS track_id,
           make_timestamp((1e6 * ({lead} + (n + c / {cameras}) / {fps}))::BIGINT) AS ts,
           'person' AS label, {{x: x, y: y, w: w, h: h}} AS box
    FROM range({cameras}) cameras(c), range({seconds} * {fps}) frames(n)
    JOIN truth ON f = (n + 53 * c) % {frames} + 1
    UNION ALL
    SELECT 'clock', n + 1, NULL, make_timestamp(n * 50000), 'person', NULL
    FROM range({clock} * 20) frames(n)
) TO {path}"""
VIEWS = """
    CREATE MATERIALIZED VIEW entries AS FROM crossings(cameras_in, 'middle');
    CREATE MATERIALIZED VIEW counts AS
      SELECT camera, window_end AS ts, count(DISTINCT track_id) AS people
      FROM tumble(cameras_in, ts, INTERVAL 1 SECOND) GROUP BY ALL"""
SOURCE = "cameras_in"


class Server:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdout
        self.pid = process.pid
        line = process.stdout.readline()
        if not line.startswith("Listening on "):
            raise BenchError("the server did not start")
        self.url = line.split()[2]
        self.port = int(self.url.rpartition(":")[2])
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def rows(self, sql: str) -> list[list[Any]]:
        body = json.dumps({"sql": sql, "max_rows": 1_000_000}).encode()
        headers = {"Content-Type": "application/json"}
        try:
            with self.opener.open(urllib.request.Request(f"{self.url}/v1/sql", body, headers)) as r:
                return [row for result in json.load(r)["results"] for row in result["rows"]]
        except urllib.error.HTTPError as error:
            raise BenchError(error.read().decode()) from None

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def serving(folder: str) -> Iterator[Server]:
    command = [SIGHTLINE, "serve", "--db", f"{folder}/site.db", "--listen", "127.0.0.1:0"]
    command += ["--request-timeout", str(CUT_OFF_SECONDS / 3)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


@dataclass
class Subscriber:
    stream: str
    camera: str | None = None
    pieces: list[bytes] = field(default_factory=list)
    times: list[float] = field(default_factory=list)

    def connect(self, server: Server, after: str = "0", small: bool = False) -> None:
        """By HTTP/1.0, whose bodies are not in chunks."""
        self.socket = socket.socket()
        if small:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self.socket.connect(("127.0.0.1", server.port))
        query = f"after={after}" + (f"&where.camera={self.camera}" if self.camera else "")
        head = f"GET /v1/streams/{self.stream}/events?{query} HTTP/1.0\r\n"
        self.socket.sendall(f"{head}Host: 127.0.0.1:{server.port}\r\n\r\n".encode())

    def events(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The number of each row, and when its last byte came."""
        found = [(int(one[2]), one.end()) for one in EVENT.finditer(b"".join(self.pieces))]
        numbers, ends = np.array(found, dtype=np.int64).reshape(-1, 2).T
        pieces = np.searchsorted(np.cumsum([len(piece) for piece in self.pieces]), ends)
        return numbers, np.array(self.times)[pieces]


def listen(subscribers: Sequence[Subscriber], until: float, quiet_seconds: float = 0) -> None:
    """Until that time has come, and nothing has for `quiet_seconds`."""
    by_socket = {one.socket.fileno(): one for one in subscribers}
    with select.epoll() as poll:
        for descriptor in by_socket:
            poll.register(descriptor, select.EPOLLIN)
        heard = time.monotonic()
        while time.monotonic() < max(until, heard + quiet_seconds):
            for descriptor, _ in poll.poll(0.05):
                piece = b""
                with suppress(ConnectionResetError):
                    piece = os.read(descriptor, 65536)
                if not piece:
                    poll.unregister(descriptor)
                    continue
                by_socket[descriptor].pieces.append(piece)
                by_socket[descriptor].times.append(now := time.monotonic())
                heard = now if quiet_seconds else heard


def unsent_bytes(server: Server, subscriber: Subscriber, moment: float) -> int:
    """What the server's kernel holds for it then. The kernel is slow to list so many sockets, so
    this is not for the thread that notes times."""
    time.sleep(max(0, moment - time.monotonic()))
    ports = f":{server.port:04X}", f":{subscriber.socket.getsockname()[1]:04X}"
    for line in Path("/proc/net/tcp").read_text().splitlines():
        _, local, remote, _, queues = line.split()[:5]
        if (local[-5:], remote[-5:]) == ports:
            return int(queues.partition(":")[0], 16)
    return 0


@dataclass(frozen=True)
class Stored:
    """A stream's rows in the order of their numbers."""

    cameras: NDArray[np.str_]
    seconds: NDArray[np.float64]

    @classmethod
    def read(cls, server: Server, stream: str) -> "Stored":
        rows = server.rows(f"SELECT camera, epoch(ts) FROM {stream}")
        return cls(np.array([row[0] for row in rows]), np.array([row[1] for row in rows]))

    def numbers(self, camera: str | None) -> NDArray[np.int64]:
        chosen = self.cameras == camera if camera else np.ones(len(self.cameras), bool)
        return np.flatnonzero(chosen) + 1


def audience(count: int, cameras: int) -> list[Subscriber]:
    """A quarter watch one camera's detections, a quarter one camera's counts, and half all
    crossings."""
    kinds = [(SOURCE, True), ("entries", False), ("counts", True), ("entries", False)]
    return [
        Subscriber(stream, f"c{n // 4 % cameras}" if filters else None)
        for n in range(count)
        for stream, filters in [kinds[n % 4]]
    ]


def start_replay(server: Server, tracks: Path) -> float:
    """Gives the moment at which the replay's clock stood at 0."""
    server.rows(
        f"""CREATE ZONE middle AS 'LINESTRING(400 0, 400 576)';
        CREATE SOURCE {SOURCE} FROM {sql_string(tracks)} WITH (format = 'detections', speed = 1);
        {VIEWS}"""
    )
    probe = Subscriber(SOURCE, "clock")
    probe.connect(server)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while len(probe.events()[0]) < CLOCK_SECONDS * 20:
        if time.monotonic() > deadline:
            raise BenchError("the replay did not start")
        listen([probe], time.monotonic() + 0.2)
    probe.socket.close()
    numbers, times = probe.events()
    return float(np.min(times - (numbers - 1) / 20))


def resume(server: Server, stalled: Subscriber) -> tuple[NDArray[np.int64], bool]:
    """All that it gets once it reads again, and whether it had to connect anew for that."""
    listen([stalled], 0, quiet_seconds=QUIET_SECONDS)
    before = stalled.events()[0]
    stalled.socket.close()
    again = Subscriber(stalled.stream)
    again.connect(server, EVENT.findall(b"".join(stalled.pieces))[-1][0].decode())
    listen([again], 0, quiet_seconds=QUIET_SECONDS)
    again.socket.close()
    return np.concatenate([before, again.events()[0]]), len(again.events()[0]) > 0


def run(data: Dataset, arguments: argparse.Namespace, stalls: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, serving(folder) as server:
        tracks = Path(folder) / "tracks.parquet"
        sizes = {"frames": FRAMES, "fps": FPS, "clock": CLOCK_SECONDS}
        paths = {"truth": sql_string(data.pets_truth), "path": sql_string(tracks)}
        server.rows(TRACKS.format(**sizes, **paths, **vars(arguments)))
        zero = start_replay(server, tracks)
        readers = audience(arguments.subscribers - 1, arguments.cameras)
        whole = Subscriber(SOURCE)  # all detections, which fill a socket in seconds
        whole.connect(server, small=stalls)
        for reader in readers:
            reader.connect(server)
        listening = readers if stalls else [*readers, whole]
        start = zero + arguments.lead
        listen(listening, start)
        if not all(reader.pieces for reader in readers):
            raise BenchError(
                "not all had subscribed when the cameras started; give a longer --lead"
            )
        cpu, own_cpu, began = server.cpu_seconds(), time.process_time(), time.monotonic()
        span = min(arguments.seconds, CUT_OFF_SECONDS)
        with ThreadPoolExecutor(2) as aside:
            probes = [
                aside.submit(unsent_bytes, server, whole, start + span * at) for at in FULL_AT
            ]
            listen(listening, start + arguments.seconds)
        unsent, unsent_later = (probe.result() for probe in probes)
        if stalls and not 0 < unsent == unsent_later:
            raise BenchError("the stalled subscriber's socket did not fill; run for longer")
        seconds = time.monotonic() - began
        cpu, own_cpu = server.cpu_seconds() - cpu, time.process_time() - own_cpu
        peak_mb = server.peak_mb()
        while server.rows("SHOW SOURCES")[0][1] == "running":
            listen(listening, time.monotonic() + 0.5)
        listen(listening, 0, quiet_seconds=QUIET_SECONDS)
        for reader in readers:
            reader.socket.close()
        stored = {name: Stored.read(server, name) for name in (SOURCE, "entries", "counts")}
        numbers, was_cut = resume(server, whole) if stalls else (whole.events()[0], False)
        whole.socket.close()

    wrong = int(not np.array_equal(numbers, stored[SOURCE].numbers(None)))
    delays, events = [], len(numbers)
    for reader in readers:
        numbers, times = reader.events()
        events += len(numbers)
        wrong += not np.array_equal(numbers, stored[reader.stream].numbers(reader.camera))
        if reader.stream == SOURCE:
            delays.append(times - zero - stored[SOURCE].seconds[numbers - 1])
    delays_ms = np.percentile(1000 * np.concatenate(delays), [50, 95, 99, 100])
    stall = f"{unsent / 1e6:.1f} MB unsent" + ", cut off and resumed" * was_cut
    return {
        "Stalled subscriber": stall if stalls else "none",
        "Rows stored": sum(len(one.seconds) for one in stored.values()),
        "Events": events,
        "Subscribers with a row lost or doubled": wrong,
        **dict(
            zip(["Median ms", "p95 ms", "p99 ms", "Most ms"], map(float, delays_ms), strict=True)
        ),
        "Server CPU %": 100 * cpu / seconds,
        "Server peak MB": peak_mb,
        "Client CPU %": 100 * own_cpu / seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--cameras", type=int, default=120)
    parser.add_argument("--subscribers", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=25, help="of each of the two runs")
    parser.add_argument("--lead", type=int, default=5, help="seconds for all to subscribe")
    arguments = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 1 << 20), most_files))
    calm, stalled = runs = [run(arguments.data, arguments, stalls) for stalls in (False, True)]
    wrong = sum(one["Subscribers with a row lost or doubled"] for one in runs)
    allowed_ms = max(calm["p99 ms"] * 1.2, calm["p99 ms"] + UNNOTICED_MS)
    verdict = Verdict(
        f"{arguments.cameras} cameras (replayed detections), {arguments.subscribers:,} "
        "subscribers, one of them stalled",
        "no row lost, no other subscriber delayed",
        f"{wrong} with a row lost; p99 {stalled['p99 ms']:.0f} ms, "
        f"and {calm['p99 ms']:.0f} ms with none stalled",
        wrong == 0 and stalled["p99 ms"] <= allowed_ms,
    )
    print(markdown_table(runs), verdict_table([verdict]), sep="\n\n")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        raise SystemExit(str(error)) from None
