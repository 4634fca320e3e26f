"""Manifests from lhotse's own writer give the samples that lhotse itself loads."""

import lhotse
import numpy as np
import pytest
import soundfile

from samevoice.audio.samples import read_audio
from samevoice.formats.inputs import expand
from samevoice.support.errors import InputError


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lhotse")
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (64_000, 3))
    soundfile.write(folder / "talk.wav", noise[:, 0], 16000)
    soundfile.write(folder / "call.wav", noise[:, 1:], 16000)
    recordings = lhotse.RecordingSet([lhotse.Recording.from_file(folder / f"{name}.wav") for name in ("talk", "call")])
    said = [("talk", 0.5, 0, "ann"), ("talk", 2.25, 0, "bob"), ("call", 1, 1, "cy")]
    supervisions = lhotse.SupervisionSet(
        [
            lhotse.SupervisionSegment(f"{name}-{speaker}", name, start, 1.5, channel, speaker=speaker)
            for name, start, channel, speaker in said
        ]
    )
    recordings.to_file(folder / "set_recordings_dev.jsonl.gz")
    supervisions.to_file(folder / "set_supervisions_dev.jsonl.gz")
    return folder, lhotse.CutSet.from_manifests(recordings, supervisions).to_eager()


def assert_same(recordings, cuts):
    assert [(each.name, each.speaker) for each in recordings] == [(cut.id, cut.supervisions[0].speaker) for cut in cuts]
    for recording, cut in zip(recordings, cuts, strict=True):
        np.testing.assert_allclose(read_audio(recording.audio), cut.load_audio().mean(axis=0), atol=1e-6)


@pytest.mark.parametrize("name", ["cuts.jsonl", "cuts.jsonl.gz", "cuts.json"])
def test_cuts(corpus, name):
    folder, whole = corpus
    (cuts := whole.trim_to_supervisions(keep_overlapping=False).to_eager()).to_file(folder / name)
    assert_same(expand(folder / name), cuts)


def test_recordings_with_supervisions(corpus):
    folder, whole = corpus
    recordings, supervisions = (folder / f"set_{kind}_dev.jsonl.gz" for kind in ("recordings", "supervisions"))
    assert_same(expand(supervisions), whole.trim_to_supervisions(keep_overlapping=False).to_eager())
    assert expand([recordings, supervisions]) == expand(supervisions)
    assert [(each.name, each.audio) for each in expand(recordings)] == [
        (name, str(folder / f"{name}.wav")) for name in ("talk", "call")
    ]
    assert expand(supervisions, utterances=False) == expand(recordings)


def test_a_cut_with_several_speakers_gives_its_supervisions(corpus):
    folder, whole = corpus
    (cuts := lhotse.CutSet([whole[0].truncate(offset=0.25)])).to_file(folder / "long.jsonl")
    assert_same(expand(folder / "long.jsonl"), cuts.trim_to_supervisions().to_eager())
    assert [each.name for each in expand(folder / "long.jsonl", utterances=False)] == [cuts[0].id]


def test_what_lhotse_would_have_to_compute_is_refused(corpus):
    folder, whole = corpus
    command = lhotse.AudioSource("command", [0], f"touch {folder}/ran")
    for manifest, message in [
        (lhotse.CutSet([whole[0].perturb_speed(1.1)]), "Speed is not applied"),
        (lhotse.CutSet([whole[0].pad(9)]), "no stretch of one audio file"),
        (lhotse.RecordingSet([lhotse.Recording("x", [command], 16000, 16000, 1)]), "never run"),
        (lhotse.SupervisionSet(whole[0].supervisions), "recordings are not beside it"),
    ]:
        manifest.to_file(folder / "odd.jsonl")
        with pytest.raises(InputError, match=message):
            expand(folder / "odd.jsonl")
    assert not (folder / "ran").exists()
