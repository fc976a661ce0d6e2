"""Sources of live cameras: options, groups, listings and restarts. Files stand in for cameras."""

import signal
import socket

import pytest

from camera_rig import HOST, LIVE_H264, PATIENT, Group
from clips import H264, WALKER, Thing, make_clip
from live import until
from serving import serving

pytestmark = pytest.mark.xdist_group("cameras")
PARKED = Thing("blue", 240, 150)


@pytest.fixture(scope="module")
def clips(module_sightline):
    folder = module_sightline.folder
    make_clip(folder / "a.mp4", LIVE_H264, things=(WALKER, PARKED))
    make_clip(folder / "reordered.avi", f"{H264} -g 10 -x264-params b-adapt=0:bframes=2", frames=15)
    (folder / "text.mp4").write_text("not a video")
    return folder


@pytest.fixture
def site(module_server, clips):
    yield module_server
    for (source,) in module_server.rows("SELECT DISTINCT source FROM cameras()"):
        module_server.rows(f"DROP SOURCE {source} CASCADE")


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("'missing.mp4' WITH (loop = true)", "missing.mp4"),
        ("'text.mp4' WITH (loop = true)", "not a video"),
        ("'.' WITH (loop = true)", "is a folder"),
        ("'a.mp4' WITH (loop = 'often')", "true or false"),
        ("'a.mp4' WITH (loop = true, model = 'text.mp4')", "text.mp4"),
        ("'a.mp4' WITH (loop = true, speed = 2)", "no option speed"),
        ("'a.mp4' WITH (loop = true, started_at = '2026-01-05')", "no started_at"),
        ("'a.mp4' WITH (loop = true, transport = 'udp')", "only for RTSP"),
        ("'a.mp4' WITH (loop = true, look_ahead = '2 s', latency = '1 s')", "shorter than latency"),
        ("'a.mp4' WITH (loop = true, latitude = 91)", "from -90 to 90"),
        ("'a.mp4' WITH (loop = true, zones = ['nowhere'])", "nowhere"),
        ("'rtsp://me:s3cret@'", "has no host"),
        ("'rtsp://me:s3cret@127.0.0.1:99999/x'", "bad port"),
        ("'rtsp://HERE/s3cret@HERE/x' WITH (fps = 5)", "two ways"),
        ("'rtsp://HERE/x' WITH (password = 's3cret')", "needs a user"),
        ("'rtsp://HERE/x' WITH (user = 'me', password_file = 'missing')", "missing"),
        ("'rtsp://HERE/x' WITH (timeout = '0 s')", "timeout must be"),
        ("'rtsp://HERE/x' WITH (size = '640x480')", "only for devices"),
        ("'rtsps://HERE/x' WITH (transport = 'udp')", "only the transport 'tcp'"),
        ("'https://HERE/x' WITH (ca_file = 'missing')", "is not a file"),
        ("'/dev/videoless' WITH (size = 'large')", "1280x720"),
        ("(SELECT 'a.mp4' AS url, true AS loop, 'high' AS priority)", "camera 'a': priority"),
        ("(SELECT unnest(['a.mp4', '/dev/videoless']) AS url)", "is a file, but"),
        ("(SELECT 'ftp://s3cret@HERE' AS url, 'a' AS camera) WITH (loop = true)", "starts with"),
    ],
)
def test_what_cannot_work_fails_at_once(site, rest, message):
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        here = f"{HOST}:{closed.getsockname()[1]}"
        reply = site.sql(f"CREATE SOURCE s FROM {rest.replace('HERE', here)}")
    assert message in reply.error["message"]
    assert "s3cret" not in reply.text
    assert site.rows("SHOW CAMERAS") == []


def test_a_file_is_played_round_and_round_in_order(site):
    group = Group(
        site,
        "s",
        {"gate": {"url": "reordered.avi", "loop": "true", "fps": 20}},
        f"accuracy = 'exact', {PATIENT}",
    )
    group.await_rows("gate", suffix="_frames", count=35)
    times = group.select("frame, seconds", "_frames", "gate", "AND frame <= 35 ORDER BY frame")
    assert times == [(n + 1, pytest.approx(n / 20)) for n in range(35)]
    seen = group.select("frame, box.x", "", "gate", "AND observed AND (frame - 1) % 15 > 6")
    assert len(seen) >= 10
    tracks = group.select("first_frame, last_frame", "_tracks", "gate", "ORDER BY 1 LIMIT 2")
    assert [(first > 15, last) for first, last in tracks] == [(False, 15), (True, 30)]
    for frame, x in seen:
        assert x == pytest.approx(WALKER.box((frame - 1) % 15 + 1)[0], abs=3)


def test_a_group_is_chosen_by_its_metadata(site):
    site.rows(f"""
        CREATE OR REPLACE TABLE cameras AS FROM (VALUES
          ('north', 'a.mp4', ['outdoor', 'door'], 4.9, 52.4, 5, 'depot', 'North door'),
          ('south', 'a.mp4', ['outdoor'], 4.5, 51.9, NULL, 'shop', NULL),
          ('vault', 'a.mp4', [], NULL, NULL, NULL, 'shop', NULL)
        ) t(id, url, tags, longitude, latitude, priority, building, title);
        CREATE SOURCE town FROM (
          SELECT id AS camera, * EXCLUDE (id) FROM cameras WHERE 'outdoor' IN tags
        ) WITH (loop = true, priority = 1, title = 'Outside', {PATIENT});
        CREATE MATERIALIZED VIEW by_column AS SELECT camera, ts FROM town WHERE 'door' IN tags;
        CREATE MATERIALIZED VIEW by_listing AS SELECT camera, ts FROM town
          WHERE camera IN (SELECT camera FROM cameras() WHERE latitude < 52);
        CREATE SOURCE archive FROM 'a.mp4' WITH (tags = ['old'])""")
    listed = """SELECT camera, source, live, title, tags::VARCHAR, latitude, priority,
                       metadata->>'building' FROM cameras()"""
    assert site.rows(listed) == [
        ("archive", "archive", False, None, "[old]", None, None, None),
        ("north", "town", True, "North door", "[outdoor, door]", 52.4, 5, "depot"),
        ("south", "town", True, "Outside", "[outdoor]", 51.9, 1, "shop"),
    ]
    for view, camera in [("by_column", "north"), ("by_listing", "south")]:
        until(lambda view=view: site.rows(f"FROM {view} LIMIT 1"))
        assert site.rows(f"SELECT DISTINCT camera FROM {view}") == [(camera,)]
    columns = [name for name, *_ in site.rows("DESCRIBE FROM town")]
    assert columns[9:] == ["tags", "longitude", "latitude", "building", "title"]
    shown = site.sql("SHOW CAMERAS").json["results"][0]["columns"]
    assert [each["name"] for each in shown] == list(site.get("/v1/cameras").json["cameras"][0])
    ended = "SELECT state, frames FROM cameras() WHERE NOT live"
    until(lambda: site.rows(ended) == [("ended", 30)])

    assert "named 'north' already" in site.error(
        "CREATE SOURCE north FROM 'a.mp4' WITH (loop = true)"
    )

    site.rows("""
        UPDATE cameras SET tags = ['outdoor'], latitude = 99 WHERE id = 'vault';
        DELETE FROM cameras WHERE id = 'south'; ALTER SOURCE town RELOAD""")
    states = "SELECT camera, state FROM cameras() WHERE live"
    until(lambda: site.rows(states) == [("north", "running"), ("vault", "failed")])
    until(lambda: site.rows("FROM town_gaps WHERE camera = 'vault' AND detail LIKE '%latitude%'"))


def test_attributes_and_zones(site):
    site.rows("CREATE ZONE corner AS 'POLYGON((230 140, 319 140, 319 239, 230 239, 230 140))'")
    options = f"attributes = ['color'], zones = ['corner'], {PATIENT}"
    group = Group(site, "s", {"gate": {"url": "a.mp4", "loop": "true"}}, options)
    group.await_rows("gate", "AND label = 'blue' AND color = 'blue'")
    assert group.select("frame", "", "gate", "AND label = 'red' AND box.x < 30") == []


def test_nothing_repeats_or_stays_open_after_a_kill(sightline, clips):
    cameras = {name: {"url": clips / "a.mp4", "loop": "true"} for name in ("east", "west")}
    group = None
    for ending in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        with serving(sightline, "--db", "site.db") as server:
            options = f"track_attributes = ['color'], {PATIENT}"
            group = group or Group(server, "s", cameras, options)
            group.server = server
            for camera in cameras:
                ((last,),) = group.select("coalesce(max(frame), 0)", "_frames", camera)
                group.await_rows(camera, f"AND label = 'blue' AND frame > {last + 2}")
            group.check_history()
            server.stop(ending)

    with serving(sightline, "--db", "site.db") as server:
        group.server = server
        group.await_rows("east", "AND reason = 'stopped' AND end_ts NOTNULL", "_gaps")
        group.await_rows("east", "AND label = 'blue' AND color = 'blue'", "_tracks")
        group.check_history()
        assert group.select("count(*) = max(frame)", "_frames", "east") == [(True,)]
        indexed = (
            "SELECT camera, frame, count(*) AS n FROM s GROUP BY ALL ORDER BY n DESC LIMIT 9999"
        )
        assert "s_index" in str(server.rows(f"EXPLAIN {indexed}"))
        ((cut,),) = group.select("max(frame)", "_frames", "east")
        plain = "SELECT camera, frame, count(box) FROM s GROUP BY ALL"
        by_index, by_rows = (
            sorted(row for row in server.rows(query) if row[0] == "east" and row[1] <= cut)
            for query in (indexed, plain)
        )
        assert by_index == by_rows
