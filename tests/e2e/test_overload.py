"""Priorities, views that fall behind, and shedding.

A latency of a microsecond is missed by every step on any machine, so no test here is timed."""

import json
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from live import until
from serving import serving
from stream_cases import TIES_OF_VIEWS, Case, difference, script, seeds, show, shown, templates
from subscribing import subscribed

NEVER_MET = "latency = '1 microsecond'"
URGENT = f"CREATE SOURCE urgent (ts INT) WITH ({NEVER_MET})"
ENDLESS = "(SELECT sum(hash(i) % 2) FROM range(1000000000000) r(i) WHERE i % 2 = ts % 2)"


def send(server, name, rows):
    reply = server.post(f"/v1/streams/{name}/rows", rows)
    assert reply.status == 200, reply.text
    return reply.json


def listed(server, what):
    result = server.sql(f"SHOW {what}").json["results"][0]
    names = [column["name"] for column in result["columns"]]
    return {row[0]: dict(zip(names, row, strict=True)) for row in result["rows"]}


def views(server):
    return listed(server, "MATERIALIZED VIEWS")


@pytest.fixture
def site(module_server):
    yield module_server
    for name in listed(module_server, "SOURCES"):
        module_server.rows(f"DROP SOURCE {name} CASCADE")


def test_views_inherit_from_their_inputs_and_inputs_from_their_views(site):
    site.rows(
        """CREATE SOURCE a (ts INT) WITH (priority = 2); CREATE SOURCE b (ts INT);
        CREATE MATERIALIZED VIEW plain AS FROM a;
        CREATE MATERIALIZED VIEW low WITH (priority = -1) AS FROM a;
        CREATE MATERIALIZED VIEW middle AS FROM b;
        CREATE MATERIALIZED VIEW beside AS FROM b;
        CREATE MATERIALIZED VIEW top WITH (priority = 7, latency = '250 ms') AS FROM middle"""
    )

    def urgencies():
        every = listed(site, "SOURCES") | views(site)
        return {name: (one["priority"], one["latency_seconds"]) for name, one in every.items()}

    usual = {"a": (2, None), "plain": (2, None), "low": (-1, None), "beside": (0, None)}
    assert urgencies() == usual | dict.fromkeys(["b", "middle", "top"], (7, 0.25))
    site.rows("DROP MATERIALIZED VIEW top")
    assert urgencies() == usual | dict.fromkeys(["b", "middle"], (0, None))


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("priority = 1.5", "whole number"),
        ("priority = 'high'", "priority"),
        ("latency = '0 seconds'", "more than 0"),
        ("latency = 'soon'", "latency"),
        ("shed = 'all'", "random"),
        ("shed_first = 'speed > 1'", "speed"),
        ("shed_first = 'count(*) > 1'", "must be a condition"),
        ("shed_first = 'true) UNION ALL SELECT (7'", "not one expression"),
    ],
)
def test_bad_options(site, option, words):
    assert words in site.error(f"CREATE SOURCE s (ts INT) WITH ({option})")
    assert listed(site, "SOURCES") == {}


def test_a_slow_view_falls_behind_and_the_urgent_one_goes_on(sightline):
    """The slow view never finishes a step, so rows reach the other only if it is left out."""
    with serving(sightline) as server:
        server.rows(
            f"""CREATE SOURCE s (ts INT);
            CREATE MATERIALIZED VIEW slow WITH (priority = -1, max_step_time = '1 second')
              AS SELECT ts, {ENDLESS} FROM s;
            CREATE MATERIALIZED VIEW quick WITH (latency = '100 ms') AS FROM s"""
        )
        assert send(server, "s", [{"ts": 1}])["accepted"] == 1
        assert server.rows("FROM quick") == [(1,)]
        assert "slow falls behind" in server.log
        until(lambda: views(server)["slow"]["state"] == "stopped")
        send(server, "s", [{"ts": 2}])
        assert server.rows("FROM quick") == [(1,), (2,)]
        slow = views(server)["slow"]
        assert (slow["pending_rows"], "max_step_time" in slow["trouble"]) == (2, True)


def test_a_runaway_view_is_stopped_and_the_rows_go_in(site):
    site.rows(
        f"""CREATE SOURCE s (ts INT); CREATE MATERIALIZED VIEW good AS FROM s;
        CREATE MATERIALIZED VIEW bad WITH (max_step_time = '50 ms') AS SELECT {ENDLESS} FROM s;
        INSERT INTO s VALUES (1)"""
    )
    assert site.rows("FROM good") == [(1,)]
    assert "longer than max_step_time, 0.05 seconds" in views(site)["bad"]["trouble"]


def test_a_view_that_is_behind_keeps_its_input_and_insert_waits_for_it(site):
    site.rows(
        f"""{URGENT}; CREATE SOURCE s (ts INT) WITH (retention = 0);
        CREATE MATERIALIZED VIEW sums AS
          SELECT window_start, sum(ts) AS total FROM tumble(s, ts, 10) GROUP BY ALL;
        CREATE MATERIALIZED VIEW best AS SELECT max(total) FROM sums"""
    )
    with subscribed(site, "sums") as one:
        for ts in range(35):
            send(site, "s", [{"ts": ts}])
        assert sorted(one.values(3, "total")) == [45, 145, 245]
    assert "sums falls behind" in site.log
    assert site.rows("INSERT INTO s VALUES (39), (39), (39), (50); FROM best") == [(277,)]
    assert {view["pending_rows"] for view in views(site).values()} == {0}


def as_json(case, event):
    time = case.clock.time(event.ticks).removeprefix(case.clock.type).strip(" '")
    if not event.values:
        return json.dumps({"$watermark": time})
    return json.dumps(dict(zip(["ts", "id", "k", "v", "s"], [time, *event.values], strict=True)))


def bring(server, case, events):
    for event in events:
        headers = {"Content-Type": "application/x-ndjson"}
        reply = server.post(f"/v1/streams/{event.source}/rows", as_json(case, event), headers)
        assert reply.json["rejected"] == 0, reply.text


@pytest.mark.unsanitized
@pytest.mark.parametrize("seed", seeds(1))
def test_views_that_fall_behind_equal_their_queries_across_a_kill(sightline, seed):
    """As test_invariant.py. Some views keep up, with which the others had shared operators; some
    are created or refreshed in slices."""
    rng = random.Random(seed)
    case = Case.draw(seed, 24, list(templates())[seed % 11 :: 11])
    early, midway = [], []
    for query in case.queries:
        options = rng.choice(["(priority = 1) AS", "(priority = -1) AS", "(priority = 0) AS"])
        stages = query.create("MATERIALIZED VIEW", TIES_OF_VIEWS)
        stages = [text.replace("AS", f"WITH {options}", 1) for text in stages]
        cut = rng.choice([0, 1, 1, len(stages)])
        early += stages[:cut]
        midway += stages[cut:]
    refreshes = [f"REFRESH MATERIALIZED VIEW {q.names[0]}" for q in case.queries[::4]]
    third = len(case.events) // 3
    env = {"SIGHTLINE_STEP_ROWS": 3}
    with serving(sightline, "--db", "trial.db", env=env) as server:
        server.rows(script([*case.create_sources(), URGENT, *early]), timeout_seconds=600)
        bring(server, case, case.events[:third])
        server.rows(script(midway), timeout_seconds=600)
        bring(server, case, case.events[third : 2 * third])
        server.stop(signal.SIGKILL)
        assert "falls behind" in server.log
    with serving(sightline, "--db", "trial.db", env=env) as server:
        server.rows(script(refreshes), timeout_seconds=600)
        bring(server, case, case.events[2 * third :])
        assert [name for name, view in views(server).items() if view["trouble"]] == []
    shows = [show("end", name) for name in case.names()]
    found = shown(sightline.rows(script([*case.end(), *shows]), "--db", "trial.db", env=env))
    expected = shown(sightline.rows(script([*case.one_shot(case.events), *shows])))
    assert any(expected.values())
    for key in [("end", name) for name in case.names()]:
        assert not difference(expected[key] - found[key], found[key] - expected[key]), key


def fill(server, rows):
    server.rows(
        f"CREATE SOURCE s (ts INT, v VARCHAR); INSERT INTO s FROM (SELECT *, 1 FROM range({rows}))"
    )
    send(server, "s", [{"ts": rows, "v": "1"}])


@pytest.mark.unsanitized
def test_a_new_view_cannot_hold_up_live_sources_for_long(site):
    fill(site, 2)
    create = f"CREATE MATERIALIZED VIEW v AS SELECT ts, {ENDLESS} FROM s"
    assert "kept live sources waiting" in site.error(create, timeout_seconds=600)
    assert site.rows("SHOW MATERIALIZED VIEWS") == []


def test_rows_come_in_while_a_view_is_created_and_a_cancel_leaves_nothing(site):
    fill(site, 20000)
    slow = "(SELECT sum(hash(i) % 2) FROM range(2000000) r(i) WHERE hash(i, ts) % 2 = 0)"
    create = (
        f"CREATE MATERIALIZED VIEW v WITH (max_step_time = '1 hour') AS SELECT ts, {slow} FROM s"
    )
    creating = site.send("POST", "/v1/sql", {"sql": create, "timeout_seconds": 600})
    until(lambda: "is being created" in site.error("CREATE SINK k FROM v INTO 'k.csv'"))
    for ts in range(20001, 20004):
        assert send(site, "s", [{"ts": ts}])["accepted"] == 1
    assert "v does not exist" in site.error("FROM v")
    site.rows("INSERT INTO s (ts) VALUES (20004)", timeout_seconds=60)
    creating.close()
    until(lambda: site.sql("CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM s").status == 200)
    assert site.rows("FROM v") == [(20005,)]


def test_a_row_that_fails_in_a_slice(site):
    fill(site, 9000)
    site.rows("CREATE MATERIALIZED VIEW v AS SELECT ts, v::INT AS n FROM s")
    send(site, "s", [{"ts": 9001, "v": "x"}] + [{"ts": 9002, "v": "2"}] * 5000)
    assert views(site)["v"]["pending_rows"] == 5001
    assert "'x'" in site.error("CREATE MATERIALIZED VIEW w AS SELECT v::INT FROM s")
    assert "'x'" in site.error("ALTER MATERIALIZED VIEW v RESUME")
    assert {name: view["state"] for name, view in views(site).items()} == {"v": "stopped"}
    reply = site.sql("ALTER MATERIALIZED VIEW v RESUME SKIP ERRORS; SELECT sum(n) FROM v").json
    assert reply["results"][0]["rows"] == [[9001 + 10000]]
    assert site.rows("SELECT count(*) FROM sightline.rejected WHERE source = 'v'") == [(1,)]


def test_a_rule_passes_over_what_is_computed_anew_and_over_nothing_else(site):
    fill(site, 9000)
    windows = "SELECT window_start AS ts, count(*) * {} AS n FROM tumble(s, ts, 10) GROUP BY ALL"
    site.rows(
        f"""CREATE MATERIALIZED VIEW v AS {windows.format(1)};
        CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM v;
        CREATE SOURCE fired (ts BIGINT) WITH (lateness = 1000);
        CREATE RULE r ON v DO INSERT INTO fired VALUES (new.ts)"""
    )
    changes = "REFRESH MATERIALIZED VIEW v; CREATE OR REPLACE MATERIALIZED VIEW v AS "
    with ThreadPoolExecutor(1) as pool:
        changing = pool.submit(site.rows, changes + windows.format(2), timeout_seconds=600)
        for ts in range(9001, 9100):
            send(site, "s", [{"ts": ts}])
        changing.result()
    site.rows("INSERT INTO s VALUES (9100, '1')")
    assert site.rows("FROM fired ORDER BY ts") == [(ts,) for ts in range(9000, 9100, 10)]
    assert site.rows("SELECT count(*), min(n), max(n) FROM v; FROM total") == [
        (910, 20, 20),
        (18200,),
    ]
    site.rows("DROP RULE r")


def test_a_rule_gets_the_rows_of_a_view_that_is_behind_and_no_older_ones(sightline):
    """With one row to a slice, the view is still behind when each statement comes."""
    with serving(sightline, env={"SIGHTLINE_STEP_ROWS": 1}) as server:
        server.rows(
            f"""{URGENT}; CREATE SOURCE s (ts INT); CREATE TABLE fired (ts INT);
            CREATE MATERIALIZED VIEW v WITH (priority = -1) AS FROM s;
            CREATE MATERIALIZED VIEW w WITH (priority = -1) AS FROM v"""
        )
        for start, statement in [
            (0, "SELECT 1"),
            (50, "CREATE RULE r ON w DO INSERT INTO fired VALUES (new.ts)"),
            (100, "REFRESH MATERIALIZED VIEW v"),
            (
                150,
                "CREATE OR REPLACE MATERIALIZED VIEW v WITH (priority = -1) AS FROM s WHERE true",
            ),
        ]:
            send(server, "s", [{"ts": ts} for ts in range(start, start + 50)])
            server.rows(statement, timeout_seconds=600)
        assert "v falls behind" in server.log
        assert server.rows("FROM fired ORDER BY ts") == [(ts,) for ts in range(100, 200)]


def flood(server, name, batches=6, start=0):
    """Gives the sum of the receipts. A tenth of the rows are important."""
    total = {"accepted": 0, "shed": 0}
    for ts in range(start, start + batches):
        receipt = send(server, name, [{"ts": ts, "minor": n % 10 > 0} for n in range(500)])
        total = {key: count + receipt[key] for key, count in total.items()}
    return total


def test_rows_are_shed_only_where_asked_and_only_while_the_goal_is_missed(site):
    columns = "(ts INT, minor BOOLEAN)"
    site.rows(
        f"""CREATE SOURCE unasked {columns} WITH ({NEVER_MET});
        CREATE SOURCE met {columns} WITH (latency = '1 hour', shed = 'random');
        CREATE SOURCE picky {columns} WITH ({NEVER_MET}, shed_first = 'minor')"""
    )
    assert flood(site, "unasked") == flood(site, "met") == {"accepted": 3000, "shed": 0}
    total = flood(site, "picky", 12)
    assert total["shed"] > 0
    assert site.rows("SELECT count(*), count_if(NOT minor) FROM picky") == [
        (6000 - total["shed"], 600)
    ]
    site.rows("INSERT INTO picky SELECT 20, true FROM range(100)")
    assert site.rows("SELECT count(*) FROM picky WHERE ts = 20") == [(100,)]
    assert "picky has shed" in site.log
    assert "speed" in site.error("ALTER SOURCE unasked SET (shed_first = 'speed > 1')")
    site.rows("ALTER SOURCE unasked SET (shed = 'random'); ALTER SOURCE picky RESET (shed_first)")
    assert flood(site, "unasked", 12, 20)["shed"] > 0
    assert flood(site, "picky", 6, 20)["shed"] == 0


def test_the_count_of_shed_rows_outlasts_a_kill(sightline):
    with serving(sightline, "--db", "site.db") as server:
        server.rows(f"CREATE SOURCE s (ts INT, minor BOOLEAN) WITH ({NEVER_MET}, shed = 'random')")
        total = flood(server, "s", 12)
        server.stop(signal.SIGKILL)
    with serving(sightline, "--db", "site.db") as server:
        source = listed(server, "SOURCES")["s"]
        assert (source["rows"], source["shed_rows"]) == (total["accepted"], total["shed"])
        assert server.get("/v1/health").json["sources"][0]["shed_rows"] == total["shed"] > 0


DETECTIONS = """COPY (SELECT 'c' || t % 2 AS camera, t * 3 + i + 1 AS frame,
    TIMESTAMP '2026-01-05' + INTERVAL 40 MILLISECOND * frame AS ts, t // 2 AS track_id,
    'person' AS label, 0.9 AS confidence, {x: i, y: t, w: 10, h: 20} AS box
  FROM range(200) a(t), range(8) b(i)) TO 'tracks.parquet'"""


def replay(name, options):
    return f"CREATE SOURCE {name} FROM 'tracks.parquet' WITH (format = 'detections', {options})"


def test_a_replay_of_detections_gives_the_rows_of_the_archive_and_sheds_whole_tracks(sightline):
    same = [
        f"SELECT count(*) FROM ((FROM a{part} EXCEPT ALL FROM b{part}) "
        f"UNION ALL (FROM b{part} EXCEPT ALL FROM a{part}))"
        for part in ("", "_tracks", "_frames")
    ]
    result = sightline.sql(
        script(
            [
                DETECTIONS,
                replay("a", "priority = 0"),
                replay("b", "speed = 20"),
                replay("thin", f"speed = 10, shed = 'random', {NEVER_MET}"),
                *same,
                "CREATE TABLE left_over AS "
                "SELECT camera, track_id, count(*) AS n FROM thin GROUP BY ALL",
                "SELECT min(n), max(n), count(*) < 200 FROM left_over",
                "SELECT count(*) FROM left_over FULL JOIN thin_tracks USING (camera, track_id) "
                "WHERE n IS DISTINCT FROM frames",
                "SELECT (SELECT count(DISTINCT track_id) FROM thin WHERE camera = 'c0') = count(*) "
                "FROM left_over WHERE camera = 'c0'",
            ]
        )
    )
    assert result.rows == [(0,), (0,), (0,), (8, 8, True), (0,), (True,)], result.stderr
