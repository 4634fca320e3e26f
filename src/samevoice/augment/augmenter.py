"""A random chain of distortions, in the order that life applies them: room, noise, faults, channel, codec."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from samevoice.audio.samples import Audio, check_usable
from samevoice.augment import effects, synthetic
from samevoice.augment.damage import damaged
from samevoice.augment.decoded import DecodedFiles, piece, within_full_scale
from samevoice.augment.effort import with_other_effort
from samevoice.augment.sounds import Kind, find_sounds
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import AudioError
from samevoice.support.storage import PathLike

Chance = Annotated[float, msgspec.Meta(ge=0, le=1)]
Decibels = Annotated[float, msgspec.Meta(ge=-30, le=100)]

_BABBLE_MARGIN_DB = 8  # babble as loud as other noise would leave it open whose voice is meant
_LONGEST_ROOM_SAMPLES = 2 * SAMPLE_RATE


class Distortions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How often each distortion is applied."""

    spared: Chance = 0.0
    """The share of clips that get no distortion at all. The other chances apply to the rest."""
    reverberation: Chance = 0.5
    noise: Chance = 0.7
    music_share: Chance = 0.25
    babble_share: Chance = 0.1
    snr_db: tuple[Decibels, Decibels] = (-3, 18)
    synthetic_share: Chance = 0.2
    """Of noise, music and rooms, when there are recordings of them too."""
    colouring: Chance = 0.0
    """A random smooth filter, like another microphone."""
    gain_db: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.0
    """The most by which every clip is made louder or quieter."""
    band_limit: Chance = 0.25
    codec: Chance = 0.5
    codecs: Annotated[tuple[effects.CodecName, ...], msgspec.Meta(min_length=1)] = ("opus", "opus", "mp3", "mulaw")
    damage: Chance = 0.0
    """A random chain of other faults, such as clipping, lost packets and hum."""
    effort: Chance = 0.0
    """The voice is raised or lowered, even in a crop that is spared the rest."""


class Augmenter:
    """Call it with 16 kHz samples and a generator, which alone decides the result. Threads may share it."""

    def __init__(
        self, distortions: Distortions | None = None, folders: Iterable[PathLike] = (), speech: Sequence[Audio] = ()
    ) -> None:
        """`speech` is audio to make babble of, should the folders have none."""
        self.distortions = distortions or Distortions()
        self.skipped: dict[str, str] = {}
        """The cause, by path, for each file found unusable so far."""
        self._sounds: dict[Kind, Sequence[Audio]] = {**find_sounds(folders)}
        self._sounds["babble"] = self._sounds["babble"] or list(speech)
        self._store = DecodedFiles(3e8)

    def __call__(self, samples: Floats, rng: np.random.Generator) -> Floats:
        """The samples, distorted, at the same length."""
        chances = self.distortions
        if chances.effort and rng.random() < chances.effort:
            samples = np.resize(with_other_effort(samples, rng), len(samples))
        if chances.spared and rng.random() < chances.spared:
            return samples
        if rng.random() < chances.reverberation:
            samples = effects.reverberate(samples, self._room(rng))
        if rng.random() < chances.noise:
            samples = self._with_noise(samples, rng)
        if chances.damage and rng.random() < chances.damage:  # no draw otherwise, so a seed keeps its scene
            samples = damaged(samples, rng)
        if rng.random() < chances.colouring:
            samples = synthetic.coloured(samples, rng, spread_db=3)
        if rng.random() < chances.band_limit:
            samples = effects.limit_band(samples, *_band(rng))
        samples = within_full_scale(samples * np.float32(10 ** (rng.uniform(-1, 1) * chances.gain_db / 20)))
        if rng.random() < chances.codec:
            codec = chances.codecs[rng.integers(len(chances.codecs))]
            samples = effects.through_codec(samples, codec, int(rng.choice(effects.CODECS[codec].bit_rates)))
        return samples

    def _room(self, rng: np.random.Generator) -> Floats:
        response = self._recording("room", rng)
        return synthetic.room(rng) if response is None else response[:_LONGEST_ROOM_SAMPLES].astype(np.float32)

    def _with_noise(self, samples: Floats, rng: np.random.Generator) -> Floats:
        chances, length = self.distortions, len(samples)
        snr_db, draw = rng.uniform(min(chances.snr_db), max(chances.snr_db)), rng.random()
        if draw < chances.babble_share:
            talkers = [self._recording("babble", rng) for _ in range(rng.integers(3, 7))]
            if voices := [piece(talker, length, rng) for talker in talkers if talker is not None]:
                babble = np.sum([voice / effects.level(voice) for voice in voices], axis=0)
                return effects.mix(samples, babble, snr_db + _BABBLE_MARGIN_DB)
        is_music = draw > 1 - chances.music_share
        recording = self._recording("music" if is_music else "noise", rng)
        if recording is None:
            return effects.mix(samples, (synthetic.music if is_music else synthetic.noise)(length, rng), snr_db)
        # A few recordings become many when each is played at another speed.
        speed = 2 ** rng.uniform(-0.4, 0.4)
        noise = effects.change_speed(piece(recording, int(length * speed) + 2, rng), speed, quality="LQ")
        return effects.mix(samples, noise[:length], snr_db)

    def _recording(self, kind: Kind, rng: np.random.Generator) -> NDArray[np.float16] | None:
        """None when it is to be synthesised instead."""
        files = self._sounds[kind]
        if not files or (kind != "babble" and rng.random() < self.distortions.synthetic_share):
            return None
        audio = files[int(rng.integers(len(files)))]
        try:
            return self._store.read(audio, check=_check_response if kind == "room" else check_usable)
        except AudioError as error:
            if isinstance(audio, str):  # a corpus names its own segments when it reads them
                self.skipped[audio] = str(error)
            return None


def _check_response(samples: Floats) -> None:
    """A small room's response is rightly short and all but silent."""
    if not samples.any():
        raise AudioError("silent")


def _band(rng: np.random.Generator) -> tuple[int, int, int]:
    """A filter's corners and order: mostly a telephone's."""
    order = int(rng.choice([2, 4, 6, 8]))
    if rng.random() < 0.7:
        return 300, 3400, order
    return int(rng.choice([50, 100, 200, 400])), int(rng.choice([3000, 3800, 5000, 7000])), order
