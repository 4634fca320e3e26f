"""Rows with named values: tables, Common Voice, NeMo's manifests, data frames and Hugging Face's rows."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import NoneType
from typing import Any

import numpy as np

from samevoice.audio.samples import Source
from samevoice.formats.manifests.rows import ListedRow
from samevoice.formats.tables import column_key, read_table, text_of_cell
from samevoice.formats.times import seconds_in
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike

# The names that a column may have, in order of preference.
_PATHS = ("filepath", "audio_filepath")
_PATHS_OF_RECORDS = ("audio", *_PATHS, "path", "file")
_SPEAKERS = ("speaker_id", "speaker", "client_id")
_IDS = ("utterance_id", "utt_id", "uniq_id")
_STARTS = ("start", "start_time", "offset")
_ENDS = ("end", "end_time", "stop")
_CHANNEL = "audio_channel"  # a plain "channel" is as often a telephone line or a broadcaster
_NEMO_NO_SPEAKER = "infer"


@dataclass(frozen=True)
class _Columns:
    """Which of a row's keys holds what."""

    path: str | None
    speaker: str | None
    id: str | None
    start: str | None
    end: str | None
    duration: str | None
    channel: str | None

    def row(self, values: Mapping[Any, Any], place: str) -> ListedRow:
        start, end = _seconds(values, self.start, place) or 0, _seconds(values, self.end, place)
        if end is None and (duration := _seconds(values, self.duration, place)) is not None:
            end = round(start + duration, 6)
        channel = _text(values.get(self.channel))
        if channel and not channel.isdecimal():
            raise InputError(f"{place}: its {self.channel} is {channel}, but channels are numbered from 0.")
        path, in_memory = _audio(values.get(self.path), place)
        name, speaker = _name(values.get(self.id)), _name(values.get(self.speaker))
        speaker = None if (self.speaker, speaker) == ("label", _NEMO_NO_SPEAKER) else speaker
        return ListedRow(path, name, speaker, start, end, int(channel) if channel else None, in_memory)


def table_rows(
    path: PathLike, path_column: str | None, speaker_column: str | None, *, needs_audio: bool
) -> tuple[list[ListedRow], bool]:
    """The table's rows, and whether it is Common Voice's."""
    paths: tuple[str, ...] = (path_column,) if path_column else (*_PATHS, "path")
    speakers = (speaker_column,) if speaker_column else _SPEAKERS
    others = (*_SPEAKERS, *_IDS, "id", *_STARTS, *_ENDS, "duration", _CHANNEL, "label")
    table = read_table(
        path, [], [*paths, *speakers, *others], header_with=paths if needs_audio else (*paths, *speakers)
    )
    is_common_voice = {"client_id", "path"} <= table.keys()
    if not (path_column or is_common_voice):
        paths = _PATHS
    columns = _columns(tuple(table), paths, speaker_column, is_table=True)
    if columns.path is None and (needs_audio or path_column):
        raise InputError(f"{path} has no '{paths[0]}' column: name the column of its audio files with --path-column.")
    values = (dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True))
    return [columns.row(each, f"{path}, row {number}") for number, each in enumerate(values, 1)], is_common_voice


def record_rows(
    records: Iterable[tuple[str, Mapping[Any, Any]]],
    path_column: str | None = None,
    speaker_column: str | None = None,
    *,
    needs_audio: bool,
) -> Iterator[ListedRow]:
    """Rows from dicts, each given with its place for messages."""
    paths = (path_column,) if path_column else _PATHS_OF_RECORDS
    for place, record in records:
        is_audio_itself = ("sampling_rate" in record and "array" in record) or record.keys() == {"bytes", "path"}
        values = {"audio": record} if is_audio_itself else record
        columns = _columns(tuple(values), paths, speaker_column, is_table=False)
        if columns.path is None and (needs_audio or path_column):
            has = ", ".join(map(str, record)) or "nothing"
            raise InputError(f"{place} has {has}, but no {' or '.join(paths[:3])} that gives its audio.")
        yield columns.row(values, place)


@lru_cache
def _columns(keys: tuple[Any, ...], paths: tuple[str, ...], speaker_column: str | None, is_table: bool) -> _Columns:
    present = {column_key(str(key)): key for key in keys}

    def first(*names: str) -> str | None:
        return next((present[key] for key in map(column_key, names) if key in present), None)

    is_nemo, start = first("audio_filepath") is not None, first(*_STARTS)
    speakers = (speaker_column,) if speaker_column else (*_SPEAKERS, "label") if is_nemo else _SPEAKERS
    return _Columns(
        path=first(*paths),
        speaker=first(*speakers),
        # In a table of whole files, a plain "id" is a catalogue's number more often than a name for the audio.
        id=first(*_IDS) if is_table and not start and first(*paths) else first(*_IDS, "id"),
        start=start,
        # Without a start, these describe a clip that is already cut out.
        end=first(*_ENDS) if start else None,
        duration=first("duration") if start or is_nemo else None,
        channel=first(_CHANNEL),
    )


def _audio(value: Any, place: str) -> tuple[str, Source | None]:
    """The path, and the audio if it is in memory: Hugging Face gives it as samples, as bytes or as a decoder."""
    if isinstance(value, (str, int, float, NoneType, os.PathLike)):
        return _text(value) or "", None
    if isinstance(value, bytes | tuple):
        return "", value
    if hasattr(value, "get_all_samples"):
        decoded = value.get_all_samples()
        return "", (np.asarray(decoded.data), decoded.sample_rate)
    if not isinstance(value, Mapping) or ("array" in value and not value.get("sampling_rate")):
        raise InputError(f"{place}: its audio must be a path, bytes, or an 'array' with its 'sampling_rate'.")
    in_memory = (np.asarray(value["array"]), value["sampling_rate"]) if "array" in value else value.get("bytes")
    return _text(value.get("path")) or "", in_memory


def _seconds(values: Mapping[Any, Any], column: str | None, place: str) -> float | None:
    if column is None or (text := _text(values.get(column))) is None:
        return None
    if (seconds := seconds_in(text)) is None:
        raise InputError(f"{place}: its {column} is {text}, which is not a time such as 65.5 or 1:05.5.")
    return seconds


def _name(value: Any) -> str | None:
    text = _text(value)
    return text and text_of_cell(text)


def _text(value: Any) -> str | None:
    """None for an empty value. A data frame holds one as NaN, and the whole numbers beside it as floats."""
    if isinstance(value, float):
        return None if np.isnan(value) else str(value).removesuffix(".0")
    return None if value is None else str(value).strip() or None
