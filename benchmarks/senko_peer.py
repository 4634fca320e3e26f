"""Runs in senko's own environment: diarizes WAV files after its warm-up, and prints turns and times as JSON."""

import contextlib
import json
import sys
import time

import senko

results = {}
with contextlib.redirect_stdout(sys.stderr):
    diarizer = senko.Diarizer(device="cpu", warmup=True, quiet=True)
    for path in sys.argv[1:]:
        started = time.perf_counter()
        found = diarizer.diarize(path, generate_colors=False) or {"raw_segments": []}
        turns = [[float(each["start"]), float(each["end"]), each["speaker"]] for each in found["raw_segments"]]
        results[path] = {"seconds": time.perf_counter() - started, "turns": turns}
print(json.dumps(results))
