"""What an audit finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from samevoice.formats.inputs import Recording

Kind = Literal["mislabelled", "same-person", "several-people", "duplicate", "leak"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    filepath: str
    """The clip at fault. For an id's fault, a clip that shows it."""
    speaker_id: str
    other: str
    """The likelier id, the second id, the first copy, or the id in the other corpus. It may be empty."""
    score: float
    """From 0.5 to 1. It orders the findings, and is no probability."""


class Examples(NamedTuple):
    """What to listen to."""

    clips: list[Recording]
    """The clip at fault, or typical clips of the voice at fault."""
    others: list[Recording]
    """The first copy, or typical clips of the other voice."""
    usual: list[Recording]
    """For a mislabelled clip, typical clips of the id that it has."""
