"""What DATA means: any input, with the speakers that its folders or its list give."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samevoice.audio.samples import Audio, Segment
from samevoice.formats.inputs import Inputs, Manifest, Recording, expand, read_labelled
from samevoice.formats.manifests.rows import span_suffix
from samevoice.support.arrays import Bools, Ints
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Corpus:
    """Files or segments of them, with their speakers where those are known."""

    paths: list[str]
    """For messages and records. A segment's has its times, as in talk.wav@1.5-3."""
    speakers: Ints
    """For each file, its speaker's place in `names`, or UNKNOWN."""
    names: list[str]
    audio: list[Audio]
    """What to read for each."""

    @classmethod
    def of(cls, paths: list[str], labels: Sequence[str], audio: Sequence[Audio] | None = None) -> "Corpus":
        """An empty label is an unknown speaker. Without `audio`, the paths are whole files."""
        names = sorted(set(labels) - {""})
        places = {name: place for place, name in enumerate(names)}
        speakers = np.array([places.get(label, UNKNOWN) for label in labels], np.int64)
        return cls(paths, speakers, names, list(audio or paths))

    @property
    def labelled(self) -> bool:
        """Whether there are speakers to tell apart."""
        return len(self.names) > 1

    def subset(self, rows: Ints | Bools) -> "Corpus":
        """These files, with their speakers numbered afresh."""
        chosen = np.arange(len(self.paths))[rows].tolist()
        names = [*self.names, ""]
        labels = [names[place] for place in self.speakers[chosen]]
        return Corpus.of([self.paths[row] for row in chosen], labels, [self.audio[row] for row in chosen])


def read_corpus(data: Inputs, root: PathLike | None = None) -> Corpus:
    """No audio is opened. Files outside any speaker's folder, or without a speaker in their list, have no label."""
    if isinstance(data, str | os.PathLike) and not Path(data).exists():
        raise InputError(f"{data} does not exist. Give a folder per speaker, or a CSV with speaker_id and filepath.")
    names_speakers = isinstance(data, Manifest) and data.speaker_column
    recordings = read_labelled(data, root) if names_speakers else expand(data, root)
    labels = [recording.speaker or "" for recording in recordings]
    return Corpus.of([_path(each) for each in recordings], labels, [each.audio for each in recordings])


def _path(recording: Recording) -> str:
    """Where it is, which tells it from every other row, as a name from one of several lists may not."""
    if recording.file is None:
        return recording.name
    return os.fspath(recording.file) + (span_suffix(recording.audio) if isinstance(recording.audio, Segment) else "")
