"""The tables of docs/diarization.md: python -m benchmarks.diarization [PART...] [--model M] [--senko PYTHON]."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.conversations import clips_by_speaker, conversation, whole
from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.audio.samples import read_audio
from samevoice.diarization import Turn
from samevoice.formats.rttm import read_rttm, rttm
from samevoice.metrics.diarization import DiarizationErrors, diarization_errors
from samevoice.support.arrays import SAMPLE_RATE

DATA = SHARED / "data"
TALKS = sorted((DATA / "talks").glob("*.opus"))


def accuracy(options, scratch):
    """The two shared sets, and conversations among other people."""
    rows = []
    for name, folder in {
        "talks": DATA / "talks",
        "meetings": DATA / "meetings",
        "other people": other_people(scratch),
    }.items():
        diarize(folder, scratch / name, options)
        truth, found = turns_in(folder), turns_in(scratch / name)
        errors, lenient = (total_errors(truth, found, collar) for collar in (0, 0.25))
        parts = [percent(errors.share(part)) for part in (errors.missed, errors.false_alarm, errors.confusion)]
        right = sum(count(truth[key]) == count(found[key]) for key in truth)
        agreed = percent(agreement(end_to_end(truth), end_to_end({key: found[key] for key in truth})))
        rows.append([name, percent(errors.der), *parts, percent(lenient.der), f"{right} of {len(truth)}", agreed])
    print_table(
        ["Set", "DER", "Missed", "False alarm", "Confusion", "DER, collar", "Right count", "Labels agree"], rows
    )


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
    print_table(
        [f"{len(files)} talks", "Seconds of audio a second", "DER"],
        [
            [name, f"{seconds / took:.1f}", percent(total_errors(truth, found).der)]
            for name, (took, found) in timings.items()
        ],
    )


def long(options, scratch):
    """Thirty speakers, each heard in several sittings."""
    clips = dict(list(clips_by_speaker("clean/labels.csv").items())[:30])
    rows = []
    for minutes in (20, options.minutes):
        truth, found, process = diarize_simulated(f"{minutes} minutes", clips, minutes, options, scratch)
        span = min(3600, minutes * 60 / 4)
        first, last = (main_labels(truth, found, start, start + span) for start in (0, minutes * 60 - span))
        kept = sum(first[name] == last[name] for name in first.keys() & last.keys())
        figures = [f"{process.seconds * 60 / minutes:.1f}", f"{process.peak_gb:.2f}", count(found)]
        rows.append(
            [
                minutes,
                *figures,
                percent(diarization_errors(truth, found).der),
                f"{kept} of {len(first.keys() & last.keys())}",
            ]
        )
    print_table(
        ["Minutes", "Seconds an hour", "Peak GB", "Speakers found", "DER", "Same label, first and last quarter"], rows
    )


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


def diarize_simulated(name, clips, minutes, options, scratch, lead=(), rate=SAMPLE_RATE):
    """The true turns, those found, and the process. The audio is never whole in memory, which a child would inherit."""
    truth, offset, path = [], len(lead) / SAMPLE_RATE, scratch / f"{name}.wav"

    def blocks():
        yield np.asarray(lead, np.float32)
        for samples, turns in conversation(clips, minutes * 60, np.random.default_rng(0)):
            truth.extend(Turn(start + offset, end + offset, speaker) for start, end, speaker in turns)
            yield samples

    process = diarize(write(path, blocks(), rate), scratch / name, options)
    return truth, end_to_end(turns_in(scratch / name)), process


def other_people(scratch):
    """Ten two-minute conversations among speakers who are in neither shared set, every other one with noise."""
    in_talks = {turn.speaker for turns in turns_in(DATA / "talks").values() for turn in turns}
    clips = {name: own for name, own in clips_by_speaker("clean/labels.csv").items() if name not in in_talks}
    noises, rng = sorted((DATA / "augment" / "noise").iterdir()), np.random.default_rng(0)
    for number, people in enumerate([1, 2, 2, 3, 3, 4, 4, 5, 6, 8]):
        samples, turns = whole(
            conversation({name: clips[name] for name in rng.choice(list(clips), people, False)}, 120, rng)
        )
        noise = np.resize(np.concatenate([read_audio(path) for path in rng.choice(noises, 6)]), len(samples))
        path = write(
            scratch / "others" / f"{number}.wav", [samples + number % 2 * 0.2 * samples.std() / noise.std() * noise]
        )
        path.with_suffix(".rttm").write_text(rttm(path.stem, turns))
    return scratch / "others"


def write(path, blocks, rate=SAMPLE_RATE):
    path.parent.mkdir(exist_ok=True)
    resampler = soxr.ResampleStream(SAMPLE_RATE, rate, 1)
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        for block in blocks:
            file.write(resampler.resample_chunk(block).clip(-1, 1))
    return path


def turns_in(folder):
    return {name: turns for path in sorted(folder.glob("*.rttm")) for name, turns in read_rttm(path).items()}


def total_errors(truth, found, collar=0):
    return sum(
        map(partial(diarization_errors, collar=collar), truth.values(), map(found.get, truth)), DiarizationErrors()
    )


def end_to_end(recordings):
    """Recordings of under an hour as one."""
    return [Turn(a + 3600 * n, b + 3600 * n, who) for n, turns in enumerate(recordings.values()) for a, b, who in turns]


def agreement(truth, found):
    """Of the time when one person speaks and somebody is found, the share with that person's one label."""
    events = sorted([(turn.start, 1) for turn in truth] + [(turn.end, -1) for turn in truth])
    times, steps = np.array(events).T
    alone = [(times[n], times[n + 1]) for n in np.flatnonzero(np.cumsum(steps) == 1)]
    errors = diarization_errors(truth, found, scored=alone)
    return 1 - errors.confusion / (errors.speech - errors.missed)


def main_labels(truth, found, start, end):
    """For each person, the label that covers most of their speech between the two times."""
    starts, ends, labels = map(np.array, zip(*found, strict=True))
    names, numbers = np.unique(labels, return_inverse=True)
    seconds = {}
    for turn in (turn for turn in truth if start <= turn.start < end):
        overlaps = (np.minimum(ends, turn.end) - np.maximum(starts, turn.start)).clip(0)
        seconds[turn.speaker] = seconds.get(turn.speaker, 0) + np.bincount(numbers, overlaps)
    return {person: names[own.argmax()] for person, own in seconds.items()}


def count(turns):
    return len({turn.speaker for turn in turns})


def percent(share):
    return f"{100 * share:.1f}"


def main():
    parts = {part.__name__: part for part in (accuracy, speed, long, pairs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--model", help="by default CAM++")
    parser.add_argument("--segmentation")
    parser.add_argument("--senko", metavar="PYTHON", help="the interpreter of an environment with senko")
    parser.add_argument("--every", type=int, default=1, help="time only every so many of the talks")
    parser.add_argument(
        "--minutes", type=int, default=240, help="of the long recording; a pair talks a quarter as long"
    )
    options = parser.parse_args()
    print(machine())
    for name in options.parts or parts:
        print()
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options, Path(scratch))


if __name__ == "__main__":
    main()
