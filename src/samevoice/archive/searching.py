"""Where a voice speaks in an archive."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from samevoice.archive.archive import Archive
from samevoice.archive.index import Index, open_index
from samevoice.archive.people import similarity
from samevoice.embedding import EmbedderChoice
from samevoice.formats.inputs import Inputs, Recording
from samevoice.support.arrays import Floats, Ints, unit
from samevoice.support.errors import UsageError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike

DEFAULT_THRESHOLD = 0.5


class Hit(NamedTuple):
    """A turn, with the score of its speaker's voice in that whole recording: near 1 if it is the query's."""

    file: str
    start: float
    end: float
    score: float
    speaker: str


def search(
    query: Inputs | Iterable[Recording],
    folder: PathLike,
    model: EmbedderChoice = None,
    *,
    threshold: float | None = None,
    limit: int | None = None,
    **options: Any,
) -> list[Hit]:
    """The turns of every voice like the query's, which is one or more clips of one person: best voice first."""
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    if math.isnan(threshold) or (limit is not None and limit < 1):
        raise UsageError("The threshold must be a number, and the limit at least 1.")
    with open_index(Path(folder)) as index:
        if not index.model():
            return []
        heard = Archive(folder, model, **options).embedder.embed_speech(query, cache=False)
        heard.require_usable()
        seconds = heard.clips.quality.speech_seconds
        with index.snapshot():
            voices = index.voices()
            if not len(voices.ids):
                return []
            scores = similarity(
                voices.vectors, voices.seconds, unit(seconds @ heard.vectors)[None], seconds.sum()[None]
            )
            if scores.max() < threshold:
                log.info("No voice reaches the threshold of %.2f; the nearest scores %.2f.", threshold, scores.max())
            return list(islice(_hits(index, voices.ids, scores[:, 0], threshold), limit))


def _hits(index: Index, voices: Ints, scores: Floats, threshold: float) -> Iterator[Hit]:
    found = np.flatnonzero(scores >= threshold)
    for row in found[np.argsort(-scores[found], kind="stable")]:
        path, turns = index.turns_of(int(voices[row]))
        score = round(float(scores[row]), 3)
        yield from (Hit(path, start, end, score, speaker) for start, end, speaker in turns)
