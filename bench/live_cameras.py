"""How many live 720p cameras two cores hold, for Sightline and for the Python peer.

Each camera plays the same minute from its own phase, so any minute of it has the same crossings. A
number of cameras is held if their counts in one minute are within 5% of the reference, camera by
camera, and none has fallen behind.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import live_clips
import live_rig
import peer
from dataset import add_data_option
from harness import Harness, csv_rows, sql_string
from live_clips import FPS, LINES, LOOP_SECONDS, PHASES
from live_rig import CORES, Cameras, Process, cpu_seconds, resident_mb, zones_sql
from results import Verdict, markdown_table, verdict_table
from scoring import Tracks
from tune_peer import SETTINGS_FILE

TOLERANCE = 0.05
MOST_SECONDS_BEHIND = 3.0
PROBE_CAMERAS = PHASES
PROBE_SECONDS = LOOP_SECONDS / PHASES * 2  # in which those cameras play each moment twice
SETTLING_SECONDS = 16
SEARCH_STEP = 1.2
SPARE_TRIES = 3  # while no number has been held
DOZING_GAIN = 1.6  # about so many more fit, once still cameras decode only their key frames


@dataclass(frozen=True)
class Trial:
    cameras: int
    cores: float  # that the program used
    feeder_cores: float
    megabytes: float
    error: float = 1.0
    seconds_behind: float = 0.0
    shedding: str = ""

    @property
    def held(self) -> bool:
        return self.error <= TOLERANCE and self.seconds_behind <= MOST_SECONDS_BEHIND

    def row(self, program: str) -> dict[str, Any]:
        return {
            "Program": program,
            "Cameras": self.cameras,
            "Held": self.held,
            "Count error, %": 100 * self.error,
            "Most behind, s": self.seconds_behind,
            "Cores": f"{self.cores:.2f}",
            "MediaMTX and ffmpeg, cores": f"{self.feeder_cores:.2f}",
            "MB": round(self.megabytes),
            "Shedding at the end": self.shedding,
        }


def count_error(counts: Sequence[int], reference: float) -> float:
    return float(np.mean([abs(count - reference) for count in counts])) / reference


def crossing_frames(harness: Harness, cameras: Sequence[Tracks]) -> list[list[int]]:
    """Of the peer's tracks. They go by Sightline's rule too, whose cost the peer is spared."""
    rows = [np.column_stack([np.full(len(each), n), each]) for n, each in enumerate(cameras)]
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        np.savetxt(
            file.name, np.concatenate(rows), "%.2f", ",", header="c,f,id,x,y,w,h", comments=""
        )
        run = harness.query_once(
            f"""{zones_sql(LINES)} SELECT camera, round(ts * {FPS})::INT AS frame FROM crossings((
                SELECT c::INT::TEXT AS camera, f / {FPS} AS ts, id::INT AS track_id,
                       'person' AS label, {{x: x, y: y, w: w, h: h}} AS box
                FROM {sql_string(file.name)}))"""
        )
    found = csv_rows(run)
    return [
        [int(row["frame"]) for row in found if row["camera"] == str(n)] for n in range(len(cameras))
    ]


def exact_count(harness: Harness, clip: Path) -> int:
    run = harness.query_once(
        f"""{zones_sql(LINES)} SELECT count(*) AS n
        FROM crossings(detect({sql_string(clip)}, accuracy := 'exact')) WHERE label = 'person'"""
    )
    return int(csv_rows(run)[0]["n"])


def choose_peer_settings(harness: Harness, clip: Path, exact: int) -> dict[str, Any]:
    """The longest stride, with any of its tuned trackers, whose counts are close enough to those of
    `exact` or to its own on every frame. A camera may start at any frame of the stride."""
    tuned = [peer.Settings(**each) for each in json.loads(SETTINGS_FILE.read_text())]
    least = min(each.min_score for each in tuned)
    looks = list(peer.candidates(peer.open_video(str(clip)), str(harness.data.model), 1, least))

    def counts(settings: peer.Settings) -> list[int]:
        starts = range(settings.stride)
        runs = [
            peer.track(looks[at :: settings.stride], peer.make_tracker(settings, FPS), settings)
            for at in starts
        ]
        filled = [peer.fill_gaps(run, settings, FPS) for run in runs]
        return list(map(len, crossing_frames(harness, filled))) if any(map(len, filled)) else [0]

    own = counts(tuned[1])[0]
    tried = []
    for stride in (12, 8, 6, 5, 4, 3, 2, 1):
        for settings in (replace(each, stride=stride) for each in tuned[1:]):
            found = counts(settings)
            tried += [(count_error(found, each), each, settings) for each in (exact, own)]
        error, reference, settings = min(tried, key=lambda each: each[0])
        if error <= TOLERANCE:
            break
    return {"own": own, "reference": reference, "settings": asdict(settings)}


def references(harness: Harness) -> dict[str, Any]:
    """The peer's are kept with the clip."""
    clip = live_clips.mostly_still(harness)
    exact = exact_count(harness, clip)
    kept = clip.with_name(f"peer-{exact}.json")
    if not kept.exists():
        kept.write_text(json.dumps(choose_peer_settings(harness, clip, exact)))
    return {"exact": exact, **json.loads(kept.read_text())}


class Contest:
    def __init__(self, harness: Harness, cameras: Cameras) -> None:
        self.harness, self.cameras = harness, cameras
        self.known = references(harness)
        clips = [live_clips.phase(harness, number) for number in range(PHASES)]
        self.urls = []
        for number, clip in enumerate(clips):
            self.urls.append(cameras.publish(f"phase{number}", clip))
            time.sleep(live_clips.KEY_FRAME_SECONDS / PHASES / 2)  # nor are key frames in step

    def _urls(self, count: int) -> list[str]:
        return [self.urls[n * 4 % PHASES] for n in range(count)]

    def _watch(self, processes: list[Process], count: int, seconds: float) -> Trial:
        before = cpu_seconds(processes), cpu_seconds(self.cameras.processes)
        time.sleep(seconds)
        own, feeders = cpu_seconds(processes), cpu_seconds(self.cameras.processes)
        cores = (own - before[0]) / seconds, (feeders - before[1]) / seconds
        return Trial(count, *cores, resident_mb(processes))

    def ours(self, count: int, seconds: float) -> Trial:
        with live_rig.serving(self.harness) as server:
            server.rows(zones_sql(LINES))
            server.add_cameras("site", self._urls(count))
            server.rows(
                "CREATE MATERIALIZED VIEW passes AS FROM crossings(site) WHERE label = 'person'"
            )
            time.sleep(SETTLING_SECONDS)
            start = time.time()
            trial = self._watch([server.process], count, seconds)
            if seconds < LOOP_SECONDS:
                return trial
            states = server.rows("SELECT *, epoch(last_ts) AS last FROM cameras()")
            behind = time.time() - min(each["last"] or 0 for each in states)
            time.sleep(MOST_SECONDS_BEHIND)
            found = server.rows(
                f"FROM passes WHERE epoch(ts) >= {start} AND epoch(ts) < {start + LOOP_SECONDS}"
            )
        counts = Counter(row["camera"] for row in found)
        levels = Counter(each["shedding"] for each in states)
        return replace(
            trial,
            error=count_error([counts[each["camera"]] for each in states], self.known["exact"]),
            seconds_behind=behind,
            shedding=", ".join(f"{name}: {n}" for name, n in levels.most_common()),
        )

    def peer(self, count: int, seconds: float) -> Trial:
        """In a process for each core, so that Python's lock does not stand in its way."""
        script = Path(__file__).with_name("live_peer.py")
        given: list[str | Path] = [self.harness.data.model, json.dumps(self.known["settings"])]
        with tempfile.TemporaryDirectory() as top, ExitStack() as stack:
            processes = []
            for core in range(min(CORES, count)):
                Path(top, str(core)).mkdir()
                urls = self._urls(count)[core::CORES]
                command = [sys.executable, script, *given, Path(top, str(core)), *urls]
                processes.append(
                    stack.enter_context(
                        live_rig.running(
                            live_rig.on_two_cores(command),
                            stdout=subprocess.PIPE,
                            stderr=subprocess.DEVNULL,
                        )
                    )
                )
            for process in processes:
                assert process.stdout
                process.stdout.readline()
            time.sleep(SETTLING_SECONDS / 2)
            trial = self._watch(processes, count, seconds)
            if seconds < LOOP_SECONDS:
                return trial
            time.sleep(MOST_SECONDS_BEHIND)
            for process in processes:
                process.terminate()
            for process in processes:
                process.wait()
            saved = [dict(np.load(path)) for path in Path(top).glob("*/*.npz")]
        return self._judge_peer(trial, saved)

    def _judge_peer(self, trial: Trial, saved: list[dict[str, Any]]) -> Trial:
        if len(saved) < trial.cameras or not all(len(each["looked"]) for each in saved):
            return trial
        counts, behind = [], 0.0
        crossings = crossing_frames(self.harness, [each["tracks"] for each in saved])
        for each, frames in zip(saved, crossings, strict=True):
            numbers, times = each["looked"].T
            end = numbers[-1] - MOST_SECONDS_BEHIND * FPS
            counts.append(sum(end - LOOP_SECONDS * FPS <= frame < end for frame in frames))
            delays = times - numbers / FPS
            behind = max(behind, float(delays[-1] - delays.min()))
        error = count_error(counts, self.known["reference"])
        return replace(trial, error=error, seconds_behind=behind)


def search(run: Callable[[int, float], Trial], first: int, tries: int) -> list[Trial]:
    """Steps up from a number that is held and down from one that is not, then halves the rest."""
    trials: list[Trial] = []
    count = first
    while count > 0 and all(each.cameras != count for each in trials):
        trials.append(run(count, LOOP_SECONDS))
        print(f"  {trials[-1]}", file=sys.stderr)
        low = most_held(trials)
        if len(trials) >= (tries if low else tries + SPARE_TRIES):
            break
        high = min((each.cameras for each in trials if not each.held), default=0)
        if low and high:
            count = (low + high) // 2
        else:
            count = round(low * SEARCH_STEP + 0.5) if low else int(high / SEARCH_STEP)
    return trials


def most_held(trials: Sequence[Trial]) -> int:
    return max((each.cameras for each in trials if each.held), default=0)


def fitting(probe: Trial) -> int:
    """How many would fill the cores, at that cost for each."""
    shared = len(os.sched_getaffinity(0)) <= CORES
    return int(probe.cameras * (CORES - probe.feeder_cores * shared) / probe.cores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--ours", type=int, metavar="N", help="start there, not at a prediction")
    parser.add_argument("--peer", type=int, metavar="N", help="the same; 0 leaves the peer out")
    parser.add_argument("--tries", type=int, default=2, help="for each program, of 80 s each")
    arguments = parser.parse_args()
    harness = Harness.of_environment(arguments.data.checked())
    with live_rig.cameras(harness) as cameras:
        contest = Contest(harness, cameras)
        ours, peers = arguments.ours, arguments.peer
        if ours is None:
            unshed = fitting(contest.ours(PROBE_CAMERAS, PROBE_SECONDS))
            print(f"About {unshed} cameras fit with nothing shed.\n")
            ours = round(DOZING_GAIN * unshed)
        if peers is None:
            peers = fitting(contest.peer(CORES * 2, PROBE_SECONDS))
        our_trials = search(contest.ours, ours, arguments.tries)
        peer_trials = search(contest.peer, peers, arguments.tries)

    held, peer_held = most_held(our_trials), most_held(peer_trials)
    verdicts = [Verdict("Live 720p cameras on two cores", "16", str(held), held >= 16)]
    if peer_held:
        measured = f"{held / peer_held:.1f}x its {peer_held}"
        verdicts.append(Verdict("Against the peer", "5x", measured, held >= 5 * peer_held))
    known = contest.known
    name = f"Peer, 1 frame in {known['settings']['stride']}"
    rows = [each.row("Sightline") for each in our_trials] + [each.row(name) for each in peer_trials]
    counts = (
        f"Crossings in a camera's minute: {known['exact']} by `exact`, and {known['own']} by the "
        f"peer on every frame. The peer is held to {known['reference']}."
    )
    print(verdict_table(verdicts), markdown_table(rows), counts, sep="\n\n")


if __name__ == "__main__":
    main()
