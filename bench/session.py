"""A running Sightline that takes statements as they are sent, and what it has cost so far."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from harness import Harness, sql_string
from measure import BenchError

POLL_SECONDS = 0.05
STALLED_SECONDS = 120
_END_OF_ANSWER = {"end of answer": True}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Session:
    def __init__(self, process: "subprocess.Popen[str]", errors: IO[str], folder: Path) -> None:
        self._process = process
        self._errors = errors
        self._inbox = folder / "inbox"

    def messages(self) -> str:
        return Path(self._errors.name).read_text().strip()

    def run(self, sql: str) -> list[dict[str, Any]]:
        """Returns once the statements are done, with the rows that they print."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):  # the end of its output reports that
            self._process.stdin.write(f'{sql};\nSELECT true AS "end of answer";\n')
            self._process.stdin.flush()
        rows: list[dict[str, Any]] = []
        for line in self._process.stdout:
            if (row := json.loads(line)) == _END_OF_ANSWER:
                return rows
            rows.append(row)
        raise BenchError(f"Sightline ended with status {self._process.wait()}:\n{self.messages()}")

    def cpu_seconds(self) -> float:
        """Also after `finish`."""
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6

    def follow(self, source: str, columns: str, options: str = "") -> None:
        """Creates a source on a file that is not there until `feed`."""
        self._inbox.mkdir(exist_ok=True)
        path = self._inbox / f"{source}.csv"
        settings = ", ".join(filter(None, ["follow = true, header = false", options]))
        self.run(f"CREATE SOURCE {source} ({columns}) FROM {sql_string(path)} WITH ({settings})")

    def feed(self, files: Mapping[str, tuple[Path, int]]) -> None:
        """Gives each source a file of so many rows, and waits until all are committed."""
        for source, (path, _) in files.items():
            os.link(path, self._inbox / f"{source}.csv")
        wanted = {source: rows for source, (_, rows) in files.items()}
        taken: dict[str, int] = {}
        moved_at = time.monotonic()
        while taken != wanted:
            time.sleep(POLL_SECONDS)
            now = {row["name"]: row["rows"] for row in self.run("SHOW SOURCES")}
            if now != taken:
                taken, moved_at = now, time.monotonic()
            if self.messages() or time.monotonic() > moved_at + STALLED_SECONDS:
                raise BenchError(f"Sightline took {taken} rows of {wanted}:\n{self.messages()}")

    def finish(self) -> None:
        """Lets it close the database and exit. It is not reaped, so its CPU time can be read."""
        assert self._process.stdin
        if warnings := self.messages():  # of a rejected row or a stopped view
            raise BenchError(f"Sightline warned:\n{warnings}")
        self._process.stdin.close()
        ending = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        if ending is None or ending.si_status != 0:
            raise BenchError(f"Sightline did not end cleanly:\n{self.messages()}")


@contextmanager
def opened(program: str, folder: Path, *arguments: str) -> Iterator[Session]:
    """For a benchmark that is a program of its own, and so has no harness."""
    command = [program, *arguments, "--format", "jsonl"]
    pipe = subprocess.PIPE
    with (
        tempfile.NamedTemporaryFile("w") as errors,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, text=True) as process,
    ):
        yield Session(process, errors, folder)


def database(folder: Path) -> Path:
    return folder / "bench.db"


@contextmanager
def scratch(harness: Harness) -> Iterator[Path]:
    """On the disk of the build folder, since the system's temporary one may be in memory."""
    with tempfile.TemporaryDirectory(dir=harness.folder) as folder:
        yield Path(folder)


@contextmanager
def session(harness: Harness, folder: Path) -> Iterator[Session]:
    threads = ["--threads", str(harness.threads)] if harness.threads else []
    command = [harness.sightline, *threads, "--db", str(database(folder)), "--format", "jsonl"]
    if harness.cores:
        command = ["taskset", "--cpu-list", ",".join(map(str, harness.cores)), *command]
    pipe = subprocess.PIPE
    with tempfile.NamedTemporaryFile("w") as errors:
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, text=True)
        try:
            yield Session(process, errors, folder)
        finally:
            process.kill()
            process.wait()
