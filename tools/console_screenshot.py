"""usage: console_screenshot.py URL CAMERA|--map [PICTURE]

Takes the README's picture, docs/console.jpg, of a camera's page on a running server. The camera
should have a counter that has run for a few minutes. With --map it takes docs/traffic.jpg, of the
map of `sightline demo traffic`.

Run it with .deps/test/bin/python; it uses the chromium on PATH or in CHROMIUM, and signs in with
SIGHTLINE_TOKEN if that is set.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import Error, Page, sync_playwright

from common import ROOT, SetupError, run_main, say

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MOST_BYTES = 300_000
OBJECTS = 4
WAIT_MS = 120_000


def wait_for_a_busy_moment(page: Page) -> None:
    page.locator(".counter-chart canvas").first.wait_for()
    page.locator(".stage .object").nth(OBJECTS - 1).wait_for()


def open_an_area(page: Page) -> None:
    page.get_by_role("region", name="Areas").get_by_role("button").first.click()
    page.get_by_text("The forecast follows").wait_for()
    page.get_by_role("button", name="Show everything").click()
    page.get_by_role("region", name="Sensors").get_by_role("button").first.click()
    page.get_by_role("tooltip").wait_for()
    # The list is not sorted again while the mouse is on it.
    page.mouse.move(0, 0)
    page.wait_for_timeout(2000)


def take(page: Page, prepare: Callable[[Page], None]) -> bytes:
    for quality in (90, 80, 70, 60, 50):
        prepare(page)
        picture = page.screenshot(type="jpeg", quality=quality, style=".popups { display: none }")
        if len(picture) < MOST_BYTES:
            return picture
    raise SetupError(f"the picture does not fit in {MOST_BYTES} bytes")


def main() -> None:
    if len(sys.argv) not in (3, 4):
        raise SetupError(__doc__)
    url, camera = sys.argv[1].rstrip("/"), sys.argv[2]
    if camera == "--map":
        route, name, prepare, wanted = "map", "traffic", open_an_area, "area with a forecast"
    else:
        route, name = f"cameras/{quote(camera, safe='')}", "console"
        prepare, wanted = wait_for_a_busy_moment, f"counter and {OBJECTS} objects"
    path = Path(sys.argv[3]) if len(sys.argv) == 4 else ROOT / f"docs/{name}.jpg"
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        raise SetupError("put chromium on PATH, or its path in CHROMIUM")
    token = os.environ.get("SIGHTLINE_TOKEN")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page(
            viewport={"width": 1360, "height": 900 if camera == "--map" else 730},
            device_scale_factor=1 if camera == "--map" else 1.5,
            color_scheme="dark",
            extra_http_headers={"Authorization": f"Bearer {token}"} if token else {},
        )
        page.set_default_timeout(WAIT_MS)
        try:
            page.goto(f"{url}/#/{route}")
            path.write_bytes(take(page, prepare))
        except Error as error:
            raise SetupError(f"no {wanted} to show: {error.message}") from None
    say(f"Wrote {path}")


if __name__ == "__main__":
    run_main(main)
