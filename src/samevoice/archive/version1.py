"""The migration of an index from version 1.

That version kept no digests of its output files, so a file is ours if it is what that version would have written.
"""

import hashlib
import html
import os
import re
from collections.abc import Iterator
from itertools import groupby

import msgspec

from samevoice.archive import spans
from samevoice.archive.outputs import SPEAKERS_FILE, speakers_csv
from samevoice.archive.records import Appearance, Method, Origin, RecordingRow
from samevoice.archive.settling import result_of, settle_recording
from samevoice.archive.speech import Speech
from samevoice.archive.tables import ArchiveTables
from samevoice.diarization import Diarization
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.results import default_label
from samevoice.formats.times import clock
from samevoice.formats.transcripts import Cue, attributed
from samevoice.scoring import Quality
from samevoice.support.versions import matrix_of_blobs, to_json

_TABLES = ("archive", "people", "recordings", "voices", "turns")


def migrate(tables: ArchiveTables) -> None:
    for table in _TABLES:
        tables.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    tables.create()
    tables.execute("UPDATE store SET model = (SELECT CAST(model AS TEXT) FROM old_archive, old_recordings LIMIT 1)")
    last = tables.value("SELECT max(seq) FROM sqlite_sequence WHERE name = 'old_people'")
    tables.execute("UPDATE archive SET home = ?, migrated = ?", (os.fsencode(tables.folder), last))
    tables.execute("INSERT INTO sqlite_sequence VALUES ('people', ?)", [last])
    # Those who had one name had one label, so they are one person. As before, a library may change any name.
    tables.execute(
        "INSERT INTO people (id, name, guessed) SELECT min(id), name, 1 FROM old_people GROUP BY ifnull(name, id)"
    )
    listed = tables.execute(
        "SELECT person, name, path, v.seconds FROM old_voices v JOIN old_recordings USING (stem) "
        "JOIN old_people p ON p.id = person ORDER BY person, path"
    )
    listing = speakers_csv(
        (name or default_label(person), os.fsdecode(path), talk) for person, name, path, talk in listed
    )
    _note_output(tables, SPEAKERS_FILE, listing)

    old = tables.execute(
        "SELECT stem, path, stamp, sha256, settings, formats, stale, seconds, detector, transcript FROM old_recordings"
    ).fetchall()
    is_one_count = len({row[4] for row in old}) == 1
    for recording, (stem, path, stamp, sha256, settings, formats, stale, seconds, name, transcript) in enumerate(
        old, 1
    ):
        detector, *numbers = settings.split()
        count = SpeakerCount(*map(int, numbers))
        origin, method = Origin(os.fsdecode(path), "", stamp, sha256), Method(detector, "auto", *count)
        has_own_count = count != SpeakerCount() and not is_one_count
        tables.save_recordings(
            [row := RecordingRow(recording, stem, origin, method, has_own_count, formats, seconds, name)]
        )
        if transcript:
            tables.execute("INSERT INTO transcripts VALUES (?, ?)", (recording, transcript))
        for appearance in _appearances(tables, stem):
            tables.add_appearance(recording, appearance)
        settle_recording(tables, recording)
        tables.execute("UPDATE recordings SET stale = ? WHERE id = ?", (stale, recording))
        result = result_of(tables, row)
        for suffix in formats.split():
            _note_output(tables, f"{stem}.{suffix}", _as_written(result, suffix).encode())
    for table in _TABLES:
        tables.execute(f"DROP TABLE old_{table}")


def _appearances(tables: ArchiveTables, stem: str) -> Iterator[Appearance]:
    for person, name, measures, vector, milliseconds in tables.execute(
        "SELECT person, name, measures, vector, milliseconds FROM old_voices v JOIN old_turns ON voice = v.id "
        "JOIN old_people p ON p.id = person WHERE stem = ? ORDER BY v.id",
        [stem],
    ).fetchall():
        turns, quality = spans.of_blob(milliseconds), Quality.of(matrix_of_blobs([measures])[0])
        speech = Speech(turns, matrix_of_blobs([b""] * len(turns)), matrix_of_blobs([vector])[0], quality)
        yield Appearance(speech, tables.person_called(name) or person)


def _note_output(tables: ArchiveTables, file: str, content: bytes) -> None:
    tables.execute("INSERT OR IGNORE INTO outputs VALUES (?, ?)", (file, hashlib.sha256(content).hexdigest()))


def _as_written(result: Diarization, suffix: str) -> str:
    if suffix == "rttm":
        fields = {text: re.sub(r"\s", "_", text) for text in (result.name, *(each.label for each in result.speakers))}
        line = "SPEAKER {} 1 {:.3f} {:.3f} <NA> <NA> {} <NA> <NA>\n"
        return "".join(
            line.format(fields[result.name], start, end - start, fields[who]) for start, end, who in result.turns
        )
    cues = list(_cues(result))
    if suffix == "json":
        content = {
            "format_version": 1,
            "name": result.name,
            "seconds": result.seconds,
            "detector": result.detector,
            "speakers": [{"speaker": speaker.label, "seconds": speaker.seconds} for speaker in result.speakers],
            "turns": [turn._asdict() for turn in result.turns],
        }
        return to_json(content | ({} if result.transcript is None else {"cues": cues}), indent=1).decode()
    blocks = []
    for number, cue in enumerate(cues or [Cue(start, end, "", who) for start, end, who in result.turns], 1):
        who, text = (
            "\n".join(filter(None, map(str.strip, re.sub("--+>", "->", part or "").splitlines())))
            for part in (cue.speaker, cue.text)
        )
        if suffix == "srt":
            said = ": ".join(filter(None, (who, text)))
            blocks.append(f"{number}\n{clock(cue.start, ',')} --> {clock(cue.end, ',')}\n{said}\n\n")
        else:
            who, text = html.escape(who, quote=False), html.escape(text, quote=False)
            blocks.append(f"\n{clock(cue.start)} --> {clock(cue.end)}\n{f'<v {who}>' if who else ''}{text or who}\n")
    return ("" if suffix == "srt" else "WEBVTT\n") + "".join(blocks)


def _cues(result: Diarization) -> Iterator[Cue]:
    """The text of a cue that was split was made from its words."""
    stored = result.transcript or []
    spaced = [
        msgspec.structs.replace(cue, text=" ".join(word.word for word in cue.words) or cue.text) for cue in stored
    ]
    parts = iter(attributed(spaced, result.turns))
    for cue in stored:
        first = next(parts)
        words = list(first.words)
        while len(words) < len(cue.words):
            words += next(parts).words
        if len(runs := [tuple(run) for _, run in groupby(words, lambda word: word.speaker)]) < 2:
            yield msgspec.structs.replace(first, text=cue.text)
            continue
        space = "" if "".join(word.word for word in words).strip() == cue.text else " "
        for run in runs:
            yield Cue(
                run[0].start, run[-1].end, " ".join(space.join(word.word for word in run).split()), run[0].speaker, run
            )
