"""`split`: parts of a corpus that share no id, no voice and no recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import msgspec
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from samevoice.corpus.identities import AuditLimits
from samevoice.corpus.labelled import LabelledSet, as_labelled
from samevoice.corpus.survey import Survey
from samevoice.embedding import EmbedderChoice
from samevoice.formats.inputs import Inputs, Recording
from samevoice.formats.manifests import write_manifest
from samevoice.retrieval.collection import CollectionOptions, Reader, Source
from samevoice.support.errors import InputError, UsageError, first_few
from samevoice.support.progress import log
from samevoice.support.storage import PathLike, check_output, check_output_folder, file_sha256, replacing
from samevoice.support.versions import read_json, to_json

FORMAT_VERSION = 1
_RECORD = ".samevoice-split.json"
_NAMES = {2: ["train", "test"], 3: ["train", "dev", "test"]}
_LENIENT = AuditLimits(same_person=-0.04, interchangeable=0.7, lone_clip=-0.15)  # two strangers may well stay together
_NOTABLE_MISS = 0.05  # of the corpus, between a part's size and its share


class _Written(msgspec.Struct):
    format_version: int
    files: dict[str, str]
    """The SHA-256 of each."""


@dataclass(frozen=True, eq=False)
class Split:
    parts: dict[str, list[Recording]]
    """By name, in the order of the shares. Each keeps the corpus's order."""
    kept_together: list[list[str]]
    """Sets of ids that share a voice or a recording."""
    skipped: dict[str, str]
    """The cause, by path, for each clip that could not be heard. It goes with its id."""

    def save(self, folder: PathLike) -> None:
        """Write NAME.csv for each part, in place of an earlier split's."""
        if nameless := [each.name for part in self.parts.values() for each in part if not each.file]:
            raise UsageError(f"A list can only name files, and there is none for {first_few(nameless)}.")
        for file in check_folder(folder, list(self.parts)):
            file.unlink()  # first, since parts of two splits would share voices
        written = _Written(FORMAT_VERSION, {})
        for name, recordings in self.parts.items():
            with replacing(file := Path(folder, f"{name}.csv")) as draft, replacing(Path(folder, _RECORD)) as record:
                write_manifest(draft, recordings)
                written.files[file.name] = file_sha256(draft)
                record.write_bytes(to_json(written, indent=1))


def split(
    labels: Inputs | LabelledSet,
    model: EmbedderChoice = None,
    *,
    shares: Sequence[float] = (80, 10, 10),
    seed: int = 0,
    vectors: Source | None = None,
    jobs: int | None = None,
    **options: Unpack[CollectionOptions],
) -> Split:
    """Deal a corpus's clips into parts of about these shares, keeping each voice in one part whatever its ids."""
    names, corpus = part_names(shares), as_labelled(labels, vectors, Reader(model, **options))
    survey, recordings = Survey(corpus, None, jobs), corpus.recordings
    voices = _linked(recordings, survey)
    if len(voices) < len(names):
        raise InputError(f"The corpus has too few distinct voices for {len(names)} parts: {len(voices)}.")
    wanted = np.array(shares) / sum(shares)
    parts = _dealt(voices, wanted.tolist(), seed)
    if max(abs(len(rows) / len(recordings) - share) for rows, share in zip(parts, wanted, strict=True)) > _NOTABLE_MISS:
        largest = max(map(len, voices))
        log.warning("The parts miss their shares: %d of the %d clips must stay together.", largest, len(recordings))
    ids = (sorted({speaker for row in rows if (speaker := recordings[row].speaker)}) for rows in voices)
    named = {name: [recordings[row] for row in sorted(rows)] for name, rows in zip(names, parts, strict=True)}
    return Split(named, [each for each in ids if len(each) > 1], survey.skipped)


def part_names(shares: Sequence[float]) -> list[str]:
    if len(shares) < 2 or not all(0 < share < math.inf for share in shares):
        raise UsageError("Give two or more shares above zero, as in 80,10,10.")
    return _NAMES.get(len(shares)) or [f"part-{number + 1}" for number in range(len(shares))]


def check_folder(folder: PathLike, names: Sequence[str], inputs: Sequence[PathLike] = ()) -> list[Path]:
    """An earlier split's files. Refuses if one has been edited or is an input, or if another's file is in the way."""
    check_output_folder(folder)
    record, remedy = Path(folder, _RECORD), "Choose another folder."
    ours = read_json(record, _Written, FORMAT_VERSION, InputError, remedy).files if record.exists() else {}
    wanted = {*ours, *(f"{name}.csv" for name in names)}
    files = [file for file in sorted(Path(folder).glob("*.csv")) if file.name in wanted]
    for file in files:
        check_output(file, inputs)
        if file_sha256(file) != ours.get(file.name):
            raise UsageError(
                f"{file} is not as `split` wrote it, so it is left alone: move it or choose another folder."
            )
    return files


def _linked(recordings: Sequence[Recording], survey: Survey) -> list[list[int]]:
    """The sets of rows that must stay together."""
    linked, rows = DisjointSet(range(len(recordings))), survey.rows.tolist()
    firsts: dict[str | int, int] = {}
    for row, recording in enumerate(recordings):
        if recording.speaker:
            linked.merge(row, firsts.setdefault(recording.speaker, row))
    for row, number in zip(rows, survey.ids.tolist(), strict=True):
        linked.merge(row, firsts.setdefault(number, row))
    for one, other in survey.links(_LENIENT):
        linked.merge(rows[one], rows[other])
    return sorted(map(sorted, linked.subsets()))


def _dealt(voices: list[list[int]], shares: list[float], seed: int) -> list[list[int]]:
    """The largest first, by Sainte-Laguë's rule, so that each part gets large voices and small ones in proportion."""
    parts: list[list[int]] = [[] for _ in shares]
    # Sizes are shaken a little, so that another seed gives another split.
    order = np.argsort(
        -np.array([len(rows) for rows in voices]) * np.random.default_rng(seed).uniform(1, 2, len(voices))
    )
    for left, rows in zip(range(len(voices), 0, -1), (voices[place] for place in order), strict=True):
        empty = [number for number, part in enumerate(parts) if not part]
        choices = empty if len(empty) == left else range(len(parts))
        parts[min(choices, key=lambda number: (len(parts[number]) + len(rows) / 2) / shares[number])] += rows
    return parts
