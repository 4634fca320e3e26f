"""One pass over a recording, a few minutes at a time, that leaves all that clustering needs and none of the audio."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from samevoice.audio.samples import Audio, is_silent, read_blocks
from samevoice.diarization.activity import FIRST_FRAME_SAMPLE, FRAME_SAMPLES
from samevoice.diarization.detectors import Detector
from samevoice.diarization.pieces import cut
from samevoice.embedding import Embedder
from samevoice.embedding.speech import measure_speech
from samevoice.scoring import Quality
from samevoice.support.arrays import SAMPLE_RATE, Bools, Floats, Ints
from samevoice.support.cancellation import check_cancelled
from samevoice.support.errors import AudioError
from samevoice.support.parallel import ordered_map
from samevoice.support.progress import Advance

_STRETCH_SAMPLES = 240 * SAMPLE_RATE
_SHORTEST_CLIP_SAMPLES = round(0.3 * SAMPLE_RATE)
_LONGEST_CLIP_SAMPLES = round(1.8 * SAMPLE_RATE)  # enough to place a piece, and a quarter less work than all of it


class Evidence(NamedTuple):
    """A recording's pieces of speech. `overlapped`, `shared` and `alike` are as in `Pieces`."""

    samples: int
    spans: Ints
    """[pieces, 2] samples."""
    vectors: Floats
    quality: Quality
    overlapped: Bools
    shared: sparse.csr_array
    alike: sparse.csr_array

    @property
    def seconds(self) -> Floats:
        """How much of each piece its vector comes from."""
        samples = np.minimum(self.spans[:, 1] - self.spans[:, 0], _LONGEST_CLIP_SAMPLES)
        return np.asarray(samples / SAMPLE_RATE, np.float32)


def gather(audio: Audio, embedder: Embedder, detector: Detector, advance: Advance) -> Evidence:
    """`advance` is told of the seconds done."""

    def examine(samples: Floats) -> Evidence:
        evidence = _examine(samples, embedder, detector)
        advance(len(samples) / SAMPLE_RATE)
        return evidence

    # With two stretches under way, the workers have one while the other is decoded or cut.
    parts = list(ordered_map(examine, _stretches(read_blocks(audio)), min(2, embedder.jobs), ahead=1))
    offsets = np.cumsum([0, *(part.samples for part in parts)])
    return Evidence(
        int(offsets[-1]),
        np.concatenate([part.spans + offset for part, offset in zip(parts, offsets, strict=False)]),
        np.concatenate([part.vectors for part in parts]),
        Quality.of(np.concatenate([part.quality for part in parts])),
        np.concatenate([part.overlapped for part in parts]),
        sparse.block_diag([part.shared for part in parts], "csr"),
        sparse.block_diag([part.alike for part in parts], "csr"),
    )


def _stretches(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The last one takes the remainder too, so that none is short."""
    held, length = [np.empty(0, np.float32)], 0
    for block in blocks:
        held.append(block)
        length += len(block)
        while length > 1.25 * _STRETCH_SAMPLES:
            stretch, *held = np.split(np.concatenate(held), [_STRETCH_SAMPLES])
            length -= len(stretch)
            yield stretch
    yield np.concatenate(held)


def _examine(samples: Floats, embedder: Embedder, detector: Detector) -> Evidence:
    pieces = cut(detector(samples))
    spans = pieces.spans * FRAME_SAMPLES + FIRST_FRAME_SAMPLE
    clips = [_clip(samples, start, end) for start, end in spans.tolist()]
    kept = np.flatnonzero([len(clip) >= _SHORTEST_CLIP_SAMPLES and not is_silent(clip) for clip in clips])
    vectors = np.empty((len(kept), embedder.dimensions), np.float32)
    step = 16 * embedder.jobs
    for first in range(0, len(kept), step):
        check_cancelled()
        batch = [clips[row] for row in kept[first : first + step]]
        vectors[first : first + step] = embedder.embed_samples(batch)
    if not np.isfinite(vectors).all():
        raise AudioError("the model gives no finite vector for it")
    shared, alike = (pairs[kept][:, kept] for pairs in (pieces.shared, pieces.alike))
    quality = Quality.stack(measure_speech(clips[row]) for row in kept)
    return Evidence(len(samples), spans[kept], vectors, quality, pieces.overlapped[kept], shared, alike)


def _clip(samples: Floats, start: int, end: int) -> Floats:
    """The middle of a long piece, or a short one with some of its surroundings."""
    length = min(max(end - start, _SHORTEST_CLIP_SAMPLES), _LONGEST_CLIP_SAMPLES)
    return samples[max(0, min((start + end - length) // 2, len(samples) - length)) :][:length]
