"""Self-adaptation: guess the speakers, learn from the guess what noise and channel do, remove that, guess again."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from samevoice.ranking.graph import Graph, Sparse, adjacency, with_self
from samevoice.ranking.mixture import Mixture
from samevoice.ranking.posterior import SpeakerPosterior
from samevoice.ranking.search import Searcher
from samevoice.scoring.groups import group_residuals
from samevoice.scoring.whitening import cautious_whitener
from samevoice.support.arrays import Floats, Ints, unit

_LINKS = 20  # a clip may join the speakers of this many neighbours
_COPY_COSINE = 0.92  # after whitening; two takes by one person stay below it
_CHANNEL_POOL = 2048  # clips, among which those that share a clip's channel are sought
_CHANNEL_NEIGHBOURS = 50  # of other speakers; twice as many are found, since some are the clip's own speaker's
_SWEEPS_A_ROUND = 4
_UNADAPTED_SHARE = 0.7  # of the result, where there is no trust


@dataclass(frozen=True)
class ChainSettings:
    """Those of the `adapt` step, with none left open."""

    chains: int
    rounds: int
    sharpness: float
    ridge: float
    channel: float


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
    posterior = SpeakerPosterior.of_chains(chances)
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
    total, sweeps = sparse.csr_array((len(vectors), 1), dtype=np.float32), 2 * settings.rounds
    for _ in range(sweeps):
        chances = mixture.sweep(vectors)
        total.resize(chances.shape)
        total += chances
    return vectors, total / sweeps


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
