"""Self-adaptation: guess the speakers, learn from the guess what noise and channel do, remove that, guess again."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from samevoice.metrics.clusters import group_sizes
from samevoice.ranking.graph import Graph, Sparse, adjacency, with_self
from samevoice.ranking.mixture import Mixture
from samevoice.ranking.search import Searcher
from samevoice.scoring.agglomeration import agglomerate
from samevoice.scoring.groups import group_residuals, renumbered
from samevoice.scoring.whitening import cautious_whitener
from samevoice.support.arrays import Floats, Ints, unit

_LINKS = 20  # a clip may join the speakers of this many neighbours
_COPY_COSINE = 0.92  # after whitening; two takes by one person stay below it
_CHANNEL_POOL = 2048  # clips, among which those that share a clip's channel are sought
_CHANNEL_NEIGHBOURS = 50  # of other speakers; twice as many are found, since some are the clip's own speaker's
_SWEEPS_A_ROUND = 4
_AGREEMENT = (0.4, 0.7)  # of two chains: what channels alone bring about, and what earns full trust
_SKETCH_DIMENSIONS = 256
_UNADAPTED_SHARE = 0.7  # of the result, where there is no trust


@dataclass(frozen=True)
class ChainSettings:
    """Those of the `adapt` step, with none left open."""

    chains: int
    rounds: int
    sharpness: float
    ridge: float
    channel: float


@dataclass(frozen=True, eq=False)
class SpeakerPosterior:
    """What a collection says about its own speakers."""

    guesses: Ints
    """Clips by chains: each chain's likeliest speaker."""
    memberships: Sparse
    """The dot product of two rows is the chance that the two clips share a speaker."""
    copies: Ints
    """Equal for clips that are copies of one recording."""
    clips_each: float
    """How many clips the median clip's speaker has."""
    trust: float
    """From 0 to 1: how far independent chains agree beyond what channels alone bring about."""

    @property
    def unanimous(self) -> Ints:
        """For each clip, a number from 0 that it shares with the clips that every chain gives to its speaker."""
        return np.unique(self.guesses, axis=0, return_inverse=True)[1]

    def consensus(self) -> Ints:
        """Groups of clips that more likely than not share a speaker."""
        # Random signs keep the memberships' inner products to within 0.06, in rows that are dense and short.
        used, columns = np.unique(self.memberships.indices, return_inverse=True)
        signs = np.random.default_rng(0).integers(2, size=(len(used), _SKETCH_DIMENSIONS), dtype=np.int8)
        memberships = sparse.csr_array(
            (self.memberships.data, columns, self.memberships.indptr), (len(self.guesses), len(used))
        )
        groups = self.unanimous
        sums = (adjacency(groups[:, None], columns=groups.max() + 1).T @ memberships) @ unit(signs - np.float32(0.5))
        return agglomerate(sums, np.bincount(groups), threshold=0.5)[groups]


def adapt(centred: Floats, settings: ChainSettings, searcher: Searcher) -> tuple[Floats, SpeakerPosterior]:
    """Unit vectors with the collection's own noise and channels taken out, and its speakers."""
    start = unit(centred @ cautious_whitener(centred, len(centred), settings.ridge))
    graph = searcher.nearest(start, _LINKS)
    originals, source = _originals(graph)
    if len(originals) == len(centred):
        return _adapted(centred, start, graph, settings, searcher)
    if len(originals) == 1:
        return start, SpeakerPosterior(
            source[:, None], adjacency(source[:, None], columns=1), source, len(source), trust=0
        )

    # Copies would pass for speakers who never vary. They are left out, and then follow their originals.
    kept = start[originals]
    vectors, posterior = _adapted(centred[originals], kept, searcher.nearest(kept, _LINKS), settings, searcher)
    posterior = replace(
        posterior, guesses=posterior.guesses[source], memberships=posterior.memberships[source], copies=source
    )
    return unit((vectors - kept)[source] + start), posterior


def _adapted(
    centred: Floats, start: Floats, graph: Graph, settings: ChainSettings, searcher: Searcher
) -> tuple[Floats, SpeakerPosterior]:
    links = adjacency(with_self(graph.neighbours))
    alike = searcher.nearest_in_sample(
        unit(centred),
        2 * _CHANNEL_NEIGHBOURS,
        _CHANNEL_POOL,
        lambda found: found.best(2 * _CHANNEL_NEIGHBOURS).neighbours.astype(np.int32),
    )
    chain = partial(_chain, centred, start, links, np.concatenate(alike), settings)
    total, chances = np.zeros_like(start), []
    for vectors, chain_chances in searcher.map(chain, range(settings.chains), "Adapting"):
        total += vectors
        chances.append(chain_chances)
    posterior = _posterior(chances)
    doubt = _UNADAPTED_SHARE * (1 - posterior.trust)
    return unit((1 - doubt) * unit(total) + doubt * start), posterior


def _chain(
    centred: Floats,
    vectors: Floats,
    links: Sparse,
    alike: NDArray[np.int32],
    settings: ChainSettings,
    seed: int,
) -> tuple[Floats, Sparse]:
    mixture = Mixture(links, settings.sharpness, seed)
    for _ in range(settings.rounds):
        for _ in range(_SWEEPS_A_ROUND):
            mixture.sweep(vectors)
        del vectors  # as large as the collection
        vectors = _compensated(centred, mixture.speakers, alike, settings)
    sweeps = [mixture.sweep(vectors) for _ in range(2 * settings.rounds)]
    for chances in sweeps:
        chances.resize(sweeps[-1].shape)
    return vectors, sum(sweeps) / len(sweeps)


def _compensated(centred: Floats, speakers: Ints, alike: NDArray[np.int32], settings: ChainSettings) -> Floats:
    """Take out what shifts similar clips of other speakers, and whiten by what still varies within speakers."""
    others = speakers.astype(np.int32)[alike] != speakers[:, None]
    others &= others.cumsum(axis=1, dtype=np.int16) <= _CHANNEL_NEIGHBOURS
    cleaned = adjacency(alike, others) @ group_residuals(centred, speakers)
    cleaned *= -settings.channel / _CHANNEL_NEIGHBOURS
    cleaned += centred
    samples = len(speakers) - int(speakers.max()) - 1
    cleaned = cleaned @ cautious_whitener(group_residuals(cleaned, speakers), samples, settings.ridge)
    return unit(cleaned)


def _originals(graph: Graph) -> tuple[Ints, Ints]:
    """The first row of each set of near copies, and for every row the place of its set."""
    _, sets = connected_components(adjacency(graph.neighbours, graph.scores > _COPY_COSINE), directed=False)
    _, originals, source = np.unique(sets, return_index=True, return_inverse=True)
    return originals, source


def _posterior(chances: list[Sparse]) -> SpeakerPosterior:
    clips = chances[0].shape[0]
    alone = -1 - np.arange(clips)
    likeliest = [np.where(each.sum(axis=1) > 0.5, each.argmax(axis=1), alone) for each in chances]
    guesses = np.column_stack([renumbered(guess) for guess in likeliest])
    memberships = sparse.hstack(chances, format="csr") / len(chances) ** 0.5
    clips_each = float(np.median(memberships @ memberships.sum(axis=0)))
    agreement = np.mean([_agreement(*pair) for pair in zip(guesses.T, np.roll(guesses.T, 1, axis=0), strict=True)])
    trust = np.interp(agreement, _AGREEMENT, [0, 1])
    return SpeakerPosterior(guesses, memberships, np.arange(clips), clips_each, float(trust))


def _agreement(first: Ints, second: Ints) -> float:
    """The share of a clip's companions in one guess that are its companions in the other."""
    companions = group_sizes(first) - 1
    kept = group_sizes(first * len(first) + second) - 1
    return float(np.mean(kept / np.maximum(companions, 1)))
