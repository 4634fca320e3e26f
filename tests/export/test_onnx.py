import numpy as np
import onnx
import pytest
import sherpa_onnx
import soundfile

from samevoice.export import export_model, onnx_file
from samevoice.features import FRONT_ENDS
from samevoice.runtime.session import open_session
from samevoice.runtime.torch_engine import TorchEngine
from samevoice.support.arrays import unit
from samevoice.support.errors import ModelError
from tests.targets.small import BASE_STYLE, architecture, distance, small_ecapa, small_wavlm, speech

CLIPS = speech(4_000, 12_345)


def run(path, inputs):
    session = open_session(path.read_bytes())
    return np.concatenate([session.run(None, {session.get_inputs()[0].name: each[None]})[0] for each in inputs])


@pytest.fixture(scope="module")
def exported_campplus(campplus, cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "campplus.onnx"
    report = cli("export", campplus, "--to", "onnx", "-o", path, "--json").json
    assert (report["precision"], report["sherpa_onnx"], report["cosine"] >= 0.9999) == ("float32", True, True)
    return path


def test_sherpa_onnx_tells_voices_apart_with_the_export(exported_campplus, shared):
    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(exported_campplus))
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)
    folder = shared / "data" / "clean"
    vectors = []
    for name in (folder / "files.csv").read_text().split()[1:4]:
        stream = extractor.create_stream()
        stream.accept_waveform(16_000, soundfile.read(folder / name, dtype="float32")[0])
        stream.input_finished()
        vectors.append(extractor.compute(stream))
    cosines = np.array(vectors) @ unit(np.load(shared / "reference" / "campplus-clean.npy")[:3]).T
    assert cosines.diagonal().min() > 0.8  # its filterbank is not quite the authors'
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2]


def test_quantised_campplus_keeps_its_accuracy_on_noisy_speech(campplus, exported_campplus, shared, tmp_path):
    assert export_model(campplus, tmp_path / "small.onnx", waveform=True, quantise=True).precision == "int8"
    batch = open_session((tmp_path / "small.onnx").read_bytes()).run(
        None, {"samples": np.stack([CLIPS[1], CLIPS[1][::-1]])}
    )[0]
    assert (batch * run(tmp_path / "small.onnx", [CLIPS[1], CLIPS[1][::-1].copy()])).sum(axis=1).min() > 0.99
    assert (tmp_path / "small.onnx").stat().st_size < 0.5 * exported_campplus.stat().st_size
    folder = shared / "data" / "wild"
    clips = [soundfile.read(folder / n, dtype="float32")[0] for n in (folder / "files.csv").read_text().split()[1:9]]
    expected = unit(np.load(shared / "reference" / "campplus-wild.npy")[:8])
    assert (run(tmp_path / "small.onnx", clips) * expected).sum(axis=1).min() > 0.97


@pytest.mark.parametrize("name", ["resnet34", "eres2netv2", "ecapa-student"])
def test_each_architecture_takes_features_of_any_length(name, tmp_path):
    model, path = architecture(name), tmp_path / "model.onnx"
    report = export_model(model, path)
    onnx.checker.check_model(path)
    vectors = run(path, map(FRONT_ENDS[model.front_end], CLIPS))
    np.testing.assert_allclose(vectors, unit(TorchEngine(model)(CLIPS)), atol=1e-4)
    metadata = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    assert metadata.get("normalize_samples") == {"resnet34": "0", "eres2netv2": "1"}.get(name)
    assert report.sherpa_onnx == ("framework" in metadata)


@pytest.mark.parametrize("name", ["3d-speaker", "wespeaker", "log-mel", "wavlm", "wav2vec2"])
def test_with_the_front_end_inside_it_takes_a_batch_of_samples(name, tmp_path):
    backbones = {"wavlm": {}, "wav2vec2": {"model_type": "wav2vec2", **BASE_STYLE}}
    model = small_wavlm(**backbones[name]) if name in backbones else small_ecapa(name)
    assert not export_model(model, tmp_path / "model.onnx", waveform=name not in backbones).sherpa_onnx
    onnx.checker.check_model(tmp_path / "model.onnx")
    batch = np.stack([np.pad(CLIPS[1], (0, 3000)), 0.01 * np.pad(CLIPS[1][::-1], (3000, 0))])
    vectors = open_session((tmp_path / "model.onnx").read_bytes()).run(None, {"samples": batch})[0]
    assert distance(vectors, TorchEngine(model)(batch)) < 1e-3


@pytest.mark.parametrize("name", ["resnet34", "wavlm"])
def test_a_quantised_export_is_int8_and_smaller(name, tmp_path):
    model = small_wavlm(intermediate_size=1024) if name == "wavlm" else architecture(name)
    assert export_model(model, tmp_path / "model.onnx", waveform=True, quantise=True).precision == "int8"
    assert (tmp_path / "model.onnx").stat().st_size < 0.75 * sum(tensor.nbytes for tensor in model.tensors.values())
    assert (run(tmp_path / "model.onnx", CLIPS[1:]) * unit(TorchEngine(model)(CLIPS[1:]))).sum() > 0.995


def test_int8_that_falls_short_gives_way_to_float16(tmp_path, monkeypatch):
    wrong = onnx_file.quantised_graph(small_wavlm(seed=1))
    monkeypatch.setattr(onnx_file, "quantised_graph", lambda model: wrong)
    assert export_model(small_wavlm(), tmp_path / "model.onnx", quantise=True).precision == "float16 weights"


def test_an_export_that_fails_its_check_leaves_the_older_file(tmp_path, monkeypatch):
    (tmp_path / "model.onnx").write_text("older")
    add_front_end = onnx_file.Additions.add_front_end
    monkeypatch.setattr(onnx_file.Additions, "add_front_end", lambda self, name: add_front_end(self, "wespeaker"))
    with pytest.raises(ModelError, match="was not written"):
        export_model(small_ecapa(), tmp_path / "model.onnx", waveform=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]
