"""embed: recordings to vectors."""

from samevoice.cli import options
from samevoice.cli.app import app
from samevoice.cli.columns import column_options
from samevoice.cli.reporting import finish
from samevoice.support.terminal import printable


@app.command()
@column_options("inputs")
@options.grouped
def embed(
    inputs: options.Inputs,
    output: options.Output,
    model: options.Models = None,
    *,
    loading: options.Loading,
    embedding: options.Embedding,
    as_json: options.Json = False,
) -> None:
    """Write a speaker vector for each recording."""
    from samevoice.embedding import load
    from samevoice.formats.inputs import expand, files_read
    from samevoice.support.storage import check_output

    recordings = expand(inputs, embedding.root)
    check_output(output, [*files_read(inputs, recordings), *(model or [])])
    embedder = load(model, ray=embedding.ray, **vars(loading))
    embeddings = embedder.embed(recordings, crops=embedding.crops, cache=embedding.cache)
    embeddings.save(output)
    rows, dimensions = embeddings.vectors.shape
    skipped = embeddings.skipped
    summary = {"output": output, "model": embedder.name, "rows": rows, "dimensions": dimensions, "skipped": skipped}
    text = f"Wrote {rows} x {dimensions} vectors to {printable(str(output))}."
    finish(summary, text, as_json=as_json, skipped=skipped)
