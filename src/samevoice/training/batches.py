"""Batches of distorted crops. The seed, the step and the process decide each one, so a run can resume anywhere."""

import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from samevoice.augment import Augmenter, Corpus
from samevoice.augment.decoded import DecodedFiles, piece
from samevoice.augment.effects import change_speed
from samevoice.support.arrays import SAMPLE_RATE, Floats, Ints
from samevoice.support.errors import AudioError, InputError
from samevoice.support.parallel import ordered_map
from samevoice.training.hardware import Hardware
from samevoice.training.options import RunSettings
from samevoice.training.recipe import Recipe
from samevoice.training.takes import Takes

_TRIES = 1000
_BABBLE_FILES = 200
_REPEATED_RUN = 32


class Batch(NamedTuple):
    samples: Tensor
    takes: Tensor
    """Each crop's place among the run's takes."""
    classes: Tensor
    """Its speaker at its speed, or UNKNOWN."""

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device, non_blocking=True) for tensor in self))


class CropDataset(Dataset[tuple[Batch, dict[str, str]]]):
    """Indexed by (batch, samples in a crop). With each batch, a worker sends the files that it found unusable."""

    def __init__(
        self, corpus: Corpus, files: DecodedFiles, takes: Takes, recipe: Recipe, options: RunSettings, host: Hardware
    ) -> None:
        self.corpus, self.takes, self.recipe, self.seed, self.host = corpus, takes, recipe, options.seed, host
        self.skipped: dict[str, str] = {}
        babble = corpus.audio[:: 1 + len(corpus.paths) // _BABBLE_FILES]
        self._augmenter = Augmenter(recipe.distortions, options.folders, babble)
        self._store = files
        self._files = np.unique(takes.rows)
        self._weights = np.cumsum(takes.weights)
        self._orders: dict[int, Ints] = {}

    def read_ahead(self, seconds: float) -> None:
        """Decode files for a while, so that workers share them and even a short run names the bad ones."""
        deadline = time.monotonic() + seconds
        for _ in ordered_map(self._read, self._files, self.host.jobs):
            if time.monotonic() > deadline:
                break

    def batches(self, first_step: int, chunk_seconds: float) -> Iterator[Batch]:
        """Without end. Where batches are repeated, a whole run of them is, so that no two equal ones are near."""
        repeats = self.recipe.repeats
        size = _REPEATED_RUN if repeats > 1 else 1
        runs, used = divmod(first_step, size * repeats)
        fresh = self.fresh(runs * size, chunk_seconds, size)
        repeated = (list(itertools.islice(fresh, size)) * repeats for _ in itertools.count())
        return itertools.islice(itertools.chain.from_iterable(repeated), used, None)

    def fresh(self, first: int, chunk_seconds: float, ahead: int = 0) -> Iterator[Batch]:
        """Beside a GPU the cores work ahead of it; without one, they take turns with the network."""
        keys = zip(itertools.count(first), itertools.repeat(round(chunk_seconds * SAMPLE_RATE)))
        workers = 0 if self.host.device.type == "cpu" else max(1, self.host.jobs - 1)
        each_ahead = 2 + ahead // workers if workers else None
        for batch, skipped in DataLoader(self, None, sampler=keys, num_workers=workers, prefetch_factor=each_ahead):
            self.skipped |= skipped
            yield batch.to(self.host.device)

    def __getitem__(self, key: tuple[int, int]) -> tuple[Batch, dict[str, str]]:
        index, length = key
        first = (index * self.host.processes + self.host.rank) * self.recipe.batch
        draws = [(number, self._take_at(number)) for number in range(first, first + self.recipe.batch)]
        threads = self.host.jobs if self.host.device.type == "cpu" else 1
        crops = ordered_map(lambda draw: self._crop(*draw, length), draws, threads, ahead=len(draws))
        batch = Batch(*(torch.from_numpy(np.array(column)) for column in zip(*crops, strict=True)))
        return batch, self.skipped | self._augmenter.skipped

    def _take_at(self, number: int) -> int:
        """An epoch is as many crops as there are files; with equal weights it has each file once, at some speed."""
        count = len(self._files)
        epoch, place = divmod(number, count)
        if epoch not in self._orders:
            rng = np.random.default_rng([self.seed, 0, epoch])
            marks = self._weights[-1] * (np.arange(count) + rng.random(count)) / count
            self._orders = {epoch: rng.permutation(np.searchsorted(self._weights[:-1], marks))}
        return int(self._orders[epoch][place])

    def _crop(self, number: int, take: int, length: int) -> tuple[Floats, int, int]:
        rng = np.random.default_rng([self.seed, 1, number])
        for _ in range(_TRIES):
            if (recording := self._read(self.takes.rows[take])) is not None:
                break
            take = int(rng.integers(len(self.takes.rows)))
        else:
            path, cause = next(iter(self.skipped.items()))
            raise InputError(f"Hardly any of the files can be used. For one, {path}: {cause}.")
        speed = float(self.takes.speeds[take])
        samples = change_speed(piece(recording, int(length * speed) + 2, rng), speed)[:length]
        scene = np.random.default_rng([self.seed, 2, number // self.recipe.crops_per_scene])
        return self._augmenter(samples, scene), take, int(self.takes.voices[take])

    def _read(self, row: int) -> NDArray[np.float16] | None:
        path = self.corpus.paths[row]
        try:
            return None if path in self.skipped else self._store.read(self.corpus.audio[row])
        except AudioError as error:
            self.skipped[path] = str(error)
            return None
