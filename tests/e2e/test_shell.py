"""The shell and the progress line, on a pseudo-terminal."""

import fcntl
import os
import re
import select
import struct
import termios
import time
from contextlib import contextmanager

from program import HANG_SECONDS

PROMPT = "sightline> "


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor = descriptor
        self.process = process
        self.unread = b""

    def type(self, text):
        """Waits for the line editor first: it shows its prompt just before it takes the keys."""
        while termios.tcgetattr(self.descriptor)[3] & termios.ICANON:
            assert self.process.poll() is None
            time.sleep(0.01)
        os.write(self.descriptor, text.encode())

    def interrupt(self):
        os.write(self.descriptor, b"\x03")

    def expect(self, pattern):
        """Waits for `pattern`, and returns all that came up to its end."""
        while not (found := re.search(pattern.encode(), self.unread)):
            assert select.select([self.descriptor], [], [], HANG_SECONDS)[0], self.unread
            self.unread += os.read(self.descriptor, 65536)
        seen, self.unread = self.unread[: found.end()], self.unread[found.end() :]
        return seen.decode(errors="replace")

    def enter(self, text):
        """Types a line, and returns what is shown before the next prompt."""
        self.type(text + "\r")
        return self.expect(PROMPT)


@contextmanager
def terminal(sightline, *arguments):
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 200, 0, 0))
    env = {"TERM": "vt100", "HOME": sightline.folder, "SIGHTLINE_HISTORY": None}
    with sightline.start(
        *("--format", "csv", *arguments),
        env=env,
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    ) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)


@contextmanager
def shell(sightline):
    with terminal(sightline) as screen:
        screen.expect(PROMPT)
        yield screen
        screen.type("\x04")
        assert screen.process.wait(HANG_SECONDS) == 0


def test_statements_span_lines_and_errors_do_not_end_it(sightline):
    with shell(sightline) as screen:
        screen.type("SELECT 'é;\r")
        screen.expect(r"\.\.\.> ")
        assert '"é;\r\n42"' in screen.enter("' || 6 * 7 AS a;")
        assert "^" in screen.enter("SELECT nothing;")
        screen.enter(".format jsonl")
        assert '{"a":42}' in screen.enter("SELECT 6 * 7 AS a; -- done")
        assert "usage: .format" in screen.enter(".format yaml")
        assert "no command .nothing" in screen.enter(".nothing")


def test_history_outlives_the_shell_but_credentials_do_not(sightline, tmp_path):
    with shell(sightline) as screen:
        screen.enter("SELECT 6 * 7;")
        screen.enter("SELECT 'rtsp://me:hunter2@camera';")
    assert "hunter2" not in (tmp_path / ".sightline_history").read_text()
    with shell(sightline) as screen:
        assert "\n42\r" in screen.enter("\x1b[A")


def test_tab_completes_keywords_tables_and_files(sightline, tmp_path):
    (tmp_path / "numbers.csv").write_text("n\n42\n")
    with shell(sightline) as screen:
        screen.enter("CREATE TABLE crossings AS FROM 'num\t';")
        assert "\n42\r" in screen.enter("SELE\t n FROM crossi\t;")
        assert "crossings" in screen.enter(".tab\t")


def test_ctrl_c_cancels_the_statement_or_the_line(sightline):
    with shell(sightline) as screen:
        screen.type("SELECT 6 * 7; SELECT sum(range) FROM range(1000000000000000);\r")
        screen.expect("\n42\r")
        screen.interrupt()
        assert "interrupted" in screen.expect(PROMPT)
        screen.type("SELECT 'unfinished\r")
        screen.expect(r"\.\.\.> ")
        while not select.select([screen.descriptor], [], [], 0.5)[0]:
            screen.interrupt()  # the editor misses one that comes before it starts to read
        screen.expect(PROMPT)
        assert "\n43\r" in screen.enter("SELECT 42 + 1;")


def test_a_long_scan_shows_the_time_left_and_stops_on_ctrl_c(sightline, clip, tmp_path):
    first = clip("0.mp4", frames=200)
    for number in range(1, 500):
        (tmp_path / f"{number}.mp4").write_bytes(first.read_bytes())
    sql = "SELECT count(*) FROM detect('*.mp4', accuracy := 'exact')"
    with terminal(sightline, "-c", sql) as screen:
        screen.expect(r"\d+% +[\d:]+ left")
        screen.interrupt()
        screen.expect(r"\r\x1b\[Kinterrupted")
        assert screen.process.wait(HANG_SECONDS) == 130


def test_tab_completes_the_words_and_names_of_streams(sightline):
    with shell(sightline) as screen:
        screen.enter("CREATE SOUR\t gateway (ts INT);")
        screen.enter("ALTER SOURCE gatew\t ADVA\t \t 42;")
        assert "gateway,running,0,42" in screen.enter("SHOW SOUR\t;")


def test_streams_run_at_the_prompt_and_warn_above_it(sightline, tmp_path):
    (tmp_path / "a.csv").write_text("ts\n42\n")
    with shell(sightline) as screen:
        screen.enter("CREATE SOURCE s FROM 'a.csv' WITH (follow = true);")
        screen.type("FROM s EMIT CHANGES;\r")
        screen.expect("\n42\r")
        screen.interrupt()
        assert "interrupted" in screen.expect(PROMPT)
        screen.type("SELECT sum(ts)")
        screen.expect(r"sum\(ts\)")
        with (tmp_path / "a.csv").open("a") as file:
            file.write("58\n1\n")
        screen.expect(r"\r\x1b\[Kwarning: ")
        screen.expect(PROMPT + r"SELECT sum\(ts\)")
        assert "\n100\r" in screen.enter(" FROM s;")
