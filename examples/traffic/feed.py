"""Sends readings to a TCP source, with punctuation after those of each time.

Standard input is CSV with a header. Its first column is the time, which must not fall.
"""

import argparse
import itertools
import socket
import sys
import time
from datetime import datetime, timedelta

PATIENCE_SECONDS = 30


def connect(host: str, port: int) -> socket.socket:
    """The listener may still be starting."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return socket.create_connection((host, port))
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def feed(listener: socket.socket, speed: float | None) -> int:
    """Gives the number of rows that it sent."""
    listener.sendall(sys.stdin.buffer.readline())
    began, first, last, count = time.monotonic(), None, None, 0
    lines = (line.rstrip(b"\r\n") + b"\n" for line in sys.stdin.buffer if line.strip())
    for stamp, group in itertools.groupby(lines, lambda line: line.partition(b",")[0]):
        ts = datetime.fromisoformat(stamp.decode())
        if last and ts < last:
            raise ValueError(f"{ts} comes after {last}; sort the rows by time")
        first, last = first or ts, ts
        # This closes the minutes before it at once, whatever the source's lateness.
        listener.sendall(f"#watermark {ts}\n".encode())
        if speed:
            time.sleep(max(0, began + (ts - first).total_seconds() / speed - time.monotonic()))
        rows = list(group)
        listener.sendall(b"".join(rows))
        count += len(rows)
    if last:
        listener.sendall(f"#watermark {last + timedelta(minutes=1)}\n".encode())
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=9000)
    parser.add_argument("--speed", type=float, help="times real time (default: as fast as it can)")
    options = parser.parse_args()
    try:
        with connect(options.host, options.port) as listener, listener.makefile() as answers:
            sent = feed(listener, options.speed)
            listener.shutdown(socket.SHUT_WR)
            stored = max(map(int, answers), default=0)
    except (OSError, ValueError) as error:
        sys.exit(f"feed.py: {options.host}:{options.port}: {error}")
    if stored != sent:
        sys.exit(f"feed.py: only {stored} of {sent} rows were acknowledged")
    print(f"{sent} rows were sent and acknowledged")


if __name__ == "__main__":
    main()
