"""examples/traffic: the seven queries, fed over TCP by its feeder, against traffic_model."""

import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest

import traffic_model as model
from live import CSV, live
from program import HANG_SECONDS, quote, typed
from test_tcp_source import find_port

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/traffic"
COLUMNS = {
    "speeds": "ts, '#' || sensor, mph, street, ST_X(position)",
    "area_speeds": "area, ts, '#' || sensor, mph",
    "raw_speed": "*",
    "usual_speed": "*",
    "refined_speed": "*",
    "recent_speed": "*",
    "predicted_speed": "area, ts, like_day, len(rest)",
}


def example(*names):
    return "".join((EXAMPLE / f"{name}.sql").read_text() for name in names).replace(":9000", ":0")


def feed(port, text):
    command = [sys.executable, EXAMPLE / "feed.py", "--port", str(port)]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=HANG_SECONDS)


def send(port, first, end):
    rows = [f"{ts},{sensor},{mph}\n" for ts, sensor, mph in model.readings() if first <= ts < end]
    fed = feed(port, "ts,sensor,mph\n" + "".join(rows))
    assert fed.stdout.startswith(f"{len(rows)} rows"), fed.stderr


def plain(cell):
    if cell in model.SENSORS:
        return f"#{cell}"
    return str(cell) if isinstance(cell, datetime) else cell


def assert_same(found, wanted):
    def key(row):
        return [cell for cell in row if isinstance(cell, str)]

    wanted = [tuple(map(plain, row)) for row in wanted]
    assert len(found) == len(wanted) > 0
    for got, row in zip(sorted(found, key=key), sorted(wanted, key=key), strict=True):
        assert all(
            a == b or (None not in (a, b) and not isinstance(a, str) and abs(a - b) < 0.01)
            for a, b in zip(got, row, strict=True)
        ), (got, row)


def xml_rows(path):
    rows = ElementTree.parse(path).getroot()
    return [tuple(typed(field.text or "") for field in row[:-1]) for row in rows]


def town():
    sensors = ", ".join(
        f"({quote(name)}, {quote(street)}, ST_Point({x}, 1))"
        for name, (street, x) in model.SENSORS.items()
    )
    areas = ", ".join(
        f"({quote(name)}, ST_MakeEnvelope({west}, 0, {east}, 2))"
        for name, (west, east) in model.AREAS.items()
    )
    views = example("views").replace("period =", "max_error = 0.001, period =")
    return f"""CREATE TABLE sensors AS FROM (VALUES {sensors}) v(sensor, street, position);
        {example("listen")} {views} INSERT INTO areas (area, shape) VALUES {areas};
        SET VARIABLE centre = ST_MakeEnvelope(30, 0, 31, 1); {example("outputs", "anomalies")}"""


def one_shot():
    """The same seven as plain views, whose names start with once_."""
    names = re.compile(rf"\b({'|'.join(COLUMNS)})\b")
    views = re.findall(r"CREATE MATERIALIZED (VIEW .*?;)", example("views"), re.DOTALL)
    return "".join("CREATE " + names.sub(r"once_\1", view) for view in views)


def test_each_query_and_the_xml_are_right_across_a_restart_and_a_new_weight(sightline):
    restart, change = model.WEDNESDAY + 40 * model.MINUTE, model.WEDNESDAY + 150 * model.MINUTE
    wanted = model.answers(lambda ts: 0.3 if ts < change else 0.9)
    with live(sightline, *CSV, "--db", "town.db") as program:
        program.rows(town())
        send(find_port(program), model.MONDAY, restart)
        assert program.end().status == 0
    with live(sightline, *CSV, "--db", "town.db") as program:
        port = find_port(program)
        send(port, restart, change)
        program.rows(one_shot())
        for name, columns in COLUMNS.items():
            once = program.rows(f"SELECT {columns} FROM once_{name}")
            assert_same(once, [row for row in wanted[name] if row[name != "speeds"] < change])
        program.rows("UPDATE areas SET weight = 0.9")
        send(port, change, model.END)
        for name, columns in COLUMNS.items():
            assert_same(program.rows(f"SELECT {columns} FROM {name}"), wanted[name])
        assert program.rows("FROM sightline.rejected") == []
        assert program.end().status == 0
    assert_same(xml_rows(sightline.folder / "refined.xml"), wanted["refined_speed"])
    assert_same(xml_rows(sightline.folder / "predicted.xml"), wanted["predicted_steps"])

    # The town has each of the cases that the views must tell apart.
    cases = {(raw is None, usual is None) for _, _, raw, usual, _ in wanted["refined_speed"]}
    assert len(cases) == 4
    likes = {like for _, ts, like, _ in wanted["predicted_speed"] if ts >= model.WEDNESDAY}
    assert likes == {None, model.MONDAY, model.MONDAY + model.DAY}

    alerts = "SELECT rule, ts, row->>'street' FROM sightline.alerts"
    jam = ("unusual_jam", str(model.WEDNESDAY + 110 * model.MINUTE), "Mill <Lane> & Co")
    assert sightline.sql(alerts, "--db", "town.db").rows == [jam]


def test_the_feeder_refuses_times_that_fall(sightline):
    with live(sightline, *CSV) as program:
        program.rows(example("listen"))
        rows = "ts,sensor,mph\n2026-01-05 08:01,a,1\n2026-01-05 08:00,a,1\n"
        fed = feed(find_port(program), rows)
        assert fed.returncode == 1 and "sort the rows by time" in fed.stderr


@pytest.mark.unsanitized
def test_the_los_angeles_files_are_read_in_utc(sightline, shared):
    for name in ("graph_sensor_locations.csv", "los_speed.csv.gz"):
        (sightline.folder / name).symlink_to(shared(f"traffic/{name}"))
    assert sightline.rows(
        f"""{example("los_angeles")}
        SELECT count(*), min(ts), max(ts), arg_min(mph, ts) FILTER (sensor = '773869')
        FROM recording JOIN sensors USING (sensor)"""
    ) == [(207 * 288 * 7, "2012-03-01 08:00:00", "2012-03-08 07:55:00", 64.375)]
