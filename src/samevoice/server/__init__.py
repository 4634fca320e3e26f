"""The Python API over HTTP, and a page to see and hear it."""

from samevoice.support.errors import require_extra

require_extra("serve", "fastapi", "fastapi_offline", "python_multipart", "uvicorn", "websockets")

from samevoice.server.access import Access  # noqa: E402
from samevoice.server.app import create_app  # noqa: E402
from samevoice.server.limits import Limits  # noqa: E402
from samevoice.server.listening import listen, serve  # noqa: E402

__all__ = ["Access", "Limits", "create_app", "listen", "serve"]
