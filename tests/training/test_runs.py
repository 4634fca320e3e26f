import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
import pytest

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.augment import Augmenter, Distortions, decoded, read_corpus
from samevoice.models.families import Network
from samevoice.models.resolve import resolve
from samevoice.models.wavlm import Backbone, wavlm_network
from samevoice.training import adapt, distill, read_recipe, train
from samevoice.training.recipe import Anchoring, Refit, SelfTraining, Speed
from samevoice.training.validation import score


def changed(name, stage=None, **fields):
    recipe = read_recipe(name)
    stages = tuple(msgspec.structs.replace(each, **stage or {}) for each in recipe.stages)
    return msgspec.structs.replace(recipe, stages=stages, **fields)


def tensors(folder):
    return resolve(folder)[0].tensors


def fell(report, term):
    losses = [point.losses[term] for point in report.history]
    return np.mean(losses[-len(losses) // 4 :]) < 0.8 * np.mean(losses[: len(losses) // 4])


def test_training_learns_and_keeps_its_best_model(trained):
    assert fell(trained, "speaker")
    assert (trained.speakers, len(trained.held_out)) == (2, 2)
    assert trained.after.errors == min(point.scores.errors for point in trained.history if point.scores)
    folder = Path(trained.output)
    assert json.loads((folder / "training.json").read_text())["steps"] == 100
    assert (folder / "training.png").read_bytes().startswith(b"\x89PNG")
    assert not (folder / ".unfinished").exists()


def test_the_bundle_runs_without_torch(trained, voices):
    script = (
        "import sys; sys.modules['torch'] = None; import samevoice; "
        "print(samevoice.embed(sys.argv[1], sys.argv[2]).usable.all())"
    )
    command = [sys.executable, "-c", script, voices / "voice-a-01.opus", trained.output]
    assert subprocess.check_output(command, text=True).strip() == "True"


def test_a_worse_result_is_called_worse(voices, tmp_path):
    ruinous = changed(
        "finetune", {"learning_rate": 0.5, "chunk_seconds": 0.5, "frozen_statistics": False}, batch=4, checks=1
    )
    report = train(voices / "labels.csv", tmp_path, model="builtin", recipe=ruinous, steps=3, jobs=1)
    assert report.worse
    assert "WORSE than the start" in str(report)


def test_lists_are_joined_and_bad_files_are_skipped_and_named(cli, tiny, voices, tmp_path):
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    rows = [f"{path.name[:7]},{path}" for path in sorted(voices.glob("*[123].opus"))]
    bad = [
        f"voice-{speaker},{name}"
        for speaker, name in zip("abcd", ["broken.wav", "1.wav", "2.wav", "3.wav"], strict=True)
    ]
    lists = {tmp_path / "good.csv": rows, tmp_path / "bad.csv": bad}
    for path, lines in lists.items():
        path.write_text("\n".join(["speaker_id,filepath", *lines]))
    outcome = cli("train", *lists, "-o", tmp_path / "model", "--recipe", tiny, "--steps", 2, "--json")
    assert (outcome.status, outcome.json["speakers"] + len(outcome.json["held_out"])) == (3, 4)
    assert sorted(Path(path).name for path in outcome.json["skipped"]) == ["1.wav", "2.wav", "3.wav", "broken.wav"]
    assert "broken.wav" in outcome.stderr


def test_a_time_budget_runs_through_every_stage(tiny, voices, tmp_path, monkeypatch):
    ticks = iter(range(10**6))
    clock = type("Clock", (), {"monotonic": staticmethod(lambda: next(ticks) / 2)})
    for module in ("schedule", "trainer"):
        monkeypatch.setattr(f"samevoice.training.{module}.time", clock)
    report = train(voices / "labels.csv", tmp_path, recipe=tiny, minutes=1, jobs=1)
    assert 0.85 < report.minutes <= 1
    assert report.history[-1].learning_rate < 1e-4 < max(point.learning_rate for point in report.history)


def test_a_student_learns_every_term_from_an_ensemble(trained, tiny, voices, tmp_path):
    recipe = changed(tiny, {"frozen": ()}, front_end="wespeaker")
    report = distill(voices / "labels.csv", tmp_path, teacher=[trained.output] * 2, recipe=recipe, steps=100, jobs=1)
    assert set(report.history[0].losses) == {"speaker", "embedding", "similarities", "logits", "blocks"}
    assert fell(report, "embedding")


def test_robust_needs_no_labels_and_brings_distorted_clips_nearer(trained, voices, tmp_path):
    recipe = changed("robust", {"learning_rate": 2e-3, "chunk_seconds": 1}, batch=8, distortions=Distortions(codec=0))
    report = train(voices, tmp_path, model=trained.output, recipe=recipe, steps=60, jobs=1)
    assert report.after is None
    clips = [read_audio(path) for path in sorted(voices.glob("*.opus"))]
    distort, rng = Augmenter(Distortions(noise=1, codec=0)), np.random.default_rng(5)
    distorted = [distort(clip, rng) for clip in clips]

    def agreement(folder):
        embedder = samevoice.load(folder, precision="exact")
        return (embedder.embed_samples(clips) * embedder.embed_samples(distorted)).sum(axis=1).mean()

    assert agreement(tmp_path) > agreement(trained.output)


def test_blending_averages_the_weights_and_each_file_is_decoded_once(trained, voices, tmp_path, monkeypatch):
    files, reads, read_blocks = sorted(voices.glob("*-01.opus")), Counter(), decoded.read_blocks
    monkeypatch.setattr(decoded, "read_blocks", lambda audio: reads.update([audio]) or read_blocks(audio))
    fields = {"anchoring": Anchoring(), "distortions": Distortions(spared=1), "batch": 2}
    for blend in (0, 0.25):
        recipe = changed("robust", {"learning_rate": 0.01, "chunk_seconds": 0.5}, blend=blend, **fields)
        train(files, tmp_path / str(blend), model=trained.output, recipe=recipe, steps=1, jobs=1)
    start, end, blended = (
        tensors(each)["fc_emb.weight"] for each in (trained.output, tmp_path / "0", tmp_path / "0.25")
    )
    assert blended - start == pytest.approx(0.75 * (end - start), abs=1e-6)
    assert np.abs(end - start).max() > 1e-3
    assert list(reads.values()) == [2] * len(files)


def test_refitting_writes_the_discriminant_of_the_training_crops(tiny, voices, tmp_path):
    network = Network("ecapa", {"channels": 32, "dimensions": 3})
    fields = {"architecture": network, "held_out": 0, "speed": Speed(), "distortions": Distortions(spared=1)}
    recipe = changed(tiny, {"chunk_seconds": 2}, refit=Refit(crops=6), **fields)
    report = train(voices / "labels.csv", tmp_path, recipe=recipe, steps=2, jobs=1)
    assert not report.history[-1].losses
    assert (tensors(tmp_path)["bn_emb.running_var"] == 1).all()
    corpus = read_corpus(voices / "labels.csv")
    vectors = samevoice.load(tmp_path, precision="exact").embed(corpus.paths).vectors
    assert score(vectors, corpus.speakers).precision_at_10 > 0.8
    assert np.linalg.norm(vectors.mean(axis=0)) < 0.5


@pytest.mark.parametrize(("learning_rate", "kept"), [(1e-7, True), (0.5, False)])
def test_adapt_keeps_what_it_learns_from_guessed_speakers_unless_that_is_worse(voices, tmp_path, learning_rate, kept):
    stage = {"chunk_seconds": 0.5, "learning_rate": learning_rate}
    recipe = changed("adapt", stage, batch=4, anchoring=Anchoring(), adaptation=SelfTraining(rounds=1))
    report = adapt(voices, tmp_path, model="builtin", recipe=recipe, steps=1, jobs=1)
    assert (report.speakers, len(report.held_out), report.unchanged) == (2, 2, not kept)
    assert (resolve(tmp_path)[0].identity != resolve("builtin")[0].identity) == kept
    assert ("unchanged" not in str(report)) == kept


@pytest.mark.parametrize("stages", [1, 2])
def test_tembr_frees_the_backbone_only_in_its_second_stage(voices, tmp_path, stages):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 32}
    backbone = Backbone(**sizes, conv_dim=[8] * 7, num_conv_pos_embeddings=16, num_conv_pos_embedding_groups=4)
    network = wavlm_network(backbone, 24, 12, all_layers=True)
    recipe = changed("tembr", {"chunk_seconds": 0.3}, model=None, architecture=network, batch=4, held_out=0)
    recipe = msgspec.structs.replace(recipe, stages=recipe.stages[:stages])
    for steps in (2, 3):
        train(voices / "labels.csv", tmp_path / str(steps), recipe=recipe, steps=steps, jobs=1)
    first, second = tensors(tmp_path / "2"), tensors(tmp_path / "3")
    moved = {name.split(".")[0] for name in first if not np.array_equal(first[name], second[name])}
    assert moved == {"layer_mix", "top_layers", *["wavlm"][: stages - 1]}


def test_a_short_tembr_run_solves_its_new_head_outright(voices, tmp_path):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 32}
    backbone = Backbone(**sizes, conv_dim=[16] * 7, num_conv_pos_embeddings=16, num_conv_pos_embedding_groups=4)
    fields = {"model": None, "batch": 8, "checks": 1, "distortions": Distortions(spared=1), "refit": Refit(crops=10)}
    recipe = changed(
        "tembr", {"chunk_seconds": 1}, architecture=wavlm_network(backbone, 8, 3, all_layers=True), **fields
    )
    report = train(voices / "labels.csv", tmp_path / "model", recipe=recipe, steps=2, jobs=1)
    descended, refitted = (point.scores for point in report.history[-2:])
    assert report.after == refitted
    assert refitted.errors < descended.errors
    assert np.array_equal(tensors(tmp_path / "model")["top_layers.affine2.weight"][..., 0], np.eye(3, 8))


@pytest.mark.parametrize("architecture", ["campplus", "resnet34"])
def test_other_architectures_train_from_scratch(architecture, voices, tmp_path):
    recipe = changed("scratch", {"chunk_seconds": 0.25}, batch=2, held_out=0)
    report = train(voices / "labels.csv", tmp_path, architecture=architecture, recipe=recipe, steps=1, jobs=1)
    assert np.isfinite(report.history[0].losses["speaker"])
    resolve(tmp_path)[0].check_against_torch()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--recipe", "nothing"], 2, "robust"),
        (["--architecture", "nothing"], 2, "ecapa-student"),
        (["--model", "builtin", "--architecture", "campplus"], 2, "not both"),
        (["--recipe", "robust", "--architecture", "campplus"], 2, "improves a trained model"),
        (["--minutes", "1", "--steps", "1"], 2, "not both"),
        (["--minutes", "nan"], 2, "more than 0"),
        (["--device", "mlx"], 2, "cpu, cuda"),
        (["--architecture", "ecapa-student", "--augment", "nowhere"], 1, "nowhere"),
        (["--architecture", "ecapa-student"], 1, "fewer than two speakers"),
    ],
)
def test_a_wrong_request_gets_one_message_and_leaves_nothing(cli, voices, tmp_path, arguments, status, cause):
    outcome = cli("train", voices, "-o", tmp_path / "model", *arguments)
    assert (outcome.status, outcome.stderr.count("\n")) == (status, 1)
    assert cause in outcome.stderr
    assert not (tmp_path / "model" / "samevoice.json").exists()


def test_the_starting_model_is_never_overwritten(cli, trained, voices):
    outcome = cli("train", voices / "labels.csv", "-o", trained.output, "--model", trained.output)
    assert outcome.status == 2
    assert "that this run reads" in outcome.stderr
