"""Text from files, and file names as text."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike

MAX_TEXT_BYTES = 1 << 30


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("samevoice.cp1252", _as_windows_1252)


def read_text(path: PathLike, errors: Literal["samevoice.cp1252", "surrogateescape"] = "samevoice.cp1252") -> str:
    """The text of a file in UTF-8 or UTF-16, perhaps gzipped, with any line ending turned into a newline.

    By default only the bytes that are not UTF-8 are read as Windows-1252, so one stray byte spoils nothing else.
    """
    file = Path(path)
    if not file.exists():
        raise InputError(f"{path} does not exist.")
    too_large = InputError(f"{path} is larger than 1 GiB, the limit for a text file.")
    if file.stat().st_size > MAX_TEXT_BYTES:
        raise too_large
    try:
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            content = stream.read(MAX_TEXT_BYTES + 1)
        if len(content) > MAX_TEXT_BYTES:
            raise too_large
        text = content.decode(json.detect_encoding(content), errors)
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged or cut off ({error}).") from error
    if "\0" in text:
        raise InputError(f"{path} is not a text file: save it as UTF-8 text.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def numbered_lines(path: PathLike) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, stripped, after its place for messages. Joined files keep their byte-order marks."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if stripped := line.lstrip("\ufeff").strip():
            yield f"{path}, line {number}", stripped


def encodable(name: str) -> str:
    """A file name as text that can be written, though it may hold bytes that are not text."""
    return name.encode(errors="backslashreplace").decode()
