"""The clock that a player shows: where a track's frames belong, going by timestamps that may be wrong."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from av import AudioFrame

# All in seconds.
JITTER = 0.1  # timestamps that stray less are taken for sloppy ones; FFmpeg's own resampler draws the line there
ROUNDING = 0.01  # the same where nothing jitters: at a track's start, and in FLAC
_OVERLAP = 0.5  # sound this far ahead of its timestamps was recorded by a fast clock; any further, they started again
_LOOKAHEAD = 6.0  # one wrong timestamp misplaces a whole Matroska cluster, of up to 5 s
_PICTURE_REORDERING = 2.0  # how far a picture's timestamps step back in the ordinary way


class PlayerClock:
    """Follows one track. A gap in its timestamps becomes silence; where they start again, the sound runs on."""

    def __init__(self, origin: float, longest_gap: float, tolerance: float) -> None:
        self.position = 0.0
        self.gaps: list[tuple[float, float]] = []  # where each begins, and its length
        self.closed_jumps: list[tuple[float, float]] = []  # the same, for those too long to believe
        self._offset = -origin  # from a timestamp to the clock
        self._longest_gap, self._usual_tolerance, self._has_begun = longest_gap, tolerance, False
        self._picture_offsets, self._picture_position = deque([-origin], maxlen=16), 0.0
        self._waiting: deque[AudioFrame] = deque()
        self._waiting_seconds = 0.0

    def see_picture(self, timestamp: float, seconds: float) -> None:
        """The picture vouches for a long gap in the sound, and tells where the next of joined recordings begins."""
        step = timestamp + self._picture_offsets[-1] - self._picture_position
        if not -_PICTURE_REORDERING < step < self._longest_gap:
            self._picture_offsets.append(max(self._picture_position, self.position) - timestamp)
        end = timestamp + self._picture_offsets[-1] + min(seconds, _PICTURE_REORDERING)
        self._picture_position = max(self._picture_position, end)

    def place(self, frames: Iterable["AudioFrame"]) -> Iterator[tuple[float, "AudioFrame"]]:
        """Each frame, with the seconds of silence that go before it."""
        for frame in frames:
            seconds = frame.samples / frame.rate
            if not self._waiting and abs(self._lateness(frame)) <= self._tolerance:
                self.position += seconds
                self._has_begun = True
                yield 0.0, frame
            else:
                self._waiting.append(frame)
                self._waiting_seconds += seconds
                yield from self._release(_LOOKAHEAD)
        yield from self._release(-1.0)

    @property
    def _tolerance(self) -> float:
        return self._usual_tolerance if self._has_begun else ROUNDING

    def _lateness(self, frame: "AudioFrame") -> float:
        timestamp = frame.time
        return 0.0 if timestamp is None else timestamp + self._offset - self.position

    def _release(self, lookahead: float) -> Iterator[tuple[float, "AudioFrame"]]:
        while self._waiting:
            if abs(self._lateness(self._waiting[0])) > self._tolerance and self._waiting_seconds <= lookahead:
                return
            jump = self._lasting_jump()
            frame = self._waiting.popleft()
            self._waiting_seconds -= frame.samples / frame.rate
            if self._has_begun and jump and min(jump) > -_OVERLAP and max(jump) < 0:
                continue  # leaving a frame out brings the sound back in step
            silence = self._follow_jump(min(jump) if min(jump) > 0 else jump[0]) if jump else 0.0
            self.position += silence + frame.samples / frame.rate
            self._has_begun = True
            yield silence, frame

    def _lasting_jump(self) -> list[float]:
        """How late each waiting frame is; or nothing if one of them is on time, which shows the others to be wrong."""
        latenesses, elapsed = [], 0.0
        for frame in self._waiting:
            if abs(lateness := self._lateness(frame) - elapsed) <= self._tolerance:
                return []
            latenesses.append(lateness)
            elapsed += frame.samples / frame.rate
        return latenesses

    def _follow_jump(self, lateness: float) -> float:
        """The silence that a lasting jump stands for."""
        longest = self._longest_gap + max(0.0, self._picture_position - self.position)
        if 0 < lateness <= longest:
            if self._has_begun:
                self.gaps.append((self.position, lateness))
            return lateness
        if lateness > 0:
            self.closed_jumps.append((self.position, lateness))
        by_picture = (lateness - self._offset + offset for offset in self._picture_offsets)
        silence = min((each for each in by_picture if -JITTER <= each <= longest), default=0.0)
        self._offset += silence - lateness
        return max(silence, 0.0)
