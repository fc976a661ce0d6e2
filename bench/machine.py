"""Describes the hardware and the versions that a result came from."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import cv2

import flink
from harness import Harness
from measure import measure

PEER_PACKAGES = ("onnxruntime", "supervision", "trackers")


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"^model name\s*: (.*)", text, re.MULTILINE)
    extensions = [each for each in ("avx2", "avx512f", "avx512_vnni", "avx_vnni") if each in text]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    details = ", ".join([f"{cores} cores", *extensions])
    return f"{name[1] if name else platform.machine()} ({details}), {platform.system()}"


def _sightline(harness: Harness) -> str:
    name = measure([harness.sightline, "--version"]).stdout.splitlines()[0]
    return name + (f", with `--threads {harness.threads}`" if harness.threads else "")


def video_setup(harness: Harness) -> str:
    harness.data.checked()
    ffmpeg = measure([harness.ffmpeg, "-version"]).stdout.split()[2]
    packages = ", ".join(f"{name} {version(name)}" for name in PEER_PACKAGES)
    runs = "one run" if harness.repeat == 1 else f"the median of {harness.repeat} runs"
    return (
        f"Measured on {hardware()}. Each time is {runs}.\n"
        f"Programs: {_sightline(harness)}; FFmpeg {ffmpeg}; TrackEval {version('trackeval')}.\n"
        f"The peer: Python {platform.python_version()}, OpenCV {cv2.__version__}, {packages}."
    )


def streams_setup(harness: Harness) -> str:
    return f"Measured on {hardware()}.\nPrograms: {_sightline(harness)}; {flink.version()}."
