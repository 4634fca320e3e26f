"""lhotse's manifests of cuts, recordings and supervisions."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from samevoice.formats.manifests.json_lines import json_records
from samevoice.formats.manifests.rows import ListedRow
from samevoice.support.errors import InputError

_HARMLESS_TRANSFORMS = {"Resample", "Volume"}  # any other changes the times or the sound


class _AudioSource(msgspec.Struct):
    type: str
    channels: list[int]
    source: str


class _Transform(msgspec.Struct):
    name: str


class _LhotseRecording(msgspec.Struct):
    id: str
    sources: list[_AudioSource]
    transforms: list[_Transform] | None = None

    def row(self, channel: int | list[int] | None = None) -> ListedRow:
        """Several channels are mixed if they are all of one file's; otherwise the first is taken."""
        if changes := {each.name for each in self.transforms or ()} - _HARMLESS_TRANSFORMS:
            raise ValueError(f"lhotse's {min(changes)} is not applied here. Write the audio out with save_audios")
        wanted = [channel] if isinstance(channel, int) else channel
        source = next((each for each in self.sources if not wanted or wanted[0] in each.channels), None)
        if source is None:
            raise ValueError(f"the recording {self.id} has no channel {channel}")
        if source.type != "file":
            raise ValueError(
                f"its source is a {source.type}, which is never run or fetched. List the audio file itself"
            )
        own = source.channels.index(wanted[0]) if wanted and not set(source.channels) <= set(wanted) else None
        return ListedRow(source.source, self.id, channel=own)


class _Supervision(msgspec.Struct):
    id: str
    recording_id: str
    start: float
    duration: float
    channel: int | list[int] = 0
    speaker: str | int | None = None

    def row(self, recording: _LhotseRecording, offset: float = 0) -> ListedRow:
        start, speaker = offset + self.start, None if self.speaker is None else str(self.speaker)
        return _stretch(recording.row(self.channel), self.id, speaker, start, self.duration)


class _Cut(msgspec.Struct):
    id: str
    start: float
    duration: float
    recording: _LhotseRecording
    channel: int | list[int] = 0
    supervisions: list[_Supervision] = []

    def rows(self, utterances: bool) -> list[ListedRow]:
        """A cut with several speakers is no one voice, so it gives its supervisions."""
        said = [each.row(self.recording, self.start) for each in self.supervisions]
        speakers = {row.speaker for row in said} - {None}
        if len(speakers) > 1 and utterances:
            return said
        speaker = speakers.pop() if len(speakers) == 1 else None
        return [_stretch(self.recording.row(self.channel), self.id, speaker, self.start, self.duration)]


def is_lhotse(record: Mapping[str, Any]) -> bool:
    is_supervision = {"recording_id", "channel", "duration"} <= record.keys()
    return "sources" in record or str(record.get("type")).endswith("Cut") or is_supervision


def recordings_beside(supervisions: Path) -> Path | None:
    """lhotse's recipes name the two files alike."""
    before, found, after = supervisions.name.rpartition("supervisions")
    return supervisions.with_name(f"{before}recordings{after}") if found else None


def lhotse_rows(path: Path, records: list[tuple[str, Any]], *, utterances: bool) -> list[ListedRow]:
    """The rows of a manifest of any of the three kinds."""
    if "recording_id" not in records[0][1]:
        return list(_rows(records, {}, utterances))
    beside = recordings_beside(path)
    if beside is None or not beside.is_file():
        raise InputError(
            f"{path} holds lhotse's supervisions, whose recordings are not beside it. "
            "Name the two files alike, as in supervisions.jsonl.gz and recordings.jsonl.gz."
        )
    listed = json_records(beside)
    if not utterances:
        return list(_rows(listed, {}, utterances))
    return list(_rows(records, {str(record.get("id")): record for _, record in listed}, utterances))


def _rows(records: list[tuple[str, Any]], recordings: dict[str, Any], utterances: bool) -> Iterator[ListedRow]:
    for place, record in records:
        try:
            if "sources" in record:
                yield msgspec.convert(record, _LhotseRecording).row()
            elif "recording_id" in record:
                supervision = msgspec.convert(record, _Supervision)
                if supervision.recording_id not in recordings:
                    raise ValueError(f"there is no recording called {supervision.recording_id}")
                yield supervision.row(msgspec.convert(recordings[supervision.recording_id], _LhotseRecording))
            elif "recording" in record:
                yield from msgspec.convert(record, _Cut).rows(utterances)
            else:
                raise ValueError("this cut is no stretch of one audio file. Write its audio out with save_audios")
        except (ValueError, msgspec.ValidationError) as error:
            raise InputError(f"{place}: {error}.") from error


def _stretch(whole: ListedRow, name: str, speaker: str | None, start: float, duration: float) -> ListedRow:
    return whole._replace(id=name, speaker=speaker, start=max(0, round(start, 6)), end=round(start + duration, 6))
