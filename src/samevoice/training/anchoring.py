"""Anchors: the vectors that whole, undistorted files have before training."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samevoice.augment import Corpus
from samevoice.augment.decoded import DecodedFiles
from samevoice.embedding import Embedder
from samevoice.embedding.windows import WHOLE_CLIP_SAMPLES
from samevoice.formats.inputs import Recording
from samevoice.models.model import Model
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import AudioError, InputError
from samevoice.support.parallel import ordered_map
from samevoice.support.progress import displayed, progress
from samevoice.training.takes import Takes

_FILES_AT_ONCE = 32  # for each worker, between looks at the clock


@dataclass(frozen=True, eq=False)
class Anchors:
    """A model's vectors for some takes of a corpus's files."""

    takes: Takes
    vectors: Floats
    skipped: dict[str, str]


@dataclass(frozen=True)
class AnchorSource:
    """Embeds takes from the same decoded files that the crops are cut from."""

    corpus: Corpus
    files: DecodedFiles
    load: Callable[[Model], Embedder]
    seed: int

    def embed(self, wanted: Takes, model: Model, seconds: float) -> Anchors:
        """Until all are done or the time is up. More files teach more than more speeds, so they come first."""
        deadline, embedder = time.monotonic() + seconds, self.load(model)
        order = np.lexsort([np.random.default_rng(self.seed).random(len(wanted.rows)), wanted.speeds != 1])
        places, vectors = [], []
        skipped: dict[str, str] = {}
        with progress("Embedding", len(order)) as advance, displayed(None):
            for part in np.array_split(order, 1 + len(order) // (_FILES_AT_ONCE * embedder.jobs)):
                takes = zip(wanted.rows[part].tolist(), wanted.speeds[part].tolist(), strict=True)
                played = list(ordered_map(lambda take: self._played(*take), takes, embedder.jobs))
                embeddings = embedder.embed(played, whole=True)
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

    def _played(self, row: int, speed: float) -> Recording:
        """A file that cannot be decoded is passed on as it is, so that the embedder names its fault."""
        name, audio = self.corpus.paths[row], self.corpus.audio[row]
        try:
            samples = self.files.read(audio)[: None if speed == 1 else WHOLE_CLIP_SAMPLES]
        except AudioError:
            return Recording(name, audio)
        return Recording(name, (samples.astype(np.float32), round(speed * SAMPLE_RATE)))
