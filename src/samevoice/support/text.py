"""Text from files, and file names as text."""

import io
from pathlib import Path

from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike

MAX_TEXT_BYTES = 1 << 30


def read_text(path: PathLike) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with any line ending turned into a newline."""
    import charset_normalizer

    if not Path(path).exists():
        raise InputError(f"{path} does not exist.")
    if Path(path).stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} is larger than 1 GiB, the limit for a text file.")
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file: save it as UTF-8 text.")
    return io.StringIO(str(text), newline=None).read()


def encodable(name: str) -> str:
    """A file name as text that can be written, though it may hold bytes that are not text."""
    return name.encode(errors="backslashreplace").decode()
