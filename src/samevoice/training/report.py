"""What a run did: as data, in words and as curves."""

from pathlib import Path

import msgspec

from samevoice.support.storage import replacing
from samevoice.support.versions import to_json
from samevoice.training.recipe import Recipe

FORMAT_VERSION = 1
REPORT = "training.json"
CURVES = "training.png"


class ValidationScores(msgspec.Struct, frozen=True):
    """On held-out speakers, as fractions."""

    eer: float
    precision_at_10: float

    @property
    def errors(self) -> float:
        """The one number by which two models are compared."""
        return self.eer + 1 - self.precision_at_10

    def __str__(self) -> str:
        return f"EER {self.eer:.1%}, P@10 {self.precision_at_10:.3f}"


class Point(msgspec.Struct, omit_defaults=True):
    step: int
    learning_rate: float
    losses: dict[str, float]
    scores: ValidationScores | None = None


class Report(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    output: str
    start: str
    teachers: list[str]
    recipe: Recipe
    files: int
    speakers: int
    held_out: list[str]
    steps: int
    crops: int
    minutes: float
    before: ValidationScores | None
    after: ValidationScores | None
    """Of the model that was kept: the best one checked."""
    worse: bool
    unchanged: bool = False
    """Whether `adapt` handed back the starting model, since no round did better."""
    calibrated: bool = False
    skipped: dict[str, str]
    history: list[Point]

    def __str__(self) -> str:
        lines = [
            f"Trained for {self.steps} steps ({self.crops} crops of {self.files} files, {self.minutes:.1f} minutes)."
        ]
        if self.before and self.after:
            lines.append(f"On {len(self.held_out)} held-out speakers: before, {self.before}; after, {self.after}.")
        else:
            lines.append("No labelled speakers were held out, so nothing shows whether the model got better.")
        if self.unchanged:
            lines.append(f"Training did not help on this collection, so the model is {self.start}, unchanged.")
        if self.worse:
            lines.append(f"The result is WORSE than the start, {self.start}: do not use it in that one's place.")
        return "\n".join([*lines, f"The model is in {self.output}; pass that folder as --model."])

    def write(self, folder: Path) -> None:
        with replacing(folder / REPORT) as draft:
            draft.write_bytes(to_json(self, indent=2))
        with replacing(folder / CURVES) as draft:
            self._draw(draft)

    def _draw(self, path: Path) -> None:
        from matplotlib.figure import Figure

        checks = [(point.step, point.scores) for point in self.history if point.scores]
        checks = [(0, self.before), *checks] if self.before else []
        figure = Figure(figsize=(7, 8 if checks else 5.5), layout="constrained")
        panels = figure.subplots(3 if checks else 2, sharex=True)
        for term in dict.fromkeys(term for point in self.history for term in point.losses):
            points = [(point.step, point.losses[term]) for point in self.history if term in point.losses]
            panels[0].plot(*zip(*points, strict=True), label=term)
        panels[0].set(ylabel="weighted loss")
        panels[0].legend()
        panels[1].plot([point.step for point in self.history], [point.learning_rate for point in self.history])
        panels[1].set(ylabel="learning rate")
        if checks:
            steps = [step for step, _ in checks]
            panels[2].plot(steps, [scores.eer for _, scores in checks], "o-", label="EER")
            panels[2].plot(steps, [scores.precision_at_10 for _, scores in checks], "o-", label="P@10")
            panels[2].set(ylabel="held-out speakers", ylim=(0, 1))
            panels[2].legend()
        panels[-1].set(xlabel="step")
        figure.savefig(path)
