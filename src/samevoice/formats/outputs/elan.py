"""ELAN's annotation format, EAF 3.0, with a tier for each speaker."""

import mimetypes
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from samevoice.formats.outputs.plain import one_line
from samevoice.formats.transcripts import Cue
from samevoice.support.storage import PathLike
from samevoice.support.terminal import printable

_DOCUMENT = {
    "AUTHOR": "",
    "DATE": "1970-01-01T00:00:00Z",  # required; a fixed one lets the same result give the same file
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
_TIER_TYPE = "default-lt"


class MediaLink(NamedTuple):
    """A recording, and the folder of the file that links to it."""

    recording: PathLike
    folder: PathLike


class _Annotation(NamedTuple):
    start_ms: int
    end_ms: int
    cues: list[Cue]


def eaf(cues: Iterable[Cue], media: MediaLink | None = None) -> str:
    document = Element("ANNOTATION_DOCUMENT", _DOCUMENT)
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if media:
        SubElement(header, "MEDIA_DESCRIPTOR", _media_descriptor(media))
    tiers = _tiers(cues)
    annotations = [(speaker, annotation) for speaker, own in tiers.items() for annotation in own]
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(annotations))

    # Each annotation has two time slots of its own, so that moving one boundary moves no other.
    times = [time for _, annotation in annotations for time in (annotation.start_ms, annotation.end_ms)]
    slots = {place: f"ts{rank}" for rank, place in enumerate(sorted(range(len(times)), key=times.__getitem__), 1)}
    order = SubElement(document, "TIME_ORDER")
    for place, slot in slots.items():
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(times[place]))

    elements = {
        speaker: SubElement(document, "TIER", TIER_ID=speaker, PARTICIPANT=speaker, LINGUISTIC_TYPE_REF=_TIER_TYPE)
        for speaker in tiers
    }
    for number, (speaker, annotation) in enumerate(annotations):
        aligned = SubElement(
            SubElement(elements[speaker], "ANNOTATION"),
            "ALIGNABLE_ANNOTATION",
            ANNOTATION_ID=f"a{number + 1}",
            TIME_SLOT_REF1=slots[2 * number],
            TIME_SLOT_REF2=slots[2 * number + 1],
        )
        SubElement(aligned, "ANNOTATION_VALUE").text = one_line(annotation.cues)
    SubElement(
        document, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=_TIER_TYPE, TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false"
    )
    indent(document)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, encoding="unicode")}\n'


def _tiers(cues: Iterable[Cue]) -> dict[str, list[_Annotation]]:
    """In ELAN the annotations of one tier have some length, and do not overlap."""
    tiers = defaultdict[str, list[_Annotation]](list)
    for cue in sorted(cues, key=lambda cue: cue.start):
        tier = tiers[printable(cue.speaker or "default")]
        start, end = round(cue.start * 1000), round(cue.end * 1000)
        taken_until = tier[-1].end_ms if tier else 0
        if start < taken_until >= end:
            tier[-1].cues.append(cue)
        else:
            start = max(start, taken_until)
            tier.append(_Annotation(start, max(end, start + 1), [cue]))
    return tiers


def _media_descriptor(media: MediaLink) -> dict[str, str]:
    """ELAN tries the relative address when the absolute one fails, as after a move to another disk."""
    recording = Path(media.recording).absolute()
    url = printable(unquote(recording.as_uri()))  # ELAN's addresses are not percent-encoded
    descriptor = {"MEDIA_URL": url, "MIME_TYPE": mimetypes.guess_type(recording.name)[0] or "unknown"}
    with suppress(ValueError):  # Windows has no relative path to another drive
        relative = printable(Path(os.path.relpath(recording, media.folder)).as_posix())
        descriptor["RELATIVE_MEDIA_URL"] = relative if relative.startswith("../") else f"./{relative}"
    return descriptor
