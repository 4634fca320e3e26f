"""Runs in senko's own environment: warms up on the first WAV file, then prints the others' turns and times as JSON."""

import contextlib
import json
import sys
import time

import senko

warm_up, *paths = sys.argv[1:]
results = {}
with contextlib.redirect_stdout(sys.stderr):
    # Its own warm-up spends minutes on a clustering method that only much longer files use.
    diarizer = senko.Diarizer(device="cpu", warmup=False, quiet=True)
    diarizer.diarize(warm_up)
    for path in paths:
        started = time.perf_counter()
        found = diarizer.diarize(path)
        turns = [[float(each["start"]), float(each["end"]), each["speaker"]] for each in found["raw_segments"]]
        results[path] = {"seconds": time.perf_counter() - started, "turns": turns}
print(json.dumps(results))
