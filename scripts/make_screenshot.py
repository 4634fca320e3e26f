"""Take docs/page.png again: python -m scripts.make_screenshot, in the environment of the tests."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.server import chromium
from tests.server.serving import serving

with (
    tempfile.TemporaryDirectory() as folder,
    serving("builtin", Path(folder), collection="examples/voices") as server,
    sync_playwright() as playwright,
):
    server.settled("/v1/collection")
    for number, _ in enumerate(server.get("/v1/collection/map").json()["sizes"]):
        route = f"/v1/collection/clusters/{number}"
        letter = Path(server.get(route).json()["clips"][0]["filepath"]).stem.split("-")[1]
        server.post(route, json={"name": f"Voice {letter.upper()}"})
    page = chromium.launch(playwright).new_page(viewport={"width": 1200, "height": 730}, device_scale_factor=1.5)
    page.goto(server.url, wait_until="networkidle")
    page.locator(".panel .item").first.click()
    page.locator(".clips .item").nth(4).click()
    page.get_by_role("heading", name="Neighbours").wait_for()
    page.mouse.move(0, 0)
    page.wait_for_timeout(500)  # the map glides to the clip
    page.screenshot(path="docs/page.png")
