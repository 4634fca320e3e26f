import json
import shutil
from pathlib import Path

import pytest

import samevoice
from samevoice.models.bundle import MANIFEST, read_bundle, write_bundle
from samevoice.models.resolve import BUILTIN, resolve
from samevoice.support.errors import ModelError, UsageError
from tests.targets.small import distance, small_ecapa, speech

OLD, NEW = small_ecapa("log-mel", seed=1), small_ecapa("wespeaker", seed=2)


def test_a_bundle_of_another_size_carries_its_graph_and_replaces_only_its_own_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_bundle(OLD, tmp_path)
    write_bundle(NEW, tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".onnx", ".safetensors", ".txt"]
    loaded = read_bundle(tmp_path, "bundle")
    assert (loaded.identity, loaded.own_graph) == (NEW.identity, NEW.graph())


def test_weights_parted_from_their_bundle_are_still_that_model(tmp_path):
    write_bundle(NEW, tmp_path / "bundle")
    for model, folder in ((NEW, tmp_path / "bundle"), (read_bundle(BUILTIN, "builtin"), BUILTIN)):
        parted = shutil.copy(*folder.glob("*.safetensors"), tmp_path)
        assert resolve(parted)[0].identity == model.identity


def test_another_file_in_a_bundle_is_loaded_itself(tmp_path):
    write_bundle(OLD, tmp_path / "old")
    write_bundle(NEW, tmp_path / "new")
    (own,) = (tmp_path / "old").glob("*.safetensors")
    other = shutil.copy(*(tmp_path / "new").glob("*.safetensors"), tmp_path / "old" / "other.safetensors")
    assert [(model.identity, model.folder) for model in resolve([own, other])] == [
        (OLD.identity, own.parent),
        (NEW.identity, None),
    ]


def test_a_released_bundle_opens_whole_and_gives_the_vectors_that_it_gave(voices):
    folder = Path(__file__).parents[1] / "released" / "bundle"
    stored = json.loads((folder / "expected.json").read_text())
    model = samevoice.load(folder, precision="exact")
    assert model.identity == stored["identity"]
    assert distance(model.embed(voices / "voice-a-01.opus", whole=True).vectors, stored["vectors"]) < 1e-4
    assert resolve("builtin")[0].identity == stored["identity of builtin"]


def test_half_precision_storage_keeps_the_vectors(tmp_path):
    write_bundle(OLD, tmp_path, half=True)
    vectors = [samevoice.load(model, precision="exact").embed_samples(speech(8_000)) for model in (OLD, tmp_path)]
    assert 0 < distance(*vectors) < 0.005


@pytest.mark.parametrize("renames", range(3))
def test_an_interrupted_replacement_leaves_the_old_bundle(tmp_path, monkeypatch, renames):
    write_bundle(OLD, tmp_path)
    NEW.graph()
    rename, done = Path.replace, []

    def interrupted(draft, target):
        if len(done) == renames:
            raise KeyboardInterrupt
        done.append(rename(draft, target))

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_bundle(NEW, tmp_path)
    assert read_bundle(tmp_path, "bundle").identity == OLD.identity


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "newer samevoice"),
        ({"weights": "../model.safetensors"}, "damaged"),
        ({"weights": "gone.safetensors"}, "gone.safetensors is missing"),
        ({"front_end": "mfcc"}, "unknown front end"),
        ({"network": {"family": "ecapa", "sizes": {}}}, "no dimensions"),
        ({"network": {"family": "other", "sizes": {"dimensions": 16}}, "graph": None}, "cannot be built"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_refused(tmp_path, change, message):
    write_bundle(OLD, tmp_path)
    (tmp_path / MANIFEST).write_text(json.dumps(json.loads((tmp_path / MANIFEST).read_text()) | change))
    with pytest.raises(ModelError, match=message):
        samevoice.load(tmp_path, precision="exact")


@pytest.mark.parametrize("pattern", ["*.onnx", "*.safetensors"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_off_file_is_refused(tmp_path, pattern, kept):
    write_bundle(OLD, tmp_path)
    (file,) = tmp_path.glob(pattern)
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(ModelError, match=file.name):
        samevoice.load(tmp_path, precision="exact")


def test_another_programs_folder_is_left_alone(tmp_path):
    (tmp_path / "model.safetensors").write_text("theirs")
    with pytest.raises(UsageError, match="another program"):
        write_bundle(OLD, tmp_path)
