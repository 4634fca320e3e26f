"""Verification and naming: python -m benchmarks.verification [PART...]"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

import samevoice
from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.audio.samples import read_audio
from samevoice.formats.tables import read_table
from samevoice.formats.trial_lists import read_trials
from samevoice.metrics.verification import eer
from samevoice.scoring import Clips, Quality, Rule, compare
from samevoice.speakers.library_tables import LibraryTables
from samevoice.speakers.model_record import ModelRecord
from samevoice.speakers.scorers import scorer_for
from samevoice.speakers.store import VoiceStore
from samevoice.support.arrays import unit
from samevoice.support.progress import log
from samevoice.voices import Library, evaluate_verification, verify, verify_trials

DATA = SHARED / "data"
SETS = ("real/world", "real/studio", "real/chamber", "clean", "wild")
DRAWS = 40
ENROLLED_CLIPS = 3


def labelled(name, embedder, whole=False):
    """A set's paths, clips and speakers, and which of them are usable."""
    embedded = embedder.embed_speech(DATA / name / "labels.csv", whole=whole)
    speakers = read_table(DATA / name / "labels.csv", ["filepath", "speaker_id"])["speaker_id"]
    return embedded.paths, embedded.clips, np.array(speakers), embedded.usable


def trials(models, folder):
    """Each list through `verify_trials`, and each of its pairs as `verify` decides a pair alone."""
    rows = []
    for (model, embedder), name in product(models.items(), SETS):
        listed, scores = DATA / name / "trials.txt", folder / "scores.txt"
        skipped = verify_trials(listed, embedder, output=scores).skipped
        errors = evaluate_verification(scores, listed)

        paths, clips, _, usable = labelled(name, embedder)
        places = {path: row for row, path in enumerate(paths) if usable[row]}
        kept = [(places[a], places[b], target) for a, b, target in read_trials(listed) if a in places and b in places]
        first, second, targets = np.array(kept).T
        scorer = scorer_for(embedder)
        prints = scorer.voiceprints(clips)
        alone = compare(scorer, prints[first], prints[second], Rule())
        same = np.array(alone.decisions())

        rates = [eer(alone.cosines, targets), errors.eer, errors.false_accepts, errors.misses]
        costs = f"{errors.cllr:.3f} ({errors.min_cllr:.3f})"
        pairs = [f"{rate:.2%}" for rate in (same[targets == 0].mean(), 1 - same[targets == 1].mean())]
        rows.append([f"`{model}`", f"`{name}`", *(f"{rate:.2%}" for rate in rates), costs, *pairs, len(skipped)])
    header = ["Model", "Set", "EER of cosine", "EER", "False accepts", "Misses", "Cllr (minimum)"]
    print_table([*header, "Alone: false accepts", "Alone: misses", "No speech"], rows)


def naming(models, folder, whole=False):
    """Half of the speakers with six clips or more are enrolled from three. All other clips are looked up."""
    rows = []
    for (model, embedder), name in product(models.items(), SETS):
        _, clips, speakers, usable = labelled(name, embedder, whole)
        clips, speakers = clips[usable], speakers[usable]
        people, counts = np.unique(speakers, return_counts=True)
        people, rates = people[counts >= 2 * ENROLLED_CLIPS], []
        for draw in range(DRAWS):
            rng, library = np.random.default_rng(draw), Library(folder / "voices.sqlite", embedder)
            known, asked = rng.permutation(people)[: len(people) // 2], np.ones(len(speakers), bool)
            for person in known:
                own = rng.permutation(np.flatnonzero(speakers == person))[:ENROLLED_CLIPS]
                library.enroll_vectors(str(person), clips.vectors[own], clips.quality[own])
                asked[own] = False
            names = np.array([match.name or "" for match in library.identify_vectors(clips.vectors, clips.quality)])
            enrolled = np.isin(speakers, known)
            rates.append([np.mean((names == speakers)[enrolled & asked]), np.mean(names[~enrolled] != "")])
            library.path.unlink()
        cells = [f"{np.mean(rate):.1%} ({min(rate):.1%} to {max(rate):.1%})" for rate in zip(*rates, strict=True)]
        rows.append([f"`{model}`", f"`{name}`", len(known), *cells])
    print_table(["Model", "Set", "Names enrolled", "Named rightly", "Strangers given a name"], rows)


def migrated(models, folder):
    """The same with whole clips, which is what a library of format 1 holds and is asked with."""
    naming(models, folder, whole=True)


def milliseconds(work, repeats=100):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - started))
    return f"{np.median(times):.1f} ({np.quantile(times, 0.95):.1f})"


def speed(models, folder):
    """Libraries of random vectors, since a look-up's time does not depend on what they hold."""
    embedder, rng = models["campplus"], np.random.default_rng(0)
    clip = DATA / "clean" / "audio" / "00000.opus"
    heard = embedder.embed_speech(clip, cache=False)
    measures = np.asarray(heard.quality)

    def row(clips, names):
        library = Library(folder / f"{clips}-{names}.sqlite", embedder)
        with VoiceStore(library.path, LibraryTables).transaction(create=True) as tables:
            tables.remember(ModelRecord.of(embedder))
            for number in range(names):
                vectors = unit(rng.standard_normal((clips // names, embedder.dimensions), np.float32))
                own = Clips(vectors, Quality.of(measures.repeat(len(vectors), 0)))
                tables.add_clips(own, whole=False, person=tables.person_for(f"person {number}"))
        Library(library.path, embedder).identify_vectors(heard.vectors, measures)  # fits it, as enrolment would

        def look_up():
            library.identify_vectors(heard.vectors, measures)

        def enrol():
            library.enroll_vectors(f"new {rng.random()}", rng.standard_normal(embedder.dimensions), measures)

        first, later = milliseconds(look_up, 1).split()[0], milliseconds(look_up)
        command = run([*SAMEVOICE, "identify", clip, "--library", library.path])
        changed = milliseconds(lambda: (enrol(), look_up()), 10)
        return [f"{clips:,}", f"{names:,}", later, first, changed, f"{command.seconds:.1f} s, {command.peak_gb:.2f} GB"]

    header = ["Clips", "Names", "Look-up", "First look-up", "Enrolment and next look-up", "`identify`, whole command"]
    print_table(header, [row(*size) for size in ((10_000, 1_000), (100_000, 10_000), (100_000, 100_000))])
    pair = [(read_audio(clip)[start : start + 48_000], 16_000) for start in (0, 1)]
    print("verify on two clips of 3 s, ms:", milliseconds(lambda: verify(*pair, embedder), 30))
    print("of which embedding, ms:", milliseconds(lambda: embedder.embed(pair, cache=False), 30))


def main():
    parts = {part.__name__: part for part in (trials, naming, migrated, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--model", action="append", choices=["campplus", "builtin"])
    parser.add_argument("--precision", default="auto", choices=["auto", "exact"])
    arguments = parser.parse_args()
    log.setLevel("ERROR")
    names = arguments.model or ["campplus", "builtin"]
    models = {
        name: samevoice.load(campplus() if name == "campplus" else name, precision=arguments.precision)
        for name in names
    }
    print(machine())
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](models, Path(folder))


if __name__ == "__main__":
    main()
