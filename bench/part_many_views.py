"""Many views on one source: while nothing comes, and with a different filter each."""

import socket
import time
from pathlib import Path
from typing import Any

import stream_targets
from comparison import require_same_rows
from harness import Harness, sql_string
from results import Findings, Table
from session import free_port, scratch, session

COLUMNS = "ts BIGINT, sensor INT, value INT"

IDLE_VIEWS = 100
IDLE_SECONDS = 20
IDLE_QUERIES = [
    "FROM readings WHERE value > {n}",
    "SELECT window_end, avg(value) FROM tumble(readings, ts, 10 + {n}) GROUP BY ALL",
    "SELECT window_end, max(value) FROM hop(readings, ts, 10, 10 * {n} + 10) GROUP BY ALL",
    "SELECT sensor, count(*) FROM readings WHERE value <> {n} GROUP BY sensor",
]

SENSORS = 1000
FILTERED_ROWS = 1_000_000
SINGLE_INSERTS = 20


def idle(harness: Harness) -> Findings:
    with (
        scratch(harness) as folder,
        socket.create_server(("127.0.0.1", 0)) as receiver,
        session(harness, folder) as running,
    ):
        port = free_port()
        running.run(f"CREATE SOURCE readings ({COLUMNS}) FROM 'tcp://127.0.0.1:{port}'")
        for number in range(IDLE_VIEWS):
            query = IDLE_QUERIES[number % len(IDLE_QUERIES)].format(n=number)
            running.run(f"CREATE MATERIALIZED VIEW v{number} AS {query}")
        running.run(f"CREATE SINK k FROM v0 INTO 'tcp://127.0.0.1:{receiver.getsockname()[1]}'")
        receiver.settimeout(IDLE_SECONDS)
        with socket.create_connection(("127.0.0.1", port)) as sender:
            # One row opens the windows and the sink's connection.
            sender.sendall(b'{"ts": 1, "sensor": 1, "value": 500}\n')
            with receiver.accept()[0] as connection:
                connection.recv(1)
                before = running.cpu_seconds()
                running.run(f"WAIT FOR INTERVAL {IDLE_SECONDS} SECOND")
                seconds = running.cpu_seconds() - before
        row = {"Seconds": IDLE_SECONDS, "CPU s": seconds, "Peak MB": round(running.peak_mb())}
    return Findings(
        [Table(f"{IDLE_VIEWS} idle views", [row])],
        [stream_targets.idle_views(seconds / IDLE_SECONDS)],
    )


def _filter_costs(harness: Harness, readings: Path, views: int, folder: Path) -> dict[str, Any]:
    with session(harness, folder) as running:
        running.run(f"CREATE SOURCE readings ({COLUMNS}) WITH (retention = 0)")
        start = time.perf_counter()
        for sensor in range(views):
            query = f"FROM readings WHERE sensor = {sensor} AND value >= {sensor % 100}"
            running.run(f"CREATE MATERIALIZED VIEW v{sensor} AS {query}")
        creating = time.perf_counter() - start

        before = running.cpu_seconds()
        running.run(f"COPY readings FROM {sql_string(readings)} (HEADER false)")
        reading = running.cpu_seconds() - before
        peak_mb = running.peak_mb()
        running.finish()

    start = time.perf_counter()
    with session(harness, folder) as running:
        running.run("SHOW SOURCES")
        reopening = time.perf_counter() - start
        require_same_rows(
            running,
            f"{views} filters",
            " UNION ALL ".join(f"SELECT {n}, * FROM v{n}" for n in range(0, views, 9)),
            f"""SELECT sensor, *
            FROM read_csv({sql_string(readings)}, header = false, names = [ts, sensor, value])
            WHERE sensor < {views} AND sensor % 9 = 0 AND value >= sensor % 100""",
        )
        start = time.perf_counter()
        for _ in range(SINGLE_INSERTS):
            running.run(f"INSERT INTO readings VALUES ({FILTERED_ROWS}, 0, 0)")
        inserting = (time.perf_counter() - start) / SINGLE_INSERTS
    return {
        "Views": views,
        "To create, s": f"{creating:.2f}",
        "To reopen, s": f"{reopening:.2f}",
        "A COPY, CPU ns per row": round(1e9 * reading / FILTERED_ROWS),
        "An INSERT of one row, ms": 1000 * inserting,
        "Peak MB": round(peak_mb),
    }


def filters(harness: Harness) -> Findings:
    rows = []
    with scratch(harness) as data:
        readings = data / "readings.csv"
        harness.query_once(f"""
            COPY (SELECT i, hash(i) % {SENSORS}, hash(-i) % 1000 FROM range({FILTERED_ROWS}) t(i))
            TO {sql_string(readings)} (HEADER false)""")
        for views in (1, 100, SENSORS):
            with scratch(harness) as folder:
                rows.append(_filter_costs(harness, readings, views, folder))
    return Findings([Table("A view for each filter", rows)])
