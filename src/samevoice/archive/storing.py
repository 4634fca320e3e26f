"""Putting recordings into the index."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from samevoice.archive import spans
from samevoice.archive.changes import Arrival
from samevoice.archive.forgetting import clear_recording, forget_the_absent
from samevoice.archive.records import Method, RecordingRow
from samevoice.archive.redoing import is_same_audio, replace_speakers
from samevoice.archive.speech import Speech
from samevoice.archive.stems import Stems
from samevoice.archive.tables import ArchiveTables
from samevoice.embedding import Embeddings
from samevoice.speakers.tables import AMONG, among


class NewClip(NamedTuple):
    arrival: Arrival
    old: RecordingRow | None
    """What it replaces."""
    row: int
    """Of its vector."""


def put(tables: ArchiveTables, arrival: Arrival, row: RecordingRow, speakers: Sequence[Speech]) -> RecordingRow:
    """Store a recording, in place of its former self if it has an id."""
    former: set[int] = set()
    if not row.id:
        row = replace(row, id=next(tables.new_recording_ids()), stem=_stems(tables).take(row.origin.path, arrival.id))
    elif not is_same_audio(tables, tables.recordings("id = ?", row.id)[0], row, speakers):
        former = clear_recording(tables, row.id)
    _save(tables, [row])
    replace_speakers(tables, row, speakers)
    forget_the_absent(tables, former)
    return row


def put_clips(tables: ArchiveTables, given: Sequence[NewClip], heard: Embeddings, *, whole: bool) -> dict[str, str]:
    """Like `put` for each clip of one voice, but quick for many new ones. Returns their stems by name."""
    clips = heard.clips[[each.row for each in given]]
    starts = np.array([each.arrival.origin.segment.start if each.arrival.origin.part else 0.0 for each in given])
    seconds = 0 if heard.seconds is None else heard.seconds[[each.row for each in given]]
    turns = spans.of_seconds(np.column_stack([starts, starts + seconds]))
    ids, stems, rows, new = tables.new_recording_ids(), _stems(tables), [], []
    for place, ((arrival, old, _), end) in enumerate(zip(given, (turns[:, 1] / 1000).tolist(), strict=True)):
        if old:
            speech = Speech.of_clip(clips[[place]], turns[[place]], whole=whole)
            rows.append(put(tables, arrival, replace(old, origin=arrival.origin, seconds=end), [speech]))
        else:
            stem = stems.take(arrival.origin.path, arrival.id)
            rows.append(RecordingRow(next(ids), stem, arrival.origin, Method(), seconds=end))
            new.append(place)
    forgotten = _save(tables, [rows[place] for place in new])
    new = [place for place in new if rows[place].id not in forgotten]
    tables.add_lone_clips([rows[place].id for place in new], clips[new], turns[new], whole=whole)
    return {each.arrival.name: row.stem for each, row in zip(given, rows, strict=True)}


def _save(tables: ArchiveTables, rows: Sequence[RecordingRow]) -> set[int]:
    """A copy must not bring back somebody who was forgotten in the original. Returns the ids of such copies."""
    tables.save_recordings(rows)
    copies = tables.execute(
        "SELECT copy.id, original.erased FROM recordings copy JOIN recordings original USING (sha256, part) "
        f"WHERE copy.id {AMONG} AND copy.erased IS NULL AND original.erased NOT NULL",
        [among(row.id for row in rows)],
    ).fetchall()
    tables.execute_many("UPDATE recordings SET erased = ?2 WHERE id = ?1", copies)
    return {recording for recording, _ in copies}


def _stems(tables: ArchiveTables) -> Stems:
    return Stems(lambda key: bool(tables.value("SELECT count(*) FROM recordings WHERE stem_key = ?", key)))
