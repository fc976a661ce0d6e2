"""/health, /v1/health and /metrics."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from live import until
from receivers import WebReceiver
from serving import serving

ODD_NAME = 'a"b\\c\nd{}'
ODD_SQL = '"' + ODD_NAME.replace('"', '""') + '"'


def health(server):
    reply = server.get("/v1/health")
    assert reply.status == 200, reply.text
    return reply.json


def settled_health(server):
    """On a loaded machine, the engine may be slow to answer."""
    found = []
    until(lambda: found.append(health(server)) or found[-1]["engine"] == "ready")
    return found[-1]


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def samples(server):
    reply = server.get("/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    found = {}
    for family in text_string_to_metric_families(reply.text):
        assert family.type != "unknown" and family.documentation
        assert re.fullmatch("(sightline|process)_[a-z_]+", family.name)
        for sample in family.samples:
            key = (sample.name, *sample.labels.values())
            assert key not in found
            found[key] = sample.value
    return found


@pytest.fixture
def absent():
    """A receiver that has its port, and never starts."""
    with WebReceiver() as receiver:
        yield receiver


def test_figures_and_troubles(server, absent):
    assert server.get("/health").json == {"state": "ok"}
    assert settled_health(server)["sources"] == []
    server.rows(f"""
        CREATE SOURCE {ODD_SQL} (ts TIMESTAMP, word VARCHAR);
        CREATE MATERIALIZED VIEW words AS SELECT word, count(*) FROM {ODD_SQL} GROUP BY word;
        CREATE MATERIALIZED VIEW "My numbers" AS SELECT ts, word::INTEGER AS n FROM {ODD_SQL};
        CREATE TABLE seen (word VARCHAR);
        CREATE RULE note ON {ODD_SQL} DO INSERT INTO seen VALUES (NEW.word);
        INSERT INTO {ODD_SQL} VALUES ('2026-01-05 08:00:00.04', '1'), ('2026-01-05', '2');
        INSERT INTO {ODD_SQL} VALUES ('2026-01-01', 'late')""")
    report = settled_health(server)
    assert (report["state"], report["troubles"]) == ("ok", [])
    source = by_name(report["sources"])[ODD_NAME]
    assert (source["state"], source["rows"], source["rejected"]) == ("running", 2, 1)
    assert source["watermark"] == "2026-01-05 08:00:00.04"
    views = by_name(report["views"])
    assert (views["words"]["kind"], views["words"]["rows"]) == ("in place", 2)
    assert report["rules"][0]["fired"] == 2
    assert min(report["process"].values()) > 0

    server.rows(f"""
        CREATE SINK hook FROM words INTO 'http://ann:secret@127.0.0.1:{absent.port}/secret';
        INSERT INTO {ODD_SQL} VALUES ('2026-01-06', 'one')""")
    until(lambda: len(health(server)["troubles"]) == 2)
    report = settled_health(server)
    troubles = by_name(report["troubles"])
    assert 'ALTER MATERIALIZED VIEW "My numbers" RESUME' in troubles["My numbers"]["message"]
    assert troubles["hook"]["kind"] == "sink" and "rows are kept" in troubles["hook"]["message"]
    assert "secret" not in json.dumps(report)
    state = server.get("/health")
    assert (state.status, state.json) == (200, {"state": "degraded"})

    server.get("/no/such/page")
    found = samples(server)
    assert found["sightline_health_state", "degraded"] == 1
    assert found["sightline_health_state", "ok"] == 0
    assert found["sightline_source_rows_total", ODD_NAME] == 3
    assert found["sightline_view_state", "My numbers", "stopped"] == 1
    assert found["sightline_sink_waiting_rows", "hook"] == 3
    assert found["sightline_rule_firings_total", "note"] == 3
    assert found["sightline_http_requests_total", "POST", "/v1/sql", "200"] == 2
    assert found["sightline_http_requests_total", "", "", "404"] == 1
    assert found["sightline_http_request_duration_seconds_bucket", "POST", "/v1/sql", "+Inf"] == 2
    assert found["process_resident_memory_bytes",] > 1e6


def test_a_stuck_engine_is_told_and_does_not_hold_up_a_stop(sightline):
    endless = "SELECT ts FROM s WHERE n < (SELECT sum(hash(i) % 2) FROM range(1e15::BIGINT) t(i))"
    with (
        ThreadPoolExecutor() as pool,
        serving(sightline, "--threads", "1", env={"SIGHTLINE_STUCK_SECONDS": "0.6"}) as server,
    ):
        server.rows("CREATE SOURCE s (ts BIGINT, n BIGINT); INSERT INTO s VALUES (1, 1)")
        assert settled_health(server)["sources"][0]["rows"] == 1
        pool.submit(server.sql, f"CREATE MATERIALIZED VIEW slow AS {endless}")
        until(lambda: server.get("/health").status == 503)
        report = health(server)
        assert (report["state"], report["engine"]) == ("paused", "stuck")
        assert "restart the server" in report["troubles"][0]["message"]
        assert report["sources"][0]["rows"] == 1
        assert samples(server)["sightline_engine_state", "stuck"] == 1
