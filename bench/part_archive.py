"""Questions about many stored detections, asked of a video source and of a plain table."""

import statistics
import time
from pathlib import Path
from typing import Any

from harness import Harness, sql_string
from measure import BenchError
from results import Findings, Table, Verdict
from session import Session, scratch, session

DETECTIONS = 50_000_000
CAMERAS = 48
FPS = 10
OBJECTS_PER_FRAME = 5  # on average; the busiest camera has many times those of the quietest
START = "TIMESTAMP '2026-01-05 06:00:00'"
TIMINGS = 9
TARGET_MS = 20
# Each label, with the share of tracks that have it or an earlier one.
LABELS = {"person": 0.45, "car": 0.9, "truck": 0.94, "bicycle": 0.97, "bus": 0.985, "dog": 0.99}


def _random(salt: int) -> str:
    """From 0 to 1, for track `i`."""
    return f"((hash(hash(i), {salt}) % 1000000 + 0.5) / 1000000)"


def _tracks(detections: int, frames: int) -> str:
    label = " ".join(f"WHEN {_random(1)} < {share} THEN '{name}'" for name, share in LABELS.items())
    normal = f"sqrt(-2 * ln({_random(2)})) * cos(2 * pi() * {_random(3)})"
    # More are drawn than needed, and the first that hold enough rows are kept.
    return f"""
        WITH drawn AS (
            SELECT i, floor({CAMERAS} * pow({_random(4)}, 1.5))::INT AS camera,
                   CASE {label} ELSE 'motorcycle' END AS label,
                   floor({frames} * pow({_random(5)}, 0.8))::BIGINT + 1 AS first,
                   CASE WHEN {_random(6)} < 0.005 THEN {FPS} * (60 + 1140 * {_random(7)})
                        ELSE {FPS} * 8 * exp(0.8 * {normal}) END::BIGINT + 1 AS length
            FROM range({detections // 50}) t(i))
        SELECT *, row_number() OVER (PARTITION BY camera ORDER BY first, i) AS track_id,
               CASE WHEN {_random(8)} < 0.1 THEN (length * {_random(9)} / 3)::BIGINT ELSE 0 END
                   AS hidden
        FROM (FROM drawn QUALIFY sum(length) OVER (ORDER BY i) - length < {detections})"""


def _write_detections(running: Session, path: Path, detections: int, frames: int) -> None:
    """Tracks last 8 s at the median, one in 200 is parked for up to 20 minutes, and one in ten is
    hidden for a while in its middle. The traffic grows through the morning."""
    running.run(f"""
        COPY (
            SELECT printf('camera %02d', camera) AS camera, frame,
                   {START} + to_milliseconds((frame - 1) * {1000 // FPS} + camera) AS ts,
                   (frame - 1) / {FPS} AS seconds, track_id, label,
                   (5000 + hash(track_id, frame) % 5000) / 10000 AS confidence,
                   {{x: (track_id * 37 + frame * 3) % 1800 / 1, y: track_id * 91 % 900 / 1,
                     w: 40 + track_id % 80 / 1, h: 60 + track_id % 120 / 1}} AS box,
                   frame % 5 = 0 AS observed
            FROM (SELECT camera, track_id, label,
                         first + age + if(age > length // 2, hidden, 0) AS frame
                  FROM (SELECT *, unnest(range(length)) AS age
                        FROM ({_tracks(detections, frames)}))
                  ORDER BY frame, camera, track_id)
        ) TO {sql_string(path)}""")


def _with_labels(first: str, second: str) -> str:
    return (
        f"SELECT camera, frame FROM {{table}} WHERE label IN ('{first}', '{second}') "
        "GROUP BY camera, frame HAVING count(DISTINCT label) = 2"
    )


def _queries(frames: int) -> dict[str, tuple[str, bool]]:
    """Each question's SQL, and whether the target is about it."""
    seconds = frames // FPS
    period = (
        f"ts >= {START} + INTERVAL {seconds // 4} SECOND "
        f"AND ts < {START} + INTERVAL {3 * seconds // 4} SECOND"
    )
    # Frames are counted and summed, so that printing them is not what is timed.
    summed = "SELECT count(*) AS frames, sum(hash(camera, frame)) AS checksum FROM ({})"
    return {
        "Objects in a camera and period": (
            f"SELECT count(DISTINCT track_id) AS objects FROM {{table}} "
            f"WHERE camera = 'camera 03' AND {period}",
            True,
        ),
        "Frames with two given labels": (summed.format(_with_labels("bus", "dog")), True),
        "The 10 densest frames": (
            "SELECT camera, frame, count(*) AS objects FROM {table} GROUP BY camera, frame "
            "ORDER BY objects DESC, camera, frame LIMIT 10",
            True,
        ),
        "Objects by camera and label, ever": (
            "SELECT camera, label, count(DISTINCT track_id) AS objects FROM {table} "
            "GROUP BY ALL ORDER BY ALL",
            False,
        ),
        "Frames with the two commonest labels": (
            summed.format(_with_labels("person", "car")),
            False,
        ),
    }


def _timed(running: Session, sql: str, times: int) -> tuple[float, list[dict[str, Any]]]:
    """The median milliseconds on the clock, after a first run that warms the caches."""
    answer = running.run(sql)
    spans = []
    for _ in range(times):
        began = time.perf_counter()
        running.run(sql)
        spans.append(1000 * (time.perf_counter() - began))
    return statistics.median(spans), answer


def _compare(running: Session, question: str, sql: str) -> tuple[float, float]:
    ours_ms, ours = _timed(running, sql.replace("{table}", "archive"), TIMINGS)
    plain_ms, plain = _timed(running, sql.replace("{table}", "plain"), TIMINGS // 3)
    if ours != plain:
        raise BenchError(f"{question}: the source gave {ours}, and the table {plain}")
    if not all(plain[0].values()):
        raise BenchError(f"{question}: there is nothing to compare")
    return ours_ms, plain_ms


def verdict(question: str, detections: int, ours_ms: float, plain_ms: float) -> Verdict:
    return Verdict(
        f"{question}, on {detections / 1e6:.0f}M stored detections",
        f"under {TARGET_MS} ms, and faster than on the plain table",
        f"{ours_ms:.1f} ms against {plain_ms:.0f} ms",
        ours_ms < min(TARGET_MS, plain_ms),
    )


def _load(running: Session, path: Path) -> dict[str, Any]:
    before = running.cpu_seconds()
    running.run(f"""
        CREATE SOURCE archive FROM {sql_string(path)} WITH (format = 'detections'); CHECKPOINT""")
    cost = running.cpu_seconds() - before
    streams = {"Detections": "", "Tracks": "_tracks", "Frames": "_frames", "Index rows": "_index"}
    counts = ", ".join(
        f'(SELECT count(*) FROM archive{end}) AS "{n}"' for n, end in streams.items()
    )
    row = {name: f"{count:,}" for name, count in running.run(f"SELECT {counts}")[0].items()}
    return row | {"Loading, CPU s": cost}


def run(harness: Harness, detections: int = DETECTIONS) -> Findings:
    frames = detections // (CAMERAS * OBJECTS_PER_FRAME)
    rows, verdicts = [], []
    with scratch(harness) as folder, session(harness, folder) as running:
        path = folder / "detections.parquet"
        _write_detections(running, path, detections, frames)
        loaded = _load(running, path)
        running.run(f"CREATE TABLE plain AS FROM {sql_string(path)}; CHECKPOINT")
        for question, (sql, has_target) in _queries(frames).items():
            ours_ms, plain_ms = _compare(running, question, sql)
            rows.append({"Question": question, "Source, ms": ours_ms, "Plain table, ms": plain_ms})
            if has_target:
                verdicts.append(verdict(question, detections, ours_ms, plain_ms))
        running.finish()
    tables = [Table("The archive", [loaded]), Table("Questions about the archive", rows)]
    return Findings(tables, verdicts)
