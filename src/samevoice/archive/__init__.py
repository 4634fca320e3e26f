"""A folder of recordings that lasts: who speaks where, under one label for each person."""

from samevoice.archive.archive import Archive, search
from samevoice.archive.corrections import Correction
from samevoice.archive.folder import ArchiveUpdate
from samevoice.archive.listing import ArchivedRecording, Excerpt, Person, Totals
from samevoice.archive.searching import Hit
from samevoice.archive.suggestions import Suggestion
from samevoice.speakers import NameTakenError, UnknownNameError

__all__ = [
    "Archive",
    "ArchiveUpdate",
    "ArchivedRecording",
    "Correction",
    "Excerpt",
    "Hit",
    "NameTakenError",
    "Person",
    "Suggestion",
    "Totals",
    "UnknownNameError",
    "search",
]
