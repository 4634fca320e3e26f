"""Anchors: the vectors that whole, undistorted files have before training."""

import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from samevoice.augment import Corpus
from samevoice.augment.decoded import DecodedFiles
from samevoice.embedding import Embedder
from samevoice.embedding.windows import WHOLE_CLIP_SAMPLES
from samevoice.formats.inputs import Recording
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import AudioError, InputError
from samevoice.support.parallel import ordered_map
from samevoice.support.progress import displayed, progress
from samevoice.training.takes import Takes

_FILES_AT_ONCE = 32  # for each worker, between looks at the clock


@dataclass(frozen=True, eq=False)
class Anchors:
    """The starting model's vectors for some takes of a corpus's files."""

    takes: Takes
    vectors: Floats
    skipped: dict[str, str]


def find_anchors(corpus: Corpus, wanted: Takes, embedder: Embedder, seconds: float, seed: int) -> Anchors:
    """Embed takes until all are done or the time is up. More files teach more than more speeds, so they come first."""
    deadline = time.monotonic() + seconds
    order = np.lexsort([np.random.default_rng(seed).random(len(wanted.rows)), wanted.speeds != 1])
    places, vectors = [], []
    skipped: dict[str, str] = {}
    with progress("Embedding", len(order)) as advance, displayed(None):
        for part in np.array_split(order, 1 + len(order) // (_FILES_AT_ONCE * embedder.jobs)):
            files = [Recording(corpus.paths[row], corpus.audio[row]) for row in wanted.rows[part]]
            takes = zip(files, wanted.speeds[part].tolist(), strict=True)
            embeddings = embedder.embed(
                list(ordered_map(lambda take: _played(*take), takes, embedder.jobs)), whole=True
            )
            places.append(part[embeddings.usable])
            vectors.append(embeddings.vectors[embeddings.usable])
            skipped |= embeddings.skipped
            advance(len(part))
            if time.monotonic() > deadline and any(map(len, places)):
                break
    if not any(map(len, places)):
        raise InputError("None of the files can be used. For one, {}: {}.".format(*next(iter(skipped.items()))))
    reached, arrivals = np.unique(np.concatenate(places), return_index=True)
    return Anchors(wanted.subset(reached), np.concatenate(vectors)[arrivals], skipped)


def _played(file: Recording, speed: float) -> Recording:
    """A file that cannot be decoded is passed on as it is, so that the embedder names its fault."""
    with suppress(AudioError):
        if speed != 1:
            samples = DecodedFiles(0).read(file.audio)[:WHOLE_CLIP_SAMPLES]
            return Recording(file.name, (samples, round(speed * SAMPLE_RATE)))
    return file
