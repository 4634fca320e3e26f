import os
import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from samevoice import Archive, load
from samevoice.audio.samples import read_audio
from tests.server import chromium
from tests.server.serving import MARKUP, PATIENCE_MS, clip, conversation, encoded, serving

TALKS = {"monday": "a-01 b-01 a-02 b-02", "tuesday": "a-03 c-01 a-04 c-02", "wednesday": "b-03 a-05 b-04 a-06"}


@pytest.fixture(scope="session")
def model():
    return load("builtin", precision="exact", jobs=2)


@pytest.fixture(scope="session")
def _mapped_server(model, voices, tmp_path_factory):
    with serving(model, tmp_path_factory.mktemp("server"), collection=voices) as client:
        assert client.settled("/v1/collection")["state"] == "done"
        yield client


@pytest.fixture
def server(_mapped_server):
    """A server with the examples as its collection, nobody enrolled and no jobs."""
    for name in _mapped_server.names():
        _mapped_server.service.library.forget(name)
    for job in _mapped_server.get("/v1/jobs").json():
        _mapped_server.delete(f"/v1/jobs/{job['id']}")
    return _mapped_server


@pytest.fixture
def start(model, tmp_path):
    """Start a server with other options."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(serving(options.pop("model", model), tmp_path, **options))


@pytest.fixture(scope="module")
def heard_by_microphone():
    return read_audio(clip("b-01"))


@pytest.fixture(scope="module")
def browser(heard_by_microphone, tmp_path_factory):
    if not chromium.PATH:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    (speech := tmp_path_factory.mktemp("microphone") / "speech.wav").write_bytes(encoded(heard_by_microphone))
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield chromium.launch(playwright, *chromium.microphone_playing(speech))


@pytest.fixture
def page(browser, tmp_path):
    """It fails the test on a script's error, on markup made from a name, and on a request to anywhere else.

    So does a folder of the server's, or a command, in what the page shows at the end.
    """
    page, faults = browser.new_context().new_page(), []
    page.set_default_timeout(PATIENCE_MS)
    page.add_init_script(chromium.NOTE_PLAYING)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on(
        "request", lambda sent: re.match(r"(blob:)?http://127\.0\.0\.1:|data:", sent.url) or faults.append(sent.url)
    )
    yield page
    markup, shown = page.locator("main img, .toasts img").count(), page.locator("main, .toasts").all_inner_texts()
    page.context.close()
    assert (faults, markup) == ([], 0)
    assert not re.search(rf"{re.escape(str(tmp_path.parent))}|examples/|`|\s--\w", " ".join(shown))


@pytest.fixture(scope="session")
def _diarized_folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("diarized")
    archive = Archive(folder / "archive", model)
    for stem, clips in TALKS.items():
        (talk := folder / f"{stem}.wav").write_bytes(conversation(clips))
        transcript = [{"start": 1, "end": 2, "text": MARKUP}, {"start": 6, "end": 7, "text": "Good morning."}]
        archive.add(talk, speakers=2, segmentation="none", transcript=transcript if stem == "monday" else None)
    return folder


@pytest.fixture
def archive_server(_diarized_folder, start, tmp_path):
    """It serves a copy of an archive of TALKS, in which voices a, b and c are speakers 1, 2 and 3."""
    _diarized_folder.rename(aside := _diarized_folder.with_name("aside"))  # so that the copy counts as a move
    try:
        shutil.copytree(aside, tmp_path / "talks")
        yield start(archive=tmp_path / "talks" / "archive")
    finally:
        aside.rename(_diarized_folder)
