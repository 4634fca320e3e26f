"""Arguments and options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

Inputs = Annotated[
    list[str],
    Argument(metavar="INPUT...", help="Audio or video files, a folder, a table, or a Kaldi, NeMo or lhotse manifest."),
]
Output = Annotated[Path, Option("--output", "-o", help="Where to write the result.")]
Root = Annotated[Path | None, Option("--root", help="Where a list's relative paths start. [default: its folder]")]
Labels = Annotated[Path, Option("--labels", help="The truth.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON on stdout.")]

Models = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME|FILE|FOLDER", help="Repeat it for an ensemble. [default: campplus]"),
]
Segmentation = Annotated[
    str | None, Option(metavar="FILE|none", help="segmentation-3.0 as ONNX, or none. [default: fetched]")
]
FrontEnd = Annotated[
    str | None,
    Option(
        "--front-end",
        metavar="NAME",
        help="For a file that leaves it open: 3d-speaker, wespeaker or nemo; or sherpa-onnx, for its own vectors.",
    ),
]
Precision = Annotated[Literal["auto", "exact"], Option("--precision", help="exact is float32; auto is faster.")]
Jobs = Annotated[int | None, Option("--jobs", min=1, help="Workers. [default: one for each core]")]
Ray = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Do the work on this Ray cluster.")]
Cache = Annotated[bool, Option("--cache/--no-cache", help="Keep vectors, so that a second run only ranks.")]


@dataclass(frozen=True)
class Loading:
    """The keywords of `load`."""

    weights: Annotated[
        list[float] | None, Option("--weight", help="One for each member of an ensemble. [default: equal]")
    ] = None
    front_end: FrontEnd = None
    precision: Precision = "auto"
    device: Annotated[str, Option(help="cpu, cuda, cuda:N or mlx.")] = "cpu"
    jobs: Jobs = None
    whole: Annotated[bool, Option("--whole", help="Take every sample, pauses too, as the models' authors do.")] = False


@dataclass(frozen=True)
class Embedding:
    """How a whole collection gets its vectors."""

    crops: Annotated[int, Option(min=1, max=64, help="Average the vectors of this many crops of a clip.")] = 1
    ray: Ray = None
    root: Root = None
    cache: Cache = True


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Typer wants each option in the signature, so a dataclass there is spread out and then gathered again."""
    own = signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}

    @wraps(command)
    def gather(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    spread = [
        option.replace(kind=Parameter.KEYWORD_ONLY)
        for name, each in own.items()
        for option in (signature(groups[name]).parameters.values() if name in groups else [each])
    ]
    gather.__signature__ = Signature(spread)  # type: ignore[attr-defined]
    gather.__annotations__ = {option.name: option.annotation for option in spread}
    return gather
