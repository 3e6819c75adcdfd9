"""Cells and sheets as the model reads them."""

import datetime
import string
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from yologate.features.documents.paging import DocumentPage, table_row

# All that a spreadsheet keeps of a number. Further digits are the noise of binary fractions.
DIGITS = 15
MAX_REPEATED_HEADER = 1000

_UNBROKEN = string.ascii_letters + string.digits + string.punctuation


def column_name(number: int) -> str:
    return (column_name((number - 1) // 26) + chr(ord("A") + (number - 1) % 26)) if number else ""


def cell_text(value: object) -> str:
    """The value itself, whatever the cell's format: no rounding or separators, and dates in ISO 8601."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float() if 1e-12 < abs(value) < 1e21 or not value:
            is_whole = value.is_integer() and abs(value) <= 2**53
            return str(int(value)) if is_whole else format(Decimal(f"{value:.{DIGITS}g}"), "f")
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case _:
            return str(value)


def shortened(text: str, most: int) -> str:
    """Never inside a run of ASCII, since half a secret would not be recognised."""
    return text if len(text) <= most else text[: most + 1].rstrip(_UNBROKEN)[:most] + "…"


def sheet_page(title: str, rows: Iterable[tuple[int, Sequence[object]]], columns: range, start: int) -> DocumentPage:
    """`rows` have their numbers, and those before `start` are passed over, but for the first as a header."""

    def line(number: int, row: Sequence[object]) -> str:
        cells = list(map(cell_text, row))
        while cells and not cells[-1].strip():
            cells.pop()
        return table_row([str(number), *cells]) if cells else ""

    heading = [title, table_row(["row", *map(column_name, columns)])[:MAX_REPEATED_HEADER]] if columns else [title]

    def lines() -> Iterator[tuple[int, str]]:
        header = ""
        for number, row in rows:
            if number < start:
                header = header or (line(number, row)[:MAX_REPEATED_HEADER] if sum(map(bool, row)) > 1 else "")
            elif text := line(number, row):
                yield number, f"{header}\n{text}" if header else text
                header = ""

    return DocumentPage("\n".join(heading), lines())
