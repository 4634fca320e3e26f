"""Times as people write them: seconds, or a clock such as 1:05.5."""

import math
import re

from samevoice.support.errors import UsageError

_CLOCK = re.compile(r"(?:(\d{1,6}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:\.\d*)?)")


def seconds_in(text: str) -> float | None:
    """None if the text is no time. The decimal mark may be a comma."""
    text = text.strip().replace(",", ".")
    if parts := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(float, parts.groups("0"))
        return round(3600 * hours + 60 * minutes + seconds, 6)
    try:
        seconds = float(text)
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def parse_time(time: str | float) -> float:
    """The seconds of a time that a user gave as an argument."""
    if (seconds := seconds_in(str(time))) is None:
        raise UsageError(f"{time} is not a time: give seconds, as in 65.5, or a clock, as in 1:05.5.")
    return seconds


def clock(seconds: float, decimal_mark: str = ".") -> str:
    """As in 00:01:05.500."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{milliseconds:03}"
