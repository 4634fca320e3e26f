"""Are two recordings of one person? For one pair, or for a list of trials."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samevoice.audio.samples import Audio
from samevoice.embedding import EmbedderChoice, Embeddings, as_embedder
from samevoice.formats.inputs import Inputs, Recording, expand, files_read, locate
from samevoice.formats.manifests import audio_by_id
from samevoice.formats.trial_lists import ScoredTrial, read_trials, write_scores
from samevoice.scoring import DEFAULT_FALSE_ACCEPT, Clips, Rule, Verdict, compare, verdicts
from samevoice.speakers.scorers import cohort_clips, scorer_for, warn_if_undecided
from samevoice.support.errors import AudioError, UsageError
from samevoice.support.storage import PathLike, check_output

_TRIALS_AT_ONCE = 4096


@dataclass(frozen=True)
class TrialScores:
    trials: list[ScoredTrial]
    """In the list's order. Where the scorer cannot decide, the score is the cosine."""
    skipped: dict[str, str]
    """The cause, by name, for each recording that could not be used."""


def verify(
    a: Audio | Recording,
    b: Audio | Recording,
    model: EmbedderChoice = None,
    *,
    false_accept: float = DEFAULT_FALSE_ACCEPT,
    threshold: float | None = None,
    cohort: Inputs | Embeddings | None = None,
    whole: bool = False,
) -> Verdict:
    """Raises AudioError if either recording is unusable or holds no speech. Nothing is cached.

    `cohort` is recordings of other people, made as these were, from which to learn what strangers score.
    """
    rule = Rule(false_accept, threshold)
    recordings = [_one_recording(a, "the first recording"), _one_recording(b, "the second recording")]
    embedder = as_embedder(model)
    embedded = embedder.embed_speech(recordings, cache=False, whole=whole)
    embedded.require_usable()
    scorer = scorer_for(embedder)
    if cohort is not None:
        scorer = scorer.adapted(cohort_clips(embedder, cohort, whole=whole))
    warn_if_undecided(embedder, scorer, rule)
    prints = scorer.voiceprints(embedded.clips)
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
    cohort: Inputs | None = None,
    cache: bool = True,
    whole: bool = False,
) -> TrialScores:
    """Score a trial list, embedding each file once. Names are looked up in `scp`, or in a wav.scp beside the list.

    What strangers score is learnt from the list's own recordings and pairs, and never from its labels.
    """
    rule = Rule(false_accept, threshold)
    pairs = read_trials(trials)
    rows: dict[str, int] = {}
    sides = np.array([[rows.setdefault(name, len(rows)) for name in (pair.a, pair.b)] for pair in pairs])
    if scp is None and (beside := Path(trials).with_name("wav.scp")).is_file():
        scp = beside
    listed = audio_by_id(scp, root) if scp else {}
    recordings = [Recording(name, listed.get(name) or locate(name, root or Path(trials).parent)) for name in rows]
    others = [] if cohort is None else expand(cohort, root)
    if output:
        check_output(output, [*files_read([trials, scp or trials], recordings), *files_read(cohort or [], others)])
    embedder = as_embedder(model)
    embedded = embedder.embed_speech(recordings, cache=cache, whole=whole)
    if not embedded.usable.any():
        raise AudioError(
            f"No recording of {trials} can be used; {recordings[0].audio!s}: {embedded.problems[0]}. "
            "Give --root if its paths start in another folder, or --scp if it names utterances."
        )
    usable = np.flatnonzero(embedded.usable[sides].all(axis=1))
    first, second = (np.cumsum(embedded.usable) - 1)[sides[usable]].T
    clips = embedded.clips[embedded.usable]
    collection = Clips.join([clips, cohort_clips(embedder, others, cache=cache, whole=whole)]) if others else clips
    scorer = scorer_for(embedder).adapted(collection, pairs=(first, second))
    warn_if_undecided(embedder, scorer, rule)
    prints = scorer.voiceprints(clips)
    scored = [ScoredTrial(pair.a, pair.b, np.nan, False) for pair in pairs]
    for start in range(0, len(usable), _TRIALS_AT_ONCE):
        block = slice(start, start + _TRIALS_AT_ONCE)
        found = compare(scorer, prints[first[block]], prints[second[block]], rule)
        for place, figure, same in zip(usable[block].tolist(), found.figures.tolist(), found.decisions(), strict=True):
            scored[place] = ScoredTrial(pairs[place].a, pairs[place].b, figure, same)
    if output:
        write_scores(output, scored)
    return TrialScores(scored, embedded.skipped)


def _one_recording(audio: Audio | Recording, unnamed: str) -> Recording:
    if isinstance(audio, Recording):
        return audio
    recording, *others = expand(audio)
    if others:
        raise UsageError(f"{audio!s} names several recordings, and verify compares one with one. Try `enroll`.")
    return Recording(unnamed, recording.audio) if isinstance(recording.audio, bytes | tuple) else recording
