"""Whole-process `samevoice embed` beside sherpa-onnx, on FLAC copies of the shared speech.

usage: python -m benchmarks.embedding [--models campplus ...] [--sets wild ...] [--every N] [--work FOLDER]

The models are campplus, resnet34, builtin and campplus.onnx. The last is the very file that sherpa-onnx runs, here
with `--whole --precision exact`.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import onnx
import soundfile

from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.audio.samples import read_audio
from samevoice.formats.inputs import expand
from samevoice.models.bundle import write_bundle
from samevoice.models.resolve import resolve
from samevoice.runtime.graph import bound_graph
from samevoice.support.arrays import SAMPLE_RATE
from tests.standins import standin_model

CORES = len(os.sched_getaffinity(0))


def flac_list(name, every, work):
    """A list of FLAC copies of every nth clip of a set, and their seconds."""
    (work / name).mkdir(parents=True, exist_ok=True)
    files = []
    for recording in expand(SHARED / "data" / name / "files.csv")[::every]:
        files.append(work / name / f"{Path(recording.name).stem}.flac")
        if not files[-1].exists():
            soundfile.write(files[-1], read_audio(recording.audio), SAMPLE_RATE)
    listing = work / f"{name}-{every}.csv"
    listing.write_text("\n".join(["filepath", *map(str, files)]) + "\n")
    return listing, sum(soundfile.info(file).duration for file in files)


def gate_at_every_frame(self, x, segments):
    """CAM++'s gate as published, which is what a plain export holds: pooled, repeated, and computed at each frame."""
    from torch.nn.functional import avg_pool1d

    means = avg_pool1d(x, 100, ceil_mode=True)
    context = x.mean(-1, keepdim=True) + means.unsqueeze(-1).expand(-1, -1, -1, 100).flatten(2)[..., : x.shape[-1]]
    return self.linear_local(x) * self.linear2(self.linear1(context).relu()).sigmoid()


def plain_export(model, path):
    from samevoice.nets import build
    from samevoice.nets.campplus import GatedConv
    from samevoice.nets.tracing import weightless_graph

    with patch.object(GatedConv, "forward", gate_at_every_frame):
        graph = bound_graph(model, weightless_graph(build(model.network.family, model.network.sizes)))
    metadata = {"framework": model.front_end, "language": "any", "output_dim": model.dimensions, "sample_rate": 16000}
    metadata |= {"normalize_samples": int(model.front_end == "3d-speaker"), "feature_normalize_type": "global-mean"}
    onnx.helper.set_model_props(graph, {key: str(value) for key, value in metadata.items()})
    onnx.save(graph, path)


def model_files(name, work):
    """samevoice's options, and the file that sherpa-onnx loads. ResNet34 has stand-in weights."""
    if name == "builtin":
        return ["--model", name], None  # sherpa-onnx does not have its front end
    network = name.removesuffix(".onnx")
    ours, theirs = campplus() if network == "campplus" else work / network, work / f"{network}.onnx"
    if not ours.exists():
        write_bundle(standin_model(network), ours)
    if not theirs.exists():
        plain_export(resolve(ours)[0], theirs)
    return ["--model", ours] if name == network else ["--model", theirs, "--whole", "--precision", "exact"], theirs


def sherpa(model, listing, processes):
    return run([sys.executable, "-m", "benchmarks.sherpa_peer", model, listing, processes, CORES // processes]).seconds


def compare(name, sets, every, repeats, work):
    options, theirs = model_files(name, work)
    sample, _ = flac_list("wild", 40, work)
    processes = theirs and min({1, CORES}, key=lambda processes: sherpa(theirs, sample, processes))
    with tempfile.TemporaryDirectory() as cache:

        def embed(listing):
            shutil.rmtree(Path(cache, "vectors"), ignore_errors=True)
            command = [*SAMEVOICE, "embed", listing, *options, "-o", work / "vectors.npy"]
            return run(command, SAMEVOICE_CACHE=cache)

        preparation = embed(sample).seconds - embed(sample).seconds
        for set_name in sets:
            listing, seconds = flac_list(set_name, every, work)
            turns = [(theirs and sherpa(theirs, listing, processes), embed(listing)) for _ in range(repeats)]
            peer = theirs and min(peer for peer, _ in turns)
            own = min((own for _, own in turns), key=lambda own: own.seconds)
            peer_speed = f"{seconds / peer:.0f} ({processes} x {CORES // processes})" if peer else ""
            speeds = peer_speed, f"{seconds / own.seconds:.0f}", f"{peer / own.seconds:.2f}" if peer else ""
            yield name, f"{set_name}, {seconds:.0f} s", *speeds, f"{own.peak_gb:.2f}", f"{preparation:.1f}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--models", nargs="+", default=["campplus"])
    parser.add_argument("--sets", nargs="+", default=["wild", "real/world", "real/studio"])
    parser.add_argument("--every", type=int, default=1, help="use every nth clip")
    parser.add_argument("--repeats", type=int, default=3, help="the two take turns, and each one's best counts")
    parser.add_argument("--work", type=Path, help="keep the FLAC copies and exports here between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(exist_ok=True)
        print(machine())
        header = ["Model", "Audio", "sherpa-onnx, s/s (processes x threads)", "samevoice, s/s", "Ratio", "Peak GB"]
        sizes = options.sets, options.every, options.repeats
        rows = (row for name in options.models for row in compare(name, *sizes, work))
        print_table([*header, "First use adds, s"], rows)


if __name__ == "__main__":
    main()
