"""Uploaded files, within the limits of duration. A client's file name is only ever a label."""

import io
import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np
from fastapi import UploadFile

from samevoice.audio.samples import read_blocks, stated_seconds
from samevoice.formats.inputs import Recording
from samevoice.server.limits import check_duration
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import AudioError
from samevoice.support.parallel import single_threaded_blas

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_LONGEST_LABEL = 200
_SHORT_BYTES = 1 << 20


def label(upload: UploadFile) -> str:
    return "".join(filter(str.isprintable, upload.filename or ""))[-_LONGEST_LABEL:] or "audio"


@contextmanager
def about(file_name: str) -> Iterator[None]:
    """Say which file an AudioError is about."""
    try:
        yield
    except AudioError as error:
        raise AudioError(f"{file_name}: {str(error).removesuffix('.')}.") from error


def read_clips(uploads: Sequence[UploadFile], minutes: float, threads: int) -> list[Recording]:
    """A recording for each upload. One that cannot be decoded is passed on as it is, for the API to name the cause."""
    seconds, lock, context = 0.0, threading.Lock(), copy_context()

    def counted(block: Floats) -> Floats:
        nonlocal seconds
        with lock:
            seconds += len(block) / SAMPLE_RATE
            check_duration(seconds, minutes)
        return block

    def read(upload: UploadFile) -> Recording:
        try:
            check_header(upload, minutes)
            samples = np.concatenate(list(map(counted, read_blocks(upload.file))))
        except AudioError:
            upload.file.seek(0)
            return Recording(label(upload), upload.file)
        return Recording(label(upload), (samples, SAMPLE_RATE))

    if len(uploads) == 1:
        return [read(uploads[0])]
    # Leaving the pool waits for its threads, so none reads an upload that a refusal has closed.
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda upload: context.copy().run(read, upload), uploads))


def check_header(upload: UploadFile, minutes: float) -> None:
    """Refuse at once a file that says it is too long. A small one is as quickly decoded, so it is not asked."""
    if (upload.size or 0) >= _SHORT_BYTES:
        check_duration(stated_seconds(upload.file) or 0, minutes)


class HeldUpload:
    """An upload taken from its request, which would close it. Its nameless file goes when nothing refers to this."""

    def __init__(self, upload: UploadFile) -> None:
        self.label, self.size = label(upload), upload.size or 0
        self._file, upload.file = upload.file, io.BytesIO()
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

    def open(self) -> BinaryIO:
        """A reader with a position of its own, so that the upload can be played while it is diarized again."""
        return cast(BinaryIO, io.BufferedReader(_HeldReader(self)))

    def read_at(self, position: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(position)
            return self._file.read(size)


class _HeldReader(io.RawIOBase):
    def __init__(self, held: HeldUpload) -> None:
        self._held, self._position = held, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._held.size)[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        content = self._held.read_at(self._position, len(target := memoryview(buffer)))
        target[: len(content)] = content
        self._position += len(content)
        return len(content)
