"""sightline demo traffic."""

from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from browsing import browsing
from live import until
from serving import serving
from test_demo_command import offline  # noqa: F401

PLACES = "id,lat,lon,road\n007,52.37,4.89,Ring\n8,52.38,4.9,Ring\n"
HOURS = [datetime(2026, 7, 6) + timedelta(hours=i) for i in range(48)]
LONG = "Time;Sensor;kmh\n" + "".join(
    f"{ts};{sensor};{1.609344 * (40 + ts.hour)}\n" for ts in HOURS for sensor in ("007", "8", "x")
)
WIDE = "007,8\n" + "".join(f"{40 + ts.hour},{40 + ts.hour}\n" for ts in HOURS)
FROM_PANDAS = ",007,8\n" + "".join(f"{ts},{40 + ts.hour},{40 + ts.hour}\n" for ts in HOURS)
EXPORTED = "Date,Time,Station ID,Speed (km/h)\n" + "".join(
    f"{ts:%Y-%m-%d,%H:%M},{sensor},{1.609344 * (40 + ts.hour)}\n"
    for ts in HOURS
    for sensor in ("007", "8")
)
WIDE_BY_DATE = FROM_PANDAS.replace(" ", ",").replace(",007", "date,time,007")
BY_HOUR = "date,hour,id,mph\n" + "".join(f"{ts:%Y-%m-%d,%H},8,50\n" for ts in HOURS)
UNNAMED_KMH = "ts,id,speed\n" + "".join(f"{ts},8,130\n" for ts in HOURS)


def demo(sightline, *arguments, env=None):
    return serving(sightline, *arguments, command="demo traffic", env=env)


def write(sightline, places, readings):
    folder = sightline.folder / "it's data"
    folder.mkdir()
    (folder / "places.csv").write_text(places)
    (folder / "speeds.csv").write_text(readings)
    return folder.name


@pytest.mark.unsanitized
def test_the_simulated_city_has_a_rush_a_forecast_and_an_alert(sightline, offline):  # noqa: F811
    with demo(sightline, "--speed", "1200", env=offline) as server:
        assert server.page == "/#/map"
        crash = "FROM sightline.alerts WHERE ts > '2026-01-15 15:30' AND row LIKE '%Basalt%North%'"
        until(lambda: server.rows(crash))
        assert server.rows("SELECT count(*), count(DISTINCT street) FROM sensors") == [(360, 12)]
        ((night, rush, usual),) = server.rows(
            """SELECT avg(refined) FILTER (hour(ts) = 10), avg(refined) FILTER (hour(ts) = 15),
              avg(usual) FILTER (hour(ts) = 15) FROM centre_refined_speed"""
        )
        assert night > 60 and rush < night - 5 and abs(rush - usual) < 5
        ((weekday, weekend),) = server.rows(
            """SELECT avg(expected('usual', sensor, TIMESTAMP '2026-01-16 16:00')),
              avg(expected('usual', sensor, TIMESTAMP '2026-01-17 16:00')) FROM centre_sensors"""
        )
        assert weekday < weekend - 5
        steps = "SELECT len(rest) FROM centre_predicted_speed WHERE ts = '2026-01-15 15:29'"
        assert server.rows(steps) == [(198,)]
        dropped = "SELECT (SELECT count(DISTINCT sensor) FROM speeds) < count(*) FROM sensors"
        assert server.rows(dropped) == [(True,)]
        assert "warning" not in server.log
    assert not list(offline["TMPDIR"].iterdir())


@pytest.mark.parametrize(
    ("readings", "flags"),
    [
        (LONG, ()),
        (EXPORTED, ()),
        (FROM_PANDAS, ()),
        (WIDE_BY_DATE, ()),
        (WIDE, ("--start", "2026-07-06", "--step", "60")),
    ],
    ids=["long", "exported", "wide", "date and time", "no times"],
)
def test_the_last_day_of_given_files_is_replayed_in_their_zone(sightline, readings, flags):
    folder = write(sightline, PLACES, readings)
    flags += ("--data", folder, "--time-zone", "Europe/Amsterdam", "--speed", "1000000")
    with demo(sightline, *flags) as server:
        until(lambda: "has been replayed" in server.log)
        assert server.rows("SELECT min(sensor), min(street), count(*) FROM speeds") == [
            ("007", "Ring", 48)
        ]
        blend = "SELECT ts::TEXT, round(raw), round(usual) FROM centre_refined_speed ORDER BY ts"
        assert server.rows(blend) == [
            (str(ts - timedelta(hours=2)), 40 + ts.hour, 40 + ts.hour) for ts in HOURS[24:]
        ]
        assert ("left out: 1, such as x" in server.log) == (readings is LONG)


def area_rows(server, prefix):
    views = ["speeds", "raw_speed", "usual_speed", "refined_speed", "recent_speed"]
    parts = ["sensors", *views, "predicted_speed"]
    text = "SELECT regexp_replace(r::TEXT, '(\\.\\d{4})\\d+', '\\1', 'g') FROM %s_%s r ORDER BY 1"
    return {part: server.rows(text % (prefix, part)) for part in parts}


def test_its_area_is_the_console_s_and_alerts_are_in_the_map_s_zone(sightline, browser):
    # Sensors differ, days differ, and some readings are not to be believed.
    places = "id,lat,lon,road\n1,52.37,4.89,Ring\n2,52.371,4.891,Ring\n3,52.6,5.2,Bay\n"
    times = [datetime(2026, 7, 6) + timedelta(minutes=10 * i) for i in range(3 * 144)]
    readings = "ts,sensor,mph\n" + "".join(
        f"{ts},{n},{(i * 7 + n * n * 11) % 131}\n" for i, ts in enumerate(times) for n in (1, 2, 3)
    )
    flags = ("--data", write(sightline, places, readings), "--time-zone", "Europe/Amsterdam")
    with (
        demo(sightline, *flags, "--speed", "1000000") as server,
        browsing(browser, server.url, timezone_id="Asia/Tokyo") as tab,
    ):
        until(lambda: "has been replayed" in server.log)
        until(lambda: server.rows("FROM centre_predicted_speed WHERE ts = '2026-07-08 21:50'"))
        wanted = area_rows(server, "centre")
        assert len(wanted["sensors"]) == 2 and len(wanted["predicted_speed"]) == 144

        # Renaming makes the views anew, from the console's SQL. A poll may be on its way.
        tab.may_fail_requests = True
        tab.go("map")
        tab.button("Rename the area").click()
        tab.page.get_by_label("Name", exact=True).fill("Drawn")
        tab.button("Rename").click()
        expect(tab.page.get_by_role("dialog")).to_have_count(0)
        until(lambda: server.rows("FROM drawn_predicted_speed WHERE ts = '2026-07-08 21:50'"))
        assert area_rows(server, "drawn") == wanted

        server.rows("CREATE RULE crawl ON speeds WHEN NEW.mph = 0.5 DO NOTIFY 'console'")
        server.rows("INSERT INTO readings VALUES ('2026-07-09 06:55', '3', 0.5)")
        popup = tab.page.get_by_role("log").get_by_role("button", name="crawl")
        expect(popup).to_contain_text("Bay · Thu 9 Jul, 08:55:00 Amsterdam time")
        popup.click()
        expect(tab.page.get_by_role("dialog")).to_contain_text("08:55:00 Amsterdam time")


def test_it_takes_a_tile_server(sightline):
    tiles = "http://127.0.0.1:1/{z}/{x}/{y}.png"
    flags = ("--data", write(sightline, PLACES, LONG), "--map-tiles", tiles, "--map-credit", "Us")
    with demo(sightline, *flags) as server:
        session = server.get("/v1/me").json
        assert (session["map_tiles"], session["map_credit"]) == (tiles, "Us")
    result = sightline.run("demo", "traffic", "--map-tiles", "tiles")
    assert result.status == 2 and "--map-tiles takes a URL" in result.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("places", "readings", "flags", "words"),
    [
        ("a,b\n1,2\n", WIDE, (), "has the columns sensor, longitude and latitude"),
        (PLACES, "a,b\n1,2\n", (), "ts, sensor and mph, or a column for each sensor of"),
        (PLACES + "8,1,1,\n", WIDE, (), "places.csv: row 3: the sensor '8' is there twice"),
        (PLACES + "9,-118,34,\n", WIDE, (), "are longitude and latitude swapped?"),
        (PLACES, WIDE + "1,fast\n", (), "speeds.csv: row 49: 'fast' is not a speed"),
        (PLACES, LONG + "noon;8;1\n", (), "row 145: 'noon' is not a time"),
        (PLACES, WIDE, (), "no speed from before its last day, 2012-03-01"),
        (PLACES, LONG, ("--time-zone", "Mars"), "--time-zone cannot be 'Mars'"),
        (PLACES, BY_HOUR, (), "speeds.csv has days but no times of day"),
        (PLACES, UNNAMED_KMH, (), "if they are km/h, name their column kmh"),
    ],
    ids=range(10),
)
def test_wrong_files_are_named(sightline, places, readings, flags, words):
    folder = write(sightline, places, readings)
    result = sightline.run("demo", "traffic", "--listen", "127.0.0.1:0", "--data", folder, *flags)
    assert result.status == 1 and words in result.stderr, result.stderr
