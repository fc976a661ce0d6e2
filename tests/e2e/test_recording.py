"""The recordings of live cameras, and their last seconds in memory, judged by their pixels."""

from urllib.parse import quote, urlencode

import pytest

from camera_rig import LIVE_H264, PATIENT, media_server
from clips import Thing, ffmpeg, make_clip
from live import until
from serving import serving
from test_pictures import bounds, is_featured, pure
from test_render import pictures

RUNNER = Thing("red", 10, 60, dx=8)  # so the frame before or after is far off
FRAMES = 20
ENCODINGS = {
    "plain.mp4": LIVE_H264,
    "reordered.mp4": "-c:v libx264 -preset veryfast -pix_fmt yuv420p -g 9 -bf 2 -b_strategy 0",
    "annexb.ts": LIVE_H264,
    "hevc.mkv": "-c:v libx265 -preset ultrafast -pix_fmt yuv420p "
    "-x265-params keyint=6:open-gop=0:log-level=none",
    "mjpeg.avi": "-c:v mjpeg -q:v 3",
}
KEEPING = {"memory": "buffer = '10 minutes'", "disk": "buffer = '0 seconds', record = 'tapes'"}
CAMERAS = [f"{name.split('.')[0]}/{source}" for name in ENCODINGS for source in KEEPING]
LOOPED = f"loop = true, {PATIENT}"


def runner_clip(path, encoding=LIVE_H264, frames=FRAMES, fps=15):
    return make_clip(path, encoding, things=(RUNNER,), frames=frames, fps=fps)


def await_frames(server, source, count, cameras=1):
    query = f"SELECT camera FROM {source}_frames GROUP BY ALL HAVING count(*) >= {count}"
    until(lambda: len(server.rows(query)) == cameras)


def frame_times(server, source, camera, count=FRAMES):
    query = f"SELECT ts FROM {source}_frames WHERE camera = $1 ORDER BY ts LIMIT {count}"
    return [ts for (ts,) in server.rows(query, parameters=[camera])]


def fetch(server, camera, kind, headers=None, **arguments):
    return server.get(f"/v1/cameras/{quote(camera, '')}/{kind}?{urlencode(arguments)}", headers)


def decoded(folder, *replies):
    assert all(reply.status == 200 for reply in replies), [reply.body[:300] for reply in replies]
    (folder / "reply").write_bytes(b"".join(reply.body for reply in replies))
    return pictures(folder / "reply")


def numbers_shown(shown):
    """Which frames of the clip these are, by where the runner is."""
    return [round((bounds(pure(picture, 0))[0] - RUNNER.x) / RUNNER.dx) + 1 for picture in shown]


def tapes(folder):
    return sorted(folder.rglob("*.mkv"))


@pytest.mark.xdist_group("recording")
class TestEachCodec:
    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, module_sightline):
        """Each codec as a camera with memory alone, and as one with a recording alone."""
        for name, encoding in ENCODINGS.items():
            runner_clip(module_sightline.folder / name, encoding)
        with serving(module_sightline, "--db", "site.db") as server:
            for source, options in KEEPING.items():
                server.rows(
                    f"CREATE SOURCE {source} FROM (SELECT url, parse_filename(url, true) || "
                    f"'/{source}' AS camera FROM unnest({list(ENCODINGS)}) t(url)) "
                    f"WITH ({LOOPED}, {options})"
                )
            for source in KEEPING:
                await_frames(server, source, 3 * FRAMES, len(ENCODINGS))
            yield server

    @pytest.mark.parametrize("camera", CAMERAS)
    def test_a_rows_time_gives_that_very_frame(self, site, camera, tmp_path):
        stamps = frame_times(site, camera.split("/")[1], camera)
        wanted = [1, 7, 11, 15]
        replies = [fetch(site, camera, "snapshot", ts=stamps[n - 1]) for n in wanted]
        clip = fetch(site, camera, "clip", start=stamps[3], end=stamps[13])
        assert numbers_shown(decoded(tmp_path, *replies)) == wanted
        assert numbers_shown(decoded(tmp_path, clip)) == list(range(4, 15))

    @pytest.mark.parametrize("source", KEEPING)
    def test_the_rows_object_is_singled_out(self, site, source, tmp_path):
        camera = f"reordered/{source}"
        [(ts, track, *box)] = site.rows(
            f"SELECT ts, track_id, box.x::INT, box.y::INT, box.w::INT, box.h::INT FROM {source} "
            f"WHERE camera = '{camera}' ORDER BY ts LIMIT 1 OFFSET 4"
        )
        [picture] = decoded(tmp_path, fetch(site, camera, "snapshot", ts=ts, track_id=track))
        assert is_featured(picture, box)
        absent = fetch(site, camera, "snapshot", ts=ts, track_id=10**9)
        assert absent.status == 404 and "has no track" in absent.error["message"]

    @pytest.mark.parametrize("name", ENCODINGS)
    def test_the_recording_has_the_cameras_own_pixels(self, site, module_sightline, name):
        def sums(path):
            options = f"-frames:v {FRAMES} -fps_mode passthrough -f framemd5 -"
            listing = ffmpeg("-i", path, *options.split()).decode()
            return [line.split()[-1] for line in listing.splitlines() if line[0] != "#"]

        folder = module_sightline.folder
        first = tapes(folder / "tapes" / f"{name.split('.')[0]}%2Fdisk")[0]
        assert sums(first) == sums(folder / name)

    def test_the_latest_frame_at_a_width(self, site, tmp_path):
        [picture] = decoded(tmp_path, fetch(site, "plain/memory", "snapshot", width=160))
        assert picture.shape == (120, 160, 3)

    def test_a_clip_is_given_in_ranges(self, site):
        stamps = frame_times(site, "disk", "plain/disk")
        span = {"start": stamps[0], "end": stamps[9]}
        whole = fetch(site, "plain/disk", "clip", **span)
        part = fetch(site, "plain/disk", "clip", {"Range": "bytes=100-"}, **span)
        assert (part.status, part.body) == (206, whole.body[100:])
        assert part.headers["Content-Type"] == "video/mp4"
        assert part.headers["ETag"] == whole.headers["ETag"]

    @pytest.mark.parametrize(
        ("camera", "kind", "arguments", "status", "words"),
        [
            ("plain/memory", "snapshot", {"ts": "2020-01-01"}, 404, "has no footage at 2020"),
            ("plain/disk", "snapshot", {"ts": "2020-01-01"}, 404, "has no footage at 2020"),
            ("plain/disk", "snapshot", {"ts": "2090-01-01"}, 404, "has no footage at 2090"),
            ("plain/memory", "snapshot", {"ts": "2090-01-01"}, 404, "has no footage at 2090"),
            ("nobody", "snapshot", {}, 404, "nobody"),
            ("no'body", "snapshot", {"ts": "2020-01-01"}, 404, "no'body"),
            ("plain/disk", "snapshot", {"ts": "noon"}, 400, "noon"),
            ("plain/disk", "snapshot", {"width": 1}, 400, "width"),
            ("plain/disk", "clip", {"start": "2020-01-01"}, 400, "start and end"),
            ("plain/disk", "clip", {"start": "2020-01-02", "end": "2020-01-01"}, 400, "before"),
        ],
    )
    def test_what_cannot_be_pictured(self, site, camera, kind, arguments, status, words):
        reply = fetch(site, camera, kind, **arguments)
        assert reply.status == status and words in reply.error["message"], reply.text

    def test_cameras_say_whether_they_are_recorded(self, site):
        query = "SELECT DISTINCT source, recording FROM cameras() ORDER BY ALL"
        assert site.rows(query) == [("disk", True), ("memory", False)]


def test_an_rtsp_recording_outlasts_a_kill_and_reads_as_video(sightline, tmp_path):
    with media_server(tmp_path) as media:
        media.publish(gate=runner_clip(tmp_path / "gate.mp4"))
        with serving(sightline, "--db", "site.db") as server:
            url = media.url("gate")
            server.rows(f"CREATE SOURCE gate FROM '{url}' WITH ({PATIENT}, record = 'tapes')")
            await_frames(server, "gate", 10)
            stamps = frame_times(server, "gate", "gate", 10)
            before = numbers_shown(
                decoded(tmp_path, fetch(server, "gate", "snapshot", ts=stamps[5]))
            )
            counting = "SELECT count(*) FROM frames('tapes/**/*.mkv')"
            until(
                lambda: (
                    (reply := server.sql(counting)).status == 200
                    and reply.json["results"][0]["rows"][0][0] > 10
                )
            )
            server.stop(9)
    with serving(sightline, "--db", "site.db") as server:
        until(lambda: server.rows("FROM cameras()"))
        after = decoded(tmp_path, fetch(server, "gate", "snapshot", ts=stamps[5]))
        assert numbers_shown(after) == before
        [(off,)] = server.rows(
            "SELECT abs(epoch(min(ts) - $1::TIMESTAMP)) FROM frames('tapes/**/*.mkv')",
            parameters=[stamps[0]],
        )
        assert off < 0.002


def test_old_files_are_deleted_and_no_others(server, sightline):
    folder = sightline.folder
    runner_clip(folder / "gate.mp4")
    ancient = folder / "tapes/aged/2020-01-05"
    ancient.mkdir(parents=True)
    others = [ancient / "notes.txt", ancient / "20200105_080000.mkv", ancient.parent / "mine.mp4"]
    for path in [*others, ancient / "20200105_080000.000000.mkv"]:
        path.write_text("x")
    source = f"FROM 'gate.mp4' WITH ({LOOPED}, record = 'tapes', buffer = '0 seconds'"
    server.rows(f"CREATE SOURCE aged {source}, record_retention = '2 seconds')")
    server.rows(f"CREATE SOURCE sized {source}, record_max_size = '16 KB')")
    for camera in ("aged", "sized"):
        await_frames(server, camera, 1)
        [first] = frame_times(server, camera, camera, 1)
        await_frames(server, camera, 2 * FRAMES)
        until(lambda c=camera, ts=first: fetch(server, c, "snapshot", ts=ts).status == 404)
        assert "has expired" in fetch(server, camera, "snapshot", ts=first).error["hint"]
        assert [path for path in tapes(folder / "tapes" / camera) if path not in others]
    assert sorted(ancient.iterdir()) == sorted(others[:2]) and others[2].exists()


def test_a_folder_that_cannot_be_written_is_a_trouble_that_passes(server, sightline):
    runner_clip(sightline.folder / "gate.mp4")
    (sightline.folder / "tapes").mkdir()
    (sightline.folder / "tapes/gate").write_text("in the way")
    server.rows(f"CREATE SOURCE gate FROM 'gate.mp4' WITH ({LOOPED}, record = 'tapes')")
    await_frames(server, "gate", 1)
    status = "SELECT state, recording, trouble FROM cameras()"
    until(lambda: "tapes/gate" in (server.rows(status)[0][2] or ""))
    until(lambda: server.rows(status)[0][:2] == ("running", False))
    until(lambda: server.get("/health").json["state"] == "degraded")
    (sightline.folder / "tapes/gate").unlink()
    until(lambda: server.rows(status) == [("running", True, None)])
    assert server.log.count("the recording of camera gate") == 1


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("record = true", "record takes the path of a folder"),
        ("record = 's3://bucket/x'", "record takes the path of a folder"),
        ("record = 'gate.mp4/x'", "cannot record in"),
        ("record_retention = '1 day'", "record_retention needs record"),
        ("record = 'x', record_retention = '0 seconds'", "at least a second"),
        ("record = 'x', record_max_size = '1 KB'", "at least 16 KB"),
        ("buffer = '1 hour'", "600 seconds at most"),
    ],
)
def test_bad_options_are_refused(sightline, options, words):
    make_clip(sightline.folder / "gate.mp4", frames=2)
    result = sightline.sql(f"CREATE SOURCE gate FROM 'gate.mp4' WITH (loop = true, {options})")
    assert result.status == 1 and words in result.message, result.stderr
