"""What a library answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Enrolment:
    name: str
    added: int
    """Clips that the name did not have already."""
    clips: int
    """All that it has now."""
    skipped: dict[str, str]
    """The cause, by path, for each input that could not be used."""
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Match:
    """For an unknown voice `name` is None, and the figures are those of the likeliest name."""

    filepath: str
    name: str | None = None
    score: float | None = None
    """A log-likelihood ratio; None for a model without a calibration."""
    cosine: float | None = None
    problem: str | None = None
    """Why the input could not be used."""
    likeliest: tuple[tuple[str, float], ...] = ()
    """As many names as `top` asked for, best first, each with its score or cosine."""


@dataclass(frozen=True, slots=True)
class EnrolledName:
    name: str
    clips: int
    speech_seconds: float
