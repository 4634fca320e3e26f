"""The command line, struck by a fault at its Nth operation on a file below the current folder.

usage: python faulty.py kill|interrupt|fill N COMMAND...  With N = 0 it only prints the number of operations.
"""

import atexit
import itertools
import os
import resource
import signal
import sys
from pathlib import Path

from samevoice.cli import main

FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "interrupt": lambda: os.kill(os.getpid(), signal.SIGINT),
    "fill": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
}
fault, moment, *command = sys.argv[1:]
here, operations = Path.cwd(), itertools.count(1)


def count(event, arguments):
    is_on_a_path = event in ("open", "os.rename", "sqlite3.connect") and isinstance(arguments[0], str | Path)
    if is_on_a_path and (here / arguments[0]).is_relative_to(here) and next(operations) == int(moment):
        FAULTS[fault]()


atexit.register(lambda: print(next(operations) - 1))
sys.addaudithook(count)
main(command)
