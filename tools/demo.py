"""usage: [VIDEO=path] demo.py PROGRAM OUTPUT

Asks a few questions about a clip and writes an annotated copy. `make demo` runs this.
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import deps
import sample_clip
from common import DEPS, ROOT, SetupError, run, run_main, say, user_cache_folder

# Short enough for the slow fall-back detector. Every question takes the same range, so only the
# first runs the detector.
SECONDS = 20

QUESTIONS = {
    "What is in the clip?": """\
SELECT label, count(DISTINCT track_id) AS objects
FROM {clip} WHERE seconds < {seconds}
GROUP BY label ORDER BY objects DESC, label""",
    "How busy is each five seconds?": """\
SELECT 5 * floor(seconds / 5)::INT AS from_second, count(DISTINCT track_id) AS objects
FROM {clip} WHERE seconds < {seconds}
GROUP BY ALL ORDER BY ALL""",
    "What moves farthest across the picture, and when?": """\
SELECT track_id, label, min(seconds) AS first_seen, max(seconds) AS last_seen,
       (arg_max(box.x, frame) - arg_min(box.x, frame))::INT AS pixels_to_the_right
FROM {clip} WHERE seconds < {seconds}
GROUP BY ALL ORDER BY abs(pixels_to_the_right) DESC, track_id LIMIT 5""",
}


def relation(path: Path) -> str:
    literal = "'" + str(path).replace("'", "''") + "'"
    return literal if path.suffix in (".avi", ".mkv", ".mov", ".mp4") else f"detect({literal})"


def choose_clip(folder: Path) -> Path:
    if video := os.environ.get("VIDEO"):
        clip = Path(os.path.expanduser(video))
        if not clip.exists():
            raise SetupError(f"VIDEO names '{video}', which does not exist")
        return clip
    sample = sample_clip.find()
    link = folder / sample.name  # a short name for the queries
    link.unlink(missing_ok=True)
    link.symlink_to(sample)
    return link


def ensure_detector(program: Path) -> None:
    """Have the program fetch its default detector, or else export the fall-back."""
    if os.environ.get("SIGHTLINE_MODEL") or any(user_cache_folder("models").glob("*.onnx")):
        return
    say("Fetching the default detector, YOLOX-s")
    with tempfile.TemporaryDirectory() as scratch:
        blank = Path(scratch) / "blank.pgm"
        blank.write_bytes(b"P5 64 64 255\n" + bytes(64 * 64))
        query = f"CREATE TABLE nothing AS FROM {relation(blank)}"
        if subprocess.run([program, "-c", query]).returncode == 0:
            return
    say("YOLOX-s cannot be had here. Falling back to DETR, which is several times slower")
    deps.make("export")
    run(DEPS / "export/bin/python", ROOT / "tools/export_detr.py")


def for_shell(word: str) -> str:
    """SQL is full of single quotes, so it reads better between double ones where that is safe."""
    if "'" in word and not any(character in word for character in '"$`\\!'):
        return f'"{word}"'
    return shlex.quote(word)


def show_and_run(*command: str) -> None:
    print("$", *map(for_shell, command), flush=True)
    if subprocess.run(command).returncode != 0:
        raise SetupError("the demo stopped at the command above")


def main() -> None:
    program, output = map(Path, sys.argv[1:])
    clip = choose_clip(output.parent)
    ensure_detector(program)
    for question, query in QUESTIONS.items():
        print(f"\n# {question}")
        show_and_run(str(program), "-c", query.format(clip=relation(clip), seconds=SECONDS))
    print("\n# Show me.")
    show_and_run(str(program), "render", str(clip), "--to", str(SECONDS), "-o", str(output))
    print(f"\nWrote {output}. To ask your own questions, run {program}")
    print(f"For live cameras in a browser, run {program} demo")


if __name__ == "__main__":
    run_main(main)
