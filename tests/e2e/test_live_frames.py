"""What live cameras see: their latest frames over HTTP, look-ahead and attributes."""

import base64

import numpy as np
import pytest

from camera_rig import LIVE_H264
from clips import H264, WALKER, Thing, ffmpeg, make_clip
from live import until

pytestmark = pytest.mark.xdist_group("live_frames")
PATIENT = "loop = true, latency = '30 seconds'"
REORDERED = f"{H264} -g 10 -x264-params b-adapt=0:bframes=2"


@pytest.fixture(scope="module")
def site(module_server, module_sightline):
    folder = module_sightline.folder
    things = (WALKER, Thing("blue", 240, 150))
    make_clip(folder / "plain.mp4", LIVE_H264, things, frames=50)
    make_clip(folder / "reordered.mp4", REORDERED, things, frames=50)
    module_server.rows(f"""
        CREATE SOURCE instant FROM 'plain.mp4' WITH ({PATIENT}, look_ahead = 0);
        CREATE SOURCE held FROM 'reordered.mp4'
          WITH ({PATIENT}, look_ahead = '1 second', attributes = ['color']);
        CREATE SOURCE stored FROM 'plain.mp4'""")
    return module_server


def pixels_of(frame, width):
    jpeg = base64.b64decode(frame["image"])
    raw = ffmpeg("-f", "mjpeg", "-i", "-", "-f", "rawvideo", "-pix_fmt", "rgb24", "-", stdin=jpeg)
    return np.frombuffer(raw, np.uint8).reshape(width * 3 // 4, width, 3)


def walker_in(frame):
    return next((each for each in frame["objects"] if each["label"] == "red"), None)


def frame_with_a_trail(server, camera, width):
    found = []

    def has_come():
        reply = server.get(f"/v1/cameras/{camera}/frame?width={width}")
        assert reply.status in (200, 503), reply.text
        found.append(reply.json)
        walker = reply.status == 200 and walker_in(reply.json)
        return walker and len(walker["trail"]) > 5 and 60 < walker["box"]["x"] < 180

    until(has_come)
    return found[-1]


@pytest.mark.parametrize(("camera", "width"), [("instant", 160), ("held", 4000)])
def test_the_boxes_match_the_picture_and_the_stored_rows(site, camera, width):
    frame = frame_with_a_trail(site, camera, width)
    assert (frame["camera"], frame["width"], frame["height"]) == (camera, 320, 240)
    pixels = pixels_of(frame, min(width, 320)).astype(int)
    columns = np.flatnonzero((pixels[:, :, 0] - pixels[:, :, 1] > 150).any(axis=0))
    walker = walker_in(frame)
    box, trail = walker["box"], walker["trail"]
    assert abs(columns[0] * 320 / pixels.shape[1] - box["x"]) < 12
    assert trail[-1] == pytest.approx([box["x"] + box["w"] / 2, box["y"] + box["h"]], abs=0.2)
    assert trail[0][0] < trail[-1][0] - 20

    query = f"""SELECT ts::TEXT, track_id, box.x FROM {camera}
                WHERE frame = {frame["frame"]} AND label = 'red'"""
    until(lambda: site.rows(query))
    ts, track_id, x = site.rows(query)[0]
    assert (ts, track_id, x) == (frame["ts"], walker["track_id"], pytest.approx(box["x"], abs=0.1))


def test_attributes_come_with_the_first_row(site):
    query = "SELECT DISTINCT label, color FROM held ORDER BY ALL"
    until(lambda: len(site.rows(query)) >= 2)
    assert list(map(tuple, site.rows(query))) == [("blue", "blue"), ("red", "red")]


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("nowhere/frame", 404, "no camera 'nowhere'"),
        ("stored/frame", 503, "reads files"),
        ("instant/frame?width=0", 400, "width"),
        ("instant/frame?width=wide", 400, "width"),
    ],
)
def test_a_frame_that_cannot_be_given_says_why(site, path, status, message):
    reply = site.get(f"/v1/cameras/{path}")
    assert (reply.status, message in reply.error["message"]) == (status, True), reply.text
