"""The console's SQL page, its sign-in and its states, in Chromium against a server."""

import csv
import re

import pytest
from playwright.sync_api import expect

from browsing import browsing
from live import until
from program import quote
from serving import serving

pytestmark = [pytest.mark.unsanitized, pytest.mark.xdist_group("console_sql")]


@pytest.fixture(scope="module")
def tile_host(closed_port):
    return f"http://127.0.0.1:{closed_port}"


@pytest.fixture(scope="module")
def site(module_sightline, tile_host):
    flags = ["--map-tiles", tile_host + "/{z}/{x}/{y}.png", "--map-credit", "<b>Ours</b>"]
    with serving(module_sightline, "--db", "site.db", *flags) as server:
        yield server


@pytest.fixture(scope="module")
def shared_tab(browser, site, tile_host):
    with browsing(browser, site.url, (tile_host,)) as tab:
        yield tab


@pytest.fixture
def tab(shared_tab):
    """On the SQL page. One tab serves all tests, since each new one costs a second."""
    shared_tab.may_fail_requests = False
    shared_tab.go("sql")
    shared_tab.page.get_by_role("radio", name="Examples").check()
    yield shared_tab
    complaints, shared_tab.complaints = shared_tab.complaints, []
    assert complaints == []


def cells(tab):
    return tab.page.get_by_role("gridcell")


def test_an_empty_database_says_what_to_do_on_each_page(tab):
    for page, words in [
        ("cameras", "No cameras yet"),
        ("map", "Nothing has a position"),
        ("alerts", "No alerts yet"),
        ("catalog", "colors.onnx"),
        ("health", "All is well"),
        ("cameras/none", "No such camera"),
        ("%E0%A4", "No such page"),
    ]:
        tab.go(page)
        expect(tab.page.get_by_role("main")).to_contain_text(words)


def test_values_are_exact_and_stay_text(tab):
    tab.run(
        """SELECT 9007199254740993 AS "<b>big", -170141183460469231731687303715884105727 AS huge,
        0.12345678901234567890123 AS fine, NULL AS nothing, 'NULL' AS word,
        '<img src=x> "12345678901234567890"' AS markup, 'rtsp://ann:p@ss/w#rd@cam/1?token=t' AS url
        """
    )
    expect(cells(tab)).to_have_text(
        [
            "9007199254740993",
            "-170141183460469231731687303715884105727",
            "0.12345678901234567890123",
            "NULL",
            "NULL",
            '<img src=x> "12345678901234567890"',
            "rtsp://ann:***@cam/1?token=***",
        ]
    )
    expect(tab.page.get_by_role("columnheader").first).to_contain_text("<b>big")
    assert [cells(tab).nth(n).locator(".null").count() for n in (3, 4)] == [1, 0]


def test_a_large_result_is_reached_by_keyboard_and_drawn_in_part(tab):
    tab.run("SELECT range AS n, 'row ' || range AS name FROM range(10001)")
    expect(tab.page.get_by_role("status")).to_contain_text(re.compile("10,000 rows.*cut at"))
    tab.page.get_by_role("grid").press("End")
    expect(tab.page.get_by_role("gridcell", name="row 9999")).to_be_in_viewport()
    assert tab.page.get_by_role("row").count() < 100
    tab.page.keyboard.press("Enter")
    expect(tab.page.get_by_role("dialog")).to_contain_text("row 9999")
    tab.page.keyboard.press("Escape")
    expect(tab.page.get_by_role("grid")).to_be_focused()


def test_the_csv_runs_no_formula_in_a_spreadsheet(tab):
    tab.run(
        """FROM (VALUES (-1, '=1+1'), (9007199254740993, ' @x'), (NULL, '-2'),
        (4, 'a,"é"' || chr(10)), (5, 'http://u:secret@h')) t(n, "+name")"""
    )
    expect(cells(tab)).to_have_count(10)
    with tab.page.expect_download() as download:
        tab.button("CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["n", "'+name"],
            ["-1", "'=1+1"],
            ["9007199254740993", "' @x"],
            ["", "'-2"],
            ["4", 'a,"é"\n'],
            ["5", "http://u:***@h"],
        ]


def test_an_error_is_marked_where_it_is(tab):
    tab.may_fail_requests = True
    tab.run("SELECT 'é😀é';\nSELECT 'ü', missing FROM range(1)")
    expect(tab.page.get_by_role("alert")).to_contain_text("missing")
    expect(tab.page.locator(".cm-fault")).to_have_text("missing")
    expect(tab.page.get_by_text("Line 2, column 13")).to_be_visible()
    tab.editor.press_sequentially(" ")
    expect(tab.page.locator(".cm-fault")).to_have_count(0)


def test_only_the_selection_runs(tab):
    tab.write("SELECT missing;\nSELECT 'second'")
    tab.editor.press("Shift+Home")
    tab.button("Run").click()
    expect(cells(tab)).to_have_text(["second"])


def test_cancel_stops_the_statement_in_the_server(tab, site):
    site.rows("CREATE TABLE held AS SELECT 1 AS i; CREATE SEQUENCE begun")
    tab.run(
        """BEGIN; UPDATE held SET i = 2; SELECT nextval('begun');
        SELECT max(hash(range)) FROM range(1e15::BIGINT); COMMIT"""
    )
    until(lambda: site.rows("FROM duckdb_sequences() WHERE last_value > 0"))
    assert "Conflict" in site.error("UPDATE held SET i = 3")
    tab.button("Cancel").click()
    expect(tab.page.get_by_role("heading", name="Cancelled")).to_be_visible()
    until(lambda: site.sql("UPDATE held SET i = 3").status == 200)


def test_rows_of_emit_changes_come_until_it_is_stopped(tab, site):
    site.rows("CREATE SOURCE feed (ts INT); INSERT INTO feed VALUES (1)")
    tab.run("FROM feed EMIT CHANGES")
    expect(tab.button("Stop")).to_be_visible()
    site.rows("INSERT INTO feed FROM range(2, 200)")
    expect(tab.page.get_by_role("gridcell", name="199")).to_be_in_viewport()
    tab.button("Stop").click()
    expect(tab.page.get_by_role("status")).to_contain_text("199 rows")

    tab.button("Run").click()
    expect(tab.button("Stop")).to_be_visible()
    tab.run("SELECT 'the next'")
    expect(cells(tab)).to_have_text(["the next"])


def test_a_chart_splits_by_text_and_can_be_read_by_keyboard(tab):
    tab.run(
        """FROM (VALUES (TIMESTAMP '2026-01-05 08:00', '<i>car', 3), ('2026-01-05 08:00', 'bus', 1),
        ('2026-01-05 09:00', '<i>car', 47), (NULL, 'bus', 2)) t(ts, label, n)"""
    )
    expect(cells(tab)).to_have_count(12)
    tab.page.get_by_role("radio", name="Chart").check()
    expect(tab.page.locator(".legend")).to_contain_text("<i>carbusLeft out: 1 row")
    tab.page.get_by_role("figure").press("ArrowLeft")
    expect(tab.page.locator(".readout")).to_have_text("2026-01-05 09:00:00<i>car47bus–")
    tab.page.get_by_role("radio", name="Table", exact=True).check()


def test_completion_knows_tables_columns_functions_and_statements(tab):
    tab.run("""CREATE TABLE "till rolls" ("order" INT, takings INT)""")
    tab.page.get_by_role("radio", name="Tables").check()
    expect(tab.page.get_by_role("complementary")).to_contain_text('"till rolls"')
    for start, typed, offered in [
        ("FROM ", "till", '"till rolls"'),
        ('FROM "till rolls" SELECT ', "taki", "takings"),
        ('FROM "till rolls" SELECT ', "ord", '"order"'),
        ("FROM ", "crossi", "crossings(rel, zone"),
        ("FROM ", "tumb", "tumble(rel, t"),
        ("SELECT 1; CREATE ", "mat", "CREATE MATERIALIZED VIEW"),
    ]:
        tab.write(start)
        tab.editor.press_sequentially(typed)
        expect(tab.page.get_by_role("listbox")).to_contain_text(offered)
    tab.page.get_by_role("listbox").get_by_role("option").first.click()
    expect(tab.editor).to_contain_text("SELECT 1; CREATE MATERIALIZED VIEW name AS")


def test_the_browser_keeps_no_credential(tab):
    tab.may_fail_requests = True
    tab.run(
        """SELECT 'kept', 'rtsp://u:hunter1@h', 'https://h/?api_key=hunter2'; -- ftp://u:hunter3@h
        NOT SQL WITH (password = 'hunter4''s', "Password" = 7654321, secret $$hunter5$$,
          headers = ['Authorization: hunter6', 'X: hunter7'], user = 'ann', author = 'bo');
        FROM 'ann:hunter@x#hunter@h:1/cam', 'rtsp:/ann:hunter hunter@h', 'h/?password=hunter',
          ann:hunter@h, rtsp://ann:hunter@h, ['08:00','bo@h'], x::TEXT||'@'; -- ann:hunter@h
        DEPLOY $d$ SELECT 'hunter8' AS password
          WHERE passengers > 5 AND sasl_password = 'hunter9' $d$"""
    )
    expect(tab.page.get_by_role("alert")).to_be_visible()
    tab.page.reload()
    tab.page.get_by_role("radio", name="History").check()
    newest = tab.page.get_by_role("list", name="History").get_by_role("button").first
    for place in (newest, tab.editor):
        expect(place).to_contain_text(re.compile("'kept', 'rtsp://u:\\*+@h'.*'ann'", re.DOTALL))
        expect(place).to_contain_text(re.compile(r"'bo'.*passengers > 5 .* \$d\$", re.DOTALL))
        expect(place).to_contain_text("['08:00','bo@h'], x::TEXT||'@'")
    assert not re.search("hunter|7654321", tab.page.evaluate("JSON.stringify(localStorage)"))


def test_the_map_takes_tiles_from_the_host_that_was_given(tab, site, tile_host, clip):
    video = quote(clip(frames=2))
    site.rows(f"CREATE SOURCE s FROM {video} WITH (loop = true, latitude = 1, longitude = 2)")
    tile = "<svg xmlns='http://www.w3.org/2000/svg' width='256' height='256'/>"
    tab.page.route(
        f"{tile_host}/**", lambda route: route.fulfill(body=tile, content_type="image/svg+xml")
    )
    tab.go("map")
    expect(tab.page.locator("img.leaflet-tile").first).to_have_js_property("naturalWidth", 256)
    expect(tab.page.get_by_text("1.0000° N, 2.0000° E · <b>Ours</b>")).to_be_visible()
    site.rows("DROP SOURCE s")


def test_signing_in_and_a_server_that_goes_away(browser, sightline):
    with (
        serving(sightline, "--db", "site.db") as server,
        browsing(browser, server.url) as tab,
    ):
        tab.may_fail_requests = True
        tab.go("sql")
        field = tab.page.get_by_label("Token", exact=True)
        dialog = tab.page.get_by_role("dialog")
        # The first token ends the session, and so does replacing one's own.
        for sql in (
            "CREATE TOKEN me ROLE admin; SELECT no",
            "CREATE OR REPLACE TOKEN me ROLE admin",
        ):
            tab.run(sql)
            expect(field).to_be_attached()
            secret = dialog.locator("pre").inner_text()
            tab.button("Sign in with it").click()
            expect(tab.button("Signed in")).to_be_visible()
            tab.button("Done").click()
            expect(tab.editor).to_be_visible()
            assert secret not in tab.page.content() + tab.page.evaluate(
                "JSON.stringify(localStorage)"
            )
        [(token,)] = server.using(secret).rows("CREATE TOKEN guest ROLE reader")

        tab.go("cameras")
        tab.button("Sign out").click()
        expect(field).to_be_focused()
        expect(tab.page.get_by_text('sightline --db site.db -c "CREATE TOKEN')).to_be_visible()
        field.fill("wrong")
        field.press("Enter")
        expect(tab.page.get_by_role("alert")).to_contain_text("token")
        field.fill(token)
        field.press("Enter")

        add = tab.button("Add camera")
        expect(add).to_be_disabled()
        add.focus()
        expect(tab.page.get_by_text("Needs an admin token")).to_be_visible()
        assert token not in tab.page.evaluate("JSON.stringify([localStorage, document.cookie])")

        assert server.stop() == 0
        expect(tab.page.get_by_role("alert")).to_contain_text("No answer from the server")
        address = server.url.removeprefix("http://")
        with serving(sightline, "--db", "site.db", "--listen", address):
            expect(tab.page.get_by_role("alert")).to_have_count(0)
            field.fill(token)
            field.press("Enter")
            expect(add).to_be_visible()
            tab.go("health")
            expect(tab.page.get_by_text("All is well")).to_be_visible()
