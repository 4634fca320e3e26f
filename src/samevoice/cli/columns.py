"""--path-column and --speaker-column, for every command that reads lists."""

import os
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Command = Callable[..., None]

_OPTIONS = {
    "path_column": Annotated[
        str | None, Option(metavar="NAME", help="A list's column of audio files. [default: filepath]")
    ],
    "speaker_column": Annotated[
        str | None, Option(metavar="NAME", help="A list's column of speakers. [default: speaker_id]")
    ],
}


def column_options(*parameters: str) -> Callable[[Command], Command]:
    """Give a command both options. When one is used, the lists in the named parameters arrive as `Manifest`s."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_columns(**given: Any) -> None:
            columns = [given.pop(name) for name in _OPTIONS]
            if any(columns):
                given |= {name: _with_columns(given[name], *columns) for name in parameters}
            command(**given)

        own = signature(command)
        added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=_OPTIONS[name]) for name in _OPTIONS]
        spread = own.replace(parameters=[*own.parameters.values(), *added])
        with_columns.__signature__ = spread  # type: ignore[attr-defined]
        with_columns.__annotations__ = command.__annotations__ | _OPTIONS
        return with_columns

    return decorate


def _with_columns(value: object, path_column: str | None, speaker_column: str | None) -> object:
    from samevoice.formats.manifests import Manifest, is_manifest

    if isinstance(value, list):
        return [_with_columns(each, path_column, speaker_column) for each in value]
    if isinstance(value, str | os.PathLike) and is_manifest(value) and not Path(value).is_dir():
        return Manifest(value, path_column=path_column, speaker_column=speaker_column)
    return value
