"""Each model's scorer, from the calibration that came with it."""

from collections.abc import Iterable
from pathlib import Path

from samevoice.embedding import Embedder, Embeddings
from samevoice.formats.inputs import Inputs, Recording
from samevoice.scoring import Clips, Rule, Scorer
from samevoice.scoring.calibration import FORMAT_VERSION, Calibration
from samevoice.scoring.projection import Projection
from samevoice.support.errors import AudioError, ModelError, first_few
from samevoice.support.progress import log
from samevoice.support.versions import read_json

SHIPPED = Path(__file__).with_name("calibrations")


def scorer_for(embedder: Embedder) -> Scorer:
    """The model's scorer before it has met any collection."""
    return Scorer(find_calibration(embedder))


def conversation_projection(embedder: Embedder) -> Projection | None:
    calibration = find_calibration(embedder)
    return calibration.conversation_projection if calibration else None


def cohort_clips(
    embedder: Embedder,
    cohort: Inputs | Iterable[Recording] | Embeddings,
    *,
    cache: bool = False,
    whole: bool = False,
) -> Clips:
    """The usable ones of other people's recordings, for `Scorer.adapted`."""
    embedded = cohort if isinstance(cohort, Embeddings) else embedder.embed_speech(cohort, cache=cache, whole=whole)
    if causes := [f"{path}: {cause}" for path, cause in embedded.skipped.items()]:
        if not embedded.usable.any():
            raise AudioError(f"None of the cohort can be used. {first_few(causes, '; ')}.")
        log.warning("Left out of the cohort: %s.", first_few(causes, "; "))
    return embedded.clips[embedded.usable]


def warn_if_undecided(embedder: Embedder, scorer: Scorer, rule: Rule) -> None:
    if not scorer.decides and rule.threshold is None:
        log.warning(
            "%s has no calibration, and there are too few people here to learn one from, so there is only a cosine. "
            "For decisions, give --cohort recordings of other people, fit one with `samevoice calibrate`, "
            "or give --threshold a cosine of your own choice.",
            embedder.name,
        )


def file_name(embedder: Embedder) -> str:
    """An ensemble's calibration lies in its first member's folder, beside that member's own."""
    return "calibration.json" if len(embedder.models) == 1 else f"calibration-{embedder.identity[:12]}.json"


def find_calibration(embedder: Embedder) -> Calibration | None:
    """The one in the model's folder, or else the package's, provided that it was fitted for these very weights."""
    own = [model.folder / file_name(embedder) for model in embedder.models[:1] if model.folder]
    for path in [*own, *SHIPPED.glob("*.json")]:
        if path.is_file() and (calibration := _read(path)).model_identity == embedder.identity:
            return calibration
    return None


def _read(path: Path) -> Calibration:
    return read_json(path, Calibration, FORMAT_VERSION, ModelError, "Run `samevoice calibrate` again.")
