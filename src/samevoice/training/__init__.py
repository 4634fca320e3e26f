"""Train, fine-tune, distil and adapt speaker models. This needs the torch extra."""

from samevoice.support.errors import require_extra

require_extra("torch", "torch", "matplotlib")

from samevoice.training.adaptation import adapt  # noqa: E402
from samevoice.training.recipe import Recipe, read_recipe  # noqa: E402
from samevoice.training.report import Report  # noqa: E402
from samevoice.training.supervised import distill, train  # noqa: E402

__all__ = ["Recipe", "Report", "adapt", "distill", "read_recipe", "train"]
