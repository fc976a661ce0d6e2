"""AIS that arrives: parts from different senders, and a kill between two parts."""

import signal
import socket
import time

import pytest

from ais_samples import SHIPS, T0, position, summed, tagged, voyage
from brokers import HOST, Mosquitto
from live import CSV, live, until
from program import HANG_SECONDS
from serving import callers
from watching import DB, await_rows, await_trouble, rejected

A1, A2 = voyage(1)
B1, B2 = voyage(2)


def text(*lines):
    return "".join(f"{line}\r\n" for line in lines).encode()


def ships(program):
    return [ship for (ship,) in program.rows(f"SELECT {SHIPS} FROM s")]


def listen(program, scheme, options=""):
    program.write(f"CREATE SOURCE s FROM '{scheme}://{HOST}:0' WITH (format = 'ais'{options});\n")
    program.warning(f"listens on {HOST}:")
    return HOST, int(program.warning("\n"))


def test_each_connection_has_its_own_parts_and_is_told_what_is_stored(program):
    began = time.time()
    address = listen(program, "tcp", ", ack = true")
    with (
        socket.create_connection(address, HANG_SECONDS) as one,
        socket.create_connection(address, HANG_SECONDS) as other,
    ):
        one.sendall(text(position(7), A1, position(8)))
        assert one.recv(16) == b"1\n"
        other.sendall(text(B1, B2))
        assert other.recv(16) == b"2\n"
        one.sendall(text(A2))
        assert one.recv(16) == b"4\n"
        other.sendall(text(B1))
    until(lambda: rejected(program))
    assert ships(program) == [7, 8, 2, 1]
    ((reason, row, _),) = rejected(program)
    assert (row, reason) == (
        B1,
        "incomplete message: this is part 1 of 2, and part 2 did not come before the input ended",
    )
    ((first, last),) = program.rows("SELECT epoch(min(ts)), epoch(max(ts)) FROM s")
    assert began <= first <= last <= time.time()


def test_a_server_is_called_until_it_answers_and_again_when_it_hangs_up(program):
    with socket.socket() as server:
        server.bind((HOST, 0))
        server.settimeout(HANG_SECONDS)
        url = f"tcp://{HOST}:{server.getsockname()[1]}"
        program.rows(f"CREATE SOURCE s FROM '{url}' WITH (connect = true, format = 'ais')")
        await_trouble(program, "cannot connect to")
        server.listen()
        for lines in [(position(7), A1), (B2, position(8))]:
            with server.accept()[0] as connection:
                connection.sendall(text(*lines))
        until(lambda: len(rejected(program)) == 2)
    assert ships(program) == [7, 8]
    assert [row for _, row, _ in rejected(program)] == [A1, B2]


def test_datagrams_of_one_sender_are_joined_and_a_stop_rejects_what_waits(sightline):
    with (
        live(sightline, *CSV, *DB) as program,
        socket.socket(type=socket.SOCK_DGRAM) as one,
        socket.socket(type=socket.SOCK_DGRAM) as other,
    ):
        address = listen(program, "udp")
        for sender, lines in [(one, [A1]), (other, [B1]), (one, [A2, A1]), (other, [B2])]:
            sender.sendto("\r\n".join(lines).encode(), address)
        await_rows(program, 2)
        assert (ships(program), rejected(program)) == ([1, 2], [])
        assert program.end().status == 0
    ((reason, row),) = sightline.sql('SELECT reason, "row" FROM sightline.rejected', *DB).rows
    assert (row, reason.endswith("before the source stopped")) == (A1, True)


def test_udp_takes_other_formats_too(program):
    program.write(f"CREATE SOURCE s FROM 'udp://{HOST}:0';\n")
    program.warning(f"listens on {HOST}:")
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(b'{"ts": 1, "v": "a"}', (HOST, int(program.warning("\n"))))
    await_rows(program, 1)
    assert program.rows("FROM s") == [(1, "a")]


def survive_a_kill(sightline, statement, send):
    """`send` takes lines. The kill falls between the parts of a message."""
    with live(sightline, *CSV, *DB) as program:
        program.rows(statement)
        send(A1, position(7))
        await_rows(program, 1)
        program.end(signal.SIGKILL)
    send(A2, position(8))
    with live(sightline, *CSV, *DB) as program:
        await_rows(program, 3)
        assert (ships(program), rejected(program)) == ([7, 1, 8], [])


@pytest.mark.parametrize("path", ["logs/feed.nmea", "logs"])
def test_a_followed_file_keeps_its_parts_through_a_kill(sightline, path):
    def append(*lines):
        with (sightline.folder / "logs/feed.nmea").open("ab") as file:
            file.write(text(*lines))

    (sightline.folder / "logs").mkdir()
    append()
    survive_a_kill(sightline, f"CREATE SOURCE s FROM '{path}' WITH (follow = true)", append)


def test_mqtt_keeps_each_topics_parts_through_a_kill(sightline, tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("mosquitto")) as broker:
        broker.start()
        others = iter([B1, B1])

        def publish(*lines):
            broker.publish(f"ais/{lines[0][-2:]}", next(others))
            broker.publish_each("ais/harbour", lines)

        statement = f"CREATE SOURCE s FROM 'mqtt://{broker.address}/ais/+' WITH (format = 'ais')"
        survive_a_kill(sightline, statement, publish)


@pytest.mark.parametrize("kind", ["nmea", "gpx"])
def test_a_replay_that_is_killed_has_each_row_and_reject_once(sightline, kind):
    lines = []
    for n in range(1, 301):
        first, second = voyage(n, key=n % 10)
        if kind == "nmea":
            lines += [first, tagged(f"c:{T0 + n}", position(n)), second, "bad"]
        else:
            lines += [f'<wpt lat="1" lon="2"><time>2026-01-05T08:{n // 60:02}:{n % 60:02}Z</time>']
            lines += ['</wpt><wpt lat="1" lon="2"/>']
    lines = lines if kind == "nmea" else ["<gpx>", *lines, "</gpx>"]
    (sightline.folder / f"day.{kind}").write_bytes(text(*lines))
    with live(sightline, *CSV, *DB) as program:
        program.rows(f"CREATE SOURCE s FROM 'day.{kind}' WITH (speed = 150)")
        await_rows(program, 20)
        program.end(signal.SIGKILL)
    *rows, rejects = sightline.sql(
        f"""WAIT; FROM s; CREATE SOURCE whole FROM 'day.{kind}'; FROM whole;
            SELECT count(*), count(DISTINCT place) FROM sightline.rejected WHERE source = 's'""",
        *DB,
    ).rows
    count = 600 if kind == "nmea" else 300
    assert (len(rows), rejects) == (2 * count, (300, 300))
    assert rows[:count] == rows[count:]


def test_requests_and_roles(server):
    server.rows("CREATE SOURCE s (ts TIMESTAMP, mmsi INTEGER, longitude DOUBLE, note TEXT)")
    body = text(tagged(f"c:{T0}", position(7)), B1, "$" + summed("GPGLL,,,,,,V"))
    reply = server.post("/v1/streams/s/rows", body, {"Content-Type": "application/x-nmea"}).json
    assert (reply["accepted"], reply["rejected"]) == (1, 2)
    assert "$GPGLL is not a sentence of AIS" in str(reply["reasons"])
    assert "part 2 did not come" in str(reply["reasons"])
    body = '<gpx><wpt lat="1" lon="2"><time>2026-01-06T00:00:00Z</time></wpt><wpt></gpx>'
    reply = server.post("/v1/streams/s/rows", body, {"Content-Type": "application/gpx+xml"}).json
    assert "mismatched tag" in reply["reasons"][0]
    assert server.rows("SELECT mmsi, longitude, note FROM s") == [(7, 4.5, None), (None, 2, None)]
    _, writer = callers(server)[:2]
    for table in ["read_ais('a')", "read_gpx('a')", "'a.nmea'", "a.gpx", "a.ais"]:
        assert writer.sql(f"FROM {table}").status == 403, table
