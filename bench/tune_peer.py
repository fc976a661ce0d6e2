"""Finds the peer's best settings on PETS09-S2L1, and writes them to peer_settings.json.

The detector runs once. Then, for each stride and each library's ByteTrack, one setting at a time
takes the value with the best HOTA, until none improves it. It takes about half an hour.
"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import cv2

import peer
import scoring
from dataset import Dataset, add_data_option

SETTINGS_FILE = Path(__file__).with_name("peer_settings.json")
STRIDES = (1, 2, 3, 4, 5, 6, 8, 12)

MIN_SCORES = [0.05, 0.1, 0.2, 0.3, 0.4]
LOST_BUFFERS = [15, 30, 60, 120, 240]  # in thirtieths of a second
CHOICES: dict[str, dict[str, list[Any]]] = {
    "supervision": {
        "minimum_matching_threshold": [0.7, 0.8, 0.9, 0.95, 0.99],
        "track_activation_threshold": [0.25, 0.35, 0.45, 0.55, 0.65],
        "lost_track_buffer": LOST_BUFFERS,
        "minimum_consecutive_frames": [1, 2, 3],
    },
    "trackers": {
        "high_conf_det_threshold": [0.2, 0.3, 0.4, 0.5, 0.6, 0.7],
        "track_activation_threshold": [0.4, 0.5, 0.6, 0.7, 0.8],
        "iou": [["IoU"], ["BIoU", 0.3], ["BIoU", 0.6], ["BIoU", 1.0], ["BIoU", 2.0], ["DIoU"]],
        "minimum_iou_threshold": [-0.5, -0.25, 0.01, 0.1, 0.2, 0.3],  # DIoU goes below 0
        "lost_track_buffer": LOST_BUFFERS,
        "minimum_consecutive_frames": [1, 2, 3],
        "state_estimator_class": ["XYXYStateEstimator", "XCYCSRStateEstimator"],
    },
}


class Search:
    def __init__(self, data: Dataset) -> None:
        video = peer.open_video(str(data.pets_video))
        self.fps = video.get(cv2.CAP_PROP_FPS)
        self.looks = list(peer.candidates(video, str(data.model), 1, min(MIN_SCORES)))
        self.truth = scoring.read_mot(data.pets_truth)
        self.known: dict[str, float] = {}

    def hota(self, settings: peer.Settings) -> float:
        key = json.dumps(asdict(settings), sort_keys=True)
        if key not in self.known:
            tracker = peer.make_tracker(settings, self.fps)
            rows = peer.track(self.looks[:: settings.stride], tracker, settings)
            rows = peer.fill_gaps(rows, settings, self.fps)
            self.known[key] = scoring.score(self.truth, rows).hota
        return self.known[key]

    def climb(self, best: peer.Settings) -> peer.Settings:
        own = {"min_score": MIN_SCORES, "nms_overlap": [0.35, 0.45, 0.55, 0.65, 0.75]}
        if best.interpolate:
            own["max_gap_seconds"] = [0.0, 0.5, 1.0, 2.0, 4.0]
        while True:
            start = best
            for name, values in (CHOICES[best.library] | own).items():
                best = max([best, *(changed(best, name, value) for value in values)], key=self.hota)
            if best == start:
                print(f"HOTA {self.hota(best):.1f}: {best}", flush=True)
                return best


def changed(settings: peer.Settings, name: str, value: Any) -> peer.Settings:
    if hasattr(settings, name):
        return replace(settings, **{name: value})
    return replace(settings, options=settings.options | {name: value})


def first_pass(search: Search) -> list[peer.Settings]:
    """Each climb starts from the last one's answer, which is near; the first from the defaults."""
    latest = {library: peer.Settings(library, {}, max_gap_seconds=1.0) for library in CHOICES}
    chosen = []
    for stride, interpolate in [(1, False), *((stride, True) for stride in STRIDES)]:
        for library, start in latest.items():
            latest[library] = search.climb(replace(start, stride=stride, interpolate=interpolate))
        chosen.append(max(latest.values(), key=search.hota))
    return chosen


def borrow(search: Search, own: peer.Settings, others: list[peer.Settings]) -> peer.Settings:
    """A climb can stop on a low hill, so it starts again from any stride's better answer."""
    borrowed = (replace(each, stride=own.stride, interpolate=own.interpolate) for each in others)
    start = max([own, *borrowed], key=search.hota)
    return own if start == own else search.climb(start)


def second_pass(search: Search, chosen: list[peer.Settings]) -> None:
    for index in reversed(range(len(chosen))):
        chosen[index] = borrow(search, chosen[index], chosen)


def save(chosen: list[peer.Settings]) -> None:
    text = json.dumps([asdict(settings) for settings in chosen], indent=2, sort_keys=True)
    SETTINGS_FILE.write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    search = Search(parser.parse_args().data.checked())
    chosen = first_pass(search)
    second_pass(search, chosen)
    save(chosen)


if __name__ == "__main__":
    main()
