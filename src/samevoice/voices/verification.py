"""Are two recordings of one person? For one pair, or for a list of trials."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samevoice.audio.samples import Audio
from samevoice.embedding import EmbedderChoice, as_embedder
from samevoice.formats.inputs import Recording, expand, files_read, locate
from samevoice.formats.manifests import audio_by_id
from samevoice.formats.trial_lists import ScoredTrial, read_trials, write_scores
from samevoice.scoring import DEFAULT_FALSE_ACCEPT, Rule, Verdict, verdicts
from samevoice.speakers.scorers import scorer_for, warn_if_undecided
from samevoice.support.errors import AudioError, UsageError
from samevoice.support.storage import PathLike, check_output

_TRIALS_AT_ONCE = 4096


@dataclass(frozen=True)
class TrialScores:
    trials: list[ScoredTrial]
    """In the list's order. For a model without a calibration the score is the cosine."""
    skipped: dict[str, str]
    """The cause, by name, for each recording that could not be used."""


def verify(
    a: Audio,
    b: Audio,
    model: EmbedderChoice = None,
    *,
    false_accept: float = DEFAULT_FALSE_ACCEPT,
    threshold: float | None = None,
) -> Verdict:
    """Raises AudioError if either recording is unusable or holds no speech. Nothing is cached."""
    rule = Rule(false_accept, threshold)
    recordings = [_one_recording(a, "the first recording"), _one_recording(b, "the second recording")]
    embedder = as_embedder(model)
    heard = embedder.embed_speech(recordings, cache=False)
    heard.require_usable()
    scorer = scorer_for(embedder)
    warn_if_undecided(embedder, scorer, rule)
    prints = scorer.voiceprints(heard.clips)
    return verdicts(scorer, prints[:1], prints[1:], rule)[0]


def verify_trials(
    trials: PathLike,
    model: EmbedderChoice = None,
    *,
    output: PathLike | None = None,
    root: PathLike | None = None,
    scp: PathLike | None = None,
    false_accept: float = DEFAULT_FALSE_ACCEPT,
    threshold: float | None = None,
    cache: bool = True,
) -> TrialScores:
    """Score a trial list, embedding each file once. Names are looked up in `scp`, or in a wav.scp beside the list."""
    rule = Rule(false_accept, threshold)
    pairs = read_trials(trials)
    rows: dict[str, int] = {}
    sides = np.array([[rows.setdefault(name, len(rows)) for name in (pair.a, pair.b)] for pair in pairs])
    if scp is None and (beside := Path(trials).with_name("wav.scp")).is_file():
        scp = beside
    listed = audio_by_id(scp, root) if scp else {}
    recordings = [Recording(name, listed.get(name) or locate(name, root or Path(trials).parent)) for name in rows]
    if output:
        check_output(output, files_read([trials, scp or trials], recordings))
    embedder = as_embedder(model)
    scorer = scorer_for(embedder)
    warn_if_undecided(embedder, scorer, rule)
    heard = embedder.embed_speech(recordings, cache=cache)
    if not heard.usable.any():
        raise AudioError(
            f"No recording of {trials} can be used; {recordings[0].audio!s}: {heard.problems[0]}. "
            "Give --root if its paths start in another folder, or --scp if it names utterances."
        )
    prints = scorer.voiceprints(heard.clips)
    scored = [ScoredTrial(pair.a, pair.b, np.nan, False) for pair in pairs]
    usable = np.flatnonzero(heard.usable[sides].all(axis=1))
    for start in range(0, len(usable), _TRIALS_AT_ONCE):
        places = usable[start : start + _TRIALS_AT_ONCE]
        answers = verdicts(scorer, prints[sides[places, 0]], prints[sides[places, 1]], rule)
        for place, answer in zip(places.tolist(), answers, strict=True):
            score = answer.cosine if answer.score is None else answer.score
            scored[place] = ScoredTrial(pairs[place].a, pairs[place].b, score, answer.same)
    if output:
        write_scores(output, scored)
    return TrialScores(scored, heard.skipped)


def _one_recording(audio: Audio, unnamed: str) -> Recording:
    recording, *others = expand(audio)
    if others:
        raise UsageError(f"{audio!s} names several recordings, and verify compares one with one. Try `enroll`.")
    return Recording(unnamed, recording.audio) if isinstance(recording.audio, bytes | tuple) else recording
