"""Trial lists (VoxCeleb's and Kaldi's) and score files, read as people save them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, product
from typing import NamedTuple, TypeVar

from samevoice.formats.folders import is_media
from samevoice.formats.tables import separator_of
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike, replacing
from samevoice.support.terminal import printable
from samevoice.support.text import read_text

_LABELS = {"1": True, "target": True, "true": True, "0": False, "nontarget": False, "false": False}
_NOT_PART_OF_LABEL = re.compile(r"-(?=t)|([.,]0+)?(e\+0+)?$")  # as in non-target, 1.0 and 1E+00
_DECISIONS = {"1": True, "0": False, "nan": None}
_SAMPLE_LINES = 200
_TITLE_LINES = 5


class Trial(NamedTuple):
    a: str
    b: str
    target: bool | None = None
    """Whether both are truly one speaker, if the list says."""


class ScoredTrial(NamedTuple):
    a: str
    b: str
    score: float
    """NaN for a skipped trial."""
    same: bool | None
    """None where there is no threshold to decide by."""


Row = TypeVar("Row")
Layout = Callable[[list[str]], Row | None]


def read_trials(path: PathLike) -> list[Trial]:
    """Lines of `1|0 a b`, `a b target|nontarget` or just `a b`."""
    trials = _read(path, [_label_last, _label_first, _no_label], "`1|0 a b`, `a b target|nontarget` or `a b`")
    if trials[0].target is None and is_media(trials[-1].a):  # a title or header of two words looks like a trial
        return list(dropwhile(lambda trial: not any(mark in trial.a + trial.b for mark in "./\\"), trials))
    return trials


def read_scores(path: PathLike) -> list[ScoredTrial]:
    """Lines of `a b score same`, or `a b score` as other tools write them."""
    return _read(path, [_score_and_decision, _score_alone], "`a b score` or `a b score same`")


def write_scores(path: PathLike, trials: Iterable[ScoredTrial]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=" ", lineterminator="\n").writerows(
            (printable(a), printable(b), f"{score:.6f}", "nan" if same is None else int(same))
            for a, b, score, same in trials
        )


def _read(path: PathLike, layouts: Sequence[Layout[Row]], expected: str) -> list[Row]:
    """Read every line in the layout that fits most of the first ones: as its tools write it, or saved as a table."""
    stripped = (line.replace("\xa0", " ").rstrip("\t;, ") for line in read_text(path).split("\n"))
    lines = {number: line for number, line in enumerate(stripped, 1) if line and not line.startswith("# ")}
    sample = list(lines.values())[:_SAMPLE_LINES]

    def fit(choice: tuple[Layout[Row], str]) -> float:
        fitting = sum(choice[0](cells) is not None for cells in _cells(sample, choice[1]))
        return fitting / 4 if choice[0] is _no_label else fitting  # a label can pass for a word of a path

    try:
        typical = "".join(sample[len(sample) // 2 :][:1])
        # Commas come last, since they are also in names and numbers.
        in_table = separator_of(typical.replace(",", "")) or separator_of(typical) or " "
        layout, separator = max(product(layouts, (in_table, " ")), key=fit)
        rows: list[Row] = []
        for (number, line), cells in zip(lines.items(), _cells(list(lines.values()), separator), strict=True):
            if (row := layout(cells)) is not None:
                rows.append(row)
            elif rows or any(map(is_media, cells)):  # anything else above the first trial is a title or a header
                raise InputError(f"{path}, line {number}: expected {expected} like the other lines, not: {line[:200]}")
    except csv.Error as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
    if not rows:
        raise InputError(f"{path} holds no lines like {expected}.")
    return rows


def _cells(lines: list[str], separator: str) -> Iterator[list[str]]:
    has_index = separator != " " and any(line.startswith(separator) for line in lines[:_TITLE_LINES])
    for line in lines:
        if separator == " ":
            line = line.replace("\t", " ")
        quoted = '"' in line
        cells = (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if quoted else line.split(separator)
        )
        yield [text for cell in cells[has_index:] if (text := cell.strip())]


def _pair(words: list[str]) -> tuple[str, str] | None:
    """Two paths. Where they hold bare spaces, the first one's suffix shows where it ends."""
    if len(words) == 2:
        return words[0], words[1]
    ends = [place for place, word in enumerate(words, 1) if is_media(word)]
    return (" ".join(words[: ends[0]]), " ".join(words[ends[0] :])) if ends[1:] == [len(words)] else None


def _labelled(label: list[str], words: list[str]) -> Trial | None:
    target = _LABELS.get(_NOT_PART_OF_LABEL.sub("", "".join(label).lower()))
    return Trial(*pair, target) if target is not None and (pair := _pair(words)) else None


def _label_first(cells: list[str]) -> Trial | None:
    return _labelled(cells[:1], cells[1:])


def _label_last(cells: list[str]) -> Trial | None:
    return _labelled(cells[-1:], cells[:-1])


def _no_label(cells: list[str]) -> Trial | None:
    pair = _pair(cells)
    return Trial(*pair) if pair else None


def _score_alone(cells: list[str], same: bool | None = None) -> ScoredTrial | None:
    pair = _pair(cells[:-1])
    try:
        return ScoredTrial(*pair, float(cells[-1].replace(",", ".").replace("\u2212", "-")), same) if pair else None
    except ValueError:
        return None


def _score_and_decision(cells: list[str]) -> ScoredTrial | None:
    return _score_alone(cells[:-1], _DECISIONS[cells[-1]]) if cells and cells[-1] in _DECISIONS else None
