"""What docs/zones.md says of crossings and visits, for one whole track at a time.

It meets each step with each side of a zone, which the program never does. It leaves out the
picture's edges, so tracks must keep away from those. A track's rows are
(milliseconds, x, y, size).
"""

from itertools import pairwise
from math import dist, inf

LINGER, QUIET = 30_000, 2_000


def turn(a, b, p):
    """Positive if p is on the left hand of one who walks from a to b on a picture."""
    return (p[0] - a[0]) * (b[1] - a[1]) - (p[1] - a[1]) * (b[0] - a[0])


def side_distance(a, b, p):
    along = ((p[0] - a[0]) * (b[0] - a[0]) + (p[1] - a[1]) * (b[1] - a[1])) / dist(a, b) ** 2
    if 0 <= along <= 1:
        return abs(turn(a, b, p)) / dist(a, b)
    return min(dist(a, p), dist(b, p))


def distance(paths, p):
    return min(side_distance(a, b, p) for path in paths for a, b in pairwise(path))


def passes(path, p, q):
    """Crossings of the step from p to q onto the left, less those onto the right."""
    return sum(
        (turn(a, b, q) > 0) - (turn(a, b, p) > 0)
        for a, b in pairwise(path)
        if (turn(p, q, a) > 0) != (turn(p, q, b) > 0)
    )


def is_inside(rings, p):
    return sum(passes(ring, (-1.5e4, -1.1e4), p) for ring in rings) % 2 == 1


def area(rings):
    outer, *holes = (abs(sum(turn((0, 0), a, b) for a, b in pairwise(r))) / 2 for r in rings)
    return outer - sum(holes)


def stretches(track, gap):
    cuts = [i + 1 for i, (a, b) in enumerate(pairwise(track)) if b[0] - a[0] > gap]
    return [track[a:b] for a, b in pairwise([0, *cuts, len(track)])]


def line_changes(line, track, margin):
    """For each row: 1, -1, 0 for a step round an end, or None; and whether it is clear."""
    changes, before = [], None
    for _, x, y, size in track:
        p = (x, y)
        is_near_end = min(dist(p, line[0]), dist(p, line[-1])) <= 2 * margin * size
        change = None
        if before:
            net = passes(line, before[0], p)
            swaps = (turn(line[0], line[-1], p) > 0) != (turn(line[0], line[-1], before[0]) > 0)
            if net or (swaps and (is_near_end or before[1])):
                change = (net > 0) - (net < 0)
        changes.append((change, distance([line], p) > margin * size))
        before = (p, is_near_end)
    return changes


def polygon_changes(rings, track, margin):
    depth = area(rings) / sum(dist(a, b) for ring in rings for a, b in pairwise(ring)) / 2
    inside = [is_inside(rings, (x, y)) for _, x, y, _ in track]
    return [
        (
            (now - before) or None,
            distance(rings, (x, y)) > min(margin * size, depth if now else inf),
        )
        for (_, x, y, size), before, now in zip(track, inside[:1] + inside, inside, strict=False)
    ]


def judge_excursion(times, changes, first, came_from_clear, flicker):
    """Follows the change of side at row `first`. Gives the next row to look at, the time of the
    crossing if it counts, and whether the object has been clear on the side that it is then on."""
    since, cleared = times[first], False
    for i in range(first, len(times)):
        cleared |= changes[i][1]
        later = times[i + 1] if i + 1 < len(times) else inf
        needed = flicker if cleared else max(flicker, LINGER)
        if cleared or came_from_clear:
            if later - since >= needed or later - times[i] > QUIET:
                return i + 1, since, cleared
        elif times[i] - since >= LINGER:
            since = times[i]
        back = changes[i + 1][0] if later < inf else None
        if back is not None and (back == 0 or back != changes[first][0]):
            return i + 2, None, came_from_clear or changes[i + 1][1]
    return len(times), None, False


def crossings(paths, track, margin, flicker, gap, eager=False):
    """(milliseconds, direction) of each. `paths` is one line, or a polygon's rings."""
    is_line = paths[0][0] != paths[0][-1]
    for part in stretches(track, gap):
        times = [row[0] for row in part]
        changes = (
            line_changes(paths[0], part, margin)
            if is_line
            else polygon_changes(paths, part, margin)
        )
        i, was_clear = 0, False
        while i < len(part):
            direction, is_clear = changes[i]
            if direction is None:
                i, was_clear = i + 1, was_clear or is_clear
                continue
            if eager and was_clear:
                i, time, was_clear = i + 1, times[i], is_clear
            else:
                i, time, was_clear = judge_excursion(times, changes, i, was_clear, flicker)
            if time is not None and direction:
                yield time, "in" if direction > 0 else "out"


def visits(rings, track, margin, flicker, gap):
    """(first, last) milliseconds of each."""
    for part in stretches(track, gap):
        inside = [i for i, (_, x, y, _) in enumerate(part) if is_inside(rings, (x, y))]
        start = inside[:1]
        for a, b in pairwise(inside):
            between = part[a + 1 : b]
            cleared = any(distance(rings, (x, y)) > margin * size for _, x, y, size in between)
            needed = flicker if cleared else max(flicker, LINGER)
            if between and part[b][0] - between[0][0] >= needed:
                yield part[start[0]][0], part[a][0]
                start = [b]
        if inside:
            yield part[start[0]][0], part[inside[-1]][0]
