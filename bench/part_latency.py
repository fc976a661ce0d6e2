"""The time from a TCP source through a view to a TCP sink, with the database on disk."""

import itertools
import os
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import paced
import stream_targets
from harness import Harness
from results import Findings, Table
from session import database, free_port, scratch, session

RATE = 10_000
SECONDS = 60
FLOOR_SECONDS = 3
FLUSHES = 1000


def _row(work: str, seconds: Sequence[float]) -> dict[str, Any]:
    figures = {"Median": 50, "99%": 99, "99.9%": 99.9, "Longest": 100}
    return {
        "Work": work,
        **{name: f"{1000 * paced.percentile(seconds, rank):.2f}" for name, rank in figures.items()},
    }


def _bare_loopback() -> list[float]:
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as sender,
        listener.accept()[0] as receiver,
    ):
        return paced.delays(paced.exchange(sender, receiver, RATE, RATE * FLOOR_SECONDS), RATE)


def _bare_flushes(folder: Path) -> list[float]:
    seconds = []
    with (folder / "log").open("wb", buffering=0) as log:
        for _ in range(FLUSHES):
            start = time.perf_counter()
            log.write(bytes(1000))
            os.fsync(log.fileno())
            seconds.append(time.perf_counter() - start)
    return seconds


@contextmanager
def _log_sizes(folder: Path) -> Iterator[list[int]]:
    """Samples the size of DuckDB's write-ahead log, which falls at each checkpoint."""
    log = Path(f"{database(folder)}.wal")
    sizes: list[int] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.25):
            try:
                sizes.append(log.stat().st_size)
            except FileNotFoundError:
                sizes.append(0)

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield sizes
    finally:
        done.set()
        thread.join()


def through_sightline(harness: Harness, folder: Path, rows: int) -> tuple[list[float], float]:
    """Each row's delay, and the CPU seconds used."""
    port = free_port()
    with socket.create_server(("127.0.0.1", 0)) as listener, session(harness, folder) as running:
        running.run(f"""
            CREATE SOURCE readings (ts BIGINT, sensor TEXT, value DOUBLE)
              FROM 'tcp://127.0.0.1:{port}' WITH (format = 'jsonl');
            CREATE MATERIALIZED VIEW converted AS
              SELECT ts, sensor, value * 1.8 + 32 AS value FROM readings WHERE value >= 0;
            CREATE SINK onward FROM converted
              INTO 'tcp://127.0.0.1:{listener.getsockname()[1]}' WITH (format = 'jsonl')""")
        listener.settimeout(paced.PATIENCE_SECONDS)
        with socket.create_connection(("127.0.0.1", port)) as sender:
            # The sink connects when it has something to send.
            sender.sendall(b'{"ts":0,"sensor":"first","value":0}\n')
            with listener.accept()[0] as receiver:
                while not receiver.recv(1 << 16).endswith(b"\n"):
                    pass
                before = running.cpu_seconds()
                pieces = paced.exchange(sender, receiver, RATE, rows)
                return paced.delays(pieces, RATE), running.cpu_seconds() - before


def run(harness: Harness) -> Findings:
    os.sync()  # so that the disk is not still busy with the part before
    with scratch(harness) as folder:
        floors = [
            _row("The sender and receiver alone", _bare_loopback()),
            _row("1 kB appended to a file and flushed, alone", _bare_flushes(folder)),
        ]
        with _log_sizes(folder) as sizes:
            delays, cpu_seconds = through_sightline(harness, folder, RATE * SECONDS)
    ours = {
        **_row(f"Sightline, {len(delays):,} rows", delays),
        "Checkpoints": sum(after < before for before, after in itertools.pairwise(sizes)),
        "Share of a core": f"{cpu_seconds / SECONDS:.0%}",
    }
    verdict = stream_targets.latency(1000 * paced.percentile(delays, 99))
    return Findings([Table("Latency in ms", [ours, *floors])], [verdict])
