"""The root command and the groups that several modules add to."""

from typing import Annotated

import typer


def group(summary: str) -> typer.Typer:
    """A command group with plain help: importing Rich for it would double the start-up time."""
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


app = group("Tell whose voice is in a recording.")
evaluate = group("Score a result against the truth.")
app.add_typer(evaluate, name="evaluate")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("samevoice"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass
