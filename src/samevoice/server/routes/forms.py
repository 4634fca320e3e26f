"""What the multipart forms have in common."""

from fastapi import HTTPException, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from samevoice.scoring import DEFAULT_FALSE_ACCEPT

MULTIPART = "multipart/form-data"


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Clips(Fields):
    audio: list[UploadFile] = Field(min_length=1, description="Audio or video files.")


class Decision(Clips):
    false_accept: float = Field(DEFAULT_FALSE_ACCEPT, gt=0, lt=1, description="The share of strangers let through.")
    threshold: float | None = Field(None, description="Accept from this score up instead.")


async def refuse_query(request: Request) -> None:
    """An option in the wrong place would otherwise be ignored in silence."""
    if request.method == "POST" and request.query_params:
        raise HTTPException(422, "Send options as fields of the request's body, not in its URL.")
