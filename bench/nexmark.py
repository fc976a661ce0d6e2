"""Runs Nexmark's queries on Sightline alone, and prints what each costs. For profiling."""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import nexmark_data
from dataset import REPOSITORY, Dataset
from harness import Harness
from measure import BenchError
from nexmark_queries import QUERIES, SIGHTLINE_WINDOWS, Query
from session import scratch, session

AFTER_THE_END = "TIMESTAMP '2025-06-01'"
MEMORY_LIMIT = "100MB"  # DuckDB keeps the blocks that it has written until it reaches this


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_mb: float


def input_files(harness: Harness, folder: Path, query: Query, events: int) -> dict[str, Path]:
    return {
        stream: nexmark_data.stream_file(harness.sightline, folder, stream, events)
        for stream in query.streams
    }


def run_query(
    harness: Harness, query: Query, events: int, data: Path, folder: Path, keep_input: bool = False
) -> Cost:
    """Leaves the view `answer` in the folder's database."""
    files = input_files(harness, data, query, events)
    options = f"lateness = '{nexmark_data.LATENESS_SECONDS} seconds'"
    options += "" if keep_input else ", retention = 0"
    with session(harness, folder) as running:
        for stream in query.streams:
            running.follow(stream, nexmark_data.COLUMNS[stream], options)
        settings = f"unbounded = {query.unbounded}, compression = {keep_input}"
        running.run(
            f"CREATE MATERIALIZED VIEW answer WITH ({settings}) AS {query.sql(SIGHTLINE_WINDOWS)}"
        )
        if not keep_input:
            running.run(f"SET memory_limit = '{MEMORY_LIMIT}'")

        before = running.cpu_seconds()
        running.feed({name: (files[name], nexmark_data.row_count(name, events)) for name in files})
        for stream in query.streams:
            running.run(f"ALTER SOURCE {stream} ADVANCE TO {AFTER_THE_END}")
        # Closing would do this, but then the memory that it takes could not be read.
        running.run("CHECKPOINT")
        peak_mb = running.peak_mb()
        running.finish()
        return Cost(running.cpu_seconds() - before, peak_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", nargs="+", choices=[*QUERIES, "all"])
    parser.add_argument("--events", type=int, default=Harness.events, metavar="N")
    parser.add_argument("--threads", type=int, metavar="N")
    parser.add_argument("--keep-input", action="store_true", help="store the sources' rows too")
    arguments = parser.parse_args()
    program = os.environ.get("SIGHTLINE", str(REPOSITORY / "build" / "sightline"))
    folder = REPOSITORY / "build" / "bench" / "nexmark"  # keeps the input for the next time
    folder.mkdir(parents=True, exist_ok=True)
    harness = Harness(Dataset(folder), program, "ffmpeg", folder, 1, arguments.threads)
    for name in QUERIES if "all" in arguments.queries else arguments.queries:
        query = QUERIES[name]
        with scratch(harness) as work:
            events = query.events(arguments.events)
            cost = run_query(harness, query, events, folder, work, arguments.keep_input)
        print(f"{name}: {cost.cpu_seconds:.2f} CPU s, {cost.peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"nexmark: {error}")
