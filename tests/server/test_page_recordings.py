"""Uploaded recordings and their jobs, in Chromium."""

import re

from playwright.sync_api import expect

from tests.server.chromium import PHONE, answer, button, confirm, downloaded, fits_its_width, give, link, said
from tests.server.serving import MARKUP, HeldDetector, clip, conversation, until


def upload(page, server, speakers="2"):
    page.goto(f"{server.url}/#recordings")
    page.get_by_label("Speakers").fill(speakers)
    give(page, "recordings", conversation(), "talk.wav")
    expect(page.locator(".lane")).to_have_count(int(speakers))


def test_a_recording_is_played_and_downloaded_on_a_phone_also_after_a_reload(page, server):
    page.set_viewport_size(PHONE)
    upload(page, server)
    page.reload()
    expect(page.locator(".wave svg")).to_be_visible()
    assert fits_its_width(page)
    assert page.locator(".head .name").evaluate_all("(all) => all.map((n) => n.scrollWidth - n.clientWidth)") == [0, 0]
    position = page.get_by_role("slider")
    page.locator(".lane").nth(1).locator(".turn").first.press("Enter")
    started = int(position.get_attribute("aria-valuenow"))
    assert started >= 3
    expect(position).to_have_attribute("aria-valuenow", str(started + 6))  # past the first piece that was fetched
    position.press("Space")
    position.press("Home")
    expect(position).to_have_attribute("aria-valuenow", "0")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    for format, name in (("RTTM", "talk.rttm"), ("Audacity", "talk.labels.txt"), ("ELAN", "talk.eaf")):
        download = downloaded(page, format)
        assert (download.suggested_filename, "speaker-2" in download.path().read_text()) == (name, True)


def test_a_lanes_name_is_corrected_and_follows_the_library(page, server):
    upload(page, server)
    for old, new in (("speaker-2", "Jhon"), ("Jhon", "John")):
        button(page, f"Name {old}").press("Enter")
        answer(page, new)
        expect(button(page, f"Name {new}")).to_be_focused()
    assert server.names() == ["John"]
    link(page, "Voices").click()
    button(page, "Rename John").press("Enter")
    answer(page, MARKUP)
    said(page, "Renamed")
    page.go_back()
    expect(page.locator(".head .name")).to_have_text(["speaker-1", MARKUP])
    assert MARKUP in downloaded(page, "Text").path().read_text()
    link(page, "Voices").click()
    button(page, "Forget").press("Enter")
    confirm(page, "Forget")
    said(page, "Forgot")
    page.go_back()
    expect(page.locator(".head .name")).to_have_text(["speaker-1", "speaker-2"])
    assert MARKUP not in downloaded(page, "Text").path().read_text()


def test_a_count_that_is_no_whole_number_is_refused_and_none_carries_over(page, server):
    upload(page, server)
    button(page, "Wrong number of speakers?").press("Enter")
    answer(page, "2.5")
    expect(page.get_by_role("dialog")).to_contain_text("a whole number")
    expect(page.locator(".lane")).to_have_count(2)
    page.keyboard.press("Control+a")
    answer(page, "1")
    expect(page.locator(".lane")).to_have_count(1)
    page.go_back()
    expect(page.locator(".lane")).to_have_count(2)
    link(page, "All recordings").click()
    expect(page.get_by_label("Speakers", exact=True)).to_have_value("")
    page.get_by_label("Speakers", exact=True).fill("2.5")
    give(page, "recordings", clip("a-01"))
    said(page, "a whole number")
    assert len(server.get("/v1/jobs").json()) == 2


def test_a_job_outlasts_a_reload_another_page_and_a_lost_network(page, start):
    server = start(segmentation=(detector := HeldDetector()))
    page.goto(f"{server.url}/#recordings")
    give(page, "recordings", conversation(), "talk.wav")
    working = page.get_by_text("Diarizing…").locator("visible=true")
    expect(working).to_be_visible()
    page.reload()
    expect(working).to_be_visible()
    page.goto(f"{server.url}/health")
    page.goto(f"{server.url}/#recordings")
    link(page, "talk.wav").click()
    expect(page.get_by_text("Finding who speaks when")).to_be_visible()
    page.context.set_offline(True)
    expect(page.get_by_text("Trying again")).to_be_visible()
    page.context.set_offline(False)
    detector.released.set()
    expect(page.locator(".lane").first).to_be_visible()


def test_a_job_is_cancelled_or_says_why_it_failed(page, start):
    server = start(segmentation=(detector := HeldDetector()))
    page.goto(f"{server.url}/#recording")
    give(page, "recordings", clip("a-01"))
    expect(page.get_by_text("Diarizing…")).to_be_visible()
    button(page, "Cancel").click()
    until(lambda: not detector.working)
    give(page, "recordings", b"words", MARKUP)
    expect(page.get_by_text(re.compile("onerror.*: not audio"))).to_be_visible()
