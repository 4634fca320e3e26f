import json
import subprocess
import sys

import mlx.core as mx
import mlx.nn
import numpy as np
import pytest
import torch

import samevoice
from samevoice.features import FRONT_ENDS
from samevoice.models.bundle import write_bundle
from samevoice.models.resolve import resolve
from samevoice.runtime.torch_engine import TorchEngine
from tests.targets.small import architecture, distance, small_ecapa, speech

CLIPS = speech(4_400)
WITHOUT_EXTRAS = (
    "import sys; sys.modules.update(torch=None, transformers=None, mlx=None, pyannote=None); "
    "from samevoice.cli import main; main()"
)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """ResNet34 in pyannote's container."""
    state = {f"resnet.{name}": torch.tensor(value) for name, value in architecture("resnet34").tensors.items()}
    path = tmp_path_factory.mktemp("source") / "pytorch_model.bin"
    torch.save({"state_dict": state | {"resnet.bn1.num_batches_tracked": torch.tensor(7)}}, path)
    return path


@pytest.fixture(scope="module")
def mlx_folder(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlx")
    command = [sys.executable, "-c", WITHOUT_EXTRAS, "export", checkpoint, "--to", "mlx", "-o", folder, "--json"]
    assert json.loads(subprocess.check_output(command))["cosine"] >= 0.9999
    return folder


def test_the_mlx_weights_run_in_a_plain_mlx_resnet_under_the_published_names(mlx_folder):
    weights = mx.load(str(mlx_folder / "model.safetensors"))

    def conv(name, x, stride=1):
        kernel = weights.pop(f"{name}.weight")
        return mx.conv2d(x, kernel, stride, kernel.shape[1] // 2) + weights.pop(f"{name}.bias")

    config = json.loads((mlx_folder / "config.json").read_text())
    assert (config["model_type"], config["embedding_dim"]) == ("wespeaker-resnet34-lm", 256)
    x = mlx.nn.relu(conv("conv1", mx.array(FRONT_ENDS["wespeaker"](CLIPS[0])).T[None, :, :, None]))
    for layer, blocks in enumerate(config["layers"], 1):
        for block in range(blocks):
            name, stride = f"layer{layer}.{block}", 2 if layer > 1 and not block else 1
            y = conv(f"{name}.conv2", mlx.nn.relu(conv(f"{name}.conv1", x, stride)))
            x = mlx.nn.relu(y + (conv(f"{name}.shortcut", x, 2) if stride == 2 else x))
    x = x[0].transpose(2, 0, 1).flatten(0, 1)
    pooled = mx.concatenate([x.mean(1), mx.sqrt(x.var(1, ddof=1) + 1e-7)])
    vector = weights.pop("embedding.weight") @ pooled + weights.pop("embedding.bias")
    assert not weights
    assert distance(np.array(vector), TorchEngine(architecture("resnet34"))(CLIPS)[0]) < 1e-5


@pytest.mark.parametrize("device", ["cpu", "mlx"])
def test_the_mlx_folder_is_a_model(mlx_folder, device):
    vectors = samevoice.load(mlx_folder, precision="exact", device=device).embed_samples(CLIPS)
    assert distance(vectors, TorchEngine(architecture("resnet34"))(CLIPS)) < 1e-5


def test_a_bundle_export_takes_the_calibration_along(cli, tmp_path):
    write_bundle(small_ecapa(), tmp_path / "source")
    (tmp_path / "source" / "calibration.json").write_text("{}")
    assert cli("export", tmp_path / "source", "--to", "bundle", "-o", tmp_path / "copy").status == 0
    assert resolve(tmp_path / "copy")[0].identity == small_ecapa().identity
    assert (tmp_path / "copy" / "calibration.json").read_text() == "{}"


def test_wrong_usage_changes_no_file(cli, checkpoint, mlx_folder, tmp_path):
    bundle, theirs = tmp_path / "bundle", tmp_path / "theirs"
    write_bundle(small_ecapa(), bundle)
    theirs.mkdir()
    (theirs / "config.json").write_text("{}")
    files = [checkpoint, *bundle.iterdir(), *theirs.iterdir(), *mlx_folder.iterdir()]
    before = [file.read_bytes() for file in files]
    for arguments, message in [
        ([checkpoint, "-o", checkpoint], "one of the inputs"),
        ([bundle, "-o", next(bundle.glob("*.onnx"))], "one of the inputs"),
        ([bundle, "-o", theirs], "is a folder"),
        ([bundle, "--to", "bundle", "-o", bundle], "holds the source"),
        ([bundle, "--to", "bundle", "-o", checkpoint], "is a file"),
        ([bundle, "--to", "bundle", "-o", mlx_folder], "another program"),
        ([bundle, "--to", "bundle", "--waveform", "-o", tmp_path / "new"], "onnx only"),
        ([bundle, "--to", "mlx", "-o", tmp_path / "new"], "ResNet34"),
        ([mlx_folder, "--to", "mlx", "-o", mlx_folder], "holds the source"),
        ([checkpoint, "--to", "mlx", "-o", theirs], "another kind of model"),
        ([checkpoint, "--to", "mlx", "-o", bundle], "another kind of model"),
    ]:
        outcome = cli("export", *arguments)
        assert (outcome.status, message in outcome.stderr) == (2, True), arguments
    assert [file.read_bytes() for file in files] == before


def test_an_ensemble_is_refused_before_anything_is_fetched(cli, hub, tmp_path):
    outcome = cli("export", "tembr", "-o", tmp_path / "tembr.onnx")
    assert (outcome.status, hub.requests) == (2, [])
    assert "wavlm-tembr, wavlm, eres2netv2" in outcome.stderr
