"""Who speaks when in one recording."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from samevoice.audio.samples import Audio, stated_seconds
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.detectors import Detector, DetectorChoice, load_detector
from samevoice.diarization.results import Diarization, Speaker, default_label, joined, talk_seconds
from samevoice.embedding import Embedder, EmbedderChoice, as_embedder
from samevoice.formats.transcripts import read_transcript
from samevoice.scoring import Clips, Quality
from samevoice.support.arrays import SAMPLE_RATE, unit
from samevoice.support.parallel import single_threaded_blas
from samevoice.support.progress import Advance, log, progress
from samevoice.support.storage import PathLike
from samevoice.support.text import encodable
from samevoice.voices import Library


def diarize(
    audio: Audio,
    model: EmbedderChoice = None,
    *,
    speakers: int | None = None,
    min_speakers: int | None = None,
    max_speakers: int | None = None,
    library: Library | PathLike | None = None,
    segmentation: DetectorChoice = None,
    transcript: PathLike | None = None,
) -> Diarization:
    """Who speaks when in one recording. For many, with one label for each person throughout, use `Archive`."""
    count = SpeakerCount.of(speakers, min_speakers, max_speakers)
    cues = None if transcript is None else read_transcript(transcript)
    if isinstance(library, str | os.PathLike):
        library = Library(library, model)
        model = library.embedder
    embedder = library.embedder if library and model is None else as_embedder(model)
    if library:
        library.check(embedder)
    detector = load_detector(segmentation, embedder)
    name = encodable(Path(audio).stem) if isinstance(audio, str | os.PathLike) else "recording"
    with progress("Diarizing", stated_seconds(audio)) as advance:
        result = replace(analyse(audio, name, embedder, detector, count, advance), transcript=cues)
    if library and (found := result.speakers):
        clips = Clips(np.stack([each.vector for each in found]), Quality.stack(each.quality for each in found))
        names = zip(found, library.names_for(clips), strict=True)
        result = result.relabelled({speaker.label: name for speaker, name in names if name})
    return result


def analyse(
    audio: Audio, name: str, embedder: Embedder, detector: Detector, count: SpeakerCount, advance: Advance
) -> Diarization:
    """The recording's speakers, numbered in order of appearance."""
    # These bring in SciPy, which would slow `search` down.
    from samevoice.diarization.clustering import NOBODY, assign_speakers
    from samevoice.diarization.evidence import gather

    with single_threaded_blas():
        evidence = gather(audio, embedder, detector, advance)
        chosen = assign_speakers(evidence, count)
    turns, speakers = [], []
    for number, found in enumerate(dict.fromkeys(chosen[chosen != NOBODY].tolist()), 1):
        label = default_label(number)
        own = joined((evidence.spans[(chosen == found).any(axis=1)] / SAMPLE_RATE).tolist(), label)
        leading = chosen[:, 0] == found
        alone = leading & ~evidence.overlapped
        rows = np.flatnonzero(alone if alone.any() else leading)
        vector = unit(evidence.seconds[rows] @ evidence.vectors[rows])
        speakers.append(Speaker(label, talk_seconds(own), vector, evidence.quality[rows].total()))
        turns += own
    if 0 < len(speakers) < count.least:
        log.warning("%s has too little speech for %d speakers, so it has %d.", name, count.least, len(speakers))
    turns.sort()
    middles = evidence.spans.mean(axis=1) / SAMPLE_RATE
    within = [slice(*np.searchsorted(middles, turn[:2])) for turn in turns]
    alone = ~evidence.overlapped
    vectors = [unit((evidence.seconds[rows] * alone[rows]) @ evidence.vectors[rows]) for rows in within]
    quality = Quality.stack(evidence.quality[rows][alone[rows]].total() for rows in within)
    clips = Clips(np.reshape(vectors, (len(turns), embedder.dimensions)).astype(np.float32), quality)
    seconds = round(evidence.samples / SAMPLE_RATE, 3)
    return Diarization(name, seconds, turns, speakers, detector.name, turn_clips=clips)
