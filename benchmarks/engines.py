"""Each model on each engine of this processor, beside its fastest peer: python -m benchmarks.engines [MODEL...]

Every row is a process of its own on all cores, timed warm from decoded samples to vectors. Models are prepared first
and kept in the cache folder; `--prepare` stops there.
"""

import argparse
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import samevoice
from benchmarks.engines_models import NAMES, clips_of, eager, model_of, seconds_of, worst_cosine
from benchmarks.harness import machine, print_table, run
from samevoice.features import FRONT_ENDS
from samevoice.models.bundle import is_bundle, write_bundle
from samevoice.models.resolve import resolve
from samevoice.support.parallel import core_count, single_threaded_blas
from samevoice.support.storage import cache_folder

CLIPS = {
    "campplus": 96,
    "resnet34": 48,
    "eres2netv2": 24,
    "ecapa-teacher": 128,
    "ecapa-student": 384,
    "wavlm-large": 12,
}
PEERS = dict.fromkeys(NAMES, "sherpa-onnx") | {
    "ecapa-teacher": "plain ONNX Runtime",
    "ecapa-student": "plain ONNX Runtime",
    "wavlm-large": "eager transformers",
}
MLX_SAMPLES = 16_000  # of one clip: MLX's Linux build is slow


def folder_of(name):
    return cache_folder() / "benchmarks" / name


def prepare(name):
    folder = folder_of(name)
    if not is_bundle(folder):
        write_bundle(model_of(name), folder)
    if name != "wavlm-large":
        samevoice.export_model(folder, folder / "plain.onnx")
    for precision in ("auto", "exact"):
        samevoice.load(folder, precision=precision)


def peer(name, threads):
    """A function from one clip to its vector."""
    folder = folder_of(name)
    if PEERS[name] == "eager transformers":
        import torch

        torch.set_num_threads(threads)
        embed = eager(resolve(folder)[0], "cpu")
        return lambda clip: embed([clip])[0]
    if PEERS[name] == "plain ONNX Runtime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(folder / "plain.onnx", options)
        return lambda clip: session.run(None, {"features": FRONT_ENDS["log-mel"](clip)[None]})[0][0]
    import sherpa_onnx

    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(folder / "plain.onnx"), num_threads=threads)
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)

    def embed(clip):
        stream = extractor.create_stream()
        stream.accept_waveform(16_000, clip)
        stream.input_finished()
        return extractor.compute(stream)

    return embed


def measure(name, engine):
    """Runs in the row's own process."""
    clips = clips_of(CLIPS[name])
    if engine in ("threads", "workers"):
        threads, workers = (core_count(), 1) if engine == "threads" else (1, core_count())
        embed_one, pool, label = peer(name, threads), ThreadPoolExecutor(workers), f"{PEERS[name]}, {engine}"

        def embed(clips):
            with single_threaded_blas():
                return np.array(list(pool.map(embed_one, clips)))
    else:
        options = {"device": "mlx"} if engine == "mlx" else {"precision": "auto" if engine == "auto" else "exact"}
        embedder = samevoice.load(folder_of(name), **options)
        (opened,) = embedder._worker.engines
        embed, label = embedder.embed_samples, f"{engine}: {opened.recipe}"
    if engine == "mlx":
        clips = [clips[0][:MLX_SAMPLES]]
    else:
        embed(sorted(clips, key=len)[-core_count() :])
    started = time.perf_counter()
    vectors = embed(clips)
    speed = seconds_of(clips) / (time.perf_counter() - started)
    peak_gb = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e9
    reference = samevoice.load(folder_of(name), precision="exact").embed_samples(clips) if engine == "mlx" else None
    cosine = None if reference is None else worst_cosine(vectors, reference)
    return {"label": label, "speed": speed, "peak_gb": peak_gb, "cosine": cosine, "vectors": vectors.tolist()}


def rows(name):
    others = [] if name == "wavlm-large" else ["mlx"]
    engines = ["threads", "workers", "exact", "auto", *others]
    results = {
        engine: json.loads(run([sys.executable, "-m", "benchmarks.engines", name, "--measure", engine]).stdout)
        for engine in engines
    }
    best = max(results.pop("threads"), results.pop("workers"), key=lambda result: result["speed"])
    for result in (best, *results.values()):
        cosine = result["cosine"] or worst_cosine(np.array(result["vectors"]), np.array(results["exact"]["vectors"]))
        gain = f"{result['speed'] / best['speed']:.2f}x"
        yield name, result["label"], f"{result['speed']:.1f}", gain, f"{result['peak_gb']:.2f}", f"{cosine:.5f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=NAMES)
    parser.add_argument("--prepare", action="store_true", help="only prepare the models")
    parser.add_argument("--prepared", action="store_true", help="only measure")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(*arguments.models, arguments.measure)))
        sys.exit()
    for each in () if arguments.prepared else arguments.models:
        prepare(each)
    if not arguments.prepare:
        print(machine())
        header = ["Model", "Engine", "Seconds a second", "To the peer", "Peak GB", "Worst cosine"]
        print_table(header, [row for each in arguments.models for row in rows(each)])
