"""The archive's output files follow its corrections in the background, since one may reach hundreds of them."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from samevoice.archive import Archive
from samevoice.support.cancellation import cancelled_when
from samevoice.support.errors import SameVoiceError
from samevoice.support.progress import log

_QUIET_SECONDS = 0.5  # for the page to read the new state first


class ArchiveFiles:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._worker = archive, ThreadPoolExecutor(1)
        self._overtaken = threading.Event()

    @contextmanager
    def correcting(self) -> Iterator[Archive]:
        """The writing gives way to a correction, and goes on after it."""
        self._overtaken.set()
        try:
            yield self._archive
        finally:
            self._overtaken = threading.Event()
            self._worker.submit(self._write, self._overtaken)

    def close(self) -> None:
        """Wait until the files are up to date."""
        self._worker.shutdown()

    def _write(self, overtaken: threading.Event) -> None:
        if overtaken.wait(_QUIET_SECONDS):
            return
        try:
            with suppress(CancelledError), cancelled_when(overtaken.is_set):
                self._archive.write_files()
        except (SameVoiceError, OSError) as error:
            log.error("The archive's files could not be brought up to date: %s", error)
