"""CAM++ on every shared clip, against its authors' vectors, at both precisions.

usage: python -m benchmarks.agreement
"""

import numpy as np

import samevoice
from benchmarks.harness import SHARED, campplus, machine, print_table
from samevoice.formats.inputs import expand
from samevoice.support.arrays import unit


def worst_cosine(first, second):
    return f"{(unit(first).astype(float) * unit(second)).sum(axis=1).min():.6f}"


def rows(name, precision):
    model, folder = samevoice.load(campplus(), precision=precision), SHARED / "data" / name
    recordings = expand(folder / "files.csv")
    embeddings = model.embed(recordings)
    chosen = np.random.default_rng(0).permutation(len(recordings))[:100]
    shuffled = model.embed([recordings[row] for row in chosen], cache=False).vectors
    alone = np.concatenate([model.embed([recordings[row]], cache=False).vectors for row in chosen[:20]])
    precisions = [
        samevoice.evaluate_retrieval(samevoice.retrieve(embeddings, ranking=ranking), folder / "labels.csv").precision
        for ranking in ("cosine", "classic", "auto")
    ]
    return [
        name,
        precision,
        worst_cosine(embeddings.vectors, np.load(SHARED / "reference" / f"campplus-{name}.npy")),
        worst_cosine(np.vstack([shuffled, alone]), embeddings.vectors[[*chosen, *chosen[:20]]]),
        " / ".join(f"{value:.3f}" for value in precisions),
    ]


if __name__ == "__main__":
    print(machine())
    header = ["Set", "Precision", "Worst cosine to the authors'", "Worst, alone or shuffled"]
    table = [rows(name, precision) for name in ("wild", "clean") for precision in ("exact", "auto")]
    print_table([*header, "P@10: cosine / classic / auto"], table)
