"""Take docs/page.png again: python -m scripts.make_screenshot, in the environment of the tests."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from samevoice import Archive
from tests.server import chromium
from tests.server.serving import conversation, serving

CLIPS = "a-01 b-01 a-02 c-01 c-02 b-02 a-03 d-01 a-04 b-03 b-04 c-03 a-05 d-02"

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    (talk := Path(folder, "round-table.wav")).write_bytes(conversation(CLIPS))
    archive = Archive(Path(folder, "archive"), "builtin")
    archive.add(talk, speakers=4, segmentation="none")
    for number, letter in enumerate("ABC", 1):
        archive.name(f"speaker-{number}", f"Voice {letter}")
    with serving("builtin", Path(folder), archive=archive.folder) as server:
        page = chromium.launch(playwright).new_page(viewport={"width": 1200, "height": 730}, device_scale_factor=1.5)
        page.goto(f"{server.url}/#recording?name=round-table")
        page.wait_for_selector(".wave svg")
        page.locator(".lane").nth(3).locator(".turn").first.click()
        page.mouse.move(0, 0)
        page.wait_for_timeout(1500)  # the playhead moves into the turn
        page.screenshot(path="docs/page.png")
