"""What every benchmark shares: where the data is, and how a whole process is measured."""

import os
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

SHARED = Path(__file__).resolve().parent.parent.parent / "shared"
SAMEVOICE = [sys.executable, "-m", "samevoice"]
# A process inherits its parent's peak memory, so a small one starts it.
_MEASURING = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", os.waitstatus_to_exitcode(status), time.perf_counter() - started, usage.ru_maxrss)
"""


def campplus():
    """The path of the published CAM++ checkpoint."""
    command = [sys.executable, SHARED / "test-weights", Path.home() / ".cache" / "samevoice-tests"]
    return Path(subprocess.check_output(command, text=True).strip())


def machine():
    """The processor, in words."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    features = [flag for flag in ("avx2", "avx512f", "avx512_vnni", "avx512_bf16", "amx_int8") if f" {flag} " in text]
    return f"{name[1] if name else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {' '.join(features)}"


@dataclass
class Run:
    seconds: float
    peak_gb: float
    stdout: str


def run(command, **environment):
    """Wall time and peak memory of one process. Exit status 3, some inputs skipped, counts as done."""
    arguments = [sys.executable, "-S", "-c", _MEASURING, *map(str, command)]
    printed = subprocess.check_output(arguments, env=os.environ | environment, text=True)
    stdout, status, seconds, kilobytes = printed.rsplit(" ", 3)
    if int(status) not in (0, 3):
        raise SystemExit(f"Failed: {command}")
    return Run(float(seconds), int(kilobytes) * 1024 / 1e9, stdout)


def print_table(header, rows):
    """A Markdown table, as the docs hold it."""
    for cells in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
