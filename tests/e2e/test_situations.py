"""The situations of sql/, on the staged scenes of bench/, one-shot and in views."""

import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

from stage_scripts import PLAYS
from staged import SOURCE, Production

pytestmark = pytest.mark.unsanitized

DEEP = "SIGHTLINE_SCENES" in os.environ  # then every view restarts, and takes small steps
SCENES = int(os.environ.get("SIGHTLINE_SCENES", "18"))  # enough for each near miss
STEP_ROWS = 300 if DEEP else 10_000
MIDDLE = "CREATE ZONE middle AS 'POLYGON((100 50, 400 50, 400 250, 100 250, 100 50))';"
MORE_ARGUMENTS = {"turnarounds": ", 'middle'", "wrong_way": ", 270, 'middle'"}
DELAY = "INTERVAL 2 SECONDS"  # by which a view shows a row, as the manual has it

# A car passes a bicycle, and meets one that is oncoming and one that is parked.
ROAD = """
    CREATE MACRO road(fps, scale, turn) AS TABLE
      SELECT NULL::TEXT AS camera, TIMESTAMP '2026-01-05' + to_seconds(i / fps) AS ts, track_id,
             label, x0 + speed * i / fps AS along,
             {h: 40 * scale, w: w * scale,
              y: (along * sin(turn) + lane * cos(turn)) * scale / 2 - 40 * scale,
              x: (along * cos(turn) - lane * sin(turn) - w / 2) * scale} AS box
      FROM range(8 * fps) r(i), (VALUES
        (1, 'car', 0, 120, 0, 90), (2, 'bicycle', 300, 40, 90, 40),
        (3, 'car', 1000, -120, -90, 90), (4, 'car', 500, 0, 180, 90)
      ) v(track_id, label, x0, speed, lane, w);"""


def test_each_near_miss_is_staged_here_and_named_in_the_manual():
    manual = " ".join((Path(__file__).parents[2] / "docs/situations.md").read_text().split())
    for play in PLAYS.values():
        assert 2 * max(len(play.near_misses), len(play.true_cases)) <= SCENES
        assert [case for case in play.near_misses if case not in manual] == []


def test_a_row_that_is_repeated_late_or_about_others_is_false():
    production = Production("meetings", range(1))
    right = ("meetings_0", "1970-01-01 00:00:07", 1, 2)
    assert production.score([right]).f1() == 1
    assert production.score([right, right]).false.total() == 1
    for wrong in (("meetings_0", "1970-01-01 00:00:12", 1, 2), (*right[:3], 3)):
        score = production.score([wrong])
        assert (score.found.total(), score.false.total(), score.missed.total()) == (0, 1, 1)


@pytest.mark.parametrize("name", PLAYS)
def test_staged_scenes_one_shot_and_in_a_view_that_is_prompt_and_forgets(sightline, name):
    production = Production(name, range(SCENES))
    tracks = production.write(sightline.folder / "tracks.csv")
    first_half = f"""
        {production.zones()} {SOURCE} CREATE TABLE tracks AS {tracks};
        CREATE MATERIALIZED VIEW v AS {production.query("s")};
        CREATE TABLE once AS {production.query("tracks")};
        CREATE TABLE cut AS SELECT quantile_disc(ts, 0.5) + {DELAY} AS moment FROM once;
        INSERT INTO s FROM tracks WHERE ts <= (FROM cut) ORDER BY ts;
        SELECT 'once', * FROM once;
        SELECT 'due', * FROM once WHERE ts + {DELAY} <= (FROM cut);
        SELECT 'shown', * FROM v;"""
    second_half = """
        INSERT INTO s FROM tracks WHERE ts > (FROM cut) ORDER BY ts;
        ALTER SOURCE s ADVANCE TO '1970-01-01 01:00';
        SELECT 'live', * FROM v;
        SHOW MATERIALIZED VIEWS;
        EXPLAIN MATERIALIZED VIEW v"""
    steps = {"SIGHTLINE_STEP_ROWS": STEP_ROWS}
    if DEEP or name == "turnarounds":
        rows = sightline.rows(first_half, "--db", "site.db", env=steps)
        rows += sightline.rows(second_half, "--db", "site.db", env=steps)
    else:  # opening the database again would plan the view again, which is most of the cost
        rows = sightline.rows(first_half + second_half, env=steps)
    once, due, shown, live, status, plan = (
        Counter(row[1:] for row in rows if row[0] == tag)
        for tag in ("once", "due", "shown", "live", "v", "continuous_plan")
    )

    score = production.score(list(once.elements()))
    assert score.f1() >= 0.85, score
    assert due
    assert due <= shown
    assert live == once
    [(state, _, _, watermark, *_)] = status
    assert state == "running"
    assert watermark > "1970-01-01 00:59"
    assert set(re.findall(r"partial matches: (\d+)", min(plan)[0])) == {"0"}


def test_any_frame_rate_scale_and_direction(sightline):
    views = [(5, 1, 0), (30, 0.01, 1.6), (12, 40, 3.9), (7, 1, 5.3)]
    queries = "".join(
        f"SELECT camera, track_id, label, other_id, other_label FROM overtakes(road{view});"
        for view in views
    )
    assert sightline.rows(ROAD + queries) == [(None, 1, "car", 2, "bicycle")] * len(views)


def test_rows_that_are_no_object_or_have_no_box_change_nothing(sightline):
    counts = "".join(
        f"SELECT '{name}', count(*) FROM {name}(odd{MORE_ARGUMENTS.get(name, '')});"
        for name in PLAYS
    )
    found = sightline.rows(f"""{ROAD} {MIDDLE}
        CREATE TABLE plain AS SELECT * EXCLUDE (along)
          REPLACE (box::STRUCT(h INT, w SMALLINT, y DECIMAL(9, 2), x FLOAT) AS box)
          FROM road(10, 1, 0);
        CREATE TABLE odd AS FROM plain
          UNION ALL SELECT * REPLACE (-track_id AS track_id) FROM plain
          UNION ALL SELECT * REPLACE (NULL AS track_id) FROM plain
          UNION ALL SELECT * REPLACE (NULL AS box) FROM plain
          UNION ALL SELECT * REPLACE (NULL AS ts) FROM plain
          UNION ALL SELECT * REPLACE (struct_update(box, x := 'nan'::FLOAT) AS box) FROM plain
          UNION ALL SELECT * REPLACE (track_id + 10 AS track_id, 'person' AS label,
                                      struct_update(box, w := 0::SMALLINT) AS box) FROM plain
          UNION ALL SELECT * REPLACE (epoch_ms(ts) + track_id AS track_id,
                                      'person' AS label) FROM plain;
        {counts}""")
    assert dict(found) == dict.fromkeys(PLAYS, 0) | {"overtakes": 1}


def test_up_to_a_check_post_and_not_across(sightline):
    found = sightline.rows("""
        CREATE TABLE seen AS
          SELECT 'gate' AS camera, TIMESTAMP '2026-01-05' + to_seconds(i / 5) AS ts, track_id,
                 'person' AS label, {x: turn - 12 * abs(i - 30) - 20, y: 100, w: 40, h: 100} AS box
          FROM range(60) r(i), (VALUES (1, 380), (2, 460), (3, 200), (4, 650)) v(track_id, turn);
        CREATE ZONE post AS 'LINESTRING(400 0, 400 300)';
        CREATE VIEW turned AS FROM turnarounds(seen, 'post', reach := 2);
        SELECT track_id FROM turned ORDER BY ALL;
        SELECT t.track_id, 'not across' FROM turned t ANTI JOIN crossings(seen, 'post') c
          ON c.camera = t.camera AND c.track_id = t.track_id
         AND c.ts BETWEEN t.start_ts AND t.ts""")
    assert found == [(1,), (2,), (1, "not across")]


def test_loitering_in_a_zone_may_roam_all_of_it(sightline):
    found = sightline.rows(f"""{MIDDLE}
        CREATE TABLE seen AS
          SELECT 'hall' AS camera, TIMESTAMP '2026-01-05' + to_seconds(i / 5) AS ts, track_id,
                 'person' AS label, {{x: x + swing * sin(i / 20), y: 100, w: 10, h: 40}} AS box
          FROM range(100) r(i),
               (VALUES (1, 250, 0), (2, 250, 120), (3, 600, 0)) v(track_id, x, swing);
        SELECT list(track_id ORDER BY track_id) FROM loitering(seen, hold := 15);
        SELECT list(track_id ORDER BY track_id) FROM loitering(seen, 'middle', 15);
        SELECT list(track_id ORDER BY track_id) FROM loitering(seen, 'middle', 15, reach := 3)""")
    assert found == [("[1, 3]",), ("[1, 2]",), ("[1]",)]


def test_bad_arguments(sightline):
    for call, cause in {
        "overtakes(road(5, 1, 0), tilt := 0)": "tilt must be from 1 to 90",
        "turnarounds(road(5, 1, 0), 'nowhere')": "nowhere",
    }.items():
        assert cause in sightline.error(f"{ROAD} FROM {call}")
