"""Every table of docs/figures.md that a CPU can make, one benchmark after another. It takes hours on two cores.

usage: python -m benchmarks [PYTHON], where PYTHON belongs to an environment with senko
"""

import subprocess
import sys

COMMANDS = [
    "ranking real accuracy lone --cuts 3",
    "ranking contest recall --exact-queries 4096",
    "corpus",
    "verification trials naming migrated",
    "archive",
    "diarization accuracy calls long pairs",
    "diarization accuracy --model builtin",
    "live",
    "embedding",
    "embedding --models campplus.onnx --sets wild",
    "agreement",
    "speech pauses",
    "speech check",
    "footprint workers start-up one-clip interrupt",
    "commands embed retrieve verify enroll identify diarize search --model campplus --sizes usual",
    "server --only embedding",
    "server --only archive",
    "training scores campplus",
    "training runs robust adapt --minutes 10",
    "training runs finetune --minutes 4",
    "training tembr --jobs 1",
]

peers = [["diarization", "speed", "--senko", python] for python in sys.argv[1:]]
for module, *arguments in [*map(str.split, COMMANDS), *peers]:
    print("\n##", module, *arguments, flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
