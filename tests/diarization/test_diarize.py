from concurrent.futures import CancelledError

import numpy as np
import pytest
import soundfile
import soxr

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.augment.effects import reverberate
from samevoice.diarization import Turn, diarize, evidence, load_detector
from samevoice.formats.rttm import read_rttm
from samevoice.metrics.diarization import DiarizationErrors, diarization_errors
from samevoice.models.catalog import CATALOG
from samevoice.support.cancellation import cancelled_when
from samevoice.support.errors import UsageError


@pytest.fixture(scope="module")
def trio(converse, tmp_path_factory):
    path = tmp_path_factory.mktemp("trio") / "three people.wav"
    return path, converse(path, "ann bob cat ann bob")


def test_a_talk_with_overlaps_in_several_stretches(shared, embedder, detector, monkeypatch):
    monkeypatch.setattr(evidence, "_STRETCH_SAMPLES", 30 * 16_000)
    samples = read_audio(shared / "data/talks/talk06.opus")[: 80 * 16_000]
    result = diarize((samples, 16_000), embedder, segmentation=detector)
    errors = diarization_errors(read_rttm(shared / "data/talks/talk06.rttm")["talk06"], result.turns, scored=[(0, 80)])
    assert len(result.speakers) == errors.speakers == 4
    assert errors.der < 0.12
    assert any(later.start < turn.end for turn, later in zip(result.turns, result.turns[1:], strict=False))


def test_a_real_meeting(shared, embedder, detector):
    result = diarize(shared / "data/meetings/dev00.flac", embedder, segmentation=detector)
    assert len(result.speakers) == 2
    assert diarization_errors(read_rttm(shared / "data/meetings/dev00.rttm")["dev00"], result.turns).der < 0.25


@pytest.mark.parametrize("rate", [16_000, 8000])
def test_people_are_told_apart_after_noise(trio, embedder, detector, rate):
    noise = np.random.default_rng(0).normal(0, 0.03, 160_000)
    samples = soxr.resample(np.concatenate([noise, read_audio(trio[0])]), 16_000, rate)
    result = diarize((samples, rate), embedder, segmentation=detector)
    assert [speaker.label for speaker in result.speakers] == ["speaker-1", "speaker-2", "speaker-3"]
    assert diarization_errors([Turn(a + 10, b + 10, who) for a, b, who in trio[1]], result.turns).confusion < 0.3
    assert result.turns[0].start > 9.5


def test_an_exact_count_is_honoured_and_rttm_has_ten_fields(trio, embedder, detector):
    result = diarize(trio[0], embedder, speakers=4, segmentation=detector)
    lines = [line.split(" ") for line in result.render("rttm").splitlines()]
    assert {(len(fields), fields[1]) for fields in lines} == {(10, "three_people")}
    assert len({fields[7] for fields in lines}) == 4


def test_loudness_alone_tells_people_apart(trio, embedder):
    result = diarize(trio[0].read_bytes(), embedder, segmentation="none")
    assert (result.detector, len(result.speakers)) == ("loudness", 3)
    assert diarization_errors(trio[1], result.turns).confusion < 0.3


@pytest.mark.parametrize("by_loudness", [False, True])
@pytest.mark.parametrize(("level", "samples"), [(0.1, 100), (0.1, 700), (0, 48_000), (0.05, 80_000)])
def test_no_speech_is_an_empty_result(embedder, detector, by_loudness, level, samples):
    audio = np.random.default_rng(0).normal(0, level, samples), 16_000
    result = diarize(audio, embedder, min_speakers=2, segmentation="none" if by_loudness else detector)
    assert (result.turns, result.speakers, result.seconds) == ([], [], round(samples / 16_000, 3))
    assert [result.render(format) for format in ("rttm", "srt", "vtt")] == ["", "", "WEBVTT\n"]


def test_someone_who_steps_away_stays_one_speaker(shared, embedder, detector):
    reader = max(sorted((shared / "data/train").glob("ls-*")), key=lambda folder: len(list(folder.iterdir())))
    clips = [np.pad(read_audio(path)[:64_000], (0, 6000)) for path in sorted(reader.iterdir())[:8]]
    near, far = np.concatenate(clips[:4]), np.concatenate(clips[4:])
    room = np.random.default_rng(0).normal(size=12_000) * np.exp(-np.arange(12_000) / 2000)
    samples = np.concatenate([near, reverberate(far, room.astype(np.float32)) / 4])
    (speaker,) = diarize((samples, 16_000), embedder, segmentation=detector).speakers
    assert speaker.seconds > 0.6 * len(samples) / 16_000


def test_actors_who_shout_and_whisper_are_mostly_kept_whole_and_apart(shared, embedder, detector):
    errors = DiarizationErrors()
    for show in sorted((shared / "data/real/shows").glob("*.opus")):
        truth = read_rttm(show.with_suffix(".rttm"))[show.stem]
        errors += diarization_errors(truth, diarize(show, embedder, segmentation=detector).turns)
    assert errors.share(errors.confusion) < 0.18


def test_music_is_nobody(shared, trio, embedder, detector):
    music = [read_audio(path)[320_000:400_000] for path in sorted((shared / "data/augment/music").iterdir())]
    samples = np.concatenate([*music[:3], read_audio(trio[0]), *music[3:]])
    result = diarize((samples, 16_000), embedder, segmentation=detector)
    assert len(result.speakers) == 3
    assert 14.5 < result.turns[0].start < result.turns[-1].end < 33


def test_people_who_say_one_sentence_each_are_counted(shared, embedder, detector):
    readers = sorted((shared / "data/train").glob("ls-*"))[:8]
    clips = [np.pad(read_audio(min(reader.iterdir()))[:80_000], (0, 6400)) for reader in readers]
    assert len(diarize((np.concatenate(clips), 16_000), embedder, segmentation=detector).speakers) == 8


def test_int8_segmentation_agrees_with_float32(trio, campplus, segmentation, detector):
    exact = load_detector(segmentation, samevoice.load(campplus, precision="exact"))
    fast, true = (each(read_audio(trio[0])) for each in (detector, exact))
    assert 0 < np.abs(fast.speech - true.speech).mean() < 0.01


def test_it_can_be_cancelled(trio, embedder, detector):
    with cancelled_when(lambda: True), pytest.raises(CancelledError):
        diarize(trio[0], embedder, segmentation=detector)


@pytest.mark.parametrize(
    "counts", [{"speakers": 0}, {"speakers": 2, "max_speakers": 3}, {"min_speakers": 3, "max_speakers": 2}]
)
def test_counts_that_do_not_fit_are_refused_before_any_work(counts):
    with pytest.raises(UsageError, match="speakers"):
        diarize("absent.wav", "absent.pt", **counts)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_wrong_segmentation_file_is_named(embedder, tmp_path, content):
    (tmp_path / "wrong.onnx").write_bytes(content)
    with pytest.raises(samevoice.ModelError, match=r"wrong\.onnx is not an ONNX file of"):
        load_detector(tmp_path / "wrong.onnx", embedder)


def test_the_segmentation_model_is_fetched_and_its_absence_explained(embedder, segmentation, hub):
    with pytest.raises(samevoice.ModelError, match="--segmentation none"):
        load_detector(None, embedder)
    hub.publish("segmentation", segmentation.read_bytes())
    assert load_detector(None, embedder).name == "segmentation"
    assert CATALOG["segmentation"].path.is_file()


def test_builtin_needs_no_download_and_says_so(cli, hub, voices, tmp_path):
    clips = [read_audio(voices / f"voice-{voice}-{take:02}.opus") for take in (1, 2, 3) for voice in "ab"]
    soundfile.write(tmp_path / "two.wav", np.concatenate([np.pad(clip, (0, 8000)) for clip in clips]), 16_000)
    outcome = cli("diarize", tmp_path / "two.wav", "-o", tmp_path / "out", "--model", "builtin", "--json")
    assert outcome.status == 0
    assert "simpler speech detector" in outcome.stderr
    (result,) = outcome.json["recordings"]
    assert (result["detector"], len(result["speakers"])) == ("loudness", 2)
