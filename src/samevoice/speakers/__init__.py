"""Stored voices: the one store of voiceprints, its search index, and the one naming rule."""

from samevoice.speakers.gallery import Candidate, Found, Gallery, award
from samevoice.speakers.names import NameTakenError, UnknownNameError, tidy_name

__all__ = ["Candidate", "Found", "Gallery", "NameTakenError", "UnknownNameError", "award", "tidy_name"]
