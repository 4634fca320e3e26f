"""Peak memory of `samevoice embed` on small, many and long inputs, and start-up times.

usage: python -m benchmarks.footprint [memory] [start-up]
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import soundfile

from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.audio.samples import read_audio
from samevoice.formats.inputs import expand
from samevoice.support.arrays import SAMPLE_RATE


def write_clips(folder, speech, count, seconds):
    folder.mkdir()
    length = int(seconds * SAMPLE_RATE)
    for number, start in enumerate(np.linspace(0, len(speech) - length, count, dtype=int)):
        soundfile.write(folder / f"{number:06}.wav", speech[start : start + length], SAMPLE_RATE)
    return folder


def write_hours(path, speech, hours):
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
        while (left := hours * 3600 * SAMPLE_RATE - file.frames) > 0:
            file.write(speech[:left])
    return path


def memory(work, embed):
    speech = np.concatenate([read_audio(each.audio) for each in expand(SHARED / "data/clean/files.csv")[:50]])
    longest = write_clips(work / "few", speech, 100, seconds=30)
    cases = [
        ("100 files of 30 s", longest, "campplus", 2),
        ("100 files of 30 s", longest, "campplus", 4),
        ("100,000 files of 0.25 s", write_clips(work / "many", speech, 100_000, seconds=0.25), "builtin", 2),
        ("one file of 4 hours", write_hours(work / "long.wav", speech, 4), "campplus", 2),
    ]
    rows = [
        (title, model, jobs, f"{embed(source, model, '--jobs', jobs, '--no-cache').peak_gb:.2f}")
        for title, source, model, jobs in cases
    ]
    print_table(["Input", "Model", "Workers", "Peak GB"], rows)


def start_up(work, embed):
    clips = SHARED / "data" / "wild" / "audio"
    rows = [("--help", f"{median(run([*SAMEVOICE, '--help']).seconds for _ in range(5)):.2f}")]
    for model in ("campplus", "builtin"):
        seconds = [embed(clips / f"{number:05}.opus", model).seconds for number in range(5)]
        rows += [(f"one clip, {model}, first use", f"{seconds[0]:.2f}"), ("then", f"{median(seconds[1:]):.2f}")]
    print_table(["Command", "Seconds"], rows)


def main():
    print(machine())
    models = {"campplus": campplus(), "builtin": "builtin"}
    for part in sys.argv[1:] or ["memory", "start-up"]:
        with tempfile.TemporaryDirectory() as work:

            def embed(source, model, *options, work=Path(work)):
                command = [*SAMEVOICE, "embed", source, "--model", models[model], "-o", work / "v.npy", *options]
                return run(command, SAMEVOICE_CACHE=str(work / "cache"))

            {"memory": memory, "start-up": start_up}[part](Path(work), embed)


if __name__ == "__main__":
    main()
