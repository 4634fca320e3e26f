"""`--device cuda` beside eager PyTorch, from samples to vectors: python -m benchmarks.engines_cuda [MODEL...]"""

import sys
import time

import torch

import samevoice
from benchmarks.engines_models import NAMES, clips_of, eager, model_of, seconds_of, worst_cosine
from benchmarks.harness import print_table

CLIPS = 1024
LONE_CLIPS = 24
EAGER_BATCHES = (32, 128)


def speed(embed, clips, *arguments):
    """Seconds of audio a second in the better of two warm passes, the first pass's seconds, and the vectors."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        vectors = embed(clips, *arguments)
        times.append(time.perf_counter() - started)
    return seconds_of(clips) / min(times[1:]), times[0], vectors


def row(name, clips):
    model = model_of(name)
    clips = clips[: CLIPS // 4] if name == "wavlm-large" else clips
    few = clips[:LONE_CLIPS]
    torch.cuda.reset_peak_memory_stats()
    ours, first_pass, vectors = speed(samevoice.load(model, device="cuda").embed_samples, clips)
    memory = torch.cuda.max_memory_allocated() / 1e9
    exact = samevoice.load(model, device="cuda", precision="exact").embed_samples(few)
    on_cpu = samevoice.load(model, precision="exact").embed_samples(few)
    peer = eager(model, "cuda")
    alone = speed(peer, few)[0]
    padded = max(speed(peer, clips, batch)[0] for batch in EAGER_BATCHES)
    speeds = [f"{value:,.0f}" for value in (alone, padded, ours)]
    cosines = [f"{worst_cosine(each[:LONE_CLIPS], on_cpu):.6f}" for each in (vectors, exact)]
    return [name, *speeds, f"{ours / max(alone, padded):.1f}x", f"{first_pass:.1f}", f"{memory:.1f}", *cosines]


HEADER = ["Model", "Eager, one clip", "Eager, padded", "samevoice", "Gain", "First pass, s", "GPU GB"]
HEADER += ["Cosine, auto", "Cosine, exact"]

if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    speech = clips_of(CLIPS)
    print_table(HEADER, [row(name, speech) for name in sys.argv[1:] or NAMES])
