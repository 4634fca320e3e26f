"""JSON Lines, as NeMo and lhotse write them."""

import json
from typing import Any

from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike
from samevoice.support.text import read_text


def json_records(path: PathLike) -> list[tuple[str, dict[str, Any]]]:
    """Each object with its place, for messages. They may also be one JSON array."""
    text = read_text(path)
    if text.lstrip().startswith("["):
        records = [(f"{path}, item {number}", each) for number, each in enumerate(_parsed(text, path), 1)]
    else:
        lines = ((f"{path}, line {number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
        records = [(place, _parsed(line.lstrip("\ufeff"), place)) for place, line in lines]
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{place}: expected a JSON object, as in a NeMo or lhotse manifest.")
    return records


def _parsed(text: str, place: PathLike) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not JSON ({error}). A manifest has one whole object on each line.") from error
