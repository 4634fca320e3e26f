"""One file from a hub: pooch downloads it, and tenacity tries again after failures that may pass."""

import os
from contextlib import ExitStack
from pathlib import Path

import pooch
import requests
import tenacity
from urllib3.exceptions import MaxRetryError

from samevoice.models.catalog import Entry
from samevoice.support.cancellation import check_cancelled
from samevoice.support.progress import Advance, log, progress
from samevoice.support.storage import file_sha256

ATTEMPTS = 6
FIRST_WAIT_SECONDS = 0.5  # it doubles each time
STALL_SECONDS = 20.0
_CONNECT_SECONDS = 5
_LONGEST_WAIT_SECONDS = 60
_PASSING_STATUSES = {408, 425, 429, 500, 502, 503, 504}
_CHUNK_BYTES = 1 << 16


class TransferError(Exception):
    """Why a file did not arrive."""


class _PassingError(TransferError):
    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.asked_seconds = min(int(retry_after), _LONGEST_WAIT_SECONDS) if retry_after.isdecimal() else 0


def transfer(entry: Entry, target: Path, token: str) -> None:
    """Write the entry's file to the target. A hub that cannot be reached at all is not tried again."""
    backoff = tenacity.wait_exponential(FIRST_WAIT_SECONDS)
    tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_PassingError),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=lambda state: max(backoff(state), _failure(state).asked_seconds),
        before_sleep=lambda state: log.info("Trying again in %.1f s: %s.", state.upcoming_sleep, _failure(state)),
        reraise=True,
    )(_attempt, entry, target, token)


def _failure(state: tenacity.RetryCallState) -> _PassingError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, _PassingError)
    return error


def _attempt(entry: Entry, target: Path, token: str) -> None:
    try:
        with _Bar(f"Fetching {entry.file}") as bar:
            pooch.HTTPDownloader(
                progressbar=bar,
                chunk_size=_CHUNK_BYTES,
                timeout=(_CONNECT_SECONDS, STALL_SECONDS),
                headers={"Authorization": f"Bearer {token}"} if token else {},  # dropped on a redirect to another host
                verify=os.environ.get("SSL_CERT_FILE") or True,  # requests heeds only its own variable
                hooks={"response": _check_response},
            )(entry.url, target, None)
    except (requests.RequestException, ValueError) as error:  # a malformed endpoint, proxy or token is a ValueError
        raise _explained(error) from error
    if entry.sha256 and file_sha256(target) != entry.sha256:
        raise _PassingError("what the hub sends does not have the published checksum")


def _check_response(response: requests.Response, **_: object) -> None:
    answer = f"the hub answered {response.status_code} {response.reason}"
    if response.status_code in _PASSING_STATUSES:
        raise _PassingError(answer, response.headers.get("Retry-After", ""))
    if not response.ok:
        raise TransferError(answer)
    if not response.is_redirect and response.headers.get("Content-Type", "").startswith("text/html"):
        raise TransferError("a web page came back in place of the file")


def _explained(error: Exception) -> TransferError:
    if isinstance(error, requests.exceptions.InvalidHeader | UnicodeEncodeError):  # their words quote the token
        return TransferError("HF_TOKEN holds a character that no token has")
    if isinstance(error, ValueError):
        return TransferError(f"the hub's address or the proxy's cannot be used ({error})")
    if error.args and isinstance(unconnected := error.args[0], MaxRetryError):
        return TransferError(f"the hub is out of reach ({unconnected.reason})")
    return _PassingError("the download stalls or breaks off")


class _Bar(ExitStack):
    """Our progress, with the methods of tqdm that pooch calls."""

    total = 0

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title
        self._advance: Advance | None = None

    def update(self, size: int) -> None:
        check_cancelled()
        self._advance = self._advance or self.enter_context(progress(self._title, self.total or None))
        self._advance(size)

    def reset(self) -> None:
        self._advance = lambda size: None  # pooch counts the whole file once more at its end
