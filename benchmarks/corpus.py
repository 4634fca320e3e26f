"""How many planted faults `audit` finds, and what it costs: python -m benchmarks.corpus [PART...]

Each seed plants two faults of each kind, or one in a small set, among ids with five clips or more. What is found in a
set as it came is counted apart: those are model-labelled, and nobody has listened to them.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

import samevoice
from benchmarks.harness import SAMEVOICE, campplus, machine, print_table, run
from benchmarks.ranking import add_vector_options, embedded, gallery, labels_of, speakers_in
from samevoice.audio.samples import read_audio
from samevoice.formats.inputs import Recording, read_labelled
from samevoice.formats.tables import read_table
from samevoice.scoring.groups import group_members

KINDS = ["mislabelled", "same-person", "several-people", "duplicate", "leak"]
ALTERATIONS = {
    "trimmed.wav": lambda samples: samples[len(samples) // 5 + 37 : -len(samples) // 10],
    "louder.wav": lambda samples: (1.5 * samples / np.abs(samples).max()).clip(-1, 1),
    "encoded.mp3": lambda samples: samples,
    "all.mp3": lambda samples: 0.5 * samples[len(samples) // 8 :],
}


class Planted:
    """A corpus with faults, and another that some of its speakers leak into."""

    def __init__(self, recordings, vectors, seed, folder, embedder):
        self.random, self.folder, self.embedder = np.random.default_rng(seed), Path(folder), embedder
        self.recordings, self.vectors = list(recordings), list(vectors)
        self.faults, self.elsewhere = set(), set()
        sizes = Counter(each.speaker for each in recordings)
        self.ids = self.random.permutation([name for name, size in sizes.items() if size >= 5]).tolist()
        self.alterations = cycle(self.random.permutation(list(ALTERATIONS)))
        strangers = self.random.permutation(sorted(set(sizes) - set(self.ids[:14])))[: max(2, len(sizes) // 10)]
        for _ in range(2 if len(self.ids) >= 16 else 1):
            self.plant()
        self.elsewhere |= {row for name in strangers.tolist() or self.ids[:2] for row in self.rows(name)}

    def rows(self, name):
        return self.random.permutation([row for row, each in enumerate(self.recordings) if each.speaker == name])

    def relabel(self, rows, name):
        for row in rows:
            self.recordings[row] = replace(self.recordings[row], speaker=name)

    def plant(self):
        (owner, wrong, halved, kept, absorbed, copied, leaked), self.ids = self.ids[:7], self.ids[7:]
        self.relabel([row := self.rows(owner)[0]], wrong)
        self.faults.add(("mislabelled", self.recordings[row].name, owner))

        self.relabel(self.rows(halved)[::2], f"{halved}-again")
        self.faults.add(("same-person", halved, f"{halved}-again"))

        self.relabel(self.rows(absorbed), kept)
        self.faults.add(("several-people", kept))

        original, alteration = self.recordings[self.rows(copied)[0]], next(self.alterations)
        copy = str(self.folder / f"{len(self.recordings)}-{alteration}")
        soundfile.write(copy, ALTERATIONS[alteration](read_audio(original.audio)), 16000)
        self.recordings.append(Recording(copy, copy, copied))
        self.vectors.append(self.embedder.embed(copy, cache=False).vectors[0])
        self.faults.add(("duplicate", *sorted([copy, original.name])))

        self.relabel(rows := self.rows(leaked)[::2], f"{leaked}-elsewhere")
        self.elsewhere |= set(rows)
        self.faults.add(("leak", leaked, f"{leaked}-elsewhere"))

    def audit(self):
        there = np.isin(np.arange(len(self.recordings)), list(self.elsewhere))
        own, other = ([self.recordings[row] for row in np.flatnonzero(side)] for side in (~there, there))
        vectors = np.array(self.vectors)
        return samevoice.audit(own, against=other, vectors=vectors[~there], against_vectors=vectors[there])


def key(finding):
    if finding.kind == "mislabelled":
        return finding.kind, finding.filepath, finding.other
    if finding.kind == "duplicate":
        return finding.kind, *sorted([finding.filepath, finding.other])
    if finding.kind == "same-person":
        return finding.kind, *sorted([finding.speaker_id, finding.other])
    return tuple(filter(None, (finding.kind, finding.speaker_id, finding.other)))


def planted(options):
    embedder = samevoice.load(options.model or campplus())

    def row(name):
        recordings, vectors = read_labelled(labels_of(name)), embedded(name, options).vectors
        own = set(map(key, samevoice.audit(recordings, vectors=vectors).findings))
        faults, found = [], []
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                corpus = Planted(recordings, vectors, seed, folder, embedder)
                findings = set(map(key, corpus.audit().findings))
            faults += [(fault[0], fault in findings) for fault in corpus.faults]
            found += [(finding in corpus.faults, finding in own) for finding in findings]
        by_kind = [[hit for kind, hit in faults if kind == each] for each in KINDS]
        shares = [hit for _, hit in faults], [hit for hit, _ in found], [hit for hit, was in found if not was]
        cells = [f"{sum(hits)} of {len(hits)}" for hits in by_kind] + [f"{np.mean(each):.0%}" for each in shares]
        return [f"`{name}`", *cells, len(own)]

    header = ["Set", *KINDS, "Found", "Findings that were planted", "Without the set's own", "The set's own findings"]
    print_table(header, map(row, options.sets))


def splits(options):
    """A quarter of the speakers with several clips get a second id: for one session if there are several."""

    def row(name):
        listed, vectors = read_labelled(labels_of(name)), embedded(name, options).vectors
        sessions = read_table(labels_of(name), ["session"])["session"]
        truth, recordings, halved = {each.name: each.speaker for each in listed}, list(listed), set()
        for rows in [rows for rows in group_members(speakers_in(labels_of(name))) if len(rows) > 1][::4]:
            first_session = [row for row in rows if sessions[row] == sessions[rows[0]]]
            for moved in first_session if len(first_session) < len(rows) else rows[::2]:
                recordings[moved] = replace(listed[moved], speaker=f"{listed[moved].speaker}-again")
            halved.add(listed[rows[0]].speaker)
        found = samevoice.split(recordings, vectors=vectors)
        shares = ", ".join(f"{len(part) / len(listed):.0%}" for part in found.parts.values())
        tied = sum(any({speaker, f"{speaker}-again"} <= set(ids) for ids in found.kept_together) for speaker in halved)
        parts = Counter(speaker for part in found.parts.values() for speaker in {truth[each.name] for each in part})
        return [f"`{name}`", shares, f"{tied} of {len(halved)}", sum(count > 1 for count in parts.values())]

    print_table(["Set", "Shares", "Pairs of ids kept together", "Voices in several parts"], map(row, options.sets))


def scale(options):
    with tempfile.TemporaryDirectory() as folder:
        path = gallery(folder, options.rows, 192)
        commands = {"retrieve": [path], "audit": [path.with_suffix(".labels.csv"), "--vectors", path]}
        runs = {
            name: run([*SAMEVOICE, name, *given, "-o", path.with_suffix(".csv")]) for name, given in commands.items()
        }
    rows = [[f"`{name}`", f"{each.seconds:.0f}", f"{each.peak_gb:.2f}"] for name, each in runs.items()]
    print_table([f"{options.rows:,} x 192", "Seconds", "Peak GB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, splits, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--sets", nargs="+", default=["clean", "world", "studio", "wild"])
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=200, help="the limits were chosen on seeds below 200")
    parser.add_argument("--rows", type=int, default=100_000)
    add_vector_options(parser)
    arguments = parser.parse_args()
    print(machine())
    for name in arguments.parts or parts:
        print()
        parts[name](arguments)
