"""Reviewing and correcting an archive, in Chromium and by keyboard."""

import re
import zipfile

from playwright.sync_api import expect

from tests.server.chromium import (
    PHONE,
    answer,
    button,
    confirm,
    downloaded,
    fits_its_width,
    give,
    heading,
    link,
    record,
    said,
)
from tests.server.serving import MARKUP, HeldDetector, clip, conversation, until


def expect_people(page, *labels):
    expect(page.locator(".person .name")).to_have_text(list(labels))


def test_people_are_heard_named_merged_and_brought_back(page, archive_server):
    page.goto(archive_server.url)
    expect_people(page, "speaker-1", "speaker-2", "speaker-3")
    expect(page.get_by_text("3 people in 3 recordings")).to_be_visible()
    button(page, "Play sample 2 of speaker-1").press("Enter")
    page.wait_for_function("() => played[0]?.duration > 1")
    for old, new in (("speaker-2", "Jhon"), ("Jhon", MARKUP)):
        button(page, f"Name {old}").press("Enter")
        answer(page, new)
        expect(button(page, f"Name {new}")).to_be_focused()
    button(page, "Name speaker-3").press("Enter")
    answer(page, MARKUP)
    confirm(page, "Same person")
    expect(page.locator(".person")).to_have_count(2)
    page.keyboard.press("Control+z")
    expect_people(page, "speaker-1", MARKUP, "speaker-3")
    button(page, "Merge speaker-3").press("Enter")
    answer(page, "onerror")
    expect(page.locator(".person")).to_have_count(2)
    page.reload()
    button(page, "Undo").click()
    expect_people(page, "speaker-1", MARKUP, "speaker-3")


def test_a_person_is_split_downloaded_and_forgotten(page, archive_server):
    page.goto(archive_server.url)
    link(page, "speaker-1").press("Enter")
    page.get_by_label("Someone else in tuesday.wav").press("Space")
    button(page, "Split off").press("Enter")
    expect(page.locator(".items li:visible .name")).to_have_text(["monday.wav", "wednesday.wav"])
    with zipfile.ZipFile(downloaded(page, "Clips").path()) as clips:
        assert {re.search("monday|tuesday|wednesday", name)[0] for name in clips.namelist()} == {"monday", "wednesday"}
    button(page, "Forget").press("Enter")
    page.keyboard.press("Enter")
    assert "speaker-1" in archive_server.people()
    button(page, "Forget").press("Enter")
    confirm(page, "Forget")
    said(page, "Forgot speaker-1")
    expect(page.locator(".person")).to_have_count(3)
    page.goto(f"{archive_server.url}/#person?id=speaker-1")
    expect(heading(page, "This person is not in the archive")).to_be_visible()


def test_suggested_pairs_are_answered_by_ear_and_keyboard(page, archive_server):
    server = archive_server
    server.correct("split", label="speaker-1", stems=["tuesday"])
    server.correct("merge", source="speaker-3", target="speaker-2")
    suggested = [
        suggestion("same", server, "speaker-1", "speaker-4"),
        suggestion("two", server, "speaker-2", stems=["tuesday"]),
    ]
    page.route("**/suggestions*", lambda route: route.fulfill(json=suggested), times=1)
    page.goto(server.url)
    link(page, "Review suggestions").press("Enter")
    expect(page.locator(".pair h2")).to_have_text(["speaker-1", "speaker-4"])
    page.keyboard.press("2")
    page.wait_for_function("() => played.length === 1")
    page.keyboard.press("y")
    expect(page.locator(".pair h2")).to_have_text(["speaker-2", "speaker-2"])
    page.keyboard.press("n")
    until(lambda: page.wait_for_timeout(1) or sorted(server.people().values()) == [1, 2, 3])
    while page.locator(".answers, .empty:visible").first.wait_for() or page.locator(".answers").count():
        page.keyboard.press("s")
    expect(heading(page, "Nothing is left to review")).to_be_visible()


def test_two_voices_in_the_same_recordings_are_parted_there(page, archive_server):
    page.route("**/suggestions*", lambda route: route.fulfill(json=[suggestion("two", archive_server, "speaker-3")]))
    page.goto(f"{archive_server.url}/#review")
    button(page, "Two people").click()
    expect(heading(page, "tuesday.wav")).to_be_visible()


def suggestion(kind, server, label, other=None, stems=()):
    """The examples' voices are too easy for the archive to have doubts of its own."""
    person, other = (each and server.get(f"/v1/archive/person?label={each}").json() for each in (label, other))
    samples = {"samples": person["samples"], "other_samples": (other or person)["samples"]}
    return {"kind": kind, "person": person, "other": other, "score": 0, "stems": list(stems)} | samples


def test_a_turn_and_a_selected_stretch_are_given_to_others(page, archive_server):
    page.goto(f"{archive_server.url}/#recordings")
    link(page, "monday.wav").press("Enter")
    expect(page.locator(".wave svg")).to_be_visible()
    expect(page.locator(".said")).to_have_text([MARKUP, "Good morning."])
    button(page, "Good morning").press("Enter")
    expect(page.locator(".lines [aria-current]")).to_contain_text("speaker-2")
    button(page, "Give to").press("Enter")
    answer(page, "speaker-3")
    expect(page.locator(".who")).to_have_text(["speaker-1", "speaker-3"])
    for key in ("Space", "Home", *["Shift+ArrowRight"] * 3):
        page.get_by_role("slider").press(key)
    page.get_by_role("slider").press("Space")
    page.get_by_label("To", exact=True).fill("0:03")
    button(page, "Give to").press("Enter")
    answer(page, "Dan")
    expect(page.locator(".who")).to_have_text(["Dan", "speaker-3"])
    assert re.search(r"Dan.*onerror", downloaded(page, "Text").path().read_text(), re.DOTALL)
    wave = page.locator(".wave").bounding_box()
    page.locator(".wave").drag_to(
        page.locator(".wave"), source_position={"x": 1, "y": 9}, target_position={"x": wave["width"] / 2, "y": 9}
    )
    assert abs(page.locator(".stretch").bounding_box()["width"] - wave["width"] / 2) < 3


def test_one_box_searches_by_name_file_or_microphone(page, archive_server):
    archive_server.correct("name", label="speaker-2", name="Voice B")
    page.goto(archive_server.url)
    page.get_by_label("Name to search for").press_sequentially("voice")
    expect_people(page, "Voice B")
    page.keyboard.press("Enter")
    expect(heading(page, "in 2 recordings")).to_be_visible()
    give(page, "Search", clip("c-05"))
    expect(page.locator(".hit").first).to_contain_text(re.compile("speaker-3tuesday.wav at .*same person"))
    button(page, "Play tuesday").press("Enter")
    page.wait_for_function("() => played.length === 1")
    record(page, 3)
    expect(page.locator(".hit").first).to_contain_text("Voice B")
    page.go_back()
    link(page, "tuesday.wav").press("Enter")
    expect(page.get_by_role("slider")).not_to_have_attribute("aria-valuenow", "0")
    page.goto(f"{archive_server.url}/#search?name=Nobody")
    expect(heading(page, "Nothing was found")).to_be_visible()


def test_an_upload_joins_the_archive_though_its_tab_is_closed(page, archive_server):
    archive_server.service.detector = detector = HeldDetector()
    tab = page.context.new_page()
    tab.goto(f"{archive_server.url}/#recordings")
    give(tab, "recordings", conversation("a-07 a-08"), "thursday.wav")
    expect(tab.get_by_text("Diarizing…")).to_be_visible()
    tab.close()
    page.goto(f"{archive_server.url}/#recordings")
    expect(button(page, "Cancel thursday.wav")).to_be_visible()
    detector.released.set()
    expect(page.locator("li", has_text="thursday.wav").last).to_contain_text("speaker-1")


def test_every_view_fits_a_phone_and_a_recording_whose_file_is_gone_opens(page, archive_server):
    archive_server.correct("name", label="speaker-1", name="W" * 200)
    (archive_server.service.archive.folder.parent / "tuesday.wav").unlink()
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    for address, shown in (
        ("people", ".person"),
        ("person?id=speaker-1", ".tag"),
        ("recordings", ".tag"),
        ("search?name=WWW", ".tag"),
        ("recording?name=monday", ".said"),
        ("recording?name=tuesday", ".note.warn"),
    ):
        page.goto(f"{archive_server.url}/#{address}")
        expect(page.locator(f"{shown}:visible").first).to_be_visible()
        assert fits_its_width(page), address
