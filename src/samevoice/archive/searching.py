"""Where a voice speaks in an archive."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samevoice.archive.listing import is_missing
from samevoice.archive.speech import Speech
from samevoice.archive.stems import free_path, safe_stem
from samevoice.archive.tables import ArchiveTables
from samevoice.audio.samples import Segment
from samevoice.audio.segments import as_wav
from samevoice.scoring import Clips, Rule, Voiceprints
from samevoice.speakers import Found, Gallery
from samevoice.speakers.tables import AMONG, among
from samevoice.support.arrays import Floats
from samevoice.support.cancellation import check_cancelled
from samevoice.support.errors import AudioError
from samevoice.support.progress import log, progress
from samevoice.support.storage import check_output_folder, replacing

ANY_SCORE = -1e30
_TURN_SHARE = 0.5  # of what a turn scores below its speaker's best: a turn is short, and its own score noisy


@dataclass(frozen=True, slots=True)
class Hit:
    """A turn. It unpacks as a line of `search`: file, start, end, score and speaker."""

    file: str
    start: float
    end: float
    score: float
    """A log-likelihood ratio that it is the query's voice."""
    speaker: str
    stem: str = ""
    missing: bool = False
    """Whether the file is no longer there."""

    def __iter__(self) -> Iterator[str | float]:
        return iter((self.file, self.start, self.end, self.score, self.speaker))


def turns_like(tables: ArchiveTables, gallery: Gallery, query: Clips, rule: Rule, limit: int | None) -> list[Hit]:
    """The turns of whoever the query's clips are of, best first."""
    found = gallery.search(query, rule, limit)
    if not found and log.isEnabledFor(logging.INFO):
        for nearest in gallery.search(query, Rule(threshold=ANY_SCORE), 1):
            log.info("The nearest is %s, with a score of %.1f.", tables.label(nearest.person), nearest.score)
    return _hits(tables, gallery, gallery.voiceprint(query), found, rule, limit)


def turns_of(tables: ArchiveTables, gallery: Gallery, person: int, rule: Rule, limit: int | None) -> list[Hit]:
    """All their turns, scored against their whole voice."""
    scores = dict.fromkeys(tables.numbers("SELECT id FROM clips WHERE person = ?", person).tolist(), 0.0)
    own, voice = tables.clips_of([person]), None
    if len(own.ids):
        voice = gallery.voiceprint(own.clips)
        heard = gallery.scores(voice, own.clips, rule).tolist()
        scores = dict.fromkeys(scores, min(0, *heard)) | dict(zip(own.ids.tolist(), heard, strict=True))
    return _hits(tables, gallery, voice, [Found(clip, person, score) for clip, score in scores.items()], rule, limit)


def save_clips(hits: Sequence[Hit], folder: Path) -> list[Path]:
    """A WAV file for each hit whose audio can be read, named by its rank. No other file is replaced."""
    check_output_folder(folder)
    written = []
    with progress("Cutting clips", len(hits)) as advance:
        for rank, hit in enumerate(hits, 1):
            check_cancelled()
            advance(1)
            try:
                audio = as_wav(Segment(hit.file, hit.start, hit.end or None))
            except AudioError as error:
                log.warning("No clip of %s at %.2f s: %s", hit.file, hit.start, error)
                continue
            stem = f"{rank:0{len(str(len(hits)))}}_{safe_stem(hit.stem)}_{hit.start:.2f}-{hit.end:.2f}"
            written.append(file := free_path(folder, stem, ".wav", hashlib.sha256(audio).hexdigest()))
            with replacing(file) as draft:
                draft.write_bytes(audio)
    return written


def _hits(
    tables: ArchiveTables,
    gallery: Gallery,
    query: Voiceprints | None,
    found: Sequence[Found],
    rule: Rule,
    limit: int | None,
) -> list[Hit]:
    clips = among(each.clip for each in found)
    speeches = {each.clip: each.speech for each in tables.appearances_where(f"clip {AMONG}", clips)}
    recording_of = dict(tables.execute(f"SELECT clip, recording FROM appearances WHERE clip {AMONG}", [clips]))
    rows = tables.recordings(f"id {AMONG}", among(recording_of.values()))
    places = {row.id: (row.origin.path, row.stem, is_missing(row)) for row in rows}
    labels, hits = tables.labels({each.person for each in found}), []
    doubts = _doubts(gallery, query, [speeches[each.clip] for each in found], rule)
    for (clip, person, score), doubt in zip(found, doubts, strict=True):
        file, stem, missing = places[recording_of[clip]]
        scores = (score - doubt.astype(float)).round(3).tolist()
        for (start, end), own in zip((speeches[clip].turns / 1000).tolist(), scores, strict=True):
            if rule.threshold is None or own >= rule.threshold:
                hits.append(Hit(file, start, end, own, labels[person], stem, missing))
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def _doubts(gallery: Gallery, query: Voiceprints | None, speeches: Sequence[Speech], rule: Rule) -> list[Floats]:
    """How far each turn falls short of its speaker's best. One that is never heard alone comes with the worst."""
    doubts = [np.zeros(len(each.turns), np.float32) for each in speeches]
    heard = {place: rows for place, each in enumerate(speeches) if len(rows := each.heard_turns) > 1}
    if query and heard:
        clips = Clips.join(speeches[place].turn_clips[rows] for place, rows in heard.items())
        scores = _TURN_SHARE * gallery.scores(query, clips, rule)
        ends = np.cumsum([len(rows) for rows in heard.values()])
        for (place, rows), own in zip(heard.items(), np.split(scores, ends[:-1]), strict=True):
            doubts[place][:] = np.ptp(own)
            doubts[place][rows] = own.max() - own
    return doubts
