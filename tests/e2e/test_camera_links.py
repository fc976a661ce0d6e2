"""Every way to reach a camera, in one source: protocols, codecs, passwords and certificates."""

import re
import subprocess
import time
from contextlib import ExitStack
from itertools import pairwise
from types import SimpleNamespace

import pytest

from brokers import DEPS
from camera_rig import HOST, LIVE_H264, Doorman, Group, hashed, media_server
from clips import H264, ffmpeg, make_clip
from live import until
from web_camera import web_camera

pytestmark = pytest.mark.xdist_group("camera_links")

ALL_MARKS = "s3cret@#:word"
TYPED = {
    "marks": "s3cret@#word",
    "slash": "s3cret/wo?rd",
    "space": "s3cret 100% wörd",
    "percent": "s3cret%41",
}
WORKING = [
    *["tcp", "udp", "hevc", "reordered", "rtp_jpeg", "sound", "hls", "hls_b_frames", "mjpeg"],
    *["rtsp_digest", "escaped", "by_options", "by_file", "http_basic", "http_digest", *TYPED],
    *["rtsps", "rtsps_any", "https", "https_any", "colon_basic", "colon_digest"],
]
TROUBLED = {
    "wrong": ("unauthorized", "refuses the user or the password"),
    "colon_wrong": ("unauthorized", "refuses the user or the password"),
    "http_wrong": ("unauthorized", "refuses the user or the password"),
    "nameless": ("unauthorized", "asks for a user and a password"),
    "no_path": ("down", "has no stream at that path"),
    "page": ("down", "does not answer with MJPEG or HLS"),
    "recording": ("down", "a recording, not a live stream"),
    "names_a_file": ("down", HOST),
    "rtsps_untrusted": ("down", "is not trusted"),
    "https_untrusted": ("down", "is not trusted"),
    "https_number": ("down", "since the host has no name"),
    "https_misnamed": ("down", "is not trusted"),
}


def make_certificate(folder, name, names):
    openssl = DEPS / "libs/bin/openssl"
    files = folder / f"{name}.pem", folder / f"{name}.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={names}"]
    command = [openssl, *request.split(), *subject, "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


def make_clips(folder):
    plain = make_clip(folder / "plain.mp4", LIVE_H264)
    outputs = {
        "hevc.mp4": "-c:v libx265 -preset ultrafast -x265-params keyint=10:log-level=none",
        "reordered.mp4": f"{H264} -g 10 -x264-params b-adapt=0:bframes=3",
        "jpeg.avi": "-c:v mjpeg -huffman default -force_duplicated_matrix 1 -pix_fmt yuvj420p",
        "sound.mkv": "-map 1 -map 0 -c:v copy -c:a pcm_mulaw -ar 8000 -t 3",
        "whole.ts": "-map 0 -c copy",
        "%02d.jpg": "-frames:v 10",
    }
    command = ["-i", plain, "-f", "lavfi", "-i", "sine=d=3"]
    for name, options in outputs.items():
        command += ["-an"] * (name != "sound.mkv") + [*options.split(), folder / name]
    ffmpeg(*command)
    return [path.read_bytes() for path in sorted(folder.glob("*.jpg"))]


def playlist(*segments):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:3", "#EXT-X-MEDIA-SEQUENCE:0"]
    return "\n".join(lines + [f"#EXTINF:3,\n{each}" for each in segments] + [""]).encode()


@pytest.fixture(scope="module")
def site(module_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cameras")
    pictures = make_clips(folder)
    own = make_certificate(folder, "camera", f"IP:{HOST},DNS:localhost")
    other = make_certificate(folder, "other", "DNS:other.test")
    (folder / "password").write_text(TYPED["marks"] + "\n")
    users = {name: hashed(password) for name, password in TYPED.items()}
    with ExitStack() as stack:
        media = stack.enter_context(media_server(folder, users=users, udp=True, hls=True))
        strict = stack.enter_context(
            media_server(
                folder, users={"me": "s3cret@#"}, certificate=own, rtspAuthMethods=["digest"]
            )
        )
        basic, digest = (
            stack.enter_context(Doorman(media.port, scheme, "me", ALL_MARKS))
            for scheme in ("basic", "digest")
        )
        web = stack.enter_context(web_camera(pictures, dict.fromkeys("abc", ALL_MARKS)))
        secure = stack.enter_context(web_camera(pictures, certificate=own))
        misnamed = stack.enter_context(web_camera(pictures, certificate=other))
        clips = {"plain": "plain.mp4", "locked": "plain.mp4", "hevc": "hevc.mp4"}
        clips |= {"reordered": "reordered.mp4", "jpeg": "jpeg.avi", "sound": "sound.mkv"}
        media.publish(**{path: folder / name for path, name in clips.items()})
        strict.publish(plain=folder / "plain.mp4", locked=folder / "plain.mp4")
        whole = (folder / "whole.ts").read_bytes()
        web.files = {"/page": b"<html>Welcome</html>", "/whole.ts": whole}
        web.files["/file.m3u8"] = playlist(f"file://{folder}/whole.ts")
        web.files["/frozen.m3u8"] = playlist("whole.ts")
        web.files["/foreign.m3u8"] = playlist(secure.url("whole.ts"))
        secure.files = {"/whole.ts": whole}
        rtsps = f"rtsps://{HOST}:{strict.tls_port}/plain"
        locked = media.url("locked")
        cameras = {
            "tcp": media.url("plain"),
            "udp": {"url": media.url("plain"), "transport": "udp"},
            "hevc": media.url("hevc"),
            "reordered": media.url("reordered"),
            "rtp_jpeg": media.url("jpeg"),
            "sound": media.url("sound"),
            "hls": f"http://{HOST}:{media.hls_port}/plain/index.m3u8",
            "hls_b_frames": f"http://{HOST}:{media.hls_port}/reordered/index.m3u8",
            "mjpeg": web.url("open"),
            **{name: media.url("locked", f"{name}:{word}") for name, word in TYPED.items()},
            "rtsp_digest": strict.url("locked", "me:s3cret@#"),
            "colon_basic": basic.url("plain", f"me:{ALL_MARKS}"),
            "colon_digest": digest.url("plain", f"me:{ALL_MARKS}"),
            "colon_wrong": digest.url("plain", f"me:{ALL_MARKS}:"),
            "escaped": media.url("locked", "marks:s3cret%40%23word"),
            "by_options": {"url": locked, "user": "slash", "password": TYPED["slash"]},
            "by_file": {"url": locked, "user": "marks", "password_file": folder / "password"},
            "http_basic": web.url("basic/a", f"a:{ALL_MARKS}"),
            "http_digest": web.url("digest/b", f"b:{ALL_MARKS}"),
            "rtsps": {"url": rtsps, "ca_file": own[0]},
            "rtsps_any": {"url": rtsps, "verify": "false"},
            "https": {"url": secure.url("open", host="localhost"), "ca_file": own[0]},
            "https_any": {"url": secure.url("open"), "verify": "false"},
            "wrong": media.url("locked", "marks:s3cret@wrong"),
            "http_wrong": web.url("digest/c", "c:s3cret#wrong"),
            "nameless": locked,
            "no_path": media.url("nothing?token=s3cret"),
            "page": web.url("page"),
            "recording": web.url("whole.ts"),
            "names_a_file": {"url": web.url("file.m3u8"), "timeout": "1 second"},
            "rtsps_untrusted": rtsps.replace(HOST, "localhost"),
            "https_number": secure.url("open"),
            "https_untrusted": secure.url("open", host="localhost"),
            "https_misnamed": {"url": misnamed.url("open", host="localhost"), "ca_file": other[0]},
            "frozen": {"url": web.url("frozen.m3u8"), "timeout": "1 second"},
            "foreign_segment": {"url": web.url("foreign.m3u8"), "timeout": "1 second"},
        }
        site = SimpleNamespace(web=web, secure=secure, server=module_server, began=time.monotonic())
        site.group = Group(module_server, "site", cameras)
        yield site
        module_server.rows("DROP SOURCE site")


@pytest.mark.parametrize("camera", WORKING)
def test_it_sees_the_walker(site, camera):
    site.group.await_rows(camera, "AND label = 'red' AND abs(box.y - 40) < 4")
    status = site.group.status(camera)
    assert (status["width"], status["height"], status["live"]) == (320, 240, True)


@pytest.mark.parametrize("camera", ["tcp", "udp", "hevc", "reordered", "hls", "hls_b_frames"])
def test_frames_are_spaced_by_their_stamps(site, camera):
    def has_an_even_second():
        times = site.group.select("seconds", "_frames", camera, "ORDER BY frame")
        marks = "".join("xe"[abs(b - a - 0.1) < 0.0021] for (a,), (b,) in pairwise(times))
        return "e" * 10 in marks or time.sleep(0.1)

    until(has_an_even_second)


@pytest.mark.parametrize("camera", TROUBLED)
def test_it_says_what_is_wrong(site, camera):
    state, text = TROUBLED[camera]
    assert site.group.await_trouble(camera, text)["state"] == state
    site.group.await_rows(camera, f"AND reason = '{state}' AND end_ts ISNULL", "_gaps", 1)
    assert site.group.select("frame", "_frames", camera) == []


def test_a_wrong_password_is_tried_slowly(site):
    site.group.await_trouble("http_wrong", "refuses")
    until(lambda: site.web.requests["/page"] >= 4)
    assert 1 <= site.web.refusals["c"] <= 1 + (time.monotonic() - site.began) // 45


def test_a_playlist_that_stands_still_is_played_once(site):
    until(lambda: site.web.requests["/frozen.m3u8"] >= 3)
    site.group.await_rows("frozen", "AND reason IN ('stalled', 'down')", "_gaps", 1)
    site.group.await_rows("frozen", suffix="_frames")
    assert site.group.status("frozen")["frames"] <= 30


def test_the_certificate_of_a_segment_is_checked_too(site):
    until(lambda: site.web.requests["/foreign.m3u8"] >= 2)
    assert site.secure.requests["/whole.ts"] == 0


def test_no_password_shows_and_ffmpeg_is_silent(site):
    server = site.server
    listings = "SHOW CAMERAS; SHOW SOURCES; FROM site_gaps; FROM site_frames; FROM site LIMIT 99"
    for text in [server.sql(listings).text, server.get("/v1/health").text, server.log]:
        assert "s3cret" not in text
    columns = {name for name, *_ in server.rows("DESCRIBE FROM site")}
    assert not columns & {"user", "password", "password_file", "url", "transport"}
    assert not re.search(r"\[\w+ @ 0x", server.log)
    site.group.check_history()
