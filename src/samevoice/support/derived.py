"""A cache for files that can be made again, such as optimised graphs. Its failures cost time and nothing else."""

import hashlib
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from samevoice.support.storage import cache_folder, replacing

LIMIT_BYTES = 2 << 30


def recall(key: str) -> bytes | None:
    """What was kept under the key, unless it is gone or damaged."""
    try:
        stored = _path(key).read_bytes()
    except OSError:
        return None
    content = stored[4:]
    return content if stored[:4] == zlib.crc32(content).to_bytes(4) else None


def keep(key: str, content: bytes) -> None:
    """Keep the content if the cache can be written, dropping the oldest files beyond its limit."""
    with suppress(OSError):
        with replacing(_path(key)) as draft, draft.open("wb") as file:
            file.writelines([zlib.crc32(content).to_bytes(4), content])
        total = 0
        for path in sorted(_path(key).parent.iterdir(), key=lambda path: -path.stat().st_mtime):
            if (total := total + path.stat().st_size) > LIMIT_BYTES:
                path.unlink()


def derived(key: str, make: Callable[[], bytes]) -> bytes:
    """What was kept under the key, or else the result of `make`, which is then kept."""
    content = recall(key)
    if content is None:
        keep(key, content := make())
    return content


def _path(key: str) -> Path:
    return cache_folder() / "prepared" / hashlib.sha256(key.encode()).hexdigest()[:32]
