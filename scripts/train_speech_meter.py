"""Train the network that finds speech and judges its clarity. It needs torch and tinysoundfont.

The shipped one has heard LibriSpeech, speechocean762, AN4, Common Voice and Arabic Speech Commands; ESC-10, Tanner
Helland's free music and the IR-Library's rooms; Sonic Pi's samples; and Frank Wen's Fluid (R3) SoundFont.
"""

import argparse
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from speech_meter_sounds import revoiced, tones, write_tunes
from torch import nn

from samevoice.audio.samples import is_silent
from samevoice.augment import Augmenter, Distortions, effects, read_corpus, synthetic
from samevoice.augment.decoded import DecodedFiles, piece
from samevoice.augment.sounds import find_sounds
from samevoice.embedding import speech
from samevoice.embedding.pauses import without_pauses
from samevoice.formats.inputs import media_files
from samevoice.support.arrays import SAMPLE_RATE

LENGTHS = (np.array([0.4, 0.7, 1.0, 1.5, 1.5, 2.0, 2.0, 2.0, 2.0, 2.5]) * SAMPLE_RATE).astype(int)
CLIPS_PER_SPEAKER = 3
TUNES = 700
EXAMPLES_PER_KIND = 28_000
EPOCHS = 6
BATCH = 64
CHANNELS = 96
AMOUNTS_WEIGHT = 40  # of the squared errors of share and clarity, beside the cross-entropy of presence


def convolution(inputs, outputs, kernel, stride=1, padding=1, dilation=1):
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


class Network(nn.Module):
    """[pieces, frames, 80] to the logits of presence, share and clarity."""

    def __init__(self):
        super().__init__()
        self.local = nn.Sequential(
            convolution(1, 16, (3, 5), (2, 2), (1, 2)),
            convolution(16, 32, 3, (2, 2)),
            convolution(32, 32, 3, (1, 2)),
            convolution(32, CHANNELS, (3, 10), (2, 1), (1, 0)),
        )
        self.syllables = nn.ModuleList(convolution(CHANNELS, CHANNELS, (3, 1), 1, (gap, 0), gap) for gap in (1, 2))
        self.output = nn.Linear(2 * CHANNELS, 3)

    def forward(self, frames):
        maps = self.local(frames[:, None])
        for layer in self.syllables:
            maps = maps + layer(maps)
        return self.output(torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1))


def is_held_out(name):
    """A sixth of speakers and of noises. The takes of one noise differ only after the last hyphen."""
    return zlib.crc32(name.encode()) % 6 == 0


def spectrogram(samples):
    return speech.spectrograms(speech.log_energies(samples))[0]


def speech_labels(clean, distorted):
    """Presence, the share of 50 ms frames within 30 dB of the loudest, and the correlation with the clean speech."""
    energies = np.square(clean[: len(clean) // 800 * 800]).reshape(-1, 800).mean(axis=1)
    original = spectrogram(clean)
    # A codec delays the sound by a few frames.
    lagged = [np.corrcoef(original[: len(original) - lag].ravel(), distorted[lag:].ravel())[0, 1] for lag in range(9)]
    return 1, np.mean(energies > energies.max() / 1000), max(0, *lagged)


@dataclass
class Examples:
    """Draws spectrograms with their labels; None where a draw holds only a pause."""

    voices: list[str]
    sounds: list[list[str]]  # noises, music, samples and tunes
    for_speech: Augmenter
    for_sounds: Augmenter
    files: DecodedFiles
    rng: np.random.Generator

    def spoken(self):
        rng, length = self.rng, self.rng.choice(LENGTHS)
        recording = self.files.read(self.voices[rng.integers(len(self.voices))]).astype(np.float32)
        recording = without_pauses(recording) if rng.random() < 0.8 else recording
        clean = self.at_random_speed(recording, length, (-0.3, 0.45) if rng.random() < 0.4 else (0, 0))
        if effects.level(clean) < 0.5 * effects.level(recording):
            return None
        clean = revoiced(clean, rng) if rng.random() < 0.12 else clean
        distorted = spectrogram(clean if rng.random() < 0.2 else self.for_speech(clean, rng))
        return distorted, speech_labels(clean, distorted)

    def unspoken(self):
        rng, length = self.rng, self.rng.choice(LENGTHS)
        sound = self.sound(length + SAMPLE_RATE // 2)
        if rng.random() < 0.2:
            sound = effects.mix(sound, self.sound(len(sound)), rng.uniform(0, 15))
        if is_silent(sound):
            return None
        sound = without_pauses(sound if rng.random() < 0.55 else self.for_sounds(sound, rng))
        length = LENGTHS[min(length, len(sound)) >= LENGTHS].max(initial=0)
        return (spectrogram(sound[:length]), (0, 0, 0)) if length else None

    def sound(self, length):
        rng = self.rng
        if rng.random() < 0.12:
            return rng.choice([tones, tones, synthetic.noise, synthetic.noise, synthetic.music])(length, rng)
        paths = self.sounds[rng.choice(4, p=[0.45, 0.13, 0.14, 0.28])]
        sound = self.at_random_speed(self.files.read(paths[rng.integers(len(paths))], check=len), length, (-1, 0.7))
        return sound[::-1].copy() if rng.random() < 0.2 else sound

    def at_random_speed(self, recording, length, octaves):
        speed = 2 ** self.rng.triangular(octaves[0], 0, octaves[1]) if any(octaves) else 1
        return effects.change_speed(piece(recording, int(length * speed) + 2, self.rng), speed, quality="LQ")[:length]


def make_examples(arguments, tunes):
    """Spectrograms with their labels, stacked by length."""
    rng = np.random.default_rng(0)
    write_tunes(arguments.soundfont, tunes, TUNES, rng)
    voices = [
        corpus.paths[row]
        for corpus in map(read_corpus, arguments.speech)
        for place, name in enumerate(corpus.names)
        for row in np.flatnonzero(corpus.speakers == place)[:CLIPS_PER_SPEAKER]
        if not is_held_out(name)
    ]
    found = find_sounds([arguments.sounds])
    noises = [path for path in found["noise"] if not is_held_out(Path(path).stem.rpartition("-")[0])]
    sounds = [noises, found["music"][:-1], media_files(arguments.samples), media_files(tunes)]
    for_speech = Augmenter(Distortions(snr_db=(-5, 25), colouring=0.15), [arguments.sounds], voices[:300])
    for_sounds = Augmenter(Distortions(noise=0, colouring=0.5), [arguments.sounds])
    examples, by_length = Examples(voices, sounds, for_speech, for_sounds, DecodedFiles(), rng), {}
    for _ in range(EXAMPLES_PER_KIND):
        for frames, labels in filter(None, [examples.spoken(), examples.unspoken()]):
            by_length.setdefault(len(frames), []).append(
                (torch.from_numpy(frames).half(), torch.tensor(labels).float())
            )
    return [tuple(map(torch.stack, zip(*group, strict=True))) for group in by_length.values()]


def train(groups):
    torch.manual_seed(0)
    network = Network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    steps = EPOCHS * sum(-(-len(labels) // BATCH) for _, labels in groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps, pct_start=0.1)
    for epoch in range(EPOCHS):
        batches = [
            (group, rows)
            for group in groups
            for rows in torch.randperm(len(group[1])).tensor_split(-(-len(group[1]) // BATCH))
        ]
        losses = []
        for (frames, labels), rows in (batches[place] for place in torch.randperm(len(batches))):
            with torch.autocast("cpu", torch.bfloat16):
                logits, truth = network(frames[rows].bfloat16()).float(), labels[rows]
            presence = nn.functional.binary_cross_entropy_with_logits(logits[:, 0], truth[:, 0])
            amounts = (truth[:, :1] * (logits[:, 1:].sigmoid() - truth[:, 1:]).square()).mean()
            optimiser.zero_grad()
            (presence + AMOUNTS_WEIGHT * amounts).backward()
            optimiser.step()
            schedule.step()
            losses.append((presence.item(), amounts.item()))
        print(f"Epoch {epoch + 1}, losses of presence and of amounts:", np.mean(losses, axis=0).round(4), flush=True)
    return network


def save(network, path):
    network = nn.Sequential(network, nn.Sigmoid()).eval()
    axes = {"spectrogram": {0: "pieces", 1: "frames"}}
    torch.onnx.export(network, torch.zeros(1, 200, 80), path, input_names=[*axes], dynamic_axes=axes, dynamo=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", nargs="+", help="Tables of labelled speech, or folders with one for each speaker.")
    parser.add_argument("--sounds", required=True, help="A folder with noise/, music/ and rir/.")
    parser.add_argument("--samples", required=True, help="A folder of more sounds that are not speech.")
    parser.add_argument("--soundfont", required=True, help="A General MIDI .sf2 file.")
    with tempfile.TemporaryDirectory() as tunes:
        save(train(make_examples(parser.parse_args(), Path(tunes))), speech.NETWORK)


if __name__ == "__main__":
    main()
