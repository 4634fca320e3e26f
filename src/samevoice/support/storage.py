"""Where files are cached, and how they are written whole or not at all."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from samevoice.support.errors import UsageError

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """The folder for models and vectors. It may not exist yet."""
    return Path(os.environ.get("SAMEVOICE_CACHE") or platformdirs.user_cache_dir("samevoice")).expanduser()


def file_sha256(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(target: PathLike) -> Iterator[Path]:
    """Yield a path to write a file to; it takes the target's place only if the block succeeds."""
    if Path(target).is_char_device() or Path(target).is_fifo():
        yield Path(target)  # /dev/stdout and pipes are written to, never replaced
        return
    final = Path(target).resolve()
    final.parent.mkdir(parents=True, exist_ok=True)
    draft = final.with_name(f".{secrets.token_hex(6)}.draft{final.suffix}")
    try:
        yield draft
        if final.is_file():
            shutil.copymode(final, draft)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def check_output(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Before any work is done, refuse an output file that is a folder or one of the inputs."""
    target = Path(output)
    if target.is_dir():
        raise UsageError(f"{target} is a folder: give a file name to write to.")
    if target.is_file() and any(os.path.exists(source) and target.samefile(source) for source in inputs):  # noqa: PTH110
        raise UsageError(f"{target} is one of the inputs: choose another output name.")
