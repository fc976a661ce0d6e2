"""What a sketch of many simulated sensors costs, beside NumPy's SVD of one day.

Usage: python3 bench/geo_sketch_costs.py [--sensors N]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import sql_string
from measure import measure

DAYS = 5
STEPS = 288
# Jams that neighbours share, on a daily wave, with noise.
TABLE = """
    CREATE TABLE speeds AS
    SELECT ts, 's' || n AS sensor, 55 + 8 * sin(epoch(ts) / 13751 + n // 40)
      + 6 * sin(epoch(ts) / (2000 + n // 8 % 97 * 31) + n // 8) + (hash(ts, n) % 1000) / 150 AS mph
    FROM range(TIMESTAMP '2026-01-05', TIMESTAMP '2026-01-10', INTERVAL 5 MINUTES) t(ts),
         range({sensors}) s(n) ORDER BY ts;
    CREATE TABLE today AS SELECT * REPLACE (ts + INTERVAL 7 DAYS AS ts) FROM speeds
    WHERE ts < '2026-01-06';
    CREATE TABLE first_step AS FROM today WHERE ts = '2026-01-12'"""
EXPECTED = "SELECT sum(expected('h', sensor, ts)) FROM {};"
REFINE = "SELECT sum(smoothed) FROM refine({}, 'h');"
FORECAST = "SELECT sum(forecast) FROM forecast({}, 'h');"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensors", type=int, default=6300, metavar="N")
    sensors = parser.parse_args().sensors
    with tempfile.TemporaryDirectory() as folder:
        program = os.environ.get("SIGHTLINE", "build/sightline")

        def cost(sql: str) -> float:
            return measure([program, "--db", Path(folder) / "a.db", "-c", sql]).cpu_seconds

        day = Path(folder) / "day.csv"
        cost(TABLE.format(sensors=sensors))
        cost(f"COPY (SELECT mph FROM today ORDER BY sensor, ts) TO {sql_string(day)}")
        building = cost("CREATE SKETCH h ON speeds (sensor, ts, mph)") / DAYS
        matrix = np.loadtxt(day, skiprows=1).reshape(sensors, STEPS)
        began = time.process_time()
        np.linalg.svd(matrix - matrix.mean(axis=1, keepdims=True), full_matrices=False)
        peer = time.process_time() - began
        print("| Work | CPU seconds, once a day | Then readings a CPU second |\n|---|---|---|")
        print(f"| Taking in a day (NumPy's SVD alone: {peer:.2f}) | {building:.2f} | |")
        opening = cost("SELECT 1")
        for name, query in {"expected": EXPECTED, "refine": REFINE, "forecast": FORECAST}.items():
            first = cost(query.format("first_step"))
            whole = cost(query.format("today"))
            rate = sensors * STEPS / (whole - first)
            print(f"| `{name}` | {first - opening:.2f} | {float(f'{rate:.2g}'):,.0f} |")


if __name__ == "__main__":
    main()
