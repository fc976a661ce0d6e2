"""The window functions by brute force, as docs/windows.md words them.

Each takes rows whose first item is the time, in their order of arrival, and gives each row of each
window followed by the window's bounds."""

import bisect
import math
from collections import defaultdict
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

EPOCH = datetime(1970, 1, 1)


def hop(rows, slide, size, offset=0):
    found = []
    for row in rows:
        if row[0] is not None:
            near = math.floor((row[0] - offset) / slide)
            starts = (n * slide + offset for n in range(near - int(size / slide) - 2, near + 3))
            found += [(*row, start, start + size) for start in starts if 0 <= row[0] - start < size]
    return found


def partitions(rows, key):
    groups = defaultdict(list)
    for row in sorted((row for row in rows if row[0] is not None), key=lambda row: row[0]):
        groups[key(row)].append(row)
    return groups.values()


def with_bounds(windows, gap=0):
    return [(*row, rows[0][0], rows[-1][0] + gap) for rows in windows for row in rows]


def session(rows, gap, key):
    windows = []
    for group in partitions(rows, key):
        for i, row in enumerate(group):
            if i == 0 or row[0] >= group[i - 1][0] + gap:
                windows.append([])
            windows[-1].append(row)
    return with_bounds(windows, gap)


def hop_rows(rows, slide, size, key):
    return with_bounds(
        group[first : first + size]
        for group in partitions(rows, key)
        for first in range(0, len(group) - size + 1, slide)
    )


def window_between(rows, opens, closes, key):
    windows = []
    for group in partitions(rows, key):
        first = None
        for i, row in enumerate(group):
            if first is not None and closes(row):
                windows.append(group[first : i + 1])
                first = None
            if first is None and opens(row):
                first = i
    return with_bounds(windows)


def calendar_bounds(zone, moments, step_of, step):
    """Those of `moments`, which are in UTC and evenly spaced, at which the wall clock is in a later
    step than ever before, or starts a step again after going back by a whole `step`."""
    walls = [
        moment.replace(tzinfo=timezone.utc).astimezone(ZoneInfo(zone)).replace(tzinfo=None)
        for moment in moments
    ]
    spacing = moments[1] - moments[0]
    bounds, latest = [], step_of(walls[0])
    for moment, before, wall in zip(moments[1:], walls, walls[1:], strict=False):
        if before + spacing - wall >= step:
            latest = step_of(wall - timedelta(seconds=1))
        if step_of(wall) > latest:
            bounds.append(moment)
            latest = step_of(wall)
    return bounds


def calendar_windows(bounds, slides, moment):
    last = bisect.bisect_right(bounds, moment) - 1
    return [(bounds[n], bounds[n + slides]) for n in range(last - slides + 1, last + 1)]
