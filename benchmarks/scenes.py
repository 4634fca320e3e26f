"""The conversations on which diarization's settings are chosen, built from training speech. No sample is used twice."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.conversations import clips_by_speaker, spoken_spans
from benchmarks.harness import SHARED
from samevoice.audio.samples import read_audio
from samevoice.augment.effects import level, limit_band, mix, reverberate
from samevoice.augment.effort import with_other_effort
from samevoice.metrics.diarization import Turn
from samevoice.support.arrays import SAMPLE_RATE

_read = cache(read_audio)


@dataclass(frozen=True)
class Scene:
    corpora: tuple[str, ...]
    """Prefixes of speaker ids, of which one conversation takes one. "cv" is any one language of Common Voice."""
    people: tuple[int, ...] = (1, 2, 2, 3, 3, 4, 5)
    seconds: tuple[int, ...] = (40, 80, 150)
    turn_seconds: float = 4
    overlap: float = 0.2
    """The share of turns that start early, and of those into which someone interjects."""
    longest_turn: float = 25
    seconds_each: float = 1000
    level_decibels: float = 3
    room: bool = False
    distances: tuple[float, ...] = (0.1, 0.5, 1)
    """From the microphone, as the level of the room's echo over that of the direct sound."""
    moving: float = 0
    """The chance that a speaker has moved since their last turn."""
    lively: bool = False
    """Whether each turn is said at a pitch and an effort of its own."""
    music: bool = False
    telephone: bool = False


SCENES = {
    "studio": Scene(("ls",), (1, 2, 3, 4, 6, 9), (60, 150, 300), turn_seconds=8, overlap=0.1),
    "one language": Scene(("cv",)),
    "one microphone": Scene(("an4", "ocean", "commands"), (2, 3, 4, 5, 6, 8), overlap=0.1),
    "one room": Scene(("an4", "ocean", "cv"), (2, 3, 4, 5, 6), room=True),
    "meeting": Scene(("ls", "cv"), (2, 3, 4), (30, 30, 90), 2.5, 0.45, level_decibels=12, room=True),
    "moving": Scene(("ls", "cv"), (1, 1, 2, 3), (40, 80), level_decibels=6, room=True, moving=0.25),
    "lively": Scene(("ls", "ocean", "cv"), (1, 2, 2, 3, 4), (40, 70, 120), turn_seconds=2, lively=True),
    "music": Scene(("ls", "cv"), (1, 2, 3), (30, 60), music=True),
    "telephone": Scene(("ls", "ocean", "cv"), (2, 2, 3), (40, 80), overlap=0.3, telephone=True),
    "alike": Scene(("an4", "ocean", "commands"), (2, 3, 4, 6, 8), (60, 120), 3, overlap=0.05, telephone=True),
    "far": Scene(("ls", "ocean"), (1, 1, 2, 3), (40, 80), room=True, distances=(0, 8), moving=0.4),
    "introductions": Scene(("ls", "ocean", "cv"), (4, 6, 8, 10), (60,), 60, overlap=0, seconds_each=5),
    "quick": Scene(("an4", "ocean", "commands", "cv"), (2, 3, 4, 5), (40, 70), 9, 0, longest_turn=2, lively=True),
    "quick and calm": Scene(("an4", "ocean", "commands"), (2, 3, 4, 5), (40, 70), 9, 0, longest_turn=2, room=True),
}


def _perform(scene, rng):
    """Each speaker's own track, the background, and the true turns."""
    scripts = _cast(scene, rng)
    names, seconds = list(scripts), rng.choice(scene.seconds)
    shares = rng.dirichlet(np.full(len(names), 2.0))
    lead = 12 * SAMPLE_RATE * scene.music
    tracks = {name: np.zeros((seconds + 60) * SAMPLE_RATE, np.float32) for name in names}
    room, places, turns = _sound("rir", rng), {}, []

    def say(name, start, length):
        speech, scripts[name] = np.split(scripts[name], [int(length * SAMPLE_RATE)])
        if scene.lively:
            speech = with_other_effort(speech, rng)
        spans = spoken_spans(speech)
        turns.extend(Turn((start + a) / SAMPLE_RATE, (start + b) / SAMPLE_RATE, name) for a, b in spans)
        if name not in places or rng.random() < scene.moving:
            places[name] = 10 ** (rng.uniform(-1, 1) * scene.level_decibels / 20), rng.choice(scene.distances)
        gain, distance = places[name]
        speech = np.pad(speech * 0.04 * gain / level(speech), (0, SAMPLE_RATE // 2))
        if scene.room:
            speech = (speech + distance * reverberate(speech, room)) / (1 + distance) ** 1.5
        tracks[name][start : start + len(speech)] += speech
        return start + len(speech) - SAMPLE_RATE // 2

    now, speaker, free = lead + SAMPLE_RATE, None, dict.fromkeys(names, 0)
    while now < lead + seconds * SAMPLE_RATE and (able := [n for n in names if len(scripts[n]) > SAMPLE_RATE]):
        chances = np.array([shares[names.index(name)] * (0.1 if name == speaker else 1) for name in able])
        speaker = able[rng.choice(len(able), p=chances / chances.sum())]
        gap = -rng.uniform(0.2, 1) if rng.random() < scene.overlap else rng.uniform(0.05, 0.8)
        start = max(free[speaker], now + int(gap * SAMPLE_RATE))
        now = free[speaker] = say(speaker, start, min(0.6 + rng.exponential(scene.turn_seconds), scene.longest_turn))
        others = [name for name in able if free[name] < start]
        if others and now - start > 2 * SAMPLE_RATE and rng.random() < scene.overlap:
            other = others[rng.integers(len(others))]
            free[other] = say(other, int(rng.integers(start, now - SAMPLE_RATE)), rng.uniform(0.4, 1))
    length = max(free.values()) + SAMPLE_RATE + lead
    tracks = {name: track[:length] for name, track in tracks.items()}
    return tracks, _background(scene, sum(tracks.values()), lead, rng), sorted(turns)


def recording(scene, rng):
    """The samples of one microphone, and the true turns."""
    tracks, background, turns = _perform(scene, rng)
    samples = sum(tracks.values()) + background
    return limit_band(samples, 300, 3400, 6) if scene.telephone else samples, turns


def call(clips, crosstalk_decibels, rng, seconds=90):
    """[samples, 2] of two people who talk without heeding each other, which overlaps a third of the time."""
    tracks, turns = np.zeros((2, (seconds + 20) * SAMPLE_RATE), np.float32), []
    for track, name in zip(tracks, rng.choice(list(clips), 2, replace=False), strict=True):
        now = 0
        for path in rng.permutation(clips[name]):
            speech = _read(path)
            if (now := now + int(rng.exponential(3) * SAMPLE_RATE)) > seconds * SAMPLE_RATE:
                break
            track[now : now + len(speech)] = speech * 0.04 / level(speech)
            turns += [Turn((now + a) / SAMPLE_RATE, (now + b) / SAMPLE_RATE, name) for a, b in spoken_spans(speech)]
            now += len(speech)
    heard = tracks + 10 ** (crosstalk_decibels / 20) * tracks[::-1] + rng.normal(0, 1e-4, tracks.shape)
    return limit_band(heard, 300, 3400, 6).T, sorted(turns)


def _cast(scene, rng):
    """Each speaker's speech, end to end."""
    corpus = rng.choice(scene.corpora)
    groups = _groups(corpus)
    clips = groups[rng.integers(len(groups))]
    scripts = {}
    for name in rng.permutation(list(clips))[: rng.choice(scene.people)]:
        sounds = [_read(path) for path in rng.permutation(clips[name])]
        trimmed = [(sound, spans) for sound in sounds if (spans := spoken_spans(sound))]
        speech = [sound[max(0, spans[0][0] - 800) : spans[-1][1] + 1600] for sound, spans in trimmed]
        scripts[str(name)] = np.concatenate([each / level(each) for each in speech])[
            : int(scene.seconds_each * SAMPLE_RATE)
        ]
    return scripts


@cache
def _groups(corpus):
    """The sets of speakers who may meet."""
    if corpus in ("ls", "an4", "ocean"):
        return [clips_by_speaker("train/train.csv", corpus)]
    groups = {}
    for name, clips in clips_by_speaker("real/fit/labels.csv", at_least=6).items():
        if name.startswith("cv-") == (corpus == "cv"):
            groups.setdefault(name.rpartition("-")[0], {})[name] = clips
    return [group for group in groups.values() if len(group) >= 4]


def _background(scene, speech, lead, rng):
    background = rng.normal(0, 1e-4, len(speech)).astype(np.float32)
    if scene.music:
        music = np.resize(np.roll(_sound("music", rng), rng.integers(60 * SAMPLE_RATE)), len(speech))
        music *= 0.04 / level(music)
        music[lead:-lead] *= rng.choice([0, 0.2])
        return background + music
    if scene.room or rng.random() < 0.3:
        noise = np.resize(np.concatenate([_sound("noise", rng) for _ in range(6)]), len(speech))
        return background + mix(speech, noise, rng.uniform(12, 30)) - speech
    return background


def _sound(kind, rng):
    return _read(rng.choice(sorted((SHARED / "data" / "augment" / kind).iterdir())))
