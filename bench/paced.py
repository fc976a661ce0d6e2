"""Sends numbered rows on a schedule, and times each until it comes back.

A row's time starts when it was due, whether or not it could be sent then. So a stall counts against
every row that it holds up, and any slowness of this file counts against the program under test.
"""

import json
import math
import select
import socket
import time
from collections.abc import Sequence

from measure import BenchError

KEYS = 100
PATIENCE_SECONDS = 30


def _line(number: int) -> bytes:
    return b'{"ts":%d,"sensor":"s%d","value":%d.5}\n' % (number, number % KEYS, number % 1000)


def exchange(
    sender: socket.socket, receiver: socket.socket, rate: int, count: int
) -> list[tuple[float, bytes]]:
    """What came back, and how many seconds after the first row was due."""
    sender.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sender.setblocking(False)
    pieces: list[tuple[float, bytes]] = []
    unsent = bytearray()
    made = returned = 0
    start = time.perf_counter()
    while returned < count:
        due = min(count, int((time.perf_counter() - start) * rate) + 1)
        unsent += b"".join(map(_line, range(made, due)))
        made = due
        pause = made / rate - (time.perf_counter() - start) if made < count else PATIENCE_SECONDS
        readable, writable, _ = select.select(
            [receiver], [sender] if unsent else [], [], max(0, pause)
        )
        if writable:
            del unsent[: sender.send(unsent)]
        piece = receiver.recv(1 << 16) if readable else None
        if piece:
            pieces.append((time.perf_counter() - start, piece))
            returned += piece.count(b"\n")
        elif piece == b"" or (made == count and not readable and not writable):
            raise BenchError(f"only {returned} rows of {count} came back")
    return pieces


def delays(pieces: Sequence[tuple[float, bytes]], rate: int) -> list[float]:
    """In seconds, for each row. The rows must have come once each, and in order."""
    found: list[float] = []
    rest = b""
    for seconds, piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        for line in lines:
            if json.loads(line)["ts"] != len(found):
                raise BenchError(f"expected row {len(found)}, but got {line.decode()}")
            found.append(seconds - len(found) / rate)
    return found


def percentile(values: Sequence[float], percent: float) -> float:
    """The least value that so many are at or under."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]
