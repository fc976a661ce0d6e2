"""GET /v1/streams/{name}/events."""

import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from live import until
from serving import serving
from subscribing import subscribed


@pytest.fixture
def site(module_server):
    yield module_server
    module_server.rows("DROP SOURCE IF EXISTS s CASCADE")


def make_source(server, options=""):
    with_options = f"WITH ({options})" if options else ""
    server.rows(f"CREATE SOURCE s (ts BIGINT, camera VARCHAR) {with_options}")


def add(server, first, end):
    server.rows(f"INSERT INTO s SELECT i, 'c' || (i % 3) FROM range({first}, {end}) t(i)")


def test_rows_come_in_order_from_now_or_after_an_id(site):
    make_source(site)
    add(site, 1, 4)
    with subscribed(site, "s") as now, subscribed(site, "S", "after=0") as stored:
        stream = now.place().removesuffix("-3")
        add(site, 4, 6)
        first = now.next()
        assert (first.id, first.data) == (f"{stream}-4", {"ts": 4, "camera": "c1"})
        assert stored.values(5) == [1, 2, 3, 4, 5]
    with subscribed(site, "s", "after=0", last_id=first.id) as again:
        assert again.values(1) == [5]
    with subscribed(site, "s", "after=2") as by_number:
        assert by_number.values(3) == [3, 4, 5]


def test_text_cannot_forge_an_event(site):
    site.rows('CREATE SOURCE s (ts TIMESTAMP, "a\nb" VARCHAR, x DOUBLE, j JSON)')
    text = "x\r\n\nevent: reset\ndata: \x01é"
    with subscribed(site, "s") as one:
        values = ["2026-01-05 08:00:00.04", text, "nan", '{\n"k": 1}']
        site.rows("INSERT INTO s VALUES (?, ?, ?, ?)", parameters=values)
        assert one.rows(1) == [
            {"ts": "2026-01-05 08:00:00.04", "a\nb": text, "x": "NaN", "j": {"k": 1}}
        ]


def test_a_filter_casts_its_value_and_keeps_the_ids(site):
    make_source(site)
    add(site, 1, 10)
    with subscribed(site, "s", "after=0&where.camera=c2") as some:
        assert some.values(3) == [2, 5, 8]
        assert some.last_id.endswith("-8")
    with subscribed(site, "s", "after=0&where.TS=07&where.camera=c1") as one:
        assert one.values(1) == [7]


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("nothing/events", 404, "no source, materialized view or rule nothing"),
        ("sightline_store.objects/events", 404, "no source"),
        ("objects/events", 404, "no source"),
        ("s/events?after=4", 410, "has no row 4: its last is 3"),
        ("s/events?after=99999-1", 410, "another stream"),
        ("s/events?after=-1", 400, "such as 12-345"),
        ("s/events?after=99999999999999999999", 400, "such as 12-345"),
        ("s/events?camera=c1", 400, "where.COLUMN"),
        ("s/events?where.colour=red", 400, "no column colour"),
        ("s/events?where.ts=1');DROP+TABLE+x;--", 400, "does not suit the column ts"),
    ],
)
def test_refusals(site, path, status, words):
    make_source(site)
    add(site, 1, 4)
    reply = site.get(f"/v1/streams/{path}")
    assert (reply.status, words in reply.error["message"]) == (status, True), reply.text


def test_rows_that_retention_took_are_never_skipped_in_silence(site):
    make_source(site, "retention = 10")
    add(site, 1, 100)
    until(lambda: site.rows("SELECT min(ts) > 2 FROM s") == [(True,)])
    reply = site.get("/v1/streams/s/events?after=1")
    assert (reply.status, reply.error["code"]) == (410, "gone")
    assert "rows 2 to " in reply.error["message"]
    with subscribed(site, "s", "after=0") as rest:
        assert [(rest.values(1)[0],)] == site.rows("SELECT min(ts) FROM s")


def test_a_drop_ends_it_and_the_id_does_not_suit_a_new_stream_of_that_name(site):
    make_source(site)
    with subscribed(site, "s") as one:
        add(site, 1, 2)
        assert one.values(1) == [1]
        site.rows("DROP SOURCE s")
        last = one.next()
        assert (last.kind, last.data["error"]["message"]) == ("failure", "s has been dropped")
        assert one.response.read() == b""
    make_source(site)
    add(site, 1, 5)
    assert site.get("/v1/streams/s/events", {"Last-Event-ID": one.last_id}).status == 410


def test_a_refresh_resets_those_who_listen_and_those_who_come_back(site):
    make_source(site)
    add(site, 1, 4)
    site.rows("CREATE MATERIALIZED VIEW v AS FROM s WHERE ts > 1")
    with subscribed(site, "v", "after=0") as one:
        assert one.values(2) == [2, 3]
        before = one.last_id
        site.rows("REFRESH MATERIALIZED VIEW v")
        assert one.next().kind == "reset"
        assert one.values(2) == [2, 3]
    with subscribed(site, "v", last_id=before) as late:
        assert late.next().kind == "reset"
        assert late.values(2) == [2, 3]
    with subscribed(site, "v", last_id=one.last_id) as current:
        add(site, 4, 5)
        assert current.values(1) == [4]


def follow(subscriber, table, wanted):
    """Applies an in-place view's events to `table`, until that is `wanted`."""
    kinds = []
    while +table != Counter(wanted) or not subscriber.last_id:
        event = subscriber.next()
        kinds.append(event.kind)
        if event.kind == "reset":
            table.clear()
        elif event.kind == "row":
            step = {"insert": 1, "delete": -1}[event.data.pop("change")]
            table[tuple(event.data.values())] += step
            assert table[tuple(event.data.values())] >= 0
    return kinds


def test_an_in_place_view_gives_its_rows_and_then_its_changes(site):
    make_source(site)
    add(site, 0, 4)
    site.rows("CREATE MATERIALIZED VIEW v AS SELECT camera, count(*) AS n FROM s GROUP BY ALL")
    table = Counter()
    with subscribed(site, "v") as one:
        assert follow(one, table, site.rows("FROM v")) == ["reset", "row", "row", "row", "ready"]
        add(site, 4, 5)
        assert follow(one, table, site.rows("FROM v")) == ["row", "row"]
    add(site, 5, 6)
    with subscribed(site, "v", last_id=one.last_id) as again:
        again.last_id = one.last_id
        assert follow(again, table, site.rows("FROM v")) == ["row", "row"]
    with subscribed(site, "v", last_id="77-1") as stranger:
        assert follow(stranger, Counter(), site.rows("FROM v"))[0] == "reset"


@pytest.mark.unsanitized
def test_more_changes_than_are_held_make_a_new_snapshot(site):
    make_source(site)
    site.rows("CREATE MATERIALIZED VIEW v AS SELECT camera, count(*) AS n FROM s GROUP BY ALL")
    with subscribed(site, "v", "where.camera=7") as one:
        assert [one.next().kind, one.next().kind] == ["reset", "ready"]
        site.rows("INSERT INTO s SELECT 1, range FROM range(70000)")
        assert follow(one, Counter(), [("7", 1)]) == ["reset", "row", "ready"]


def test_streams_that_keep_nothing_and_rules(site, tmp_path):
    make_source(site, "retention = 0")
    site.rows(f"CREATE RULE r ON s WHEN ts % 2 = 0 DO NOTIFY '{tmp_path}/r.jsonl'")
    site.rows("CREATE OR REPLACE TABLE t (ts BIGINT)")
    site.rows("CREATE RULE quiet ON s DO INSERT INTO t VALUES (new.ts)")
    with subscribed(site, "s") as source, subscribed(site, "r") as rule:
        add(site, 1, 5)
        assert (source.values(4), rule.values(2)) == ([1, 2, 3, 4], [2, 4])
    add(site, 5, 7)
    with subscribed(site, "r", last_id=rule.last_id) as again:
        assert again.values(1) == [6]
    assert "notifies nobody" in site.get("/v1/streams/quiet/events").error["message"]


def test_subscribers_who_join_while_rows_come_each_get_all(site):
    make_source(site)

    def listen(_):
        with subscribed(site, "s", "after=0") as one:
            return one.values(600)

    with ThreadPoolExecutor(30) as pool:
        listeners = []
        for step in range(30):
            listeners.append(pool.submit(listen, step))
            add(site, 20 * step, 20 * step + 20)
        assert [one.result() for one in listeners] == [list(range(600))] * 30


@pytest.mark.unsanitized
def test_a_stalled_subscriber_holds_nobody_up_is_cut_off_and_resumes(sightline):
    with serving(sightline, "--request-timeout", "1") as server, ExitStack() as stack:
        make_source(server)
        stalled = stack.enter_context(subscribed(server, "s"))
        place = stalled.place()
        with subscribed(server, "s") as other:
            server.rows("INSERT INTO s SELECT range, repeat('x', 4000) FROM range(6000)")
            assert other.values(6000) == list(range(6000))
        until(lambda: server.get("/v1/health").json["subscribers"] == 0)
        with subscribed(server, "s", last_id=place) as again:
            assert again.values(6000) == list(range(6000))


def test_resuming_across_a_kill(sightline):
    with serving(sightline, "--db", "site.db") as server:
        make_source(server)
        with subscribed(server, "s") as one:
            add(server, 1, 6)
            assert one.values(2) == [1, 2]
        server.stop(signal.SIGKILL)
    with serving(sightline, "--db", "site.db") as server:
        add(server, 6, 7)
        with subscribed(server, "s", last_id=one.last_id) as again:
            assert again.values(4) == [3, 4, 5, 6]
            assert server.stop() == 0
