"""Fetching a catalog file: resumed after an interruption, and checked each time that it is used."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from samevoice.models.catalog import CATALOG, Entry
from samevoice.support.errors import ModelError, UsageError
from samevoice.support.progress import log, progress
from samevoice.support.storage import file_sha256

if TYPE_CHECKING:
    import httpx

_ATTEMPTS = 3
_CONNECT_SECONDS = 5
_STALL_SECONDS = 30


def fetch(name: str) -> Path:
    """The path of a catalog model's file, downloading it first unless an undamaged copy is cached."""
    if name not in CATALOG:
        raise UsageError(f"No model is called {name}. The catalog has: {', '.join(CATALOG)}.")
    for entry in CATALOG[name].parts:
        _ensure(name, entry)
    return CATALOG[name].path


def _ensure(name: str, entry: Entry) -> None:
    if not _is_intact(entry):
        from filelock import FileLock

        entry.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_beside(entry, ".lock")):
            if not _is_intact(entry):  # another run may have fetched it while this one waited
                _download(name, entry)


def _beside(entry: Entry, suffix: str) -> Path:
    return entry.path.with_name(entry.path.name + suffix)


def _is_intact(entry: Entry) -> bool:
    """Where no checksum is published, the one taken at download stands in."""
    noted = _beside(entry, ".sha256")
    expected = entry.sha256 or (noted.is_file() and noted.read_text(errors="replace"))
    return entry.path.is_file() and file_sha256(entry.path) == expected


def _download(name: str, entry: Entry) -> None:
    import httpx

    def failure(cause: str) -> ModelError:
        other = " Or use --model builtin, which is less accurate but needs no download." if entry.front_end else ""
        return ModelError(
            f"Cannot fetch {name}: {cause}. Get {entry.file} of {entry.repository} on {entry.hub} some other way, "
            f"then {'pass it as --model FILE' if entry.front_end else f'put it at {entry.path}'}.{other}"
        )

    if entry.hub == "huggingface" and os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "true", "yes"):
        raise failure("HF_HUB_OFFLINE is set")
    log.info("Fetching %s (%s) from %s.", name, entry.licence, entry.hub)
    partial = _beside(entry, ".part")
    for _ in range(_ATTEMPTS):
        try:
            _transfer(entry, partial)
        except httpx.HTTPStatusError as error:
            if error.response.status_code != httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise failure(
                    f"the hub answered {error.response.status_code} {error.response.reason_phrase}"
                ) from error
            cause = "the hub refuses to resume the download"
        except (httpx.ReadError, httpx.RemoteProtocolError):
            cause = "the download keeps breaking off (the next run resumes it)"
            continue
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise failure(f"the hub is out of reach ({error})") from error
        else:
            checksum = file_sha256(partial)
            if entry.sha256 in (None, checksum):
                _beside(entry, ".sha256").write_text(checksum)
                partial.replace(entry.path)
                return
            cause = "what the hub sends does not have the published checksum"
        partial.unlink(missing_ok=True)
    raise failure(cause)


def _transfer(entry: Entry, partial: Path) -> None:
    import httpx

    # Without a checksum, nothing would show that two parts came from different versions of the file.
    held = partial.stat().st_size if partial.exists() and entry.sha256 else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
    if entry.hub == "huggingface" and (token := os.environ.get("HF_TOKEN")):
        headers["Authorization"] = f"Bearer {token}"  # httpx drops it on a redirect to another host
    timeout = httpx.Timeout(_STALL_SECONDS, connect=_CONNECT_SECONDS)
    with httpx.stream("GET", entry.url, headers=headers, timeout=timeout, follow_redirects=True) as response:
        _save(response.raise_for_status(), partial, entry.file)


def _save(response: "httpx.Response", partial: Path, title: str) -> None:
    import httpx

    if response.headers.get("Content-Type", "").startswith("text/html"):
        raise httpx.HTTPError("a web page came back in place of the file")
    size = int(response.headers.get("Content-Length", 0))
    resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
    with partial.open("ab" if resumed else "wb") as file, progress(f"Fetching {title}", size or None) as advance:
        for chunk in response.iter_bytes():
            advance(file.write(chunk))
