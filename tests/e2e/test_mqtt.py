"""Sources and sinks of MQTT, with a real mosquitto."""

import json
import select
import signal
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import quote

import pytest

from brokers import HOST, PASSWORD, Mosquitto, make_certificate
from live import CSV, live, until
from watching import (
    COLUMNS,
    DB,
    assert_each_once,
    await_last,
    await_rows,
    await_trouble,
    create,
    rejected,
    trouble,
)

both_versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


@pytest.fixture
def stopped(tmp_path_factory):
    """A broker that is yet to be started."""
    with Mosquitto(tmp_path_factory.mktemp("mosquitto")) as server:
        yield server


@pytest.fixture
def broker(stopped):
    stopped.start()
    return stopped


def source(url, options="version = '5'", columns=COLUMNS):
    return f"CREATE SOURCE s {columns} FROM '{url}' WITH ({options})"


def sink(url, options="version = '5'"):
    return f"CREATE SOURCE s {COLUMNS}; CREATE SINK k FROM s INTO '{url}' WITH ({options})"


def insert(first, end):
    return f"INSERT INTO s SELECT range, 'a' FROM range({first}, {end})"


def numbered(first, end):
    return [f"{n},a" for n in range(first, end)]


@contextmanager
def relay(port):
    """Passes one connection after another on to `port`. While `mute` is set, it throws away what
    the client says."""
    mute, done = threading.Event(), threading.Event()

    def carry(client, server):
        while not done.is_set():
            for origin in select.select([client, server], [], [], 0.05)[0]:
                data = origin.recv(65536)
                if not data:
                    return
                if origin is server or not mute.is_set():
                    (client if origin is server else server).sendall(data)

    def serve(listener):
        while not done.is_set():
            with (
                suppress(OSError),
                listener.accept()[0] as client,
                socket.create_connection((HOST, port)) as server,
            ):
                carry(client, server)

    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(0.05)
        thread = threading.Thread(target=serve, args=[listener])
        thread.start()
        try:
            yield f"{HOST}:{listener.getsockname()[1]}", mute
        finally:
            done.set()
            thread.join()


@both_versions
def test_messages_of_several_topics_become_rows(broker, program, version):
    options = f"topic_column = 'topic', version = '{version}'"
    columns = "(topic VARCHAR, ts BIGINT, name VARCHAR)"
    program.rows(source(f"mqtt://{broker.address}/site/+/#", options, columns))
    broker.publish("site/1/a", '{"ts": 1, "name": "a"}\n{"ts": 2}')
    broker.publish("other", "3,unheard")
    broker.publish("site/2", "name,ts\nb,soon\nc,4")
    broker.publish("site/3/é", "5,d", "-q", 0)
    await_last(program, 5)
    assert program.rows("FROM s") == [
        ("site/1/a", 1, "a"),
        ("site/1/a", 2, None),
        ("site/2", 4, "c"),
        ("site/3/é", 5, "d"),
    ]
    assert rejected(program) == [("ts: 'soon' is not a number", "b,soon", "site/2:2")]


@both_versions
def test_retained_messages_come_once_in_any_order(broker, sightline, version):
    for topic, time in (("a", 30), ("b", 10), ("c", 20)):
        broker.publish(f"site/{topic}", json.dumps({"ts": time}), "-r")
    with live(sightline, *CSV, *DB) as program:
        options = f"topic_column = 'topic', version = '{version}'"
        program.rows(source(f"mqtt://{broker.address}/site/#", options, columns=""))
        await_rows(program, 3)
        program.end()
    with live(sightline, *CSV, *DB) as program:
        for time in (40, 50):
            broker.publish("site/d", json.dumps({"ts": time}))
            await_last(program, time)
        expected = list(zip((10, 20, 30, 40, 50), (f"site/{t}" for t in "bcadd"), strict=True))
        assert program.rows("FROM s ORDER BY ts") == expected
        assert rejected(program) == []


def test_retained_messages_can_be_left_out(broker, program):
    broker.publish("t", "1,old", "-r")
    program.rows(source(f"mqtt://localhost:{broker.port}/t", "retained = false"))
    broker.publish("t", "2,new", "-r")
    await_last(program, 2)
    assert program.rows("FROM s") == [(2, "new")]


def test_a_message_that_was_not_committed_is_not_acknowledged(broker, sightline):
    url = f"mqtt://{broker.address}/t"
    broker.begin_keeping("t")
    broker.publish("t", '{"at": 1}')
    assert "ts" in sightline.error(source(url, "client_id = 'checker'", columns=""))
    assert broker.receive("t", 1) == ['{"at": 1}']


@both_versions
def test_committed_messages_that_come_again_are_known(broker, sightline, version):
    with relay(broker.port) as (address, mute):
        with live(sightline, *CSV, *DB) as program:
            program.rows(source(f"mqtt://{address}/t", f"version = '{version}'"))
            mute.set()
            broker.publish_each("t", ["1,same"] * 5)
            await_rows(program, 5)
            program.end(signal.SIGKILL)
        until(lambda: "closed its connection" in broker.log.read_text())
        mute.clear()
        broker.publish_each("t", ["1,same", "2,last"])
        with live(sightline, *CSV, *DB) as program:
            await_last(program, 2)
            assert program.rows("FROM s") == [(1, "same")] * 6 + [(2, "last")]


def test_kills_neither_lose_nor_repeat_rows(broker, sightline):
    step = 2000
    create(sightline, source(f"mqtt://{broker.address}/t"))
    for first in range(0, 3 * step, step):
        broker.publish_each("t", numbered(first, first + step))
        with live(sightline, *CSV, *DB) as program:
            await_rows(program, first + 1)
            program.end(signal.SIGKILL)
    with live(sightline, *CSV, *DB) as program:
        assert_each_once(program, 3 * step)


def test_a_backlog_is_committed_in_batches(broker, sightline):
    """The engine has a row of progress for each commit."""
    create(sightline, source(f"mqtt://{broker.address}/t"))
    broker.publish_each("t", numbered(0, 2000))
    with live(sightline, *CSV, *DB) as program:
        assert_each_once(program, 2000)
        assert program.rows("SELECT max(serial) < 500 FROM sightline_store.progress") == [(True,)]


def test_a_source_outlasts_its_broker(stopped, program):
    program.rows(source(f"mqtt://{stopped.address}/t"))
    program.warning(f"cannot connect to the MQTT broker at {stopped.address}: Connection refused")
    stopped.start()
    until(lambda: not trouble(program))
    stopped.publish_each("t", numbered(0, 50))
    stopped.stop()
    await_trouble(program, "MQTT broker")
    stopped.start()
    stopped.publish_each("t", numbered(50, 100))
    assert_each_once(program, 100)


def test_a_session_that_the_broker_forgot_is_told_of(stopped, program):
    stopped.start("persistence false")
    program.rows(source(f"mqtt://{stopped.address}/t"))
    stopped.stop()
    await_trouble(program, "MQTT broker")
    stopped.start("persistence false")
    program.warning("has not kept the session")
    until(lambda: not trouble(program))
    stopped.publish("t", "0,a")
    assert_each_once(program, 1)


@both_versions
def test_a_sink_publishes_rows_in_order_with_their_ids(broker, sightline, version):
    broker.begin_keeping("out")
    statements = sink(f"mqtt://{broker.address}/out", f"version = '{version}'")
    sightline.rows(f"{statements}; {insert(0, 1000)}; WAIT")
    assert [json.loads(message) for message in broker.receive("out", 1000)] == [
        {"ts": n, "name": "a", "sightline_id": n + 1} for n in range(1000)
    ]


def test_a_sink_outlasts_its_broker_and_a_kill(broker, sightline):
    broker.begin_keeping("out")
    with live(sightline, *CSV, *DB) as program:
        statements = sink(f"mqtt://{broker.address}/out", "format = 'csv', retain = true")
        program.rows(f"{statements}; {insert(0, 3)}; WAIT")
        broker.stop()
        program.rows(insert(3, 6))
        await_trouble(program, "Connection refused", "SINKS")
        program.end(signal.SIGKILL)
    with live(sightline, *CSV, *DB) as program:
        await_trouble(program, "Connection refused", "SINKS")
        broker.start()
        program.rows("WAIT")
    for _ in range(9):
        broker.publish("out", "end")
    firsts = list(dict.fromkeys(broker.receive("out", 10)))
    assert firsts[:7] == [*(f"{n},a,{n + 1}" for n in range(6)), "end"]
    assert broker.subscribe("out", "-i", "new", "-C", 1) == ["5,a,6"]


def test_a_row_that_the_broker_refuses_is_kept(stopped, program):
    (stopped.folder / "rules").write_text("topic read out\n")
    stopped.start("acl_file rules")
    stopped.begin_keeping("out")
    program.rows(f"{sink(f'mqtt://{stopped.address}/out')}; {insert(0, 1)}")
    await_trouble(program, "refuses row 1: Not authorized", "SINKS")
    stopped.stop()
    stopped.start()
    assert json.loads(stopped.receive("out", 1)[0])["sightline_id"] == 1


def test_passwords_are_used_and_never_shown(stopped, program):
    stopped.start(stopped.write_passwords("ann"), "allow_anonymous false")
    program.rows(source(f"mqtt://ann:sesame@{stopped.address}/t"))
    await_trouble(program, "Not authorized")
    shown = program.rows("SHOW SOURCES; SHOW CREATE SOURCE s; DROP SOURCE s")
    program.rows(source(f"mqtt://ann:{quote(PASSWORD, safe='')}@{stopped.address}/t"))
    program.rows(
        f"CREATE SOURCE a {COLUMNS}; INSERT INTO a VALUES (0, 'a'); CREATE SINK k FROM a "
        f"INTO 'mqtt://{stopped.address}/t' WITH (user = 'ann', password = '{PASSWORD}')"
    )
    assert_each_once(program, 1)
    shown += program.rows("SHOW SOURCES; SHOW SINKS; SHOW CREATE SINK k")
    assert "sesame" not in str(shown) + program.warning("Not authorized")


def test_tls_checks_both_sides(stopped, program):
    certificate, key = make_certificate(stopped.folder, "broker")
    ours, our_key = make_certificate(stopped.folder, "client")
    files = (f"certfile {certificate}", f"keyfile {key}", f"cafile {ours}")
    stopped.start(*files, "require_certificate true")
    login = f"cert_file = '{ours}', key_file = '{our_key}'"
    trusting = f"{login}, ca_file = '{certificate}'"
    for address, options, message in (
        (stopped.address, login, "certificate verify failed"),
        (f"localhost:{stopped.port}", trusting, "host name verification failed"),
    ):
        program.rows(source(f"mqtts://{address}/t", options))
        await_trouble(program, message)
        program.rows("DROP SOURCE s")
    url = f"mqtts://{stopped.address}/t"
    program.rows(source(url, trusting))
    program.rows(
        f"CREATE SOURCE a {COLUMNS}; INSERT INTO a SELECT range, 'a' FROM range(1000); "
        f"CREATE SINK k FROM a INTO '{url}' WITH ({trusting})"
    )
    assert_each_once(program, 1000)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (source("mqtt://BROKER"), "needs a topic"),
        (source("mqtt://BROKER/a/#/b"), "whole last level"),
        (source("mqtt://ann:open/sesame@BROKER/t"), "%2F"),
        (source("mqtt://BROKER/t?password=sesame"), "WITH"),
        (source("mqtt://BROKER/t", "password = 'sesame'"), "needs a user"),
        (source("mqtt://BROKER/t", "ca_file = 'ca.pem'"), "mqtts://"),
        (source("mqtts://BROKER/t", "ca_file = 'ca.pem'"), "cannot read ca_file 'ca.pem'"),
        (source("mqtt://BROKER/t", "topic_column = 'ts'"), "VARCHAR"),
        (source("mqtt://BROKER/t", "infer_wait = '1 second'", ""), "Connection refused"),
        (sink("mqtt://BROKER/a/+"), "cannot have a +"),
    ],
)
def test_mistakes_are_named(stopped, sightline, statement, message):
    result = sightline.sql(statement.replace("BROKER", stopped.address))
    assert result.status == 1
    assert message in result.message
    assert "sesame" not in result.stderr


def test_features_go_out_and_come_back_a_message_each(broker, program):
    url = f"mqtt://{broker.address}/fixes"
    program.rows(source(url, columns="(ts INT, place GEOMETRY)"))
    program.rows(
        "CREATE SOURCE fixes (ts INT, lon DOUBLE, lat DOUBLE);"
        f"CREATE SINK k FROM fixes INTO '{url}' WITH (format = 'geojson');"
        "INSERT INTO fixes VALUES (1, -118.25, 34), (2, NULL, NULL)"
    )
    await_last(program, 2)
    assert program.rows("FROM s") == [(1, "POINT (-118.25 34)"), (2, None)]
