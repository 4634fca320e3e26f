"""The training tables of docs/figures.md.

usage: python -m benchmarks.training speed | tembr | scores MODEL... | runs NAME...
"""

import argparse
import statistics
import tempfile
import time
from contextlib import contextmanager
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import scipy.signal
import torch
from huggingface_hub import snapshot_download
from msgspec.structs import replace

import samevoice
from benchmarks.harness import SHARED, campplus, machine, print_table
from samevoice import training
from samevoice.audio.samples import read_audio
from samevoice.augment import read_corpus
from samevoice.augment.decoded import DecodedFiles
from samevoice.formats.trial_lists import read_trials
from samevoice.metrics.retrieval import retrieval_scores
from samevoice.metrics.verification import eer
from samevoice.nets import build
from samevoice.nets.front_end import front_end
from samevoice.ranking import AUTO, COSINE, rank
from samevoice.support.arrays import SAMPLE_RATE
from samevoice.support.progress import displayed
from samevoice.training.batches import CropDataset
from samevoice.training.hardware import Hardware
from samevoice.training.options import RunSettings
from samevoice.training.start import starting_model
from samevoice.training.takes import Takes

DATA = SHARED / "data"
WARM_STEPS = 3
UNSEEN_SPEAKERS = 26
UNSEEN_SAMPLES = 3 * SAMPLE_RATE
TRIAL_SETS = ["clean", "real/world", "real/studio", "real/chamber", "wild"]


def aliased(samples, rng):
    """A converter without a filter, at 2.7 to 8 kHz."""
    hold = rng.integers(2, 7)
    return np.repeat(samples[::hold], hold)[: len(samples)]


def fluttering(samples, rng):
    """A worn tape, whose speed wavers by up to a tenth."""
    ticks, turn = np.arange(len(samples)), 2 * np.pi * rng.uniform(4, 20) / SAMPLE_RATE
    return np.interp(ticks + rng.uniform(0.03, 0.1) / turn * np.sin(turn * ticks), ticks, samples)


def phasey(samples, rng):
    """A poor vocoder, which keeps each frame's spectrum and garbles its phases."""
    spectrum = scipy.signal.stft(samples, nperseg=rng.choice([256, 512, 1024]))[2]
    return scipy.signal.istft(spectrum * np.exp(1j * rng.normal(0, rng.uniform(0.5, 2), spectrum.shape)))[1]


UNSEEN = [aliased, fluttering, phasey]
"""No recipe trains on these."""
SCORE_COLUMNS = [
    *(f"`{name}` EER" for name in TRIAL_SETS),
    "`wild` P@10",
    "with `auto`",
    *(f"{distort.__name__} P@10" for distort in UNSEEN),
]


def precision(vectors, corpus, ranking):
    return f"{retrieval_scores(rank(vectors, 10, ranking).neighbours, corpus.speakers).precision:.3f}"


def scores(model, device="cpu", jobs=None):
    """The SCORE_COLUMNS."""
    embedder = samevoice.load(model, device=device, jobs=jobs)
    for name in TRIAL_SETS:
        corpus, trials = read_corpus(DATA / name / "labels.csv"), read_trials(DATA / name / "trials.txt")
        vectors = embedder.embed(corpus.paths).vectors
        by_path = dict(zip(corpus.paths, vectors, strict=True))
        cosines = [by_path[str(DATA / name / a)] @ by_path[str(DATA / name / b)] for a, b, _ in trials]
        yield f"{eer(cosines, [trial.target for trial in trials]):.2%}"
    yield from (precision(vectors, corpus, ranking) for ranking in (COSINE, AUTO))
    corpus, rng = read_corpus(DATA / "clean" / "labels.csv"), np.random.default_rng(0)
    corpus = corpus.subset(corpus.speakers < UNSEEN_SPEAKERS)
    clips = [read_audio(path)[:UNSEEN_SAMPLES] for path in corpus.paths]
    for distort in UNSEEN:
        vectors = embedder.embed_samples([distort(clip, rng).astype(np.float32) for clip in clips])
        yield precision(vectors, corpus, COSINE)


def runs(names, folder, **options):
    """A row for each named run, in order. `teacher` must come before the students."""
    distill, data, fit = training.read_recipe("distill"), DATA / "train", DATA / "real" / "fit" / "labels.csv"
    dynamic = replace(distill, teaching=replace(distill.teaching, dynamic=True))
    calls = {
        "robust": lambda: (training.train, [data, fit], {"model": campplus(), "recipe": "robust"}),
        "finetune": lambda: (training.train, fit, {"model": campplus()}),
        "adapt": lambda: (training.adapt, DATA / "wild" / "files.csv", {"model": campplus()}),
        "teacher": lambda: (training.train, data, {}),
        "alone": lambda: (training.train, data, {"recipe": distill}),
        "fixed": lambda: (training.distill, data, {"teacher": folder / "teacher"}),
        "dynamic": lambda: (training.distill, data, {"teacher": folder / "teacher", "recipe": dynamic}),
    }
    for name in names:
        run, source, choices = calls[name]()
        report = run(source, folder / name, augment=DATA / "augment", **choices, **options)
        yield [name, report.crops, f"{report.minutes:.1f}", *scores(folder / name, options["device"], options["jobs"])]


def short_tembr(folder, **options):
    """`tembr` on all layers of a bare backbone, checked only at the end."""
    backbone = snapshot_download("facebook/wav2vec2-base-960h", allow_patterns=["config.json", "model.safetensors"])
    recipe = replace(training.read_recipe("tembr"), checks=1)
    report = training.train(DATA / "train", folder, model=backbone, recipe=recipe, augment=DATA / "augment", **options)
    descended = next(point.scores for point in report.history if point.scores)
    return report.crops, f"{report.minutes:.1f}", report.before, descended, report.after


def plain_loop(model, architecture, recipe, steps):
    """The times at which steps end: the same network and crops, in float32 with PyTorch's defaults."""
    start = starting_model(model, architecture, recipe, RunSettings())
    corpus, stage = read_corpus(DATA / "train"), recipe.stages[0]
    network = build(start.network.family, start.network.sizes, start.tensors).train(not stage.frozen_statistics)
    features, classifier = front_end(start.front_end), torch.nn.Linear(start.dimensions, len(corpus.names))
    optimiser = torch.optim.AdamW([*network.parameters(), *classifier.parameters()], 1e-4)
    options, host = RunSettings(augment=DATA / "augment"), Hardware(torch.device("cpu"), False, jobs=1)
    crops = CropDataset(corpus, DecodedFiles(), Takes.of(corpus, recipe), recipe, options, host)
    crops.read_ahead(60)
    for batch in islice(crops.batches(0, stage.chunk_seconds), steps):
        logits = classifier(network(features(batch.samples)[0]))
        torch.nn.functional.cross_entropy(logits, batch.classes % len(corpus.names)).backward()
        optimiser.step()
        optimiser.zero_grad()
        yield time.perf_counter()


def trainer_loop(model, architecture, recipe, steps):
    ends = []

    @contextmanager
    def display(title, total):
        yield lambda amount: title == "Training" and ends.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as folder, displayed(display):
        choices = {"model": model, "architecture": architecture, "recipe": recipe, "augment": DATA / "augment"}
        training.train(DATA / "train", folder, steps=steps, **choices)
    return ends


def speed(steps):
    """Every plain loop comes first, since the trainer changes how the process allocates memory."""
    cases = {
        "`scratch`, ECAPA 256": (None, "ecapa-student", "scratch"),
        "`scratch`, ECAPA 512": (None, "ecapa-teacher", "scratch"),
        "`robust`, CAM++": (campplus(), None, "robust"),
    }

    def crops_a_minute(loop, model, architecture, name):
        recipe = replace(training.read_recipe(name), held_out=0)
        ends = list(loop(model, architecture, recipe, WARM_STEPS + steps))[WARM_STEPS - 1 :]
        return 60 * recipe.batch / statistics.median(later - earlier for earlier, later in pairwise(ends))

    plain = [crops_a_minute(plain_loop, *case) for case in cases.values()]
    for (name, case), theirs in zip(cases.items(), plain, strict=True):
        ours = crops_a_minute(trainer_loop, *case)
        yield [name, f"{theirs:.0f}", f"{ours:.0f}", f"{ours / theirs:.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["speed", "tembr", "scores", "runs"])
    parser.add_argument("names", nargs="*", help="models, or of: robust finetune adapt teacher alone fixed dynamic")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--folder", type=Path, default=Path("build/training"))
    asked = parser.parse_args()
    print(machine())
    if asked.table == "speed":
        print_table(["Crops a minute", "Plain float32 loop", "Trainer", "Ratio"], speed(asked.steps or 8))
    elif asked.table == "tembr":
        options = {"steps": asked.steps or 26, "device": asked.device, "jobs": asked.jobs}
        row = short_tembr(asked.folder / "tembr", **options)
        print_table(["Crops", "Minutes", "Held out, before", "After gradient descent", "After refitting"], [row])
    elif asked.table == "scores":
        rows = (
            [name, *scores(campplus() if name == "campplus" else name, asked.device, asked.jobs)]
            for name in asked.names
        )
        print_table(["Model", *SCORE_COLUMNS], rows)
    else:
        options = {name: getattr(asked, name) for name in ("minutes", "steps", "device", "jobs")}
        rows = runs(asked.names, asked.folder, **options)
        print_table(["Run", "Crops", "Minutes", *SCORE_COLUMNS], rows)


if __name__ == "__main__":
    main()
