"""Clips to speakers, without knowing how many there are."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from samevoice.ranking.graph import Sparse, group_sums, pair_dots
from samevoice.ranking.mixture import cohesion
from samevoice.ranking.recipes import ADAPTATION, AUTO, apply
from samevoice.ranking.search import Searcher
from samevoice.support.arrays import Floats, Ints, unit

Partners = Callable[[Floats | Sparse], tuple[Ints, Floats]]
"""From the mean rows of groups: each group's closest other group, and their similarity."""

_LIKELY = 0.5
_STRAY_SHARE = 0.5
_SESSION_SCALE = 0.7  # of the squared cohesion: the more uniform clusters are, the closer two must be to merge
_LEAST_SESSION_COSINE = 0.24
_SAME_VOICE_COSINE = 0.75
_SAME_VOICE_SPREAD = 0.5  # of that within clusters; unlike a cosine, this is not raised by an offset that all share
_FEW_CLUSTERS = 30


def cluster_vectors(vectors: Floats, *, jobs: int | None = None) -> Ints:
    """A speaker for each unit vector, numbered from 0 by falling size; -1 for a row that is not finite."""
    usable = np.isfinite(vectors).all(axis=1)
    labels = np.where(usable, 0, -1)
    if usable.sum() > 1:
        groups = _cluster(vectors if usable.all() else vectors[usable], jobs)
        _, first_rows, sizes = np.unique(groups, return_index=True, return_counts=True)
        labels[usable] = np.argsort(np.lexsort([first_rows, -sizes]))[groups]
    return labels


def _cluster(vectors: Floats, jobs: int | None) -> Ints:
    space = apply(ADAPTATION, AUTO.start(vectors, jobs))
    assert space.voices
    searcher = space.searcher
    groups = _merged(space.voices.unanimous, space.voices.memberships, _likeliest, _LIKELY)

    # The mixture lets a lone clip join a similar voice, and keeps a speaker's sessions apart if each is uniform.
    if (within := _cohesion(space.vectors, groups)) > 0:
        groups = _without_strays(groups, space.vectors, _STRAY_SHARE * within)
        threshold = max(_SESSION_SCALE * within**2, _LEAST_SESSION_COSINE)
        groups = _merged(groups, space.vectors, lambda means: _nearest(means, searcher), threshold)

    # Centring takes away a collection's only voice, and just the vectors as they came still show it.
    # Where many clusters all look alike, the vectors share an offset and their cosines say nothing.
    centres = unit(group_sums(vectors, groups))
    if len(centres) <= _FEW_CLUSTERS or np.square(centres.mean(axis=0)).sum() < _SAME_VOICE_COSINE / 2:
        threshold = max(_SAME_VOICE_COSINE, 1 - _SAME_VOICE_SPREAD * (1 - _cohesion(vectors, groups)))
        groups = _merged(groups, vectors, lambda means: _nearest(unit(means), searcher), threshold)
    return groups


def _cohesion(vectors: Floats, groups: Ints) -> float:
    return cohesion(np.square(group_sums(vectors, groups)).sum(axis=1), np.bincount(groups))


def _without_strays(groups: Ints, vectors: Floats, threshold: float) -> Ints:
    """A clip leaves its group if its mean cosine with the others there is below the threshold."""
    rows = np.arange(len(groups))
    with_others = pair_dots(vectors, rows, group_sums(vectors, groups), groups) - 1
    stray = with_others < threshold * (np.bincount(groups)[groups] - 1)
    return np.unique(np.where(stray, -1 - rows, groups), return_inverse=True)[1]


def _merged(groups: Ints, rows: Floats | Sparse, partners: Partners, threshold: float) -> Ints:
    """Agglomerate in rounds: two groups that are each other's closest merge if they reach the threshold."""
    still_open = np.arange(groups.max() + 1)
    while len(still_open) > 1:
        shares = sparse.diags_array(1 / np.bincount(groups).astype(np.float32))
        partner, similarity = partners((shares @ group_sums(rows, groups))[still_open])
        places, close = np.arange(len(partner)), similarity >= threshold
        joining = close & (partner[partner] == places) & (partner < places)
        joining[similarity.argmax()] |= close.any() and not joining.any()  # ties may leave no mutual pair
        targets = np.arange(groups.max() + 1)
        targets[still_open[joining]] = still_open[partner[joining]]
        targets = np.unique(targets, return_inverse=True)[1]
        groups, still_open = targets[groups], np.unique(targets[still_open[close]])
    return groups


def _likeliest(means: Sparse) -> tuple[Ints, Floats]:
    chances = means @ means.T
    chances = (chances - sparse.diags_array(chances.diagonal())).tocsr()
    return chances.argmax(axis=1), chances.max(axis=1).toarray()


def _nearest(means: Floats, searcher: Searcher) -> tuple[Ints, Floats]:
    graph = searcher.nearest(means, 1)
    return graph.neighbours[:, 0], graph.scores[:, 0]
