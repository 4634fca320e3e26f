"""verify, calibrate and evaluate verification."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app, evaluate
from samevoice.cli.columns import column_options
from samevoice.cli.reporting import finish
from samevoice.support.errors import UsageError

if TYPE_CHECKING:
    from samevoice.voices import Verdict

FalseAccept = Annotated[float, Option("--false-accept", help="The share of strangers that may be accepted.")]
Threshold = Annotated[
    float | None,
    Option("--threshold", help="Accept from this score up instead; a cosine for a model without calibration."),
]
Cohort = Annotated[
    list[str] | None,
    Option(metavar="INPUT", help="Other people, recorded alike, from whom to learn what strangers score."),
]


@app.command()
@column_options("cohort")
@options.grouped
def verify(
    recordings: Annotated[list[str] | None, Argument(metavar="[A B]", help="Two audio or video files.")] = None,
    trials: Annotated[Path | None, Option(help="Score a VoxCeleb or Kaldi trial list instead.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Where to write the trials' scores.")] = None,
    false_accept: FalseAccept = 0.01,
    threshold: Threshold = None,
    cohort: Cohort = None,
    model: options.Models = None,
    *,
    loading: options.Loading,
    root: options.Root = None,
    scp: Annotated[Path | None, Option(help="The trials' utterances. [default: wav.scp beside them]")] = None,
    cache: options.Cache = True,
    as_json: options.Json = False,
) -> None:
    """Say whether two recordings are of the same person."""
    if (bool(trials), bool(output), len(recordings or [])) not in ((False, False, 2), (True, True, 0)):
        raise UsageError("Give either two recordings, or --trials LIST -o SCORES.")
    from samevoice import voices
    from samevoice.embedding import load
    from samevoice.support.storage import check_output

    if output:
        check_output(output, model or [])
    embedder = load(model, **vars(loading))
    if recordings:
        verdict = voices.verify(
            recordings[0],
            recordings[1],
            embedder,
            false_accept=false_accept,
            threshold=threshold,
            cohort=cohort or None,
        )
        finish(verdict, _in_words(verdict), as_json=as_json)
    elif trials:
        result = voices.verify_trials(
            trials,
            embedder,
            output=output,
            root=root,
            scp=scp,
            false_accept=false_accept,
            threshold=threshold,
            cohort=cohort or None,
            cache=cache,
        )
        summary = {"output": output, "trials": len(result.trials), "skipped": result.skipped}
        finish(summary, f"Wrote {len(result.trials)} scores to {output}.", as_json=as_json, skipped=result.skipped)


def _in_words(verdict: "Verdict") -> str:
    answer = "no decision" if verdict.same is None else verdict.answer
    if verdict.score is None or verdict.probability is None:
        return f"{answer}: cosine {verdict.cosine:.3f}"
    return (
        f"{answer}: score {verdict.score:.2f} (threshold {verdict.threshold:.2f}), "
        f"probability {min(max(verdict.probability, 0.001), 0.999):.3f} at even odds, cosine {verdict.cosine:.3f}\n"
        f"{verdict.words.capitalize()}."
    )


@app.command()
@column_options("data")
@options.grouped
def calibrate(
    data: Annotated[Path, Argument(metavar="DATA", help="A folder per speaker, or a CSV with speaker_id, filepath.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The model folder to write. [default: the --model folder]")
    ] = None,
    model: options.Models = None,
    augment: Annotated[list[Path] | None, Option(help="A folder of noise, music and room responses.")] = None,
    minutes: Annotated[float | None, Option(help="Fit on what has been embedded after about this long.")] = None,
    several_sittings: Annotated[
        bool, Option("--several-sittings", help="Each speaker's files were recorded on different occasions.")
    ] = False,
    *,
    loading: options.Loading,
    root: options.Root = None,
    as_json: options.Json = False,
) -> None:
    """Fit a model's scores and decisions on labelled speech."""
    from samevoice import voices
    from samevoice.augment import read_corpus
    from samevoice.embedding import load

    corpus = read_corpus(data, root)
    embedder = load(model, **vars(loading))
    report = voices.calibrate(
        corpus, embedder, output=output, augment=augment, minutes=minutes, several_sittings=several_sittings
    )
    text = (
        f"Wrote {report.path}, from {report.crops} crops of {report.speakers} speakers.\n"
        f"On their distorted crops: EER {report.eer:.1%} (cosine {report.cosine_eer:.1%}), Cllr {report.cllr:.2f}."
    )
    finish(report, text, as_json=as_json, skipped=report.skipped)


@evaluate.command()
def verification(
    scores: Annotated[Path, Argument(metavar="SCORES", help="Lines of `a b score`, as verify --trials writes.")],
    labels: options.Labels,
    det: Annotated[Path | None, Option(help="Draw the DET curve into this .png, .svg or .pdf.")] = None,
    target_prior: Annotated[float, Option(help="The share of same-speaker trials that minDCF assumes.")] = 0.01,
    as_json: options.Json = False,
) -> None:
    """EER, minDCF and Cllr of a score file."""
    from samevoice.voices import evaluate_verification

    errors = evaluate_verification(scores, labels, target_prior=target_prior, det=det)
    rows = [
        ("Trials", errors.trials, ""),
        ("Skipped", errors.skipped or None, ""),
        ("EER", errors.eer, ".2%"),
        ("minDCF", errors.min_dcf, ".3f"),
        ("Cllr", errors.cllr, ".3f"),
        ("minCllr", errors.min_cllr, ".3f"),
        ("False accepts", errors.false_accepts, ".2%"),
        ("Misses", errors.misses, ".2%"),
    ]
    text = "\n".join(f"{title:15}{value:{style}}" for title, value, style in rows if value is not None)
    finish(errors, text, as_json=as_json)
