"""usage: bundle.py ENVIRONMENT PROGRAM FONT LIBRARY_FOLDER DOC_FOLDER

Copies the libraries that PROGRAM loads from a conda environment, with PROJ's database, and writes
down their licences and that of the compiled-in FONT. Refuses anything that is only under the GPL.
`cmake --install` runs this, on Linux.
"""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import conda_env
from common import SetupError, run_main

# conda writes the environment's path into libraries. On another machine that folder is missing, or
# belongs to someone who could plant settings and plug-ins in it. These go in its place; the first
# that matches wins.
HOST_FOLDERS = (
    (b"/share/terminfo", b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo"),
    (b"/etc", b"/etc"),
    (b"/var", b"/var"),
    (b"", b"/usr"),
)

# conda's ncurses looks for xterm in 78/xterm, and Linux systems keep it in x/xterm. The second
# format is as long as the first, so nothing in the library moves.
TERMINFO_LAYOUTS = (b"%s/./%02x/%s\0", b"%s/././%c/%s\0")

# SPDX's name for SQLite's disclaimer of copyright. Its package has no licence file, and needs none.
PUBLIC_DOMAIN = "blessing"

INTRODUCTION = """\
# Bundled libraries

Sightline itself is under the Apache License 2.0, in `LICENSE`. The files in its private library
folder are separate works, which it loads at run time. You may replace any of them with a
compatible build. They are the conda-forge packages below, with their built-in folder names
changed to the system's. Each package's recipe names its source code. The font is compiled into
`libsightline`. The console's libraries and fonts are compiled into the program, and are listed with
their licences in `console-licences.txt`.

`licences/` has each package's own licence files, and `licences/GPL-3.0.txt`, which version 3 of
the LGPL and GCC's runtime exception build on. Where a package offers a choice, the licence that
is not the GPL applies. This software is based in part on the work of the FreeType Team and of the
Independent JPEG Group. `proj.db` holds the EPSG Geodetic Parameter Dataset, which the International
Association of Oil & Gas Producers owns, and other authorities' lists, as PROJ distributes them.
SQLite, which reads it, is in the public domain.

| Package | Version | Build | Licence | Files |
|---|---|---|---|---|
"""


@dataclass
class Package:
    name: str
    version: str
    build: str
    licence: str
    texts: dict[Path, Path]  # from each licence file's name in the bundle to where it is now
    files: list[Path]


def loaded_libraries(program: Path, environment: Path) -> list[Path]:
    """By the names that the loader asks for. ldd lists only the first of a library's names."""
    settings = {"PATH": os.defpath, "LD_DEBUG": "libs"}
    listing = subprocess.run(["ldd", program], env=settings, capture_output=True)
    text = os.fsdecode(listing.stdout)
    if listing.returncode != 0 or "not found" in text:
        missing = "\n".join(line for line in text.splitlines() if "not found" in line)
        raise SetupError(f"{program} cannot be loaded:\n{missing or text}")
    paths = {path.name: path for path in map(Path, re.findall(r" => (.*) \(0x", text))}
    files = {path.resolve() for path in paths.values()}
    for name in re.findall(r"find library=(\S+)", os.fsdecode(listing.stdout + listing.stderr)):
        if (environment / "lib" / name).resolve() in files:
            paths.setdefault(name, environment / "lib" / name)
    inside = environment.resolve()
    return sorted(path for path in paths.values() if path.resolve().is_relative_to(inside))


def read_package(record: dict[str, Any], environment: Path) -> Package:
    kept = conda_env.licence_folder(environment, record["name"])
    texts = {path.relative_to(kept): path for path in kept.rglob("*") if path.is_file()}
    installed = [name for name in record["files"] if name.startswith("share/licenses/")]
    texts = texts or {Path(Path(name).name): environment / name for name in installed}
    files = [environment / name for name in record["files"] if re.search(r"\.(so|ttf|db)\b", name)]
    licence = record.get("license", "")
    return Package(record["name"], record["version"], record["build"], licence, texts, files)


def owners(used: list[Path], environment: Path) -> list[Package]:
    """Where a project is split into packages, only the one with links to the library may have
    the licence texts, so links count as owning it."""
    unclaimed: dict[Path, list[Path]] = {}
    for path in used:
        unclaimed.setdefault(path.resolve(), []).append(path)
    found = []
    for record in conda_env.packages(environment):
        package = read_package(record, environment)
        is_covered = package.texts or package.licence == PUBLIC_DOMAIN
        files = map(Path.resolve, package.files if is_covered else [])
        package.files = [name for path in files for name in unclaimed.pop(path, [])]
        if package.files:
            found.append(package)
    if unclaimed:
        raise SetupError(f"no licence text is known for {next(iter(unclaimed))}")
    return found


def may_be_bundled(licence: str) -> bool:
    """Whether an SPDX expression offers terms without the plain GPL. Doubt counts as no."""
    choices = [licence] if "(" in licence else re.split(" or ", licence, flags=re.IGNORECASE)
    plain_gpl = re.compile(r"\bA?GPL(?!\S* WITH )")
    return any(choice and not plain_gpl.search(choice) for choice in choices)


def ffmpeg_licence(ffmpeg: Package) -> str:
    """What the build says of itself: its options can differ from its package's label."""
    avcodec = next(path for path in ffmpeg.files if path.name.startswith("libavcodec"))
    ask = ctypes.CDLL(str(avcodec)).avcodec_license
    ask.restype = ctypes.c_char_p
    answer = ask().decode()
    version = re.fullmatch(r"LGPL version (3|2\.1) or later", answer)
    if not version:
        raise SetupError(f"only FFmpeg's LGPL build may be bundled, and this one is: {answer}")
    return f"LGPL-{float(version[1])}-or-later"


def relocate(library: bytes, prefix: bytes) -> bytes:
    """Point built-in paths at the host. Strings may grow into the NULs that conda pads with."""

    def host_path(rest: bytes) -> bytes:
        return next(new + rest[len(old) :] for old, new in HOST_FOLDERS if rest.startswith(old))

    def rewrite(padded: re.Match[bytes]) -> bytes:
        text = b"".join(map(host_path, padded[1].split(prefix)[1:]))
        if len(text) >= len(padded[0]):
            raise SetupError(f"no room to rewrite {padded[1]!r}; build in a shorter path")
        return text.ljust(len(padded[0]), b"\0")

    return re.sub(b"(" + re.escape(prefix) + b"[^\0]*)\0+", rewrite, library)


def empty_folder(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


def write_licences(packages: list[Package], environment: Path, folder: Path) -> None:
    texts = folder / "licences"
    empty_folder(texts)
    # FFmpeg's package lacks the GPL's text. Readline, which Python needs, has a plain copy.
    gpl = conda_env.licence_folder(environment, "readline") / "COPYING"
    shutil.copyfile(gpl, texts / "GPL-3.0.txt")
    rows = []
    for package in packages:
        for name, source in package.texts.items():
            (texts / package.name / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, texts / package.name / name)
        files = ", ".join(path.name for path in package.files)
        cells = (package.name, package.version, package.build, package.licence, files)
        rows.append(f"| {' | '.join(cells)} |\n")
    (folder / "THIRD-PARTY.md").write_text(INTRODUCTION + "".join(rows))


def bundle(
    environment: Path, program: Path, font: Path, library_folder: Path, doc_folder: Path
) -> None:
    libraries = loaded_libraries(program, environment)
    database = environment / "share/proj/proj.db"  # src/geo/transform.c looks beside libproj
    packages = owners([*libraries, database, font], environment)
    for package in packages:
        if package.name == "ffmpeg":
            package.licence = ffmpeg_licence(package)
        if not may_be_bundled(package.licence):
            raise SetupError(f"{package.name} cannot be bundled under '{package.licence}'")
    os.umask(0o022)
    write_licences(packages, environment, doc_folder)
    empty_folder(library_folder)
    shutil.copyfile(database, library_folder / database.name)
    prefix = os.fsencode(environment.resolve())
    first_names: dict[Path, str] = {}
    for library in libraries:
        first = first_names.setdefault(library.resolve(), library.name)
        if first != library.name:
            (library_folder / library.name).symlink_to(first)
            continue
        content = relocate(library.read_bytes(), prefix)
        if library.name.startswith("libtinfo"):
            content = content.replace(*TERMINFO_LAYOUTS)
        (library_folder / library.name).write_bytes(content)


if __name__ == "__main__":
    run_main(lambda: bundle(*map(Path, sys.argv[1:])))
