"""A day of the paper's 6,300 sensors through examples/traffic: TCP, Q1 to Q7, a database and XML.

Usage: python3 bench/geo_queries.py [SENSORS], with $SIGHTLINE if the program is not build/sightline
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet
from numpy.typing import NDArray

import traffic_peer
from measure import BenchError
from traffic_peer import MINUTES, SLOTS, Answers, City

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/traffic"
PROGRAM = os.path.abspath(os.environ.get("SIGHTLINE", "build/sightline"))
MIDNIGHT, HISTORY_DAYS = "2026-01-15 08:00", 3
AREAS = [(-116.05, 35.0, -115.99, 35.05), (-117.0, 34.0, -115.0, 36.0)]
# The streams that have retention = 0, and whether a second sketch takes in the day.
SETTINGS = {
    "storing everything": ("", False),
    "storing all but Q1 and Q2": ("speeds|area_speeds", False),
    "the same, and sketching the day": ("speeds|area_speeds", True),
    "`retention = 0`": (r"\w+", False),
}
SKETCH = re.compile(r"CREATE SKETCH .*?;", re.DOTALL)


def example(name: str) -> str:
    return (EXAMPLE / f"{name}.sql").read_text()


def prepare(folder: Path, count: int) -> tuple[City, bytes]:
    """Makes city.db, with a sketch of the earlier days. Gives what is sent, with punctuation."""
    day = f"TIMESTAMP '{MIDNIGHT}'"
    first, end = f"{day} - INTERVAL {HISTORY_DAYS} DAYS", f"{day} + INTERVAL 1 DAY"

    def export(function: str, start: str, stop: str) -> str:
        return f"""COPY (SELECT [{function}('usual', sensor, ts) FOR ts IN
            range({start}, {stop}, INTERVAL 5 MINUTES)] AS mph FROM sensors)
            TO '{function}.parquet';"""

    script = f"""SET VARIABLE sensors = {count}; {example("simulated")}
        CREATE VIEW history AS FROM simulated({first}, {day}, INTERVAL 5 MINUTES)
          WHERE mph > 0 AND mph <= 120;
        {SKETCH.findall(example("views"))[0].replace("ON speeds", "ON history")}
        COPY (FROM simulated({day}, {end}, INTERVAL 1 MINUTE, gaps := false) ORDER BY ts, sensor)
          TO 'day.csv' (HEADER false);
        COPY (SELECT sensor, street, ST_AsWKB(position) AS position, ST_X(position) AS longitude,
          ST_Y(position) AS latitude FROM sensors) TO 'sensors.parquet';
        {export("expected", day, end)} {export("recalled", first, day)}"""
    subprocess.run([PROGRAM, "--db", "city.db"], input=script.encode(), cwd=folder, check=True)

    def matrix(name: str) -> NDArray[np.float64]:
        lists = pyarrow.parquet.read_table(folder / f"{name}.parquet")["mph"].combine_chunks()
        return np.asarray(lists.flatten().to_numpy(zero_copy_only=False)).reshape(count, -1)

    text = (folder / "day.csv").read_bytes()
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))[count - 1 :: count] + 1
    midnight = np.datetime64(MIDNIGHT, "us")
    feed = b"".join(
        text[start:stop] + f"#watermark {midnight + np.timedelta64(minute + 1, 'm')}\n".encode()
        for minute, (start, stop) in enumerate(zip([0, *ends], ends, strict=False))
    )
    sensors = pyarrow.parquet.read_table(folder / "sensors.parquet")
    city = City(sensors, midnight, matrix("expected"), matrix("recalled"))
    if len(ends) != MINUTES or city.usual.shape[1] != SLOTS:
        raise BenchError("the simulator did not give a whole day")
    return city, feed


def definitions(box: tuple[float, ...], unstored: str, sketches: bool) -> str:
    source = example("listen").replace(":9000", ":0")
    if re.fullmatch(unstored, "readings"):
        source = source.replace("ack = true", "ack = true, retention = 0")
    views = re.sub(
        rf"(CREATE MATERIALIZED VIEW (?:{unstored})) AS",
        r"\1 WITH (retention = 0) AS",
        SKETCH.sub(lambda found: found[0].replace("usual", "today") * sketches, example("views")),
    )
    return f"{source}{views}SET VARIABLE centre = ST_MakeEnvelope{box};{example('outputs')}"


def replay(folder: Path, script: str, feed: bytes) -> tuple[float, float, dict[str, int]]:
    """Wall seconds from the first byte until the program has closed its files and ended; its CPU
    seconds; and the rows that each view has had."""
    for name in ("refined.xml", "predicted.xml"):
        (folder / name).unlink(missing_ok=True)
    shutil.copy(folder / "city.db", folder / "run.db")
    command = [PROGRAM, "--db", "run.db", "--format", "csv", "--no-header"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder) as program:
        assert program.stdin and program.stdout and program.stderr
        program.stdin.write(f"{script}SELECT 'ready';\n".encode())
        program.stdin.flush()
        if not program.stdout.readline():
            raise BenchError(program.stderr.read().decode())
        port = int(program.stderr.readline().rpartition(b":")[2])
        began = time.monotonic()
        with socket.create_connection(("127.0.0.1", port)) as sender, sender.makefile() as answers:
            sender.sendall(feed)
            sender.shutdown(socket.SHUT_WR)
            answers.read()
        before = os.times()
        shown, said = program.communicate(b"SHOW MATERIALIZED VIEWS;")
        wall, after = time.monotonic() - began, os.times()
    if program.returncode:
        raise BenchError(said.decode())
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    rows = [line.split(",") for line in shown.decode().splitlines()]
    return wall, cpu, {row[0]: int(row[3]) for row in rows}


def check_xml(path: Path, wanted: dict[str, NDArray[Any]]) -> None:
    texts: dict[str, list[str | None]] = {}
    for field in ElementTree.parse(path).iter("field"):
        texts.setdefault(field.attrib["name"], []).append(field.text)
    found = {name: np.array(texts[name], values.dtype) for name, values in wanted.items()}
    order = np.lexsort([found[name] for name in ("predicted_ts", "ts") if name in found])
    for name, values in wanted.items():
        got = found[name][order]
        is_time = values.dtype.kind == "M"
        if got.shape != values.shape or not (
            np.array_equal(got, values) if is_time else np.allclose(got, values, rtol=0, atol=1e-4)
        ):
            raise BenchError(f"{name} in {path.name} is not what NumPy finds")


def check(folder: Path, rows: dict[str, int], wanted: Answers) -> None:
    if (rows["speeds"], rows["area_speeds"]) != (wanted.speeds, wanted.area_speeds):
        raise BenchError(f"the rows of Q1 and Q2 are not NumPy's: {rows}")
    check_xml(folder / "refined.xml", wanted.refined)
    check_xml(folder / "predicted.xml", wanted.predicted)


def show(members: int, title: str, wall: float, cpu: float, size: str) -> None:
    pace = round(60 * MINUTES / wall, -2)
    print(f"| {members:,} | {title} | {wall:.1f} | {cpu:.1f} | {pace:,.0f} | {size} |", flush=True)


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        city, feed = prepare(folder, count)
        print(f"{count * MINUTES:,} readings, {len(feed) / 1e6:.0f} MB of CSV:\n")
        print("| Sensors in the area | Run | Wall s | CPU s | Times real time | Database, MB |")
        print("|---|---|---|---|---|---|")
        for box in AREAS:
            began, spent = time.monotonic(), time.process_time()
            wanted = traffic_peer.run(city, box, feed, folder)
            peer = time.monotonic() - began, time.process_time() - spent
            for title, setting in SETTINGS.items():
                wall, cpu, rows = replay(folder, definitions(box, *setting), feed)
                check(folder, rows, wanted)
                size = (folder / "run.db").stat().st_size / 1e6
                show(wanted.members, f"Sightline, {title}", wall, cpu, f"{size:.0f}")
            show(wanted.members, "pyarrow and NumPy, in one batch", *peer, "none")


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 6300)
    except BenchError as error:
        sys.exit(str(error))
