"""The part of an archive's interface that diarizes recordings."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from samevoice.archive import changes, outputs
from samevoice.archive.analysing import analysed
from samevoice.archive.changes import Arrival
from samevoice.archive.folder import ArchiveFolder, ArchiveUpdate
from samevoice.archive.forgetting import attach_transcript
from samevoice.archive.pairing import Script, read_paired
from samevoice.archive.records import Method, RecordingRow
from samevoice.archive.speech import Speech
from samevoice.archive.storing import put
from samevoice.diarization.channels import Channels, check_channels
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.detectors import Detector, DetectorChoice, load_detector
from samevoice.formats.inputs import Inputs, Recording, expand, files_read
from samevoice.formats.outputs import OUTPUT_FORMATS, output_format
from samevoice.formats.transcripts import Transcript
from samevoice.speakers.model_record import ModelRecord
from samevoice.support.errors import UsageError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike, check_output, check_output_folder
from samevoice.voices import Library

_LINKED_EVERY_SECONDS = 2 * 3600  # of audio, so that a long run shows results as it goes


@dataclass(frozen=True)
class _Wishes:
    """What a run was asked for. What is None stays as each recording had it."""

    detector: str
    count: SpeakerCount | None
    channels: Channels | None
    formats: Sequence[str]
    redo: bool
    is_for_one: bool

    def row(self, arrival: Arrival, old: RecordingRow | None, script: Script | None) -> RecordingRow:
        """The recording as it is to be. A new one has no id or stem yet."""
        old = old or RecordingRow(0, "", arrival.origin, Method())
        count, has_own_count = SpeakerCount(old.method.least, old.method.most), old.has_own_count
        if self.count and (self.is_for_one or not has_own_count):
            count, has_own_count = self.count, self.is_for_one and self.count != SpeakerCount()
        elif self.count and self.count != count:
            log.info("%s keeps the number of speakers that was given for it alone.", arrival.name)
        wanted = {"rttm", *(self.formats or ([script.format] if script else [])), *old.formats.split()}
        return replace(
            old,
            origin=arrival.origin,
            method=Method(self.detector, self.channels or old.method.channels, *count),
            has_own_count=has_own_count,
            formats=" ".join(name for name in OUTPUT_FORMATS if name in wanted),
        )


class Adding(ArchiveFolder):
    def add(
        self,
        inputs: Inputs | Iterable[Recording],
        *,
        speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        library: Library | PathLike | None = None,
        segmentation: DetectorChoice = None,
        channels: Channels | None = None,
        transcript: Transcript | None = None,
        transcripts: PathLike | None = None,
        formats: Sequence[str] = (),
        redo: bool = False,
        root: PathLike | None = None,
    ) -> ArchiveUpdate:
        """Diarize the inputs that are new or changed, or with `redo` all, and bring the folder's files up to date."""
        counts = (speakers, min_speakers, max_speakers)
        count = None if counts == (None,) * 3 else SpeakerCount.of(*counts)
        check_channels(channels or "auto")
        for name in formats:
            output_format(name)
        check_output_folder(self.folder)
        recordings = expand(inputs, root, utterances=False)
        if transcript is not None and (len(recordings) > 1 or transcripts):
            raise UsageError("A transcript belongs to one recording: give that one alone, or use --transcripts.")
        check_output(self.folder / outputs.SPEAKERS_FILE, files_read(inputs, recordings))
        script = None if transcript is None else Script.of(transcript)
        voices = self._naming_library(library)
        detector = load_detector(segmentation, self.embedder)
        wishes = _Wishes(detector.identity, count, channels, formats, redo, len(recordings) == 1)
        self.create()
        with self._running():
            if isinstance(transcript, str | os.PathLike) and self._is_output(Path(transcript)):
                raise UsageError(f"{transcript} is one of the inputs and one of the results: give the original.")
            arrivals, skipped = changes.examine(self._store, recordings)
            scripts = {arrival.name: script for arrival in arrivals} if script else {}
            if transcripts:
                scripts = read_paired(arrivals, Path(transcripts), self._is_output, skipped)
            update = ArchiveUpdate(skipped=skipped)
            self._diarize(self._pending(arrivals, wishes, scripts, update), detector, scripts, update)
            update.left.extend(self._end_run(voices))
        in_order = {each.name: update.stems[each.name] for each in arrivals if each.name in update.stems}
        return replace(update, stems=in_order)

    def _is_output(self, file: Path) -> bool:
        with self._store.transaction() as tables:
            return file.parent.samefile(self.folder) and outputs.is_ours(tables, file)

    def _pending(
        self, arrivals: Sequence[Arrival], wishes: _Wishes, scripts: Mapping[str, Script], update: ArchiveUpdate
    ) -> list[tuple[Arrival, RecordingRow]]:
        """Those to be diarized. The others get their new formats and transcripts at once."""
        pending = []
        with self._changing() as tables:
            known = changes.recognise(tables, [arrival.origin for arrival in arrivals])
            for arrival, old in zip(arrivals, known, strict=True):
                row = wishes.row(arrival, old, script := scripts.get(arrival.name))
                if wishes.redo or not old or (old.origin.sha256, old.method) != (row.origin.sha256, row.method):
                    pending.append((arrival, row))
                    continue
                if row != old:
                    tables.save_recordings([row])
                if script:
                    attach_transcript(tables, row.id, script.cues)
                update.stems[arrival.name] = row.stem
        return pending

    def _diarize(
        self,
        pending: Sequence[tuple[Arrival, RecordingRow]],
        detector: Detector,
        scripts: Mapping[str, Script],
        update: ArchiveUpdate,
    ) -> None:
        unlinked_seconds = 0.0
        for (arrival, row), result in zip(pending, analysed(pending, self.embedder, detector), strict=True):
            if isinstance(result, str):
                update.skipped[arrival.name] = result
                continue
            start = row.origin.segment.start
            row = replace(row, seconds=start + result.seconds, detector_name=result.detector)
            with self._changing() as tables:
                tables.remember(ModelRecord.of(self.embedder))
                row = put(tables, arrival, row, list(Speech.of_speakers(result, start)))
                if script := scripts.get(arrival.name):
                    attach_transcript(tables, row.id, script.cues)
            update.stems[arrival.name] = row.stem
            update.diarized.append(arrival.name)
            if (unlinked_seconds := unlinked_seconds + result.seconds) > _LINKED_EVERY_SECONDS:
                self._link()
                outputs.write_files(self._store)
                unlinked_seconds = 0
