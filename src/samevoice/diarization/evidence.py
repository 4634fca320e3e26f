"""One pass over a recording, a few minutes at a time, that leaves all that clustering needs and none of the audio."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from samevoice.audio.samples import Audio, read_blocks, read_channels
from samevoice.diarization.activity import sample_at
from samevoice.diarization.channels import Channels, sides
from samevoice.diarization.detectors import Detector
from samevoice.diarization.segments import Links, find_segments
from samevoice.diarization.settings import SEGMENTING
from samevoice.embedding import Embedder
from samevoice.embedding.worker import NOT_FINITE
from samevoice.scoring import Clips, Quality
from samevoice.support.arrays import SAMPLE_RATE, Bools, Floats, Ints, Times
from samevoice.support.errors import AudioError
from samevoice.support.parallel import ordered_map
from samevoice.support.progress import Advance

_STRETCH_SAMPLES = 240 * SAMPLE_RATE
_SHORTEST_CLIP_SAMPLES = round(SEGMENTING.shortest_clip_seconds * SAMPLE_RATE)


class Evidence(NamedTuple):
    """A recording's segments of speech. `overlapped` and `links` are as in `SpeechSegments`."""

    spans: Times
    """[segments, 2]. Those of one channel are disjoint and in order."""
    channels: Ints
    clips: Clips
    overlapped: Bools
    links: Links

    @classmethod
    def join(cls, parts: Sequence["Evidence"]) -> "Evidence":
        spans, channels, clips, overlapped, links = zip(*parts, strict=True)
        joined = Links(*(sparse.block_diag(pairs, "csr") for pairs in zip(*links, strict=True)))
        return cls(
            np.concatenate(spans), np.concatenate(channels), Clips.join(clips), np.concatenate(overlapped), joined
        )

    @property
    def seconds(self) -> Floats:
        return lengths(self.spans)


def lengths(spans: Times) -> Floats:
    return np.asarray(spans[:, 1] - spans[:, 0], np.float32)


def gather(
    audio: Audio, channels: Channels, embedder: Embedder, detector: Detector, advance: Advance
) -> tuple[Evidence, float]:
    """The evidence, and the recording's length in seconds. `advance` is told of the seconds done."""

    def examine(numbered: tuple[int, Floats]) -> tuple[list[Evidence], int]:
        number, stretch = numbered
        start = number * _STRETCH_SAMPLES
        parts = [_examine(sound, start, side, embedder, detector) for side, sound in sides(stretch, channels).items()]
        advance(len(stretch) / SAMPLE_RATE)
        return parts, len(stretch)

    blocks = (block[:, None] for block in read_blocks(audio)) if channels == "mix" else read_channels(audio)
    # With two stretches under way, the workers have one while the other is decoded or cut.
    done = list(ordered_map(examine, enumerate(_stretches(blocks)), min(2, embedder.jobs), ahead=1))
    return Evidence.join([part for parts, _ in done for part in parts]), sum(n for _, n in done) / SAMPLE_RATE


def embed_spans(samples: Floats, spans: Ints, embedder: Embedder) -> tuple[Ints, Clips]:
    """The rows of those spans of samples that hold speech, and their vectors and qualities.

    The detector takes some music and noise for speech, so the speech check of `embed` has to agree.
    """
    clips = [_clip(samples, start, end) for start, end in spans.tolist()]
    outcomes = embedder.embed_clips(clips)
    if NOT_FINITE in outcomes:
        raise AudioError(NOT_FINITE)
    kept = {
        row: outcome
        for row, outcome in enumerate(outcomes)
        if not isinstance(outcome, str) and (outcome.quality.has_speech or outcome.seconds < SEGMENTING.checked_seconds)
    }
    vectors = np.array([clip.vector for clip in kept.values()], np.float32).reshape(-1, embedder.dimensions)
    return np.array(list(kept), np.int64), Clips(vectors, Quality.stack(clip.quality for clip in kept.values()))


def _stretches(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The last one takes the remainder too, so that none is short."""
    held, length = [], 0
    for block in blocks:
        held.append(block)
        length += len(block)
        while length > 1.25 * _STRETCH_SAMPLES:
            stretch, *held = np.split(np.concatenate(held), [_STRETCH_SAMPLES])
            length -= len(stretch)
            yield stretch
    yield np.concatenate(held)


def _examine(samples: Floats, start: int, channel: int, embedder: Embedder, detector: Detector) -> Evidence:
    segments = find_segments(detector(samples))
    spans = sample_at(segments.spans)
    rows, clips = embed_spans(samples, spans, embedder)
    times = (start + spans[rows]) / SAMPLE_RATE
    return Evidence(times, np.full(len(rows), channel), clips, segments.overlapped[rows], segments.links.among(rows))


def _clip(samples: Floats, start: int, end: int) -> Floats:
    length = max(end - start, _SHORTEST_CLIP_SAMPLES)
    return samples[max(0, min((start + end - length) // 2, len(samples) - length)) :][:length]
