"""A ranking by name, or as a TOML file."""

import tomllib
from pathlib import Path

import msgspec

from samevoice.ranking import RECIPES, RankingRecipe
from samevoice.support.errors import InputError, UsageError
from samevoice.support.storage import PathLike, replacing
from samevoice.support.text import read_text
from samevoice.support.versions import check_version

FORMAT_VERSION = 1
Ranking = RankingRecipe | PathLike
"""A recipe, the name of one, or the path of a TOML file."""


def as_recipe(ranking: Ranking) -> RankingRecipe:
    if isinstance(ranking, RankingRecipe):
        return ranking
    if isinstance(ranking, str) and ranking in RECIPES:
        return RECIPES[ranking]
    if not Path(ranking).exists():
        raise UsageError(f"There is no ranking '{ranking}': choose {', '.join(RECIPES)} or a TOML file.")
    try:
        fields = tomllib.loads(read_text(ranking))
        check_version(ranking, msgspec.convert(fields.pop("format_version", FORMAT_VERSION), int), FORMAT_VERSION)
        if "steps" not in fields:
            raise InputError(f"{ranking} has no [[steps]]. For plain cosine, write steps = [].")
        return msgspec.convert(fields, RankingRecipe)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{ranking} is not a ranking: {error}.") from error


def write_recipe(recipe: RankingRecipe, path: PathLike) -> None:
    """Every setting is spelled out, except those left to the collection."""
    fields = msgspec.to_builtins(recipe)
    steps = [{name: value for name, value in step.items() if value is not None} for step in fields.pop("steps")]
    with replacing(path) as draft:
        draft.write_bytes(msgspec.toml.encode({"format_version": FORMAT_VERSION, **fields, "steps": steps}))
