"""The command line. Commands import the library inside their bodies, so that `--help` stays quick."""

import io
import logging
import os
import sys
from contextlib import AbstractContextManager
from importlib import import_module

from samevoice.cli.app import app
from samevoice.support.errors import SameVoiceError, UsageError, is_out_of_memory
from samevoice.support.progress import Advance, displayed, log, log_lines, terminal_bar
from samevoice.support.terminal import printable

# In the order of the help, where the main job comes first.
for _name in (
    "retrieval",
    "embed",
    "verify",
    "library",
    "diarize",
    "index",
    "people",
    "corpus",
    "train",
    "export",
    "serve",
    "models",
):
    import_module(f"{__name__}.commands.{_name}")


class _CurrentStderr(logging.Handler):
    """A progress bar swaps sys.stderr to keep messages above itself, so it is looked up each time."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(self.format(record), keep="\n" if record.exc_info else ""), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit with 0 (done), 1 (failed), 2 (wrong usage) or 3 (some inputs skipped)."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows gives a redirected one a code page that lacks most letters
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    log.handlers = [_CurrentStderr()]
    log.setLevel(logging.INFO)
    try:
        with displayed(_display):
            app(arguments, prog_name="samevoice")
    except Exception as error:
        if (message := _explanation(error)) is None:
            raise
        log.error("Error: %s", message)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _display(title: str, total: float | None) -> AbstractContextManager[Advance]:
    return terminal_bar(printable(title), total) if sys.stderr.isatty() else log_lines(title, total)


def _explanation(error: Exception) -> str | None:
    """One line for an expected failure. Any other is a bug, and keeps its traceback."""
    if is_out_of_memory(error):
        return "Out of memory. Close other programs, lower --jobs, or give fewer recordings at a time."
    if isinstance(error, OSError):
        cause = os.strerror(error.errno) if error.errno else error
        return f"{error.filename}: {cause}." if error.filename else f"{cause}."
    return str(error) if isinstance(error, SameVoiceError) else None
