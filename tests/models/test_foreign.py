"""ONNX files in each toolkit's convention, and functions, as models."""

import librosa
import numpy as np
import onnx
import onnxruntime
import pytest
import sherpa_onnx
import soundfile
import torch
from onnx import TensorProto, helper, numpy_helper

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.features import FILTERBANKS
from samevoice.models.bundle import write_bundle
from samevoice.models.resolve import resolve
from samevoice.support.errors import ModelError, UsageError
from tests.targets.small import distance, speech

CLIPS = speech(16_000, 23_456)
SHERPA = {"language": "English", "sample_rate": 16000, "output_dim": 12}
WESPEAKER = SHERPA | {"framework": "wespeaker", "normalize_samples": 0}
SPEAKERLAB = SHERPA | {"framework": "3d-speaker", "normalize_samples": 1, "feature_normalize_type": "global-mean"}
TITANET = SHERPA | {"framework": "nemo", "feature_normalize_type": "per_feature", "window_type": "hann"}
TITANET |= {"feat_dim": 80, "window_size_ms": 25, "window_stride_ms": 10}
SPEAKERNET = TITANET | {"feat_dim": 64, "window_size_ms": 20}


class Tiny(torch.nn.Module):
    """Sensitive to every bin, to the features' level, and to the length that it is told."""

    def __init__(self, bins, kind):
        super().__init__()
        torch.manual_seed(0)
        self.kind = kind
        self.conv = torch.nn.Conv1d(bins, 12, 200 if bins == 1 else 3, bias=False)

    def forward(self, x, length=None):
        x = {"samples": x[:, None], "frames": x.transpose(1, -1)}.get(self.kind, x)
        pooled = self.conv(x).relu().mean(2)
        pooled = pooled - pooled.mean(1, keepdim=True)
        return pooled if length is None else (pooled[:, :5], pooled * (length[:, None] == x.shape[2]))


def exported(path, kind, metadata=(), bins=80, dynamic=True, opset=14):
    shape = {"samples": (1, 800), "channel": (1, 1, 800), "frames": (1, 50, bins), "nemo": (1, bins, 50)}[kind]
    network = Tiny(bins if kind in ("frames", "nemo") else 1, kind)
    inputs, outputs = {"x": torch.zeros(shape)}, ["out"]
    if kind == "nemo":
        inputs["length"], outputs = torch.tensor([50]), ["logits", "embs"]
    axes = {"x": {0: "batch", 1 if kind in ("samples", "frames") else 2: "time"}} if dynamic else {}
    names = {"input_names": list(inputs), "output_names": outputs, "dynamic_axes": axes}
    torch.onnx.export(network, tuple(inputs.values()), path, dynamo=False, opset_version=opset, **names)
    graph = onnx.load(path)
    helper.set_model_props(graph, {key: str(value) for key, value in dict(metadata).items()})
    onnx.save(graph, path)
    return path


def vectors(model, **options):
    embedder = samevoice.load(model, precision="exact", **options)
    return embedder.embed([(clip, 16_000) for clip in CLIPS], whole=True).vectors


def run_directly(path, inputs):
    session = onnxruntime.InferenceSession(path)
    feeds = [{"x": x[None].astype(np.float32), "length": np.array([x.shape[-1]])} for x in inputs]
    return [session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})[-1][0] for feed in feeds]


@pytest.mark.parametrize("kind", ["samples", "channel"])
def test_a_graph_of_waveforms_gets_the_samples_as_they_are(tmp_path, kind):
    path = exported(tmp_path / "model.onnx", kind)
    assert distance(vectors(path), run_directly(path, [c if kind == "samples" else c[None] for c in CLIPS])) < 1e-6


@pytest.mark.parametrize(("name", "metadata"), [("wespeaker", WESPEAKER), ("3d-speaker", SPEAKERLAB)])
def test_a_graph_of_features_gets_its_authors_front_end_by_metadata_or_by_option(tmp_path, name, metadata):
    described = exported(tmp_path / "described.onnx", "frames", metadata)
    bare = exported(tmp_path / "bare.onnx", "frames", opset={"wespeaker": 14, "3d-speaker": 11}[name])  # as theirs
    expected = run_directly(bare, map(FILTERBANKS[name], CLIPS))
    assert distance(vectors(described), expected) < 1e-6
    assert distance(vectors(bare, front_end=name), expected) < 1e-6
    with pytest.raises(UsageError, match="--front-end"):
        resolve(bare)


@pytest.mark.parametrize("metadata", [TITANET, SPEAKERNET, {}], ids=["TitaNet", "SpeakerNet", "no metadata"])
def test_nemo_s_graphs_get_nemo_s_features_and_their_length(tmp_path, metadata):
    bins, frame = metadata.get("feat_dim", 80), 16 * metadata.get("window_size_ms", 25)

    def features(clip):
        emphasised = np.append(clip[0], clip[1:] - 0.97 * clip[:-1])
        framing = {"n_fft": 512, "hop_length": 160, "win_length": frame, "window": np.hanning(frame)}
        power = np.abs(librosa.stft(emphasised, pad_mode="reflect", **framing)) ** 2
        logs = np.log(librosa.filters.mel(sr=16_000, n_fft=512, n_mels=bins) @ power + 2**-24)
        return (logs - logs.mean(axis=1, keepdims=True)) / (logs.std(axis=1, ddof=1, keepdims=True) + 1e-5)

    path = exported(tmp_path / "model.onnx", "nemo", metadata, bins)
    assert (
        distance(vectors(path, front_end=None if metadata else "nemo"), run_directly(path, map(features, CLIPS))) < 1e-4
    )


@pytest.mark.parametrize("metadata", [WESPEAKER, SPEAKERLAB, TITANET, SPEAKERNET], ids=lambda each: each["framework"])
def test_with_its_front_end_a_file_gives_sherpa_onnx_s_own_vectors(tmp_path, metadata):
    kind = "nemo" if metadata["framework"] == "nemo" else "frames"
    path = exported(tmp_path / "model.onnx", kind, metadata, metadata.get("feat_dim", 80))
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(path)))
    expected = []
    for clip in CLIPS:
        stream = extractor.create_stream()
        stream.accept_waveform(16_000, clip)
        stream.input_finished()
        expected.append(extractor.compute(stream))
    assert distance(vectors(path, front_end="sherpa-onnx"), expected) < 1e-3
    assert resolve(path, "sherpa-onnx")[0].identity != resolve(path)[0].identity


@pytest.mark.parametrize("waveform", [False, True])
def test_our_own_export_is_the_model_that_it_came_from(tmp_path, waveform):
    samevoice.export_model("builtin", tmp_path / "model.onnx", waveform=waveform)
    assert resolve(tmp_path)[0].identity == resolve("builtin")[0].identity
    assert distance(vectors(tmp_path / "model.onnx"), vectors("builtin")) < 1e-3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dynamic": False}, "only clips of length 50"),
        ({"bins": 40}, "has 80 bins"),
        ({"metadata": WESPEAKER | {"sample_rate": 8000}}, "8000 Hz"),
        ({"kind": "nemo", "metadata": TITANET | {"window_size_ms": "long"}}, "does not make"),
    ],
)
def test_a_graph_that_cannot_be_fed_is_refused_with_the_cause(tmp_path, options, message):
    with pytest.raises(ModelError, match=message):
        resolve(exported(tmp_path / "model.onnx", **{"kind": "frames", "metadata": WESPEAKER} | options))


def graph_of(nodes, tensors=()):
    ports = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", name]) for name in ("x", "y")]
    graph = helper.make_graph(nodes, "graph", ports[:1], ports[1:], tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "Its inputs are: none"),
        (b"<html>Sign in</html>", "not a usable ONNX file"),
        (graph_of([helper.make_node("Relu", ["x"], ["y"])]), "must give one vector"),
        (graph_of([helper.make_node("Unheard", ["x"], ["y"])]), "Unheard"),
    ],
    ids=["empty", "page", "a vector for each sample", "unknown operator"],
)
def test_a_file_that_is_no_speaker_model_is_refused(tmp_path, content, message):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        samevoice.load(tmp_path / "model.onnx")


def test_external_data_is_read_and_goes_into_a_bundle(tmp_path):
    whole = exported(tmp_path / "whole.onnx", "frames")
    onnx.save(onnx.load(whole), tmp_path / "split.onnx", save_as_external_data=True, location="split.data")
    write_bundle(*resolve(tmp_path / "split.onnx", "wespeaker"), tmp_path / "bundle")
    identity = resolve(tmp_path / "split.onnx", "wespeaker")[0].identity
    (tmp_path / "split.data").unlink()
    assert resolve(tmp_path / "bundle")[0].identity == identity
    assert distance(vectors(tmp_path / "bundle"), vectors(whole, front_end="wespeaker")) < 1e-6
    with pytest.raises(ModelError, match=r"split\.data"):
        resolve(tmp_path / "split.onnx", "wespeaker")


@pytest.mark.parametrize("location", ["../outside", "{}/outside", "link"])
@pytest.mark.parametrize("holder", ["initializer", "constant", "sparse constant"])
def test_external_data_must_stay_in_the_graph_s_folder(tmp_path, location, holder):
    (folder := tmp_path / "model").mkdir()
    (tmp_path / "outside").write_bytes(bytes(4))
    (folder / "link").symlink_to(tmp_path / "outside")
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[1], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=location.format(tmp_path))
    sparse = helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.array([0])), [1])
    settings = {"constant": {"value": tensor}, "sparse constant": {"sparse_value": sparse}}.get(holder)
    nodes = [helper.make_node("Constant", [], ["w"], **settings)] if settings else []
    content = graph_of([*nodes, helper.make_node("Add", ["x", "w"], ["y"])], [] if settings else [tensor])
    (folder / "model.onnx").write_bytes(content)
    with pytest.raises(ModelError, match="outside the graph's folder"):
        resolve(folder / "model.onnx")


def test_an_onnx_file_is_not_exported_or_put_on_a_gpu(tmp_path):
    path = exported(tmp_path / "model.onnx", "samples")
    with pytest.raises(UsageError, match="can only be run"):
        samevoice.export_model(path, tmp_path / "again.onnx")
    with pytest.raises(UsageError, match="runs on cpu"):
        samevoice.load(path, device="cuda")


def spectrum(waveforms):
    return np.log(FILTERBANKS["wespeaker"].energies(waveforms).mean(axis=1))


def test_a_function_or_a_torch_module_is_a_model_known_by_what_it_does():
    module = Tiny(1, "samples")
    with torch.no_grad():
        assert distance(vectors(module), [module(torch.tensor(clip)[None])[0].numpy() for clip in CLIPS]) < 1e-6
    assert distance(vectors(spectrum), [spectrum(clip[None])[0] for clip in CLIPS]) < 1e-6
    functions = [spectrum, lambda waveforms: spectrum(waveforms), lambda waveforms: spectrum(waveforms)[:, ::-1]]
    first, same, other = (model.identity for model in resolve(functions))
    assert first == same != other
    assert samevoice.load([spectrum, "builtin"]).dimensions == 80 + 128


def test_a_function_s_vectors_are_never_taken_from_the_cache(voices):
    clip, calls = voices / "voice-a-01.opus", []
    model = samevoice.load(lambda waveforms: calls.append(waveforms.shape) or spectrum(waveforms), whole=True)
    model.embed(clip), model.embed(clip)
    assert calls[-2:] == [(1, len(read_audio(clip)))] * 2


@pytest.mark.parametrize(("function", "message"), [(np.abs, "one vector"), (lambda: 0, "cannot be run")])
def test_a_function_of_another_kind_is_refused(function, message):
    with pytest.raises(ModelError, match=message):
        samevoice.load(function)


def test_an_onnx_file_is_calibrated_and_remembered_by_a_library_and_an_archive(cli, voices, tmp_path):
    model = ["--model", exported(tmp_path / "model.onnx", "nemo"), "--front-end", "nemo"]
    clip, library = voices / "voice-a-01.opus", ["--library", tmp_path / "voices.sqlite"]
    assert cli("enroll", "Ann", clip, *model, *library).status == 0
    assert cli("identify", clip, *library, "--threshold", 0.999).stdout.count("Ann") == 1
    assert cli("index", clip, "-o", tmp_path / "archive", *model).status == 0
    assert clip.name in cli("search", clip, tmp_path / "archive", "--threshold", 0.9).stdout

    samevoice.export_model("builtin", tmp_path / "builtin.onnx")
    for file in voices.glob("voice-?-0[1-4].opus"):
        for rate in (13_000, 19_000):  # another speed makes another speaker
            (folder := tmp_path / "speakers" / f"{file.stem[6]}{rate}").mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / f"{file.stem}.wav", read_audio(file), rate)
    calibrating = cli("calibrate", tmp_path / "speakers", "--model", tmp_path / "builtin.onnx", "-o", tmp_path / "out")
    assert calibrating.status == 0, calibrating.stderr
    (tmp_path / "builtin.onnx").unlink()
    assert samevoice.verify(clip, clip, model=tmp_path / "out").same
