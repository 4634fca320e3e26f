"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Inputs = Annotated[
    list[str],
    Argument(metavar="INPUT...", help="Audio or video files, a folder, a CSV with a filepath column, or a wav.scp."),
]
Output = Annotated[Path, Option("--output", "-o", help="Where to write the result.")]
Root = Annotated[Path | None, Option("--root", help="Where a list's relative paths start. [default: its folder]")]
Labels = Annotated[Path, Option("--labels", help="The truth.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON on stdout.")]

Models = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME|FILE|FOLDER", help="Repeat it for an ensemble. [default: campplus]"),
]
Weights = Annotated[list[float] | None, Option("--weight", help="One for each member of an ensemble. [default: equal]")]
FrontEnd = Annotated[
    str | None,
    Option("--front-end", metavar="NAME", help="For a checkpoint that leaves it open: 3d-speaker or wespeaker."),
]
Precision = Annotated[Literal["auto", "exact"], Option("--precision", help="exact is float32; auto is faster.")]
Device = Annotated[str, Option("--device", help="cpu, cuda, cuda:N or mlx.")]
Jobs = Annotated[int | None, Option("--jobs", min=1, help="Workers. [default: one for each core]")]
Crops = Annotated[int, Option("--crops", min=1, max=64, help="Average the vectors of this many crops of a clip.")]
Ray = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Embed on this Ray cluster.")]
Cache = Annotated[bool, Option("--cache/--no-cache", help="Keep vectors, so that a second run only ranks.")]
