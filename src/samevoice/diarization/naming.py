"""Names from a voice library for diarized speakers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from samevoice.diarization.results import DEFAULT_LABELS, Speaker
from samevoice.embedding import Embedder
from samevoice.formats.rttm import rttm_field
from samevoice.scoring import Quality
from samevoice.speakers import store
from samevoice.speakers.model_record import ModelRecord
from samevoice.voices import Library


def check_library(library: Library, embedder: Embedder) -> None:
    """Before any work is done, refuse a library that is absent or whose voiceprints are another model's."""
    store.require(library.path)
    with store.transaction(library.path) as file:
        file.model().check(ModelRecord.of(embedder), library.path)


def names_for(speakers: Sequence[Speaker], recordings: Iterable[Iterable[str]], library: Library) -> dict[str, str]:
    """Names by label. Of speakers who share a recording, given as its labels, only the likeliest gets a name."""
    heard = [speaker for speaker in speakers if speaker.vector.any()]
    if not heard:
        return {}
    matches = library.identify_vectors(
        np.stack([speaker.vector for speaker in heard]), Quality.stack(speaker.measures for speaker in heard)
    )
    appearances = defaultdict(set)
    for number, labels in enumerate(recordings):
        for label in labels:
            appearances[label].add(number)
    names, taken = {}, defaultdict[str, set[int]](set)
    known = [(match.cosine, match.name, each.label) for each, match in zip(heard, matches, strict=True) if match.name]
    for _, name, label in sorted(known, reverse=True):
        if not DEFAULT_LABELS.fullmatch(name) and taken[rttm_field(name)].isdisjoint(appearances[label]):
            taken[rttm_field(name)] |= appearances[label]
            names[label] = name
    return names
