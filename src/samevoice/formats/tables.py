"""CSV tables, read as people save them and written safely for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike, replacing
from samevoice.support.terminal import printable
from samevoice.support.text import read_text

_SEPARATORS = ",;\t|"
_COMMON_VOICE_HEADER = "client_id\tpath\t"  # its sentences hold quotes that nothing escapes
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_table(
    path: PathLike, required: Sequence[str], optional: Sequence[str] = (), *, header_with: Sequence[str] = ()
) -> dict[str, list[str]]:
    """The named columns of a CSV, stripped. Blank rows and lines above the header are left out.

    The header is the first line that has the first required column, or one of `header_with`.
    """
    lines = io.StringIO(read_text(path))
    marks = (*required[:1], *header_with)
    spellings = "|".join(rf"(?:_|[^\w{_SEPARATORS}])*".join(column_key(name)) for name in marks)
    wanted = re.compile(rf"(^|[{_SEPARATORS}])\W*({spellings})\W*($|[{_SEPARATORS}])", re.IGNORECASE)
    header_number, header = next(((n, line) for n, line in enumerate(lines, 1) if wanted.search(line)), (0, ""))
    separator = separator_of(header)
    rows = csv.reader(
        [header, *lines],
        delimiter=separator or "\0",  # a table of one column has none, so its values may hold any of them
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if header.startswith(_COMMON_VOICE_HEADER) else csv.QUOTE_MINIMAL,
    )
    try:
        names = [column_key(name) for name in next(rows)]
        places = _places(path, names, required, optional)
        columns: dict[str, list[str]] = {name: [] for name in places}
        for row in rows:
            if "".join(row[len(names) :]).strip():
                line = header_number + rows.line_num - 1
                raise InputError(
                    f"{path}, line {line}: more values than columns. Quote values that hold {separator!r}."
                )
            if not (whole := "".join(row)).strip(",; \t\xa0"):
                continue
            cells = [row[place].strip() if place < len(row) else "" for place in places.values()]
            # A note may have several lines, but one with tabs in it has swallowed the rows below.
            if "\n" in whole and (any("\n" in cell for cell in cells) or (separator == "\t" and "\t" in whole)):
                raise csv.Error("a value runs over several lines")
            for column, cell in zip(columns.values(), cells, strict=True):
                column.append(cell)
    except csv.Error as error:
        raise InputError(f"{path}, line {header_number + rows.line_num - 1}: {error}. Is a quote open?") from error
    return columns


def separator_of(line: str) -> str | None:
    """What parts the values on this line, if it is anything but spaces."""
    if set(line).isdisjoint(_SEPARATORS):  # the library takes a tenth of a second to import
        return None
    import clevercsv

    dialect = clevercsv.Detector().detect(line, delimiters=list(_SEPARATORS))
    return (dialect and dialect.delimiter) or None


def column_key(column: str) -> str:
    """The same for every way of spelling a column's name."""
    return re.sub(r"[\W_]", "", column).lower()


def _places(path: PathLike, names: list[str], required: Sequence[str], optional: Sequence[str]) -> dict[str, int]:
    for name in (*required, *optional):
        if names.count(column_key(name)) > 1:
            raise InputError(f"{path} has more than one '{name}' column: keep one.")
        if name in required and column_key(name) not in names:
            raise InputError(f"{path} has no '{name}' column: it needs a header with {', '.join(required)}.")
    return {name: names.index(column_key(name)) for name in (*required, *optional) if column_key(name) in names}


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV whole. Pass paths through `path_cell` and other users' text through `text_cell`."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows([printable(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def path_cell(path: str) -> str:
    """The same path, in a form that no spreadsheet takes for a formula."""
    return f"./{path}" if path.startswith(_FORMULA_STARTS) else path


def text_cell(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def text_of_cell(cell: str) -> str:
    """The text that `text_cell` was given."""
    return cell[1:] if cell.startswith("'") and text_cell(cell[1:]) == cell else cell
