"""The columns of CSV files, sheets and the tables in documents, and which of them a change loses."""

import csv
import io
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from yologate.policy.changes.changed_files import ChangedFile
from yologate.policy.changes.content_loss import text_of
from yologate.policy.changes.office_text import text_parts, without_tags
from yologate.policy.changes.text_loss import weight, words_of

# Its name, then its values.
Column = tuple[str, ...]

SNIFFED_ROWS = 30
# Fewer cells in a sheet are a label or a note, and no column. Fewer rows of a text file may be alike by chance.
FEWEST_CELLS = 3
MAX_REPEATS = 64

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_TEXT_SUFFIXES = (".txt", ".dat")
_USUAL_SEPARATORS, _RARE_SEPARATORS = ",;\t|", "\x1f^~: "
_SHEET_CELL = re.compile(r'<c (?=[^<>]*\br="([A-Z]+)(\d+)")[^<>]*(?<!/)>((?>[^<]*(?:<(?!/?c[ >])[^<]*)*))')
_TABLE_END = re.compile(r"</(?:[wa]:tbl|table:table)>")
_ROW_END = re.compile(r"</(?:[wa]:tr|table:table-row)>")
_CELL_START = re.compile(r"<(?:[wa]:tc|table:(?:covered-)?table-cell)((?: [^<>]*|/)?)>")
_REPEATS = re.compile(r'columns-repeated="(\d{1,9})"')


def _transposed(rows: Iterable[list[str]]) -> list[Column]:
    filled = [row for row in rows if any(row)]
    # One long row among many short ones must not cost their product.
    width = 2 * sum(map(len, filled)) // max(len(filled), 1)
    return list(itertools.zip_longest(*(row[:width] for row in filled), fillvalue=""))


def _rows(text: str, separator: str, limit: int | None = None) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in row] for row in itertools.islice(filter(None, reader), limit)]
    except csv.Error:
        return []


def _shape(text: str, separator: str) -> tuple[float, bool, int]:
    """The share of the first rows that have the usual number of cells, if that is several; and that number."""
    widths = Counter(map(len, _rows(text, separator, SNIFFED_ROWS))) if separator in text else Counter()
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))
    return (count / widths.total() if width > 1 else 0), separator in _USUAL_SEPARATORS, width


def _delimited(entry: ChangedFile, is_sure: bool) -> list[Column]:
    if (text := text_of(entry)) is None:
        text = next(entry.blocks(), b"").decode(errors="replace").rpartition("\n")[0]
    separators = _USUAL_SEPARATORS + _RARE_SEPARATORS * is_sure
    (share, _, width), separator = max((_shape(text[: 1 << 14], it), it) for it in separators)
    if not is_sure and (share < 1 or text.count("\n") < FEWEST_CELLS or f"{separator} " in text):
        return []
    rows = _rows(text, separator if share else "\x1e")
    # A title or a comment may come before the header.
    return _transposed(itertools.dropwhile(lambda row: share and len(row) < width, rows))


def lost_text_columns(old: ChangedFile, new: ChangedFile) -> list[str]:
    suffix = os.path.splitext(old.name)[1].lower()
    if suffix not in _TABLE_SUFFIXES + _TEXT_SUFFIXES or len(before := _delimited(old, suffix in _TABLE_SUFFIXES)) < 2:
        return []
    after = _delimited(new, is_sure=True)
    # Of a large file only the start is read, which holds other rows once it is sorted.
    is_partial = text_of(old) is None or text_of(new) is None
    return _blanked(before, after) if is_partial and len(after) >= len(before) else _lost(before, after, 2)


def _document_columns(parts: dict[str, str]) -> Iterator[Column]:
    for markup in text_parts(parts):
        cells: dict[str, list[str]] = {}
        for letter, row, inner in _SHEET_CELL.findall(markup):
            # Not every program saves a formula's result.
            if value := f"={row}" if inner.lstrip().startswith("<f") else without_tags(inner).strip():
                cells.setdefault(letter, []).append(value)
        yield from map(tuple, cells.values())
        for table in _TABLE_END.split(markup)[:-1]:
            yield from _transposed(map(_cells, _ROW_END.split(table)))


def _cells(row: str) -> list[str]:
    _, *pieces = _CELL_START.split(row)
    cells: list[str] = []
    for attributes, inner in zip(pieces[::2], pieces[1::2], strict=True):
        repeats = _REPEATS.search(attributes)
        cells += [without_tags(inner).strip()] * (min(int(repeats[1]), MAX_REPEATS) if repeats else 1)
    return cells


def lost_document_columns(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return _lost(list(_document_columns(before)), list(_document_columns(after)), FEWEST_CELLS)


def _words(cells: Iterable[str]) -> Counter[str]:
    return Counter(words_of("\n".join(cells).casefold()))


def _paired(
    before: list[Column], after: list[Column]
) -> tuple[list[tuple[Column, Column]], list[Column], list[Column]]:
    """Changed columns that have kept their name, then the other old ones and the other new ones."""
    old, new = Counter(before), Counter(after)
    named: dict[str, list[Column]] = {}
    for column in reversed(list((new - old).elements())):
        named.setdefault(column[0].casefold(), []).append(column)
    pairs, unpaired = [], []
    for column in (old - new).elements():
        if namesakes := named.get(column[0].casefold()):
            pairs.append((column, namesakes.pop()))
        else:
            unpaired.append(column)
    return pairs, unpaired, [column for columns in named.values() for column in columns]


def _blanked(before: list[Column], after: list[Column]) -> list[str]:
    """Those that keep their name, while one value or none takes the place of most of theirs."""
    has_rows = any(len(column) >= FEWEST_CELLS for column in after)
    return [
        old[0]
        for old, new in (_paired(before, after)[0] if has_rows else ())
        if len(left := set(new[1:]) | {""}) <= 2
        and (len(new) == 1 or len(new) >= FEWEST_CELLS)
        and 2 * (replaced := sum(value not in left for value in old[1:])) > sum(map(bool, old[1:]))
        and replaced > 1
    ]


def _lost(before: list[Column], after: list[Column], fewest_cells: int) -> list[str]:
    """A column that is renamed, split up or joined to another still has most of its words somewhere new."""
    pairs, unpaired, added = _paired(before, after)
    lost = _blanked(before, after)
    gained = _words(cell for column in added for cell in column) if unpaired else Counter()
    for old, new in pairs if unpaired else ():
        gained.update(_words(new) - _words(old))
    for column in (column for column in unpaired if sum(map(bool, column)) >= fewest_cells):
        words = _words(column[1:])
        kept = Counter({word: min(count, gained[word]) for word, count in words.items()})
        if 2 * weight(kept) < weight(words):
            lost.append(column[0])
        else:
            gained.subtract(kept)
    return lost
