"""Every command through the command line, Python and HTTP, on a tiny, a usual and a tenfold input.

usage: python -m benchmarks.commands [--model builtin|campplus] [--sizes SIZE...] [--work FOLDER] [COMMAND...]

The audio is 44.1 kHz stereo in four formats and of mixed lengths, which nothing was tuned on. With `builtin` the
network is cheap, so whatever else is slow shows.
"""

import argparse
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import httpx
import numpy as np
import soxr

import samevoice
from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from benchmarks.server import server
from samevoice.audio.samples import read_audio
from samevoice.augment import read_corpus
from samevoice.formats.tables import write_table
from samevoice.support.arrays import SAMPLE_RATE
from tests.media import encode

SIZES = {"tiny": (32, 0.5), "usual": (160, 3), "tenfold": (1600, 30)}  # clips, and minutes of conversation
CODECS = {"flac": "flac", "mp3": "libmp3lame", "m4a": "aac", "wav": "pcm_s24le"}
UPLOAD_FILES = 50


def write_stereo(path, samples):
    wide = soxr.resample(samples, SAMPLE_RATE, 44_100)
    encode(path, np.stack([wide, 0.7 * wide]), 44_100, CODECS[path.suffix[1:]])


def make_inputs(folder, count, minutes):
    """Clips of 1 to 10 s, about 16 for each speaker, with their lists; and one conversation."""
    (folder / "clips").mkdir(parents=True)
    corpus, rng = read_corpus(SHARED / "data/clean/labels.csv"), np.random.default_rng(0)
    speakers = np.arange(count) % np.clip(count // 16, 8, len(corpus.names))
    names = [f"clips/{number:04}.{list(CODECS)[number % 4]}" for number in range(count)]
    sources = [corpus.paths[rng.choice(np.flatnonzero(corpus.speakers == speaker))] for speaker in speakers]
    lengths = rng.integers(SAMPLE_RATE, 10 * SAMPLE_RATE, count)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name, at, n: write_stereo(folder / name, read_audio(at)[-n:]), names, sources, lengths))
    write_table(folder / "labels.csv", ["filepath", "speaker_id"], zip(names, speakers, strict=True))
    pairs = rng.integers(count, size=(20 * count, 2))
    trials = (f"{int(speakers[a] == speakers[b])} {names[a]} {names[b]}\n" for a, b in pairs)
    (folder / "trials.txt").write_text("".join(trials))
    talks = np.concatenate([read_audio(talk) for talk in sorted((SHARED / "data/talks").glob("*.opus"))])
    write_stereo(folder / "talk.mp3", talks[: int(minutes * 60 * SAMPLE_RATE)])


def cases(choice):
    """By name: the command line, the Python call, and the HTTP route with its files. Later ones use earlier results."""
    model, flag = samevoice.load(choice), f"--model {choice}"
    clips, library = sorted(Path("clips").iterdir()), samevoice.Library("out/python.sqlite", model)
    steps = f"{flag} --steps 5"
    return {
        "embed": (f"embed clips {flag} -o out/v.npy", lambda: model.embed("clips", cache=False), "embed", clips),
        "retrieve": (f"retrieve clips {flag} -o out/n.csv", lambda: samevoice.retrieve("clips", model)),
        "cluster": (f"cluster clips {flag} -o out/c.csv", lambda: samevoice.cluster("clips", model)),
        "tune": (
            f"tune clips {flag} --labels labels.csv -o out/r.toml",
            lambda: samevoice.tune("clips", model, labels="labels.csv"),
        ),
        "evaluate": (
            "evaluate retrieval out/n.csv --labels labels.csv",
            lambda: samevoice.evaluate_retrieval("out/n.csv", "labels.csv"),
        ),
        "verify": (
            f"verify {clips[0]} {clips[1]} {flag}",
            lambda: samevoice.verify(*clips[:2], model),
            "verify",
            clips[:2],
        ),
        "verify --trials": (
            f"verify --trials trials.txt {flag} --no-cache -o out/s.txt",
            lambda: samevoice.verify_trials("trials.txt", model, cache=False),
        ),
        "enroll": (
            f"enroll A {' '.join(map(str, clips[::8]))} {flag} --library out/cli.sqlite",
            lambda: library.enroll("A", clips[::8]),
            "voices",
            clips[::8],
        ),
        "identify": ("identify clips --library out/cli.sqlite", lambda: library.identify("clips"), "identify", clips),
        "diarize": (
            f"diarize talk.mp3 {flag} -o out/talks",
            lambda: samevoice.diarize("talk.mp3", model),
            "diarize",
            [Path("talk.mp3")],
        ),
        "search": (
            f"search {clips[0]} out/talks",
            lambda: samevoice.search(clips[0], "out/talks", model),
            "search",
            clips[:1],
        ),
        "export": (f"export {choice} -o out/m.onnx", lambda: samevoice.export_model(choice, "out/m.onnx")),
        "calibrate": (f"calibrate labels.csv {flag} -o out/calibrated", None),
        "train": (f"train labels.csv {steps} --recipe robust -o out/trained", None),
        "distill": (f"distill labels.csv {steps} -o out/student", None),
        "adapt": (f"adapt clips {steps} -o out/adapted", None),
    }


def timed(call):
    started = time.perf_counter()
    call()
    return f"{time.perf_counter() - started:.2f}"


def upload(client, route, files):
    for start in range(0, len(files), UPLOAD_FILES):
        form = [("audio", (file.name, file.read_bytes())) for file in files[start : start + UPLOAD_FILES]]
        client.post(f"/v1/{route}", files=form, data={"name": "A"} if route == "voices" else {}).raise_for_status()


def measure(choice, wanted):
    """Rows for the inputs in the current folder. `embed` leaves the vectors in the cache for those that follow."""
    shutil.rmtree("out", ignore_errors=True)
    Path("out/talks").mkdir(parents=True)
    samevoice.diarize(sorted(Path("clips").iterdir())[0], choice)  # prepares the networks
    with (
        server(Path("out"), "--model", str(choice), "--archive", "out/talks") as (port, _),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False) as client,
    ):
        for name, (command, call, *request) in cases(choice).items():
            if name.split()[0] in wanted or not wanted:
                process = run([*SAMEVOICE, *command.split()])
                over_http = timed(lambda: upload(client, *request)) if request else ""  # noqa: B023
                yield name, f"{process.seconds:.2f}", f"{process.peak_gb:.2f}", timed(call) if call else "", over_http


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*")
    parser.add_argument("--model", choices=["builtin", "campplus"], default="builtin")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--work", type=Path, help="keep the inputs here between runs")
    asked = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SAMEVOICE_CACHE"] = scratch
        for size in asked.sizes:
            if not (folder := (asked.work or Path(scratch)) / size).exists():
                make_inputs(folder, *SIZES[size])
            with chdir(folder):
                rows = measure(campplus() if asked.model == "campplus" else "builtin", asked.commands)
                print_table([f"Seconds, {size}", "Command line", "Its peak GB", "Python", "HTTP"], rows)


if __name__ == "__main__":
    main()
