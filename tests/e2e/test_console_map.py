"""The console's map of sensors and its areas, in Chromium against a server.

The tables have none of the demo's names, and every name that can be is hostile. The tests share one
server and one tab, and each leaves the readings as it found them, or later.
"""

import re
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from browsing import PHONE, browsing
from live import until
from serving import callers, serving

STREAM = "<img src=s> lo'op\"s"
LOOPS = '"<img src=s> lo\'op""s"'
STREET = '<img src=r> O\'Hara "Way"'
SLOW = "<img src=i>'1"
NAME = '<img src=a> King\'s "Cross"'
PREFIX = "img_src_a_king_s_cross"
VIEWS = ["speeds", "raw_speed", "usual_speed", "refined_speed", "recent_speed", "predicted_speed"]

# Tokyo is 9 hours ahead, so its days are not UTC's. Each past day has a speed of its own, all day
# long. Today, Thursday the 15th, the first two stations do 20 and 60 at 08:00.
SITE = f"""
CREATE TABLE stations (station TEXT, road TEXT, lng DOUBLE, lat DOUBLE);
INSERT INTO stations VALUES ($${SLOW}$$, $${STREET}$$, 139.70, 35.66),
  ('next', 'Ring', 139.71, 35.65), ('fast', 'Bay', 139.76, 35.68),
  ('zero', 'Bay', 139.74, 35.62), ('quiet', 'Bay', 139.66, 35.62),
  ('never', 'Bay', 139.66, 35.69), ('swapped', 'Bay', 35.6, 139.7);
CREATE TABLE "<img src=t>" AS SELECT '<img src=l>' AS name,
  ST_GeomFromText('LINESTRING(139.66 35.64, 139.76 35.64)') AS line;
CREATE TABLE metres AS SELECT ST_Point(500000, 4000000) AS spot;
CREATE SOURCE {LOOPS} ("se""en" TIMESTAMPTZ, lanes INT, station TEXT, "speed'kmh" DOUBLE)
  WITH (time = 'se"en');
INSERT INTO {LOOPS}
  SELECT ts - INTERVAL 9 HOURS, 3, station, CASE WHEN day(ts) < 15 THEN 10 + 7 * day(ts)
    WHEN station = 'next' THEN 60 WHEN station = 'fast' THEN 95 WHEN station = 'zero' THEN 0
    ELSE 20 END
  FROM stations,
    range(TIMESTAMP '2026-01-05', TIMESTAMP '2026-01-15 08:01', INTERVAL 15 MINUTES) t(ts)
  WHERE station <> 'never' AND (station <> 'quiet' OR ts <= '2026-01-15 07:00');
ALTER SOURCE {LOOPS} ADVANCE TO '2026-01-14 23:01';
CREATE SKETCH "pa'st" ON {LOOPS} (station, "se""en", "speed'kmh")
  WITH (period = '1 day', step = '15 minutes', time_zone = 'Asia/Tokyo');
-- It has all that a stream of readings has, but only a few of them.
CREATE MATERIALIZED VIEW "!crawling" AS
  FROM {LOOPS} JOIN stations USING (station) WHERE "speed'kmh" < 10;
"""
PIXEL = """([z, x, y]) => {
    const canvas = [...document.querySelectorAll(".map-canvas")].find((c) => c.style.zIndex == z);
    const { left, top } = canvas.getBoundingClientRect();
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.drawImage(canvas, -Math.round(x - left), -Math.round(y - top));
    const { data } = pen.getImageData(0, 0, 1, 1);
    return "#" + [...data].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}"""


@pytest.fixture(scope="module")
def roles(module_sightline):
    with serving(module_sightline, "--db", "site.db") as server:
        server.rows(SITE)
        yield callers(server)


@pytest.fixture(scope="module")
def site(roles):
    return roles[0]


def signed_in(server):
    return {"extra_http_headers": {"Authorization": f"Bearer {server.token}"}}


@pytest.fixture(scope="module")
def shared_tab(browser, roles):
    with browsing(browser, roles[1].url, timezone_id="Europe/Paris", **signed_in(roles[1])) as tab:
        tab.go("map")
        yield tab
        # An element made from any of the names would have asked for its picture.
        assert [url for url in tab.requests if re.search("/[a-z]$", url)] == []


@pytest.fixture
def tab(shared_tab):
    """A writer's, on the map."""
    shared_tab.may_fail_requests = False
    return shared_tab


def region(tab, name):
    return tab.page.get_by_role("region", name=name, exact=True)


def spot(tab, sensor):
    """Where a sensor is on the screen, found by way of the list."""
    region(tab, "Sensors").get_by_role("button", name=sensor).focus()
    expect(tab.page.get_by_role("tooltip")).to_contain_text(f"Sensor {sensor}")
    box = tab.page.locator(".sensor-ring").bounding_box()
    tab.page.keyboard.press("Escape")
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def around(tab, first, last):
    """The corners of a rectangle around two sensors, clockwise."""
    (left, top), (right, bottom) = spot(tab, first), spot(tab, last)
    left, top, right, bottom = left - 15, top - 15, right + 15, bottom + 15
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def drag_rectangle(tab, start, end):
    tab.button("Rectangle").click()
    expect(tab.page.locator(".drawing")).to_be_visible()
    tab.page.mouse.move(*start)
    tab.page.mouse.down()
    tab.page.mouse.move(*end, steps=2)
    tab.page.mouse.up()


def click_polygon(tab, corners, press):
    tab.button("Polygon").click()
    expect(tab.page.locator(".drawing")).to_be_visible()
    for corner in [*corners, corners[0]]:
        press(*corner)


def expect_figures(tab, **figures):
    for name, value in figures.items():
        shown = region(tab, "Area").locator("dl > div", has_text=name).locator("dd")
        expect(shown).to_have_text(f"{value:.1f} km/h")


def usual_of(site, *stations):
    return site.rows(
        "SELECT avg(expected('pa''st', s, TIMESTAMP '2026-01-14 23:00')) FROM unnest($1) t(s)",
        parameters=[list(stations)],
    )[0][0]


def expect_forecast(tab, day):
    expect(region(tab, "Area")).to_contain_text(re.compile(rf"follows \w+,? {day} Jan 2026"))
    expect_figures(tab, Forecast=10 + 7 * day)


def closest_weekday(speed):
    return min([5, 6, 7, 8, 9, 12, 13, 14], key=lambda day: abs(10 + 7 * day - speed))


def views(site):
    return [row[0] for row in site.rows("SHOW MATERIALIZED VIEWS") if row[0] != "!crawling"]


def test_sensors_are_found_coloured_and_described(tab, site):
    head = tab.page.locator(".page-head")
    expect(head).to_contain_text(f"15 Jan 2026, 08:00 · Asia/Tokyo · 6 sensors in {STREAM}")
    legend = ["Under 25 km/h 1", "25 to 50 km/h 0", "50 to 70 km/h 1", "70 to 90 km/h 0"]
    legend += ["From 90 km/h 1", "Faulty 1", "Silent 2"]
    expect(region(tab, "Legend").get_by_role("listitem")).to_have_text(legend)
    expect(region(tab, "Sensors")).to_contain_text("Not on the map: 1 sensor")
    expect(region(tab, "Layers")).to_contain_text("metresNot in degrees")

    for sensor, colour in [(SLOW, "#b3122bff"), ("fast", "#3478bdff"), ("quiet", "#f5f6f8ff")]:
        assert tab.page.evaluate(PIXEL, [450, *spot(tab, sensor)]) == colour
    tip = tab.page.get_by_role("tooltip")
    usual = f"Usual{usual_of(site, SLOW):.1f} km/h"
    for sensor, words in [
        (SLOW, f"{STREET}Sensor {SLOW}Speed20.0 km/h{usual}UpdatedThu 15 Jan, 08:00:00"),
        ("zero", "cannot be right"),
        ("quiet", "Silent for 1 hLast speed20.0 km/h"),
        ("never", "No reading in the last 3 h"),
    ]:
        tab.page.mouse.move(*spot(tab, sensor))
        expect(tip).to_contain_text(words)

    # The road is half way between two rows of sensors.
    (x, above), (_, below) = spot(tab, SLOW), spot(tab, "zero")
    road = [300, x, (above + below) / 2]
    assert not tab.page.evaluate(PIXEL, road).endswith("00")
    tab.page.get_by_role("checkbox", name="<img src=t>").uncheck()
    until(lambda: tab.page.evaluate(PIXEL, road).endswith("00"))


def test_a_bad_shape_is_refused_and_leaves_nothing(tab, site):
    a, b, c, d = around(tab, SLOW, "next")
    alert = tab.page.get_by_role("alert")
    click_polygon(tab, [a, c, b, d], tab.page.mouse.click)
    expect(alert).to_contain_text("This polygon crosses itself")
    drag_rectangle(tab, a, b)
    expect(alert).to_contain_text("This shape has no inside")

    # The keyboard starts in the middle of the map, which has no sensor just to its north-east.
    tab.button("Rectangle").press("Enter")
    expect(tab.page.locator(".drawing")).to_be_focused()
    tab.page.keyboard.press("Enter")
    centre = tab.page.locator(".map-credit")
    for key in ("ArrowRight", "ArrowUp"):
        before = centre.inner_text()
        tab.page.keyboard.press(key)
        expect(centre).not_to_have_text(before)
    tab.page.keyboard.press("Enter")
    expect(alert).to_contain_text("There is no sensor in this area")
    tab.button("Dismiss").click()
    tab.button("Show everything").click()
    assert views(site) == []


def test_a_reader_on_a_phone_gets_the_chart_from_one_shot_queries(browser, roles, site):
    with browsing(browser, site.url, color_scheme="dark", **PHONE, **signed_in(roles[2])) as phone:
        phone.go("map")
        phone.page.touchscreen.tap(*spot(phone, "fast"))
        expect(phone.page.get_by_role("tooltip")).to_contain_text("95.0 km/h")
        click_polygon(phone, around(phone, SLOW, "next"), phone.page.touchscreen.tap)
        usual = usual_of(site, SLOW, "next")
        expect_figures(phone, Raw=40, Usual=usual, Refined=0.3 * usual + 0.7 * 40)
        expect_forecast(phone, closest_weekday(0.3 * usual + 0.7 * 40))
        expect(region(phone, "Area")).to_contain_text("Views need a writer or admin token")
        phone.page.get_by_role("slider").press("Home")
        expect_figures(phone, Refined=40)
        expect_forecast(phone, 5)
        assert phone.page.locator(".page-body").evaluate("(body) => body.scrollWidth") <= 390
    assert views(site) == []


def test_a_rectangle_starts_views_that_follow_the_stream_and_the_slider(tab, site):
    corners = around(tab, SLOW, "next")
    drag_rectangle(tab, corners[0], corners[2])
    usual = usual_of(site, SLOW, "next")
    expect(tab.button("Remove the area")).to_be_visible()
    expect_figures(tab, Raw=40, Usual=usual, Refined=0.3 * usual + 0.7 * 40)
    expect_forecast(tab, closest_weekday(0.3 * usual + 0.7 * 40))
    expect(region(tab, "Area")).to_contain_text("2 sensors · at 08:00")
    assert sorted(views(site)) == sorted(f"area_1_{view}" for view in VIEWS)
    # Only today is read, from Tokyo's midnight.
    assert site.rows("SELECT min(ts), count(*) FROM area_1_speeds") == [("2026-01-14 15:00:00", 66)]

    chart = tab.page.get_by_role("figure")
    chart.press("ArrowLeft")
    expect(chart).to_contain_text("Thu 15 Jan, 23:45")

    tab.page.get_by_role("slider", name="Weight of history").press("Home")
    expect_figures(tab, Refined=40)
    expect_forecast(tab, 5)
    until(lambda: site.rows("SELECT DISTINCT refined FROM area_1_refined_speed") == [(40,)])
    last_match = "SELECT arg_max(like_day, ts) FROM area_1_predicted_speed"
    assert site.rows(last_match) == [(str(datetime(2026, 1, 5) - timedelta(hours=9)),)]

    # The second row comes late, with the time of the first, and must not be missed.
    add = f"INSERT INTO {LOOPS} VALUES ('2026-01-14 23:15', 3, $1, $2)"
    site.rows(add, parameters=[SLOW, 30])
    expect(region(tab, "Sensors")).to_contain_text("30.0 km/h")
    site.rows(add, parameters=["next", 80])
    expect(region(tab, "Sensors")).to_contain_text("80.0 km/h")
    site.rows(f"ALTER SOURCE {LOOPS} ADVANCE TO '2026-01-14 23:16'")
    expect_figures(tab, Raw=55, Refined=55)

    # A poll may be on its way as the views go, and one removal is refused.
    tab.may_fail_requests = True
    tab.button("Rename the area").click()
    tab.page.get_by_label("Name", exact=True).fill(NAME)
    tab.button("Rename").click()
    expect(tab.page.get_by_role("dialog")).to_have_count(0)
    named = sorted(f"{PREFIX}_{view}" for view in VIEWS)
    assert sorted(views(site)) == named
    tab.page.reload()
    expect(region(tab, "Area").get_by_role("heading")).to_have_text(NAME)
    expect_figures(tab, Raw=55, Refined=55)
    tab.button("SQL of the area").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text("rest_of_day('pa''st'")
    tab.button("Close").click()

    site.rows(f"CREATE MATERIALIZED VIEW mine AS FROM {PREFIX}_raw_speed")
    tab.button("Remove the area").click()
    tab.button("Remove").click()
    expect(tab.page.get_by_role("dialog").get_by_role("alert")).to_contain_text("mine")
    site.rows("DROP MATERIALIZED VIEW mine")
    assert sorted(views(site)) == named
    tab.button("Remove").click()
    expect(region(tab, "Area")).to_have_count(0)
    assert [name for (name,) in site.rows("SHOW TABLES") if name.startswith(PREFIX)] == []


def test_a_stream_with_its_own_positions_and_no_history(tab, site):
    site.rows(
        """CREATE SOURCE probes (ts TIMESTAMP, id BIGINT, noise DOUBLE, place GEOMETRY);
        INSERT INTO probes VALUES ('2020-06-01 10:00', 9007199254740993, -4, ST_Point(2, 48)),
          ('2020-06-01 10:00', 7, 'nan', ST_Point(2.001, 48)),
          ('2020-06-01 10:00', 8, 9, ST_Point(2.1, 48));
        ALTER SOURCE probes ADVANCE TO '2020-06-01 10:01'"""
    )
    tab.page.reload()
    tab.button("Data").click()
    tab.page.get_by_label("Readings").select_option("probes")
    tab.button("Show").click()
    expect(tab.page.locator(".page-head")).to_contain_text("12:00 · Europe/Paris · 3 sensors")
    x, y = spot(tab, "9007199254740993")
    click_polygon(tab, [(x - 15, y - 30), (x + 60, y), (x - 15, y + 30)], tab.page.mouse.click)
    area = region(tab, "Area")
    expect(tab.button("Remove the area")).to_be_visible()
    expect(area.locator("dl")).to_have_text("Raw-4.0")
    expect(area).to_contain_text("need a sketch")
    assert sorted(views(site)) == ["area_1_raw_speed", "area_1_speeds"]

    tab.may_fail_requests = True
    site.rows(
        "CREATE SKETCH hum ON probes (id, ts, noise) WITH (period = '1 day', step = '1 hour')"
    )
    tab.page.reload()
    tab.button("Start the views").click()
    until(lambda: len(views(site)) == len(VIEWS))
    expect(area).to_contain_text("the sketch hum has too little history")
    expect(area.locator("dl")).to_have_text("Raw-4.0")

    tab.go("catalog")
    tab.button("SQL of hum").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text("CREATE SKETCH hum ON probes")
