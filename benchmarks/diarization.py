"""Diarization's figures: python -m benchmarks.diarization [PART...] [--model M] [--senko PYTHON]."""

import argparse
import json
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
from scipy import optimize, sparse

import samevoice
from benchmarks import scenes
from benchmarks.conversations import clips_by_speaker, conversation, other_people, write
from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.audio.samples import read_audio
from samevoice.diarization import Turn, load_detector
from samevoice.diarization.turns import without_overlap
from samevoice.formats.rttm import read_rttm
from samevoice.metrics.diarization import DiarizationErrors, diarization_errors
from samevoice.support.arrays import SAMPLE_RATE

DATA = SHARED / "data"
TALKS = sorted((DATA / "talks").glob("*.opus"))
ERROR_COLUMNS = ["DER", "Missed", "False alarm", "Confusion", "DER, collar", "Right count"]


def accuracy(options, scratch):
    """Each set as one archive, the real ones first."""
    folders = {name: DATA / name for name in ("real/broadcast", "meetings", "real/shows", "talks")}
    rows = []
    for name, folder in (folders | {"other people": other_people(scratch)}).items():
        diarize(folder, scratch / name, options)
        truth, found = turns_in(folder), turns_in(scratch / name)
        results = [(truth[key], found.get(key, [])) for key in truth]
        rows.append([name, *error_cells(results), *across_recordings(results)])
    print_table(["Set", *ERROR_COLUMNS, "Labels agree", "B-cubed precision", "Recall"], rows)


def built(options, scratch):
    """Conversations of the kinds on which the settings were chosen, in other draws."""
    find, rows = diarizer(options), []
    for number, (name, scene) in enumerate(scenes.SCENES.items()):
        draws = (scenes.recording(scene, np.random.default_rng([100 + number, draw])) for draw in range(options.draws))
        rows.append([name, *error_cells([(truth, find(samples)) for samples, truth in draws])])
    print_table(["Scene", *ERROR_COLUMNS], rows)


def calls(options, scratch):
    """One person on each side of a telephone line, with crosstalk."""
    find, rows = diarizer(options), []
    clips = clips_by_speaker("clean/labels.csv")
    for crosstalk, channels in [(-30, "auto"), (-20, "auto"), (-30, "mix")]:
        draws = [scenes.call(clips, crosstalk, np.random.default_rng(draw)) for draw in range(options.draws)]
        results = [(truth, find(samples, channels=channels)) for samples, truth in draws]
        overlap = np.mean([overlap_share(truth) for truth, _ in results])
        rows.append([crosstalk, channels, percent(overlap), *error_cells(results)])
    print_table(["Crosstalk, dB", "Channels", "Time in overlap", *ERROR_COLUMNS], rows)


def speed(options, scratch):
    """The same WAV files for both. Our time is the whole command's; senko's leaves out its start and its warm-up."""
    talks = TALKS[options.every // 2 :: options.every]
    files = [write(scratch / "wav" / f"{talk.stem}.wav", [read_audio(talk)]) for talk in talks]
    seconds = sum(soundfile.info(file).duration for file in files)
    truth = {talk.stem: read_rttm(talk.with_suffix(".rttm"))[talk.stem] for talk in talks}
    warm_up = write(scratch / "warm-up.wav", [read_audio(talks[0])[: 30 * SAMPLE_RATE]])
    diarize(warm_up, scratch / "warm", options)
    timings = {"samevoice": (diarize(scratch / "wav", scratch / "speed", options).seconds, turns_in(scratch / "speed"))}
    if options.senko:
        peer = json.loads(run([options.senko, Path(__file__).with_name("senko_peer.py"), warm_up, *files]).stdout)
        found = {Path(file).stem: [Turn(*turn) for turn in each["turns"]] for file, each in peer.items()}
        timings["senko 0.2.2"] = sum(each["seconds"] for each in peer.values()), found
    rows = [
        [name, f"{seconds / took:.1f}", error_cells([(truth[key], found[key]) for key in truth])[0]]
        for name, (took, found) in timings.items()
    ]
    print_table([f"{len(files)} talks", "Seconds of audio a second", "DER"], rows)


def long(options, scratch):
    """Thirty speakers, each heard in several sittings."""
    clips, rows = dict(list(clips_by_speaker("clean/labels.csv").items())[:30]), []
    for minutes in (20, options.minutes):
        truth, found, process = diarize_simulated(f"{minutes} minutes", clips, minutes, options, scratch)
        figures = [f"{process.seconds * 60 / minutes:.1f}", f"{process.peak_gb:.2f}", count(found)]
        rows.append([minutes, *figures, percent(diarization_errors(truth, found).der), kept_labels(truth, found)])
    print_table(["Minutes", "Seconds an hour", "Peak GB", "Speakers found", "DER", "Kept their label"], rows)


def pairs(options, scratch):
    """An hour of two people: a different two in each case."""
    clips = list(clips_by_speaker("clean/labels.csv").items())[30:]
    noise = np.concatenate([read_audio(path) for path in sorted((DATA / "augment" / "noise").iterdir())[::2]])
    cases = {
        "plain": {},
        "after five minutes of noise": {"lead": np.resize(noise, 300 * SAMPLE_RATE) / 4},
        "at 8 kHz": {"rate": 8000},
    }
    rows = []
    for number, (name, case) in enumerate(cases.items()):
        two = dict(clips[2 * number :][:2])
        truth, found, _ = diarize_simulated(name, two, options.minutes / 4, options, scratch, **case)
        rows.append([name, count(found), percent(diarization_errors(truth, found).der)])
    print_table(["Two people", "Speakers found", "DER"], rows)


def diarize(source, output, options):
    segmentation = ["--segmentation", options.segmentation] if options.segmentation else []
    return run([*SAMEVOICE, "diarize", source, "-o", output, "--model", options.model or campplus(), *segmentation])


def diarizer(options):
    """A function from samples to turns, in this process."""
    embedder = samevoice.load(options.model or campplus())
    detector = load_detector(options.segmentation, embedder)
    return lambda samples, **more: (
        samevoice.diarize((samples, SAMPLE_RATE), embedder, segmentation=detector, **more).turns
    )


def diarize_simulated(name, clips, minutes, options, scratch, lead=(), rate=SAMPLE_RATE):
    """The true turns, those found, and the process. The audio is never whole in memory, which a child would inherit."""
    truth, offset, path = [], len(lead) / SAMPLE_RATE, scratch / f"{name}.wav"

    def blocks():
        yield np.asarray(lead, np.float32)
        for samples, turns in conversation(clips, minutes * 60, np.random.default_rng(0)):
            truth.extend(Turn(start + offset, end + offset, speaker) for start, end, speaker in turns)
            yield samples

    process = diarize(write(path, blocks(), rate), scratch / name, options)
    (found,) = turns_in(scratch / name).values()
    return truth, found, process


def turns_in(folder):
    return {name: turns for path in sorted(folder.glob("*.rttm")) for name, turns in read_rttm(path).items()}


def error_cells(results):
    """ERROR_COLUMNS, for pairs of true and found turns."""
    errors, lenient = (sum((diarization_errors(*pair, c) for pair in results), DiarizationErrors()) for c in (0, 0.25))
    shares = [errors.der, *map(errors.share, (errors.missed, errors.false_alarm, errors.confusion)), lenient.der]
    return [*map(percent, shares), f"{sum(count(truth) == count(found) for truth, found in results)} of {len(results)}"]


def shared_seconds(truth, found):
    """For each person and label, how long both hold."""
    seconds, times = Counter(), np.array([turn[:2] for turn in found]).reshape(-1, 2)
    for start, end, person in truth:
        overlaps = np.minimum(times[:, 1], end) - np.maximum(times[:, 0], start)
        for row in np.flatnonzero(overlaps > 0):
            seconds[person, found[row].speaker] += overlaps[row]
    return seconds


def across_recordings(results):
    """Of the time when one person speaks: the share with that person's one label, and B-cubed precision and recall."""
    together = sum((shared_seconds(alone(truth), without_overlap(found)) for truth, found in results), Counter())
    people, labels = (np.unique(side, return_inverse=True)[1] for side in zip(*together, strict=True))
    table = sparse.coo_array((list(together.values()), (people, labels))).toarray()
    matched = table[optimize.linear_sum_assignment(table, maximize=True)].sum()
    b_cubed = ((table**2 / table.sum(axis=axis, keepdims=True)).sum() for axis in (0, 1))
    return [percent(seconds / table.sum()) for seconds in (matched, *b_cubed)]


def alone(turns):
    """The parts of the turns that no other overlaps."""
    for start, end in pairwise(sorted({time for turn in turns for time in turn[:2]})):
        if len(speakers := {turn.speaker for turn in turns if turn.start <= start < turn.end}) == 1:
            yield Turn(start, end, *speakers)


def kept_labels(truth, found):
    """How many people have the same main label in the first quarter and in the last."""
    end = max(turn.end for turn in truth)
    quarters = ([turn for turn in truth if part <= turn.start / end < part + 0.25] for part in (0, 0.75))
    first, last = (dict(pair for pair, _ in reversed(shared_seconds(own, found).most_common())) for own in quarters)
    both = first.keys() & last.keys()
    return f"{sum(first[person] == last[person] for person in both)} of {len(both)}"


def overlap_share(turns):
    """Of the time when anyone speaks."""
    one = diarization_errors([turn._replace(speaker="") for turn in turns], turns)
    return one.false_alarm / one.speech


def count(turns):
    return len({turn.speaker for turn in turns})


def percent(share):
    return f"{100 * share:.1f}"


def main(parts, description):
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--model", help="by default CAM++")
    parser.add_argument("--segmentation")
    parser.add_argument("--senko", metavar="PYTHON", help="the interpreter of an environment with senko")
    parser.add_argument("--every", type=int, default=1, help="time only every so many of the talks")
    parser.add_argument("--draws", type=int, default=8, help="of each built conversation or call")
    parser.add_argument("--minutes", type=int, default=240, help="of a long recording; a pair talks a quarter as long")
    options = parser.parse_args()
    print(machine())
    for name in options.parts or parts:
        print()
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options, Path(scratch))


if __name__ == "__main__":
    main([accuracy, built, calls, speed, long, pairs], __doc__)
