"""Train the network that finds speech and judges its clarity: python scripts/train_speech_meter.py DATA SOUNDS"""

import argparse
import zlib
from pathlib import Path

import numpy as np
import scipy.signal
import torch

from samevoice.audio.samples import is_silent
from samevoice.augment import Augmenter, Distortions, effects, read_corpus, synthetic
from samevoice.augment.decoded import DecodedFiles, piece
from samevoice.augment.sounds import find_sounds
from samevoice.embedding import speech
from samevoice.support.arrays import SAMPLE_RATE

SECONDS = (0.5, 1.0, 1.5, 1.5, 2.0, 2.0, 2.0, 2.5)
EXAMPLES_PER_KIND = 8000
CHANNELS = (1, 16, 24, 24, 64, 64)
KERNELS = ((5, 3), (3, 3), (3, 3), (10, 3), (1, 3))
LAYERS = (((2, 2), 2), ((2, 2), 1), ((2, 1), 1), ((1, 2), 0), ((1, 1), 0))  # strides, and padding in frequency
EPOCHS = 12


class Network(torch.nn.Module):
    """What `speech.judge` computes. The batch norms are folded away when it is saved."""

    def __init__(self):
        super().__init__()
        self.convolutions = torch.nn.ModuleList(
            torch.nn.Conv2d(*CHANNELS[layer : layer + 2], KERNELS[layer], strides, (padding, 1))
            for layer, (strides, padding) in enumerate(LAYERS)
        )
        self.norms = torch.nn.ModuleList(map(torch.nn.BatchNorm2d, CHANNELS[1:]))
        self.output = torch.nn.Linear(2 * CHANNELS[-1], 3)
        self.to(memory_format=torch.channels_last)

    def forward(self, frames):
        maps = frames[:, None].contiguous(memory_format=torch.channels_last)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            maps = norm(convolution(maps)).relu()
        return self.output(torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1))

    def save(self, path):
        self.register_forward_pre_hook(lambda _, frames: frames[0].mT)
        self.register_forward_hook(lambda _, frames, logits: logits.sigmoid())
        names, axes = ["spectrogram"], {"spectrogram": {0: "pieces", 1: "frames"}}
        torch.onnx.export(
            self.eval(), torch.zeros(1, 200, 80), path, input_names=names, dynamic_axes=axes, dynamo=False
        )


def is_held_out(name):
    """A sixth of speakers and of sounds. The takes of one sound differ only after the last hyphen."""
    return zlib.crc32(name.encode()) % 6 == 0


def at_random_speed(recording, length, rng, octaves):
    speed = 2 ** rng.uniform(*octaves)
    return effects.change_speed(piece(recording, int(length * speed) + 2, rng), speed, quality="LQ")[:length]


def with_pause(samples, rng):
    """Now and then only one end of a piece has any sound."""
    if rng.random() < 0.2 and len(samples) > SAMPLE_RATE:
        kept = np.arange(len(samples)) < rng.integers(0.6 * SAMPLE_RATE, len(samples))
        return samples * kept[:: rng.choice([-1, 1])]
    return samples


def tones(length, rng):
    """Whistles, buzzes, sweeps, sirens and dial tones, steady or beeping."""
    time, sound = np.arange(length) / SAMPLE_RATE, np.zeros(length)
    for _ in range(rng.choice([1, 1, 2, 3])):
        wobble = rng.uniform(0, 0.4) * np.sin(rng.uniform(1, 30) * time)
        octaves = rng.uniform(0, 6.5) + [0 * time, 0 * time, rng.uniform(-1, 1) * time, wobble][rng.integers(4)]
        wave = rng.choice([np.sin, np.sin, scipy.signal.square, scipy.signal.sawtooth])
        sound += wave(2 * np.pi * np.cumsum(50 * 2**octaves) / SAMPLE_RATE)
    beeping = np.sin(rng.uniform(3, 40) * time + 1) > rng.uniform(-0.7, 0.7)
    return (0.2 * sound * (beeping if rng.random() < 0.4 else 1)).astype(np.float32)


def speech_labels(clean, heard):
    energies = np.square(clean[: len(clean) // 800 * 800]).reshape(-1, 800).mean(axis=1)
    original = speech.spectrogram(clean)
    # A codec delays the sound by a few frames.
    likeness = [np.corrcoef(original[: len(heard) - lag].ravel(), heard[lag:].ravel())[0, 1] for lag in range(9)]
    return 1, np.mean(energies > energies.max() / 1000), max(0, *likeness)


def spoken(paths, augmenter, store, rng):
    length = int(rng.choice(SECONDS) * SAMPLE_RATE)
    recording = store.read(rng.choice(paths))
    clean = with_pause(at_random_speed(recording, length, rng, (-0.25, 0.4) if rng.random() < 0.4 else (0, 0)), rng)
    if effects.level(clean) > 0.3 * effects.level(recording.astype(np.float32)):  # not just a pause
        heard = speech.spectrogram(clean if rng.random() < 0.15 else augmenter(clean, rng))
        return heard, speech_labels(clean, heard)
    return None


def unspoken(sounds, augmenter, store, rng):
    length = int(rng.choice(SECONDS) * SAMPLE_RATE)
    if rng.random() < 0.7:
        paths = sounds["noise" if rng.random() < 0.7 else "music"]
        sound = at_random_speed(store.read(rng.choice(paths)), length, rng, (-0.8, 0.6))
    else:
        sound = rng.choice([tones, tones, synthetic.noise, synthetic.music])(length, rng)
    if is_silent(sound := with_pause(sound, rng)):
        return None
    return speech.spectrogram(sound if rng.random() < 0.4 else augmenter(sound, rng)), (0, 0, 0)


def make_examples(data, folder, held_out):
    """Spectrograms with their labels, stacked by length."""
    rng, store, corpus = np.random.default_rng(int(held_out)), DecodedFiles(), read_corpus(data)
    paths = [
        corpus.paths[row]
        for place, name in enumerate(corpus.names)
        for row in np.flatnonzero(corpus.speakers == place)[:5]
        if is_held_out(name) == held_out
    ]
    sounds = find_sounds([folder])
    sounds["music"] = sounds["music"][-1:] if held_out else sounds["music"][:-1]
    sounds["noise"] = [path for path in sounds["noise"] if is_held_out(Path(path).stem.rpartition("-")[0]) == held_out]
    for_speech = Augmenter(Distortions(snr_db=(-5, 25)), [folder], paths)
    for_sounds = Augmenter(Distortions(noise=0.4, snr_db=(0, 40), babble_share=0, synthetic_share=0.5), [folder])
    by_length = {}
    for _ in range(EXAMPLES_PER_KIND // 8 if held_out else EXAMPLES_PER_KIND):
        for example in filter(None, [spoken(paths, for_speech, store, rng), unspoken(sounds, for_sounds, store, rng)]):
            by_length.setdefault(len(example[0]), []).append(example)
    return [
        (torch.from_numpy(np.stack(frames)).half().mT, torch.tensor(labels, dtype=torch.float32))
        for frames, labels in (zip(*examples, strict=True) for examples in by_length.values())
    ]


def train(groups):
    torch.manual_seed(0)
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    steps = EPOCHS * sum(-(-len(labels) // 64) for _, labels in groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    for _ in range(EPOCHS):
        batches = [(group, rows) for group in groups for rows in torch.randperm(len(group[1])).split(64)]
        for (frames, labels), rows in (batches[place] for place in torch.randperm(len(batches))):
            logits, truth = network(frames[rows].float()), labels[rows]
            presence = torch.nn.functional.binary_cross_entropy_with_logits(logits[:, 0], truth[:, 0])
            amounts = (truth[:, :1] * (logits[:, 1:].sigmoid() - truth[:, 1:]).square()).mean()
            optimiser.zero_grad()
            (presence + 20 * amounts).backward()
            optimiser.step()
            schedule.step()
    return network


def report(groups):
    judged = np.array([speech.judge(example.T.float().numpy()) for frames, _ in groups for example in frames])
    truth = torch.cat([labels for _, labels in groups]).numpy()
    is_speech = truth[:, 0] > 0
    for least in (0.1, 0.2, 0.3, 0.5, 0.7):
        missed, imagined = np.mean(judged[is_speech, 0] < least), np.mean(judged[~is_speech, 0] >= least)
        print(f"presence {least}: {missed:.1%} of held-out speech missed, {imagined:.1%} of other sounds taken for it")
    print("Correlation of clarity:", np.corrcoef(judged[is_speech, 2], truth[is_speech, 2])[0, 1].round(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="Speech: a folder per speaker.")
    parser.add_argument("sounds", help="A folder with noise/, music/ and rir/.")
    arguments = parser.parse_args()
    train(make_examples(arguments.data, arguments.sounds, held_out=False)).save(speech.NETWORK)
    report(make_examples(arguments.data, arguments.sounds, held_out=True))


if __name__ == "__main__":
    main()
