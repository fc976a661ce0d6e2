"""Sketches on the speeds of Los Angeles: size against error, forecasts and filling.

Usage: python3 bench/geo_sketches.py [--data FOLDER] [--picture FILE]
"""

import argparse
import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from matplotlib.figure import Figure
from numpy.typing import NDArray

from dataset import add_data_option
from harness import sql_string
from measure import measure
from plot import OUR_COLOUR, PEER_COLOUR

Array = NDArray[np.float64]

START = np.datetime64("2012-03-01T00:00", "us")
STEP = np.timedelta64(5, "m")
DAY = 288  # steps
HOUR = 12
WEEKEND = (2, 3)  # of the seven days
FITTED_SHARE = 0.8
HORIZONS = (3, 6, 12)
T_GCN = {3: 5.13, 6: 6.06, 12: 7.27}  # Zhao et al., IEEE T-ITS 21(9), 2020, table I
RANKS = (1, 2, 3, 4, 5, 6, 7, 12, 16, 20, 32)
BOUNDS = (2.5, 2.25, 2, 1.5, 1, 0.8, 0.6, 0.4, 0.3, 0.2, 0.1, 0.01, 0.0001)
SHOWN_SAVINGS = (0.99, 0.98, 0.95, 0.9, 0.75, 0.5)
REMOVED_SHARE = 0.2
DRAWS = 5


def rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


@dataclass(frozen=True)
class Bench:
    speeds: Array  # by step and sensor
    folder: Path

    @property
    def cut(self) -> int:
        return int(len(self.speeds) * FITTED_SHARE)

    def save(self, name: str, speeds: Array) -> str:
        steps, sensors = np.nonzero(np.isfinite(speeds))
        columns = {"sensor": sensors, "ts": START + steps * STEP, "mph": speeds[steps, sensors]}
        pq.write_table(pa.table(columns), self.folder / f"{name}.parquet")
        return f"CREATE TABLE {name} AS FROM {sql_string(self.folder / f'{name}.parquet')};"

    def run(self, sql: str) -> list[dict[str, Any]]:
        program = os.environ.get("SIGHTLINE", "build/sightline")
        output = measure([program, "--format", "jsonl", "-c", sql]).stdout
        return [json.loads(line) for line in output.splitlines()]

    def fitted(self, options: str = "") -> str:
        history = self.save("history", self.speeds[: self.cut])
        return f"{history} CREATE SKETCH h ON history (sensor, ts, mph) {options};"

    def matrices(self, sql: str, query: str, count: int) -> Array:
        """The query's column `value`, by its `number`, the step of its `ts` and its `sensor`."""
        path = self.folder / "answer.parquet"
        self.run(f"{sql} COPY ({query}) TO {sql_string(path)}")
        table = pq.read_table(path)
        steps = (table["ts"].to_numpy() - START) // STEP
        found = np.full((count, *self.speeds.shape), np.nan)
        places = (table["number"].to_numpy(), steps, table["sensor"].to_numpy().astype(int))
        found[places] = table["value"].to_numpy()
        return found


# ---- Size against error ----


def svd_curve(speeds: Array, bytes_each: int) -> list[tuple[float, float]]:
    """With each sensor's mean as a float, and factors as floats or rounded to single bytes."""
    means = speeds.mean(axis=0)
    left, sizes, right = np.linalg.svd(speeds - means, full_matrices=False)
    factors = [left.T, right]
    if bytes_each == 1:
        units = [np.abs(factor).max(axis=1, keepdims=True) / 127 for factor in factors]
        factors = [np.round(f / unit) * unit for f, unit in zip(factors, units, strict=True)]
    rest = speeds - means
    curve = []
    for rank, size in enumerate(sizes, 1):
        rest = rest - size * np.outer(factors[0][rank - 1], factors[1][rank - 1])
        stored = rank * (sum(speeds.shape) * bytes_each + 4) + 4 * len(means)
        curve.append((1 - stored / (4 * speeds.size), rms(rest)))
    return curve


def our_curve(bench: Bench) -> list[tuple[float, float]]:
    """The error that SHOW SKETCHES gives is checked against that of the recalled readings."""
    options = [f"rank = {rank}" for rank in RANKS] + [f"max_error = {bound}" for bound in BOUNDS]
    sql = bench.save("history", bench.speeds)
    for option in options:
        sql += f"""CREATE OR REPLACE SKETCH h ON history (sensor, ts, mph) WITH ({option});
            SHOW SKETCHES;
            SELECT sqrt(avg((mph - recalled('h', sensor, ts)) ^ 2)) AS error FROM history;"""
    rows = bench.run(sql)
    for shown, recalled in zip(rows[::2], rows[1::2], strict=True):
        assert abs(shown["error"] - recalled["error"]) < 1e-6, (shown, recalled)
    return sorted(((row["saved"], row["error"]) for row in rows[::2]), reverse=True)


def error_at(curve: list[tuple[float, float]], saved: float) -> str:
    errors = [error for share, error in curve if share >= saved]
    return f"{min(errors):.2f}" if errors else "none so small"


def draw(path: Path, curves: dict[str, list[tuple[float, float]]]) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    styles = [(OUR_COLOUR, "o-"), (PEER_COLOUR, "-"), (PEER_COLOUR, "--")]
    for (name, curve), (colour, style) in zip(curves.items(), styles, strict=True):
        sizes = [100 * (1 - saved) for saved, _ in curve]
        axes.plot(sizes, [error for _, error in curve], style, color=colour, label=name, ms=4)
    axes.axvline(2, color="gray", linewidth=0.8)
    axes.annotate("98% saved", (2, 0.3), (4, 0), textcoords="offset points", color="gray")
    axes.set(xscale="log", xlabel="Size, in % of the readings as floats", ylabel="RMSE, mph")
    axes.set(ylim=(0, None), title="207 sensors in Los Angeles, over 7 days")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def size_against_error(bench: Bench, picture: Path | None) -> None:
    curves = {
        "Sightline": our_curve(bench),
        "NumPy's SVD, as floats": svd_curve(bench.speeds, 4),
        "NumPy's SVD, rounded to bytes": svd_curve(bench.speeds, 1),
    }
    print("| Saved, at least | " + " | ".join(curves) + " |\n|---|---|---|---|")
    for saved in SHOWN_SAVINGS:
        print(f"| {saved:.0%} | " + " | ".join(error_at(c, saved) for c in curves.values()) + " |")
    saved = curves["Sightline"][-1][0]
    print(f"\nAn error of {BOUNDS[-1]} mph or less takes {1 - saved:.0%} of the readings' size.")
    usual = bench.run(bench.fitted() + "SHOW SKETCHES")[0]
    print(f"The default saves {usual['saved']:.0%}, at {usual['error']:.2f} mph.\n")
    if picture:
        draw(picture, curves)


# ---- Forecasts and filling ----


def past_days(bench: Bench) -> Array:
    """The fitted weekdays, by day, step and sensor. All scored days are weekdays."""
    padded = np.full((-(-bench.cut // DAY) * DAY, bench.speeds.shape[1]), np.nan)
    padded[: bench.cut] = bench.speeds[: bench.cut]
    return np.delete(padded.reshape(-1, DAY, padded.shape[1]), WEEKEND, axis=0)


def moving_mean(values: Array, before: int, after: int) -> Array:
    """Along the steps of a day, which wraps around."""
    return np.mean([np.roll(values, -k, axis=-2) for k in range(-before, after + 1)], axis=0)


def historical_average(bench: Bench) -> Array:
    """Of the weekdays, blurred by whichever width scores best."""
    plain = np.nanmean(past_days(bench), axis=0)
    blurred = [np.tile(moving_mean(plain, k, k), (7, 1)) for k in range(HOUR)]
    return min(blurred, key=lambda usual: rms((usual - bench.speeds)[bench.cut :]))


def closest_day_error(bench: Bench, ahead: int) -> float:
    """Each sensor follows the weekday with the closest recent mean, for the best such length."""
    days = past_days(bench)
    steps = np.arange(bench.cut, len(bench.speeds) - ahead)
    later = days[:, (steps + ahead) % DAY]
    errors = []
    for length in (1, 3, 6, 12, 24):
        recent = moving_mean(bench.speeds, length - 1, 0)[steps]
        distances = np.abs(moving_mean(days, length - 1, 0)[:, steps % DAY] - recent) + 0 * later
        closest = np.nanargmin(distances, axis=0)[None]
        errors.append(rms(np.take_along_axis(later, closest, 0)[0] - bench.speeds[steps + ahead]))
    return min(errors)


def forecast_errors(bench: Bench, options: str) -> list[Array]:
    """For each step ahead in an hour, of all forecasts that are made after the fitted days."""
    ahead = ", ".join(f"'{5 * steps} minutes'" for steps in range(1, HOUR + 1))
    forecasts = bench.matrices(
        bench.fitted(options) + bench.save("speeds", bench.speeds),
        f"""SELECT sensor, ts, epoch(ahead)::INT // 300 - 1 AS number, forecast AS value
            FROM forecast(speeds, 'h', ahead := [{ahead}])""",
        HOUR,
    )
    cut = bench.cut
    return [forecasts[h - 1, cut:-h] - bench.speeds[cut + h :] for h in range(1, HOUR + 1)]


def forecasts(bench: Bench) -> None:
    speeds, cut = bench.speeds, bench.cut
    ours, small = forecast_errors(bench, ""), forecast_errors(bench, "WITH (rank = 5)")
    average = historical_average(bench) - speeds
    last = [rms(speeds[cut + h :] - speeds[cut:-h]) for h in HORIZONS]
    rows = {
        "Sightline": [rms(ours[h - 1]) for h in HORIZONS],
        "Sightline, from a sketch of rank 5": [rms(small[h - 1]) for h in HORIZONS],
        "The last value": last,
        "The target, 10% under that": [0.9 * error for error in last],
        "The historical average": [rms(average[cut + h :]) for h in HORIZONS],
        "The closest day": [closest_day_error(bench, h) for h in HORIZONS],
        "Sightline, over all steps up to then": [rms(np.concatenate(ours[:h])) for h in HORIZONS],
        "T-GCN, as published, over all steps up to then": [T_GCN[h] for h in HORIZONS],
    }
    print("| RMSE, mph | 15 minutes | 30 | 60 |\n|---|---|---|---|")
    for name, errors in rows.items():
        print(f"| {name} | " + " | ".join(f"{error:.2f}" for error in errors) + " |")
    print()


def hour_long_runs(shape: tuple[int, ...], seed: int) -> NDArray[np.bool_]:
    """Each sensor's hours start at a step of its own, and some that are removed come in a row."""
    random = np.random.default_rng(seed)
    hours = random.random((shape[0] // HOUR + 2, shape[1])) < REMOVED_SHARE
    steps = np.arange(shape[0])[:, None] + random.integers(HOUR, size=shape[1])
    return np.take_along_axis(hours, steps // HOUR, axis=0)


def filling(bench: Bench) -> None:
    average = historical_average(bench)
    errors: dict[str, list[Array]] = {}
    for seed in range(DRAWS):
        removed = hour_long_runs(bench.speeds.shape, seed)
        scored = removed & (np.arange(len(removed)) >= bench.cut)[:, None]
        left = np.where(removed, np.nan, bench.speeds)
        gappy = bench.save("gappy", left[: bench.cut])
        filled = bench.matrices(
            f"{bench.fitted()} {bench.save('speeds', left)} {gappy}"
            "CREATE SKETCH g ON gappy (sensor, ts, mph);",
            """SELECT sensor, ts, 0 AS number, filled AS value FROM refine(speeds, 'h')
               UNION ALL SELECT sensor, ts, 1, filled FROM refine(speeds, 'g')""",
            2,
        )
        last = np.maximum.accumulate(np.where(removed, 0, np.arange(len(left))[:, None]), axis=0)
        guesses = {
            "Sightline": filled[0],
            "Sightline, with such gaps in its history too": filled[1],
            "The historical average": average,
            "The last value": np.take_along_axis(bench.speeds, last, axis=0),
        }
        for name, guess in guesses.items():
            errors.setdefault(name, []).append((guess - bench.speeds)[scored])
    pooled = {name: np.concatenate(draws) for name, draws in errors.items()}
    base = pooled["The historical average"]
    print(
        "| | RMSE, mph | Under the average's | MAE | Under the average's |\n|---|---|---|---|---|"
    )
    for name, error in pooled.items():
        mean, base_mean = np.abs(error).mean(), np.abs(base).mean()
        print(
            f"| {name} | {rms(error):.2f} | {1 - rms(error) / rms(base):.0%} "
            f"| {mean:.2f} | {1 - mean / base_mean:.0%} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--picture", type=Path, metavar="FILE", help="draw size against error")
    arguments = parser.parse_args()
    speeds = np.loadtxt(arguments.data.root / "traffic/los_speed.csv.gz", delimiter=",", skiprows=1)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(speeds, Path(folder))
        size_against_error(bench, arguments.picture)
        forecasts(bench)
        filling(bench)


if __name__ == "__main__":
    main()
