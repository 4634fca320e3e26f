import json
import logging
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.embedding import Embeddings
from samevoice.embedding.windows import windows
from samevoice.formats.inputs import expand
from samevoice.support.arrays import unit
from samevoice.support.errors import InputError, UsageError
from samevoice.support.progress import displayed, log_lines


@pytest.fixture(scope="module")
def exact(campplus):
    return samevoice.load(campplus, precision="exact")


@pytest.fixture(scope="module")
def small():
    return samevoice.load("builtin", precision="exact")


def cosines(first, second):
    return (unit(first) * unit(second)).sum(axis=-1)


def speech_of(shared, speaker_rank, seconds):
    labels = [line.split(",") for line in (shared / "data/clean/labels.csv").read_text().splitlines()[1:]]
    speaker = sorted({label[1] for label in labels})[speaker_rank]
    clips = [read_audio(shared / "data/clean" / label[0]) for label in labels if label[1] == speaker]
    return np.concatenate(clips)[: seconds * 16000]


@pytest.mark.parametrize("name", ["wild", "clean"])
@pytest.mark.parametrize(("precision", "mean", "worst"), [("exact", 0.9999, 0.9999), ("auto", 0.99, 0.95)])
def test_campplus_matches_the_published_vectors(shared, campplus, name, precision, mean, worst):
    recordings = expand(shared / "data" / name / "files.csv")[:16]
    vectors = samevoice.load(campplus, precision=precision, whole=True).embed(recordings).vectors
    agreement = cosines(vectors, np.load(shared / "reference" / f"campplus-{name}.npy")[:16])
    assert agreement.mean() > mean
    assert agreement.min() > worst


@pytest.mark.parametrize(("precision", "least"), [("exact", 0.99999), ("auto", 0.999)])
def test_vector_is_the_same_alone_in_a_batch_and_in_any_order(voices, precision, least):
    model, files = samevoice.load("builtin", precision=precision), sorted(voices.glob("*.opus"))[::4]
    together = model.embed(files, cache=False).vectors
    assert cosines(together, model.embed(files[::-1], cache=False).vectors[::-1]).min() > least
    alone = np.concatenate([model.embed(file, cache=False).vectors for file in files[:5]])
    assert cosines(together[:5], alone).min() > least


def test_bad_inputs_keep_their_rows_and_the_rest_is_finished(cli, voices, tmp_path):
    shutil.copy(voices / "voice-a-01.opus", tmp_path / "good.opus")
    soundfile.write(tmp_path / "silent.wav", np.zeros(40 * 16000), 16000)
    (tmp_path / "text.wav").write_text("not a recording")
    names = ["good.opus", "silent.wav", "text.wav", "gone.wav", "good.opus"]
    (tmp_path / "list.csv").write_text("\n".join(["filepath", *names]))
    outcome = cli("embed", tmp_path / "list.csv", "--model", "builtin", "-o", tmp_path / "v.npy", "--json")
    assert outcome.status == 3
    assert list(outcome.json["skipped"]) == names[1:4]
    assert "Skipped silent.wav: silent" in outcome.stderr
    vectors = np.load(tmp_path / "v.npy")
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, np.nan, np.nan, np.nan, 1], rtol=1e-5)
    companion = json.loads((tmp_path / "v.npy.json").read_text())
    assert companion["model"] == "builtin"
    assert companion["rows"][0].items() > {"filepath": names[0], "status": "ok"}.items()
    assert companion["rows"][1] == {"filepath": names[1], "status": "silent"}
    read = Embeddings.read(tmp_path / "v.npy")
    assert (read.paths, read.skipped) == (names, outcome.json["skipped"])


def test_saved_vectors_keep_their_seconds_and_quality(small, voices, tmp_path):
    embeddings = small.embed([voices / "voice-a-01.opus", tmp_path / "gone.wav", voices / "voice-b-01.opus"])
    embeddings.save(tmp_path / "v.npy")
    read = Embeddings.read(tmp_path / "v.npy")
    np.testing.assert_array_equal(read.seconds, embeddings.seconds)
    np.testing.assert_array_equal(read.quality, embeddings.quality)


def test_released_vectors_open_and_are_those_of_whole_clips(small, voices):
    read = Embeddings.read(Path(__file__).parents[1] / "released/vectors/vectors.npy")
    assert read.paths == ["voice-a-01.opus", "gone.opus", "voice-b-01.opus"]
    assert (list(read.skipped), read.model_identity, read.quality) == (["gone.opus"], small.identity, None)
    today = small.embed([voices / name for name in read.paths[::2]], whole=True)
    assert cosines(read.vectors[::2], today.vectors).min() > 0.9999


def test_companion_of_other_vectors_does_not_name_the_rows(small, voices, tmp_path):
    embeddings = small.embed([voices / "voice-a-01.opus", voices / "voice-b-01.opus"])
    embeddings.save(tmp_path / "v.npy")
    np.save(tmp_path / "v.npy", embeddings.vectors[::-1])
    assert Embeddings.read(tmp_path / "v.npy").paths == ["0", "1"]


@pytest.mark.parametrize("array", [np.ones(3), np.ones((0, 3)), np.array([["a"]]), np.array([[None]])])
def test_npy_that_holds_no_vectors_is_refused(tmp_path, array):
    np.save(tmp_path / "v.npy", array)
    with pytest.raises(InputError, match=r"v\.npy"):
        Embeddings.read(tmp_path / "v.npy")


@pytest.mark.parametrize(("seconds", "pieces"), [(30, [30]), (31, [3] * 9 + [4]), (48, [3] * 16)])
def test_clip_is_whole_up_to_thirty_seconds(seconds, pieces):
    samples = np.arange(seconds * 16000, dtype=np.float32)
    cut = list(windows(np.array_split(samples, 7)))
    assert [len(piece) / 16000 for piece in cut] == pieces
    np.testing.assert_array_equal(np.concatenate(cut), samples)


def test_long_file_is_its_speaker_and_silence_does_not_count(shared, exact):
    speech = speech_of(shared, 0, 36)
    result = exact.embed([(speech[: 20 * 16000], 16000), (speech, 16000), (np.pad(speech, (0, 60 * 16000)), 16000)])
    assert cosines(result.vectors[0], result.vectors[1]) > 0.9
    assert cosines(result.vectors[1], result.vectors[2]) > 0.9999
    assert (result.seconds.tolist(), result.several_voices) == ([20, 36, 96], [])


def test_long_file_of_two_people_points_to_diarize(shared, exact, caplog):
    one_person, quick_turns = (read_audio(shared / f"data/talks/talk0{n}.opus")[: 54 * 16000] for n in (0, 1))
    assert exact.embed([(one_person, 16000), (quick_turns, 16000)]).several_voices == [1]
    assert "samevoice diarize" in caplog.text


def test_long_file_is_read_in_bounded_memory(small, voices, tmp_path):
    with soundfile.SoundFile(tmp_path / "long.wav", "w", 16000, 1) as file:
        file.write(np.tile(read_audio(voices / "voice-a-01.opus"), 10))
        for _ in range(60):
            file.write(np.zeros(60 * 16000, np.int16))
    tracemalloc.start()
    result = small.embed(tmp_path / "long.wav", cache=False)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.seconds[0] > 3600
    assert peak_bytes < 60e6  # the samples alone are 230 MB


def test_ensemble_cosines_are_the_weighted_mean_of_its_members(campplus, exact, small, voices):
    files = [voices / "voice-a-01.opus", voices / "voice-b-01.opus"]
    both = samevoice.load([campplus, "builtin"], weights=[3, 1], precision="exact").embed(files).vectors
    first, second = (cosines(*model.embed(files).vectors) for model in (exact, small))
    assert both.shape == (2, exact.dimensions + small.dimensions)
    assert cosines(*both) == pytest.approx(0.75 * first + 0.25 * second, abs=1e-5)
    with pytest.raises(UsageError, match="one positive weight for each"):
        samevoice.load([campplus, "builtin"], weights=[1])


def test_crops_are_averaged(small, voices):
    samples = read_audio(voices / "voice-a-01.opus")[:48000]
    expected = small.embed_samples([samples[:36000], samples[6000:42000], samples[12000:]]).mean(axis=0)
    whole, cropped = (small.embed((samples, 16000), crops=count, whole=True).vectors[0] for count in (1, 3))
    assert cosines(cropped, expected) > 0.99999 > cosines(cropped, whole)


def test_progress_gives_the_time_left(small, voices, caplog):
    with caplog.at_level(logging.INFO, "samevoice"), displayed(lambda title, total: log_lines(title, total, 0)):
        small.embed(sorted(voices.glob("*.opus"))[:2])
    assert "Embedding: 100%, 0 s left" in caplog.text


def test_output_never_replaces_an_input(cli, voices, tmp_path):
    clip = shutil.copy(voices / "voice-a-01.opus", tmp_path)
    outcome = cli("embed", tmp_path, "--model", "builtin", "-o", clip)
    assert (outcome.status, "one of the inputs" in outcome.stderr) == (2, True)
    assert len(read_audio(clip))


def test_clips_embedded_for_other_work_get_the_same_vectors_and_causes(small, voices):
    paths = sorted(voices.glob("*-01.opus"))
    *clips, cause = small.embed_clips([*map(read_audio, paths), np.zeros(8000, np.float32)])
    np.testing.assert_allclose([clip.vector for clip in clips], small.embed(paths, cache=False).vectors, atol=1e-6)
    assert cause == "silent"
