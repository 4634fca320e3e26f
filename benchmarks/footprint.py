"""Peak memory of `samevoice embed`, the time for one clip at each precision, and how soon Ctrl-C is obeyed.

usage: python -m benchmarks.footprint [workers] [memory] [start-up] [one-clip] [interrupt]
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from statistics import median

import numpy as np
import soundfile

import samevoice
from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.audio.samples import read_audio
from samevoice.formats.inputs import expand
from samevoice.support.arrays import SAMPLE_RATE


def clean_speech():
    return np.concatenate([read_audio(each.audio) for each in expand(SHARED / "data/clean/files.csv")[:50]])


def write_clips(folder, speech, seconds):
    folder.mkdir()
    starts = np.linspace(0, len(speech) - 30 * SAMPLE_RATE, len(seconds), dtype=int)
    for number, (start, length) in enumerate(zip(starts, seconds, strict=True)):
        soundfile.write(folder / f"{number:06}.wav", speech[start:][: int(length * SAMPLE_RATE)], SAMPLE_RATE)
    return folder


def mixed_clips(work):
    return write_clips(work / "mixed", clean_speech(), np.random.default_rng(0).uniform(0.5, 30, 128))


def write_hours(path, speech, hours):
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
        while (left := hours * 3600 * SAMPLE_RATE - file.frames) > 0:
            file.write(speech[:left])
    return path


def workers(work, embed):
    clips = mixed_clips(work)
    rows = [
        (precision, f"{embed(clips, 'campplus', '--jobs', 16, '--whole', '--precision', precision).peak_gb:.2f}")
        for precision in ("auto", "exact")
    ]
    print_table(["128 clips of 0.5 to 30 s on 16 workers, at first use", "Peak GB"], rows)


def memory(work, embed):
    speech = clean_speech()
    cases = [
        ("100 files of 30 s", write_clips(work / "few", speech, [30] * 100), "campplus", 2),
        ("100,000 files of 0.25 s", write_clips(work / "many", speech, [0.25] * 100_000), "builtin", 2),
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
    for model, precision in (("campplus", "auto"), ("campplus", "exact"), ("builtin", "auto")):
        seconds = [embed(clips / f"{number:05}.opus", model, "--precision", precision).seconds for number in range(6)]
        rows.append((f"one clip, {model}, {precision} (at first)", f"{median(seconds[1:]):.2f} ({seconds[0]:.2f})"))
    print_table(["Command", "Seconds"], rows)


def one_clip(work, embed):
    speech, lengths = clean_speech(), (0.5, 2, 10)

    def milliseconds(model, seconds):
        clip = speech[SAMPLE_RATE:][: int(seconds * SAMPLE_RATE)], SAMPLE_RATE
        return f"{1000 * median(timeit.repeat(lambda: model.embed(clip, cache=False), number=1, repeat=15)):.1f}"

    models = {precision: samevoice.load(campplus(), precision=precision) for precision in ("auto", "exact")}
    rows = [(precision, *(milliseconds(model, each) for each in lengths)) for precision, model in models.items()]
    print_table(["A loaded model", *(f"ms for {seconds} s" for seconds in lengths)], rows)


def interrupt(work, embed):
    """The first two runs are stopped while the model is being prepared."""
    command = [*SAMEVOICE, "embed", mixed_clips(work), "--model", campplus(), "--jobs", "16", "-o", work / "v.npy"]
    rows = []
    for state, after in (("preparing", 1.5), ("preparing", 3), ("embedding", 1.5)):
        if state == "embedding":
            embed(work / "mixed" / "000000.wav", "campplus")
        process = subprocess.Popen(command, env=os.environ | {"SAMEVOICE_CACHE": str(work / "cache")})
        time.sleep(after)
        process.send_signal(signal.SIGINT)
        rows.append((f"after {after} s, {state}", f"{timeit.timeit(process.wait, number=1):.2f}"))
    print_table(["Ctrl-C", "Seconds to exit"], rows)


PARTS = {"workers": workers, "memory": memory, "start-up": start_up, "one-clip": one_clip, "interrupt": interrupt}


def main():
    print(machine())
    models = {"campplus": campplus(), "builtin": "builtin"}
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as work:

            def embed(source, model, *options, work=Path(work)):
                command = [*SAMEVOICE, "embed", source, "--model", models[model], "-o", work / "v.npy", *options]
                return run(command, SAMEVOICE_CACHE=str(work / "cache"))

            PARTS[part](Path(work), embed)


if __name__ == "__main__":
    main()
