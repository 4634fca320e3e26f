"""embed: recordings to vectors."""

from samevoice.cli import options
from samevoice.cli.app import app
from samevoice.cli.reporting import finish


@app.command()
def embed(
    inputs: options.Inputs,
    output: options.Output,
    model: options.Models = None,
    weight: options.Weights = None,
    front_end: options.FrontEnd = None,
    precision: options.Precision = "auto",
    device: options.Device = "cpu",
    jobs: options.Jobs = None,
    crops: options.Crops = 1,
    ray: options.Ray = None,
    root: options.Root = None,
    cache: options.Cache = True,
    as_json: options.Json = False,
) -> None:
    """Write a speaker vector for each recording."""
    from samevoice.audio.inputs import expand, files_read
    from samevoice.embedding import load
    from samevoice.support.storage import check_output

    recordings = expand(inputs, root)
    check_output(output, [*files_read(inputs, recordings), *(model or [])])
    embedder = load(model, precision=precision, device=device, jobs=jobs, front_end=front_end, weights=weight, ray=ray)
    embeddings = embedder.embed(recordings, crops=crops, cache=cache)
    embeddings.save(output)
    rows, dimensions = embeddings.vectors.shape
    skipped = embeddings.skipped
    summary = {"output": output, "model": embedder.name, "rows": rows, "dimensions": dimensions, "skipped": skipped}
    finish(summary, f"Wrote {rows} x {dimensions} vectors to {output}.", as_json=as_json, skipped=skipped)
