"""What leaving out pauses does to results, and what the speech check refuses.

usage: python -m benchmarks.speech pauses | check [FOLDER_OF_OTHER_SOUNDS ...]
"""

import sys
from itertools import islice
from pathlib import Path

import numpy as np

import samevoice
from benchmarks.harness import SHARED, campplus, print_table
from benchmarks.ranking import speakers_in
from samevoice.audio.samples import MIN_SECONDS, is_silent, read_audio
from samevoice.embedding.speech import measure_speech
from samevoice.formats.inputs import expand, media_files
from samevoice.formats.trial_lists import read_trials
from samevoice.metrics.retrieval import retrieval_scores
from samevoice.metrics.verification import eer
from samevoice.ranking import rank
from samevoice.support.arrays import SAMPLE_RATE
from samevoice.support.errors import AudioError

SETS = ("clean", "wild", "real/world", "real/studio", "real/chamber")
PIECE_SAMPLES = 5 * SAMPLE_RATE
PIECES_PER_FILE = 12


def results(folder, embeddings):
    vector_of = dict(zip(embeddings.paths, embeddings.vectors, strict=True))
    trials = read_trials(folder / "trials.txt")
    cosines = np.array([vector_of[trial.a] @ vector_of[trial.b] for trial in trials])
    targets = np.array([trial.target for trial in trials])
    scores = retrieval_scores(rank(embeddings.vectors, 10).neighbours, speakers_in(folder / "labels.csv"))
    shares = np.quantile(cosines[~targets], 0.99), scores.precision, scores.mean_average_precision
    return f"{eer(cosines, targets):.2%}", *(f"{share:.3f}" for share in shares)


def pauses():
    model = samevoice.load(campplus())
    rows = (
        (f"`{name}`", kind, *results(folder, model.embed(folder / "labels.csv", whole=kind == "`--whole`")))
        for name, folder in ((name, SHARED / "data" / name) for name in SETS)
        for kind in ("`--whole`", "default")
    )
    print_table(["Set", "Samples", "EER of cosine", "Cosine that 1% of strangers pass", "P@10", "mAP@10"], rows)


def pieces_of(folder):
    """The first minute of each file in pieces of 5 s, without those that are refused for being short or silent."""
    for path in media_files(folder):
        try:
            sound = read_audio(path)
        except AudioError:
            continue
        for piece in islice(np.array_split(sound, max(1, len(sound) // PIECE_SAMPLES)), PIECES_PER_FILE):
            if len(piece) >= MIN_SECONDS * SAMPLE_RATE and not is_silent(piece):
                yield piece


def refusals(name, clips):
    refused = [not measure_speech(clip).has_speech for clip in clips]
    return f"`{name}`", len(refused), f"{np.mean(refused):.1%}"


def check(*folders):
    listed = {name: expand(SHARED / "data" / name / "labels.csv") for name in SETS}
    rows = [refusals(name, (read_audio(each.audio) for each in recordings)) for name, recordings in listed.items()]
    rows += [refusals(Path(folder).name, pieces_of(folder)) for folder in folders]
    print_table(["Audio", "Clips", "Refused"], rows)


if __name__ == "__main__":
    {"pauses": pauses, "check": check}[sys.argv[1]](*sys.argv[2:])
