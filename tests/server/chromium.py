"""The system's Chromium, kept off the network."""

import shutil

PATH = shutil.which("chromium")
_OFFLINE = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"


def launch(playwright, *arguments):
    return playwright.chromium.launch(executable_path=PATH, args=[*_OFFLINE.split(), *arguments])
