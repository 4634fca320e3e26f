"""A stream's figures, fed in half seconds on one core: python -m benchmarks.live [PART...] [--model M]."""

import time

import numpy as np
import psutil

import samevoice
from benchmarks.conversations import clips_by_speaker, conversation
from benchmarks.diarization import DATA, ERROR_COLUMNS, count, error_cells, kept_labels, main, percent, turns_in
from benchmarks.harness import campplus, print_table
from samevoice.audio.samples import read_audio
from samevoice.metrics.diarization import diarization_errors
from samevoice.support.arrays import SAMPLE_RATE

CHUNK = SAMPLE_RATE // 2


class Feeder:
    """Notes each chunk's processor time, and how long its oldest moment waited to be settled."""

    def __init__(self, options):
        embedder = samevoice.load(options.model or campplus(), jobs=1)
        self.stream = samevoice.Stream(embedder, segmentation=options.segmentation)
        self.turns, self.work, self.delays, self._held = [], [], [], np.empty(0, np.float32)

    def feed(self, samples):
        self._held = np.concatenate([self._held, samples])
        while len(self._held) >= CHUNK:
            chunk, self._held = np.split(self._held, [CHUNK])
            settled, started = self.stream.settled_seconds, time.process_time()
            self.turns += self.stream.feed(chunk, SAMPLE_RATE)
            self.work.append(time.process_time() - started)
            self.delays.append(self.stream.seconds - settled + self.work[-1])

    def close(self):
        return self.turns + self.stream.feed(self._held, SAMPLE_RATE) + self.stream.close()


def pace(work, delays):
    return [f"{CHUNK / SAMPLE_RATE / np.mean(work):.1f}", f"{max(delays):.2f}"]


def accuracy(options, scratch):
    rows = []
    for name in ("real/broadcast", "talks"):
        results, work, delays = [], [], []
        for stem, truth in turns_in(DATA / name).items():
            feeder = Feeder(options)
            feeder.feed(read_audio(next(path for path in (DATA / name).glob(f"{stem}.*") if path.suffix != ".rttm")))
            results.append((truth, feeder.close()))
            work, delays = work + feeder.work, delays + feeder.delays
        rows.append([name, *error_cells(results), *pace(work, delays)])
    print_table(["Set", *ERROR_COLUMNS, "Times real time", "Longest delay, s"], rows)


def long(options, scratch):
    """Thirty speakers, each heard in several sittings."""
    clips = dict(list(clips_by_speaker("clean/labels.csv").items())[:30])
    feeder, truth, rows, quarter = Feeder(options), [], [], options.minutes * 60 / 4
    for samples, turns in conversation(clips, options.minutes * 60, np.random.default_rng(0)):
        feeder.feed(samples)
        truth += turns
        if feeder.stream.seconds >= quarter * (len(rows) + 1) - 1:
            memory = f"{psutil.Process().memory_info().rss / 1e9:.2f}"
            rows.append([round(feeder.stream.seconds / 60), memory, *pace(feeder.work, feeder.delays)])
            feeder.work, feeder.delays = [], []
    print_table(["Up to minute", "Memory, GB", "Times real time", "Longest delay, s"], rows)
    found = feeder.close()
    print()
    figures = [count(found), percent(diarization_errors(truth, found).der), kept_labels(truth, found)]
    print_table(["Labels", "DER", "Kept their label"], [figures])


if __name__ == "__main__":
    main([accuracy, long], __doc__)
