"""The clips that the live cameras play, made from PETS09-S2L1 and kept in build/bench."""

import hashlib
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from harness import Harness
from line_truth import Line
from measure import BenchError
from walkers import Footage, Picture, Walker

WIDTH, HEIGHT, FPS = 1280, 720, 15
KEY_FRAME_SECONDS = 2
NOISE = 6  # the strength of FFmpeg's noise filter
BIT_RATE = "1500k"

LOOP_SECONDS = 60
EPISODE_SECONDS = 4
# By the second at which it starts, each at another distance from a key frame: each person's height
# and place, in pixels.
EPISODES = {
    6.3: [(200, (560, 520)), (110, (900, 250))],
    25.0: [(170, (420, 470)), (130, (930, 400)), (100, (560, 210))],
    45.7: [(150, (330, 330)), (180, (820, 560)), (120, (880, 230))],
}
PHASES = 15
LINES = [Line(x, 0, x, HEIGHT) for x in range(80, WIDTH, 80)]
BUSY_SECONDS = 20


def _encoder(fps: int) -> list[str]:
    """As a camera's: a constant bit rate, no B-frames, and parameter sets with each key frame."""
    return (
        f"-c:v libx264 -preset veryfast -profile:v main -pix_fmt yuv420p -threads 1 -b:v {BIT_RATE}"
        f" -maxrate {BIT_RATE} -bufsize {BIT_RATE} -x264-params keyint={KEY_FRAME_SECONDS * fps}"
        ":scenecut=0:bframes=0:ref=1:mbtree=0:stitchable=1:repeat-headers=1"
    ).split()


def _kept(harness: Harness, name: str, make: Callable[[Path], object]) -> Path:
    sources = [Path(__file__), Path(__file__).with_name("walkers.py")]
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
    path = harness.folder / f"live-{version}" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        draft = path.with_name(f"draft-{name}")
        make(draft)
        draft.rename(path)
    return path


def _pictures(footage: Footage) -> Iterator[Picture]:
    width = footage.background.shape[1]
    widescreen = footage.background[: width * HEIGHT // WIDTH]
    scene = cv2.resize(widescreen, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    walks = iter(footage.walks(EPISODE_SECONDS, sum(map(len, EPISODES.values()))))
    walkers = [
        (start, Walker(next(walks), height, place))
        for start, people in EPISODES.items()
        for height, place in people
    ]
    for frame in range(LOOP_SECONDS * FPS):
        picture = scene.copy()
        for start, walker in walkers:
            if 0 <= frame / FPS - start < EPISODE_SECONDS:
                walker.draw(picture, frame / FPS - start)
        yield picture


def mostly_still(harness: Harness) -> Path:
    """A minute in which people walk through for a fifth of the time."""

    def make(path: Path) -> None:
        source = f"-f rawvideo -pix_fmt yuv420p -s {WIDTH}x{HEIGHT} -r {FPS} -i -"
        sensor = f"-vf noise=alls={NOISE}:allf=t"
        command = harness.ffmpeg_command(*f"{source} {sensor}".split(), *_encoder(FPS), path)
        with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
            assert encoder.stdin
            for picture in _pictures(Footage(harness.data)):
                encoder.stdin.write(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420).tobytes())
        if encoder.returncode != 0:
            raise BenchError(f"{harness.ffmpeg} cannot encode with libx264")

    return _kept(harness, "still.mp4", make)


def phase(harness: Harness, number: int) -> Path:
    """That minute, begun at a later key frame."""
    whole = mostly_still(harness)
    start = number * LOOP_SECONDS // PHASES

    def make(path: Path) -> None:
        twice = ["-stream_loop", "1", "-i", str(whole), "-ss", str(start)]
        harness.run_ffmpeg(*twice, "-frames:v", str(LOOP_SECONDS * FPS), "-c", "copy", path)

    return _kept(harness, f"phase{number}.mp4", make)


def busy(harness: Harness) -> Path:
    """The crowd of PETS09-S2L1 at 720p, with no still moment."""
    shape = f"crop=iw:iw*9/16:0:0,scale={WIDTH}:{HEIGHT},fps={FPS},noise=alls={NOISE}:allf=t"
    options = ["-t", str(BUSY_SECONDS), "-vf", shape, *_encoder(FPS)]
    return _kept(
        harness,
        "busy.mp4",
        lambda path: harness.run_ffmpeg("-i", harness.data.pets_video, *options, path),
    )


def pets(harness: Harness, fps: int) -> Path:
    """PETS09-S2L1 frame for frame, as a camera would send it."""
    source = harness.data.pets_video
    return _kept(
        harness, "pets.mp4", lambda path: harness.run_ffmpeg("-i", source, *_encoder(fps), path)
    )
