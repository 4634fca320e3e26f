"""A recording that is diarized again: its labels, corrections and erasures pass to the new speakers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from samevoice.archive import spans
from samevoice.archive.records import Appearance, RecordingRow
from samevoice.archive.settling import Identities, by_person, latest_correction, settle_recording
from samevoice.archive.speech import Speech
from samevoice.archive.tables import ArchiveTables
from samevoice.support.progress import log

_SAME_LENGTH_SECONDS = 0.2  # codecs pad the ends
_SAME_SPEECH_SHARE = 0.9
_SAME_SOUND_COSINE = 0.9  # two occasions of one voice stay below it
_FORGOTTEN_SHARE = 0.8  # of a speaker's time; the rest is then the same person's, at other boundaries


def is_same_audio(tables: ArchiveTables, old: RecordingRow, new: RecordingRow, speakers: Sequence[Speech]) -> bool:
    """Also for a file that has only been tagged or converted: the same voices speak at the same times."""
    if old.origin.sha256 == new.origin.sha256:
        return True
    if abs(old.seconds - new.seconds) > _SAME_LENGTH_SECONDS:
        return False
    earlier = [each.speech for each in tables.appearances(old.id) if not each.layer and each.speech.vector.any()]
    return not earlier or any(
        before.vector @ now.vector >= _SAME_SOUND_COSINE
        and spans.shared(before.turns, now.turns) >= _SAME_SPEECH_SHARE * spans.total(before.turns)
        for before in earlier
        for now in speakers
    )


def replace_speakers(tables: ArchiveTables, row: RecordingRow, speakers: Sequence[Speech]) -> None:
    """Store the machine's speakers in place of its earlier ones, if any. Those that are nobody's heir await linking."""
    stored, identities, erased = tables.appearances(row.id), Identities(tables), tables.erased(row.id)
    earlier = [each for each in stored if not each.layer and not each.remainder_of and each.guess]
    unheard = spans.minus(erased, spans.union(each.speech.turns for each in stored if not each.is_covered))
    speakers = [each.without(unheard) for each in speakers if not _lies_within(each, erased, _FORGOTTEN_SHARE)]
    found = _with_inherited_guesses([each for each in speakers if len(each.turns)], earlier)

    # Where a person joined speakers or assigned a stretch, whoever is now found there is that same person.
    for person, own in by_person(stored).items():
        were_joined = sum(not each.layer for each in own) > 1
        said = spans.union(each.speech.turns for each in own if were_joined or each.layer)
        heir = Appearance(own[0].speech, person, latest_correction(tables))
        found = [
            replace(heir, speech=new.speech) if new.guess is None and _lies_within(new.speech, said, 0.5) else new
            for new in found
        ]

    # Somebody who was named or corrected keeps their turns even if the machine no longer tells them apart.
    present = {identities.of(each, row.id) for each in found}
    confirmed = set(tables.numbers("SELECT id FROM people WHERE confirmed").tolist()) - present
    if kept := [each for each in earlier if identities.of(each, row.id) in confirmed]:
        labels = tables.labels(confirmed & {identities.of(each, row.id) for each in kept}).values()
        log.info("%s keeps the corrected turns of %s.", row.stem, ", ".join(labels))
        taken = spans.union(each.speech.turns for each in kept)
        found = [replace(each, speech=each.speech.without(taken)) for each in found]

    tables.remove_appearances(each for each in stored if not each.layer and each not in kept)
    for each in found:
        if len(each.speech.turns):
            tables.add_appearance(row.id, each)
    settle_recording(tables, row.id)


def _with_inherited_guesses(speakers: Sequence[Speech], earlier: Sequence[Appearance]) -> list[Appearance]:
    """Pairs that share the most time go first, if that is the greater part of either's."""
    found = [Appearance(speech) for speech in speakers]
    overlaps = np.array([[spans.shared(new.turns, old.speech.turns) for old in earlier] for new in speakers])
    while overlaps.any():
        new, old = divmod(int(overlaps.argmax()), len(earlier))
        if 2 * overlaps[new, old] > min(spans.total(speakers[new].turns), spans.total(earlier[old].speech.turns)):
            found[new] = Appearance(speakers[new], earlier[old].guess, earlier[old].since)
            overlaps[new], overlaps[:, old] = 0, 0
        overlaps[new, old] = 0
    return found


def _lies_within(speech: Speech, others: spans.Spans, share: float) -> bool:
    return len(others) > 0 and spans.shared(speech.turns, others) >= share * spans.total(speech.turns)
