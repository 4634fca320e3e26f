"""What DATA means: a folder per speaker, or a CSV with speaker_id and filepath."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from samevoice.formats.inputs import TABLE_SUFFIXES, expand, locate
from samevoice.formats.tables import read_table
from samevoice.support.arrays import Bools, Ints
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Corpus:
    """Files, with their speakers where those are known."""

    paths: list[str]
    speakers: Ints
    """For each file, its speaker's place in `names`, or UNKNOWN."""
    names: list[str]

    @classmethod
    def of(cls, paths: list[str], labels: Sequence[str]) -> "Corpus":
        """An empty label is an unknown speaker."""
        names = sorted(set(labels) - {""})
        places = {name: place for place, name in enumerate(names)}
        return cls(paths, np.array([places.get(label, UNKNOWN) for label in labels], np.int64), names)

    @property
    def labelled(self) -> bool:
        """Whether there are speakers to tell apart."""
        return len(self.names) > 1

    def subset(self, rows: Ints | Bools) -> "Corpus":
        """These files, with their speakers numbered afresh."""
        chosen = np.arange(len(self.paths))[rows].tolist()
        names = [*self.names, ""]
        return Corpus.of([self.paths[row] for row in chosen], [names[place] for place in self.speakers[chosen]])


def read_corpus(data: PathLike, root: PathLike | None = None) -> Corpus:
    """No audio is opened. Files outside any speaker's folder, or without a speaker_id, have no label."""
    path = Path(data)
    if not path.exists():
        raise InputError(f"{data} does not exist. Give a folder per speaker, or a CSV with speaker_id and filepath.")
    if path.is_file() and path.suffix.lower() in TABLE_SUFFIXES:
        table = read_table(path, ["filepath"], ["speaker_id"])
        if not table["filepath"]:
            raise InputError(f"{data} names no recordings.")
        folder = root or path.parent
        files = [locate(written, folder) for written in table["filepath"]]
        return Corpus.of(files, table.get("speaker_id", [""] * len(files)))
    files = [str(recording.audio) for recording in expand(path, root)]
    if not path.is_dir():
        return Corpus.of(files, [""] * len(files))
    below = (PurePath(file).parts[len(path.parts) :] for file in files)
    return Corpus.of(files, [parts[0] if len(parts) > 1 else "" for parts in below])
