"""usage: deps.py NAME...

Makes each named folder of .deps/, unless it is up to date:

  libs    the libraries, CMake and a Python, from environment.yml
  tools   the tests' FFmpeg, clang-format and clang-tidy, from tests/environment.yml
  test    a Python environment, from tests/requirements.txt
  export  the same from tools/requirements.txt, for tools/export_detr.py
  bench   the same from bench/requirements.txt
  java    a JDK and Maven, from tools/java.yml
  kafka   the jars of Apache Kafka, from tests/kafka/pom.xml
  flink   the jars of Apache Flink, from bench/flink/pom.xml
  node    Node.js, from tools/node.yml
  web     the console's npm packages, from web/package-lock.json
"""

from __future__ import annotations

import fcntl
import os
import shutil
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

import conda_env
from common import DEPS, ROOT, SetupError, check_sha256, run, run_main, say

DUCKDB_VERSION = "1.5.1"
DUCKDB_SOURCE_SHA256 = "b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d"
PYTHON = DEPS / "libs/bin/python"
REQUIREMENTS = {
    "test": [ROOT / "tests/requirements.txt", ROOT / "tools/requirements.txt"],
    "export": [ROOT / "tools/requirements.txt"],
    "bench": [ROOT / "bench/requirements.txt"],
}
CONDA_FILES = {
    "tools": ROOT / "tests/environment.yml",
    "java": ROOT / "tools/java.yml",
    "node": ROOT / "tools/node.yml",
}
NPM_FILES = [ROOT / "web/package.json", ROOT / "web/package-lock.json"]
POMS = {"kafka": ROOT / "tests/kafka/pom.xml", "flink": ROOT / "bench/flink/pom.xml"}
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def ensure(folder: Path, recipe: str, create: Callable[[Path], None]) -> None:
    """Create `folder` anew unless it was finished from the same recipe, in the same place.

    The stamp is written last, so whatever an interrupted run leaves is thrown away.
    """
    stamp = folder / ".finished"
    wanted = f"{folder}\n{recipe}"  # environments hold their own absolute path
    folder.parent.mkdir(exist_ok=True)
    with (folder.parent / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == wanted:
            return
        say(f"Creating {folder}")
        stamp.unlink(missing_ok=True)
        if folder.exists():
            shutil.rmtree(folder)
        create(folder)
        stamp.write_text(wanted)


def add_duckdb_header(prefix: Path) -> None:
    archive = prefix / f"duckdb-{DUCKDB_VERSION}.tar.gz"
    run(PYTHON, ROOT / "tools/fetch_sdist.py", "duckdb", DUCKDB_VERSION, archive)
    check_sha256(archive, DUCKDB_SOURCE_SHA256)
    with tarfile.open(archive) as source:
        header = source.extractfile(f"duckdb-{DUCKDB_VERSION}/external/duckdb/src/include/duckdb.h")
        assert header, "the checksum fixes what is in the archive"
        (prefix / "include/duckdb.h").write_bytes(header.read())
    archive.unlink()


def create_libs(prefix: Path) -> None:
    conda_env.create(prefix, ROOT / "environment.yml")
    conda_env.keep_licences(prefix)
    add_duckdb_header(prefix)


def create_venv(folder: Path) -> None:
    run(PYTHON, "-m", "venv", "--without-pip", folder)
    options = [f"--requirement={path}" for path in REQUIREMENTS[folder.name]]
    if folder.name == "bench":
        options.append("--no-deps")  # its list is whole, and leaves out a package on purpose
    run(PYTHON, "-m", "pip", "--python", folder, "install", "--quiet", *options)


def copy_jars(folder: Path) -> None:
    """The machine's own Maven comes first, since it knows the site's mirrors and certificates."""
    options = ["--batch-mode", "--quiet", "--strict-checksums", f"--file={POMS[folder.name]}"]
    options += [COPY_JARS, "-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
    if shutil.which("mvn"):
        run("mvn", *options)
    else:
        run(DEPS / "java/bin/mvn", *options, env={"JAVA_HOME": str(DEPS / "java/lib/jvm")})


def install_npm_packages(folder: Path) -> None:
    """No package's own script runs; esbuild's program comes as a package for this machine."""
    folder.mkdir()
    for file in NPM_FILES:
        shutil.copyfile(file, folder / file.name)
    programs = DEPS / "node/bin"
    path = f"{programs}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    run(programs / "npm", "ci", "--loglevel=error", *options, env={"PATH": path}, cwd=folder)


def make(name: str) -> None:
    """Bring .deps/`name` up to date, with all that it needs."""
    libs_recipe = "\n".join([*conda_env.read_specs(ROOT / "environment.yml"), DUCKDB_SOURCE_SHA256])
    if name == "libs":
        ensure(DEPS / name, libs_recipe, create_libs)
    elif name in CONDA_FILES:
        file = CONDA_FILES[name]
        recipe = "\n".join(conda_env.read_specs(file))
        ensure(DEPS / name, recipe, lambda prefix: conda_env.create(prefix, file))
    elif name in REQUIREMENTS:
        make("libs")
        recipe = "\n".join([libs_recipe, *(path.read_text() for path in REQUIREMENTS[name])])
        ensure(DEPS / name, recipe, create_venv)
    elif name in POMS:
        make("java")
        ensure(DEPS / name, POMS[name].read_text(), copy_jars)
    elif name == "web":
        make("node")
        ensure(DEPS / name, "".join(file.read_text() for file in NPM_FILES), install_npm_packages)
    else:
        raise SetupError(f"no such environment: {name}\n{__doc__}")


def main() -> None:
    for name in sys.argv[1:]:
        make(name)


if __name__ == "__main__":
    run_main(main)
