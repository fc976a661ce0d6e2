"""The console's cameras, counters, map and alerts, in Chromium against a server.

Two cameras play a clip in which a box walks to the right, and one has no stream. Every name that
can be is hostile.
"""

import re
from urllib.parse import quote as in_url

import pytest
from playwright.sync_api import expect

from browsing import PHONE, browsing
from clips import Thing, make_clip
from live import until
from program import quote
from serving import serving

pytestmark = [pytest.mark.unsanitized, pytest.mark.xdist_group("console_cameras")]

CAMERA = """<img src=x> "a'/b#?%"""
TITLE = "<img src=t>Gate"
LABEL = "<img src=l>"
TAG = "<img src=g>"
ZONE = """<img src=z> "d'oor"""
PAGES = [
    "cameras",
    f"cameras/{in_url(CAMERA, safe='')}",
    "map",
    "alerts",
    "sql",
    "catalog",
    "health",
]

COUNT_FRAME_REQUESTS = """() => {
    const plain = fetch, counts = (window.frameRequests = {all: 0, open: 0, most: 0});
    window.fetch = (url, options) => {
        if (!url.includes("/frame")) return plain(url, options);
        counts.all++;
        counts.most = Math.max(counts.most, ++counts.open);
        return plain(url, options).finally(() => counts.open--);
    };
}"""


def name(text):
    return '"' + text.replace('"', '""') + '"'


@pytest.fixture(scope="module")
def site(module_sightline, closed_port):
    folder = module_sightline.folder
    make_clip(folder / "walk.mp4", things=[Thing("red", 20, 80, dx=12, last=20)], frames=24)
    (folder / "labels.txt").write_text(f"{LABEL}\ngreen\nblue\n")
    with serving(module_sightline, "--db", "site.db") as server:
        server.rows(
            f"""CREATE SOURCE {name(CAMERA)} FROM 'walk.mp4' WITH (loop = true, record = 'tapes',
                  label_file = 'labels.txt', title = {quote(TITLE)}, tags = [{quote(TAG)}],
                  latitude = 51.4, longitude = -0.9, latency = '1 minute', buffer = '10 minutes');
                CREATE SOURCE yard FROM 'rtsp://127.0.0.1:{closed_port}/1'
                  WITH (latitude = 51.401, longitude = -0.902)"""
        )
        yield server


@pytest.fixture(scope="module")
def shared_tab(browser, site):
    with browsing(browser, site.url) as tab:
        yield tab


@pytest.fixture
def tab(shared_tab, site):
    """One tab serves all tests. Each leaves no counter, so that they can run in any order."""
    shared_tab.may_fail_requests = False
    yield shared_tab
    complaints, shared_tab.complaints = shared_tab.complaints, []
    shared_tab.may_fail_requests = True
    shared_tab.go("none")
    expect(shared_tab.page.get_by_text("No such page")).to_be_visible()
    for view, *_ in site.rows("SHOW MATERIALIZED VIEWS"):
        site.rows(f"DROP MATERIALIZED VIEW IF EXISTS {name(view)} CASCADE")
    for zone, camera, *_ in site.rows("SHOW ZONES"):
        site.rows(f"DROP ZONE {name(zone)} ON {name(camera)}")
    assert complaints == []


def start_drawing(tab, what):
    """Gives the function from a share of the picture's width and height to the screen."""
    tab.go(PAGES[1])
    tab.button(f"Draw a {what}").click()
    box = tab.page.get_by_role("application", name="Drawing area").bounding_box()
    return lambda x, y: (box["x"] + x * box["width"], box["y"] + y * box["height"])


def drag_a_line(tab):
    place = start_drawing(tab, "line")
    tab.page.mouse.move(*place(0.5, 0.1))
    tab.page.mouse.down()
    tab.page.mouse.move(*place(0.5, 0.9))
    tab.page.mouse.up()
    expect(tab.page.get_by_label("Name", exact=True)).to_be_focused()


def make_counter(site):
    site.rows(
        f"""CREATE ZONE {name(ZONE)} ON {name(CAMERA)} AS 'LINESTRING(160 0, 160 240)';
            CREATE MATERIALIZED VIEW "<img src=v>" AS
              FROM crossings({name(CAMERA)}, {quote(ZONE)}, gap := 9.5) -- a user wrote it"""
    )


def total(tab, way):
    return tab.page.locator(".totals > div", has=tab.page.get_by_text(way, exact=True)).locator(
        "dd"
    )


def expect_a_rise(number):
    expect(number).to_have_text(re.compile(r"^\d+$"))
    before = int(number.inner_text())
    expect(number).not_to_have_text(str(before))
    assert int(number.inner_text()) > before


def stored(site):
    return [site.rows(f"SHOW {things}") for things in ("ZONES", "MATERIALIZED VIEWS", "RULES")]


def test_a_line_drawn_with_the_mouse_counts_and_is_found_again(tab, site):
    drag_a_line(tab)
    # The box walks to the right, so that side must be the one that is marked.
    sides = [tab.page.locator(".draw").get_by_text(way, exact=True) for way in ("Out", "In")]
    assert sides[0].bounding_box()["x"] < sides[1].bounding_box()["x"]
    tab.page.get_by_label("Name", exact=True).fill(ZONE)
    tab.page.get_by_label("Count", exact=True).select_option(LABEL)
    shown = tab.page.get_by_role("region", name="New counter").locator("pre").inner_text()
    tab.button("Start counting").click()

    expect_a_rise(total(tab, "In"))
    assert int(total(tab, "Out").inner_text()) < int(total(tab, "In").inner_text())
    [(zone, camera, _, _, picture, shape)], [(view, *_)], _ = stored(site)
    assert (zone, camera, picture) == (ZONE, CAMERA, "320x240")
    assert shape == "LINESTRING(160 24, 160 216)"
    assert site.rows(f"SHOW CREATE MATERIALIZED VIEW {name(view)}")[0][0] in shown

    tab.page.evaluate("localStorage.clear()")
    tab.page.reload()
    expect(tab.page.get_by_role("figure", name=f"{ZONE} over time")).to_be_visible()
    tab.button(f"Delete {ZONE}").click()
    tab.button("Delete").click()
    expect(tab.page.get_by_text("No counters yet")).to_be_visible()
    assert stored(site) == [[], [], []]


def test_a_zone_is_drawn_by_keyboard_alone(tab, site):
    tab.go(PAGES[1])
    expect(tab.page.get_by_role("img", name="Picture")).to_be_visible()
    keyboard = tab.page.keyboard
    for key in ("Tab", "Tab", "Enter"):
        keyboard.press(key)
    expect(tab.page.get_by_role("application", name="Drawing area")).to_be_focused()
    for arrow, steps in [("Up", 5), ("Right", 9), ("Down", 14), ("Left", 9)]:
        for key in [f"Arrow{arrow}"] * steps + ["Enter"]:
            keyboard.press(key)
    keyboard.press("Enter")
    expect(tab.page.get_by_label("Name", exact=True)).to_be_focused()
    keyboard.type("Porch\n")

    expect_a_rise(total(tab, "Entered"))
    expect(tab.button("Draw a zone")).to_be_focused()
    assert [row[:3] for row in site.rows("SHOW ZONES")] == [("Porch", CAMERA, "polygon")]


def test_a_counter_that_fails_halfway_leaves_nothing(tab, site):
    tab.may_fail_requests = True
    drag_a_line(tab)
    sql = tab.page.get_by_role("region", name="New counter").locator("pre").inner_text()
    view = re.search(r'VIEW ("\w+")', sql)[1]

    def take_the_name_first(route):
        if "CREATE MATERIALIZED" in route.request.post_data:
            assert len(site.rows("SHOW ZONES")) == 1
            site.rows(f"CREATE TABLE {view} AS SELECT 'mine'")
        route.continue_()

    with tab.page.route("**/v1/sql", take_the_name_first):
        tab.button("Start counting").click()
        expect(tab.page.get_by_role("alert")).to_contain_text(view.strip('"'))
    assert stored(site) == [[], [], []]
    assert site.rows(f"FROM {view}; DROP TABLE {view}") == [("mine",)]


def test_a_counter_that_another_view_reads_keeps_its_alert(tab, site):
    tab.may_fail_requests = True
    make_counter(site)
    site.rows(
        """CREATE MATERIALIZED VIEW mine AS FROM "<img src=v>";
           CREATE RULE never ON "<img src=v>" WHEN false DO NOTIFY 'console'"""
    )
    tab.go(PAGES[1])
    tab.button(f"Delete {ZONE}").click()
    tab.button("Delete").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("mine")
    assert [len(rows) for rows in stored(site)] == [1, 2, 1]


def test_an_alert_pops_up_on_another_page_and_plays_its_clip(tab, site):
    make_counter(site)
    tab.go(PAGES[1])
    tab.button("Alert me").click()
    tab.page.get_by_label("At most").select_option("Every time")
    tab.button("Turn on").click()
    expect(tab.button("Alerting")).to_be_visible()

    tab.go("health")
    popups = tab.page.get_by_role("log", name="New alerts")
    picture = popups.get_by_role("img", name=f"{LABEL} in · {ZONE}").first
    expect(picture).to_have_js_property("naturalWidth", 320)
    tab.go("alerts")
    tab.page.get_by_role("main").locator(".tile").last.click()
    expect(tab.page.locator("video")).to_have_js_property("videoWidth", 320)
    facts = tab.page.get_by_role("dialog").locator(".facts")
    expect(facts).to_contain_text(f"Camera{TITLE}")
    expect(facts).to_contain_text(re.compile(r"Time(\d+ \w+( \d+)?, )?\d\d:\d\d:\d\d(?!\.)"))
    tab.page.keyboard.press("Escape")
    tab.go(PAGES[1])
    tab.button("Alerting").click()
    tab.button("Turn off").click()
    expect(tab.button("Alert me")).to_be_visible()
    assert site.rows("SHOW RULES") == []
    tab.go("alerts")


def test_every_example_runs_and_rows_show_as_frames(tab, site):
    make_counter(site)
    site.rows(
        f"CREATE ZONE lawn ON {name(CAMERA)} AS 'POLYGON((99 0, 200 0, 200 240, 99 240, 99 0))'"
    )
    until(lambda: site.rows('SELECT count(*) > 2 FROM "<img src=v>"') == [(True,)])
    tab.go("sql")
    examples = tab.page.get_by_role("list", name="Examples").get_by_role("button")
    results = tab.page.get_by_role("region", name="Results")
    expect(examples).to_have_count(10)
    for example in examples.all():
        with tab.page.expect_request(lambda request: "max_rows" in (request.post_data or "")):
            example.click()
        expect(results.locator("[role=gridcell], canvas, img").first).to_be_visible()
        if "EMIT CHANGES" in tab.editor.inner_text():
            tab.button("Stop").click()
        expect(tab.button("Run")).to_be_visible()

    tab.run('FROM "<img src=v>" ORDER BY ts LIMIT 1 OFFSET 1')
    tab.page.get_by_role("radio", name="Frames").check()
    frame = results.locator(".tile")
    expect(frame.locator("img")).to_have_js_property("naturalWidth", 320)
    frame.click()
    expect(tab.page.locator("video")).to_have_js_property("videoWidth", 320)


def test_names_stay_text_on_every_page(tab, site):
    make_counter(site)
    tab.go("cameras")
    expect(tab.page.get_by_role("link", name="yard")).to_contain_text("Down")
    tab.button(TAG).click()
    expect(tab.page.get_by_role("link", name="yard")).to_have_count(0)
    tab.page.get_by_role("link", name=TITLE).click()
    expect(tab.page.get_by_role("heading", level=1)).to_have_text(TITLE)
    for text in (ZONE, LABEL):
        expect(tab.page.locator(".overlay")).to_contain_text(text)

    tab.go("map")
    expect(tab.button("yard: Down")).to_be_visible()
    tab.button(f"{TITLE}: Live").click()
    preview = tab.page.get_by_role("region", name="Preview")
    expect(preview.get_by_role("img", name=f"Picture of {TITLE}")).to_be_visible()

    for page, texts in [("catalog", [CAMERA, "<img src=v>"]), ("health", [TITLE, "<img src=v>"])]:
        tab.go(page)
        for text in texts:
            expect(tab.page.get_by_role("cell", name=text, exact=True)).to_be_visible()
    # An element made from any of these names would have asked for its picture.
    assert [url for url in tab.requests if re.search("/[a-z]$", url)] == []


def test_a_camera_that_reads_a_file_has_its_last_picture(tab, site):
    site.rows("CREATE SOURCE archive FROM 'walk.mp4'")
    until(lambda: site.rows("SELECT state FROM cameras() WHERE NOT live") == [("ended",)])
    tab.go("cameras/archive")
    expect(tab.page.get_by_role("img", name="Picture of archive")).to_be_visible()
    expect(tab.button("Draw a line")).to_be_enabled()
    tab.go("none")
    site.rows("DROP SOURCE archive")


def test_a_camera_is_added_edited_and_removed_and_its_password_never_shown(tab, site, closed_port):
    tab.go("cameras")
    tab.button("Add camera").click()
    form = tab.page.get_by_role("dialog")
    form.get_by_label("Name").fill("Back door")
    host = f"127.0.0.1:{closed_port}"
    for address in (host, "127.0.0.10", f"ann:hun @ter#@{host}/a.mp4", f"rtsp:/ann:hunter@{host}"):
        form.get_by_label("Address").fill(address)
        form.get_by_role("button", name="Add camera").click()
        expect(form.get_by_role("alert")).to_contain_text("starts with rtsp:// or http://")
        assert not re.search("hun|ter#|loop", form.locator("pre").text_content())
    form.get_by_label("Address").fill(f"rtsp://127.0.0.1:{closed_port}/2")
    form.get_by_label("User").fill("ann")
    form.get_by_label("Password").fill("hun'ter@2#")
    assert "password = '***'" in form.locator("pre").text_content()
    with tab.page.expect_request(lambda request: "CREATE" in (request.post_data or "")) as sent:
        form.get_by_label("Password").press("Enter")
    assert "password = 'hun''ter@2#'" in sent.value.post_data_json["sql"]

    expect(tab.page.get_by_role("heading", level=1)).to_have_text("Back door")
    expect(tab.button("Draw a line")).to_be_disabled()
    assert "ter@2" not in tab.page.content() + tab.page.evaluate("JSON.stringify(localStorage)")

    def definition():
        return site.rows("SHOW CREATE SOURCE back_door")[0][0]

    def edit(**fields):
        tab.button("Edit").click()
        for label, value in fields.items():
            form.get_by_label(re.compile(f"^{label}")).fill(value)
        shown = form.locator("pre").text_content()
        tab.button("Save").click()
        expect(form).to_have_count(0)
        return shown

    shown = edit(Name="Back", Latitude="51.401", Longitude="-0.902", Record="tapes")
    assert "FROM" not in shown and "password" not in shown
    assert "password" in definition() and "'tapes'" in definition()
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("Back")
    edit(Address=f"rtsp://bo:hunter@{host}/3", Record="")
    assert f"***@{host}/3" in definition() and not re.search("record|user|password", definition())
    assert "FROM" not in edit(Tags="rear")
    assert f"***@{host}/3" in definition() and "'rear'" in definition()

    tab.go("map")
    pin = tab.page.locator(".pin", has_text="2 cameras")
    pin.click()
    preview = tab.page.get_by_role("region", name="Preview")
    expect(preview.get_by_role("listitem")).to_have_count(2)
    preview.get_by_role("button", name="yard").click()
    expect(preview.get_by_role("link", name="Open")).to_have_attribute("href", re.compile("yard"))

    site.rows(
        """CREATE ZONE door ON back_door AS 'LINESTRING(160 0, 160 240)';
           CREATE MATERIALIZED VIEW through AS FROM crossings(back_door, 'door')"""
    )
    tab.may_fail_requests = True
    tab.go("cameras/back_door")
    tab.button("Remove").click()
    form.get_by_role("button", name="Remove").click()
    expect(form.get_by_role("alert")).to_contain_text("Tick “Also delete")
    form.get_by_label("Also delete").check()
    form.get_by_role("button", name="Remove").click()
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("Cameras")
    assert site.rows("FROM cameras() WHERE camera = 'back_door'") == []
    assert stored(site) == [[], [], []]


def test_editing_one_of_a_group_says_where_it_is_defined(tab, site, closed_port):
    row = f"SELECT 'shed' AS camera, 'rtsp://127.0.0.1:{closed_port}/4' AS url"
    site.rows(f"CREATE SOURCE farm FROM ({row})")
    tab.go("cameras/shed")
    tab.button("Edit").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text(row)
    tab.button("Close").click()
    tab.go("none")
    site.rows("DROP SOURCE farm")


def test_a_camera_that_is_not_recorded_plays_from_memory_until_that_is_turned_on(tab, site):
    tab.may_fail_requests = True
    site.rows(
        """CREATE SOURCE lane FROM 'walk.mp4'
             WITH (loop = true, latency = '1 minute', buffer = '10 minutes');
           CREATE ZONE kerb ON lane AS 'LINESTRING(160 0, 160 240)';
           CREATE MATERIALIZED VIEW passed AS FROM crossings(lane, 'kerb')"""
    )
    tab.go("cameras/lane")
    latest = tab.page.get_by_role("region", name="Latest crossings")
    expect(latest).to_contain_text("lane is not being recorded")
    latest.get_by_role("listitem").last.get_by_role("button").click()
    expect(tab.page.locator("video")).to_have_js_property("videoWidth", 320)

    tab.go("sql")
    tab.run("SELECT 'lane' AS camera, TIMESTAMP '2020-01-01' AS ts")
    tab.page.get_by_role("radio", name="Frames").check()
    [(counted,)] = site.rows("SELECT min(ts) FROM passed")
    tab.button("Turn on recording").click()
    tab.page.get_by_label("Record into").fill("tapes")
    tab.button("Save").click()
    expect(tab.page.get_by_text("is not being recorded")).to_have_count(0)
    assert site.rows("SELECT min(ts) FROM passed") == [(counted,)]
    site.rows("DROP SOURCE lane CASCADE")


def test_of_120_cameras_only_those_on_the_screen_are_fetched(tab, site):
    """The list is one real camera under 120 names, since 120 would cost too much."""
    real = next(c for c in site.get("/v1/cameras").json["cameras"] if c["camera"] == CAMERA)
    until(lambda: site.get(f"/v1/{PAGES[1]}/frame").status == 200)
    frame = site.get(f"/v1/{PAGES[1]}/frame").text
    real |= {"state": "running", "last_ts": "2026-01-05 08:00:00", "title": None}
    many = {"cameras": [real | {"camera": f"c{number}"} for number in range(120)]}
    asked = set()

    def answer(route):
        asked.add(int(re.search(r"/c(\d+)/", route.request.url)[1]))
        route.fulfill(body=frame)

    tab.page.evaluate(COUNT_FRAME_REQUESTS)
    with (
        tab.page.route("**/v1/cameras", lambda route: route.fulfill(json=many)),
        tab.page.route("**/frame?*", answer),
    ):
        tab.go("cameras")
        expect(tab.page.get_by_role("img", name="Picture of c8", exact=True)).to_be_visible()
        assert max(asked) < 30
        assert 1 < tab.page.evaluate("frameRequests.most") <= 3
        tab.page.get_by_label("Search cameras").fill("C119")
        expect(tab.page.get_by_role("img", name="Picture of")).to_have_count(1)
        expect(tab.page.get_by_role("img", name="Picture of c119")).to_be_visible()

        # Five rounds pass while it is hidden, in which at most one that was waiting starts.
        hide = "Object.defineProperty(document, 'hidden', {value: true}); frameRequests.all"
        before = tab.page.evaluate(hide)
        tab.page.wait_for_timeout(1000)
        assert tab.page.evaluate("frameRequests.all") <= before + 1
        tab.go("none")
    tab.page.reload()


def test_a_phone_fits_every_page_and_draws_by_touch(browser, tab, site):
    make_counter(site)
    with browsing(browser, site.url, color_scheme="dark", **PHONE) as phone:
        for page in PAGES:
            phone.go(page)
            expect(phone.page.get_by_role("heading", level=1)).to_be_visible()
            expect(phone.page.locator(".loading")).to_have_count(0)
            expect(phone.page.get_by_role("link", name="Health")).to_be_in_viewport(ratio=1)
            too_wide = """[...document.querySelectorAll("html, .page-head, .page-body")]
                .filter((box) => box.scrollWidth > 390).map((box) => box.className)"""
            assert phone.page.evaluate(too_wide) == [], page
        expect(phone.page.locator("html")).to_have_attribute("data-theme", "dark")

        place = start_drawing(phone, "line")
        phone.page.touchscreen.tap(*place(0.25, 0.5))
        phone.page.touchscreen.tap(*place(0.75, 0.5))
        phone.button("Swap in and out").tap()
        phone.button("Start counting").tap()
        expect(phone.page.get_by_role("region", name="Counter Line")).to_be_visible()
    assert "LINESTRING(240 120, 80 120)" in [row[-1] for row in site.rows("SHOW ZONES")]
