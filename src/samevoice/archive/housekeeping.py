"""The part of an archive's interface that looks after the recordings' own files."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from samevoice.archive import changes, outputs
from samevoice.archive.folder import ArchiveFolder
from samevoice.archive.forgetting import clear_recording, forget_the_absent
from samevoice.archive.stems import free_path, safe_stem
from samevoice.support.storage import PathLike, file_sha256

KEPT_FOLDER = "recordings"


class Housekeeping(ArchiveFolder):
    def prune(self, under: Iterable[PathLike] = ()) -> list[str]:
        """Remove the recordings whose files are gone, with their outputs, and return their paths.

        A folder that is missing or empty may be on an unplugged disk. It is pruned only `under` these folders.
        """
        with self._store.transaction() as tables:
            known = tables.recordings("1 ORDER BY path")
        with self._running():
            gone = changes.deleted(known, [Path(os.path.abspath(folder)) for folder in under])  # noqa: PTH100
            self._reported(outputs.delete_files(self._store, gone))
            with self._changing() as tables:
                forget_the_absent(tables, [person for row in gone for person in clear_recording(tables, row.id)])
                tables.execute_many("DELETE FROM recordings WHERE id = ?", ([row.id] for row in gone))
                if gone:
                    tables.erase_derived()
            if gone:
                self.write_files()
                self._store.scrub()
        return [row.origin.path for row in gone]

    def keep(self, file: BinaryIO, name: str) -> Path:
        """Copy a recording, such as an upload, into the archive's own folder, where `add` can take it from."""
        given, folder = PureWindowsPath(name), self.folder / KEPT_FOLDER
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            with (draft := Path(scratch, "draft")).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            stem, suffix = safe_stem(given.stem).lstrip(".") or "recording", safe_stem(given.suffix[:8])
            digest = file_sha256(draft)
            with outputs.writing(self.folder):
                return draft.replace(free_path(folder, stem, suffix, digest))

    def discard(self, kept: Path) -> None:
        """Delete a file that `keep` gave, unless it has become one of the archive's recordings."""
        with self._changing() as tables:
            is_used = tables.recordings("path = ?", os.fsencode(os.path.abspath(kept)))  # noqa: PTH100
            if kept.parent == self.folder / KEPT_FOLDER and not is_used:
                kept.unlink(missing_ok=True)
