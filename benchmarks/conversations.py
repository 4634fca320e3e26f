"""Conversations simulated from labelled clips, with their true turns."""

import numpy as np
import soundfile
import soxr

from benchmarks.harness import SHARED
from samevoice.audio.samples import read_audio
from samevoice.formats.rttm import read_rttm, rttm
from samevoice.formats.tables import read_table
from samevoice.metrics.diarization import Turn
from samevoice.support.arrays import SAMPLE_RATE

DATA = SHARED / "data"
HOP = SAMPLE_RATE // 100


def clips_by_speaker(table, prefix="", at_least=10):
    """The paths of each speaker's clips in one of the shared lists."""
    path = DATA / table
    columns = read_table(path, ["filepath", "speaker_id"])
    clips = {}
    for file, speaker in zip(columns["filepath"], columns["speaker_id"], strict=True):
        clips.setdefault(speaker, []).append(path.parent / file)
    return {name: own for name, own in sorted(clips.items()) if name.startswith(prefix) and len(own) >= at_least}


def spoken_spans(samples):
    """The clip's speech, in samples: what is within 30 dB of its loud frames, with pauses under 0.3 s filled."""
    power = (samples[: len(samples) // HOP * HOP].reshape(-1, HOP) ** 2).mean(axis=1)
    loud = np.flatnonzero(power > max(np.quantile(power, 0.95) / 1000, 4 * np.quantile(power, 0.03)))
    return [
        (run[0] * HOP, (run[-1] + 1) * HOP)
        for run in np.split(loud, np.flatnonzero(np.diff(loud) > 30) + 1)
        if len(run)
    ]


def conversation(clips, seconds, rng, mean_turn_seconds=4.0):
    """Yield (block of samples, its turns). Speakers talk unequal amounts, and one turn in five starts early."""
    names = list(clips)
    audio = {name: [read_audio(path) for path in paths] for name, paths in clips.items()}
    shares = rng.uniform(1, 4, len(names))
    held, written, speaker = np.zeros(SAMPLE_RATE, np.float32), 0, -1
    while written < seconds * SAMPLE_RATE:
        chances = shares * np.where(np.arange(len(names)) == speaker, 0.15, 1)
        previous, speaker = speaker, rng.choice(len(names), p=chances / chances.sum())
        own = audio[names[speaker]]
        clip = own[rng.integers(len(own))]
        length = min(len(clip), int((0.5 + rng.exponential(mean_turn_seconds)) * SAMPLE_RATE))
        clip = clip[rng.integers(len(clip) - length + 1) :][:length]
        if not (spans := spoken_spans(clip)) or spans[-1][1] - spans[0][0] < 0.4 * SAMPLE_RATE:
            continue
        first = spans[0][0]
        clip = clip[first : spans[-1][1]]
        early = speaker != previous and rng.random() < 0.2
        start = max(0, len(held) + int((-rng.uniform(0.2, 1.2) if early else rng.uniform(0.05, 0.8)) * SAMPLE_RATE))
        held = np.pad(held, (0, max(0, start + len(clip) - len(held))))
        held[start : start + len(clip)] += clip * (0.04 * 10 ** rng.uniform(-0.15, 0.15) / clip.std())
        offset = written + start - first
        turns = [Turn((offset + a) / SAMPLE_RATE, (offset + b) / SAMPLE_RATE, names[speaker]) for a, b in spans]
        yield held[:start], turns
        held, written = held[start:], written + start
    yield held, []


def whole(blocks):
    """A conversation's samples and turns."""
    samples, turns = zip(*blocks, strict=True)
    return np.concatenate(samples), [turn for some in turns for turn in some]


def other_people(scratch):
    """Ten two-minute conversations among speakers who are in neither shared set, every other one with noise."""
    talks = (read_rttm(path)[path.stem] for path in (DATA / "talks").glob("*.rttm"))
    in_talks = {turn.speaker for turns in talks for turn in turns}
    clips = {name: own for name, own in clips_by_speaker("clean/labels.csv").items() if name not in in_talks}
    noises, rng = sorted((DATA / "augment" / "noise").iterdir()), np.random.default_rng(0)
    for number, people in enumerate([1, 2, 2, 3, 3, 4, 4, 5, 6, 8]):
        samples, turns = whole(
            conversation({name: clips[name] for name in rng.choice(list(clips), people, False)}, 120, rng)
        )
        noise = np.resize(np.concatenate([read_audio(path) for path in rng.choice(noises, 6)]), len(samples))
        path = write(
            scratch / "others" / f"{number}.wav", [samples + number % 2 * 0.2 * samples.std() / noise.std() * noise]
        )
        path.with_suffix(".rttm").write_text(rttm(path.stem, turns))
    return scratch / "others"


def write(path, blocks, rate=SAMPLE_RATE):
    path.parent.mkdir(exist_ok=True)
    resampler = soxr.ResampleStream(SAMPLE_RATE, rate, 1)
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        for block in blocks:
            file.write(resampler.resample_chunk(block).clip(-1, 1))
    return path
