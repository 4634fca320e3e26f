"""Getting a catalog file from our cache, its hub's cache or the hub. It is checked each time that it is used."""

import os
import shutil
from pathlib import Path

from samevoice.models.catalog import CATALOG, Entry
from samevoice.models.hub_caches import hub_copies
from samevoice.support.errors import ModelError, UsageError
from samevoice.support.progress import log
from samevoice.support.storage import file_sha256, replacing


def fetch(name: str) -> Path:
    """The path of a catalog model's file, downloading it first unless an undamaged copy is on this machine."""
    if name not in CATALOG:
        raise UsageError(f"No model is called {name}. The catalog has: {', '.join(CATALOG)}.")
    for entry in CATALOG[name].parts:
        if not _is_intact(entry):
            _obtain(name, entry)
    return CATALOG[name].path


def is_at_hand(name: str) -> bool:
    """Whether a catalog model's files are on this machine. They are checked only when they are used."""
    return all(entry.path.is_file() or hub_copies(entry) for entry in CATALOG[name].parts)


def _is_intact(entry: Entry) -> bool:
    """Where no checksum is published, the one taken at download stands in. A file that a user put there has neither."""
    noted = _beside(entry, ".sha256")
    expected = entry.sha256 or (noted.read_text(errors="replace") if noted.is_file() else None)
    return entry.path.is_file() and (expected is None or file_sha256(entry.path) == expected)


def _obtain(name: str, entry: Entry) -> None:
    from filelock import FileLock

    entry.path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(_beside(entry, ".lock")):
        if _is_intact(entry):  # another run fetched it while this one waited
            return
        with replacing(entry.path) as draft:
            # A copy keeps our cache whole, to be taken to a machine with no connection.
            if copy := next((each for each in hub_copies(entry) if each.is_intact()), None):
                shutil.copyfile(copy.path, draft)
            else:
                _download(name, entry, draft)
            _beside(entry, ".sha256").write_text(entry.sha256 or file_sha256(draft))


def _download(name: str, entry: Entry, draft: Path) -> None:
    from samevoice.models.transfer import TransferError, transfer

    is_hugging_face = entry.hub == "huggingface"
    try:
        if is_hugging_face and os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "true", "yes"):
            raise TransferError("HF_HUB_OFFLINE is set")
        log.info("Fetching %s (%s) from %s.", name, entry.licence, entry.hub)
        transfer(entry, draft, token=os.environ.get("HF_TOKEN", "").strip() if is_hugging_face else "")
    except TransferError as error:
        others = ", pass it as --model FILE, or use --model builtin, which is less accurate but needs no download"
        raise ModelError(
            f"Cannot fetch {name}: {error}. Get {entry.shown_url} some other way, "
            f"and put it at {entry.path}{others if entry.front_end else ''}."
        ) from error


def _beside(entry: Entry, suffix: str) -> Path:
    return entry.path.with_name(entry.path.name + suffix)
