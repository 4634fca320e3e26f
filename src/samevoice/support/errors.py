"""Expected failures. Each message says what went wrong and what to do, and is shown without a traceback."""

from collections.abc import Sequence
from importlib.util import find_spec


class SameVoiceError(Exception):
    """The base of every expected failure."""


class UsageError(SameVoiceError, ValueError):
    """The arguments do not fit together."""


class InputError(SameVoiceError, ValueError):
    """A list, table, recipe or other file that is not audio cannot be used."""


class AudioError(SameVoiceError, ValueError):
    """A recording cannot be used: it is missing, unreadable, silent or too short."""


class ModelError(SameVoiceError, RuntimeError):
    """A model cannot be found, fetched, read or run."""


class MissingExtraError(SameVoiceError, ImportError):
    """An optional part of samevoice is not installed."""


def first_few(items: Sequence[str], separator: str = ", ") -> str:
    """For a message: three of the items, and how many more there are."""
    return separator.join(items[:3]) + (f" and {len(items) - 3} more" if len(items) > 3 else "")


def require_extra(extra: str, *modules: str) -> None:
    """Name the extra to install if one of its top-level modules is absent."""
    if not all(find_spec(module) for module in modules):
        raise MissingExtraError(f"This needs the '{extra}' extra: in the samevoice checkout, pip install '.[{extra}]'")
