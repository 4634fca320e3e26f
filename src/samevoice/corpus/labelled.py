"""Labelled recordings with their vectors, which a model makes or which are already made."""

from dataclasses import replace

from samevoice.embedding import Embeddings
from samevoice.formats.inputs import Inputs, Recording, expand, files_read, read_labelled
from samevoice.retrieval.collection import Collection, Reader, Source
from samevoice.retrieval.combining import is_numbered
from samevoice.support.errors import InputError, first_few


class LabelledSet:
    """Its rows are known at once, so that mistakes are caught before any audio is embedded."""

    def __init__(self, labels: Inputs, vectors: Source | None, reader: Reader, *, needs_speakers: bool = True) -> None:
        root = reader.options.get("root")
        listed = read_labelled(labels, root, needs_audio=vectors is None) if needs_speakers else expand(labels, root)
        self.recordings = [each if each.name else replace(each, name=str(row)) for row, each in enumerate(listed)]
        self._collection = Collection(self.recordings if vectors is None else vectors, reader)  # type: ignore[arg-type]
        self._rows = None if vectors is None else _rows_of(self.recordings, self._collection.paths)
        self.files = [*files_read(labels, self.recordings), *self._collection.files]
        """What an output must not replace."""

    def embeddings(self) -> Embeddings:
        """A row for each of the recordings."""
        found = self._collection.embeddings()
        if self._rows is None:
            return found
        problems = {place: found.problems[row] for place, row in enumerate(self._rows) if row in found.problems}
        names = [each.name for each in self.recordings]
        return Embeddings(found.vectors[self._rows], names, problems, found.model, found.model_identity)


def as_labelled(
    labels: Inputs | LabelledSet, vectors: Source | None, reader: Reader, *, needs_speakers: bool = True
) -> LabelledSet:
    return (
        labels
        if isinstance(labels, LabelledSet)
        else LabelledSet(labels, vectors, reader, needs_speakers=needs_speakers)
    )


def _rows_of(recordings: list[Recording], paths: list[str]) -> list[int]:
    """Each recording's row among vectors: by its name, or by its position if either side has no names."""
    rows = {path: row for row, path in enumerate(paths)}
    names = [each.name for each in recordings]
    if not (missing := [name for name in names if name not in rows]):
        return [rows[name] for name in names]
    if len(names) == len(paths) and (is_numbered(paths) or is_numbered(names)):
        return list(range(len(names)))
    raise InputError(
        f"The labels have {len(names)} rows and the vectors {len(paths)}, with none for {first_few(missing)}. "
        "Make the vectors with `samevoice embed` from this list."
    )
