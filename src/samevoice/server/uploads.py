"""Uploaded files as samples, within the limits of duration. A client's file name is only ever a label."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from fastapi import HTTPException, UploadFile

from samevoice.audio.samples import read_blocks, stated_seconds
from samevoice.formats.inputs import Recording
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import AudioError
from samevoice.support.parallel import single_threaded_blas
from samevoice.support.progress import Advance, progress

_LONGEST_LABEL = 200
_SHORT_BYTES = 1 << 20


def label(upload: UploadFile) -> str:
    return "".join(filter(str.isprintable, upload.filename or ""))[-_LONGEST_LABEL:] or "audio"


def read_clips(uploads: Sequence[UploadFile], minutes: float, threads: int) -> list[Recording]:
    """A recording for each upload. One that cannot be decoded is passed on as it is, for the API to name the cause."""
    with progress("Decoding", None) as advance, single_threaded_blas():
        allowance = _Allowance(minutes, advance)

        def read(upload: UploadFile) -> Recording:
            try:
                check_header(upload, minutes)
                samples = np.concatenate([np.empty(0, np.float32), *allowance.blocks(upload)])
            except AudioError:
                upload.file.seek(0)
                return Recording(label(upload), upload.file)
            return Recording(label(upload), (samples, SAMPLE_RATE))

        # Leaving the pool waits for its threads, so none reads an upload that a refusal has closed.
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(read, uploads) if len(uploads) > 1 else map(read, uploads))


@contextmanager
def read_recording(upload: UploadFile, minutes: float) -> Iterator[Floats]:
    """The samples in a nameless file: hours of them would fill the memory, and a header may hide their number."""
    with tempfile.TemporaryFile() as file:
        try:
            with progress("Decoding", check_header(upload, minutes)) as advance:
                file.writelines(block.tobytes() for block in _Allowance(minutes, advance).blocks(upload))
            if not file.tell():
                raise AudioError("empty: it holds no audio")
        except AudioError as error:
            raise AudioError(f"{label(upload)}: {error}.") from error
        file.flush()
        yield np.memmap(file, np.float32, "r")


def check_header(upload: UploadFile, minutes: float) -> float | None:
    """Refuse at once a file that says it is too long. A small one is as quickly decoded, so it is not asked."""
    if (upload.size or 0) < _SHORT_BYTES:
        return None
    upload.file.seek(0)
    seconds = stated_seconds(upload.file)
    _check(seconds or 0, minutes)
    return seconds


class _Allowance:
    """The minutes that one request may decode, on any number of threads."""

    def __init__(self, minutes: float, advance: Advance) -> None:
        self._minutes, self._advance = minutes, advance
        self._seconds, self._lock = 0.0, threading.Lock()

    def blocks(self, upload: UploadFile) -> Iterator[Floats]:
        upload.file.seek(0)
        for block in read_blocks(upload.file):
            with self._lock:
                self._seconds += len(block) / SAMPLE_RATE
                _check(self._seconds, self._minutes)
                self._advance(len(block) / SAMPLE_RATE)
            yield block


def _check(seconds: float, minutes: float) -> None:
    if seconds > minutes * 60:
        raise HTTPException(413, f"The audio is longer than this server's limit of {minutes:g} minutes.")
