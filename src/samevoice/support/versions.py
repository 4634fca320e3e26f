"""What every stored format shares: a version, and a refusal of files from a later one."""

import re
import sqlite3
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from samevoice.support.arrays import Floats
from samevoice.support.errors import InputError, SameVoiceError
from samevoice.support.storage import PathLike
from samevoice.support.text import encodable, read_text

Content = TypeVar("Content")

_UNESCAPED_CONTROL = re.compile(rb"\x7f|\xc2[\x80-\x9f]")  # JSON allows these bare, but a terminal obeys them


class _Versioned(msgspec.Struct):
    format_version: int


def check_version(path: PathLike, found: int, newest: int, error: type[SameVoiceError] = InputError) -> None:
    if found > newest:
        raise error(f"{path} has format {found}, from a newer samevoice: upgrade to open it.")


def read_json(path: Path, kind: type[Content], newest: int, error: type[SameVoiceError], remedy: str) -> Content:
    """One of our JSON files. The version is read first, since a newer file may not fit `kind`."""
    text = read_text(path)
    try:
        check_version(path, msgspec.json.decode(text, type=_Versioned).format_version, newest, error)
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as cause:
        raise error(f"{path} is damaged ({cause}). {remedy}") from cause


def to_json(value: object, indent: int = -1) -> bytes:
    """One line, or indented, with a line end. Arrays become lists, and any file name becomes text."""
    plain = msgspec.to_builtins(value, enc_hook=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd))
    encoded = msgspec.json.format(msgspec.json.encode(_with_encodable_text(plain)), indent=indent)
    return _UNESCAPED_CONTROL.sub(lambda control: b"\\u%04x" % control[0][-1], encoded) + b"\n"


def _with_encodable_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {_with_encodable_text(key): _with_encodable_text(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_encodable_text, value))
    return encodable(value) if isinstance(value, str) else value


def has_schema(database: sqlite3.Connection, path: Path, application_id: int, newest: int) -> bool:
    """Whether one of our SQLite files has its tables yet. Any other database is refused."""
    tables, application, version = database.execute(
        "SELECT (SELECT count(*) FROM sqlite_master), * FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != application_id:
        raise InputError(f"{path} is another program's database, or one of another kind: choose another place.")
    check_version(path, version, newest)
    return bool(tables)


def matrix_of_blobs(rows: list[bytes]) -> Floats:
    return np.frombuffer(b"".join(rows), "<f4").reshape(len(rows), -1 if rows else 0)
