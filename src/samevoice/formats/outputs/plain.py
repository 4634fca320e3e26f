"""Plain text: paragraphs to paste into an article, and Audacity's labels."""

from collections.abc import Iterable

from samevoice.formats.times import clock
from samevoice.formats.transcripts import Cue
from samevoice.formats.transcripts.words import spaced
from samevoice.support.terminal import printable

_PAUSE_SECONDS = 5.0  # a pause after which one speaker gets a new paragraph
_PARAGRAPH_CHARACTERS = 1000  # past this, so that a monologue has times to find a quotation by


def paragraphs(cues: Iterable[Cue]) -> str:
    """A paragraph for each stretch of one speaker, under their name and its times."""
    runs: list[list[Cue]] = []
    characters = 0
    for cue in cues:
        last = runs[-1][-1] if runs else None
        goes_on = last and last.speaker == cue.speaker and cue.start - last.end <= _PAUSE_SECONDS
        if not goes_on or characters > _PARAGRAPH_CHARACTERS:
            runs.append([])
            characters = 0
        runs[-1].append(cue)
        characters += len(cue.text)
    return "\n".join(map(_paragraph, runs))


def audacity_labels(cues: Iterable[Cue]) -> str:
    """A start, an end and a label, parted by tabs: manual.audacityteam.org/man/importing_and_exporting_labels.html"""
    return "".join(
        f"{cue.start:.6f}\t{cue.end:.6f}\t{': '.join(filter(None, [printable(cue.speaker or ''), one_line([cue])]))}\n"
        for cue in cues
    )


def one_line(cues: Iterable[Cue]) -> str:
    """What the cues say, without the line breaks of subtitles."""
    return spaced(line for cue in cues for line in cue.lines())


def _paragraph(run: list[Cue]) -> str:
    start, end = (clock(time).partition(".")[0] for time in (run[0].start, max(cue.end for cue in run)))
    heading = f"{printable(run[0].speaker or '')} [{start} - {end}]".lstrip()
    return "".join(f"{line}\n" for line in (heading, one_line(run)) if line)
