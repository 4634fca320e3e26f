"""What an unfinished run keeps inside its output folder, so that the same command can go on with it."""

import pickle
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from samevoice.support.errors import InputError, UsageError
from samevoice.support.storage import replacing
from samevoice.support.versions import check_version

FORMAT_VERSION = 1
UNFINISHED = ".unfinished"


class Workspace:
    """Named states, each tied to the fingerprint of the run that saved it."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.folder, self._fingerprint = folder, fingerprint

    def save(self, name: str, state: dict[str, Any]) -> None:
        with replacing(self.folder / f"{name}.pt") as draft, draft.open("wb") as file:
            torch.save({"format_version": FORMAT_VERSION, "fingerprint": self._fingerprint, "state": state}, file)

    def load(self, name: str) -> dict[str, Any] | None:
        if not (path := self.folder / f"{name}.pt").exists():
            return None
        try:
            saved = torch.load(path, "cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise InputError(f"{path} is damaged: delete {self.folder} to start again.") from error
        check_version(path, saved["format_version"], FORMAT_VERSION)
        if saved["fingerprint"] != self._fingerprint:
            raise UsageError(
                f"{self.folder} holds a run with other data or settings. Repeat that run's command to finish it, "
                "delete that folder to start again, or choose another output."
            )
        state: dict[str, Any] = saved["state"]
        return state


@contextmanager
def occupied(output: Path) -> Iterator[None]:
    """Keep other runs out of the output folder, and clear the workspace away if the block succeeds."""
    try:
        lock = FileLock(output / UNFINISHED / "lock").acquire(timeout=0)
    except Timeout:
        raise UsageError(f"Another run is training into {output}: wait for it, or choose another output.") from None
    with lock:
        yield
    shutil.rmtree(output / UNFINISHED)
