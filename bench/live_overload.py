"""One camera of top priority, beside three times as many busy ones as two cores can serve."""

import argparse
import time
from collections import Counter
from typing import Any

import live_clips
import live_rig
from dataset import add_data_option
from harness import Harness
from live_crowd import LINES, Crowd, delay_columns, percentile
from live_rig import CORES, Server, cpu_seconds, resident_mb
from results import Verdict, markdown_table, verdict_table

GOAL_SECONDS = 1.5
OVERLOAD = 3
PHASES = 4
SETTLING_SECONDS = 20
EAGER = ", eager := true"  # so that the delays are the system's, and not the walkers'
FLAT_GROWTH = 1.1


def cores_used(server: Server, seconds: float) -> float:
    before = cpu_seconds([server.process])
    time.sleep(seconds)
    return (cpu_seconds([server.process]) - before) / seconds


def count_fitting(server: Server, urls: list[str], alone: float) -> int:
    """How many busy cameras fill the cores beside the top one, by the cost of a few."""
    server.add_cameras("few", urls)
    time.sleep(4)
    each = (cores_used(server, live_clips.BUSY_SECONDS / 2) - alone) / len(urls)
    server.rows("DROP SOURCE few")
    return int((CORES - alone) / each)


def shedding_rows(server: Server) -> list[dict[str, Any]]:
    cameras = server.rows("FROM cameras()")
    rows = []
    for source in ("top", "many"):
        own = [each for each in cameras if each["source"] == source]
        levels = Counter(each["shedding"] for each in own)
        sums = {
            name.capitalize().replace("_", " "): sum(each[name] for each in own)
            for name in ("frames", "shed_frames", "looks", "shed_looks")
        }
        at_end = ", ".join(f"{name}: {count}" for name, count in levels.most_common())
        rows.append({"Source": source, "Cameras": len(own), **sums, "Shedding at the end": at_end})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--seconds", type=int, default=90, help="of overload, once it has settled")
    parser.add_argument("--cameras", type=int, help="so many, and not three times what fits")
    arguments = parser.parse_args()
    harness = Harness.of_environment(arguments.data.checked())
    clip = live_clips.busy(harness)
    with live_rig.cameras(harness) as cameras, live_rig.serving(harness) as server:
        server.rows(live_rig.zones_sql(LINES))
        crowd = Crowd(cameras)
        crowd.add_source(server, "top", f"priority = 10, latency = '{GOAL_SECONDS} seconds'")
        crowd.follow(server, "top", EAGER, "WITH (priority = 10)")
        urls = []
        for number in range(PHASES):
            urls.append(cameras.publish(f"busy{number}", clip))
            time.sleep(1.3)
        alone = cores_used(server, 10)
        count = arguments.cameras or OVERLOAD * count_fitting(server, urls, alone)
        began = time.time()
        server.add_cameras("many", [urls[n % PHASES] for n in range(count)])
        server.rows("CREATE MATERIALIZED VIEW counts AS FROM crossings(many)")
        time.sleep(SETTLING_SECONDS)
        memory = []
        for _ in range(arguments.seconds):
            memory.append(resident_mb([server.process]))
            time.sleep(1)
        heard = crowd.heard(server, "top", EAGER)
        shed = shedding_rows(server)

    before = [each for each in heard if each.sent < began]
    during = [each for each in heard if each.sent >= began]
    third = len(memory) // 3
    peaks = [max(memory[part * third : (part + 1) * third]) for part in range(3)]
    slowest = percentile(during, 95)
    verdicts = [
        Verdict(
            f"The top camera, beside {count} busy ones",
            f"95% under {GOAL_SECONDS} s",
            f"{slowest:.2f} s",
            slowest < GOAL_SECONDS,
        ),
        Verdict(
            "Most memory in each third of the run",
            "flat, to within a tenth",
            ", ".join(f"{peak:.0f}" for peak in peaks) + " MB",
            peaks[-1] <= FLAT_GROWTH * peaks[0],
        ),
    ]
    delays = [
        {"The top camera": "before", **delay_columns(before)},
        {"The top camera": "from the overload's first moment on", **delay_columns(during)},
    ]
    print(verdict_table(verdicts), markdown_table(delays), markdown_table(shed), sep="\n\n")


if __name__ == "__main__":
    main()
