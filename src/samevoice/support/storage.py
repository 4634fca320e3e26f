"""Where files are cached, and how they are written whole or not at all."""

import errno
import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from samevoice.support.errors import UsageError

PathLike = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_folder() -> Path:
    """The folder for models and vectors. It may not exist yet."""
    return Path(os.environ.get("SAMEVOICE_CACHE") or platformdirs.user_cache_dir("samevoice")).expanduser()


def file_sha256(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(target: PathLike) -> Iterator[Path]:
    """Yield a path to write a file to; it takes the target's place only if the block succeeds."""
    if _is_stream(target):
        yield Path(target)
        return
    final = _resolved(target)
    final.parent.mkdir(parents=True, exist_ok=True)
    draft = final.with_name(f".{secrets.token_hex(6)}.draft{final.suffix}")
    try:
        yield draft
        if final.is_file():
            shutil.copymode(final, draft)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    except OSError as error:
        if draft.name in str(error) or (error.filename is None and error.errno in _NO_ROOM):
            raise _naming(target, error) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def check_output(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Before any work is done, refuse an output file that is a folder, one of the inputs, or cannot be written."""
    target = Path(output)
    if target.is_dir():
        raise UsageError(f"{target} is a folder: give a file name to write to.")
    if target.is_file() and any(os.path.exists(source) and target.samefile(source) for source in inputs):  # noqa: PTH110
        raise UsageError(f"{target} is one of the inputs: choose another output name.")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(target))
    if not _is_stream(target):
        _try_writing(_resolved(target).parent, target)


def check_output_folder(folder: PathLike) -> None:
    """Before any work is done, refuse an output folder that cannot be made or written in. Nothing is created."""
    if Path(folder).exists() and not Path(folder).is_dir():
        raise UsageError(f"{folder} is a file: give a folder to write to.")
    _try_writing(_resolved(folder), folder)


def _is_stream(path: PathLike) -> bool:
    """/dev/stdout and pipes are written to, never replaced."""
    return Path(path).is_char_device() or Path(path).is_fifo()


def _resolved(path: PathLike) -> Path:
    with suppress(FileNotFoundError):
        Path(path).stat()  # names a loop of links, which `resolve` takes differently in each Python
    return Path(path).resolve()


def _try_writing(folder: Path, output: PathLike) -> None:
    """Permissions do not tell of a read-only disk or of a network share's rules, so a file is made."""
    try:
        tempfile.TemporaryFile(dir=next(each for each in (folder, *folder.parents) if each.exists())).close()
    except OSError as error:
        raise _naming(output, error) from error


def _naming(path: PathLike, error: OSError) -> OSError:
    code = error.errno or errno.EIO
    return OSError(code, os.strerror(code), os.fspath(path))
