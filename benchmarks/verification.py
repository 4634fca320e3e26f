"""The figures of docs/verification.md and docs/library.md: python -m benchmarks.verification [PART...]"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import samevoice
from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.audio.samples import read_audio
from samevoice.formats.tables import read_table
from samevoice.formats.trial_lists import read_trials
from samevoice.metrics.verification import eer
from samevoice.scoring import Clips, Quality
from samevoice.speakers.library_tables import LibraryTables
from samevoice.speakers.model_record import ModelRecord
from samevoice.speakers.store import VoiceStore
from samevoice.support.arrays import unit
from samevoice.support.progress import log
from samevoice.voices import Library, evaluate_verification, measure_speech, verify, verify_trials

DATA = SHARED / "data"
SPLITS = 10


def labelled(name, embedder):
    """A set's usable clips: paths, vectors, measures and speakers."""
    heard = embedder.embed_speech(DATA / name / "labels.csv", cache=True)
    measures = np.asarray(heard.quality)
    speakers = read_table(DATA / name / "labels.csv", ["filepath", "speaker_id"])["speaker_id"]
    return [np.asarray(column)[heard.usable] for column in (heard.paths, heard.vectors, measures, speakers)]


def trials(models, folder):
    rows = []
    for model, embedder in models.items():
        for name in ("clean", "wild"):
            listed, scores = DATA / name / "trials.txt", folder / "scores.txt"
            verify_trials(listed, embedder, output=scores, false_accept=0.001)
            strict = evaluate_verification(scores, listed)
            skipped = verify_trials(listed, embedder, output=scores).skipped
            errors = evaluate_verification(scores, listed)
            vectors = dict(zip(*labelled(name, embedder)[:2], strict=True))
            scored = [trial for trial in read_trials(listed) if trial.a in vectors and trial.b in vectors]
            cosine = eer([vectors[a] @ vectors[b] for a, b, _ in scored], [trial.target for trial in scored])
            rates = (cosine, errors.eer, errors.false_accepts, errors.misses, strict.false_accepts)
            costs = f"{errors.min_dcf:.3f}", f"{errors.cllr:.3f}"
            rows.append([f"`{model}`", f"`{name}`", *(f"{rate:.2%}" for rate in rates), *costs, len(skipped)])
    header = "Model, Set, EER of cosine, EER, False accepts, Misses, False accepts at 0.001, minDCF, Cllr, No speech"
    print_table(header.split(", "), rows)


def naming(models, folder):
    """A share of the speakers is enrolled from three random clips each. All other clips are looked up."""
    rows = []
    for model, embedder in models.items():
        for name, share in (("clean", 0.1), ("clean", 0.5), ("clean", 0.8), ("wild", 0.5)):
            _, vectors, measures, speakers = labelled(name, embedder)
            rates = []
            for split in range(SPLITS):
                rng, people = np.random.default_rng(split), np.unique(speakers)
                library = Library(folder / f"{model}-{name}-{share}-{split}.sqlite", embedder)
                known, asked = rng.permutation(people)[: int(share * len(people))], np.ones(len(speakers), bool)
                for person in known:
                    clips = rng.permutation(np.flatnonzero(speakers == person))[:3]
                    library.enroll_vectors(str(person), vectors[clips], measures[clips])
                    asked[clips] = False
                names = np.array([match.name or "" for match in library.identify_vectors(vectors, measures)])
                enrolled = np.isin(speakers, known)
                rates.append([np.mean((names == speakers)[enrolled & asked]), np.mean(names[~enrolled] != "")])
            cells = [f"{np.mean(rate):.1%} ({min(rate):.1%} to {max(rate):.1%})" for rate in zip(*rates, strict=True)]
            rows.append([f"`{model}`", f"`{name}`", len(known), *cells])
    print_table(["Model", "Set", "Names enrolled", "Named rightly", "Strangers given a name"], rows)


def sounds(models, folder):
    rows = []
    for kind in ("noise", "music"):
        recordings = map(read_audio, sorted((DATA / "augment" / kind).iterdir()))
        pieces = [piece for sound in recordings for piece in np.array_split(sound, max(1, len(sound) // 80_000))]
        rows.append([kind, len(pieces), sum(not measure_speech(piece).has_speech for piece in pieces)])
    print_table(["Sound", "Pieces of 5 s", "No speech"], rows)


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
    parts = {part.__name__: part for part in (trials, naming, sounds, speed)}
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
