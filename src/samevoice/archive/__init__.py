"""A folder of recordings that lasts: who speaks where, under one label for each person."""

from samevoice.archive.archive import Archive, ArchiveUpdate
from samevoice.archive.searching import Hit, search

__all__ = ["Archive", "ArchiveUpdate", "Hit", "search"]
