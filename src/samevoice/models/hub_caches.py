"""Copies of catalog files that Hugging Face's and ModelScope's own clients have left on this machine."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from samevoice.models.catalog import Entry
from samevoice.support.storage import file_sha256


@dataclass(frozen=True)
class HubCopy:
    path: Path
    sha256: str | None

    def is_intact(self) -> bool:
        return self.sha256 is None or file_sha256(self.path) == self.sha256


def hub_copies(entry: Entry) -> list[HubCopy]:
    """With a published checksum, a copy of any revision may turn out to be the same file."""
    folders = _hugging_face_folders(entry) if entry.hub == "huggingface" else _modelscope_folders(entry)
    paths = [path for folder in folders if os.access(path := folder / entry.file, os.R_OK)]
    return [HubCopy(path, entry.sha256 or _checksum_in_name(path)) for path in paths]


def _hugging_face_folders(entry: Entry) -> list[Path]:
    home = _folder("HF_HOME", _folder("XDG_CACHE_HOME", "~/.cache") / "huggingface")
    cache = _folder("HF_HUB_CACHE", _folder("HUGGINGFACE_HUB_CACHE", home / "hub"))
    repository = cache / f"models--{entry.repository.replace('/', '--')}"
    branch = repository / "refs" / entry.revision
    commit = branch.read_text(errors="replace").strip() if os.access(branch, os.R_OK) else entry.revision
    return _snapshots(repository, commit, entry)


def _modelscope_folders(entry: Entry) -> list[Path]:
    cache = _folder("MODELSCOPE_CACHE", "~/.cache/modelscope")
    snapshots = _snapshots(cache / "models" / entry.repository.replace("/", "--"), entry.revision, entry)
    # Up to version 1.37, its client kept one revision without saying which.
    older = [cache / under / entry.repository.replace(".", "___") for under in ("hub/models", "models", "hub", "")]
    return snapshots + older if entry.sha256 else snapshots


def _snapshots(repository: Path, revision: str, entry: Entry) -> list[Path]:
    folder = repository / "snapshots"
    return sorted(folder.glob("*")) if entry.sha256 and os.access(folder, os.R_OK) else [folder / revision]


def _checksum_in_name(path: Path) -> str | None:
    """Hugging Face links each large file to a blob that is named by its SHA-256."""
    blob = path.resolve().name
    return blob if re.fullmatch("[0-9a-f]{64}", blob) else None


def _folder(variable: str, default: Path | str) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or default))  # noqa: PTH111 - pathlib fails with no home
