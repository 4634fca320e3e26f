"""Clustering, on vectors made as the likeness scale assumes, for recordings too long to run the networks on."""

import numpy as np
import pytest
from scipy import sparse

from samevoice.diarization.channels import MIXED
from samevoice.diarization.clustering import assign_speakers
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.evidence import Evidence
from samevoice.diarization.mixture import NOBODY
from samevoice.diarization.segments import Links
from samevoice.scoring import Clips, Quality
from samevoice.support.arrays import unit


def evidence_of(people, *, noise_seconds=1.3, strangers=0.1, overlapped=()):
    """Segments of 1.5 s, of which the detector knows whether each neighbour is the same person."""
    rng, people = np.random.default_rng(0), np.asarray(people)
    common, *own = unit(rng.normal(size=(people.max() + 2, 192)))
    voices = strangers**0.5 * common + (1 - strangers) ** 0.5 * np.array(own)
    vectors = unit(voices[people] + unit(rng.normal(size=(len(people), 192))) * (noise_seconds / 1.5) ** 0.5)
    starts, shape = np.arange(len(people)) * 1.5, (len(people),) * 2
    links = np.ones(len(people) - 1, np.float32), (people[1:] == people[:-1]).astype(np.float32)
    shared, alike = (sparse.diags_array([each, each], offsets=[1, -1], shape=shape).tocsr() for each in links)
    spans, two = np.stack([starts, starts + 1.5], axis=1), np.isin(np.arange(len(people)), overlapped)
    clips = Clips(vectors, Quality.of(np.ones((len(people), 3))))
    return Evidence(spans, np.full(len(people), MIXED), clips, two, Links(shared, alike))


def turns(speakers, count):
    return np.random.default_rng(1).integers(speakers, size=count).repeat(2)


def assert_same_partition(found, people):
    assert len(set(zip(found, people, strict=True))) == len(set(found)) == len(set(people))


def test_thirty_people_keep_their_labels_through_hours():
    people = turns(30, 3000)
    assert_same_partition(assign_speakers(evidence_of(people), SpeakerCount())[:, 0], people)


@pytest.mark.parametrize(("noise_seconds", "strangers"), [(0.2, 0.7), (4, 0), (1, 0.5)])
def test_the_count_does_not_depend_on_a_models_cosines(noise_seconds, strangers):
    people = turns(4, 100)
    evidence = evidence_of(people, noise_seconds=noise_seconds, strangers=strangers)
    assert_same_partition(assign_speakers(evidence, SpeakerCount())[:, 0], people)


@pytest.mark.parametrize(
    ("least", "most", "expected"), [(1, 1, 1), (2, 2, 2), (7, 7, 7), (2, 5, 3), (4, 9, 4), (50, 50, 40)]
)
def test_counts_are_honoured_as_far_as_there_are_segments(least, most, expected):
    chosen = assign_speakers(evidence_of(turns(3, 20), overlapped=[4, 9]), SpeakerCount(least, most))
    assert len(set(chosen.flat) - {NOBODY}) == expected


def test_a_maximum_gives_up_the_smallest_speaker():
    people = np.array([0, 0, 1, 1] * 20 + [2] * 4)
    assert_same_partition(assign_speakers(evidence_of(people), SpeakerCount(1, 2))[:80, 0], people[:80])


def test_someone_heard_only_in_overlap_is_a_second_speaker_unless_one_is_the_most():
    evidence = evidence_of([0] * 20, overlapped=[5, 6, 7])
    assert np.flatnonzero(assign_speakers(evidence, SpeakerCount())[:, 1] == 1).tolist() == [5, 6, 7]
    assert assign_speakers(evidence, SpeakerCount(1, 1)).max() == 0


def test_a_noise_that_was_taken_for_speech_is_no_speaker():
    people = np.array([2] * 10 + [0, 0, 1, 1] * 20)
    evidence = evidence_of(people)
    evidence.clips.quality.speech_seconds[:10] = 0
    assert assign_speakers(evidence, SpeakerCount()).max() == 1


def test_one_voice_on_two_separated_channels_is_two_people_unless_one_is_the_most():
    sides = np.arange(40) % 2
    evidence = evidence_of([0] * 40, overlapped=[4])._replace(channels=sides)
    chosen = assign_speakers(evidence, SpeakerCount())
    assert_same_partition(chosen[:, 0], sides)
    assert (chosen[:, 1] == NOBODY).all()
    assert assign_speakers(evidence, SpeakerCount(1, 1)).max() == 0


def test_a_separated_channel_may_hold_a_panel_of_people_who_sound_alike():
    people = turns(5, 60)
    evidence = evidence_of(people, strangers=0.5)._replace(channels=np.minimum(people, 1))
    assert_same_partition(assign_speakers(evidence, SpeakerCount())[:, 0], people)
