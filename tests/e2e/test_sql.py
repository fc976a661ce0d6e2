"""detect, frames, track and MOT files, as parts of SQL."""

import pytest

LOOKS = """CREATE TEMP TABLE looks AS
    SELECT frame, {h: 80, w: 30, y: 50, x: 4 * frame} AS box, 0.9 AS confidence
    FROM generate_series(1, 41, 8) f(frame);"""


def test_the_columns_and_their_types(sightline, clip):
    clip()
    columns = "SELECT string_agg(column_name || ' ' || column_type, ', ') FROM (DESCRIBE FROM {});"
    shared = "camera VARCHAR, frame BIGINT, ts TIMESTAMP, seconds DOUBLE, "
    objects = shared + "track_id BIGINT, label VARCHAR, confidence DOUBLE, "
    objects += "box STRUCT(x DOUBLE, y DOUBLE, w DOUBLE, h DOUBLE), observed BOOLEAN"
    script = "".join(map(columns.format, ["'clip.mp4'", "track(looks)", "frames('clip.mp4')"]))
    assert sightline.rows(LOOKS + script, env={"SIGHTLINE_MODEL": "not needed"}) == [
        (objects,),
        (objects,),
        (shared + "objects BIGINT, width BIGINT, height BIGINT",),
    ]


def test_values_print_cleanly(sightline, clip):
    clip()
    rows = sightline.rows(
        """SELECT camera, frame, ts, seconds, label, confidence, box.x = round(box.x, 2)
           FROM detect('clip.mp4', accuracy := 'exact', started_at := '2026-01-05 09:00:00+01')
           WHERE seconds + 0 * random() = 0.3;
           FROM frames('clip.mp4') WHERE frame = 2"""
    )
    assert rows == [
        ("clip", 4, "2026-01-05 08:00:00.3", 0.3, "red", 0.9, True),
        ("clip", 2, "1970-01-01 00:00:00.1", 0.1, 1, 320, 240),
    ]


def test_a_path_stands_wherever_a_table_does(sightline, clip):
    clip("my clips/it's.mp4")
    path = "'my clips/it''s.mp4'"
    queries = [
        f'SELECT count("it\'s".frame) FROM {path}',
        f"SELECT count(v.n) FROM {path} v(c, n)",
        f"SELECT count(*) FROM {path} a JOIN {path} b USING (frame, track_id)",
        "SELECT count(*) FROM 'my clips'",
        "WITH c AS (FROM 'my clips/*.mp4') SELECT (SELECT count(*) FROM c)",
        f"CREATE VIEW v AS FROM {path}; SELECT count(*) FROM v",
        f"CREATE MACRO m(p) AS TABLE FROM detect(p); SELECT count(*) FROM m({path})",
        f"SELECT max(count) FROM (SUMMARIZE {path})",
        f"COPY (FROM {path}) TO 'a.parquet'; SELECT count(*) FROM 'a.parquet'",
        "PREPARE p AS SELECT count(*) FROM detect($1); EXECUTE p('my clips')",
        "PREPARE q AS SELECT count(*) FROM v; EXECUTE q",
        "EXECUTE q",
        "PIVOT (SELECT label FROM v) ON label",
        "BEGIN; CREATE TABLE t AS FROM v WHERE frame > 0; SELECT count(*) FROM t; ROLLBACK",
        "CREATE TABLE t AS FROM v; SELECT count(*) FROM track(t, fps := 10)",
        f"SELECT count(*) FROM track({path}, fps := 10)",
        """WITH RECURSIVE r(n, total) AS (SELECT 0, 0 UNION ALL
               SELECT n + 1, (SELECT count(*) FROM v) FROM r WHERE n < 3)
           SELECT total FROM r WHERE n = 3""",
    ]
    assert sightline.rows(";".join(queries)) == [(30,)] * len(queries)
    assert "DETECT" in sightline.run("-c", f"EXPLAIN FROM {path}").stdout


def test_our_names_stay_free_for_tables_and_columns(sightline):
    script = """CREATE TABLE frames (detect INT, track INT); INSERT INTO frames VALUES (1, 2);
        CREATE TABLE "a.mp4" AS FROM frames; CREATE MACRO track(a) AS a + 1;
        SELECT detect, track(track) FROM frames; FROM 'a.mp4'"""
    assert sightline.rows(script) == [(1, 3), (1, 2)]


def test_a_video_query_leaves_the_settings_as_they_were(sightline, clip):
    clip()
    settings = "SELECT current_setting('threads'), current_setting('disabled_optimizers');"
    script = f"SELECT 1 FROM 'clip.mp4' LIMIT 1; {settings} BEGIN; COMMIT"
    assert sightline.rows(script, "--threads", "3") == [(1,), (3, None)]
    assert sightline.rows("SET lock_configuration = true; SELECT 1 FROM 'clip.mp4' LIMIT 1")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("'clip.mp4', speed := 1", "speed"),
        ("'clip.mp4', device := 'tpu'", "'cpu' or 'cuda'"),
        ("'clip.mp4', fps := 0", "fps cannot be '0'"),
        ("'clip.mp4', fps := 'many'", "fps cannot be 'many'"),
        ("'clip.mp4', started_at := 'noon'", "started_at cannot be 'noon'"),
        ("'clip.mp4', labels := []", "labels cannot be empty"),
        ("'clip.mp4', labels := ['red', NULL]", "labels has a NULL"),
        ("'clip.mp4', model := ['a']", "model cannot be a list"),
        ("NULL", "not NULL"),
    ],
)
def test_a_bad_option_is_named(sightline, tmp_path, arguments, named):
    (tmp_path / "clip.mp4").touch()
    assert named in sightline.error(f"FROM detect({arguments})")


def test_a_skipped_file_gives_status_3_after_the_whole_script(sightline, clip, tmp_path):
    clip("good.mp4")
    (tmp_path / "bad.mp4").write_text("not a video")
    result = sightline.sql("SELECT camera, count(*) FROM frames('*.mp4') GROUP BY 1; SELECT 2")
    assert (result.status, result.rows) == (3, [("good", 30), (2,)])
    assert result.stderr.startswith("warning: ")
    assert "bad.mp4" in result.stderr


def test_track_takes_any_relation(sightline):
    summary = "SELECT count(DISTINCT track_id), count(*), max(seconds) FROM"
    queries = [
        f"{summary} track(looks, fps := 25)",
        f"{summary} track(temp.main.looks, FPS => 20 + 5) AS t",
        f"WITH c AS (FROM looks) {summary} track(c, fps = 25) WHERE track.frame > 0",
        f"{summary} track((FROM looks ORDER BY frame DESC), fps := 25)",
        f"{summary} track(query_table('looks'), fps := 25)",
        f"{summary} track(track(looks, fps := 25), fps := 25)",
        f"""CREATE MACRO m(frame, camera) AS TABLE FROM track(query_table(frame), fps := camera);
            {summary} m('looks', 25)""",
    ]
    assert sightline.rows(LOOKS + ";".join(queries)) == [(1, 41, 1.6)] * len(queries)
    assert sightline.rows(LOOKS + "FROM track((FROM looks WHERE false))") == []


def test_track_keeps_cameras_apart(sightline):
    rows = sightline.rows(
        LOOKS
        + """SELECT camera, label, track_id, count(*), min(ts), max(confidence)
             FROM track((FROM looks, (VALUES ('a', 'Car'), ('b', NULL)) t(Camera, Label)),
                        started_at := DATE '2026-01-05')
             GROUP BY ALL ORDER BY ALL"""
    )
    start = "2026-01-05 00:00:00"
    assert rows == [("a", "car", 1, 41, start, 0.9), ("b", None, 1, 41, start, 0.9)]


def test_a_stored_view_can_use_track(sightline):
    script = LOOKS.replace("TEMP", "") + "CREATE VIEW v AS FROM track(looks)"
    sightline.rows(script, "--db", "a.db")
    assert sightline.rows("SELECT count(*) FROM v", "--db", "a.db") == [(41,)]


@pytest.mark.parametrize(
    ("column", "value", "named"),
    [
        ("confidence", "NULL", "confidence is NULL at frame 9"),
        ("confidence", "35", "confidence is 35 at frame 9"),
        ("box", "NULL", "box.x is NULL at frame 9"),
        ("box", "{h: 1, w: -1, y: 1, x: 1}", "box.w is -1 at frame 9"),
        ("box", "{h: 1, w: 1, y: 'nan'::DOUBLE, x: 1}", "box.y is nan at frame 9"),
        ("frame", "9.5", "frame is 9.5"),
        ("frame", "-9", "frame is -9"),
    ],
)
def test_track_names_a_bad_row(sightline, column, value, named):
    rows = f"SELECT * REPLACE (if(frame = 9, {value}, {column}) AS {column}) FROM looks"
    assert named in sightline.error(f"{LOOKS} FROM track(({rows}))")


def test_track_explains_a_bad_call(sightline):
    assert "parentheses" in sightline.error("FROM track(SELECT 1 AS a)")
    assert "fps cannot be '-1'" in sightline.error(LOOKS + "FROM track(looks, fps := -1)")
    missing = "FROM (SELECT 1 AS confidence), track((SELECT frame, box FROM looks))"
    assert "needs the columns" in sightline.error(LOOKS + missing)


def test_mot_files_count_pixels_from_one_and_read_back(sightline, tmp_path):
    script = """CREATE TABLE t AS FROM (VALUES (2, 7, {x: 0.1, y: 0, w: 3, h: 4}),
            (1, 7, {x: -5, y: 498.2, w: 3, h: 4})) t(frame, track_id, box);
        COPY t TO 'a.txt' (FORMAT mot);
        SELECT camera, frame, track_id, box.x, box.y, confidence FROM read_mot('a.txt')"""
    assert sightline.rows(script) == [("a", 1, 7, -5, 498.2, 1), ("a", 2, 7, 0.1, 0, 1)]
    assert (tmp_path / "a.txt").read_text().splitlines() == [
        "1,7,-4.0,499.2,3.0,4.0,1.0,-1,-1,-1",
        "2,7,1.1,1.0,3.0,4.0,1.0,-1,-1,-1",
    ]


def test_mot_refuses_what_it_cannot_hold(sightline, tmp_path):
    (tmp_path / "a.txt").write_text("1,-1,5,5,9,9,0.5\n2,-1,5,5\n")
    both = "FROM track((FROM looks, (VALUES ('a'), ('b')) t(camera)))"
    assert "one camera" in sightline.error(f"{LOOKS} COPY ({both}) TO 'a.txt' (FORMAT 'mot')")
    twice = "FROM track(looks), range(2)"
    assert "twice in frame" in sightline.error(f"{LOOKS} COPY ({twice}) TO 'a.txt' (FORMAT mot)")
    assert "2,-1,5,5" in sightline.error("FROM read_mot('a.txt')")


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", "  "])
def test_mot_files_as_people_save_them(sightline, tmp_path, separator):
    text = "\ufeff1,-1,5,5,9,9,0.5\r\n\n2.0,3,6.5,5,9,9\n,,,\n3,3,7,5,9,9,1,-1,-1,-1\n "
    (tmp_path / "a.txt").write_bytes(text.replace(",", separator).encode())
    rows = sightline.rows("SELECT frame, track_id, box.x, confidence FROM read_mot('a.txt')")
    assert rows == [(1, None, 4, 0.5), (2, 3, 5.5, None), (3, 3, 6, 1)]


@pytest.mark.parametrize(
    "line",
    ["1;1;5,5;6;9;9", "1\t1\t5,5\t6\t9\t9", "1,1,nan,5,9,9", "1.5,1,5,5,9,9", "frame,id,x,y,w,h"],
)
def test_a_bad_mot_line_is_quoted(sightline, tmp_path, line):
    (tmp_path / "a.txt").write_text(f"1,1,5,5,9,9\n{line}\n")
    message = sightline.error("SELECT count(*) FROM read_mot('a.txt')")
    assert "a.txt" in message
    assert line.replace("\t", "\\t") in message


def test_render_passes_its_flags_on(sightline, clip, tmp_path):
    clip()
    flags = "--from 0:01 --to 1.95 --trail 0.5 --labels red,blue --accuracy exact --threads 1"
    result = sightline.run("render", "clip.mp4", "-o", "out.mp4", *flags.split())
    assert (result.status, result.stdout, result.stderr) == (0, "", "")
    assert sightline.rows("SELECT count(*) FROM frames('out.mp4')") == [(10,)]


@pytest.mark.parametrize("side", ["LEFT", "RIGHT", "FULL OUTER"])
def test_an_outer_interval_join_with_no_match(sightline, side):
    rows = sightline.rows(f"""
        CREATE TABLE a AS SELECT range * 3 AS ts FROM range(2000);
        CREATE TABLE b AS SELECT range * 3 + 2 AS ts FROM range(2000);
        FROM a {side} JOIN b ON b.ts BETWEEN a.ts AND a.ts + 1
    """)
    assert len(rows) == (4000 if "FULL" in side else 2000)
    assert all(None in row for row in rows)


def test_an_outer_interval_join_inside_a_view(sightline):
    made = """
        CREATE TABLE a AS SELECT range * 3 AS ts FROM range(2000);
        CREATE TABLE b AS SELECT range * 3 + 2 AS ts FROM range(2000);
        CREATE VIEW pairs AS FROM a LEFT JOIN b ON b.ts BETWEEN a.ts AND a.ts + 1;"""
    assert len(sightline.rows(made + "FROM pairs", "--db", "site.db")) == 2000
    assert len(sightline.rows("FROM pairs", "--db", "site.db")) == 2000


def test_min_and_max_of_a_range_between_two_row_groups(sightline):
    """DuckDB's optimiser fails on them. The second run starts a new group."""
    db = ("--db", "site.db")
    sightline.rows("CREATE SOURCE s (ts INT, n INT); INSERT INTO s VALUES (10, 1), (30, 2)", *db)
    query = "SELECT max(n), min(ts), count(*) FROM s WHERE ts BETWEEN 33 AND 36;"
    mended = query.replace("max(n)", "max(n) FILTER (true)")
    result = sightline.sql(f"INSERT INTO s VALUES (40, 3); {query} BEGIN; {mended} {query}", *db)
    assert result.rows == [(None, None, 0)] * 2
    assert "FILTER (true)" in result.message
