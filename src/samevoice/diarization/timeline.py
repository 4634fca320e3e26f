"""A recording's speakers as lines of text."""

import numpy as np

from samevoice.diarization.results import Diarization

_SHADES = " .:=#"  # ASCII, so that any terminal and any log can hold it


def timeline(result: Diarization, width: int = 80) -> str:
    """A line for each speaker: talk time, share, and a row of cells that are darker the more they speak in them."""
    if not result.speakers:
        return f"{result.name}: {duration(result.seconds)}, no speech"
    count, total = len(result.speakers), sum(speaker.seconds for speaker in result.speakers)
    lines = [f"{result.name}: {duration(result.seconds)}, {count} speaker{'s' * (count > 1)}"]
    label_width = max(len(speaker.label) for speaker in result.speakers)
    edges = np.linspace(0, result.seconds, max(10, width - label_width - 20) + 1)
    for speaker in result.speakers:
        starts, ends = np.array([turn[:2] for turn in result.turns if turn.speaker == speaker.label]).T
        spoken = np.clip(edges[:, None] - starts, 0, ends - starts).sum(axis=1)
        shades = np.ceil(np.diff(spoken) / edges[1] * (len(_SHADES) - 1) - 1e-6).astype(int)
        cells = "".join(_SHADES[min(shade, len(_SHADES) - 1)] for shade in shades)
        lines.append(
            f"  {speaker.label:{label_width}} {duration(speaker.seconds):>8} {speaker.seconds / total:4.0%} |{cells}|"
        )
    return "\n".join(lines)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
