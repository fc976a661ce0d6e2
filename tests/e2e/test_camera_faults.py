"""Cameras that fail in every way at once, and come back by themselves."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from camera_rig import HOST, LIVE_H264, Group, Proxy, media_server
from clips import H264, ffmpeg, make_clip
from live import until
from program import HANG_SECONDS

pytestmark = pytest.mark.xdist_group("camera_faults")


def await_return(site, camera):
    """Waits for rows of a frame after those so far."""
    ((last,),) = site.group.select("coalesce(max(frame), 0)", "_frames", camera)
    site.group.await_rows(camera, f"AND frame > {last}")


def provoke(site, camera, fault, condition):
    """On a busy machine, one fault may hide in the gap of another. Then it is made again."""
    while True:
        await_return(site, camera)
        fault(site.proxies[camera])
        for _ in range(50):
            if gaps := site.group.gaps(camera, f"AND {condition}"):
                await_return(site, camera)
                return gaps[0]
            time.sleep(0.2)
        site.proxies[camera].cut()


def down_at_start(site, camera):
    site.group.await_rows(camera, "AND reason = 'down' AND end_ts ISNULL", "_gaps", 1)
    assert site.group.status(camera)["state"] == "down"
    site.proxies[camera].refuses = False
    await_return(site, camera)
    assert site.group.gaps(camera)[0][0] == "down"


def stalls(site, camera):
    def stall(proxy):
        proxy.stalls = True
        site.group.await_trouble(camera, HOST)
        proxy.stalls = False

    provoke(site, camera, stall, "reason = 'stalled' AND detail LIKE '%no video for 1 s'")


def loses_packets(site, camera):
    provoke(site, camera, lambda proxy: setattr(proxy, "drops", 2), "reason = 'damaged'")


def is_cut_off(site, camera):
    provoke(site, camera, Proxy.cut, "reason = 'down'")


def jumps(seconds, words):
    def shift(proxy):
        proxy.shift += seconds

    def scenario(site, camera):
        provoke(site, camera, shift, f"reason = 'clock' AND detail LIKE '%{words}%'")
        ahead = "AND ts > now() + INTERVAL 1 MINUTE"
        assert site.group.select("ts", "_frames", camera, ahead) == []

    return scenario


def wraps(site, camera):
    site.group.await_rows(camera, suffix="_frames", count=30)
    assert site.group.gaps(camera, "AND detail LIKE '%jumped back%'") == []


def reboots_as_another(site, camera):
    await_return(site, camera)
    site.rebooting.stop()
    site.rebooting.start()
    site.rebooting.publish(plain=site.folder / "large_hevc.mp4")
    site.group.await_rows(camera, "AND width = 480 AND objects > 0", "_frames")
    assert site.group.gaps(camera)
    assert site.group.select("count(*)", "_tracks", camera) >= [(1,)]


def changes_size(site, camera):
    for width in (320, 480):
        site.group.await_rows(camera, f"AND width = {width} AND objects > 0", "_frames")
    crossed = f"""
        SELECT track_id FROM site JOIN site_frames USING (camera, frame) WHERE camera = '{camera}'
        GROUP BY ALL HAVING count(DISTINCT width) > 1"""
    assert site.server.rows(crossed) == []


SCENARIOS = {
    "down_at_start": down_at_start,
    "stalls": stalls,
    "stalls_udp": stalls,
    "loses": loses_packets,
    "loses_udp": loses_packets,
    "cut_off": is_cut_off,
    "jumps_ahead": jumps(3600, "ahead by 3"),
    "jumps_back": jumps(-3600, "back by 3"),
    "jumps_reordered": jumps(-3600, "back by 3"),
    "wraps": wraps,
    "reboots": reboots_as_another,
    "resizes": changes_size,
}


def make_clips(folder):
    plain = make_clip(folder / "plain.mp4", LIVE_H264)
    outputs = {
        "reordered.mp4": f"{H264} -g 5 -x264-params b-adapt=0:bframes=2",
        "large_hevc.mp4": "-s 480x360 -c:v libx265 -x265-params keyint=5:log-level=none",
        "small.ts": f"-frames:v 15 {LIVE_H264}",
        "large.ts": f"-frames:v 15 -s 480x360 {LIVE_H264} -output_ts_offset 1.5",
    }
    ffmpeg(
        "-i", plain, *(x for name, how in outputs.items() for x in [*how.split(), folder / name])
    )
    halves = [(folder / name).read_bytes() for name in ("small.ts", "large.ts")]
    (folder / "both.ts").write_bytes(b"".join(halves))
    ffmpeg("-i", folder / "both.ts", "-c", "copy", folder / "both.nut")


@pytest.fixture(scope="module")
def site(module_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cameras")
    make_clips(folder)
    with ExitStack() as stack:
        media = stack.enter_context(media_server(folder, udp=True))
        rebooting = stack.enter_context(media_server(folder))
        clips = {"plain": "plain.mp4", "reordered": "reordered.mp4", "both": "both.nut"}
        media.publish(**{path: folder / name for path, name in clips.items()})
        rebooting.publish(plain=folder / "plain.mp4")
        proxies = {name: stack.enter_context(Proxy(media.port)) for name in SCENARIOS}
        proxies["down_at_start"].refuses = proxies["wraps"].wraps = True
        cameras = {name: {"url": proxy.url("plain")} for name, proxy in proxies.items()}
        for name in ("stalls_udp", "loses_udp"):
            cameras[name]["transport"] = "udp"
        for name in ("stalls", "stalls_udp"):
            cameras[name]["timeout"] = "1 second"
        cameras["jumps_reordered"] = proxies["jumps_reordered"].url("reordered")
        cameras |= {"reboots": rebooting.url("plain"), "resizes": media.url("both")}
        group = Group(module_server, "site", cameras)
        site = SimpleNamespace(group=group, server=module_server, folder=folder, media=media)
        site.proxies, site.rebooting = proxies, rebooting
        pool = ThreadPoolExecutor(len(SCENARIOS))
        site.outcomes = {name: pool.submit(run, site, name) for name, run in SCENARIOS.items()}
        yield site
        pool.shutdown(wait=False)


@pytest.mark.parametrize("camera", SCENARIOS)
def test_it_comes_back(site, camera):
    site.outcomes[camera].result(HANG_SECONDS)


def test_every_stretch_is_frames_or_a_gap(site):
    site.group.check_history()
    site.server.rows("DROP SOURCE site")
    assert site.server.rows("SHOW CAMERAS") == []


def test_windows_close_while_a_camera_stalls(site):
    with Proxy(site.media.port) as proxy:
        cameras = {"stuck": {"url": proxy.url("plain"), "latency": "1 second", "timeout": "1 hour"}}
        cameras["sound"] = {"url": site.folder / "plain.mp4", "loop": "true"}
        group = Group(site.server, "pair", cameras)
        site.server.rows("""
            CREATE MATERIALIZED VIEW seen AS SELECT camera, window_start, count(*) AS frames
            FROM tumble(pair_frames, ts, INTERVAL 500 MILLISECOND) GROUP BY ALL""")
        group.await_rows("stuck", suffix="_frames")
        proxy.stalls = True
        moved_on = """
            SELECT max(window_start) > INTERVAL 1 SECOND + (
              SELECT max(ts) FROM pair_frames WHERE camera = 'stuck') FROM seen"""
        until(lambda: site.server.rows(moved_on) == [(True,)] or time.sleep(0.1))
        proxy.stalls = False
        group.await_rows("stuck", "AND end_ts NOTNULL", "_gaps", 1)
        group.check_history()
        site.server.rows("DROP SOURCE pair CASCADE")


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps", "http", "https"])
def test_a_drop_does_not_wait_for_an_answer(site, scheme):
    with socket.create_server((HOST, 0)) as silent:
        url = f"{scheme}://{HOST}:{silent.getsockname()[1]}/x"
        site.server.rows(
            f"CREATE SOURCE mute FROM '{url}' WITH (timeout = '1 hour', verify = false)"
        )
        silent.settimeout(HANG_SECONDS)
        with silent.accept()[0]:
            assert site.server.rows("SELECT state FROM cameras() WHERE source = 'mute'") == [
                ("connecting",)
            ]
            site.server.rows("DROP SOURCE mute")
