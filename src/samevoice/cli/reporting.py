"""How a command ends: its result on stdout, skipped inputs on stderr, and the exit status."""

import sys
from collections.abc import Mapping

import typer

from samevoice.support.progress import log
from samevoice.support.terminal import printable, printable_json


def finish(result: object, text: str, *, as_json: bool, skipped: Mapping[str, str] | None = None) -> None:
    """Print `result` as JSON or `text` for people; name each skipped input with its cause and then exit with 3.

    Tabs and newlines in `text` are its layout, so the names in it must have been through `printable`.
    """
    for name, cause in (skipped or {}).items():
        log.warning("Skipped %s: %s", printable(name), cause)
    if as_json:
        from samevoice.support.versions import to_json

        sys.stdout.write(printable_json(to_json(result).decode()))
    elif text:
        print(printable(text, keep="\t\n"))
    if skipped:
        raise typer.Exit(3)
