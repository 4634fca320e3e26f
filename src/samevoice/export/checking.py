"""An export's self-check."""

from samevoice.models.model import Model
from samevoice.runtime import open_engine
from samevoice.runtime.agreement import FLOAT_COSINE, Agreement, Embed
from samevoice.support.errors import ModelError


class ExportCheck(Agreement):
    def __init__(self, source: Model) -> None:
        super().__init__(open_engine(source, "exact", "cpu"))
        self._name = source.source

    def require(self, embed: Embed, least: float = FLOAT_COSINE) -> float:
        if not (cosine := self.cosine(embed)) >= least:
            raise ModelError(
                f"The export of {self._name} agrees with it only to a cosine of {cosine:.5f}, "
                f"where {least} is needed, so it was not written."
            )
        return cosine
