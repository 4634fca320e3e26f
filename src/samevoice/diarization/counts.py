"""How many speakers the user allows."""

from typing import NamedTuple

from samevoice.support.errors import UsageError

MAX_SPEAKERS = 10_000


class SpeakerCount(NamedTuple):
    least: int = 1
    most: int = MAX_SPEAKERS

    @classmethod
    def of(cls, exactly: int | None, least: int | None, most: int | None) -> "SpeakerCount":
        if any(number is not None and not 1 <= number <= MAX_SPEAKERS for number in (exactly, least, most)):
            raise UsageError(f"A number of speakers must be between 1 and {MAX_SPEAKERS}.")
        if exactly and (least or most):
            raise UsageError("Give either the exact number of speakers or a minimum and maximum, not both.")
        count = cls(exactly or least or 1, exactly or most or MAX_SPEAKERS)
        if count.least > count.most:
            raise UsageError(f"The minimum number of speakers, {count.least}, is above the maximum, {count.most}.")
        return count
