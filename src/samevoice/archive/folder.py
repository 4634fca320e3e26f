"""What every part of an archive's interface shares: its folder, its index and its model."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Unpack

from filelock import FileLock, Timeout

from samevoice.archive import outputs
from samevoice.archive.changes import follow_move
from samevoice.archive.linking import link
from samevoice.archive.naming import name_people
from samevoice.archive.tables import FILE_NAME, ArchiveTables
from samevoice.embedding import Embedder, EmbedderChoice, LoadOptions
from samevoice.scoring import Scorer
from samevoice.speakers import Gallery
from samevoice.speakers.model_record import ModelRecord, embedder_for
from samevoice.speakers.scorers import scorer_for
from samevoice.speakers.store import VoiceStore
from samevoice.support.progress import log
from samevoice.support.storage import PathLike, check_output_folder
from samevoice.voices import Library


@dataclass(frozen=True)
class ArchiveUpdate:
    """What became of each input, by its name as given."""

    stems: dict[str, str] = field(default_factory=dict)
    """The name of its output files, and of its result in the archive."""
    diarized: list[str] = field(default_factory=list)
    """The new and changed ones, diarized or indexed; the others were there already."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The cause for each one that could not be used."""
    left: list[Path] = field(default_factory=list)
    """Files that were not replaced, since samevoice did not write them or they have been edited."""


class ArchiveFolder:
    def __init__(
        self,
        folder: PathLike,
        model: EmbedderChoice = None,
        *,
        defer_files: bool = False,
        **options: Unpack[LoadOptions],
    ) -> None:
        self.folder = Path(folder)
        self._model, self._options, self._defer_files = model, options, defer_files
        self._store = VoiceStore(self.folder / FILE_NAME, ArchiveTables)

    @cached_property
    def embedder(self) -> Embedder:
        """Raises ModelError if the index comes from other weights."""
        return embedder_for(self.folder, self._store.model(), self._model, **self._options)

    def has_model(self) -> bool:
        """Whether the folder has an index that anything has been added to."""
        return self._store.model() is not None

    def create(self) -> None:
        """Make an empty archive, unless there is one. An unwritable folder is refused."""
        check_output_folder(self.folder)
        with self._store.transaction(create=True) as tables:
            follow_move(tables)

    def write_files(self, *, check_all: bool = False) -> list[Path]:
        """Bring the output files up to date with the index. Returns those that are not ours to replace."""
        return self._reported(outputs.write_files(self._store, check_all=check_all))

    @staticmethod
    def _reported(left: list[Path]) -> list[Path]:
        for file in left:
            log.warning(
                "Left %s as it is: samevoice did not write it, or it has been edited. Move it away to get a new one.",
                file,
            )
        return left

    @cached_property
    def _scorer(self) -> Scorer:
        return scorer_for(self.embedder)

    def _is_empty(self) -> bool:
        """An absent index is refused, before any model is loaded."""
        with self._store.transaction() as tables:
            return not tables.model()

    def _searching(self) -> AbstractContextManager[tuple[ArchiveTables, Gallery]]:
        return self._store.searching(ModelRecord.of(self.embedder), self._scorer)

    @contextmanager
    def _changing(self) -> Iterator[ArchiveTables]:
        with self._store.transaction(write=True) as tables:
            follow_move(tables)
            yield tables

    @contextmanager
    def _running(self) -> Iterator[None]:
        """One run at a time may add or remove recordings; searches and corrections go on meanwhile."""
        lock = FileLock(self.folder / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log.info("Waiting for another run that is writing to %s.", self.folder)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _naming_library(self, given: Library | PathLike | None) -> Library | None:
        """A new archive that is given no model takes the library's."""
        if given is None:
            return None
        model = self.embedder if self._model or self.has_model() else None
        library = given if isinstance(given, Library) else Library(given, model, **self._options)
        library.check()
        self._model = model or library.embedder
        library.check(self.embedder)
        return library

    def _link(self) -> None:
        with self._changing() as tables:
            link(self._store, tables, self._scorer, self.embedder.jobs)

    def _end_run(self, library: Library | None) -> list[Path]:
        """Returns the files that were left alone."""
        self._link()
        if library:
            with self._changing() as tables:
                name_people(tables, library)
        with self._searching():
            pass  # a refit that is due is paid for now, so that searches stay quick
        return self.write_files(check_all=True)
