"""Files as the page names them: without the server's folders, but told apart."""

import re
from collections import Counter
from collections.abc import Sequence

from samevoice.support.text import encodable


def short_names(paths: Sequence[str]) -> list[str]:
    """Each file's own name, and as few of its folders as set it apart from the other files of that name."""
    unsettled = {path: re.split(r"[\\/]", path) for path in paths}
    names, depth = {}, 0
    while unsettled:
        depth += 1
        endings = {path: "/".join(parts[-depth:]) for path, parts in unsettled.items()}
        counts = Counter(endings.values())
        for path, ending in endings.items():
            if counts[ending] == 1 or depth >= len(unsettled[path]):
                names[path] = encodable(ending)
                del unsettled[path]
    return [names[path] for path in paths]
