"""models and cache: what is on this machine."""

from typing import Annotated

from typer import Argument

from samevoice.cli import options
from samevoice.cli.app import app, group
from samevoice.cli.reporting import finish

models = group("List and fetch models.")
app.add_typer(models, name="models")
cache = group("Show or clear the vector cache.")
app.add_typer(cache, name="cache")


@models.command("list")
def list_models(as_json: options.Json = False) -> None:
    """Show the models that have a name."""
    from samevoice.models.catalog import CATALOG, ENSEMBLES
    from samevoice.models.download import is_at_hand

    rows = [{"name": "builtin", "licence": "Apache-2.0", "ready": True, "summary": "A small ECAPA, in the package"}]
    rows += [
        {"name": name, "licence": entry.licence, "ready": is_at_hand(name), "summary": entry.summary}
        for name, entry in CATALOG.items()
    ]
    for name, ensemble in ENSEMBLES.items():
        ready = all(map(is_at_hand, ensemble.members))
        rows.append({"name": name, "licence": "its members'", "ready": ready, "summary": ensemble.summary})
    lines = [f"{row['name']:20}{'ready' if row['ready'] else '':7}{row['licence']:14}{row['summary']}" for row in rows]
    finish(rows, "\n".join(lines), as_json=as_json)


@models.command()
def fetch(names: Annotated[list[str], Argument(metavar="NAME...")], as_json: options.Json = False) -> None:
    """Download models now, for use offline later, and print their paths."""
    from samevoice.models import catalog, download

    paths = {member: str(download.fetch(member)) for name in names for member in catalog.members(name)}
    finish(paths, "\n".join(paths.values()), as_json=as_json)


@cache.command()
def show(as_json: options.Json = False) -> None:
    """Print where the vector cache is, and its size."""
    from samevoice.embedding.cache import cache_path

    path = cache_path()
    size = path.stat().st_size if path.exists() else 0
    finish({"path": path, "bytes": size}, f"{path}: {size / 1e6:.1f} MB", as_json=as_json)


@cache.command()
def clear() -> None:
    """Delete every cached vector. Models stay."""
    from samevoice.embedding import cache

    cache.clear()
