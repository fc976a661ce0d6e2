"""Live cameras and this machine: its devices, its clock and its name server, all played by
stand_ins.c."""

import mmap
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from camera_rig import HOST, LIVE_H264, PATIENT, Group
from clips import ffmpeg, make_clip
from live import until
from serving import serving

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux"),
    pytest.mark.xdist_group("camera_machine"),
]
ROWS = {"YUYV": 640, "NV12": 320}


@pytest.fixture(scope="module")
def machine(module_sightline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand_ins")
    compiler = shutil.which(os.environ.get("CC", "cc")) or pytest.skip("needs a C compiler")
    source, library = Path(__file__).with_name("stand_ins.c"), folder / "stand_ins.so"
    subprocess.run([compiler, "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    clip = make_clip(folder / "a.mp4", LIVE_H264)
    formats = {"MJPG": "-f mjpeg", "H264": "-f h264 -c copy"}
    formats |= {"YUYV": "-f rawvideo -pix_fmt yuyv422", "NV12": "-f rawvideo -pix_fmt nv12"}
    outputs = [[*how.split(), "-frames:v", 1, folder / name] for name, how in formats.items()]
    ffmpeg("-i", clip, *(word for output in outputs for word in output))
    for name, width in ROWS.items():
        rows = np.fromfile(folder / name, np.uint8).reshape(-1, width)
        np.pad(rows, [(0, 0), (0, 32)]).tofile(folder / name)
    (folder / "clock").write_bytes(bytes(8))
    sanitizer = os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    env = {"LD_PRELOAD": str(library), "STAND_INS": str(folder), "ASAN_OPTIONS": sanitizer}
    with (
        (folder / "clock").open("r+b") as file,
        mmap.mmap(file.fileno(), 8) as clock,
        serving(module_sightline, "--db", "site.db", env=env) as server,
    ):
        shift = lambda seconds: struct.pack_into("q", clock, 0, seconds)  # noqa: E731
        yield SimpleNamespace(server=server, folder=folder, clip=clip, set_clock_ahead=shift)


def test_a_device_gives_each_format_and_can_be_unplugged(machine):
    formats = ["any", "mjpeg", "h264", "yuyv", "nv12"]
    cameras = {each: {"url": "/dev/video9", "input_format": each} for each in formats}
    cameras["slow"] = {"url": "/dev/video9", "size": "320x240", "fps": 2}
    cameras["large"] = {"url": "/dev/video9", "size": "1920x1080"}
    group = Group(machine.server, "usb", cameras)
    walker = "AND label = 'red' AND abs(box.x - 20) < 4 AND abs(box.y + box.h - 100) < 4"
    for camera in [*formats, "slow"]:
        group.await_rows(camera, walker)
    assert group.select("max(seconds) / (count(*) - 1) > 0.24", "_frames", "slow") == [(True,)]
    group.await_trouble("large", "cannot give 1920x1080; it offers 320x240")

    (machine.folder / "unplugged").touch()
    assert group.await_trouble("any", "cannot open /dev/video9")["state"] == "down"
    (machine.folder / "unplugged").unlink()
    group.await_rows("any", "AND reason = 'down' AND end_ts NOTNULL", "_gaps", 1)
    group.check_history()
    machine.server.rows("DROP SOURCE usb")


def test_a_name_server_that_never_answers_holds_nothing_up(machine):
    cameras = {"missing": "rtsp://me:s3cret@missing.test/x", "slow": "rtsp://slow.test/x"}
    group = Group(machine.server, "named", cameras, "timeout = '1 hour'")
    group.await_trouble("missing", "cannot find the host missing.test")
    assert group.status("slow")["state"] == "connecting"
    machine.server.rows("DROP SOURCE named")


def test_time_follows_the_clock_ahead_but_never_back(machine):
    server = machine.server
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        cameras = {"gate": {"url": machine.clip, "loop": "true", "look_ahead": "1 second"}}
        cameras["dead"] = f"rtsp://{HOST}:{closed.getsockname()[1]}/x"
        group = Group(server, "site", cameras, PATIENT)
        server.rows("""
            CREATE TABLE alarms (camera VARCHAR, reason VARCHAR);
            CREATE RULE lost ON site_gaps
              WHEN NEW.end_ts IS NULL AND NEW.ts >= NEW.start_ts + INTERVAL 1 MINUTE
              COOLDOWN INTERVAL 1 DAY PER (camera, start_ts)
              DO INSERT INTO alarms VALUES (NEW.camera, NEW.reason)""")
        group.await_rows("gate")
        group.await_rows("dead", suffix="_gaps", count=1)

        machine.set_clock_ahead(3600)
        group.await_rows("gate", "AND seconds > 3600")
        assert ("clock", "this machine's clock was set ahead") in group.gaps("gate")
        until(lambda: ("dead", "down") in server.rows("FROM alarms"))

        machine.set_clock_ahead(0)
        until(lambda: "until it has caught up" in server.log)
        server.rows("ALTER SOURCE site RELOAD")
        ((last,),) = group.select("max(frame)", "_frames", "gate")
        group.await_rows("gate", f"AND frame > {last} AND seconds > 3600")
        group.check_history()
        server.rows("DROP SOURCE site CASCADE")
