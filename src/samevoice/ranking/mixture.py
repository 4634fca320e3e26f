"""Who speaks in which clip, as a Dirichlet-process mixture that is sampled over the neighbour graph."""

import numpy as np
from scipy.sparse import csr_array

from samevoice.ranking.graph import Sparse, adjacency, group_sums, pair_dots
from samevoice.support.arrays import Floats, Ints

# Real speakers have sessions and heavy tails. Assuming half the cohesion that is measured, and fewer dimensions
# than there are, keeps a speaker in one piece.
_COHESION_SHARE = 0.5
_LEAST_COHESION = 0.18
_NEW_SPEAKER_WEIGHT = 0.02  # a new speaker weighs as much as one clip, and this more for each speaker so far
_MOVING_SHARE = 0.7  # if all clips moved at once, two clips could swap places for ever
_NEGLIGIBLE = 0.005


class Mixture:
    """One chain of a collapsed Gibbs sampler. A clip may join the speaker of any of its neighbours, or leave."""

    def __init__(self, links: Sparse, sharpness: float, seed: int) -> None:
        self.speakers: Ints = np.arange(links.shape[0])
        """For each clip, a number from 0 without gaps. Every clip starts alone."""
        self._names = self.speakers  # for each speaker, a number that outlasts renumbering
        self._next_name = len(self._names)
        self._links = links
        self._sharpness = sharpness
        self._random = np.random.default_rng(seed)

    def sweep(self, vectors: Floats) -> Sparse:
        """Draw a speaker for each unit vector. Returns the chances of the draw: clips by speakers' lasting names."""
        clips, known = len(vectors), len(self._names)
        options = self._links @ adjacency(self.speakers[:, None], columns=known)
        starts, offered = options.indptr, options.indices
        rows = np.repeat(np.arange(clips), np.diff(starts))
        sizes = np.bincount(self.speakers)
        odds = np.exp(self._log_odds(vectors, sizes, rows, offered))
        chances = odds / (np.add.reduceat(odds, starts[:-1]) + 1 + _NEW_SPEAKER_WEIGHT * known)[rows]

        # A draw that falls past a clip's last option is a new speaker.
        edges = np.concatenate([[0], np.cumsum(chances)])
        drawn = np.searchsorted(edges, edges[starts[:-1]] + self._random.random(clips), side="right") - 1
        moving = self._random.random(clips) < _MOVING_SHARE
        joining = moving & (drawn < starts[1:])
        leaving = moving & ~joining & (sizes[self.speakers] > 1)
        likely = chances > _NEGLIGIBLE
        result = csr_array(
            (chances[likely].astype(np.float32), (rows[likely], self._names[offered[likely]])),
            shape=(clips, self._next_name),
        )
        names = self._names[self.speakers]
        names[joining] = self._names[offered[drawn[joining]]]
        names[leaving] = self._next_name + np.arange(leaving.sum())
        self._next_name += int(leaving.sum())
        self._names, self.speakers = np.unique(names, return_inverse=True)
        return result

    def _log_odds(self, vectors: Floats, sizes: Ints, rows: Ints, offered: Ints) -> np.typing.NDArray[np.float64]:
        """For each clip and speaker offered, how much better the speaker's other clips explain it than chance."""
        sums = group_sums(vectors, self.speakers)
        squares = np.einsum("ij,ij->i", sums, sums)
        rho = min(max(_COHESION_SHARE * cohesion(squares, sizes), _LEAST_COHESION), _COHESION_SHARE)
        own = offered == self.speakers[rows]
        dots = pair_dots(vectors, rows, sums, offered)
        others = sizes.astype(np.float32)[offered] - own
        gain = rho / (others * rho + 1 - rho)
        variance = (1 - rho) * (1 + gain)
        distance = 1 - 2 * gain * (dots - own) + gain**2 * (squares[offered] - own * (2 * dots - 1))
        evidence = self._sharpness / 2 * (1 - distance / variance - np.log(variance))
        return np.asarray(np.minimum(evidence, 600) + np.log(np.maximum(others, 1e-30)), np.float64)


def cohesion(squares: Floats, sizes: Ints) -> float:
    """The mean cosine of a clip with the others of its group, from each group's squared sum; 0 if all are alone."""
    shared = sizes > 1
    return float(((squares - sizes)[shared] / (sizes[shared] - 1)).sum() / max(sizes[shared].sum(), 1))
