"""A collection's vectors, and the pair of files that holds them."""

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from samevoice.scoring import Clips, Quality
from samevoice.support.arrays import Bools, Floats, unit
from samevoice.support.errors import AudioError, InputError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike, replacing
from samevoice.support.versions import read_json, to_json

FORMAT_VERSION = 1
_OK = "ok"
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class _Row(msgspec.Struct, omit_defaults=True):
    filepath: str
    status: str
    id: str | None = None
    seconds: _Seconds | None = None
    quality: tuple[_Seconds, _Seconds, _Seconds] | None = None


class _Companion(msgspec.Struct):
    format_version: int
    model: str | None = None
    model_identity: str | None = None
    checksum: int = 0  # ties this file to the very vectors that it describes
    rows: list[_Row] = []


@dataclass(frozen=True, eq=False)
class Embeddings:
    """One row for each input, in input order."""

    vectors: Floats
    """Unit rows; NaN where the input could not be used."""
    paths: list[str]
    """As given, or row numbers for audio without a path."""
    problems: dict[int, str] = field(default_factory=dict)
    """The cause, by row, for each input that could not be used."""
    model: str | None = None
    model_identity: str | None = None
    seconds: Floats | None = None
    quality: Quality | None = None
    """None for vectors that came without their audio."""
    several_voices: list[int] = field(default_factory=list)
    """Rows of long files whose windows do not sound like one person."""
    ids: dict[int, str] = field(default_factory=dict)
    """The id, by row, for each input that a manifest gave one."""

    @property
    def usable(self) -> Bools:
        usable = np.ones(len(self.paths), bool)
        usable[list(self.problems)] = False
        return usable

    @property
    def clips(self) -> Clips:
        """What a scorer takes. Unusable rows are there too."""
        return Clips(self.vectors, self.quality or Quality.typical(len(self.paths)))

    @property
    def skipped(self) -> dict[str, str]:
        """The cause, by path, for each input that could not be used."""
        return {self.paths[row]: cause for row, cause in self.problems.items()}

    def require_usable(self) -> None:
        """Raise AudioError, naming each cause, if any input could not be used."""
        if self.problems:
            raise AudioError("; ".join(f"{name}: {cause}" for name, cause in self.skipped.items()) + ".")

    def save(self, path: PathLike) -> None:
        """Write the vectors as .npy, and beside them a companion that names the model and the rows."""
        vectors = np.ascontiguousarray(self.vectors, np.float32)
        rows = [_Row(name, self.problems.get(row, _OK), self.ids.get(row)) for row, name in enumerate(self.paths)]
        if self.seconds is not None and self.quality is not None:
            for row, seconds, quality in zip(
                rows, self.seconds.tolist(), np.asarray(self.quality).tolist(), strict=True
            ):
                if row.status == _OK:
                    row.seconds, row.quality = seconds, quality
        companion = _Companion(FORMAT_VERSION, self.model, self.model_identity, zlib.crc32(vectors.data), rows)
        with replacing(path) as draft, replacing(companion_path(path)) as companion_draft:
            with draft.open("wb") as file:
                np.save(file, vectors)
            companion_draft.write_bytes(to_json(companion, indent=1))

    @classmethod
    def of(cls, array: NDArray[Any], origin: PathLike = "The array") -> "Embeddings":
        """Anyone's vectors, one a row, named by their row numbers."""
        if array.ndim != 2 or not array.size or array.dtype.kind not in "fiu":
            raise InputError(f"{origin} must hold one vector of numbers a row, not {array.dtype} {list(array.shape)}.")
        with np.errstate(all="ignore"):
            vectors = unit(given := np.asarray(array, np.float32))
            # Scaling a unit row again changes its last bits, and with them the draws of the `auto` ranking.
            np.copyto(vectors, given, where=np.abs(np.einsum("ij,ij->i", given, given) - 1)[:, None] < 2e-6)
        unusable = np.flatnonzero(~(np.einsum("ij,ij->i", vectors, vectors) > 0.5)).tolist()
        vectors[unusable] = np.nan
        problems = dict.fromkeys(unusable, "its vector is zero or not finite")
        return cls(vectors, [str(row) for row in range(len(vectors))], problems)

    @classmethod
    def read(cls, path: PathLike) -> "Embeddings":
        """Anyone's .npy of one vector a row. Without our companion file, the paths are the row numbers."""
        try:
            stored = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, EOFError) as error:
            raise InputError(f"{path} is not a NumPy array file: {error}.") from error
        numbered = cls.of(stored, path)
        companion = _read_companion(path, zlib.crc32(np.ascontiguousarray(stored).data))
        if companion is None:
            return numbered
        if len(companion.rows) != len(stored):
            raise InputError(f"{companion_path(path)} names {len(companion.rows)} rows, but {path} has {len(stored)}.")
        paths = [row.filepath for row in companion.rows]
        problems = {row: companion.rows[row].status for row in numbered.problems}
        ids = {number: row.id for number, row in enumerate(companion.rows) if row.id is not None}
        named = cls(numbered.vectors, paths, problems, companion.model, companion.model_identity, ids=ids)
        if any(row.quality is None for row in companion.rows if row.status == _OK):
            return named
        seconds = np.array([row.seconds for row in companion.rows], np.float32)
        return replace(named, seconds=seconds, quality=Quality.of([row.quality or (0, 0, 0) for row in companion.rows]))


def companion_path(vectors: PathLike) -> Path:
    return Path(f"{vectors}.json")


def _read_companion(vectors: PathLike, checksum: int) -> _Companion | None:
    path = companion_path(vectors)
    if not path.exists():
        return None
    companion = read_json(path, _Companion, FORMAT_VERSION, InputError, "Embed again, or delete it to use row numbers.")
    if companion.checksum != checksum:
        log.warning("%s describes other vectors than those now in %s, so rows go by their numbers.", path, vectors)
        return None
    return companion
