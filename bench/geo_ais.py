"""AIS sentences and GPX points for each second of CPU, beside pyais, on generated files.

pyais is run with the tests' Python, which `make test` installs.

Usage: python3 bench/geo_ais.py, with $SIGHTLINE if the program is not build/sightline
"""

import os
import random
import tempfile
from functools import reduce
from operator import xor
from pathlib import Path

from measure import BenchError, Run, measure

RUNS = 2
DISTINCT, COPIES, POINTS = 50_000, 20, 500_000
TESTS_PYTHON = Path(__file__).resolve().parents[1] / ".deps/test/bin/python"

# It builds each message's object, and is not asked for rows, tag blocks or checksums.
PYAIS = """
import sys
from pyais.stream import FileReaderStream
print(sum(message.decode().mmsi for message in FileReaderStream(sys.argv[1])))
"""


def summed(body: str) -> str:
    return f"{body}*{reduce(xor, body.encode()):02X}"


def message(rng: random.Random, number: int) -> list[str]:
    """One in twenty is of type 5, in two parts. The others are positions of class A or B."""
    kind = rng.choices([1, 3, 18, 5], [14, 2, 3, 1])[0]
    bits = f"{kind:06b}00{rng.randrange(200_000_000, 700_000_000):030b}"
    if kind == 5:
        bits += f"{rng.getrandbits(386):0386b}00"
    else:
        before = 19 if kind == 18 else 23
        bits += f"{rng.getrandbits(before):0{before}b}"
        bits += f"{rng.randrange(108_000_000):028b}{rng.randrange(54_000_000):027b}"
        bits += f"{rng.getrandbits(75 - before):0{75 - before}b}"
    values = [int(bits[at : at + 6], 2) for at in range(0, len(bits), 6)]
    payload = "".join(chr(value + 48 + 8 * (value > 39)) for value in values)
    key = number % 10
    bodies = [f"2,1,{key},A,{payload[:60]},0", f"2,2,{key},A,{payload[60:]},2"]
    tags = summed(f"s:r1,c:{1767600000 + number // 100}")
    return [
        f"\\{tags}\\!{summed(f'AIVDM,{body}')}\n"
        for body in (bodies if kind == 5 else [f"1,1,,B,{payload},0"])
    ]


def write_gpx(path: Path, points: int) -> None:
    with path.open("w") as file:
        file.write("<gpx><trk><name>Ride</name><trkseg>\n")
        for n in range(points):
            file.write(
                f'<trkpt lat="{47 + n / 1e6:.7f}" lon="{8 + n / 2e6:.7f}"><ele>{n % 900}.5</ele>'
                f"<time>2026-01-05T{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}Z</time>"
                f"<extensions><x:TrackPointExtension><x:hr>{90 + n % 80}</x:hr>"
                "</x:TrackPointExtension></extensions></trkpt>\n"
            )
        file.write("</trkseg></trk></gpx>\n")


def fastest(command: list[str | Path]) -> Run:
    return min((measure(command) for _ in range(RUNS)), key=lambda run: run.cpu_seconds)


def ours(script: str) -> Run:
    program = os.environ.get("SIGHTLINE", "build/sightline")
    return fastest([program, "--threads", "1", "--format", "csv", "--no-header", "-c", script])


def print_row(work: str, count: int, run: Run, start_seconds: float) -> None:
    rate = count / (run.cpu_seconds - start_seconds)
    print(f"| {work} | {count:,} | {rate:,.0f} | {run.peak_mb:.0f} |")


def main(folder: Path) -> None:
    rng = random.Random(1)
    lines = [line for number in range(DISTINCT) for line in message(rng, number)]
    small, large, ride, empty = (folder / n for n in ("a.nmea", "b.nmea", "c.gpx", "d.nmea"))
    small.write_text("".join(lines) * 2)
    large.write_text("".join(lines) * COPIES)
    empty.touch()
    write_gpx(ride, POINTS)
    start = ours(f"FROM '{empty}'").cpu_seconds
    few = "(ts TIMESTAMP, mmsi INTEGER, position GEOMETRY, speed DOUBLE, course DOUBLE)"
    print("| Work | Sentences or points | For each CPU second | Peak MB |\n|---|---|---|---|")
    for work, script in {
        "`read_ais`, all columns": f"SELECT count(COLUMNS(*)) FROM '{large}'",
        "`read_ais`, three columns": f"SELECT count(COLUMNS('ts|mmsi|^position')) FROM '{large}'",
        "An AIS source, all columns": f"CREATE SOURCE s FROM '{large}'",
        "An AIS source, five columns": f"CREATE SOURCE s {few} FROM '{large}'",
    }.items():
        print_row(work, len(lines) * COPIES, ours(script), start)
    if TESTS_PYTHON.exists():
        peer = fastest([TESTS_PYTHON, "-c", PYAIS, small])
        if peer.stdout != ours(f"SELECT sum(mmsi) FROM '{small}'").stdout:
            raise BenchError("pyais and Sightline found different messages")
        peer_start = fastest([TESTS_PYTHON, "-c", PYAIS, empty]).cpu_seconds
        print_row("pyais", len(lines) * 2, peer, peer_start)
    else:
        print("| pyais | not installed: run `make test` first | | |")
    run = ours(f"SELECT count(COLUMNS(*)) FROM '{ride}'")
    print_row(f"`read_gpx`, all columns, {ride.stat().st_size / 1e6:.0f} MB", POINTS, run, start)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
