"""How a command ends: its result on stdout, skipped inputs on stderr, and the exit status."""

import sys
from collections.abc import Mapping

import typer

from samevoice.support.progress import log


def finish(result: object, text: str, *, as_json: bool, skipped: Mapping[str, str] | None = None) -> None:
    """Print `result` as JSON or `text` for people; name each skipped input with its cause and then exit with 3."""
    for name, cause in (skipped or {}).items():
        log.warning("Skipped %s: %s", name, cause)
    if as_json:
        import msgspec

        sys.stdout.write(msgspec.json.encode(result, enc_hook=_plain).decode() + "\n")
    elif text:
        print(text)
    if skipped:
        raise typer.Exit(3)


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
