"""Compare, Voices, Live and what all views share, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from samevoice.server import Access
from tests.server.chromium import PHONE, answer, button, confirm, fits_its_width, give, heading, link, record, said
from tests.server.serving import MARKUP, clip, encoded, until

VIEWS = ("Collection", "Recordings", "Compare", "Live", "Voices")


def enrol(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    page.keyboard.press("Enter")


def test_compare_gives_the_servers_words_or_names_the_unusable_file(page, server):
    page.goto(f"{server.url}/#compare")
    give(page, "first clip", clip("a-01"))
    give(page, "second clip", clip("a-02"))
    verdict = server.upload("verify", clip("a-01"), clip("a-02")).json()
    expect(page.locator(f".verdict.{verdict['answer']} h2")).to_have_text(verdict["words"].capitalize())
    for content, name, cause in ((encoded(np.zeros(16000)), MARKUP, "no speech"), (b"words", "notes.mp3", "not audio")):
        give(page, "second clip", content, name)
        said(page, f"{name}: {cause}")
        expect(page.locator(".verdict")).to_have_count(0)


def test_voices_are_enrolled_identified_renamed_and_forgotten(page, server):
    page.goto(f"{server.url}/#voices")
    give(page, "one person", clip("a-01"))
    enrol(page, "Voice A")
    button(page, "Rename Voice A").press("Enter")
    answer(page, MARKUP)
    expect(page.locator(".items .name")).to_have_text(MARKUP)
    give(page, "identify", clip("a-02"))
    expect(page.get_by_text(f"sounds like {MARKUP}")).to_be_visible()
    button(page, "Forget").press("Enter")
    confirm(page, "Forget")
    expect(heading(page, "Nobody is enrolled yet")).to_be_visible()
    assert server.names() == []
    give(page, "identify", clip("a-02"))
    expect(page.locator(".note")).to_contain_text("Nobody is enrolled")


def test_a_name_that_is_taken_is_asked_about_and_the_merge_undone(page, server):
    for voice in "ab":
        server.upload("voices", clip(f"{voice}-01"), name=f"Voice {voice.upper()}")
    page.goto(f"{server.url}/#voices")
    give(page, "one person", clip("c-01"))
    enrol(page, "Voice  A")
    confirm(page, "Cancel")
    expect(page.locator(".chosen")).to_have_text("voice-c-01.opus")
    button(page, "Rename Voice B").press("Enter")
    answer(page, "Voice A")
    confirm(page, "Same person")
    expect(page.locator(".items li")).to_have_text([re.compile("Voice A2 clips")])
    page.keyboard.press("Control+z")
    expect(page.locator(".items li")).to_have_text([re.compile("Voice A1 clip"), re.compile("Voice B1 clip")])


def test_nothing_is_dropped_while_an_enrolment_is_under_way(page, server):
    page.goto(f"{server.url}/#voices")
    give(page, "one person", clip("a-01"))
    with server.workers_busy():
        enrol(page, "Voice A")
        expect(page.locator(".toast.working")).to_contain_text("Enrolling Voice A")
        give(page, "one person", clip("b-02"))
        for number in (1, 2):
            record(page, 1)
            expect(page.locator(".chosen").last).to_have_text(f"Microphone {number}")
        link(page, "Compare").click()
    said(page, "Enrolled Voice A")
    page.go_back()
    expect(page.locator(".chosen:visible")).to_have_text(["voice-b-02.opus", "Microphone 1", "Microphone 2"])


def test_an_error_is_in_sight_at_the_end_of_a_long_list(page, server):
    heard = server.service.embedder.embed(clip("a-01"))
    for number in range(20):
        server.service.library.enroll_vectors(f"Voice {number:02}", heard.vectors, heard.quality)
    page.set_viewport_size(PHONE)
    page.goto(f"{server.url}/#voices")
    button(page, "Forget Voice 19").click()
    server.service.library.forget("Voice 19")
    confirm(page, "Forget")
    said(page, "Nobody called Voice 19")


def test_live_names_the_voice_at_the_microphone(page, start):
    server = start(access=Access(token="se/cret"))
    server.service.library.enroll(MARKUP, [clip("b-01"), clip("b-02")])
    page.add_init_script("sessionStorage.setItem('token', 'se/cret')")
    page.goto(f"{server.url}/#live")
    button(page, "Start listening").press("Enter")
    expect(page.locator(".now h2")).to_have_text(MARKUP)
    button(page, "Stop").press("Enter")
    expect(page.locator(".now")).to_have_text("Not listening")
    expect(page.locator(".live .turn").first).to_be_visible()
    expect(page.locator(".toast")).to_have_count(0)
    button(page, "Start listening").press("Enter")
    expect(page.locator(".now + .figure")).to_have_text(re.compile("0:0[12]"))
    server.stop()
    said(page, "The server stopped")


def test_every_view_has_an_address_and_fits_a_phone_in_light_and_dark(page, server):
    server.upload("voices", clip("a-01"), name="W" * 200)
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(server.url)
    expect(link(page, "WWW")).to_be_visible()
    for view in VIEWS:
        link(page, view).click()
        expect(page.locator("nav [aria-current]")).to_have_text(view)
        assert fits_its_width(page)
    page.go_back()
    page.reload()
    expect(page.locator("nav [aria-current]")).to_have_text(VIEWS[-2])
    for scheme, red in (("light", range(230, 256)), ("dark", range(30))):
        page.emulate_media(color_scheme=scheme)
        assert int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) in red


def test_the_token_is_asked_for_and_again_when_it_changes(page, start):
    server = start(access=Access(token="secret"))
    page.goto(f"{server.url}/#compare")
    field = page.get_by_label("Token")
    expect(field).to_be_focused()
    for wrong in ("wrong", "sécret 名"):
        field.fill(wrong)
        field.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("That is not the token")
    field.fill("secret")
    button(page, "Open").dblclick()
    expect(page.locator("main > section")).to_have_count(1)
    server.stop()
    link(page, "Voices").click()
    said(page, "The server stopped")
    start(port=server.port, access=Access(token="another"))
    link(page, "Recordings").click()
    field.fill("another")
    field.press("Enter")
    expect(heading(page, "Who spoke when?")).to_be_visible()


@pytest.mark.parametrize("view", ["recordings", "compare"])
def test_an_upload_shows_its_progress_and_that_the_server_stopped(page, start, view):
    server = start()
    page.goto(f"{server.url}/#{view}")
    expect(page.locator(".drop").first).to_be_visible()
    slowly = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 100_000}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slowly)
    for place in ["recordings"] if view == "recordings" else ["first clip", "second clip"]:
        give(page, place, bytes(500_000), "long.wav")
    until(lambda: 0 < page.locator(".toast progress").evaluate("(bar) => bar.position") < 1)
    server.stop()
    said(page, "The server stopped")


def test_the_docs_need_nothing_from_elsewhere(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.locator("[data-path='/v1/embed']")).to_be_visible()
