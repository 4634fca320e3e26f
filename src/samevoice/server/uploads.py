"""Uploaded files as samples, within the limits of duration. A client's file name is only ever a label."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from fastapi import HTTPException, UploadFile

from samevoice.audio.inputs import Recording
from samevoice.audio.samples import read_blocks, stated_seconds
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import AudioError
from samevoice.support.progress import progress

_LONGEST_LABEL = 200
_SHORT_BYTES = 1 << 20


def label(upload: UploadFile) -> str:
    return "".join(filter(str.isprintable, upload.filename or ""))[-_LONGEST_LABEL:] or "audio"


def read_clips(uploads: Sequence[UploadFile], minutes: float) -> list[Recording]:
    """A recording for each upload. One that cannot be decoded is passed on as it is, for the API to name the cause."""
    clips, seconds = [], 0.0
    for upload in uploads:
        try:
            samples = np.concatenate([np.empty(0, np.float32), *_blocks(upload, minutes, seconds)])
        except AudioError:
            upload.file.seek(0)
            clips.append(Recording(label(upload), upload.file))
        else:
            seconds += len(samples) / SAMPLE_RATE
            clips.append(Recording(label(upload), (samples, SAMPLE_RATE)))
    return clips


@contextmanager
def read_recording(upload: UploadFile, minutes: float) -> Iterator[Floats]:
    """The samples in a nameless file: hours of them would fill the memory, and a header may hide their number."""
    with tempfile.TemporaryFile() as file:
        try:
            file.writelines(block.tobytes() for block in _blocks(upload, minutes))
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


def _blocks(upload: UploadFile, minutes: float, earlier_seconds: float = 0) -> Iterator[Floats]:
    seconds = earlier_seconds
    with progress("Decoding", check_header(upload, minutes)) as advance:
        upload.file.seek(0)
        for block in read_blocks(upload.file):
            seconds += len(block) / SAMPLE_RATE
            _check(seconds, minutes)
            advance(len(block) / SAMPLE_RATE)
            yield block


def _check(seconds: float, minutes: float) -> None:
    if seconds > minutes * 60:
        raise HTTPException(413, f"The audio is longer than this server's limit of {minutes:g} minutes.")
