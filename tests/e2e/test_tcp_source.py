"""CREATE SOURCE ... FROM 'tcp://...'"""

import re
import signal
import socket
import struct
import threading
from contextlib import ExitStack, suppress

import pytest

from live import CSV, live, until
from program import HANG_SECONDS
from watching import COLUMNS, DB, await_rows, await_trouble, rejected, trouble


def find_port(program):
    program.warning("listens on 127.0.0.1:")
    return int(program.warning("\n"))


def listen(program, options="ack = false", columns=COLUMNS):
    program.write(f"CREATE SOURCE s {columns} FROM 'tcp://127.0.0.1:0' WITH ({options});\n")
    return find_port(program)


def connect(port):
    return socket.create_connection(("127.0.0.1", port), HANG_SECONDS)


def send(port, text):
    """Sends all, waits until the listener hangs up, and gives its acknowledgements."""
    with connect(port) as sender:
        sender.sendall(text.encode())
        sender.shutdown(socket.SHUT_WR)
        with sender.makefile() as answers:
            return [int(line) for line in answers]


@pytest.fixture
def program(sightline):
    with live(sightline, *CSV, *DB) as running:
        yield running
        assert running.end().status == 0


def test_each_connection_has_its_own_format_and_header(program):
    port = listen(program)
    assert send(port, "name;ts\r\na;1\r\n") == []
    send(port, '{"ts": 2, "name": "b"}\n')
    send(port, "3,c\n")
    assert program.rows("FROM s") == [(1, "a"), (2, "b"), (3, "c")]


def test_punctuation_closes_a_window_and_makes_rows_late(program):
    port = listen(program, "lateness = 100")
    program.rows(
        "CREATE MATERIALIZED VIEW v AS "
        "SELECT window_start, count(*) FROM tumble(s, ts, 10) GROUP BY ALL"
    )
    send(port, "1,a\n2,b\n")
    assert program.rows("FROM v") == []
    send(port, "#watermark 10\n9,c\n11,d\n")
    assert program.rows("FROM v") == [(0, 2)]
    send(port, '{"$watermark": 20}\n')
    assert program.rows("FROM v") == [(0, 2), (10, 1)]
    ((reason, _, place),) = rejected(program)
    assert reason == "late"
    assert re.fullmatch(r"127\.0\.0\.1:\d+:2", place)


def test_lines_of_many_connections_do_not_mix(program):
    port = listen(program, "lateness = 1000")
    with ExitStack() as stack:
        senders = [stack.enter_context(connect(port)) for _ in range(100)]
        for number, sender in enumerate(senders):
            sender.sendall(f"{number},na".encode())
        for number, sender in enumerate(senders):
            sender.sendall(f"me{number}\n".encode())
        await_rows(program, 100)
    assert program.rows("FROM s ORDER BY ts") == [(n, f"name{n}") for n in range(100)]


def test_bad_lines_are_rejected_and_counted(program):
    port = listen(program, "ack = true, max_line = 100")
    assert send(port, f"ts,name\n1,a\nx,b\n2,{'c' * 500}\n\n3,d\n4,cut of")[-1] == 4
    assert program.rows("FROM s") == [(1, "a"), (3, "d")]
    reasons = [reason for reason, _, _ in rejected(program)]
    assert ["not a number" in reasons[0], "max_line" in reasons[1]] == [True, True]
    assert rejected(program)[2][:2] == ("the input was cut off in this line", "4,cut of")


def test_a_reset_connection_keeps_its_whole_lines(program):
    port = listen(program, "ack = true")
    with connect(port) as sender:
        sender.sendall(b"1,a\n2,cu")
        assert sender.recv(10) == b"1\n"
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    until(lambda: rejected(program))
    assert program.rows("FROM s") == [(1, "a")]


def test_senders_past_the_limit_wait_and_lose_nothing(program):
    port = listen(program, "max_connections = 1")
    with connect(port) as first:
        with connect(port) as second:
            second.sendall(b"2,waited\n")
        await_trouble(program, "max_connections")
        first.sendall(b"1,first\n")
    await_rows(program, 2)
    assert program.rows("FROM s") == [(1, "first"), (2, "waited")]
    until(lambda: not trouble(program))


def test_a_flood_is_held_back_and_not_lost(program):
    port = listen(program, "ack = true")
    count = 300_000
    counts = send(port, "".join(f"{n},{'x' * 40}\n" for n in range(count)))
    assert counts == sorted(set(counts))
    assert counts[-1] == count
    assert program.rows("SELECT count(*), sum(ts) FROM s") == [(count, sum(range(count)))]


def test_punctuation_in_a_flood_acts_at_its_place(program):
    port = listen(program, "ack = true, lateness = 1000000")
    count = 200_000
    text = "".join(
        f"{n},a\n" if n % 100 else f"#watermark {n}\n{n - 1},late\n{n},a\n" for n in range(count)
    )
    counts = send(port, text)
    assert counts == sorted(set(counts)) and counts[-1] == count + count // 100
    assert program.rows("SELECT name, count(*) FROM s GROUP BY ALL") == [("a", count)]
    late = "SELECT count(*) FROM sightline.rejected WHERE reason = 'late' AND row LIKE '%late%'"
    assert program.rows(late) == [(count // 100,)]


def test_punctuation_keeps_its_place_when_rows_are_shed(program):
    shedding = "latency = '1 microsecond', shed_first = 'length(name) = 5'"
    port = listen(program, f"lateness = 1000000, {shedding}")
    block = "{0},minor\n{0},minor\n{0},kept\n#watermark {1}\n{0},late\n"
    for start in range(0, 1200, 100):
        send(port, "".join(block.format(n, n + 1) for n in range(start, start + 100)))
    counts = dict(program.rows("SELECT name, count(*) FROM s GROUP BY ALL"))
    assert counts.pop("minor") < 2400 and counts == {"kept": 1200}


def test_columns_are_found_from_the_first_rows(program):
    port = listen(program, columns="")
    send(port, '{"ts": "2026-01-05 08:00:00", "speed": 1.5}\n')
    assert program.rows("SELECT typeof(ts), speed FROM s") == [("TIMESTAMP", 1.5)]


def test_a_request_of_http_gives_no_rows(program):
    port = listen(program)
    with suppress(ConnectionResetError):
        send(port, "POST / HTTP/1.1\r\nHost: localhost\r\n\r\n1,a\n")
    program.warning("spoke HTTP")
    assert program.rows("FROM s") == []


def test_acknowledged_rows_survive_a_kill(sightline):
    def flood(sender):
        with suppress(OSError):
            for first in range(0, 10_000_000, 100):
                sender.sendall("".join(f"{first + n},a\n" for n in range(100)).encode())

    with live(sightline, *CSV, *DB) as program, connect(listen(program, "ack = true")) as sender:
        flooding = threading.Thread(target=flood, args=[sender])
        flooding.start()
        with sender.makefile() as answers:
            acknowledged = [int(answers.readline()) for _ in range(3)][-1]
        program.end(signal.SIGKILL)
        flooding.join()
    with live(sightline, *CSV, *DB) as program:
        ((count, last),) = program.rows("SELECT count(*), max(ts) FROM s")
        assert last + 1 == count >= acknowledged
        assert send(find_port(program), f"{count},again\n") == [1]


def test_a_port_that_is_taken_is_refused_and_a_dropped_one_is_free(program, sightline):
    port = listen(program)
    create = f"CREATE SOURCE s {COLUMNS} FROM 'tcp://127.0.0.1:{port}'"
    assert f"127.0.0.1:{port}: Address already in use" in sightline.error(create)
    assert program.rows(f"DROP SOURCE s; {create}") == []


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (f"{COLUMNS} FROM 'tcp://127.0.0.1'", "needs a port"),
        (f"{COLUMNS} FROM 'tcp://127.0.0.1:0/rows'", "only tcp://host:port"),
        (f"{COLUMNS} FROM 'tcp://127.0.0.1:0' WITH (max_connections = 0)", "max_connections"),
        (f"{COLUMNS} FROM 'tcp://127.0.0.1:0' WITH (infer_wait = 'a bit')", "infer_wait"),
        ("FROM 'tcp://127.0.0.1:0' WITH (infer_wait = '0.1 seconds')", "no row came in 0.1 s"),
    ],
)
def test_mistakes_are_named(sightline, rest, message):
    assert message in sightline.error(f"CREATE SOURCE s {rest}")
