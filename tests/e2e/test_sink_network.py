"""TCP and webhook sinks, against receivers that are down, slow, failing and restarted."""

import itertools
import json
import shutil
import socket
import ssl
import subprocess

import pytest

from live import CSV, live, until
from receivers import ID, LineReceiver, WebReceiver, shown

SOURCE = "CREATE SOURCE s (ts BIGINT, note VARCHAR)"


@pytest.fixture(autouse=True)
def no_proxy(sightline):
    sightline.env |= {"no_proxy": "*"}


def insert(first, end, width=1):
    return f"INSERT INTO s SELECT i, repeat('x', {width}) FROM range({first}, {end}) r(i)"


def sink(receiver, options="", name="k", path=""):
    return f"CREATE SINK {name} FROM s INTO '{receiver.url}{path}'" + (
        f" WITH ({options})" if options else ""
    )


def upto(count):
    return list(range(1, count + 1))


def first_sightings(ids):
    return list(dict.fromkeys(ids))


@pytest.mark.parametrize("kind", [LineReceiver, WebReceiver])
def test_a_receiver_that_is_down_gets_all_later_and_stalls_nothing(sightline, kind):
    with kind() as down, LineReceiver().start() as up, live(sightline, *CSV) as running:
        running.rows(f"{SOURCE} WITH (retention = 0); {sink(down)}; {sink(up, name='other')}")
        running.rows(insert(0, 3000))
        until(lambda: up.ids == upto(3000))
        running.warning("sink k: cannot")
        assert shown(running)[:5] == ("k", "retrying", "s", 0, 3000)
        down.start()
        running.rows("WAIT")
        until(lambda: down.ids == upto(3000))
        assert shown(running)[:5] == ("k", "running", "s", 3000, 0)
        assert "warning" not in running.end().stderr


def test_a_slow_receiver_loses_nothing_and_can_be_dropped(sightline):
    with LineReceiver().start() as slow, LineReceiver().start() as stuck:
        slow.gate.clear()
        stuck.gate.clear()
        with live(sightline, *CSV) as running:
            running.rows(f"{SOURCE} WITH (max_size = '1 KB'); {sink(slow)}")
            running.rows(sink(stuck, name="stuck"))
            for i in range(4):
                running.rows(insert(i * 1000, i * 1000 + 1000, width=10_000))
            until(lambda: slow.connections and stuck.connections)
            assert shown(running).waiting > 0
            running.rows("DROP SINK stuck")
            running.warning("sink stuck is dropped with")
            slow.gate.set()
            assert running.end().status == 0
        until(lambda: len(slow.lines) == 4000)
        assert (slow.ids, len(slow.connections)) == (upto(4000), 1)


def test_a_script_gives_up_on_a_dead_receiver_and_the_next_one_delivers(sightline):
    with LineReceiver() as receiver:
        script = f"{SOURCE} WITH (retention = 0); {sink(receiver)}; {insert(0, 5)}"
        with live(sightline, "-c", script) as in_memory:
            stored = sightline.sql(script, "--db", "a.db")
            lost = in_memory.end()
        assert (lost.status, stored.status) == (1, 0)
        assert "error: sink k has not delivered 5 rows" in lost.stderr
        assert "warning: sink k has not delivered 5 rows" in stored.stderr
        receiver.start()
        assert sightline.rows("WAIT; SELECT count(*) FROM s", "--db", "a.db") == [(0,)]
        sightline.rows(insert(5, 6), "--db", "a.db")
        until(lambda: sorted(receiver.ids) == upto(6))


def test_tcp_reconnects_after_a_close_and_repeats_only_the_header(sightline):
    with LineReceiver().start() as receiver, live(sightline, *CSV) as running:
        running.rows(f"""{SOURCE}; {sink(receiver, "format = 'csv'")}; {insert(0, 2)}; WAIT""")
        until(lambda: len(receiver.lines) == 3)
        receiver.sockets[0].shutdown(socket.SHUT_RDWR)
        running.rows(f"{insert(2, 3)}; WAIT")
        header = f"ts,note,{ID}\n"
        until(lambda: receiver.connections[1:] == [[header, "2,x,3\n"]])
        assert receiver.connections[0] == [header, "0,x,1\n", "1,x,2\n"]


def test_tcp_keeps_a_receiver_that_has_only_stopped_talking(sightline):
    with LineReceiver().start() as receiver, live(sightline, *CSV) as running:
        running.rows(f"{SOURCE}; {sink(receiver)}; {insert(0, 2)}; WAIT")
        until(lambda: receiver.sockets)
        receiver.sockets[0].shutdown(socket.SHUT_WR)
        running.rows(f"{insert(2, 3)}; WAIT; {insert(3, 4)}; WAIT")
        until(lambda: receiver.ids == upto(4))
        assert len(receiver.connections) == 1


def test_tcp_with_acks_sends_again_what_was_not_acknowledged(sightline):
    with LineReceiver(ack=True, reset_after=100).start() as receiver:
        sightline.sql(f"{SOURCE}; {insert(0, 400)}; {sink(receiver, 'ack = true')}; WAIT")
        assert len(receiver.connections) == 2
        assert first_sightings(receiver.ids) == upto(400)


def test_tcp_with_acks_counts_nothing_that_is_not_acknowledged(sightline):
    with LineReceiver().start() as mute, live(sightline, *CSV) as running:
        running.rows(f"""{SOURCE}; {sink(mute, "ack = true, timeout = '50 ms'")}; {insert(0, 2)}""")
        until(lambda: "has acknowledged no row for 0.05 s" in shown(running).trouble)
        assert shown(running).delivered == 0


@pytest.mark.parametrize("answer", [b"OK\n", b"3\n"])
def test_tcp_does_not_believe_a_wrong_acknowledgment(sightline, answer):
    with LineReceiver().start() as receiver, live(sightline, *CSV) as running:
        running.rows(f"{SOURCE}; {insert(0, 2)}; {sink(receiver, 'ack = true')}")
        until(lambda: receiver.lines)
        receiver.sockets[0].sendall(answer)
        until(lambda: len(receiver.connections) == 2)
        assert "something other than a count" in shown(running).trouble
        assert shown(running).delivered == 0


def test_rows_keep_their_ids_and_order_across_sigkill(sightline):
    with LineReceiver(ack=True).start() as lines, WebReceiver().start() as web:
        sinks = f"{sink(lines, 'ack = true')}; {sink(web, 'batch_rows = 50', name='hook')}"
        sightline.rows(f"{SOURCE} WITH (retention = 0); {sinks}", "--db", "a.db")
        for i in range(4):
            with live(sightline, *CSV, "--db", "a.db") as running:
                running.rows(insert(i * 400, i * 400 + 400))
                until(lambda i=i: i % 2 or len(set(web.ids)) > i * 400)
        sightline.rows("WAIT", "--db", "a.db")
        assert first_sightings(web.ids) == first_sightings(lines.ids) == upto(1600)
        assert all(row[ID] == row["ts"] + 1 for row in lines.rows)


def test_a_webhook_posts_batches_with_the_users_headers(sightline):
    options = "batch_rows = 2, headers = ['Authorization: Bearer a', 'content-type: text/x']"
    with WebReceiver().start() as web:
        sightline.rows(f"{SOURCE}; {insert(0, 5)}; {sink(web, options, path='/in?a=b')}")
    assert [request.ids for request in web.requests] == [[1, 2], [3, 4], [5]]
    first = web.requests[0]
    assert json.loads(first.body)[0] == {"ts": 0, "note": "x", ID: 1}
    assert (first.path, first.headers["Authorization"]) == ("/in?a=b", "Bearer a")
    assert [v for k, v in first.headers.items() if k.lower() == "content-type"] == ["text/x"]
    assert len({request.headers["Idempotency-Key"] for request in web.requests}) == 3


def test_a_webhook_can_post_one_object_at_a_time(sightline):
    with WebReceiver().start() as web:
        options = "format = 'jsonl', batch_rows = 1"
        sightline.rows(f"{SOURCE}; {insert(0, 2)}; {sink(web, options)}")
    assert [json.loads(request.body)[ID] for request in web.requests] == [1, 2]
    assert web.requests[0].headers["Content-Type"] == "application/json"


def test_batch_wait_gathers_rows_until_the_batch_is_full(sightline):
    with WebReceiver().start() as web, live(sightline, *CSV) as running:
        running.rows(f"""{SOURCE}; {sink(web, "batch_rows = 3, batch_wait = '1 hour'")}""")
        running.rows(";".join(insert(i, i + 1) for i in range(3)))
        until(lambda: web.requests)
        running.rows(insert(3, 4))
        assert running.end().status == 0
    assert [request.ids for request in web.requests] == [[1, 2, 3], [4]]


def test_a_webhook_backs_off_and_retries_the_same_request(sightline):
    answers = [(500, {}), (404, {}), (302, {"Location": "/b"}), (429, {"Retry-After": "1"})]
    with WebReceiver(lambda n, _: answers[n] if n < 4 else (200, {})).start() as web:
        result = sightline.sql(f"{SOURCE}; {sink(web)}; {insert(0, 2)}; {insert(2, 4)}; WAIT")
    assert (result.status, web.ids) == (0, upto(4))
    tries = web.requests[:5]
    assert len({(r.path, r.body, r.headers["Idempotency-Key"]) for r in tries}) == 1
    pauses = [b.time - a.time for a, b in itertools.pairwise(tries)]
    assert all(a >= b for a, b in zip(pauses, [0.035, 0.05, 0.08, 1], strict=True))


def test_a_webhook_splits_a_batch_that_is_too_large(sightline):
    with WebReceiver(lambda _, body: (413 if len(body) > 500 else 200, {})).start() as web:
        sightline.rows(f"{SOURCE}; {insert(0, 100)}; {sink(web)}")
    assert web.ids == upto(100)


def test_a_webhook_times_out_and_names_no_secret(sightline):
    with WebReceiver().start() as web, live(sightline, *CSV) as running:
        web.gate.clear()
        web.url = web.url.replace("//", "//me:secret1@")
        options = "timeout = '100 ms', headers = 'X-Key: secret2'"
        running.rows(f"{SOURCE}; {sink(web, options, path='/secret3?t=secret4')}; {insert(0, 1)}")
        said = running.warning("did not answer within 0.1 s")
        said += str(running.rows("SHOW SINKS; SHOW CREATE SINK k; DESCRIBE SINK k"))
        web.gate.set()
        assert "secret" not in said + running.end().stderr
        assert web.requests[0].headers["Authorization"] == "Basic bWU6c2VjcmV0MQ=="


def test_a_header_cannot_hold_a_second_line(sightline):
    with WebReceiver() as web:
        statement = sink(web, "headers = 'A: secret\r\nB: c'")
        message = sightline.error(f"{SOURCE}; {statement}")
    assert "item 1 of headers" in message
    assert "secret" not in message


def test_a_webhook_checks_the_certificate(sightline, tmp_path):
    openssl = shutil.which("openssl") or pytest.skip("needs openssl")
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    command = [openssl, "req", "-x509", *key, *subject, "-out", "cert.pem"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with WebReceiver() as web:
        web.server.socket = context.wrap_socket(web.server.socket, server_side=True)
        web.url = web.start().url.replace("http", "https")
        with live(sightline, *CSV, "--db", "a.db") as running:
            running.rows(f"{SOURCE}; {sink(web)}; {insert(0, 1)}")
            until(lambda: "certificate" in shown(running).trouble)
        assert web.requests == []
        sightline.rows("WAIT", "--db", "a.db", env={"CURL_CA_BUNDLE": tmp_path / "cert.pem"})
        assert web.ids == [1]
