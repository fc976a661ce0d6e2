"""Q1 to Q7 of examples/traffic in pyarrow and NumPy, on a whole day at once, from CSV to XML."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import shapely
from numpy.typing import NDArray

MINUTES, STEP, RECENT, WEIGHT = 1440, 5, 15, 0.3
SLOTS = MINUTES // STEP
MINUTE = np.timedelta64(1, "m")

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class City:
    """What is known before the day starts. The history is what the sketch gives back."""

    sensors: pa.Table  # sensor, street, position, longitude, latitude
    midnight: np.datetime64
    usual: Floats  # by sensor and slot
    past: Floats  # by sensor and slot, for all days up to midnight


@dataclass(frozen=True)
class Answers:
    speeds: int  # the rows of Q1
    area_speeds: int  # and of Q2
    members: int
    refined: dict[str, NDArray[Any]]
    predicted: dict[str, NDArray[Any]]


def mean_of_known(values: Floats, axis: int) -> Floats:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis) / known.sum(axis))


def read(feed: bytes) -> pa.Table:
    types = {"ts": pa.timestamp("us"), "sensor": pa.string(), "mph": pa.float64()}
    return pyarrow.csv.read_csv(
        pa.BufferReader(feed),
        pyarrow.csv.ReadOptions(column_names=list(types)),
        pyarrow.csv.ParseOptions(invalid_row_handler=lambda _: "skip"),  # the punctuation
        pyarrow.csv.ConvertOptions(column_types=types),
    )


def predict(city: City, past: Floats, recent: Floats) -> dict[str, NDArray[Any]]:
    """`past` is the area's mean in each slot of the history. Only weekdays are like this day."""
    starts = city.midnight - np.arange(len(past) // SLOTS, 0, -1) * MINUTES * MINUTE
    days = np.flatnonzero(np.is_busday(starts.astype("datetime64[D]")))
    minutes = np.arange(MINUTES)
    back = np.arange(RECENT // STEP)
    slots = days[:, None, None] * SLOTS + (minutes // STEP)[:, None] - back
    stretches = np.where(slots >= 0, past[slots], np.nan)
    is_known = 2 * (~np.isnan(stretches)).sum(2) >= len(back)
    like = days[np.where(is_known, abs(mean_of_known(stretches, 2) - recent), np.inf).argmin(0)]
    minute, slot = np.nonzero(np.arange(SLOTS) * STEP > minutes[:, None])
    return {
        "ts": city.midnight + minute * MINUTE,
        "like_day": starts[like[minute]],
        "predicted_ts": city.midnight + slot * STEP * MINUTE,
        "predicted": past[like[minute] * SLOTS + slot],
    }


def write_xml(columns: dict[str, NDArray[Any]], path: Path) -> None:
    parts: list[Any] = ["<row>"]
    for name, values in columns.items():
        parts += [f'<field name="{name}">', pa.array(values).cast(pa.string()), "</field>"]
    rows = pc.binary_join_element_wise(*parts, "</row>\n", "")
    path.write_text(f"<rows>\n{''.join(rows.to_pylist())}</rows>\n")


def run(city: City, box: tuple[float, ...], feed: bytes, folder: Path) -> Answers:
    readings = read(feed)
    mph = readings["mph"]
    believed = readings.filter(pc.and_(pc.greater(mph, 0), pc.less_equal(mph, 120)))
    sensor = pc.index_in(believed["sensor"], city.sensors["sensor"].combine_chunks())
    speeds = believed
    for name in ("street", "position"):
        speeds = speeds.append_column(name, city.sensors[name].take(sensor))

    x, y = city.sensors["longitude"].to_numpy(), city.sensors["latitude"].to_numpy()
    is_member = shapely.contains_xy(shapely.box(*box), x, y)
    inside = speeds.select(["ts", "mph"]).filter(is_member[sensor.to_numpy()])

    minute = (inside["ts"].to_numpy() - city.midnight) // MINUTE
    raw = np.bincount(minute, inside["mph"].to_numpy(), MINUTES) / np.bincount(
        minute, None, MINUTES
    )
    usual = mean_of_known(city.usual[is_member], 0).repeat(STEP)
    refined = WEIGHT * usual + (1 - WEIGHT) * raw
    padded = np.concatenate([np.full(RECENT - 1, np.nan), refined])
    recent = mean_of_known(np.lib.stride_tricks.sliding_window_view(padded, RECENT), 1)
    predicted = predict(city, mean_of_known(city.past[is_member], 0), recent)

    ts = city.midnight + np.arange(MINUTES) * MINUTE
    blend = {"ts": ts, "raw": raw, "usual": usual, "refined": refined}
    write_xml(blend, folder / "peer-refined.xml")
    write_xml(predicted, folder / "peer-predicted.xml")
    return Answers(len(speeds), len(inside), int(is_member.sum()), blend, predicted)
