"""Fixtures for tests that run the program. The classes behind them are in program.py, clips.py
and color_detector.py."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from clips import make_clip
from color_detector import write_color_detector
from live import CSV, live
from program import Program
from serving import serving

ROOT = Path(__file__).resolve().parents[2]


def pytest_configure():
    known_leaks = Path(__file__).with_name("known_leaks.txt")
    os.environ.setdefault("LSAN_OPTIONS", f'suppressions="{known_leaks}":print_suppressions=0')
    # Each short run would touch the default's 256 MB of fresh pages, for a quarter of its time.
    os.environ.setdefault("ASAN_OPTIONS", "quarantine_size_mb=32")


@pytest.fixture(scope="session")
def program_path():
    name = os.environ.get("SIGHTLINE", str(ROOT / "build" / "sightline"))
    found = shutil.which(name)
    if not found:
        pytest.fail(f"no program at {name}: build it, or set SIGHTLINE")
    return Path(found).absolute()


@pytest.fixture(scope="session")
def color_model(tmp_path_factory):
    """An ONNX detector of one red, one green and one blue rectangle."""
    return write_color_detector(tmp_path_factory.mktemp("model") / "colors.onnx")


@pytest.fixture
def sightline(program_path, color_model, tmp_path, tmp_path_factory):
    """Runs the program in tmp_path, with an empty cache and color_model as its default model."""
    return Program(program_path, tmp_path, tmp_path_factory.mktemp("cache"), color_model)


@pytest.fixture
def clip(tmp_path):
    """make_clip, for a name in tmp_path."""

    def make(name="clip.mp4", *arguments, **options):
        return make_clip(tmp_path / name, *arguments, **options)

    return make


@pytest.fixture(scope="session")
def shared():
    """The path of a file in the folder of real data. Skips the test where that is absent."""
    folder = Path(os.environ.get("SIGHTLINE_TEST_DATA", ROOT.parent / "shared" / "data"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"needs {name} in {folder} (set SIGHTLINE_TEST_DATA)")
        return folder / name

    return find


@pytest.fixture
def program(sightline):
    """The program, reading statements from standard input; it must end cleanly."""
    with live(sightline, *CSV) as running:
        yield running
        assert running.end().status == 0


@pytest.fixture
def server(sightline):
    """`sightline serve` on site.db in tmp_path."""
    with serving(sightline, "--db", "site.db") as running:
        yield running


@pytest.fixture(scope="module")
def module_sightline(program_path, color_model, tmp_path_factory):
    """As `sightline`, in one folder for all the tests of a file."""
    folder, cache = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("cache")
    return Program(program_path, folder, cache, color_model)


@pytest.fixture(scope="module")
def module_server(module_sightline):
    """As `server`, shared by the tests of a file."""
    with serving(module_sightline, "--db", "site.db") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    """Chromium, for browsing.py. Playwright is slow to import, so only its users do."""
    from browsing import chromium

    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def closed_port():
    """A loopback port that refuses connections, and is held so that nothing else takes it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
