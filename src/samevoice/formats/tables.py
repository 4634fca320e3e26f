"""CSV tables, read as people save them and written safely for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike, replacing
from samevoice.support.text import read_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_table(path: PathLike, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, list[str]]:
    """The named columns of a CSV, stripped. Blank rows and lines above the header are left out."""
    import clevercsv

    lines = io.StringIO(read_text(path))
    wanted = re.compile(r"(^|[,;\t|])\W*" + r"[\s_-]*".join(_key(required[0])) + r"\W*($|[,;\t|])", re.IGNORECASE)
    header_number, header = next(((n, line) for n, line in enumerate(lines, 1) if wanted.search(line)), (0, ""))
    separator = clevercsv.Detector().detect(header, delimiters=list(",;\t|")).delimiter if header else None
    # A table of one column has no separator, so its values may hold any of them.
    rows = csv.reader([header, *lines], delimiter=separator or "\0", skipinitialspace=True)
    try:
        names = [_key(name) for name in next(rows)]
        for name in (*required, *optional):
            if names.count(_key(name)) > 1:
                raise InputError(f"{path} has more than one '{name}' column: keep one.")
            if name in required and _key(name) not in names:
                raise InputError(f"{path} has no '{name}' column: it needs a header with {', '.join(required)}.")
        places = {name: names.index(_key(name)) for name in (*required, *optional) if _key(name) in names}
        columns: dict[str, list[str]] = {name: [] for name in places}
        for row in rows:
            if "".join(row[len(names) :]).strip():
                line = header_number + rows.line_num - 1
                raise InputError(
                    f"{path}, line {line}: more values than columns. Quote values that hold {separator!r}."
                )
            if "".join(row).strip(",; \t\xa0"):
                for name, place in places.items():
                    columns[name].append(row[place].strip() if place < len(row) else "")
                    if "\n" in columns[name][-1]:
                        raise csv.Error(f"a value of '{name}' runs over several lines")
    except csv.Error as error:
        raise InputError(f"{path}, line {header_number + rows.line_num - 1}: {error}. Is a quote open?") from error
    return columns


def _key(column: str) -> str:
    return re.sub(r"[\W_]", "", column).lower()


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV whole. Pass paths through `path_cell` and other users' text through `text_cell`."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def path_cell(path: str) -> str:
    """The same path, in a form that no spreadsheet takes for a formula."""
    return f"./{path}" if path.startswith(_FORMULA_STARTS) else path


def text_cell(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
