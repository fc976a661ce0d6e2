"""Sources and sinks of Kafka, with one real broker for them all."""

import json
import signal
from datetime import datetime

import pytest
from kafka import TopicPartition
from kafka.partitioner import murmur2

from ais_samples import SHIPS, position, voyage
from brokers import PASSWORD, Kafka, Server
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

pytestmark = pytest.mark.xdist_group("kafka")


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as server:
        server.start()
        yield server


def source(url, options="start = 'earliest'", columns=COLUMNS):
    return f"CREATE SOURCE s {columns} FROM '{url}' WITH ({options})"


def sink(url, options="format = 'json'", name="s"):
    statement = f"CREATE SINK k FROM {name} INTO '{url}' WITH ({options})"
    return f"CREATE SOURCE {name} {COLUMNS}; {statement}"


def insert(first, end, name="s"):
    return f"INSERT INTO {name} SELECT range, 'n' || range % 7 FROM range({first}, {end})"


def in_messages(times, size):
    """CSV with `size` rows in each message."""
    lines = [f"{time},a" for time in times]
    return ["\n".join(lines[first : first + size]) for first in range(0, len(lines), size)]


def test_messages_become_rows_with_columns_that_are_found(broker, program):
    topic = broker.new_topic()
    first = '{"ts": 1, "name": "a"}\n{"ts": 2, "name": "b"}'
    broker.produce(topic, [first, ""], compression_type="gzip")
    program.rows(source(f"kafka://{broker.address}/{topic}", columns=""))
    broker.produce(topic, ["{broken", "0,late", "name,ts\nc,3"])
    await_last(program, 3)
    assert program.rows("FROM s") == [(1, "a"), (2, "b"), (3, "c")]
    assert sorted(place for _, _, place in rejected(program)) == [f"{topic}/0@2", f"{topic}/0@3"]


def test_backlogs_are_merged_and_read_once_across_kills(broker, sightline, tmp_path):
    """Three partitions have several fetches' worth, and one stays empty. No lateness is allowed."""
    topic, step = broker.new_topic(partitions=4), 9000
    (tmp_path / "small").write_text("max.partition.fetch.bytes=1\nfetch.wait.max.ms=10\n")
    create(sightline, source(f"kafka://{broker.address}/{topic}", "properties_file = 'small'"))
    for first in range(0, 3 * step, step):
        for partition in range(3):
            messages = in_messages(range(first + partition, first + step, 3), 50 + partition)
            broker.produce(topic, messages, partition, batch_size=2000)
        with live(sightline, *CSV, *DB) as program:
            await_rows(program, first + 1)
            program.end(signal.SIGKILL)
    with live(sightline, *CSV, *DB) as program:
        assert_each_once(program, 3 * step)


def test_latest_starts_where_the_source_was_created(broker, sightline):
    topic = broker.new_topic(partitions=2)
    broker.produce(topic, ["-1,old"])
    create(sightline, source(f"kafka://{broker.address}/{topic}", "start = 'latest'"))
    broker.produce(topic, ["0,a"])
    with broker.admin() as admin:
        admin.create_partitions({topic: 3})
    broker.produce(topic, ["1,in a new partition"], partition=2)
    with live(sightline, *CSV, *DB) as program:
        assert_each_once(program, 2)


def test_a_topic_that_is_missing_is_waited_for(broker, program):
    program.rows(source(f"kafka://{broker.address}/later", "start = 'latest'"))
    await_trouble(program, "Unknown topic")
    broker.produce(broker.new_topic(name="later"), ["0,a"])
    assert_each_once(program, 1)
    until(lambda: not trouble(program))


def test_an_aborted_transaction_gives_no_rows(broker, program):
    topic = broker.new_topic()
    with broker.producer(transactional_id="one") as producer:
        producer.init_transactions()
        for text, end in (
            ("5,no", producer.abort_transaction),
            ("0,a", producer.commit_transaction),
        ):
            producer.begin_transaction()
            producer.send(topic, text.encode()).get()
            end()
    program.rows(source(f"kafka://{broker.address}/{topic}"))
    assert_each_once(program, 1)


def test_messages_that_were_deleted_unread_are_told_of(broker, sightline):
    topic = broker.new_topic()
    broker.produce(topic, ["0,a"])
    with live(sightline, *CSV, *DB) as program:
        program.rows(source(f"kafka://{broker.address}/{topic}"))
        await_rows(program, 1)
    broker.produce(topic, ["1,gone", "2,b"])
    with broker.admin() as admin:
        admin.delete_records({TopicPartition(topic, 0): 2})
    with live(sightline, *CSV, *DB) as program:
        await_last(program, 2)
        program.warning("no longer has offset 1")
        assert program.rows("FROM s") == [(0, "a"), (2, "b")]


def test_a_sink_without_a_key_keeps_one_order(broker, sightline):
    topic = broker.new_topic(partitions=3)
    sightline.rows(f"{sink(f'kafka://{broker.address}/{topic}')}; {insert(0, 10000)}; WAIT")
    messages = broker.consume(topic)
    assert len({message.partition for message in messages}) == 1
    assert [json.loads(message.value) for message in messages] == [
        {"ts": n, "name": f"n{n % 7}", "sightline_id": n + 1} for n in range(10000)
    ]


def test_keys_go_where_javas_clients_put_them(broker, sightline):
    topic = broker.new_topic(partitions=3)
    statements = sink(f"kafka://{broker.address}/{topic}", "key = 'name', format = 'csv'")
    sightline.rows(f"{statements}; {insert(0, 70)}; WAIT")
    messages = broker.consume(topic)
    assert all(m.partition == (murmur2(m.key) & 0x7FFFFFFF) % 3 for m in messages)
    for key in range(7):
        values = [m.value.decode() for m in messages if m.key == f"n{key}".encode()]
        assert values == [f"{n},n{key},{n + 1}" for n in range(key, 70, 7)]


def test_no_row_overtakes_one_that_is_too_large(broker, program):
    topic = broker.new_topic()
    program.rows(sink(f"kafka://{broker.address}/{topic}"))
    program.rows("INSERT INTO s VALUES (1, 'a'), (2, repeat('x', 2000000)), (3, 'c')")
    await_trouble(program, "row 2: Broker: Message size too large", "SINKS")
    assert [json.loads(message.value)["ts"] for message in broker.consume(topic)] == [1]
    program.rows("DROP SINK k")


def test_sasl_and_tls_are_used_and_passwords_never_shown(broker, program, tmp_path):
    url = f"kafkas://{broker.secure_address}/{broker.new_topic()}"
    trusting = f"ca_file = '{broker.certificate}'"
    shown = []
    for options, message in (
        (f"user = 'ann', password = '{PASSWORD}'", "certificate verify failed"),
        (f"user = 'ann', password = 'sesame', {trusting}", "Authentication failed"),
    ):
        program.rows(source(url, options))
        await_trouble(program, message)
        shown += [program.warning(message)]
        shown += program.rows("SHOW SOURCES; SHOW CREATE SOURCE s; DROP SOURCE s")
    assert "sesame" not in str(shown)
    scram = f"user = 'bob', password = '{PASSWORD}', mechanism = 'scram-sha-512'"
    program.rows(source(url, f"{scram}, {trusting}"))
    (tmp_path / "login").write_text(
        "# as for kcat\ngroup.id=g\nsecurity.protocol = SASL_SSL\nsasl.mechanism=PLAIN\r\n"
        f"sasl.username=ann\nsasl.password={PASSWORD}\n"
    )
    options = f"properties_file = 'login', {trusting}"
    program.rows(f"{sink(url, options, 'a')}; {insert(0, 5, 'a')}")
    assert_each_once(program, 5)
    program.rows(f"DROP SOURCE s; {source(url, options)}")
    assert_each_once(program, 5)


def test_sources_and_sinks_outlast_the_broker(broker, sightline, program):
    """`program` runs throughout. The other starts while the broker is down, and is killed."""
    url = f"kafka://{broker.address}/{broker.new_topic(partitions=2)}"
    program.rows(f"{source(url)}; {sink(url, name='a')}; {insert(0, 100, 'a')}")
    assert_each_once(program, 100)
    broker.stop()
    try:
        with live(sightline, *CSV, *DB) as other:
            other.rows(f"{source(url)}; {sink(url, name='a')}; {insert(100, 200, 'a')}")
            await_trouble(other, "Connection refused")
            await_trouble(other, "Connection refused", "SINKS")
            other.end(signal.SIGKILL)
        program.warning("cannot read the Kafka topic")
    finally:
        broker.start()
    with live(sightline, *CSV, *DB) as other:
        assert_each_once(other, 200)
    program.rows(insert(200, 300, "a"))
    assert_each_once(program, 300)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (source("kafka://BROKER/a/b"), "letters, digits"),
        (source("kafka://BROKER/t", "start = 'now'"), "'earliest' or 'latest'"),
        (source("kafka://BROKER/t", "user = 'ann'"), "needs a password"),
        (source("kafka://BROKER/t", "properties_file = 'typed'"), "typed:2: it is not name=value"),
        (sink("kafka://BROKER/t", "properties_file = 'missing'"), "missing"),
        (sink("kafka://BROKER/t", "key = 'camera'"), "no such column"),
    ],
)
def test_mistakes_are_named(sightline, tmp_path, statement, message):
    (tmp_path / "typed").write_text("client.id=x\nsasl.password sesame\n")
    with Server(tmp_path) as nothing:
        error = sightline.error(statement.replace("BROKER", f"127.0.0.1:{nothing.reserve_port()}"))
    assert message in error
    assert "sesame" not in error


def test_each_partition_keeps_its_parts_of_ais_through_a_kill(broker, sightline):
    topic = broker.new_topic(partitions=2)
    (a1, a2), (b1, b2) = voyage(1), voyage(2)
    options = "format = 'ais', lateness = '1 hour'"
    broker.produce(topic, [a1, position(7)], partition=0)
    broker.produce(topic, [b1, position(8)], partition=1)
    produced = datetime.now().timestamp()
    with live(sightline, *CSV, *DB) as program:
        program.rows(source(f"kafka://{broker.address}/{topic}", options, columns=""))
        await_rows(program, 2)
        program.end(signal.SIGKILL)
    broker.produce(topic, [b2], partition=1)
    broker.produce(topic, [a2], partition=0)
    with live(sightline, *CSV, *DB) as program:
        await_rows(program, 4)
        rows = program.rows(f"SELECT {SHIPS}, epoch(ts) < {produced} FROM s ORDER BY ALL")
        assert (rows, rejected(program)) == ([(1, False), (2, False), (7, True), (8, True)], [])
