"""The system's Chromium, kept off the network, and what a user does in it."""

import re
import shutil

from playwright.sync_api import expect

PATH = shutil.which("chromium")
_OFFLINE = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
NOTE_PLAYING = """window.played = [];
const play = Audio.prototype.play;
Audio.prototype.play = async function () { await play.call(this); played.push(this); };"""
PHONE = {"width": 390, "height": 700}


def launch(playwright, *arguments):
    return playwright.chromium.launch(executable_path=PATH, args=[*_OFFLINE.split(), *arguments])


def microphone_playing(path):
    """The arguments for a browser whose microphone plays this WAV file again and again."""
    fakes = "--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"
    return *fakes, f"--use-file-for-fake-audio-capture={path}"


def button(page, name):
    return page.get_by_role("button", name=name).first


def link(page, name):
    return page.get_by_role("link", name=name).first


def heading(page, name):
    return page.get_by_role("heading", name=name).first


def said(page, words):
    """Wait for a message, which must be in sight."""
    message = page.locator(".toast:not(.working)", has_text=words).last
    expect(message).to_be_in_viewport(ratio=1)
    return message


def give(page, place, audio, name=None):
    """Choose a file in the input with this title."""
    content = audio if isinstance(audio, bytes) else audio.read_bytes()
    with page.expect_file_chooser() as chooser:
        button(page.get_by_role("group", name=place), "Choose").press("Enter")
    chooser.value.set_files({"name": name or audio.name, "mimeType": "", "buffer": content})


def record(page, seconds):
    button(page, re.compile("^Record$")).press("Enter")
    page.get_by_role("button", name=re.compile(rf"Stop (?!0:0[0-{seconds - 1}])\d")).press("Enter")


def answer(page, text):
    """Type into the open question, and press Enter."""
    expect(page.locator("dialog input")).to_be_focused()
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def confirm(page, action):
    button(page.get_by_role("dialog"), action).press("Enter")


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).press("Enter")
    return download.value


def fits_its_width(page):
    widest = "Math.max(document.body.scrollWidth, document.querySelector('main').scrollWidth)"
    return page.evaluate(widest) == page.viewport_size["width"]
