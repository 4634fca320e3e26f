"""WeSpeaker's ResNets of bottlenecks. There are no outputs of their authors' code to compare with."""

import io

import numpy as np
import pytest
import torch
from torch.nn import functional

from samevoice.features import FRONT_ENDS
from samevoice.models.families import ARCHITECTURES, Network
from samevoice.models.model import shipped_graph
from samevoice.models.resolve import resolve
from samevoice.nets import tensor_shapes
from samevoice.runtime import open_engine
from samevoice.runtime.torch_engine import BatchEngine
from tests.targets.small import distance, random_model, speech

SHALLOW = Network("resnet", {"dimensions": 16, "bottlenecks": [1, 2, 1, 1]})


def as_described(tensors, features):
    """The network as its description has it, in plain functions of the checkpoint's tensors."""
    state = {name: torch.tensor(tensor) for name, tensor in tensors.items()}

    def layer(x, conv, norm, stride=1):
        x = functional.conv2d(x, state[f"{conv}.weight"], None, stride, state[f"{conv}.weight"].shape[2] // 2)
        return functional.batch_norm(
            x, *(state[f"{norm}.{n}"] for n in ("running_mean", "running_var", "weight", "bias"))
        )

    x = layer(torch.tensor(features).T[None, None], "conv1", "bn1").relu()
    for block, stride in {"layer1.0": 1, "layer2.0": 2, "layer2.1": 1, "layer3.0": 2, "layer4.0": 2}.items():
        y = layer(x, f"{block}.conv1", f"{block}.bn1").relu()
        y = layer(layer(y, f"{block}.conv2", f"{block}.bn2", stride).relu(), f"{block}.conv3", f"{block}.bn3")
        x = (y + (layer(x, f"{block}.shortcut.0", f"{block}.shortcut.1", stride) if block.endswith("0") else x)).relu()
    x = x[0].flatten(0, 1)
    return (state["seg_1.weight"] @ torch.cat([x.mean(1), (x.var(1) + 1e-7).sqrt()]) + state["seg_1.bias"]).numpy()


def test_bottlenecks_follow_their_description_alone_and_in_a_padded_batch():
    model, clips = random_model(SHALLOW, "wespeaker"), speech(4_000, 9_111)
    expected = [as_described(model.tensors, FRONT_ENDS["wespeaker"](clip)) for clip in clips]
    assert distance(open_engine(model, "exact", "cpu")(clips), expected) < 1e-5
    assert distance(BatchEngine(model, torch.device("cpu"), half=False, batch_seconds=2)(clips), expected) < 1e-4


@pytest.mark.parametrize(("name", "millions"), [("resnet152", 19.8), ("resnet221", 23.8), ("resnet293", 28.6)])
def test_each_has_its_published_size_and_needs_no_torch(name, millions):
    shapes = tensor_shapes("resnet", ARCHITECTURES[name].sizes)
    weights = sum(np.prod(shape) for key, shape in shapes.items() if "running" not in key)
    assert round(weights / 1e6, 1) == millions
    assert shipped_graph(ARCHITECTURES[name])


def test_a_published_checkpoint_is_known_by_its_tensors(hub):
    shapes = tensor_shapes("resnet", ARCHITECTURES["resnet152"].sizes) | {"projection.weight": (9, 256)}
    torch.save({name: torch.zeros(shape, dtype=torch.half) for name, shape in shapes.items()}, file := io.BytesIO())
    hub.publish("resnet152", file.getvalue())
    [model] = resolve("resnet152")
    assert (model.network, model.front_end) == (ARCHITECTURES["resnet152"], "wespeaker")
