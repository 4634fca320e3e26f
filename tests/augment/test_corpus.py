import numpy as np
import pytest

from samevoice.augment import read_corpus
from samevoice.augment.sounds import find_sounds
from samevoice.support.errors import InputError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_the_first_folder_is_the_speaker(tmp_path, monkeypatch):
    touch(tmp_path / "data", "ana/video1/1.wav", "ana/video2/1.wav", "bo/1.flac", "stray.wav", "bo/notes.txt")
    monkeypatch.chdir(tmp_path / "data")
    for spelling in (tmp_path / "data", ".", "../data/"):
        corpus = read_corpus(spelling)
        assert corpus.names == ["ana", "bo"]
        assert corpus.speakers.tolist() == [0, 0, 1, -1]


def test_a_list_may_leave_speakers_unknown(tmp_path):
    (tmp_path / "list.csv").write_text("\ufeffSpeaker_ID;FilePath\r\nbo;a.wav\r\n;b.wav\r\n\r\nana;c.wav\r\n")
    corpus = read_corpus(tmp_path / "list.csv")
    assert corpus.paths == [str(tmp_path / name) for name in ("a.wav", "b.wav", "c.wav")]
    assert corpus.speakers.tolist() == [1, -1, 0]
    subset = corpus.subset(np.array([1, 0]))
    assert (subset.names, subset.speakers.tolist(), subset.labelled) == (["bo"], [-1, 0], False)


@pytest.mark.parametrize(("text", "cause"), [("filepath,speaker_id\n", "no recordings"), ("a,b\n1,2\n", "filepath")])
def test_a_useless_list_is_refused(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_corpus(tmp_path / "list.csv")


def test_musan_and_the_rir_corpus_are_sorted_by_kind(tmp_path):
    kinds = {
        "musan/music/fma/music-fma-0001.wav": "music",
        "musan/noise/free-sound/noise-free-sound-0001.wav": "noise",
        "musan/speech/librivox/speech-librivox-0001.wav": "babble",
        "RIRS_NOISES/simulated_rirs/smallroom/Room001/Room001-00001.wav": "room",
        "RIRS_NOISES/pointsource_noises/noise-free-sound-0000.wav": "noise",
        "RIRS_NOISES/real_rirs_isotropic_noises/RVB2014_type1_noise_largeroom1_1.wav": "noise",
        "RIRS_NOISES/real_rirs_isotropic_noises/RVB2014_type1_rir_largeroom1_far_angla.wav": "room",
        "RIRS_NOISES/real_rirs_isotropic_noises/air_type1_air_binaural_booth_0_1.wav": "room",
        "street/bus.wav": "noise",
    }
    touch(tmp_path / "music", *kinds)
    found = find_sounds([tmp_path / "music" / name for name in ("musan", "RIRS_NOISES", "street")])
    assert {path: kind for kind, paths in found.items() for path in paths} == {
        str(tmp_path / "music" / name): kind for name, kind in kinds.items()
    }


def test_a_folder_without_sounds_is_refused(tmp_path):
    with pytest.raises(InputError, match="nothing in it to augment with"):
        find_sounds([tmp_path])


def test_training_reads_the_segments_of_a_kaldi_folder(tmp_path, voices, cli):
    (tmp_path / "wav.scp").write_text("".join(f"{name} {voices}/voice-{name}-01.opus\n" for name in "ab"))
    (tmp_path / "segments").write_text("a1 a 0 1\na2 a 1 2\nb1 b 0 1\nb2 b 1 2\nlate b 90 91\n")
    arguments = ["--model", "builtin", "--recipe", "robust", "--steps", 1, "-o", tmp_path / "out", "--json"]
    skipped = cli("train", tmp_path, *arguments).json["skipped"]
    assert skipped == {f"{voices}/voice-b-01.opus@90-91": "the recording ends before 90 s"}
