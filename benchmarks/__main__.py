"""Every table of the docs that a CPU can make, one benchmark after another. It takes most of a day on two cores.

usage: python -m benchmarks [PYTHON], where PYTHON belongs to an environment with senko
"""

import subprocess
import sys

COMMANDS = [
    "agreement",
    "decoding",
    "embedding",
    "speech pauses",
    "speech check",
    "footprint",
    "commands",
    "archive",
    "engines",
    "corpus",
    "ranking real accuracy lone --cuts 3",
    "ranking contest --exact-queries 8192",
    "ranking million",
    "ranking recall",
    "verification trials naming migrated speed --model campplus",
    "verification trials naming --model builtin",
    "diarization accuracy built calls long pairs",
    "live",
    "diarization accuracy --model builtin",
    "server",
    "training scores campplus builtin",
    "training speed",
    "training tembr 12 3",
    "training runs robust --minutes 10",
    "training runs robust --minutes 75 --jobs 1",
    "training runs adapt --minutes 15 --jobs 1",
    "training runs teacher --steps 4800",
    "training runs alone fixed dynamic --steps 1400",
]

peers = [["diarization", "speed", "--every", "3", "--senko", python] for python in sys.argv[1:]]
for module, *arguments in [*map(str.split, COMMANDS), *peers]:
    print("\n##", module, *arguments, flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
