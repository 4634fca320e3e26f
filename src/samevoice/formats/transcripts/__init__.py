"""Reading a transcript, and giving each of its words and cues a speaker."""

from samevoice.formats.transcripts.attribution import attributed
from samevoice.formats.transcripts.cues import Cue, Word
from samevoice.formats.transcripts.reading import TRANSCRIPT_SUFFIXES, Transcript, read_transcript, transcript_format

__all__ = ["TRANSCRIPT_SUFFIXES", "Cue", "Transcript", "Word", "attributed", "read_transcript", "transcript_format"]
