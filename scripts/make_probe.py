"""Synthesise the speech that int8 ranges are measured on.

usage: make_probe.py VOICE.onnx...

It needs the piper-tts package. The shipped probe used Piper's public-domain voices en_US-ljspeech-medium and
en_US-john-medium. Raise `samevoice.runtime.cpu.PREPARATION_VERSION` with each new probe.
"""

import sys

import numpy as np
import soundfile
from piper import PiperVoice

from samevoice.audio.samples import read_audio
from samevoice.augment import Augmenter, Distortions
from samevoice.runtime.probe import PROBE, PROBE_CLIPS
from samevoice.support.arrays import SAMPLE_RATE

SENTENCES = [
    "Bright foxes jump, and the dozy geese quack loudly.",
    "She measured the garage door with a yellow ruler.",
    "Why would anyone choose such a noisy old engine?",
    "Thick fog covered the harbour long before five.",
    "Put the cheese, the jam and both peaches in your bag.",
    "Oh no! I thought you were going home on Tuesday.",
    "Seven, nineteen, forty three, eight hundred and two.",
]
CLIP_SAMPLES = 3 * SAMPLE_RATE // 2

rng = np.random.default_rng(0)
voices = [PiperVoice.load(path) for path in sys.argv[1:]]
distort = Augmenter(Distortions(reverberation=0.4, noise=0.7, snr_db=(0, 25), band_limit=0.25, codec=0.3))
clips = []
for number in range(PROBE_CLIPS):
    chunks = list(voices[number % len(voices)].synthesize(SENTENCES[number % len(SENTENCES)]))
    # Playing a voice faster or slower makes another speaker of it.
    rate = int(chunks[0].sample_rate * rng.uniform(0.82, 1.25))
    speech = read_audio((np.concatenate([chunk.audio_float_array for chunk in chunks]), rate))
    padded = np.pad(speech, (0, SAMPLE_RATE // 2))
    start = rng.integers(len(padded) - CLIP_SAMPLES)
    clip = padded[start : start + CLIP_SAMPLES] + rng.normal(0, 3e-4, CLIP_SAMPLES)
    clip = distort(clip.astype(np.float32), rng)
    clips.append(clip / np.abs(clip).max() * rng.uniform(0.2, 0.9))
soundfile.write(PROBE, np.concatenate(clips), SAMPLE_RATE, "OPUS", format="OGG", compression_level=0.88)
