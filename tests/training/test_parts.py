import math
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.augment import Corpus, Distortions, read_corpus
from samevoice.augment.decoded import DecodedFiles
from samevoice.augment.effects import change_speed
from samevoice.models.families import ARCHITECTURES
from samevoice.models.model import Model
from samevoice.nets import build, tensors_of
from samevoice.support.arrays import unit
from samevoice.support.errors import InputError
from samevoice.training import Report, read_recipe
from samevoice.training.adaptation import surest
from samevoice.training.anchoring import AnchorSource
from samevoice.training.batches import CropDataset
from samevoice.training.hardware import Hardware
from samevoice.training.objectives.distillation import term_weights, trust
from samevoice.training.objectives.losses import AamSoftmax
from samevoice.training.options import RunSettings
from samevoice.training.recipe import Anchoring, Refit, SpeakerLoss, Teaching, recipe_names
from samevoice.training.refitting import discriminant
from samevoice.training.restoring import followed_by, restoring_map
from samevoice.training.schedule import setting_at
from samevoice.training.takes import Takes
from samevoice.training.validation import hold_out, score


def crops(corpus, recipe, rank=0, processes=1):
    host = Hardware(torch.device("cpu"), False, 1, rank, processes)
    return CropDataset(corpus, DecodedFiles(), Takes.of(corpus, recipe), recipe, RunSettings(), host)


def test_the_named_recipes_load_and_tembr_is_as_published():
    tembr = {name: read_recipe(name) for name in recipe_names()}["tembr"]
    stages = [(s.epochs, s.learning_rate, s.frozen, s.margin, s.chunk_seconds) for s in tembr.stages]
    assert stages == [(3, 1e-3, ("wavlm",), 0.2, 3), (5, 5e-5, (), 0.2, 3)]
    assert (tembr.speaker_loss.scale, tembr.speaker_loss.sub_centres) == (30, 3)
    chances = tembr.distortions
    assert (chances.noise, chances.reverberation, tembr.speed.chance, chances.codec) == (0.6, 0.6, 0.5, 0.3)
    assert [setting_at(progress, tembr.stages).stage for progress in (0, 0.37, 0.38, 1)] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stages = [", "not a usable recipe"),
        ('extends = "scratch"\nbatches = 8', "batches"),
        ('extends = "scratch"\ndistortions.noise = 2', "distortions.noise"),
        ('extends = "scratch"\nstages = [{ epochs = nan, learning_rate = 0.1 }]', "epochs"),
        ('extends = "other.toml"', "none of"),
    ],
)
def test_a_faulty_recipe_names_its_fault(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_recipe(tmp_path / "recipe.toml")


def test_the_margin_is_added_to_the_angle_of_the_nearest_sub_centre():
    loss = AamSoftmax(2, 2, SpeakerLoss(scale=30, sub_centres=2))
    angles = torch.tensor([[0.5, 0.9], [2.0, -0.6]])
    loss.centres.data = 3 * torch.stack([angles.cos(), angles.sin()], 2)
    cosines = loss.cosines(torch.tensor([[1.0, 0.0]] * 2))
    expected = math.log1p(math.exp(30 * (math.cos(0.6) - math.cos(0.5 + 0.2))))
    assert loss(cosines, torch.tensor([0, -1]), 0.2).tolist() == pytest.approx([expected, 0], abs=1e-4)


def test_dynamic_weights_shift_outwards_and_average_to_the_fixed_ones():
    first, last = (term_weights(Teaching(dynamic=True), progress) for progress in (0, 1))
    assert (first["logits"], last["blocks"]) == (0, 0)
    assert {name: (first[name] + last[name]) / 2 for name in first} == term_weights(
        read_recipe("distill").teaching, 0.3
    )
    right, wrong = trust(torch.tensor([[9.0, 0.0], [9.0, 0.0]]), torch.tensor([0, 1])).tolist()
    assert (right / wrong, right + wrong) == pytest.approx((10, 2), rel=1e-3)


def test_an_epoch_has_each_file_once_across_processes(tiny, voices):
    corpus, recipe = read_corpus(voices / "labels.csv"), read_recipe(tiny)
    batches = [batch for rank in (0, 1) for batch in islice(crops(corpus, recipe, rank, 2).batches(0, 0.25), 3)]
    takes, classes = (torch.cat(column).numpy() for column in list(zip(*batches, strict=True))[1:])
    files = Takes.of(corpus, recipe).rows[takes]
    assert sorted(files) == list(range(48))
    assert np.array_equal(classes % 4, corpus.speakers[files])
    assert set(classes // 4) == set(range(len(recipe.speeds)))  # other speeds are other speakers


def test_the_crops_of_a_scene_get_the_same_noise(tiny, voices):
    def samples(noise):
        distortions = Distortions(reverberation=0, noise=noise, snr_db=(20, 20), band_limit=0, codec=0)
        recipe = msgspec.structs.replace(read_recipe(tiny), crops_per_scene=2, distortions=distortions, batch=4)
        return next(crops(read_corpus(voices / "labels.csv"), recipe).batches(0, 0.5)).samples

    same_noise = np.corrcoef(samples(1) - samples(0)) > 0.9
    assert np.array_equal(same_noise, np.kron(np.eye(2), np.ones((2, 2))))


def test_a_report_of_the_first_release_opens_with_its_recipe(tmp_path):
    text = (Path(__file__).parents[1] / "released" / "training.json").read_bytes()
    report = msgspec.json.decode(text, type=Report)
    assert (report.steps, report.recipe.teaching.dynamic, report.recipe.distortions.damage) == (1, True, 0)
    (tmp_path / "own.toml").write_text('extends = "distill"\nteaching.dynamic = true')
    assert read_recipe(tmp_path / "own.toml").teaching == report.recipe.teaching


def test_a_take_at_another_speed_is_anchored_at_that_speed(voices, tmp_path):
    clip, embedder = voices / "voice-a-01.opus", samevoice.load("builtin")
    corpus = Corpus.of([str(tmp_path / "absent.wav"), str(clip)], ["", ""])
    source = AnchorSource(corpus, DecodedFiles(), samevoice.load, seed=0)
    anchors = source.embed(Takes.of(corpus, read_recipe("robust")), "builtin", math.inf)
    assert (anchors.takes.rows.tolist(), list(anchors.skipped)) == ([1, 1, 1], corpus.paths[:1])
    expected = embedder.embed_samples([change_speed(read_audio(clip), speed) for speed in anchors.takes.speeds])
    cosines = anchors.vectors @ expected.T
    assert cosines.diagonal().min() > 0.99 > cosines[0, 1:].max()


@pytest.mark.parametrize("name", ["campplus", "resnet34", "eres2netv2", "ecapa-quick"])
def test_a_matrix_is_folded_into_the_last_layer(name):
    network, rng = ARCHITECTURES[name], np.random.default_rng(0)
    fresh = tensors_of(build(network.family, network.sizes))
    tensors = {
        key: each + np.float32(0.1) * rng.random(each.shape, np.float32) * (each.ndim == 1)
        for key, each in fresh.items()
    }
    model = Model(name, network, "log-mel", tensors)
    matrix, features = rng.standard_normal((model.dimensions,) * 2, np.float32), torch.randn(1, 30, 80)
    with torch.no_grad():
        before, after = (
            build(network.family, network.sizes, each.tensors)(features)[0].numpy()
            for each in (model, followed_by(model, matrix))
        )
    assert np.linalg.norm(after - matrix @ before) < 1e-4 * np.linalg.norm(after)


def test_restoring_undoes_a_muted_direction_as_firmly_as_asked():
    before = np.random.default_rng(0).normal(0, 0.5, (400, 4))
    now = before * [1, 1, 1, 0.5]
    assert restoring_map(now, before, Anchoring()) == pytest.approx(np.eye(4), abs=1e-6)
    assert restoring_map(now, before, Anchoring(restoring=1000)) == pytest.approx(np.diag([1, 1, 1, 2]), abs=0.01)
    first, *_, muted = restoring_map(now, now, Anchoring(whitening=0.5)).diagonal()
    assert muted / first == pytest.approx(((1 + 13 / 16) / (1 / 4 + 13 / 16)) ** 0.5, abs=0.05)


def test_the_loader_holds_a_corpus_of_the_contests_size(voices):
    corpus = Corpus.of([str(voices / "voice-a-01.opus")] * 673_000, [str(row % 11_000) for row in range(673_000)])
    kept, held_out = hold_out(corpus, 0.1)
    assert (len(kept.names), len(held_out.names)) == (10_900, 100)
    assert not set(kept.names) & set(held_out.names)
    batch = next(crops(kept, msgspec.structs.replace(read_recipe("tembr"), batch=4)).batches(10**6, 3))
    assert batch.samples.shape == (4, 48_000)


def test_held_out_scores_on_a_case_worked_by_hand():
    angles = np.array([0, 0.1, 1.0, 1.1, 0.25])
    scores = score(np.stack([np.cos(angles), np.sin(angles)], axis=1), np.array([0, 0, 1, 1, 1]))
    assert scores.precision_at_10 == pytest.approx(4 / 5)
    assert scores.eer == pytest.approx(1 / 3)


def test_the_surest_files_leave_out_strays_and_tiny_clusters():
    truth = np.repeat([0, 1, 2], [10, 10, 2])
    vectors = unit(np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.1, (22, 8)))
    guess = truth.copy()
    guess[[0, 10]] = 1, 0
    assert surest(vectors, guess, 0.9, 3).tolist() == [*range(1, 10), *range(11, 20)]


def test_the_discriminant_prefers_a_quiet_telling_direction_to_a_loud_idle_one():
    classes = torch.arange(400) % 2
    points = torch.from_numpy(np.random.default_rng(0).normal(7, [3, 0.05, 0.05], (400, 3)))
    points[:, 2] += classes
    sums = torch.stack([points[classes == each].sum(0) for each in (0, 1)])
    mean, directions = discriminant(sums, torch.tensor([200.0, 200.0]), points.T @ points, 1, Refit().ridge)
    sides = ((points - mean) @ directions[0] > 0).long()
    assert (sides == classes).all() or (sides != classes).all()
