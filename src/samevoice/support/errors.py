"""Expected failures. Each message says what went wrong and what to do, and is shown without a traceback."""

import re
from collections.abc import Sequence
from importlib.util import find_spec

# Only the words tell an allocation's failure in ONNX Runtime, torch and Python's threads from other errors.
_OUT_OF_MEMORY = re.compile(
    r"bad_alloc|bad allocation|(failed to|cannot|can't) allocate memory|out of memory|can't start new thread", re.I
)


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


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether this error, or one that caused it, is a failure to allocate."""
    if error is None:
        return False
    is_foreign = not isinstance(error, SameVoiceError | OSError)  # these may quote a file's name
    says_so = is_foreign and _OUT_OF_MEMORY.search(str(error))
    return isinstance(error, MemoryError) or bool(says_so) or is_out_of_memory(error.__cause__)


def require_extra(extra: str, *modules: str) -> None:
    """Name the extra to install if one of its top-level modules is absent."""
    if not all(find_spec(module) for module in modules):
        raise MissingExtraError(f"This needs the '{extra}' extra: in the samevoice checkout, pip install '.[{extra}]'")
