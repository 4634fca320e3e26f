"""The tables of docs/training.md.

usage: python -m benchmarks.training speed | tembr LAYERS... | scores MODEL... | runs NAME...
"""

import argparse
import statistics
import tempfile
import time
from contextlib import contextmanager
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from msgspec.structs import replace

import samevoice
from benchmarks.conversations import clips_by_speaker
from benchmarks.harness import SHARED, campplus, machine, print_table
from samevoice import training
from samevoice.audio.samples import read_audio
from samevoice.augment import read_corpus
from samevoice.formats.tables import write_table
from samevoice.formats.trial_lists import read_trials
from samevoice.metrics.retrieval import retrieval_scores
from samevoice.metrics.verification import eer
from samevoice.models.families import Network
from samevoice.models.model import Model
from samevoice.models.resolve import resolve
from samevoice.nets import build, tensor_shapes
from samevoice.nets.front_end import front_end
from samevoice.ranking import AUTO, COSINE, rank
from samevoice.support.progress import displayed
from samevoice.training.batches import CropDataset
from samevoice.training.hardware import Hardware
from samevoice.training.options import RunSettings
from samevoice.training.start import starting_model
from samevoice.training.takes import Takes

DATA = SHARED / "data"
PACKET_SAMPLES = 320
WARM_STEPS = 3
SCORE_COLUMNS = [
    "`clean` EER", "`clean` P@10", "`wild` EER", "`wild` P@10", "with `auto`", "unseen EER", "unseen P@10"
]  # fmt: skip


def overdriven_with_dropouts(samples, rng):
    """What no recipe trains on: hard clipping at a tenth of the peak, and one packet of 20 ms in ten lost."""
    limit = 0.1 * np.abs(samples).max()
    arrives = np.repeat(rng.random(len(samples) // PACKET_SAMPLES + 1) > 0.1, PACKET_SAMPLES)
    return np.clip(samples, -limit, limit) * arrives[: len(samples)]


def scores(model, device):
    embedder = samevoice.load(model, device=device)

    def measure(name, rankings, distort=None):
        corpus, rng = read_corpus(DATA / name / "labels.csv"), np.random.default_rng(0)
        if distort:
            vectors = embedder.embed_samples([distort(read_audio(path), rng) for path in corpus.paths])
        else:
            vectors = embedder.embed(corpus.paths).vectors
        by_path = dict(zip(corpus.paths, vectors, strict=True))
        trials = read_trials(DATA / name / "trials.txt")
        cosines = [by_path[str(DATA / name / a)] @ by_path[str(DATA / name / b)] for a, b, _ in trials]
        precisions = [retrieval_scores(rank(vectors, 10, each).neighbours, corpus.speakers) for each in rankings]
        error_rate = eer(cosines, [trial.target for trial in trials])
        return [f"{error_rate:.1%}", *(f"{each.precision:.3f}" for each in precisions)]

    unseen = measure("clean", [COSINE], overdriven_with_dropouts)
    return [*measure("clean", [COSINE]), *measure("wild", [COSINE, AUTO]), *unseen]


def runs(names, folder, **options):
    """A row for each named run, in order. `teacher` must come before the students."""
    distill, data = training.read_recipe("distill"), DATA / "train"
    fixed = replace(distill, teaching=replace(distill.teaching, dynamic=False))
    calls = {
        "robust": lambda: (training.train, data, {"model": campplus(), "recipe": "robust"}),
        "adapt": lambda: (training.adapt, DATA / "wild" / "files.csv", {"model": campplus()}),
        "teacher": lambda: (training.train, data, {}),
        "alone": lambda: (training.train, data, {"recipe": distill}),
        "fixed": lambda: (training.distill, data, {"teacher": folder / "teacher", "recipe": fixed}),
        "dynamic": lambda: (training.distill, data, {"teacher": folder / "teacher"}),
    }
    for name in names:
        run, source, choices = calls[name]()
        report = run(source, folder / name, augment=DATA / "augment", **choices, **options)
        yield [name, report.crops, f"{report.minutes:.1f}", *scores(folder / name, options["device"])]


def wav2vec2(layers):
    """facebook/wav2vec2-base-960h with a new head, cut to its first transformer layers."""
    folder = snapshot_download("facebook/wav2vec2-base-960h", allow_patterns=["config.json", "model.safetensors"])
    [model] = resolve(folder, fresh_head=True)
    sizes = model.network.sizes | {"backbone": model.network.sizes["backbone"] | {"num_hidden_layers": layers}}
    tensors = {name: model.tensors[name] for name in tensor_shapes("wavlm", sizes)}
    return Model(model.source, Network("wavlm", sizes), model.front_end, tensors)


def short_tembr(layers, folder, **options):
    """The published stages and rates on a bare backbone, with short crops of few speakers, and few distortions."""
    tembr, listing = training.read_recipe("tembr"), folder / "readers.csv"
    readers = list(clips_by_speaker("train/train.csv", "ls").items())[:24]
    write_table(listing, ["speaker_id", "filepath"], [(name, clip) for name, clips in readers for clip in clips])
    recipe = replace(
        tembr,
        stages=tuple(replace(stage, chunk_seconds=1.0) for stage in tembr.stages),
        speed=replace(tembr.speed, chance=0),
        distortions=replace(tembr.distortions, spared=0.75),
        batch=16,
        held_out=0.25,
        checks=1,
    )
    report = training.train(
        listing, folder / "tembr", model=wav2vec2(layers), recipe=recipe, augment=DATA / "augment", **options
    )
    losses = np.array_split([point.losses["speaker"] for point in report.history], 8)
    eighths = ", ".join(f"{part.mean():.1f}" for part in losses)
    return layers, report.crops, eighths, report.before, report.after


def plain_loop(model, architecture, recipe, steps):
    """The times at which steps end: the same network and crops, in float32 with PyTorch's defaults."""
    start = starting_model(model, architecture, recipe, RunSettings())
    corpus, stage = read_corpus(DATA / "train"), recipe.stages[0]
    network = build(start.network.family, start.network.sizes, start.tensors).train(not stage.frozen_statistics)
    features, classifier = front_end(start.front_end), torch.nn.Linear(start.dimensions, len(corpus.names))
    optimiser = torch.optim.AdamW([*network.parameters(), *classifier.parameters()], 1e-4)
    crops = CropDataset(
        corpus, Takes.of(corpus, recipe), recipe, [DATA / "augment"], 0, Hardware(torch.device("cpu"), False, jobs=1)
    )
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
    parser.add_argument(
        "names", nargs="*", help="models, numbers of layers, or of: robust adapt teacher alone fixed dynamic"
    )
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
        options = {"steps": asked.steps or 130, "device": asked.device, "jobs": asked.jobs}
        rows = (short_tembr(int(layers), asked.folder, **options) for layers in asked.names)
        print_table(["Layers", "Crops", "Loss in each eighth", "Held out, before", "After"], rows)
    elif asked.table == "scores":
        rows = ([name, *scores(campplus() if name == "campplus" else name, asked.device)] for name in asked.names)
        print_table(["Model", *SCORE_COLUMNS], rows)
    else:
        options = {name: getattr(asked, name) for name in ("minutes", "steps", "device", "jobs")}
        rows = runs(asked.names, asked.folder, **options)
        print_table(["Run", "Crops", "Minutes", *SCORE_COLUMNS], rows)


if __name__ == "__main__":
    main()
