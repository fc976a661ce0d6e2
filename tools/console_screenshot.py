"""usage: console_screenshot.py URL CAMERA [PICTURE]

Takes the README's picture, docs/console.jpg, of a camera's page on a running server. The camera
should have a counter that has run for a few minutes. Run it with .deps/test/bin/python; it uses
the chromium on PATH or in CHROMIUM, and signs in with SIGHTLINE_TOKEN if that is set.
"""

from __future__ import annotations

import os
import shutil
import sys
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


def take(page: Page) -> bytes:
    for quality in (90, 80, 70, 60, 50):
        wait_for_a_busy_moment(page)
        picture = page.screenshot(type="jpeg", quality=quality, style=".popups { display: none }")
        if len(picture) < MOST_BYTES:
            return picture
    raise SetupError(f"the picture does not fit in {MOST_BYTES} bytes")


def main() -> None:
    if len(sys.argv) not in (3, 4):
        raise SetupError(__doc__)
    url, camera = sys.argv[1].rstrip("/"), sys.argv[2]
    path = Path(sys.argv[3]) if len(sys.argv) == 4 else ROOT / "docs/console.jpg"
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        raise SetupError("put chromium on PATH, or its path in CHROMIUM")
    token = os.environ.get("SIGHTLINE_TOKEN")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page(
            viewport={"width": 1360, "height": 730},
            device_scale_factor=1.5,
            color_scheme="dark",
            extra_http_headers={"Authorization": f"Bearer {token}"} if token else {},
        )
        page.set_default_timeout(WAIT_MS)
        try:
            page.goto(f"{url}/#/cameras/{quote(camera, safe='')}")
            path.write_bytes(take(page))
        except Error as error:
            raise SetupError(f"no counter and {OBJECTS} objects to show: {error.message}") from None
    say(f"Wrote {path}")


if __name__ == "__main__":
    run_main(main)
