"""An audit as one HTML file that needs nothing else: no script, no link, and the sound inside it."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from html import escape

import numpy as np
import soundfile

from samevoice.corpus.duplicates import read_start
from samevoice.corpus.findings import Examples, Finding, Kind
from samevoice.formats.inputs import Recording
from samevoice.support.arrays import SAMPLE_RATE
from samevoice.support.errors import AudioError
from samevoice.support.parallel import core_count, ordered_map
from samevoice.support.progress import progress
from samevoice.support.storage import PathLike, replacing
from samevoice.support.terminal import printable

MOST_FINDINGS = 2000  # about 300 MB, which a browser still opens
_MOST_SECONDS = 10  # of each clip

# A heading, and the captions of the three fields of `Examples`.
_WORDS: dict[Kind, tuple[str, str, str, str]] = {
    "mislabelled": ("A clip of {id} sounds like {other}", "The clip", "{other}", "{id}"),
    "same-person": ("{id} and {other} sound like one person", "{id}", "{other}", ""),
    "several-people": ("{id} sounds like several people", "One voice", "Another voice", ""),
    "duplicate": ("A recording of {id} is there twice", "The copy", "The other copy", ""),
    "leak": ("{id} sounds like {other} of the other corpus", "{id}", "{other}, in the other corpus", ""),
}
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; media-src data:; style-src 'unsafe-inline'">
<title>Corpus audit</title>
<style>
:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
article { border-top: 1px solid #8886; padding: .5rem 0 1rem; content-visibility: auto }
article > div { display: grid; grid-template-columns: repeat(auto-fill, minmax(19rem, 1fr)); gap: 0 2rem }
h2 { font-size: 1.1rem } h3 { font-size: 1rem; margin: 0 } small, figcaption { font: .85rem system-ui; opacity: .75 }
figure { margin: .5rem 0 } audio { width: 100% }
</style>
<h1>Corpus audit</h1>
"""


def write_report(
    path: PathLike, findings: Sequence[Finding], evidence: Sequence[Examples], clips: int, speakers: int
) -> None:
    counts = ", ".join(f"{count} {kind}" for kind, count in Counter(each.kind for each in findings).most_common())
    shown = list(zip(findings, evidence, strict=True))[:MOST_FINDINGS]
    limit = f" The {len(shown)} surest are here." if len(shown) < len(findings) else ""
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(f"{_HEAD}<p>{clips} clips under {speakers} ids. Findings: {counts or 'none'}.{limit}</p>\n")
        file.write("<p>They are a model's guesses, the surest first. Listen before you change anything.</p>\n")
        with progress("Writing the report", len(shown)) as advance:
            for article in ordered_map(lambda each: _article(*each), shown, core_count()):
                file.write(article)
                advance(1)


def _article(finding: Finding, evidence: Examples) -> str:
    names = {"id": finding.speaker_id or "A voice without an id", "other": finding.other or "someone else"}
    heading, *captions = (_text(words.format(**names)) for words in _WORDS[finding.kind])
    sections = (
        f"<section><h3>{caption}</h3>{''.join(map(_figure, recordings))}</section>"
        for caption, recordings in zip(captions, evidence, strict=True)
        if recordings
    )
    title = f"<h2>{heading} <small>{finding.kind}, {finding.score:.2f}</small></h2>"
    return f"<article>{title}<div>{''.join(sections)}</div></article>\n"


def _figure(recording: Recording) -> str:
    try:
        samples = read_start(recording.audio, _MOST_SECONDS)
    except AudioError as error:
        player = f"<p>It cannot be played: {_text(str(error))}.</p>"
    else:
        soundfile.write(sound := io.BytesIO(), np.nan_to_num(samples).clip(-1, 1), SAMPLE_RATE, format="MP3")
        source = f"data:audio/mpeg;base64,{base64.b64encode(sound.getvalue()).decode()}"
        player = f'<audio controls preload="none" src="{source}"></audio>'
    return f"<figure>{player}<figcaption>{_text(recording.name)}</figcaption></figure>"


def _text(text: str) -> str:
    return escape(printable(text))
