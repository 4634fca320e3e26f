"""Who speaks when in one recording."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from samevoice.audio.samples import Audio, checked, stated_seconds
from samevoice.diarization.channels import Channels, check_channels
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.detectors import Detector, DetectorChoice, load_detector
from samevoice.diarization.likeness import projected
from samevoice.diarization.results import Diarization, Speaker, default_label, pooled
from samevoice.diarization.turns import joined, talk_seconds
from samevoice.embedding import Embedder, EmbedderChoice, as_embedder
from samevoice.formats.transcripts import Transcript, read_transcript
from samevoice.metrics.diarization import Turn
from samevoice.scoring import Clips, Quality
from samevoice.scoring.projection import Projection
from samevoice.speakers.scorers import conversation_projection
from samevoice.support.arrays import Ints
from samevoice.support.parallel import single_threaded_blas
from samevoice.support.progress import Advance, log, progress
from samevoice.support.storage import PathLike
from samevoice.support.text import encodable
from samevoice.voices import Library

if TYPE_CHECKING:
    from samevoice.diarization.evidence import Evidence


def diarize(
    audio: Audio,
    model: EmbedderChoice = None,
    *,
    speakers: int | None = None,
    min_speakers: int | None = None,
    max_speakers: int | None = None,
    library: Library | PathLike | None = None,
    segmentation: DetectorChoice = None,
    channels: Channels = "auto",
    transcript: Transcript | None = None,
) -> Diarization:
    """Who speaks when in one recording. For many, with one label for each person throughout, use `Archive`."""
    checked(audio)
    check_channels(channels)
    count = SpeakerCount.of(speakers, min_speakers, max_speakers)
    cues = None if transcript is None else read_transcript(transcript)
    embedder, library = models_for(model, library)
    detector = load_detector(segmentation, embedder)
    name = encodable(Path(audio).stem) if isinstance(audio, str | os.PathLike) else "recording"
    with progress("Diarizing", stated_seconds(audio)) as advance:
        result = analyse(audio, name, embedder, detector, conversation_projection(embedder), count, advance, channels)
    result = replace(result, transcript=cues)
    if library and (found := result.speakers):
        clips = Clips(np.stack([each.vector for each in found]), Quality.stack(each.quality for each in found))
        names = zip(found, library.names_for(clips), strict=True)
        result = result.relabelled({speaker.label: name for speaker, name in names if name})
    return result


def models_for(model: EmbedderChoice, library: Library | PathLike | None) -> tuple[Embedder, Library | None]:
    """The loaded model, which is by default the library's, and the library if it exists and fits the model."""
    if library is None:
        return as_embedder(model), None
    if not isinstance(library, Library):
        library, model = Library(library, model), None
    library.check()
    embedder = library.embedder if model is None else as_embedder(model)
    library.check(embedder)
    return embedder, library


def analyse(
    audio: Audio,
    name: str,
    embedder: Embedder,
    detector: Detector,
    projection: Projection | None,
    count: SpeakerCount,
    advance: Advance,
    channels: Channels = "auto",
) -> Diarization:
    """The recording's speakers, numbered in order of appearance."""
    # These bring in SciPy, which would slow `search` down.
    from samevoice.diarization.clustering import assign_speakers
    from samevoice.diarization.evidence import gather

    with single_threaded_blas():
        evidence, seconds = gather(audio, channels, embedder, detector, advance)
        chosen = assign_speakers(evidence._replace(clips=projected(evidence.clips, projection)), count)
        speakers, segments_of = _described(evidence, chosen)
    if 0 < len(speakers) < count.least:
        log.warning("%s has too little speech for %d speakers, so it has %d.", name, count.least, len(speakers))
    turns = sorted(segments_of)
    clips = pooled(evidence.clips, map(segments_of.__getitem__, turns))
    return Diarization(name, round(seconds, 3), turns, speakers, detector.name, turn_clips=clips)


def _described(evidence: "Evidence", chosen: Ints) -> tuple[list[Speaker], dict[Turn, Ints]]:
    """The speakers, and for each turn the segments in which its speaker is alone."""
    order = evidence.spans[:, 0].argsort(kind="stable")
    speakers = []
    segments_of: dict[Turn, Ints] = {}
    for number, found in enumerate(dict.fromkeys(label for label in chosen[order].flat if label >= 0), 1):
        turns = joined(evidence.spans[(chosen == found).any(axis=1)].tolist(), default_label(number))
        leading = order[chosen[order, 0] == found]
        alone = leading[~evidence.overlapped[leading]]
        edges = np.searchsorted(evidence.spans[alone].mean(axis=1), [turn.start for turn in turns[1:]])
        segments_of.update(zip(turns, np.split(alone, edges), strict=True))
        voice = pooled(evidence.clips, [alone if len(alone) else leading])
        speakers.append(Speaker(default_label(number), talk_seconds(turns), voice.vectors[0], voice.quality[0]))
    return speakers, segments_of
