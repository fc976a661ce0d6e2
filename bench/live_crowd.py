"""A live camera that plays PETS09-S2L1, whose crossings are timed from the sending of their frames
to a subscriber."""

import bisect
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

import live_clips
from dataset import PETS, SEQUENCE_FPS
from harness import sql_string
from line_truth import Crossing, random_lines
from live_rig import Cameras, Relay, Server, wait_for
from measure import BenchError

WIDTH, HEIGHT, FRAMES, FPS = 768, 576, 795, SEQUENCE_FPS[PETS]
LINES = random_lines(1, 20, WIDTH, HEIGHT)  # those of scene_crossings.py


@dataclass(frozen=True)
class Heard:
    crossing: Crossing
    sent: float  # by this machine's clock
    delay: float


class Crowd:
    def __init__(self, cameras: Cameras) -> None:
        self.relay = Relay(cameras)
        clip = live_clips.pets(cameras.harness, FPS)
        self.url = cameras.publish("crowd", clip, self.relay.port)
        self.events: dict[tuple[str, str], list[tuple[float, dict[str, Any]]]] = {}

    def add_source(self, server: Server, source: str, options: str) -> None:
        server.rows(f"CREATE SOURCE {source} FROM {sql_string(self.url)} WITH ({options})")

    def follow(self, server: Server, source: str, crossing_options: str, goals: str = "") -> None:
        view = f"passes{len(self.events)}"
        server.rows(
            f"""CREATE MATERIALIZED VIEW {view} {goals} AS
            SELECT zone, direction, epoch_us(ts) AS time_us
            FROM crossings({source}{crossing_options}) WHERE label = 'person'"""
        )
        self.events[source, crossing_options] = server.subscribe(view)

    def await_frames(self, count: int) -> None:
        time.sleep(max(0, (count - len(self.relay.sent)) / FPS))
        wait_for("the clip to be sent", lambda: len(self.relay.sent) >= count)

    def places(self, server: Server, source: str) -> dict[int, int]:
        """By each frame's time stamp, how many frames were sent before it. A source starts at a key
        frame, so its own idea of the time need only be right to within a second."""
        rows = server.rows(f"SELECT epoch_us(ts) AS time_us FROM {source}_frames ORDER BY ts")
        if not rows:
            raise BenchError(f"{source} has no frames")
        first_us, spacing = rows[0]["time_us"], live_clips.KEY_FRAME_SECONDS * FPS
        key = spacing * round(bisect.bisect(self.relay.sent, first_us / 1e6) / spacing)
        return {r["time_us"]: key + round((r["time_us"] - first_us) * FPS / 1e6) for r in rows}

    def heard(self, server: Server, source: str, crossing_options: str) -> list[Heard]:
        events = list(self.events[source, crossing_options])
        time.sleep(1)
        places = self.places(server, source)
        found = []
        for came, row in events:
            place = places[row["time_us"]]
            crossing = Crossing(int(row["zone"][1:]), row["direction"], place / FPS)
            found.append(Heard(crossing, self.relay.sent[place], came - self.relay.sent[place]))
        return found


def percentile(heard: list[Heard], share: float) -> float:
    if not heard:
        raise BenchError("no crossing reached the subscriber")
    return float(np.percentile([each.delay for each in heard], share))


def delay_columns(heard: list[Heard]) -> dict[str, int]:
    shares = {"Median, ms": 50, "95%, ms": 95, "Most, ms": 100}
    delays = {name: round(1000 * percentile(heard, share)) for name, share in shares.items()}
    return {"Crossings": len(heard), **delays}
