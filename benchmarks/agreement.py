"""What the default precision changes: CAM++ on every clip of each set, in int8 and in float32.

usage: python -m benchmarks.agreement [--sets wild ...] [--whole]

With `--whole`, `wild` and `clean` are also compared with the vectors of the authors' code.
"""

import argparse

import numpy as np

import samevoice
from benchmarks.harness import SHARED, campplus, machine, print_table
from samevoice.formats.inputs import expand
from samevoice.formats.trial_lists import read_trials
from samevoice.metrics.verification import eer
from samevoice.support.arrays import unit

HEADER = ["Set", "Cosine to float32: mean, worst", "P@10 by cosine: float32, int8", "P@10 by `auto`"]
HEADER += ["EER by cosine, %: float32, int8, one of each", "Strangers past float32's 1% cosine, %: int8, one of each"]
HEADER += ["Alone or shuffled", "float32's worst cosine to the authors'"]


def cosines(first, second):
    return (unit(first).astype(float) * unit(second)).sum(axis=1)


def listed(values, digits):
    return ", ".join(f"{value:.{digits}f}" for value in values)


def trial_cells(folder, exact, int8):
    trials, row_of = read_trials(folder / "trials.txt"), {path: row for row, path in enumerate(exact.paths)}
    left, right, targets = np.array([(row_of[first], row_of[second], same) for first, second, same in trials]).T
    pairings = (exact, exact), (int8, int8), (exact, int8)
    scores = [cosines(first.vectors[left], second.vectors[right]) for first, second in pairings]
    threshold = np.quantile(scores[0][targets == 0], 0.99)
    accepted = [100 * np.mean(each[targets == 0] > threshold) for each in scores[1:]]
    return listed([100 * eer(each, targets == 1) for each in scores], 2), listed(accepted, 2)


def row(name, models, whole):
    folder = SHARED / "data" / name
    recordings = expand(folder / "files.csv")
    exact, int8 = both = [model.embed(recordings, whole=whole) for model in models]
    agreement = cosines(exact.vectors, int8.vectors)
    chosen = np.random.default_rng(0).permutation(len(recordings))[:40]
    groups = [chosen[:30], *chosen[30:, None]]
    again = [models[1].embed([recordings[row] for row in group], whole=whole, cache=False).vectors for group in groups]

    def precision(embeddings, ranking):
        neighbours = samevoice.retrieve(embeddings, ranking=ranking)
        return samevoice.evaluate_retrieval(neighbours, folder / "labels.csv").precision

    authors = SHARED / "reference" / f"campplus-{folder.name}.npy"
    return [
        name,
        listed([agreement.mean(), agreement.min()], 4),
        *(listed([precision(each, ranking) for each in both], 4) for ranking in ("cosine", "auto")),
        *trial_cells(folder, exact, int8),
        "identical" if np.array_equal(np.vstack(again), int8.vectors[chosen]) else "DIFFERENT",
        f"{cosines(exact.vectors, np.load(authors)).min():.6f}" if whole and authors.exists() else "",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--sets", nargs="+", default=["wild", "real/world", "real/studio", "real/chamber"])
    parser.add_argument("--whole", action="store_true")
    options = parser.parse_args()
    print(machine())
    loaded = [samevoice.load(campplus(), precision=precision) for precision in ("exact", "auto")]
    print_table(HEADER, (row(name, loaded, options.whole) for name in options.sets))
