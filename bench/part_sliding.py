"""What a window of a day that slides by a minute costs, beside one of a minute."""

import statistics
from pathlib import Path

import stream_targets
from comparison import require_same_rows
from harness import Harness, sql_string
from results import Findings, Table
from session import scratch, session

KEYS = 100
DAYS = 3
START = "TIMESTAMP '2025-01-01'"
END = f"{START} + INTERVAL {DAYS} DAY"
# Each key has a row this often.
PERIODS_SECONDS = {"20 rows/s": 5, "100 rows a minute": 60}


def _make_readings(harness: Harness, path: Path, period: int) -> int:
    rows = DAYS * 86400 // period * KEYS
    harness.query_once(f"""
        COPY (SELECT {START} + to_milliseconds(i * {1000 * period // KEYS}), i % {KEYS},
                     hash(i) % 1000
              FROM range({rows}) t(i)) TO {sql_string(path)} (HEADER false)""")
    return rows


def _expected(readings: Path, minutes: int) -> str:
    """Plain SQL, with none of our window functions. Every key has rows in every minute."""
    return f"""
        WITH minutes AS (
            SELECT date_trunc('minute', ts) + INTERVAL 1 MINUTE AS window_end, sensor,
                   count(*) AS n, sum(value) AS total, max(value) AS highest
            FROM read_csv({sql_string(readings)}, header = false, names = [ts, sensor, value])
            GROUP BY ALL)
        SELECT window_end, sensor, sum(n) OVER w, sum(total) OVER w,
               round(sum(total) OVER w / sum(n) OVER w, 9), max(highest) OVER w
        FROM minutes
        WINDOW w AS (PARTITION BY sensor ORDER BY window_end ROWS {minutes - 1} PRECEDING)"""


def _cost(harness: Harness, readings: Path, rows: int, minutes: int) -> tuple[float, float]:
    """CPU seconds and peak MB."""
    with scratch(harness) as folder, session(harness, folder) as running:
        running.follow("readings", "ts TIMESTAMP, sensor INT, value INT", "retention = 0")
        running.run(f"""
            CREATE MATERIALIZED VIEW recent AS
              SELECT window_end, sensor, count(*) AS n, sum(value) AS total, avg(value) AS mean,
                     max(value) AS highest
              FROM hop(readings, ts, INTERVAL 1 MINUTE, INTERVAL {minutes} MINUTE)
              GROUP BY window_start, window_end, sensor""")
        before = running.cpu_seconds()
        running.feed({"readings": (readings, rows)})
        running.run(f"ALTER SOURCE readings ADVANCE TO {END}; CHECKPOINT")
        cost = running.cpu_seconds() - before, running.peak_mb()
        ours = "SELECT * REPLACE (round(mean, 9) AS mean) FROM recent"
        require_same_rows(running, f"{minutes}-minute windows", ours, _expected(readings, minutes))
        return cost


def run(harness: Harness) -> Findings:
    table, verdicts = [], []
    for rate, period in PERIODS_SECONDS.items():
        seconds = {}
        with scratch(harness) as folder:
            readings = folder / "readings.csv"
            rows = _make_readings(harness, readings, period)
            for window, minutes in {"1 minute": 1, "24 hours": 1440}.items():
                costs = [_cost(harness, readings, rows, minutes) for _ in range(harness.repeat)]
                seconds[window] = statistics.median(cpu for cpu, _ in costs)
                table.append(
                    {
                        "Rate": rate,
                        "Rows": f"{rows:,}",
                        "Window": window,
                        "CPU s": seconds[window],
                        "ns per row": round(1e9 * seconds[window] / rows),
                        "Peak MB": round(max(peak for _, peak in costs)),
                    }
                )
        ratio = seconds["24 hours"] / seconds["1 minute"]
        verdicts.append(stream_targets.sliding_window(rate, ratio))
    return Findings([Table("Windows that slide by a minute", table)], verdicts)
