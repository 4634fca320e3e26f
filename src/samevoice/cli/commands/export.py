"""export: a model for another runtime."""

from typing import Annotated, Literal

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app
from samevoice.cli.reporting import finish


@app.command()
def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A model's name, file or folder.")],
    output: options.Output,
    to: Annotated[
        Literal["onnx", "mlx", "bundle"],
        Option("--to", help="onnx is one file; mlx (ResNet34 for speech-swift) and bundle are folders."),
    ] = "onnx",
    waveform: Annotated[bool, Option("--waveform", help="ONNX: take 16 kHz samples, not features.")] = False,
    quantise: Annotated[
        bool, Option("--quantise", "--quantize", help="ONNX: int8, or float16 if int8 is too inexact.")
    ] = False,
    front_end: options.FrontEnd = None,
    as_json: options.Json = False,
) -> None:
    """Write a model for another runtime, and check the result."""
    from samevoice.export import export_model

    done = export_model(model, output, to, waveform=waveform, quantise=quantise, front_end=front_end)
    text = f"Wrote {done.output} ({done.precision}). It agrees with its source to a cosine of {done.cosine:.6f}."
    finish(done, text, as_json=as_json)
