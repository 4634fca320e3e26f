"""An archive's linking and search on real voices, and its speed at 2,000 hours and at a million clips."""

import argparse
import csv
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import samevoice
from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice import Archive, Embeddings, Segment
from samevoice.archive import spans, storing
from samevoice.archive.changes import Arrival
from samevoice.archive.records import Appearance, Method, Origin, RecordingRow
from samevoice.archive.settling import set_guesses
from samevoice.archive.speech import Speech, pooled
from samevoice.formats.inputs import Recording
from samevoice.formats.rttm import read_rttm
from samevoice.scoring import Clips, Quality, Rule
from samevoice.speakers.gallery import blended
from samevoice.speakers.model_record import ModelRecord
from samevoice.support.arrays import unit
from samevoice.support.progress import log

DATA = SHARED / "data"
CLIP = DATA / "clean" / "audio" / "00000.opus"
DRAWS = 5


def labelled(embedder, name):
    """A set's usable clips, and their speakers."""
    heard = embedder.embed_speech(DATA / name / "labels.csv")
    with (DATA / name / "labels.csv").open() as file:
        speakers = np.array([row["speaker_id"] for row in csv.DictReader(file)])
    return rows_of(heard, np.flatnonzero(heard.usable)), speakers[heard.usable]


def rows_of(heard, rows):
    paths = [heard.paths[row] for row in rows]
    return Embeddings(heard.vectors[rows], paths, seconds=heard.seconds[rows], quality=heard.quality[rows])


def true_speech(embedder):
    """By show and then by speaker: their true turns, embedded one by one."""
    shows = {}
    for rttm in sorted((DATA / "real" / "shows").glob("*.rttm")):
        (turns,) = read_rttm(rttm).values()
        heard = embedder.embed_speech([Recording("", Segment(rttm.with_suffix(".opus"), *turn[:2])) for turn in turns])
        shows[rttm.stem] = {}
        for speaker in dict.fromkeys(turn.speaker for turn in turns):
            rows = [row for row, turn in enumerate(turns) if turn.speaker == speaker and row not in heard.problems]
            times = spans.of_seconds([turns[row][:2] for row in rows])
            clip = pooled([Speech.of_clip(heard.clips[[row]], times[:1]) for row in rows])
            shows[rttm.stem][speaker] = Speech(times, heard.vectors[rows], clip.vectors[0], clip.quality[0])
    return shows


def archive_of(shows, runs, embedder, folder):
    """What `diarize` would store if it found the true turns, in one run for each list of shows."""
    archive = Archive(tempfile.mkdtemp(dir=folder), embedder)
    archive.create()
    for names in runs:
        with archive._changing() as tables:
            tables.remember(ModelRecord.of(embedder))
            for name in names:
                origin = Origin(name, "", "", name)
                storing.put(
                    tables, Arrival(name, origin), RecordingRow(0, "", origin, Method("true")), [*shows[name].values()]
                )
        archive._link()
    return archive


def b_cubed(archive, shows):
    """Precision and recall by time."""
    together = Counter()
    for name, speakers in shows.items():
        labels = {round(turn.start * 1000): turn.speaker for turn in archive.result(name).turns}
        for speaker, speech in speakers.items():
            together[labels[speech.turns[0, 0]], speaker] += spans.total(speech.turns)
    totals = [Counter(), Counter()]
    for pair, milliseconds in together.items():
        for side in (0, 1):
            totals[side][pair[side]] += milliseconds
    return [
        sum(ms**2 / totals[side][pair[side]] for pair, ms in together.items()) / together.total() for side in (0, 1)
    ]


def spread(values, form=".3f"):
    return f"{np.mean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def linking(embedder, folder):
    shows, rng = true_speech(embedder), np.random.default_rng(0)
    orders = [rng.permutation(list(shows)).tolist() for _ in range(DRAWS)]
    ways = {
        "all in one run": [[order] for order in orders],
        "in two runs": [[order[:6], order[6:]] for order in orders],
        "one at a time": [[[name] for name in order] for order in orders],
    }
    rows = []
    for way, draws in ways.items():
        scores = [b_cubed(archive_of(shows, runs, embedder, folder), shows) for runs in draws]
        rows.append([way, *map(spread, zip(*scores, strict=True))])
    print_table(["Shows added, in random orders", "B-cubed precision", "Recall"], rows)

    rows = []
    for name in ("studio", "chamber"):
        heard, speakers = labelled(embedder, f"real/{name}")
        strangers, own = [], []
        for order in orders:
            archive = archive_of(shows, [order[:6]], embedder, folder)
            for row in rng.permutation(len(speakers))[:200]:
                theirs = {
                    (show, start)
                    for show in order[:6]
                    if (speech := shows[show].get(speakers[row]))
                    for start in (speech.turns[:, 0] / 1000).tolist()
                }
                hits = archive.search(rows_of(heard, [row]), limit=1)
                (own if theirs else strangers).append(
                    bool(hits) and (not theirs or (hits[0].stem, hits[0].start) in theirs)
                )
        rows.append(
            [f"`real/{name}`", f"{np.mean(strangers):.1%} of {len(strangers)}", f"{np.mean(own):.1%} of {len(own)}"]
        )
    print_table(["Clips asked of six shows", "Strangers with a hit", "Own people with a right first hit"], rows)


def indexing(embedder, folder):
    """A fifth of the speakers are left out, and 100 clips of the others held back. The rest are indexed in two runs."""
    rows = []
    for name in ("wild", "clean", "real/world", "real/studio", "real/chamber"):
        heard, speakers = labelled(embedder, name)
        figures = []
        for draw in range(3):
            rng, people = np.random.default_rng(draw), np.unique(speakers)
            absent = np.isin(speakers, rng.permutation(people)[: len(people) // 5])
            frequent = np.isin(speakers, [who for who, clips in Counter(speakers).items() if clips >= 6])
            asked = rng.permutation(np.flatnonzero(~absent & frequent))[:100]
            kept = rng.permutation(np.setdiff1d(np.flatnonzero(~absent), asked))
            archive = Archive(tempfile.mkdtemp(dir=folder), embedder)
            stems = {}
            for half in np.array_split(kept, 2):
                stems |= archive.index(rows_of(heard, half)).stems
            who = {stems[heard.paths[row]]: speakers[row] for row in kept}

            def rights(row, archive=archive, who=who, heard=heard, speakers=speakers, **rule):
                return [who[hit.stem] == speakers[row] for hit in archive.search(rows_of(heard, [row]), **rule)]

            nearest = kept[np.argsort(-heard.vectors[asked] @ heard.vectors[kept].T)[:, :10]]
            figures.append(
                [
                    np.mean(speakers[nearest] == speakers[asked, None]),
                    np.mean([rights(row, threshold=-np.inf, limit=10) for row in asked]),
                    np.mean([bool(rights(row, limit=1)) for row in rng.permutation(np.flatnonzero(absent))[:200]]),
                    np.mean([any(rights(row, limit=1)) for row in asked]),
                ]
            )
        cosine, ours, strangers, own = zip(*figures, strict=True)
        rows.append([f"`{name}`", spread(cosine), spread(ours), spread(strangers, ".1%"), spread(own, ".1%")])
    print_table(
        ["Set", "P@10, cosine", "P@10, `search`", "Strangers with a hit", "Others with a right first hit"], rows
    )


def large_archive(folder, embedder, hours=2000, people=5000, file=None):
    """Ten-minute recordings of four made-up people each, with a turn every 4 s. The first is in every twentieth."""
    archive, rng = Archive(folder, embedder), np.random.default_rng(0)
    voices = rng.standard_normal((people, embedder.dimensions), np.float32)
    turns, quality = spans.of_seconds([(start, start + 3) for start in range(0, 600, 4)]), Quality.of([112, 100, 90])
    archive.create()
    with archive._changing() as tables:
        tables.remember(ModelRecord.of(embedder))
        numbers, guesses = [tables.new_person() for _ in range(people)], []
        for recording in range(1, 6 * hours + 1):
            origin = Origin(str(file or f"/archive/{recording}.flac"), "", "", str(recording))
            tables.save_recordings(
                [RecordingRow(recording, f"tape-{recording}", origin, Method("made up"), formats="rttm", seconds=600)]
            )
            cast = 1 + rng.choice(people - 1, 4, replace=False)
            cast[0] *= recording % 20 > 0
            for place, person in enumerate(cast):
                vectors = unit(voices[person] + rng.standard_normal((len(turns[place::4]), len(voices[0])), np.float32))
                tables.add_appearance(
                    recording, Appearance(Speech(turns[place::4], vectors, unit(vectors[:4].sum(axis=0)), quality))
                )
                guesses.append(numbers[person])
        set_guesses(tables, dict(enumerate(guesses, 1)))
        tables.execute("UPDATE archive SET regrouped = ?", [len(guesses)])
        tables.execute("UPDATE recordings SET stale = 0")
    archive.search(voices[:1], limit=1)  # fits the scorer, as the end of a run does
    return voices


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def hours(embedder, folder):
    if not (folder / "host.npy").exists():
        np.save(folder / "host.npy", large_archive(folder / "hours", embedder)[:1])
    archive = Archive(folder / "hours", embedder, defer_files=True)
    host, guest = (person.id for person in archive.people(2))
    stem = archive.recordings(host, 1)[0].stem
    works = {
        "List all people, with samples": archive.people,
        "Name the host of 600 recordings": lambda: archive.name(host, "Host"),
        "Merge the host into another": lambda: archive.merge(host, guest),
        "Undo that": archive.undo,
        "Split one recording off": lambda: archive.split(host, stem),
        "Assign a turn": lambda: archive.assign(stem, 4, 7, host),
        "Suggest": archive.suggest,
    }
    rows = [[title, f"{seconds(work):.3f}"] for title, work in works.items()]
    while archive.history():
        archive.undo()
    found = run([*SAMEVOICE, "search", folder / "host.npy", archive.folder])
    rows.append(
        [f"`search` that finds {len(found.stdout.splitlines()):,} turns, whole command", f"{found.seconds:.2f}"]
    )
    print_table([f"2,000 hours, {(archive.folder / 'index.sqlite').stat().st_size / 1e6:.0f} MB", "Seconds"], rows)


def made_up_clips(speakers, seed, dimensions=192):
    """Each speaker is a point, and each clip adds noise: two clips of one speaker have a cosine of 0.6."""
    voices = np.random.default_rng(0).standard_normal((speakers.max() + 1, dimensions), np.float32)
    vectors = np.random.default_rng(seed).standard_normal((len(speakers), dimensions), np.float32)
    vectors *= 0.8
    vectors += voices[speakers]
    return unit(vectors)


def first_million(embedder, folder, clips):
    np.save(folder / "million.npy", made_up_clips(np.arange(clips) // 10, 1))
    made = run([*SAMEVOICE, "index", folder / "million.npy", "-o", folder / "million", "--model", embedder.name])
    print(f"Indexing {clips:,} vectors: {made.seconds / 60:.1f} minutes, {made.peak_gb:.1f} GB")


def million(embedder, folder, clips=1_000_000):
    if not (folder / "million").exists():
        first_million(embedder, folder, clips)
    archive, rng = Archive(folder / "million", embedder), np.random.default_rng(2)
    queries = made_up_clips(rng.integers(clips // 10, size=20), 2)
    archive.search(queries[:1])
    times = [1000 * seconds(lambda query=query: archive.search(query[None], limit=10)) for query in queries]
    command = run([*SAMEVOICE, "search", CLIP, archive.folder, "--threshold", -1000, "--limit", 10])
    more = folder / f"more-{archive.totals().recordings}.npy"
    np.save(more, made_up_clips(rng.integers(clips // 9, size=1000), archive.totals().recordings))
    added = run([*SAMEVOICE, "index", more, "-o", archive.folder])
    row = [
        f"{np.median(times):.0f} ({max(times):.0f})",
        f"{command.seconds:.2f} s, {command.peak_gb:.2f} GB",
        f"{added.seconds:.1f} s",
    ]
    size = f"{(archive.folder / 'index.sqlite').stat().st_size / 1e9:.2f}"
    header = ["Clips", "People", "Index GB", "Query, ms: median (worst)", "`search`, whole command", "1,000 more clips"]
    print_table(header, [[f"{clips:,}", f"{archive.totals().people:,}", size, *row]])


def recall(embedder, folder, clips=1_000_000):
    """Against scoring every clip. A stranger's best ten lie close together, so they are the hard case."""
    if not (folder / "million").exists():
        first_million(embedder, folder, clips)
    speakers = np.random.default_rng(3).integers(clips // 10, size=10)
    queries = Clips(made_up_clips(np.r_[speakers, speakers + clips // 5], 3), Quality.typical(20))
    with Archive(folder / "million", embedder)._searching() as (tables, gallery):
        found = [{each.clip for each in gallery.search(queries[[row]], Rule(threshold=-1e9), 10)} for row in range(20)]
        prints, ids, scores = gallery.scorer.voiceprints(queries), [], []
        for people in np.array_split(np.sort(gallery.index.people), 50):
            theirs = tables.clips_of(people)
            of_people = gallery.scorer.score_table(prints, theirs.voiceprints(gallery.scorer)[1])
            own = gallery.scorer.score_table(prints, gallery.scorer.voiceprints(theirs.clips))
            ids.append(theirs.ids)
            scores.append(blended(own, of_people[:, np.searchsorted(people, theirs.people)]))
    best = np.concatenate(ids)[np.argsort(-np.hstack(scores))[:, :10]]
    shares = [len(hits.intersection(exact)) / 10 for hits, exact in zip(found, best.tolist(), strict=True)]
    print_table(
        ["Recall of the top 10: own people", "Strangers"],
        [[f"{np.mean(shares[:10]):.2f}", f"{np.mean(shares[10:]):.2f}"]],
    )


def main():
    parts = {part.__name__: part for part in (linking, indexing, hours, million, recall)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--model", help="by default CAM++")
    parser.add_argument("--folder", type=Path, help="keeps the large archives from one run to the next")
    arguments = parser.parse_args()
    log.setLevel("ERROR")
    embedder = samevoice.load(arguments.model or campplus())
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            parts[part](embedder, arguments.folder or Path(scratch))


if __name__ == "__main__":
    main()
