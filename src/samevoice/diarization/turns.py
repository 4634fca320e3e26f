"""From labelled spans to turns, and to turns without overlap."""

from collections.abc import Iterable, Sequence

from samevoice.diarization.settings import SEGMENTING
from samevoice.metrics.diarization import Turn


def joined(spans: Iterable[list[float]], label: str) -> list[Turn]:
    """One speaker's turns, from their spans of seconds."""
    turns: list[Turn] = []
    for start, end in sorted(spans):
        if turns and start - turns[-1].end <= SEGMENTING.bridged_seconds:
            start, end = turns[-1].start, max(end, turns.pop().end)
        turns.append(Turn(round(start, 3), round(end, 3), label))
    return turns


def talk_seconds(turns: Iterable[Turn]) -> float:
    return round(sum(turn.end - turn.start for turn in turns), 3)


def without_overlap(turns: Sequence[Turn]) -> list[Turn]:
    """Where several speak, whoever began first keeps the floor."""
    exclusive: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: (turn.start, -turn.end)):
        if (start := max(turn.start, exclusive[-1].end) if exclusive else turn.start) < turn.end:
            exclusive.append(turn._replace(start=start))
    return exclusive
