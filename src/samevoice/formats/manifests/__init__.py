"""Lists of recordings, in every form that we read: the one reader behind inputs, labels and training data."""

from samevoice.formats.manifests.reading import (
    Manifest,
    audio_by_id,
    files_beside,
    is_manifest,
    read_manifest,
    read_records,
)
from samevoice.formats.manifests.rows import Recording, locate
from samevoice.formats.manifests.writing import write_manifest

__all__ = [
    "Manifest",
    "Recording",
    "audio_by_id",
    "files_beside",
    "is_manifest",
    "locate",
    "read_manifest",
    "read_records",
    "write_manifest",
]
