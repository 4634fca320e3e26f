"""A list of recordings as a table that reads back the same."""

import os
from collections.abc import Sequence

from samevoice.audio.samples import Segment
from samevoice.formats.manifests.rows import Recording
from samevoice.formats.tables import text_cell, write_table
from samevoice.support.errors import UsageError
from samevoice.support.storage import PathLike

_ALWAYS_WRITTEN = ("filepath", "speaker_id")


def write_manifest(path: PathLike, recordings: Sequence[Recording]) -> None:
    """Write a CSV with absolute paths and speakers, and with ids, times and channels if there are any."""
    rows = [_cells(recording) for recording in recordings]
    header = list(dict.fromkeys([*_ALWAYS_WRITTEN, *(column for row in rows for column in row)]))
    write_table(path, header, ([row.get(column) for column in header] for row in rows))


def _cells(recording: Recording) -> dict[str, object]:
    if recording.file is None:
        raise UsageError(f"A list can only name files, and {recording.name} is audio in memory.")
    cells: dict[str, object] = {
        "filepath": os.path.abspath(recording.file),  # noqa: PTH100 - a link keeps its own name
        "speaker_id": text_cell(recording.speaker or ""),
    }
    if recording.id:
        cells["utterance_id"] = text_cell(recording.id)
    if isinstance(segment := recording.audio, Segment):
        cells |= {"start": segment.start, "end": segment.end}
        if segment.channel is not None:
            cells["audio_channel"] = segment.channel
    return cells
