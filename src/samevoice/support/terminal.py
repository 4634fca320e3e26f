"""Text that is safe to print. A file's or a speaker's name may hold anything, and a terminal obeys some of it."""

import re

# Control characters, line separators, the marks that reorder text, stand-ins for stray bytes, and non-characters.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep: str = "") -> str:
    """The text on one line, with each unprintable character, other than those in `keep`, written as its escape."""
    return _UNPRINTABLE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def printable_json(document: str) -> str:
    """The same JSON value, with JSON's own escapes for what an encoder may leave as it is."""
    return _UNPRINTABLE.sub(lambda found: found[0] if found[0] < " " else f"\\u{ord(found[0]):04x}", document)
