"""The command line. Commands import the library inside their bodies, so that `--help` stays quick."""

import logging
import os
import sys
from importlib import import_module

from samevoice.cli.app import app
from samevoice.support.errors import SameVoiceError, UsageError
from samevoice.support.progress import displayed, log, log_lines, terminal_bar

# In the order of the help, where the main job comes first.
for _name in ("retrieval", "embed", "verify", "library", "diarize", "train", "export", "serve", "models"):
    import_module(f"{__name__}.commands.{_name}")


class _CurrentStderr(logging.Handler):
    """A progress bar swaps sys.stderr to keep messages above itself, so it is looked up each time."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit with 0 (done), 1 (failed), 2 (wrong usage) or 3 (some inputs skipped)."""
    log.handlers = [_CurrentStderr()]
    log.setLevel(logging.INFO)
    try:
        with displayed(terminal_bar if sys.stderr.isatty() else log_lines):
            app(arguments, prog_name="samevoice")
    except SameVoiceError as error:
        log.error("Error: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        log.error("Error: %s%s.", f"{error.filename}: " if error.filename else "", cause)
        sys.exit(1)
