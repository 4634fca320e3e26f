"""`audit`, its result, and findings.csv."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Unpack

from scipy.cluster.hierarchy import DisjointSet

from samevoice.corpus.findings import Examples, Finding
from samevoice.corpus.labelled import LabelledSet, as_labelled
from samevoice.corpus.survey import Fault, Survey
from samevoice.embedding import EmbedderChoice
from samevoice.formats.inputs import Inputs
from samevoice.formats.tables import path_cell, text_cell, write_table
from samevoice.retrieval.collection import CollectionOptions, Reader, Source
from samevoice.support.errors import UsageError
from samevoice.support.storage import PathLike

_SCORE_SCALE = 0.15  # so far past its limit, a finding scores 0.73


@dataclass(frozen=True, eq=False)
class Audit:
    findings: list[Finding]
    """The surest first."""
    evidence: list[Examples]
    """For each finding."""
    clips: int
    speakers: int
    skipped: dict[str, str]
    """The cause, by path, for each input that could not be used."""

    def save(self, path: PathLike) -> None:
        """Write findings.csv."""

        def cells(each: Finding) -> list[str]:
            other = path_cell(each.other) if each.kind == "duplicate" else text_cell(each.other)
            return [each.kind, path_cell(each.filepath), text_cell(each.speaker_id), other, f"{each.score:.3f}"]

        write_table(path, [field.name for field in fields(Finding)], map(cells, self.findings))

    def save_report(self, path: PathLike) -> None:
        """Write one HTML file, with the sound in it."""
        from samevoice.corpus.report import write_report

        write_report(path, self.findings, self.evidence, self.clips, self.speakers)


def audit(
    labels: Inputs | LabelledSet,
    model: EmbedderChoice = None,
    *,
    against: Inputs | LabelledSet | None = None,
    vectors: Source | None = None,
    against_vectors: Source | None = None,
    jobs: int | None = None,
    **options: Unpack[CollectionOptions],
) -> Audit:
    """Find wrong labels, ids and duplicates in a corpus, and its voices that are also heard in `against`.

    `vectors` and `against_vectors` save embedding the recordings again.
    """
    if against is None and against_vectors is not None:
        raise UsageError("The other corpus's vectors need its list too: give --against.")
    reader = Reader(model, **options)
    corpus = as_labelled(labels, vectors, reader)
    other = None if against is None else as_labelled(against, against_vectors, reader, needs_speakers=False)
    survey = Survey(corpus, other, jobs)
    faults = list(_without_repeats(sorted(survey.faults(), key=lambda fault: -fault.excess), survey))
    speakers = len({each.speaker for each in corpus.recordings} - {None, ""})
    findings, evidence = [_finding(each, survey) for each in faults], [_evidence(each, survey) for each in faults]
    return Audit(findings, evidence, len(corpus.recordings), speakers, survey.skipped)


def _without_repeats(faults: Iterable[Fault], survey: Survey) -> Iterator[Fault]:
    """Three ids of one person are two findings, and so are three copies of a clip. An id leaks once."""
    linked = DisjointSet()
    for fault in faults:
        if fault.kind in ("same-person", "leak", "duplicate"):
            clips = fault.clips[0], fault.others[0]
            if fault.kind == "same-person" and not all(survey.recordings[clip].speaker for clip in clips):
                continue
            one, other = clips if fault.kind == "duplicate" else survey.ids[list(clips)].tolist()
            ends = (fault.kind, one), (fault.kind, None if fault.kind == "leak" else other)
            for end in ends:
                linked.add(end)
            if not linked.merge(*ends):
                continue
        yield fault


def _finding(fault: Fault, survey: Survey) -> Finding:
    clip, other = survey.recordings[fault.clips[0]], ""
    if fault.others and fault.kind != "several-people":
        match = survey.recordings[fault.others[0]]
        other = match.name if fault.kind == "duplicate" else match.speaker or match.name
    return Finding(fault.kind, clip.name, clip.speaker or "", other, 1 / (1 + math.exp(-fault.excess / _SCORE_SCALE)))


def _evidence(fault: Fault, survey: Survey) -> Examples:
    usual = survey.usual(fault.clips[0]) if fault.kind == "mislabelled" else []
    return Examples(*([survey.recordings[row] for row in rows] for rows in (fault.clips, fault.others, usual)))
