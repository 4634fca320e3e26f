"""Accuracy and scale of `retrieve` and `cluster`: python -m benchmarks.ranking [PART...]

Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE first: they slow the NumPy search that `contest` compares with.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import samevoice
from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.formats.tables import read_table
from samevoice.metrics.clusters import cluster_scores
from samevoice.metrics.retrieval import retrieval_scores
from samevoice.ranking import RECIPES, cluster_vectors, rank
from samevoice.ranking.search import Searcher
from samevoice.retrieval.labels import speaker_numbers
from samevoice.scoring.whitening import whitener
from samevoice.support.arrays import unit

SETS = {"clean": "clean", "wild": "wild", "world": "real/world", "studio": "real/studio", "chamber": "real/chamber"}


def labels_of(name):
    return SHARED / "data" / SETS[name] / "labels.csv"


def embedded(name, options):
    """A set's vectors, from `--vectors` or else from its audio."""
    if options.vectors:
        return samevoice.Embeddings.read(options.vectors / f"{name}.npy")
    return samevoice.embed(labels_of(name), options.model or campplus())


def add_vector_options(parser):
    parser.add_argument("--model", help="by default CAM++")
    parser.add_argument("--vectors", type=Path, help="a folder where `samevoice embed` has written each set's NAME.npy")


def speakers_in(labels):
    return speaker_numbers(read_table(labels, ["speaker_id"])["speaker_id"])


def reference(name, shared=SHARED):
    """The published CAM++'s vectors of a set, and its speakers."""
    return np.load(shared / "reference" / f"campplus-{name}.npy"), speakers_in(shared / "data" / name / "labels.csv")


def cut(vectors, speakers, sizes, seed):
    """Random speakers, one for each size, with at most that many random clips."""
    random = np.random.default_rng(seed)
    chosen = zip(random.permutation(speakers.max() + 1), sizes, strict=False)
    rows = np.sort(np.concatenate([random.permutation(np.flatnonzero(speakers == s))[:size] for s, size in chosen]))
    return vectors[rows], speakers[rows]


def cuts(count):
    """By name: K, and several collections. These seeds are not those that the settings were chosen on."""
    wild, seeds = reference("wild"), range(100, 100 + count)
    long_tail = np.maximum(1, 60 / np.arange(1, 96) ** 0.8).astype(int)
    shapes = {f"{size} clips a speaker": (size - 1, [size] * 95) for size in (2, 3, 5, 10)}
    shapes |= {"5 speakers": (10, [99] * 5), "half of the speakers": (10, [99] * 48), "long tail": (5, long_tail)}
    return {"`wild`": (10, [wild]), "`clean`": (10, [reference("clean")])} | {
        f"`wild`, {name}": (k, [cut(*wild, sizes, seed) for seed in seeds]) for name, (k, sizes) in shapes.items()
    }


def real(options):
    def row(name):
        heard, who = embedded(name, options), speakers_in(labels_of(name))
        vectors, who = heard.vectors[heard.usable], who[heard.usable]
        ranked = [retrieval_scores(rank(vectors, 10, RECIPES[each]).neighbours, who) for each in ("cosine", "auto")]
        found, told = (cluster_scores(cluster_vectors(vectors, speakers=n), who) for n in (None, len(set(who))))
        figures = [each.precision for each in ranked] + [each.mean_average_precision for each in ranked]
        figures += [found.f, found.precision, found.recall, told.f]
        return [f"`{name}`", *(f"{figure:.3f}" for figure in figures), f"{found.clusters} for {found.speakers}"]

    header = ["Set", "P@10, `cosine`", "`auto`", "mAP@10, `cosine`", "`auto`", "`cluster`, F", "Precision", "Recall"]
    print_table([*header, "F with `--speakers`", "Clusters for speakers"], map(row, SETS))


def accuracy(options):
    def row(name, k, collections):
        precisions = [
            np.mean([retrieval_scores(rank(x, k, RECIPES[ranking]).neighbours, y).precision for x, y in collections])
            for ranking in ("cosine", "classic", "auto")
        ]
        f = np.mean([cluster_scores(cluster_vectors(x), y).f for x, y in collections])
        return [name, k, *(f"{figure:.3f}" for figure in (*precisions, f))]

    header = ["Collection", "K", "`cosine`", "`classic`", "`auto`", "`cluster`, B-cubed F"]
    print_table(header, [row(name, *case) for name, case in cuts(options.cuts).items()])


def gallery(folder, rows, dimensions):
    path = Path(folder, f"{rows}.npy")
    subprocess.run([sys.executable, SHARED / "make-gallery", str(rows), str(dimensions), path], check=True)
    return path


def retrieve(path, jobs):
    """The whole command, from .npy to .csv: its run, its processor seconds, and P@10."""
    result, before = path.with_suffix(".csv"), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    timed = run([*SAMEVOICE, "retrieve", path, "-o", result, *(["--jobs", jobs] if jobs else [])])
    processor = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    scored = run([*SAMEVOICE, "evaluate", "retrieval", result, "--labels", path.with_suffix(".labels.csv"), "--json"])
    return timed, processor, json.loads(scored.stdout)["precision"]


def numpy_top_50(vectors, queries, block=1024):
    """Exact neighbours of the first `queries` rows."""
    found = []
    for start in range(0, queries, block):
        scores = vectors[start : min(start + block, queries)] @ vectors.T
        np.fill_diagonal(scores[:, start:], -np.inf)
        top = np.argpartition(scores, -50, axis=1)[:, -50:]
        found.append(np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1), axis=1), 1))
    return np.concatenate(found)


def contest(options):
    with tempfile.TemporaryDirectory() as folder:
        path = gallery(folder, options.rows or 134_697, 692)
        timed, _, precision = retrieve(path, options.jobs)
        vectors, speakers = np.load(path), speakers_in(path.with_suffix(".labels.csv"))
    queries = min(options.exact_queries or len(vectors), len(vectors))
    started = time.perf_counter()
    exact = numpy_top_50(vectors, queries)
    seconds = (time.perf_counter() - started) * len(vectors) / queries
    cosine = (speakers[exact[:, :10]] == speakers[:queries, None]).mean()
    scaled = f", scaled up from {queries:,} queries" if queries < len(vectors) else ""
    print_table(
        [f"{len(vectors):,} x 692", "Seconds", "Peak GB", "P@10"],
        [
            [f"Exact cosine top 50 in NumPy{scaled}", f"{seconds:.0f}", "", f"{cosine:.4f}"],
            ["`retrieve`, whole process", f"{timed.seconds:.0f}", f"{timed.peak_gb:.2f}", f"{precision:.4f}"],
        ],
    )


def recall(options):
    """Of the hardest search that `auto` makes, its first."""
    with tempfile.TemporaryDirectory() as folder:
        vectors = np.load(gallery(folder, options.rows or 100_000, 192))
    vectors -= vectors.mean(axis=0)
    vectors = unit(vectors @ whitener(vectors, ridge=0.1))
    found, exact = Searcher("approximate").nearest(vectors, 20).neighbours[:1000], numpy_top_50(vectors, 1000)
    shares = [f"{(exact[:, :k, None] == found[:, None, :k]).any(axis=2).mean():.3f}" for k in (10, 20)]
    print_table(["Vectors", "Recall of the top 10", "of the top 20"], [[f"{len(vectors):,} x 192", *shares]])


def million(options):
    def row(rows):
        with tempfile.TemporaryDirectory() as folder:
            timed, processor, precision = retrieve(gallery(folder, rows, 192), options.jobs)
        per_clip = (f"{1000 * seconds / rows:.2f}" for seconds in (timed.seconds, processor))
        return [f"{rows:,} x 192", *per_clip, f"{timed.peak_gb:.1f}", f"{precision:.4f}"]

    largest = options.rows or 1_000_000
    header = ["Vectors", "ms a clip", "Processor ms a clip", "Peak GB", "P@10"]
    print_table(header, [row(largest // 10), row(largest)])


def lone(options):
    """`cluster` on as many speakers as clips, who share a room and one of ten languages."""
    random, rows = np.random.default_rng(0), options.rows or 20_000
    own, shared = (unit(random.standard_normal((count, 192))) for count in (rows, 11))
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "lone.npy"), own + 0.4 * shared[10] + 0.3 * shared[np.arange(rows) % 10])
        timed = run([*SAMEVOICE, "cluster", path, "-o", path.with_suffix(".csv"), "--json"])
    row = [f"{rows:,}", f"{json.loads(timed.stdout)['clusters']:,}", f"{timed.seconds:.0f}", f"{timed.peak_gb:.2f}"]
    print_table(["One-clip speakers", "Clusters", "Seconds", "Peak GB"], [row])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, accuracy, contest, recall, million, lone)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--cuts", type=int, default=5, help="random cuts to average")
    parser.add_argument("--rows", type=int, help="another size, for a quick look")
    parser.add_argument("--exact-queries", type=int, help="time the exact search on this many rows, and scale it up")
    parser.add_argument("--jobs", type=int)
    add_vector_options(parser)
    arguments = parser.parse_args()
    print(machine())
    for name in arguments.parts or parts:
        print()
        parts[name](arguments)
