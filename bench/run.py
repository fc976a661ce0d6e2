"""Measures Sightline against its targets. docs/benchmarks*.md describe the method.

$SIGHTLINE names the program (default: build/sightline), and $FFMPEG an FFmpeg with libx264. $JDK
and $FLINK_JARS name the folders of those, if they are not in .deps/.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

import machine
import part_agreement
import part_archive
import part_camera
import part_conformance
import part_latency
import part_length
import part_many_views
import part_nexmark
import part_pattern_scaling
import part_patterns
import part_pets
import part_sliding
import part_sparse
import results
from dataset import REPOSITORY, add_data_option
from harness import Harness
from measure import BenchError
from results import Findings


@dataclass(frozen=True)
class Page:
    """Parts whose results are published together."""

    file: str  # in docs/
    setup: Callable[[Harness], str]
    parts: dict[str, Callable[[Harness], Findings]]


PAGES = {
    "video": Page(
        "benchmarks.md",
        machine.video_setup,
        {
            "pets": part_pets.run,
            "camera": part_camera.run,
            "sparse": part_sparse.run,
            "memory": part_length.memory,
            "agreement": part_agreement.run,
            "seek": part_length.seek,
            "cache": part_length.cache,
        },
    ),
    "streams": Page(
        "benchmarks-streams.md",
        machine.streams_setup,
        {
            "nexmark": part_nexmark.run,
            "latency": part_latency.run,
            "sliding": part_sliding.run,
            "idle": part_many_views.idle,
            "filters": part_many_views.filters,
            "archive": part_archive.run,
        },
    ),
    "events": Page(
        "benchmarks-events.md",
        machine.streams_setup,
        {
            "patterns": part_patterns.run,
            "size": part_pattern_scaling.size,
            "cores": part_pattern_scaling.cores,
            "length": part_pattern_scaling.length,
            "conformance": part_conformance.run,
        },
    ),
}
# Programs of their own, each of which prints a section of docs/benchmarks-TITLE.md.
PROGRAMS = {
    "scenes": [path.stem for path in sorted((REPOSITORY / "bench").glob("scene_*.py"))],
    "geo": [path.stem for path in sorted((REPOSITORY / "bench").glob("geo_*.py"))],
    "live": ["live_cameras", "live_latency", "live_subscribers", "live_overload", "live_soak"],
}
CHOICES = [
    *(name for title, page in PAGES.items() for name in (title, *page.parts)),
    *(name for title, programs in PROGRAMS.items() for name in (title, *programs)),
]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=CHOICES,
        default=[*PAGES, *PROGRAMS],
        metavar="PART",
        help=f"any of: {', '.join(CHOICES)}",
    )
    parser.add_argument("--publish", action="store_true", help="put the results in docs/")
    parser.add_argument(
        "--repeat", type=positive, default=1, metavar="N", help="take the median of N runs"
    )
    parser.add_argument("--threads", type=positive, metavar="N", help="pass this to Sightline")
    parser.add_argument(
        "--events",
        type=positive,
        default=Harness.events,
        metavar="N",
        help="the length of a run beside Flink (default: %(default)s)",
    )
    parser.add_argument(
        "--keep", action="store_true", help="keep the last run's results for the other parts"
    )
    return parser.parse_args()


def run_page(harness: Harness, title: str, names: list[str], publish: bool, keep: bool) -> None:
    """Saves after each part, so that a failure loses only the part that it is in."""
    page = PAGES[title]
    saved = harness.folder / f"{title}.json"
    found = results.from_json(saved.read_text()) if keep and saved.exists() else {}
    if publish and (missing := [name for name in page.parts if name not in [*found, *names]]):
        raise BenchError(f"--publish rewrites all of {page.file}, so it needs {', '.join(missing)}")
    setup = page.setup(harness)
    for name in names:
        print(name, file=sys.stderr)
        found[name] = page.parts[name](harness)
        saved.write_text(results.to_json(found, setup))
        picture = part_pets.PICTURE if "pets" in found else None
        parts = [found[each] for each in page.parts if each in found]
        text = results.markdown(parts, setup, picture)
        saved.with_suffix(".md").write_text(text + "\n")
    print(text, end="\n\n")
    if publish:
        path = REPOSITORY / "docs" / page.file
        path.write_text(results.with_results(path.read_text(), text))
        if picture:
            shutil.copy(harness.folder / picture, path.parent)


def run_programs(harness: Harness, title: str, names: list[str]) -> None:
    """One that fails does not stop the others."""
    variables = {**os.environ, "SIGHTLINE": harness.sightline, "FFMPEG": harness.ffmpeg}
    sections, failed = [], []
    for name in names:
        print(name, file=sys.stderr)
        program = REPOSITORY / "bench" / f"{name}.py"
        command = [sys.executable, str(program)]
        if "add_data_option" in program.read_text():
            command += ["--data", str(harness.data.root)]
        done = subprocess.run(
            command, env=variables, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True, check=False
        )
        if done.returncode != 0:
            failed.append(name)
        sections.append(f"## {name}\n\n{done.stdout}")
        print(sections[-1], flush=True)
        (harness.folder / f"{title}.md").write_text("\n".join(sections))
    if failed:
        raise BenchError(f"{', '.join(failed)} failed")


def main() -> None:
    arguments = parse_arguments()
    harness = replace(
        Harness.of_environment(arguments.data),
        repeat=arguments.repeat,
        threads=arguments.threads,
        events=arguments.events,
    )
    for title, page in PAGES.items():
        if names := [name for name in page.parts if {name, title} & set(arguments.only)]:
            run_page(harness, title, names, arguments.publish, arguments.keep)
    for title, programs in PROGRAMS.items():
        chosen = [name for name in programs if {name, title} & set(arguments.only)]
        run_programs(harness, title, chosen)
    print(f"The results are in {harness.folder}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
