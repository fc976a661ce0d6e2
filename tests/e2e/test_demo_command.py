"""sightline demo."""

import socket

import pytest

from live import until
from serving import serving
from test_recording import runner_clip


@pytest.fixture
def offline(tmp_path):
    """Downloads go to a proxy on loopback that refuses them, and temporary files to one folder."""
    (tmp_path / "tmp").mkdir()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield {"https_proxy": proxy, "no_proxy": None, "NO_PROXY": None, "TMPDIR": tmp_path / "tmp"}


def test_it_counts_and_alerts_on_a_folder_of_videos_and_leaves_nothing(sightline, offline):
    for name in ("it's north.mp4", "south.mkv"):
        runner_clip(sightline.folder / "videos" / name, fps=10, frames=32)
    flags = ["--video", "videos", "--model", sightline.env["SIGHTLINE_MODEL"]]
    env = offline | {"SIGHTLINE_MODEL": None}
    with serving(sightline, *flags, command="demo", env=env) as server:
        assert b"<html" in server.get("/").body
        until(lambda: len(server.rows("SELECT DISTINCT camera FROM middle")) == 2)
        until(lambda: server.get("/v1/alerts").json["alerts"])
        placed = "SELECT camera FROM cameras() WHERE longitude IS NOT NULL ORDER BY ALL"
        assert server.rows(placed) == [("it's north",), ("south",)]
        # It gets the demo's model, as the default one cannot be fetched.
        server.rows("CREATE SOURCE added FROM 'videos/south.mkv' WITH (loop = true)")
    assert not list(offline["TMPDIR"].iterdir())


@pytest.mark.unsanitized
def test_the_samples_in_the_cache_are_played(sightline, offline, shared):
    (sightline.cache / "samples").mkdir()
    for name in ("vtest.avi", "one-by-one.mp4"):
        (sightline.cache / "samples" / name).symlink_to(shared(f"video/{name}"))
    model = shared("models/yolox_nano.onnx")
    with serving(sightline, "--model", model, command="demo", env=offline) as server:
        until(lambda: len(server.rows("SELECT DISTINCT camera FROM site_frames")) == 2)
        until(lambda: server.rows("FROM junction"))
        assert (
            "University of Reading" in server.log and "warning" not in server.log.split("Open")[0]
        )


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("arguments", "words"),
    [((), "no sample could be fetched"), (("--video", "x"), "no video at x")],
)
def test_with_no_video_it_says_what_to_give(sightline, offline, arguments, words):
    result = sightline.run("demo", "--listen", "127.0.0.1:0", *arguments, env=offline)
    assert result.status == 1 and words in result.stderr and "--video PATH" in result.stderr
    assert not list(offline["TMPDIR"].iterdir())
