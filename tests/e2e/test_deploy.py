"""A deploy file can be applied twice, and changes only what differs."""

import re
from pathlib import Path

import pytest

from live import until
from receivers import LineReceiver
from serving import serving

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "site" / "site.sql"
SITE = """
-- Rooms; and their sensors.
CREATE SCHEMA lists;
CREATE OR REPLACE TABLE lists.rooms AS FROM (VALUES ('hall', 20), ('attic', 30)) t(room, most);
CREATE TABLE notes (room VARCHAR PRIMARY KEY, note VARCHAR);
INSERT OR REPLACE INTO notes VALUES ('hall', 'draughty');
CREATE MACRO warm(celsius, margin := 0) AS celsius + margin;
CREATE MACRO unused(a, b := 1) AS a + b;
CREATE ZONE door ON gate AS 'LINESTRING(0 0, 10 10)';
CREATE SOURCE readings (ts BIGINT, room VARCHAR, celsius BIGINT)
  WITH (lateness = 0, retention = 50);
CREATE MATERIALIZED VIEW hot AS
  SELECT ts, room FROM readings JOIN lists.rooms USING (room) WHERE warm(celsius) > most;
CREATE VIEW latest AS SELECT max(ts) AS ts FROM hot;
CREATE SINK report FROM hot INTO 'hot.csv';
CREATE TABLE alarms (ts BIGINT);
CREATE RULE alarm ON hot DO INSERT INTO alarms VALUES (NEW.ts);
DROP SINK IF EXISTS old_report
"""


def deploy(sightline, text, *flags):
    (sightline.folder / "site.sql").write_text(text)
    return sightline.run("deploy", "--db", "site.db", *flags, "site.sql")


def changes(sightline, text, *flags):
    """The lines that tell of a change, without their details."""
    result = deploy(sightline, text, *flags)
    assert (result.status, result.stderr) == (0, ""), result.stderr
    lines = [" ".join(line.split(":")[0].split()) for line in result.stdout.splitlines()[:-1]]
    return [line for line in lines if not line.startswith(("unchanged", "kept"))]


def edited(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.unsanitized
def test_only_what_differs_is_changed(sightline):
    assert len(changes(sightline, SITE, "--dry-run")) == 13
    assert not (sightline.folder / "site.db").exists()
    assert len(changes(sightline, SITE)) == 13
    with serving(sightline, "--db", "site.db", "--deploy", "site.sql") as server:
        assert "deploy: Nothing to change." in server.log
        server.rows("INSERT INTO readings VALUES (1, 'hall', 25), (2, 'attic', 25)")
        respelled = edited(
            SITE,
            ("lateness = 0, retention = 50", "RETENTION=50, /* now */ lateness=0"),
            ("SELECT ts, room FROM", "select ts,\n room from"),
            ("('hall', 20), ('attic', 30)", "('attic', 30), ('hall', 20)"),
        )
        assert changes(sightline, respelled) == []

        changed = edited(
            SITE,
            ("('attic', 30)", "('attic', 10), ('cellar', 5)"),
            ("draughty", "mended"),
            ("b := 1", "b := 2"),
            ("10 10", "20 20"),
            ("lateness = 0", "lateness = 1"),
            ("max(ts)", "min(ts)"),
            ("VALUES (NEW.ts)", "VALUES (-NEW.ts)"),
            ("DROP SINK", "CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM hot; DROP SINK"),
        )
        expected = [
            "altered table lists.rooms",
            "altered rows of notes",
            "replaced macro unused",
            "replaced zone door on gate",
            "altered source readings",
            "replaced view latest",
            "altered rule alarm",
            "created materialized view total",
        ]
        assert changes(sightline, changed, "--dry-run") == expected
        assert changes(sightline, changed) == expected
        server.rows("INSERT INTO readings VALUES (3, 'attic', 25)")
        assert server.rows(
            "FROM alarms; FROM total; FROM latest; SELECT unused(1); FROM notes"
        ) == [
            *[(1,), (-3,), (2,), (1,), (3,)],
            ("hall", "mended"),
        ]
        report = sightline.folder / "hot.csv"
        until(lambda: "attic" in report.read_text())
        assert report.read_text() == "ts,room,sightline_id\n1,hall,1\n3,attic,2\n"

        server.rows("DROP ZONE door ON gate; ALTER SOURCE readings SET (priority = 9)")
        assert changes(sightline, changed) == [
            "created zone door on gate",
            "altered source readings",
        ]


REFUSALS = [
    ("celsius BIGINT)", "celsius DOUBLE)", "cannot change the columns of the source readings"),
    ("SELECT ts, room FROM", "SELECT ts FROM", "other columns, and alarm reads it"),
    ("> most", ">= most", "input which retention has since deleted"),
    ("celsius + margin", "celsius - margin", "which the materialized view hot reads"),
    ("alarms (ts BIGINT)", "alarms (ts DOUBLE)", "would lose its rows"),
    ("OR REPLACE TABLE lists.rooms AS FROM (VALUES ",
     "TABLE lists.rooms AS FROM (VALUES ('x', 1), ",
     "other rows than its query gives"),
    ("INSERT OR REPLACE", "INSERT", "would add its rows at each deploy"),
    ("CREATE VIEW latest", "CREATE VIEW hot", "hot is a materialized view, not a view"),
    ("IF EXISTS old_report", "old_report", "write IF EXISTS"),
    ("DROP SINK", "CREATE SINK old_report FROM hot INTO 'x.csv'; DROP SINK", "both dropped"),
    ("DROP SINK", "DELETE FROM alarms; DROP SINK", "cannot run this kind of statement"),
    ("DROP SINK", "CREATE TOKEN t ROLE admin; DROP SINK", "cannot create a token"),
    ("DROP SINK", "CREATE VIEW v AS SELEKT 1 FROM first; DROP SINK", "syntax error"),
    ("DROP SINK", "CREATE MATERIALIZED VIEW v AS FROM readngs; DROP SINK", "readngs"),
    ("'hot.csv'", "'hot.csv' WITH (colour = 1)", "no option colour"),
]  # fmt: skip


def test_a_refusal_comes_before_anything_is_done(sightline):
    with serving(sightline, "--db", "site.db") as server:
        changes(sightline, SITE)
        server.rows("INSERT INTO readings VALUES (1, 'hall', 25), (100, 'hall', 25)")
        until(lambda: server.rows("SELECT count(*) FROM readings") == [(1,)])
        for old, new, reason in REFUSALS:
            statements = edited(SITE, (old, new)).split(";\n")
            script = ";".join(
                ["CREATE TABLE first (a INTEGER)", *(s for s in statements if new in s)]
            )
            assert reason in server.error(f"DEPLOY $${script}$$"), new
        assert "first" in server.error("FROM first")

        [recomputing] = re.findall("CREATE MATERIALIZED[^;]*", edited(SITE, ("> most", ">= most")))
        assert deploy(sightline, recomputing).stderr.startswith("site.sql:1:1: error: ")
        assert changes(sightline, recomputing, "--lose-history") == [
            "replaced materialized view hot"
        ]
        assert server.rows("SELECT ts FROM hot") == [(100,)]


def test_a_failure_tells_its_line_and_what_was_done_but_no_password(sightline):
    script = "CREATE TABLE t (a INTEGER);\n-- $deploy$\nCREATE VIEW v AS SELECT b FROM t"
    failed = deploy(sightline, script)
    assert failed.status == 1 and "had created the table t" in failed.stderr
    assert re.search(r"site.sql:3:25: error: .*\"b\"", failed.stderr)
    assert changes(sightline, script.replace("b FROM", "a FROM")) == ["created view v"]

    secret = "\nCREATE SOURCE s FROM 'mqtt://127.0.0.1/t' WITH (password = 'hush', colour = 1)"
    failed = deploy(sightline, secret)
    assert "line 2: " in failed.stderr and "hush" not in failed.stderr
    refused = sightline.run("serve", "--listen", "127.0.0.1:0", "--deploy", "site.sql")
    assert (refused.status, refused.stdout) == (1, "") and "colour" in refused.stderr


@pytest.mark.unsanitized
def test_the_example_twice_and_then_with_another_camera(sightline):
    with LineReceiver() as absent:
        text = re.sub(r"(\w+)\.local/main", rf"127.0.0.1:{absent.port}/\1", EXAMPLE.read_text())
        (sightline.folder / "site.sql").write_text(text)
        with serving(sightline, "--db", "site.db", "--deploy", "site.sql") as server:
            server.rows("INSERT INTO cold_store VALUES ('2026-01-05', 'freezer', -5)")
            assert changes(sightline, text) == []
            assert server.rows("SELECT count(*) FROM site_cameras; FROM too_warm") == [
                (3,),
                ("2026-01-05 00:00:00", "freezer", -5),
            ]
            fewer = re.sub(r"  \('yard'.*\n", "", text)
            assert changes(sightline, fewer) == [
                "altered table site_cameras",
                "reloaded source depot",
            ]

            def troubles():
                return {(t["kind"], t["name"]) for t in server.get("/v1/health").json["troubles"]}

            until(lambda: {("camera", "gate"), ("camera", "dock")} <= troubles())
            assert server.rows("SELECT camera FROM cameras() ORDER BY 1") == [("dock",), ("gate",)]
            assert 'sightline_camera_state{camera="gate",source="depot",state="running"} 0' in (
                server.get("/metrics").text
            )


def test_a_zone_that_was_taken_is_taken_again_at_any_size_of_picture(sightline, clip, tmp_path):
    clip("gate.mp4")
    (tmp_path / "site.sql").write_text(
        "CREATE ZONE far ON gate AS 'LINESTRING(500 0, 500 100)';"
        "CREATE SOURCE gate FROM 'gate.mp4';"
    )
    for _ in range(2):
        assert sightline.run("deploy", "--db", "site.db", "site.sql").status == 0
        sightline.rows("FROM gate", "--db", "site.db")
    moved = "CREATE OR REPLACE ZONE far ON gate AS 'LINESTRING(501 0, 501 100)'"
    assert "wholly outside" in sightline.error(f"FROM gate; {moved}", "--db", "site.db")
