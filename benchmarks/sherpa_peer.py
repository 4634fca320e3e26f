"""sherpa-onnx embedding a list of files, as a whole process.

usage: python -m benchmarks.sherpa_peer MODEL.onnx LIST.csv PROCESSES THREADS
"""

import os
import sys
from multiprocessing import get_context
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def embed(model, threads, files):
    import sherpa_onnx
    import soundfile

    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=model, num_threads=threads)
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)
    vectors = []
    for file in files:
        stream = extractor.create_stream()
        samples, rate = soundfile.read(file, dtype="float32")
        stream.accept_waveform(rate, samples)
        stream.input_finished()
        vectors.append(extractor.compute(stream))
    return vectors


if __name__ == "__main__":
    model, listing, processes, threads = *sys.argv[1:3], *map(int, sys.argv[3:])
    files = Path(listing).read_text().splitlines()[1:]
    with get_context("fork").Pool(processes) as pool:
        pool.starmap(embed, [(model, threads, files[start::processes]) for start in range(processes)])
