"""Every refusal is a status and one sentence: {"detail": "..."}."""

import re
from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import HTTPException, RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from samevoice.support.errors import AudioError, MissingExtraError, ModelError, SameVoiceError, UsageError
from samevoice.support.progress import log
from samevoice.support.text import encodable
from samevoice.voices import UnknownNameError

_FOLDERS = re.compile(r"(?<![\w.:/])(?:[A-Za-z]:\\|/)(?:[^/\\:]*[^/\\:\s][/\\])+")
_COMMAND = r"(?:`[a-z]|(?<!\S)--[a-z]|pip install|SAMEVOICE_)"
_REMEDY = re.compile(rf"(?:^|[:;] )(?:(?![:;] ).)*?{_COMMAND}.*")


class Problem(BaseModel):
    detail: str


def refusal(error: HTTPException) -> JSONResponse:
    return _answer(error.status_code, error.detail, error.headers)


def explained(error: BaseException) -> HTTPException | None:
    """The refusal for an expected failure, or None for a fault of ours."""
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, UnknownNameError):
        return HTTPException(404, for_clients(str(error)))
    if isinstance(error, AudioError | UsageError):
        return HTTPException(422, for_clients(str(error)))
    if isinstance(error, ModelError | MissingExtraError):
        log.error("%s", error)
        return HTTPException(409, "The server lacks a model that this needs. Its owner will find the cause in its log.")
    if isinstance(error, SameVoiceError):
        return HTTPException(409, for_clients(str(error)))
    if isinstance(error, OSError):
        return HTTPException(507, f"The server could not use its disk: {error.strerror or error}.")
    return None


def for_clients(message: str) -> str:
    """A message meant for a terminal, without the server's folders and without remedies that are commands."""
    sentences = re.split(r"(?<=[.?!]) (?=[A-Z`])", _FOLDERS.sub("", message))
    kept = (_REMEDY.sub(".", sentence) for sentence in sentences)
    return " ".join(sentence for sentence in kept if sentence != ".") or "That cannot be done here."


def explain_errors(app: FastAPI) -> None:
    async def expected(request: Request, error: Exception) -> JSONResponse:
        return refusal(explained(error) or HTTPException(500))

    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return _answer(422, " ".join(dict.fromkeys(map(_in_words, error.errors()))))

    for kind in (HTTPException, SameVoiceError, OSError):
        app.exception_handler(kind)(expected)
    app.exception_handler(RequestValidationError)(invalid)


def _in_words(fault: Mapping[str, object]) -> str:
    place = fault["loc"]
    field = place[:2][-1] if isinstance(place, tuple) else place
    if field == "audio" and fault["type"] not in ("too_short", "too_long"):
        return "Upload the file itself in the multipart field `audio`: paths and URLs are never read."
    return f"{field}: {fault['msg']}."


def _answer(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": encodable(detail)}, status, headers)
