"""People's names, and the labels of those who have none."""

import re
import unicodedata

from samevoice.support.errors import InputError, UsageError

_LONGEST_NAME = 200
_NUMBERED = re.compile(r"speaker-([0-9]{1,15})")


class UnknownNameError(InputError, LookupError):
    """No person or recording goes by that name, or there is no library yet."""


class NameTakenError(UsageError):
    """Somebody else has that name."""

    def __init__(self, message: str, person: str = "") -> None:
        super().__init__(message)
        self.person = person
        """The label of whoever has it."""


def tidy_name(name: str) -> str:
    """The name as it is stored, however its accents and spaces were typed."""
    tidy = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(tidy) <= _LONGEST_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in tidy):
        raise UsageError(f"A name must be 1 to {_LONGEST_NAME} printable characters.")
    return tidy


def label_number(label: str) -> int | None:
    """7 for speaker-7, and None for a name."""
    return int(match[1]) if (match := _NUMBERED.fullmatch(label)) else None
