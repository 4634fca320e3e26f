"""The models and clips of the engine benchmarks, and the eager PyTorch that the engines are measured beside."""

import numpy as np

from benchmarks.harness import SHARED, campplus
from samevoice.audio.samples import read_audio
from samevoice.models.families import ARCHITECTURES
from samevoice.models.model import Model
from samevoice.models.resolve import resolve
from samevoice.models.wavlm import Backbone, wavlm_network
from tests.standins import standin_model, standin_tensor

NAMES = ["campplus", "resnet34", "eres2netv2", "ecapa-teacher", "ecapa-student", "wavlm-large"]


def model_of(name):
    """CAM++ with its published weights; the others with stand-in weights, which cost the same to run."""
    if name == "campplus":
        return resolve(campplus())[0]
    if name in ARCHITECTURES:
        return standin_model(name)
    from samevoice.nets import tensor_shapes

    network = wavlm_network(Backbone(), 512, 250)
    shapes = tensor_shapes(network.family, network.sizes)
    return Model(name, network, "waveform", {key: standin_tensor(key, shape) for key, shape in shapes.items()})


def clips_of(count):
    """The first clips of `wild`, which last from 1.5 to 5 s."""
    folder = SHARED / "data" / "wild"
    return [read_audio(folder / name) for name in (folder / "files.csv").read_text().split()[1 : count + 1]]


def seconds_of(clips):
    return sum(map(len, clips)) / 16_000


def worst_cosine(vectors, reference):
    lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(reference, axis=1)
    return float(((vectors * reference).sum(axis=1) / lengths).min())


def eager(model, device):
    """Float32 with torch's defaults, on zero-padded batches without masks. WavLM is transformers' own, unchanged."""
    import torch
    from transformers import AutoConfig, AutoModel

    from samevoice.nets import build
    from samevoice.nets.front_end import front_end
    from samevoice.nets.layers import statistics

    front = front_end(model.front_end).to(device)
    forward = network = build(model.network.family, model.network.sizes, model.tensors, copy=False).to(device)
    if model.network.family == "wavlm":
        with torch.device("meta"):
            backbone = AutoModel.from_config(
                AutoConfig.for_model(**model.network.sizes["backbone"], mask_time_prob=0.0)
            )
        backbone.eval().load_state_dict(network.wavlm.state_dict(), assign=True)

        def forward(samples):
            return network.top_layers(statistics(backbone(samples).last_hidden_state.transpose(1, 2), None))

    @torch.inference_mode()
    def embed(clips, batch=1):
        order = np.argsort([-len(clip) for clip in clips])  # batches of like lengths waste the least
        outputs = []
        for start in range(0, len(clips), batch):
            rows = [torch.from_numpy(clips[clip]) for clip in order[start : start + batch]]
            outputs.append(forward(front(torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(device))[0]))
        return torch.cat(outputs).cpu().numpy()[np.argsort(order)]

    return embed
