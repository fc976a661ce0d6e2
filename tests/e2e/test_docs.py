"""Runs every ```sql and ```sh block of README.md and docs/, and follows their links.

A page's blocks run in order, each in a process of its own, in one scratch folder that holds
street.mp4 and clips/*.mp4. A block is left out if the line before it is `<!-- not run: why -->`.
The cookbook has scenes of its own, in test_cookbook.py.
"""

import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import onnx
import pytest

from clips import H264, Thing, ffmpeg, make_clip
from program import HANG_SECONDS
from tiny_embedder import write_tiny_embedder

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(
    r"^(?P<excuse> *<!-- not run: .+ -->\n)? *```(?P<language>\w*)\n(?P<text>(?:.*\n)*?) *```$",
    re.MULTILINE,
)


def examples(page):
    """(line, language, text) of each block to run."""
    return [
        (page.count("\n", 0, block.start()) + 1, block["language"], textwrap.dedent(block["text"]))
        for block in BLOCK.finditer(page)
        if block["language"] in ("sql", "sh") and not block["excuse"]
    ]


def test_which_blocks_are_examples():
    page = "```sh\na\n```\n<!-- not run: b -->\n```sql\nb\n```\n```\nc\n```\n  ```sql\n  d\n  ```\n"
    assert examples(page) == [(1, "sh", "a\n"), (11, "sql", "d\n")]


@pytest.fixture(scope="session")
def scene(tmp_path_factory, shared, color_model):
    """The folder to copy, and the model: real ones, or else drawn rectangles called people."""
    folder = tmp_path_factory.mktemp("scene")
    street = folder / "street.mp4"
    try:
        model = shared("models/yolox_nano.onnx")
        ffmpeg("-i", shared("video/vtest.avi"), "-t", 4, *H264.split(), street)
    except pytest.skip.Exception:
        make_clip(street, things=[Thing("red", 20, 40, dx=4), Thing("green", 250, 150, dx=-3)])
        renamed = onnx.load(color_model)
        onnx.helper.set_model_props(renamed, {"names": "{0: 'person', 1: 'car', 2: 'truck'}"})
        model = tmp_path_factory.mktemp("model") / "street.onnx"
        onnx.save(renamed, model)
    (folder / "clips").mkdir()
    for start, name in enumerate(("north", "south")):
        ffmpeg("-ss", start, "-i", street, "-t", 1.5, *H264.split(), folder / f"clips/{name}.mp4")
    return folder, model


def page_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p.read_text()) and p.name != "cookbook.md"], ids=page_name
)
def test_examples_run(page, scene, sightline):
    folder, model = scene
    shutil.copytree(folder, sightline.folder, dirs_exist_ok=True)
    path = f"{sightline.path.parent}{os.pathsep}{os.environ['PATH']}"
    env = sightline.env | {"SIGHTLINE_MODEL": str(model), "PATH": path}
    env["SIGHTLINE_EMBEDDER"] = str(write_tiny_embedder(sightline.cache / "embedder.onnx"))
    env["HOME"] = str(sightline.folder)
    shells = {"sql": [sightline.path, "-c"], "sh": ["bash", "-eu", "-o", "pipefail", "-c"]}
    failures = []
    for line, language, text in examples(page.read_text()):
        result = subprocess.run(
            [*shells[language], text],
            cwd=sightline.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=HANG_SECONDS,
        )
        if result.returncode != 0:
            failures.append(f"{page_name(page)}:{line}: {os.fsdecode(result.stderr)}")
    assert not failures, "\n".join(failures)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
