"""Talks to a program that keeps running."""

import os
import select
import time
from contextlib import contextmanager

from program import HANG_SECONDS, Result

CSV = ("--format", "csv", "--no-header")
END_OF_ROWS = "end of rows"


def until(condition):
    """Waits for `condition()` to be true."""
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


class Live:
    def __init__(self, process):
        self.process = process
        self.unread = {process.stdout: b"", process.stderr: b""}

    def write(self, text):
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def read_until(self, text, stream=None):
        """Waits for `text` on standard output or `stream`, and returns what came before it."""
        stream = stream or self.process.stdout
        while text.encode() not in self.unread[stream]:
            assert select.select([stream], [], [], HANG_SECONDS)[0], self.unread
            more = os.read(stream.fileno(), 65536)
            assert more, (self.unread, self.process.stderr.read())
            self.unread[stream] += more
        before, _, self.unread[stream] = self.unread[stream].partition(text.encode())
        return before.decode()

    def warning(self, text):
        return self.read_until(text, self.process.stderr)

    def rows(self, statements):
        """Runs statements, in a program that reads them from standard input."""
        self.write(f"{statements}; SELECT '{END_OF_ROWS}';\n")
        return Result(0, self.read_until(END_OF_ROWS + "\n"), "").rows

    def end(self, signal=None):
        """Closes its input, or sends it a signal, and returns the rest of what it writes."""
        if signal:
            self.process.send_signal(signal)
            self.process.wait(HANG_SECONDS)
        rest = self.process.communicate(timeout=HANG_SECONDS)
        out, err = (os.fsdecode(a + b) for a, b in zip(self.unread.values(), rest, strict=True))
        assert "Sanitizer" not in err, err
        assert ": runtime error: " not in err, err
        return Result(self.process.returncode, out, err)


@contextmanager
def live(sightline, *arguments, env=None):
    with sightline.start(*arguments, env=env) as process:
        try:
            yield Live(process)
        finally:
            process.kill()
