"""Two servers watch the same cameras and take the same load, while the cameras, their media server
and one of the two are killed at random. Prints a Markdown table, and fails if a row is lost or
doubled, or if the server that is never killed grows. Linux only.

Usage: python3 bench/live_soak.py [--minutes 30] [--seed 1]
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import astuple, fields
from pathlib import Path

from dataset import add_data_option
from harness import Harness
from measure import BenchError
from soak_clients import BATCHES_PER_SECOND, CAMERAS, SENSORS, VIEWS, Load, deploy_file
from soak_processes import Restartable, Server, Usage, media_server, publisher

ENCODING = "-an -c:v libx264 -preset veryfast -pix_fmt yuv420p -g 10 -bf 0"
SECONDS_BETWEEN_KILLS = 12  # on average
MOST_SECONDS_DOWN = 4
# The first part of a run is left out of the early figures, while retention and caches fill.
WARM_UP = 1 / 3
# Memory is judged only in a run whose early part comes after the first checkpoints.
SECONDS_TO_LEVEL = 300
# By what is measured: its title, and by how much the late median may be over the early one.
MEASURES: dict[str, tuple[str, Callable[[float], float] | None]] = {
    "memory_mb": ("Resident memory, MB", lambda early: early * 0.05),
    "threads": ("Threads", lambda _: 2),
    "descriptors": ("Descriptors", lambda _: 2),
    "database_mb": ("Database and log, MB", None),
    "recordings_mb": ("Recordings and clips, MB", None),
}

Samples = list[tuple[float, Usage]]


def make_clip(harness: Harness) -> Path:
    """People walk for eight seconds of thirty, so that the detector works and rests in turn."""
    clip = harness.folder / "soak.mp4"
    if not clip.exists():
        picture = "trim=duration=8,fps=5,scale=480:360,tpad=stop_mode=clone:stop_duration=22"
        encoding = ENCODING.split()
        draft = clip.with_name("draft-soak.mp4")
        harness.run_ffmpeg("-i", harness.data.pets_video, "-vf", picture, *encoding, draft)
        draft.rename(clip)
    return clip


def wreak_havoc(
    victims: list[Restartable], steady: Server, seconds: float, rng: random.Random
) -> Samples:
    """`victims` may name one several times, to have it killed more often."""
    began = time.monotonic()
    next_kill = rng.expovariate(1 / SECONDS_BETWEEN_KILLS)
    back_at = dict.fromkeys(victims, 0.0)
    samples: Samples = []
    while (now := time.monotonic() - began) < seconds or not all(v.runs for v in victims):
        for each in [steady, *back_at]:
            if isinstance(each, Server) and each.process and not each.runs:
                raise BenchError(f"the {each.name} server died:\n{each.log.read_text()[-2000:]}")
            if not each.runs and now >= back_at[each]:
                each.start()
        if next_kill <= now < seconds:
            victim = rng.choice(victims)
            victim.kills += victim.runs
            victim.kill()
            back_at[victim] = now + rng.uniform(0, MOST_SECONDS_DOWN)
            next_kill += rng.expovariate(1 / SECONDS_BETWEEN_KILLS)
        samples.append((now, steady.usage()))
        time.sleep(0.5)
    return samples


def growth_rows(samples: Samples, faults: list[str]) -> list[str]:
    warm = samples[int(len(samples) * WARM_UP) :]
    third = len(warm) // 3
    rows = [
        "| The server that is never killed | Early | Late | Slope, an hour |",
        "|---|--:|--:|--:|",
    ]
    for name, (title, allowance) in MEASURES.items():
        values = [float(getattr(usage, name)) for _, usage in warm]
        early, late = statistics.median(values[:third]), statistics.median(values[-third:])
        slope = statistics.linear_regression([at / 3600 for at, _ in warm], values).slope
        rows.append(f"| {title} | {early:.0f} | {late:.0f} | {slope:+.1f} |")
        is_level = name != "memory_mb" or warm[0][0] >= SECONDS_TO_LEVEL
        if not is_level:
            print("This run is too short for its memory to be judged.", file=sys.stderr)
        elif allowance and late - early > allowance(early):
            faults.append(f"{title}: grew from {early:.0f} to {late:.0f}")
    return rows


def count_rows(loads: list[Load], stop_seconds: list[float]) -> list[str]:
    figures: dict[str, Callable[[Load], object]] = {
        "Times killed": lambda load: load.server.kills,
        "Rows acknowledged": lambda load: sum(load.acknowledged.values()),
        "Batches that were stored, and sent again": lambda load: load.counts["repeats"],
        "Rows that subscribers got, once and in order": lambda load: sum(load.received.values()),
        "Subscribers' connections": lambda load: load.counts["connections"],
        "Other requests": lambda load: load.counts["requests"],
        "Rows of views compared with their queries": lambda load: sum(map(load.compared, VIEWS)),
        "Rows that the rule inserted": lambda load: load.counts["spikes"],
        "Rows that the sink wrote": lambda load: load.counts["delivered"],
        "Cameras' gaps": lambda load: load.counts["gaps"],
        "Alerts": lambda load: load.counts["alerts"],
        "Longest start, s": lambda load: f"{max(load.server.start_seconds):.1f}",
        "Stop on SIGTERM, s": lambda load: f"{stop_seconds[loads.index(load)]:.1f}",
        "Failed checks": lambda load: len(load.faults),
    }
    rows = ["| Server | Killed at random | Never killed |", "|---|--:|--:|"]
    for title, figure in figures.items():
        rows.append(f"| {title} | {' | '.join(str(figure(load)) for load in loads)} |")
    return rows


def write_samples(samples: Samples, path: Path) -> None:
    lines = [["seconds", *(field.name for field in fields(Usage))]]
    lines += [[f"{value:.1f}" for value in (at, *astuple(usage))] for at, usage in samples]
    path.write_text("".join(",".join(line) + "\n" for line in lines))


def soak(harness: Harness, folder: Path, minutes: float, batch_rows: int, seed: int) -> list[str]:
    """Prints the tables, and gives the faults."""
    clip = make_clip(harness)
    media, url = media_server(harness, folder)
    cameras = [publisher(harness, clip, f"{url}/{name}", folder) for name in CAMERAS]
    (folder / "site.sql").write_text(deploy_file(url))
    killed, steady = (
        Server(harness, name, folder / name, folder / "site.sql") for name in ("killed", "steady")
    )
    with ExitStack() as stack:
        for each in (media, killed, steady, *cameras):
            stack.callback(each.kill)
            each.start()
        loads = [Load(server, batch_rows, seed) for server in (killed, steady)]
        victims = [media, *cameras, *[killed] * 3]
        samples = wreak_havoc(victims, steady, minutes * 60, random.Random(seed))
        # A publisher that came back before its media server has failed by now.
        time.sleep(2)
        for camera in cameras:
            if not camera.runs:
                camera.start()
        for load in loads:
            load.finish()
        stop_seconds = [load.server.stop() for load in loads]
    write_samples(samples, harness.folder / "soak.csv")
    faults = [f"{load.server.name}: {fault}" for load in loads for fault in load.faults]
    share = samples[-1][1].cpu_seconds / samples[-1][0]
    rate = len(SENSORS) * BATCHES_PER_SECOND * batch_rows
    print(
        f"{minutes:g} minutes, seed {seed}: {len(CAMERAS)} cameras and up to {rate} rows/s. The "
        f"cameras were killed {sum(each.kills for each in cameras)} times, and their media server "
        f"{media.kills}. One server took {share:.0%} of a core."
    )
    print("", *count_rows(loads, stop_seconds), "", *growth_rows(samples, faults), sep="\n")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--batch-rows", type=int, default=25, help="in each request of a producer")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new one, for files and logs")
    options = parser.parse_args()
    if options.minutes < 1:
        parser.error("--minutes must be at least 1")
    harness = Harness.of_environment(options.data)
    with tempfile.TemporaryDirectory(dir=harness.folder) as temporary:
        folder = options.keep.resolve() if options.keep else Path(temporary)
        folder.mkdir(exist_ok=not options.keep)
        faults = soak(harness, folder, options.minutes, options.batch_rows, options.seed)
    if faults:
        sys.exit("\n".join(["The soak has failed:", *faults]))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"error: {error}")
