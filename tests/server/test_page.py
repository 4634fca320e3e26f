"""Every view, in Chromium."""

import os
import re
from math import dist

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from samevoice.audio.samples import read_audio
from samevoice.server import Access
from tests.server import chromium
from tests.server.serving import MARKUP, HeldDetector, clip, conversation, encoded, until

PATIENCE_MS = 300_000
VIEWS = ("Collection", "Compare", "Recording", "Voices")
NOTE_PLAYING = """window.played = [];
const play = Audio.prototype.play;
Audio.prototype.play = async function () { await play.call(this); played.push(this); };"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not chromium.PATH:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    (microphone := tmp_path_factory.mktemp("microphone") / "speech.wav").write_bytes(encoded(read_audio(clip("b-01"))))
    fakes = "--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield chromium.launch(playwright, *fakes, f"--use-file-for-fake-audio-capture={microphone}")


@pytest.fixture
def page(browser):
    """It fails the test on a script's error, on markup made from a name, and on a request to anywhere else."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(PATIENCE_MS)
    page.add_init_script(NOTE_PLAYING)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on(
        "request", lambda sent: re.match(r"(blob:)?http://127\.0\.0\.1:|data:", sent.url) or faults.append(sent.url)
    )
    yield page
    assert page.locator("main img").count() == 0
    page.context.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name).first


def give(page, place, audio, name=None):
    """Choose a file in the input with this title."""
    content = audio if isinstance(audio, bytes) else audio.read_bytes()
    with page.expect_file_chooser() as chooser:
        button(page.get_by_role("group", name=place), "Choose").press("Enter")
    chooser.value.set_files({"name": name or audio.name, "mimeType": "", "buffer": content})


def type_name(page, name):
    page.keyboard.type(name)
    page.keyboard.press("Enter")


def place_of_a_dot(page):
    """Where the canvas is opaque, which is within a clip's dot."""
    return page.wait_for_function("""() => {
        const canvas = document.querySelector("canvas");
        if (!canvas) return null;
        const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const pixel = data.findIndex((value, index) => index % 4 === 3 && value === 255) >> 2;
        return pixel > 0 && { x: pixel % width, y: Math.floor(pixel / width) };
    }""").json_value()


def test_a_dot_plays_its_clip_and_its_cluster_is_named(page, server):
    page.goto(server.url)
    expect(page.locator(".caption")).to_contain_text("48 clips")
    page.locator("canvas").click(position=place_of_a_dot(page))
    expect(page.locator(".clips li")).to_have_count(10)
    page.wait_for_function("() => played.length === 1 && played[0].duration > 2")
    button(page, "Play all").click()
    page.wait_for_function("() => played.length === 2 && played[0].paused")
    page.evaluate("played[1].currentTime = 99")
    page.wait_for_function("() => played.length === 3")

    button(page, "Name this voice").click()
    type_name(page, MARKUP)
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    assert server.names() == [MARKUP]
    page.reload()
    expect(button(page, MARKUP)).to_be_visible()


def test_the_map_works_by_keyboard_and_wheel(page, server):
    page.goto(server.url)
    before = place_of_a_dot(page).values()
    for _ in range(len(VIEWS) + 2):
        page.keyboard.press("Tab")
    expect(page.locator("canvas")).to_be_focused()
    for move in (lambda: page.keyboard.press("ArrowRight"), lambda: page.mouse.wheel(0, 300)):
        page.mouse.move(5, 400)
        move()
        until(lambda: dist(place_of_a_dot(page).values(), before) > 12)
        page.keyboard.press("0")
        until(lambda: dist(place_of_a_dot(page).values(), before) <= 12)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Neighbours")).to_be_visible()
    button(page, "All clusters").press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Most typical clips")).to_be_visible()


def test_a_dropped_or_recorded_clip_is_searched_for(page, server):
    page.goto(server.url)
    dropped = page.evaluate_handle(
        """([bytes, name]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.from(bytes)], name));
            return transfer;
        }""",
        [list(clip("c-04").read_bytes()), MARKUP],
    )
    page.locator("canvas").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator(".clips li").first).to_contain_text("voice-c-04.opus")
    expect(page.locator(".chosen")).to_have_text(MARKUP)
    button(page, "Record").click()
    page.get_by_role("button", name=re.compile(r"Stop (?!0:0[012])")).click()
    expect(page.locator(".chosen")).to_have_text("Microphone")
    expect(page.locator(".clips li").first).to_contain_text("voice-b-")


def test_compare_gives_a_verdict_in_words_or_says_what_is_wrong(page, server):
    page.goto(f"{server.url}/#compare")
    give(page, "first clip", clip("a-01"))
    give(page, "second clip", clip("a-02"))
    expect(page.locator(".verdict h2")).to_contain_text("the same person")
    give(page, "second clip", encoded(np.zeros(16000)), MARKUP)
    expect(page.get_by_role("alert")).to_contain_text("no speech")
    expect(page.locator(".verdict")).to_have_count(0)


@pytest.mark.parametrize(
    ("same", "score", "words"),
    [
        (False, -9, "Very likely different"),
        (False, 1, "Too close"),
        (True, -1, "Too close"),
        (None, None, "No verdict"),
    ],
)
def test_compare_claims_no_more_than_the_score_does(page, server, same, score, words):
    page.route("**/v1/verify", lambda route: route.fulfill(json={"same": same, "score": score, "cosine": 0.3}))
    page.goto(f"{server.url}/#compare")
    for place in ("first clip", "second clip"):
        give(page, place, clip("a-01"))
    expect(page.locator(".verdict h2")).to_contain_text(words)


def test_a_recording_is_played_named_and_downloaded(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{server.url}/#recording")
    page.get_by_label("Speakers").fill("2")
    give(page, "recording", conversation(), "talk.wav")
    expect(page.locator(".lane")).to_have_count(2)
    expect(page.locator(".wave svg")).to_be_visible()
    assert page.evaluate("document.querySelector('main').scrollWidth") == 360
    page.locator(".lane").nth(1).locator(".turn").first.click()
    page.wait_for_function("() => played[0]?.currentTime > 4")
    page.get_by_role("slider").press("Space")
    page.get_by_role("slider").press("Home")
    page.wait_for_function("() => played[0].paused && played[0].currentTime === 0")

    button(page, "speaker-2").click()
    type_name(page, MARKUP)
    expect(button(page, MARKUP)).to_be_focused()
    assert server.names() == [MARKUP]
    for format, words in (("RTTM", "SPEAKER talk 1"), ("SRT", MARKUP)):
        with page.expect_download() as download:
            button(page, format).click()
        assert download.value.suggested_filename == f"talk.{format.lower()}"
        assert words in download.value.path().read_text()


def test_cancelling_or_leaving_the_page_stops_a_recording(page, start):
    server = start(segmentation=(detector := HeldDetector()))
    page.goto(f"{server.url}/#recording")
    for stop in (lambda: button(page, "Cancel").click(), page.reload):
        give(page, "recording", clip("a-01"))
        expect(page.get_by_text("Diarizing…")).to_be_visible()
        until(lambda: detector.working)
        stop()
        until(lambda: not detector.working)


def test_voices_are_enrolled_identified_renamed_and_forgotten(page, server):
    page.goto(f"{server.url}/#voices")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    give(page, "one person", clip("a-01"))
    page.get_by_label("Name", exact=True).focus()
    type_name(page, "Voice A")
    button(page, "Rename Voice A").press("Enter")
    type_name(page, MARKUP)
    expect(page.locator(".items .name")).to_have_text(MARKUP)
    give(page, "identify", clip("a-02"))
    expect(page.get_by_text(f"sounds like {MARKUP}")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Forget").click()
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    assert server.names() == []


def test_every_view_fits_a_phone_in_light_and_dark(page, server):
    server.upload("voices", clip("a-01"), name="W" * 200)
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(server.url)
    expect(button(page, "WWW")).to_be_visible()
    for view in VIEWS:
        page.get_by_role("link", name=view).click()
        expect(page.locator("nav [aria-current]")).to_have_text(view)
        assert page.evaluate("Math.max(document.body.scrollWidth, document.querySelector('main').scrollWidth)") == 320
    for scheme, red in (("light", range(230, 256)), ("dark", range(30))):
        page.emulate_media(color_scheme=scheme)
        assert int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) in red


def test_the_token_is_asked_for_and_an_absent_collection_or_server_is_explained(page, start):
    server = start(access=Access(token="secret"))
    page.goto(f"{server.url}/#collection")
    expect(page.get_by_label("Token")).to_be_focused()
    type_name(page, "wrong")
    expect(page.get_by_text("That is not the token")).to_be_visible()
    type_name(page, "secret")
    expect(page.get_by_role("heading", name="No collection")).to_be_visible()
    page.context.set_offline(True)
    page.get_by_role("link", name="Voices").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_a_collection_that_cannot_be_mapped_says_why(page, start, tmp_path):
    (broken := tmp_path / "broken.wav").write_bytes(b"words")
    page.goto(start(collection=broken).url)
    expect(page.get_by_role("alert")).to_contain_text("None of the collection's clips can be used")


def test_the_docs_need_nothing_from_elsewhere(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.locator("[data-path='/v1/embed']")).to_be_visible()
