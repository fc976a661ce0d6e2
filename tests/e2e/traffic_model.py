"""Three days of a small town, and Q1 to Q7 of examples/traffic on them in plain Python."""

import math
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache
from statistics import fmean

MINUTE, STEP, DAY = timedelta(minutes=1), timedelta(minutes=5), timedelta(days=1)
MONDAY = datetime(2026, 1, 5, 8)  # midnight in Los Angeles
WEDNESDAY = MONDAY + 2 * DAY + timedelta(hours=20)  # when its readings start
LATENESS = 10 * MINUTE
END = WEDNESDAY + 180 * MINUTE
# One day differs from another by a constant, so that the sketch has no noise to smooth away.
OFFSETS = (4, -6, -5)

# Each with its street and longitude. `fresh` starts on Wednesday, and `dead` never does.
SENSORS = {
    "a": ("Mill <Lane> & Co", 1.0),
    "b": ("High Street", 2.0),
    "007": ("High Street", 3.0),
    "dead": ("Quay", 3.5),
    "fresh": ("Quay", 5.0),
    "far": ("Moor Road", 9.0),
}
# Each with the longitudes that it lies between.
AREAS = {"old <town> & 'quay'": (0, 4), "overlap": (2.5, 6), "new": (4.5, 6), "empty": (20, 21)}


def speed(sensor, ts):
    """None while it is silent."""
    day, since = divmod(ts - MONDAY, DAY)
    minute, place = since // MINUTE, SENSORS[sensor][1]
    usual = 50 + place + 12 * math.sin(minute // 5 / 20 + place) + OFFSETS[day]
    if day < 2:
        return None if sensor in ("dead", "fresh") or minute % 5 else round(usual, 3)
    minute = (ts - WEDNESDAY) // MINUTE
    if minute < 0 or sensor == "dead" or (sensor != "far" and 30 <= minute < 50):
        return None
    if sensor != "far" and 60 <= minute < 70:
        return 0
    if sensor == "b" and minute == 80:
        return 255
    if sensor == "a" and 100 <= minute < 125:
        return 4
    return round(usual + minute % 3 + (9 if minute >= 130 else 0), 3)


@cache
def readings():
    times = (MONDAY + i * MINUTE for i in range((END - MONDAY) // MINUTE))
    rows = [(ts, sensor, speed(sensor, ts)) for ts in times for sensor in SENSORS]
    return [row for row in rows if row[2] is not None] + [(END - MINUTE, "unplaced", 50)]


def mean(values):
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def days_before(ts):
    """A day counts once the source's lateness has passed."""
    return [MONDAY + i * DAY for i in range((ts - LATENESS - MONDAY) // DAY)]


def step_of(ts):
    """Since its midnight."""
    return (ts - MONDAY) % DAY // STEP * STEP


def prediction(levels, ts, recent):
    """The closest past day and its rest, or two Nones. `levels` has the area's means."""

    stretches = {
        day: [levels.get(day + step_of(ts) - i * STEP) for i in range(3)] for day in days_before(ts)
    }
    means = {day: mean(some) for day, some in stretches.items() if some.count(None) < 2}
    if recent is None or not means:
        return None, None
    like = min(means, key=lambda day: abs(means[day] - recent))
    midnight = ts - (ts - MONDAY) % DAY
    steps = [i * STEP for i in range(DAY // STEP) if midnight + i * STEP > ts]
    return like, [(midnight + step, levels.get(like + step)) for step in steps]


def answers(weight_at):
    """The rows of each view, but for the sensors' positions, and with Q7's lists apart."""
    views = defaultdict(list)
    clean = [row for row in readings() if row[1] in SENSORS and 0 < row[2] <= 120]
    views["speeds"] = [(*row, *SENSORS[row[1]]) for row in clean]
    history = {(sensor, ts): mph for ts, sensor, mph in clean}
    minutes = sorted({ts for ts, _, _ in readings()})
    for area, (west, east) in AREAS.items():
        members = [sensor for sensor, (_, x) in SENSORS.items() if west < x < east]
        views["area_speeds"] += [(area, *row) for row in clean if row[1] in members]
        levels = {ts: mean(history.get((sensor, ts)) for sensor in members) for ts in minutes}
        blends = {}
        for ts in minutes if members else []:
            heard = [history[sensor, ts] for sensor in members if (sensor, ts) in history]
            raw = mean(heard)
            usual = mean(
                mean(history.get((sensor, day + step_of(ts))) for day in days_before(ts))
                for sensor in members
            )
            weight = weight_at(ts)
            both = raw is not None and usual is not None
            blends[ts] = weight * usual + (1 - weight) * raw if both else mean([raw, usual])
            recent = mean(blends.get(ts - i * MINUTE) for i in range(15))
            like, rest = prediction(levels, ts, recent)
            views["raw_speed"] += [(area, ts, raw, len(heard))] if heard else []
            views["usual_speed"].append((area, ts, usual))
            views["refined_speed"].append((area, ts, raw, usual, blends[ts]))
            views["recent_speed"].append((area, ts, ts - 14 * MINUTE, ts + MINUTE, recent))
            views["predicted_speed"].append((area, ts, like, None if rest is None else len(rest)))
            views["predicted_steps"] += [(area, ts, like, *step) for step in rest or []]
    return views
