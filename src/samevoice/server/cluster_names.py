"""Which of a collection's clusters carries which of the library's names."""

import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samevoice.audio.samples import as_segment
from samevoice.formats.inputs import Recording
from samevoice.scoring import Rule
from samevoice.server.atlas import Atlas
from samevoice.server.naming import UndoableEnrolment, give_name, holdings, source_of_vector
from samevoice.speakers import award
from samevoice.support.text import encodable
from samevoice.voices import Library

TYPICAL_CLIPS = 10


@dataclass(frozen=True)
class ClusterName:
    cluster: int
    label: str
    guessed: bool
    """Whether it only sounds like the name, which nobody has given to its clips."""


@dataclass(eq=False)
class ClusterNames:
    atlas: Atlas
    library: Library

    def current(self) -> list[ClusterName]:
        """A name stands where its enrolled clips are. One that stands nowhere goes to its likeliest cluster, if any."""
        held = holdings(self.library)
        given = {}
        places = Counter((self._clusters[each.source], each.name) for each in held if each.source in self._clusters)
        for (cluster, name), count in reversed(places.most_common()):
            if 2 * count >= min(len(self.atlas.members[cluster]), TYPICAL_CLIPS):  # not for a stray clip or two
                given[cluster] = name
        guesses = self._guesses(set(given.values())) if held else {}
        return [ClusterName(each, name, each not in given) for each, name in sorted((guesses | given).items())]

    def give(self, cluster: int, name: str) -> UndoableEnrolment:
        """Enrol the cluster's most typical clips."""
        atlas = self.atlas
        rows = [clip.row for clip in atlas.typical(cluster, TYPICAL_CLIPS)]
        clips = atlas.heard.clips[rows]
        if not atlas.map.searchable:
            openings = [Recording(atlas.names[row], atlas.opening(row)) for row in rows]
            clips = self.library.embedder.embed_speech(openings, cache=False).clips
        everything = set(map(self._source, atlas.members[cluster].tolist()))
        return give_name(self.library, name, clips, list(map(self._source, rows)), everything)

    def _guesses(self, placed: set[str]) -> dict[int, str]:
        if not (gallery := self.atlas.gallery):
            return {}
        enrolled = self.library.clips()
        names, groups = np.unique(np.array(enrolled.names, object), return_inverse=True)
        if not (free := [row for row, name in enumerate(names) if name not in placed]):
            return {}
        likeliest = gallery.likeliest(gallery.scorer.voiceprints(enrolled.clips, groups)[free], Rule())
        clusters = award(likeliest, [[0]] * len(free))
        return {cluster: names[row] for row, cluster in zip(free, clusters, strict=True) if cluster is not None}

    @cached_property
    def _clusters(self) -> dict[str, int]:
        """By source."""
        return {self._source(row): label for row, label in enumerate(self.atlas.labels.tolist()) if label >= 0}

    def _source(self, row: int) -> str:
        """What stays the same when the collection grows, or is served from another folder."""
        clip = as_segment(self.atlas.recordings[row].audio) if self.atlas.recordings else None
        if not clip or not isinstance(clip.source, str | os.PathLike):
            return source_of_vector("vector", self.atlas.heard.vectors[row])
        span = f"@{clip.start:g}-{clip.end:g}" if clip.end else ""
        return encodable(os.path.abspath(clip.source)) + span  # noqa: PTH100 - resolving links would cost a call a clip
