"""Video as a source: files, folders that are followed, replays and lists of cameras."""

import os
import shutil
import signal
import time

import onnx
import pytest

from clips import H264, WALKER, Thing, make_clip
from live import CSV, live, until

TWO = (WALKER, Thing("blue", 250, 150, dx=-4, first=8, last=22))
DB = ("--db", "live.db")
FOLLOW = "format = 'video', follow = true, settle = '0.1 seconds'"
# A script would wait for the end of a plain replay.
REPLAY = f"{FOLLOW}, started_at = '1970-01-01'"
TRACKS = """SELECT camera, track_id, label, min(ts), max(ts), min(frame), max(frame), count(*),
    round(avg(confidence), 4) FROM s GROUP BY ALL"""
FILES = """SELECT parse_filename(file), min(frame), max(frame), min(ts)::VARCHAR FROM s_frames
    GROUP BY file ORDER BY min(frame)"""
EVERYTHING = ";".join(f"FROM s{end} ORDER BY ALL" for end in ("", "_frames", "_tracks", "_index"))


def differences(first, second):
    return f"""SELECT count(*) FROM (
        (({first}) EXCEPT ALL ({second})) UNION ALL (({second}) EXCEPT ALL ({first})))"""


SUMMARIES_DIFFER = ";".join(
    [
        differences("SELECT * EXCLUDE (ts) FROM s_tracks", TRACKS),
        differences(
            "SELECT camera, frame, ts, seconds, objects, labels FROM s_frames WHERE objects > 0",
            """SELECT camera, frame, ts, seconds, count(*), list_sort(list(DISTINCT label))
            FROM s GROUP BY ALL""",
        ),
    ]
)


def dated(when):
    return f"{H264} -metadata creation_time={when}Z"


@pytest.fixture(scope="module")
def three_seconds(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clip") / "two.mp4", things=TWO)


@pytest.fixture
def put(three_seconds, tmp_path):
    """Puts a recording of 30 frames and two tracks, with no date, in a folder."""

    def copy(name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return shutil.copy(three_seconds, tmp_path / name)

    return copy


def await_count(running, table, count):
    until(lambda: running.rows(f"SELECT count(*) FROM {table}")[0][0] >= count)


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["accuracy = 'exact'", "started_at = '2026-01-05 08:00:00'"],
        ["labels = ['blue']", "fps = 5"],
    ],
)
def test_a_file_gives_the_rows_of_detect_and_frames(sightline, clip, options):
    clip("street.mp4", dated("2025-06-01T12:00:00"), TWO)
    settings = f"WITH ({', '.join(options)})" if options else ""
    arguments = ", ".join(["'street.mp4'", *(option.replace("=", ":=") for option in options)])
    renamed = "SELECT * REPLACE ('s' AS camera) FROM"
    frames = "SELECT * EXCLUDE (labels, file, file_seconds) FROM s_frames"
    assert sightline.rows(f"""
        CREATE SOURCE s FROM 'street.mp4' {settings};
        SELECT count(*) >= 10 FROM s;
        {differences("FROM s", f"{renamed} detect({arguments})")};
        {differences(frames, f"{renamed} frames({arguments})")};
        {differences("DESCRIBE FROM s", "DESCRIBE FROM detect('street.mp4')")};
        {SUMMARIES_DIFFER}""") == [(True,), (0,), (0,), (0,), (0,), (0,)]


def test_a_track_closes_once_it_cannot_come_back(sightline, clip):
    """The parked one is hidden for longer than it takes the walker's track to close."""
    parked = [Thing("blue", 200, 120, last=25), Thing("blue", 200, 120, first=130)]
    clip(things=[Thing("red", 20, 40, dx=8, last=15), *parked], frames=150, fps=5)
    assert sightline.rows(f"""
        CREATE SOURCE s FROM 'clip.mp4';
        SELECT label, frames < last_frame - first_frame, ts - end_ts > INTERVAL 4 SECOND,
               ts < (SELECT max(ts) FROM s_frames) FROM s_tracks ORDER BY ts;
        {SUMMARIES_DIFFER}""") == [
        ("red", False, True, True),
        ("blue", True, False, False),
        (0,),
        (0,),
    ]


def test_the_recordings_of_a_folder_are_one_camera(sightline, put):
    for name in ("clips/2.mp4", "clips/10.mp4"):
        put(name)
    assert sightline.rows(f"""
        CREATE SOURCE s FROM 'clips' WITH (started_at = '2026-01-05');
        {FILES};
        SELECT camera, list(track_id ORDER BY start_ts) FROM s_tracks GROUP BY ALL;
        SELECT seconds, file_seconds FROM s_frames WHERE frame = 32;
        {differences("SELECT label, box FROM s", "SELECT label, box FROM detect('clips')")};
        {SUMMARIES_DIFFER}""") == [
        ("2.mp4", 1, 30, "2026-01-05 00:00:00"),
        ("10.mp4", 31, 60, "2026-01-05 00:00:03"),
        ("s", "[1, 2, 3, 4]"),
        (3.1, 0.1),
        (0,),
        (0,),
        (0,),
    ]


def test_recordings_are_dated_by_metadata_or_name_or_follow_on(sightline, clip, put):
    clip("clips/a_20990101_000000.mp4", dated("2026-01-05T09:00:00"))
    for name in ("b_20260105_080000", "c", "d 2026-01-05T08-00-05", "e_20240229235900"):
        put(f"clips/{name}.mp4")
    assert sightline.rows(f"CREATE SOURCE s FROM 'clips/*.mp4'; {FILES}") == [
        ("e_20240229235900.mp4", 1, 30, "2024-02-29 23:59:00"),
        ("b_20260105_080000.mp4", 31, 60, "2026-01-05 08:00:00"),
        ("c.mp4", 61, 90, "2026-01-05 08:00:03"),
        ("d 2026-01-05T08-00-05.mp4", 91, 120, "2026-01-05 08:00:06"),
        ("a_20990101_000000.mp4", 121, 150, "2026-01-05 09:00:00"),
    ]


def test_recordings_that_overlap_keep_their_times_and_are_not_late(sightline, put):
    put("clips/north_20260105_080000.mp4")
    put("clips/south_20260105_080000.mp4")
    assert sightline.rows("""
        CREATE SOURCE s FROM 'clips' WITH (speed = 10);
        CREATE MATERIALIZED VIEW v AS
          SELECT window_start, count(*) AS n
          FROM tumble(s_frames, ts, INTERVAL 1 SECOND) GROUP BY 1;
        WAIT; SELECT n FROM v""") == [(20,), (20,), (20,)]


def test_a_bad_file_is_rejected_and_the_rest_are_read(sightline, put, tmp_path):
    put("clips/a.mp4")
    (tmp_path / "clips/b\udce9.mp4").write_text("not a video")
    put("clips/c.mp4")
    result = sightline.sql("""
        CREATE SOURCE s FROM 'clips';
        SELECT count(*), max(seconds) FROM s_frames;
        SELECT parse_filename(place, 'forward_slash'), reason LIKE '%not a video%'
        FROM sightline.rejected""")
    assert (result.status, result.rows) == (3, [(60, 5.9), ("b\\xE9.mp4", True)])


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("FROM 'missing.mp4'", "missing.mp4"),
        ("FROM 'text.mp4'", "not a video"),
        ("FROM 'a.mp4' WITH (model = 'text.mp4')", "text.mp4"),
        ("FROM 'a.mp4' WITH (speed = 0)", "speed cannot be"),
        ("FROM 'a.mp4' WITH (delimiter = ';')", "no option delimiter"),
        ("FROM 'a.mp4' WITH (time = 'frame')", "always ts"),
        ("FROM 'a.mp4' WITH (follow = true)", "not a folder"),
        ("(ts TIMESTAMP, label VARCHAR) FROM 'a.mp4'", "Leave out the list of columns"),
        ("FROM 'a.mp4' WITH (format = 'detections')", "a.mp4"),
        ("FROM (SELECT 'a.mp4' AS path)", "a column named url"),
        ("FROM (SELECT 'a.mp4' AS url WHERE false)", "no cameras"),
        ("FROM (SELECT NULL AS url)", "has no url"),
        ("FROM (SELECT 'a.mp4' AS url, 1 AS label)", "label needs another name"),
        ("FROM (SELECT 'a.mp4' AS url FROM range(2))", "both named 'a'"),
        ("FROM (SELECT 'a.mp4' AS url, range AS camera FROM range(257))", "at most 256"),
        ("FROM (SELECT 'rtsp://me:secret@camera.invalid' AS url FROM range(2))", "named camera"),
    ],
)
def test_what_cannot_work_fails_at_once(sightline, put, tmp_path, rest, message):
    put("a.mp4")
    (tmp_path / "text.mp4").write_text("not a video")
    error = sightline.error(f"CREATE SOURCE s {rest}")
    assert message in error
    assert "secret" not in error


def test_a_replay_takes_its_time_and_gives_the_rows_of_the_archive(sightline, put):
    put("a.mp4")
    archive = sightline.rows(f"CREATE SOURCE s FROM 'a.mp4'; {EVERYTHING}")
    began = time.monotonic()
    replay = sightline.rows(f"CREATE SOURCE s FROM 'a.mp4' WITH (speed = 2); WAIT; {EVERYTHING}")
    assert time.monotonic() - began > 2.9 / 2
    assert replay == archive


def test_windows_close_while_nobody_is_in_the_picture(sightline, clip):
    """The last frame is hours away, so the end of the input cannot be what closes it."""
    slow_end = "-vf setpts=if(gte(N\\,29)\\,PTS+100000/TB\\,PTS) -fps_mode vfr -c:v ffv1"
    clip("in/clip.mkv", slow_end, [Thing("red", 20, 40, dx=4, last=10)], frames=32)
    with live(sightline, *CSV) as running:
        running.rows(f"""
            CREATE SOURCE s FROM 'in' WITH ({REPLAY}, speed = 5);
            CREATE MATERIALIZED VIEW v AS
              SELECT window_end, count(*) AS n FROM tumble(s, ts, INTERVAL 2 SECOND) GROUP BY 1""")
        await_count(running, "v", 1)
        assert running.rows("SELECT n = (SELECT count(*) FROM s) FROM v") == [(True,)]
        assert running.rows("SELECT count(*) < 32 FROM s_frames") == [(True,)]


def test_a_followed_folder_gives_each_recording_once(sightline, put, tmp_path):
    (tmp_path / "in").mkdir()
    with live(sightline, *CSV, *DB) as running:
        running.rows(f"CREATE SOURCE s FROM 'in' WITH ({FOLLOW})")
        os.utime(put("ready/b.mp4"), (1767600003, 1767600003))
        (tmp_path / "ready/b.mp4").rename(tmp_path / "in/b.mp4")
        await_count(running, "s_tracks", 2)
        (tmp_path / "in/bad.mp4").write_text("not a video")
        running.warning("bad.mp4")
        await_count(running, "sightline.rejected", 1)
        running.end(signal.SIGKILL)
    os.utime(tmp_path / "in/b.mp4")
    os.utime(put("in/a.mp4"), (0, 0))
    with live(sightline, *CSV, *DB) as running:
        await_count(running, "s_tracks", 4)
        put("in/c_20260105_090000.mp4")
        await_count(running, "s_tracks", 6)
        assert running.rows(f"{FILES}; SELECT count(*) FROM sightline.rejected") == [
            ("b.mp4", 1, 30, "2026-01-05 08:00:00"),
            ("a.mp4", 31, 60, "2026-01-05 08:00:03"),
            ("c_20260105_090000.mp4", 61, 90, "2026-01-05 09:00:00"),
            (1,),
        ]
        assert running.rows(SUMMARIES_DIFFER) == [(0,), (0,)]


def test_a_recording_is_not_read_until_it_is_whole(sightline, three_seconds, put, tmp_path):
    whole = three_seconds.read_bytes()
    put("in/z_20260105_070000.mp4")
    with live(sightline, *CSV) as running, (tmp_path / "in/a.mp4").open("wb", 0) as file:
        file.write(whole[:1000])
        running.rows(f"CREATE SOURCE s FROM 'in' WITH ({FOLLOW})")
        await_count(running, "s_frames", 30)
        file.write(whole[1000:])
        file.close()
        await_count(running, "s_frames", 60)
        assert running.rows("FROM sightline.rejected") == []


def test_a_recording_that_grows_goes_on_and_one_that_is_replaced_is_new(sightline, clip, tmp_path):
    whole = clip("whole.ts", "-c:v mpeg2video -g 1").read_bytes()
    (tmp_path / "in").mkdir()
    path = tmp_path / "in/a.ts"
    path.write_bytes(whole[: len(whole) // 2])
    with live(sightline, *CSV) as running:
        running.rows(f"CREATE SOURCE s FROM 'in' WITH ({FOLLOW})")
        await_count(running, "s_tracks", 1)
        with path.open("ab") as file:
            file.write(whole[len(whole) // 2 :])
        await_count(running, "s_tracks", 2)
        assert running.rows("SELECT count(*), max(frame), max(seconds) FROM s_frames") == [
            (30, 30, 2.9)
        ]
        clip("other.ts", "-c:v mpeg2video", frames=20).rename(path)
        await_count(running, "s_tracks", 3)
        assert running.rows(f"SELECT count(*) FROM s_frames; {SUMMARIES_DIFFER}") == [
            (50,),
            (0,),
            (0,),
        ]


@pytest.mark.parametrize(("lateness", "frames", "late"), [("0 seconds", 60, 1), ("2 hours", 90, 0)])
def test_an_old_recording_is_late_and_one_years_ahead_harms_nothing(
    sightline, put, lateness, frames, late
):
    put("in/20260105_080000.mp4")
    with live(sightline, *CSV) as running:
        running.rows(f"CREATE SOURCE s FROM 'in' WITH ({FOLLOW}, lateness = '{lateness}')")
        await_count(running, "s_tracks", 2)
        put("in/20990101_000000.mp4")
        running.warning("more than a year ahead")
        await_count(running, "s_tracks", 4)
        put("in/20260105_070000.mp4")
        await_count(running, "s_frames", frames)
        await_count(running, "sightline.rejected WHERE reason = 'late'", late)
        if late:
            running.warning("070000.mp4' starts behind the watermark")
        assert running.rows("SELECT count(*), max(ts)::VARCHAR FROM s_frames") == [
            (frames, "2026-01-05 08:00:05.9")
        ]


def kill_after(sightline, frames, statement="SELECT 1", env=None):
    with live(sightline, *CSV, *DB, env=env) as running:
        running.rows(statement)
        await_count(running, "s_frames", frames)
        running.end(signal.SIGKILL)


def test_a_kill_in_the_middle_of_a_recording_changes_no_row(sightline, put):
    for name in ("north/1.mp4", "north/2.mp4", "south/1.mp4"):
        put(name)
    create = "CREATE SOURCE s FROM (SELECT unnest(['north', 'south']) AS url)"
    expected = sightline.rows(f"{create}; {EVERYTHING}")
    no_cache = {"SIGHTLINE_CACHE_SIZE": "0", "TMPDIR": sightline.cache}
    kill_after(sightline, 20, f"{create} WITH ({REPLAY}, speed = 2)", no_cache)
    kill_after(sightline, 70, env=no_cache)
    with live(sightline, *CSV, *DB) as running:
        await_count(running, "s_tracks", 6)
        assert running.rows(EVERYTHING) == expected


def test_a_source_that_has_ended_needs_its_file_no_more(sightline, put):
    path = put("a.mp4")
    expected = sightline.rows(f"CREATE SOURCE s FROM 'a.mp4'; {EVERYTHING}", *DB)
    path.unlink()
    assert sightline.rows(f"WAIT; {EVERYTHING}", *DB) == expected


@pytest.fixture
def half_read(sightline, clip):
    """A source that was killed in its recording, whose frames from the 21st on are slow to come."""
    pause = "-vf setpts=if(gte(N\\,20)\\,PTS+100000/TB\\,PTS) -fps_mode vfr -c:v ffv1"
    path = clip("in/a.mkv", pause, [Thing("red", 20, 40)])
    kill_after(sightline, 20, f"CREATE SOURCE s FROM 'in' WITH ({REPLAY}, speed = 2)")
    return path


def test_another_model_after_a_restart_gives_new_ids(sightline, half_read, color_model):
    renamed = onnx.load(color_model)
    onnx.helper.set_model_props(renamed, {"names": "{0: 'rot', 1: 'grün', 2: 'blau'}"})
    onnx.save(renamed, sightline.folder / "other.onnx")
    with live(sightline, *CSV, *DB, env={"SIGHTLINE_MODEL": "other.onnx"}) as running:
        await_count(running, "s_tracks", 2)
        assert running.rows(
            f"SELECT label, first_frame FROM s_tracks ORDER BY track_id; {SUMMARIES_DIFFER}"
        ) == [("red", 1), ("rot", 21), (0,), (0,)]
        running.warning("get new ids")


def test_a_recording_deleted_half_read_is_reported(sightline, half_read, put):
    half_read.unlink()
    put("in/b.mp4")
    with live(sightline, *CSV, *DB) as running:
        await_count(running, "s_tracks", 3)
        assert running.rows(f"""
            SELECT count(*) FROM s_frames; {SUMMARIES_DIFFER};
            SELECT reason LIKE '%a.mkv'' was deleted%' FROM sightline.rejected
        """) == [(50,), (0,), (0,), (True,)]


def test_many_cameras_have_their_columns_and_make_none_late(sightline, clip):
    clip("a.mp4", dated("2026-01-05T08:00:01"), TWO)
    clip("b.mp4", dated("2026-01-05T08:00:00"), fps=5)
    each = "SELECT frame, ts, track_id, box FROM"
    windows = """SELECT window_start, "the site", count(*) AS n
        FROM tumble(s, ts, INTERVAL 1 SECOND) GROUP BY ALL"""
    assert sightline.rows(f"""
        CREATE TABLE cameras AS FROM (VALUES
          ('a name longer than twelve bytes', 'a.mp4', 'gate', [1, 2]), (NULL, 'b.mp4', 'yard', [])
        ) t("the site", URL, camera, tags);
        CREATE SOURCE s FROM (FROM cameras) WITH (speed = 20);
        CREATE MATERIALIZED VIEW v AS {windows};
        WAIT;
        SELECT DISTINCT camera, "the site", tags FROM s ORDER BY camera;
        {differences(f"{each} s", f"{each} detect('*.mp4')")};
        {differences("FROM v", windows)};
        {SUMMARIES_DIFFER}""") == [
        ("gate", "a name longer than twelve bytes", "[1, 2]"),
        ("yard", None, "[]"),
        *[(0,)] * 4,
    ]


def test_a_camera_with_no_recordings_holds_the_others_back(sightline, put, tmp_path):
    put("north/20260105_080000.mp4")
    (tmp_path / "south").mkdir()
    with live(sightline, *CSV) as running:
        running.rows(f"""
            CREATE SOURCE s FROM (SELECT unnest(['north', 'south/*.mp4']) AS url) WITH ({FOLLOW});
            CREATE MATERIALIZED VIEW v AS SELECT window_start, camera, count(*) AS n
              FROM tumble(s_frames, ts, INTERVAL 2 SECOND) GROUP BY ALL""")
        await_count(running, "s_frames", 30)
        assert running.rows("FROM v") == []
        put("south/20260105_080000.mp4")
        await_count(running, "v", 2)
        assert running.rows("SELECT camera, n FROM v ORDER BY 1") == [("north", 20), ("south", 20)]


def test_the_list_of_cameras_is_read_again_after_a_restart(sightline, put):
    for name in ("north/1.mp4", "south/1.mp4"):
        put(name)
    create = f"""CREATE TABLE cameras AS SELECT 'north' AS url;
        CREATE SOURCE s FROM (FROM cameras) WITH ({FOLLOW}, speed = 1, lateness = '1 day');
        UPDATE cameras SET url = 'south'"""
    kill_after(sightline, 10, create)
    with live(sightline, *CSV, *DB) as running:
        await_count(running, "s_tracks WHERE camera = 'south'", 2)
        assert running.rows(SUMMARIES_DIFFER) == [(0,), (0,)]


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_stored_detections_give_the_same_rows_and_summaries(sightline, put, name):
    put("clips/north.mp4")
    put("clips/south.mp4")
    assert sightline.rows(f"""
        COPY (FROM 'clips' ORDER BY hash(frame)) TO '{name}';
        CREATE SOURCE s FROM '{name}' WITH (format = 'detections');
        SELECT count(*) FROM s_tracks;
        {differences("FROM s", "FROM 'clips'")};
        {SUMMARIES_DIFFER}""") == [(4,), (0,), (0,), (0,)]


def test_a_stored_track_has_its_commonest_label(sightline):
    assert sightline.rows("""
        COPY (SELECT frame, make_timestamp(frame) AS ts, 1 AS track_id, label, confidence
              FROM (VALUES (1, 'van', 0.2), (2, 'car', NULL), (3, 'car', 0.6), (4, NULL, NULL),
                           (5, NULL, NULL), (9, NULL, NULL)) t(frame, label, confidence))
        TO 'rows.parquet';
        CREATE SOURCE s FROM 'rows.parquet' WITH (format = 'detections');
        SELECT label, first_frame, last_frame, frames, confidence FROM s_tracks
    """) == [("car", 1, 9, 6, 0.4)]


def test_retention_and_drop_take_the_summaries_too(sightline, put):
    put("clips/20260105_080000.mp4")
    put("clips/20260105_090000.mp4")
    left = " UNION ".join(f"SELECT hour(ts) FROM s{end}" for end in ("", "_frames", "_tracks"))
    with live(sightline, *CSV) as running:
        running.rows("CREATE SOURCE s FROM 'clips' WITH (retention = '10 minutes')")
        until(lambda: running.rows(left) == [(9,)])
        assert running.rows("DROP SOURCE s; SHOW SOURCES") == []


def test_unreadable_detections_are_rejected(sightline, tmp_path):
    (tmp_path / "rows.csv").write_text("""Frame;TS;track_id;label;speed
1;2026-01-05T09:00:00+01:00;7;car;1
2;yesterday;7;car;1
;2026-01-05 08:00:01;7;car;1
2.5;2026-01-05 08:00:01;7;car;1
3;infinity;7;car;1
4;2026-01-05 08:00:02;-1;;1
""")
    result = sightline.sql("""
        CREATE SOURCE s FROM 'rows.csv' WITH (format = 'detections');
        SELECT camera, frame, ts, box FROM s; SELECT track_id FROM s_tracks;
        SELECT reason FROM sightline.rejected""")
    assert result.rows == [
        ("s", 1, "2026-01-05 08:00:00", None),
        ("s", 4, "2026-01-05 08:00:02", None),
        (7,),
        ("its ts is not a TIMESTAMP",),
        ("it has no frame",),
        ("its frame is not whole",),
        ("its ts is not in the years 1 to 9999",),
    ]
    assert "the column speed" in result.stderr
    (tmp_path / "few.csv").write_text("frame,ts,label\n1,2026-01-05,car\n")
    create = "CREATE SOURCE s FROM 'few.csv' WITH (format = 'detections')"
    assert "has no column track_id" in sightline.error(create)


def test_a_kill_while_detections_load_changes_no_row(sightline):
    create = "CREATE SOURCE s FROM 'rows.parquet' WITH (format = 'detections')"
    digest = ";".join(
        f"SELECT count(*), sum(hash(t)) FROM s{end} t"
        for end in ("", "_frames", "_tracks", "_index")
    )
    expected = sightline.rows(f"""
        COPY (SELECT i % 3 AS camera, i // 15 AS frame, make_timestamp(i // 15 * 40000) AS ts,
                     i % 5 + i // 3000 AS track_id, 'car' AS label FROM range(400000) t(i))
        TO 'rows.parquet'; {create}; {digest}""")
    log = sightline.folder / "live.db.wal"
    with live(sightline, *CSV, *DB) as running:
        running.write(f"{create}; SELECT 1;\n")
        until(lambda: running.process.poll() is not None or size_of(log.parent) > 1_500_000)
        running.end(signal.SIGKILL)
    assert sightline.rows(digest, *DB) == expected


def size_of(folder):
    try:
        return sum(path.stat().st_size for path in folder.glob("live.db*"))
    except FileNotFoundError:
        return 0
