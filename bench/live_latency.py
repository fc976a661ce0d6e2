"""From a person crossing a line to the subscriber, with look-ahead and without; and what each costs
in accuracy, beside a query of the same clip as a file."""

import argparse
from typing import Any

import numpy as np

import live_clips
import live_rig
import scoring
from dataset import add_data_option
from harness import Harness, csv_rows, people_query, sql_string
from line_truth import Crossing, agreement, true_crossings
from live_crowd import FPS, FRAMES, LINES, Crowd, delay_columns, percentile
from results import Verdict, markdown_table, verdict_table
from scoring import Tracks

SOURCES = {"usual": "look_ahead = '1 second'", "instant": "look_ahead = 0"}
TARGET_SECONDS = {"usual": 1.5, "instant": 0.3}
CROSSINGS = {"`crossings`": "", "`eager := true`": ", eager := true"}
FIRST_FRAME = 50  # by which both sources are under way


class Judge:
    """Scores the frames from FIRST_FRAME to `last`."""

    def __init__(self, harness: Harness, last: int) -> None:
        self.truth = scoring.read_mot(harness.data.pets_truth)
        self.last = last

    def covers(self, crossing: Crossing) -> bool:
        return FIRST_FRAME <= crossing.seconds * FPS + 1 <= self.last

    def tracks(self, found: Tracks) -> dict[str, Any]:
        true, given = (
            each[(each[:, 0] >= FIRST_FRAME) & (each[:, 0] <= self.last)]
            for each in (self.truth, found)
        )
        score = scoring.score(true, given)
        return {"HOTA": score.hota, "IDF1": score.idf1}

    def crossings(self, found: list[Crossing]) -> dict[str, Any]:
        true = true_crossings(self.truth, LINES, FPS)
        score = agreement(filter(self.covers, true), filter(self.covers, found))
        return {"True": score.true, "Given": score.given, "F1": f"{score.f1:.3f}"}


def live_tracks(server: live_rig.Server, crowd: Crowd, source: str) -> Tracks:
    rows = server.rows(
        f"SELECT epoch_us(ts) AS time_us, track_id, box.* FROM {source} WHERE label = 'person'"
    )
    places = crowd.places(server, source)
    known = [row for row in rows if row["time_us"] in places]
    return np.array([[places[row["time_us"]] + 1, *list(row.values())[1:]] for row in known], float)


def file_row(harness: Harness, judge: Judge) -> dict[str, Any]:
    clip = live_clips.pets(harness, FPS)
    tracks = scoring.from_csv_rows(csv_rows(harness.query_once(people_query(clip))))
    run = harness.query_once(
        f"""{live_rig.zones_sql(LINES)} SELECT zone[2:] AS line, direction, epoch(ts) AS seconds
        FROM crossings(detect({sql_string(clip)}, whole_picture := true)) WHERE label = 'person'"""
    )
    found = [Crossing(int(r["line"]), r["direction"], float(r["seconds"])) for r in csv_rows(run)]
    names = {"Rows": "a file", "View": "`crossings`"}
    return names | judge.tracks(tracks) | judge.crossings(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--frames", type=int, default=FRAMES, help="of the clip, at 10 a second")
    arguments = parser.parse_args()
    harness = Harness.of_environment(arguments.data.checked())
    # The clip's end is a cut to its start, which is no part of the scene.
    judge = Judge(harness, min(arguments.frames, FRAMES) - 2 * FPS)
    rows, verdicts = [file_row(harness, judge)], []
    with live_rig.cameras(harness) as cameras, live_rig.serving(harness) as server:
        server.rows(live_rig.zones_sql(LINES))
        crowd = Crowd(cameras)
        for source, options in SOURCES.items():
            crowd.add_source(server, source, options)
            for crossing_options in CROSSINGS.values():
                crowd.follow(server, source, crossing_options)
        crowd.await_frames(judge.last + 4 * FPS)
        for source, options in SOURCES.items():
            tracks = judge.tracks(live_tracks(server, crowd, source))
            for name, crossing_options in CROSSINGS.items():
                heard = crowd.heard(server, source, crossing_options)
                heard = [each for each in heard if judge.covers(each.crossing)]
                scores = judge.crossings([each.crossing for each in heard])
                delays = delay_columns(heard)
                del delays["Crossings"]
                rows.append({"Rows": f"`{options}`", "View": name} | tracks | scores | delays)
                most, target = percentile(heard, 95), TARGET_SECONDS[source]
                work = f"Crossing to subscriber, `{options}`, {name}"
                verdicts.append(
                    Verdict(work, f"95% under {target} s", f"{most:.2f} s", most < target)
                )
    print(verdict_table(verdicts), markdown_table(rows), sep="\n\n")


if __name__ == "__main__":
    main()
