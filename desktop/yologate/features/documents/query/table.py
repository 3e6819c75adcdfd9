"""Finds the table in a sheet: its header, its entries, and the totals that are no entries."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from yologate.features.documents.excel.reading import UNCALCULATED
from yologate.features.documents.query.values import Column, column, kind_of, number
from yologate.features.documents.tables import cell_text, column_name, shortened

# The header is among this many first rows.
TOP_ROWS = 30
MAX_TOTALS_SHOWN = 3

_TOTAL = re.compile(
    r"(?i)\b(?:(?:grand |sub-? ?)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt|totale|totaal)\b"
    r"|총? ?합 ?계|총 ?계|소 ?계|총액|총합|^계$|[合总總小共] ?[计計]"
)


class TableRow(NamedTuple):
    number: int
    # From column A.
    cells: Sequence[object]

    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell_text(cell).strip())]

    def cell(self, index: int) -> object:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    # For each column, its header and its cells as they were written.
    headers: list[str]
    written: list[list[object]]
    row_numbers: list[int]
    remarks: list[str]


def _is_words(row: TableRow) -> bool:
    return all(kind_of(text) == "text" for text in row.filled())


def _is_entry(row: TableRow, below: TableRow) -> bool:
    """Whether it is like the row below, and its numbers are not years or a series, which may be headers."""
    pairs = [pair for pair in zip(row.cells, below.cells, strict=False) if "" not in pair]
    if _is_words(row) or any(kind_of(first) != kind_of(second) for first, second in pairs):
        return False
    figures = [text for text in row.filled() if kind_of(text) != "text"]
    if not all(text.isdecimal() for text in figures):
        return True
    steps = {int(second) - int(first) for first, second in itertools.pairwise(figures)}
    return steps != {1} and not all(re.fullmatch(r"(19|20)\d\d", text) for text in figures)


def find_header(rows: Sequence[TableRow]) -> tuple[TableRow | None, int]:
    """Of rows that are not empty: the header, if there is one, and the index of the first entry."""
    top = rows[:TOP_ROWS]
    widths = [len(row.filled()) for row in top]
    if not top:
        return None, 0
    at = next(index for index, width in enumerate(widths) if 2 * width > max(widths) or width > 2)
    for index in range(at + 1, len(top) - 1):
        # What came before was a title or a label with its value, if a wider row of words is set off from it.
        if widths[index] > max(widths[:index]) and _is_words(top[index]):
            follows_gap = top[index].number > top[index - 1].number + 1
            is_above_figures = all(not _is_words(row) for row in top[index + 1 : index + 4])
            is_label = widths[index] > widths[at] + 1 or not _is_words(top[at])
            if follows_gap or top[at].filled()[0].endswith(":") or (is_label and is_above_figures and index - at < 4):
                at = index
    # A header with blanks in it, over nothing but entries.
    if at and at + 1 < len(top) and _is_entry(top[at], top[at + 1]) and _is_words(top[at - 1]):
        at -= widths[at - 1] > 1 or not cell_text(top[at - 1].cell(0))
    return (None, at) if at + 1 < len(top) and _is_entry(top[at], top[at + 1]) else (top[at], at + 1)


def _names(headers: dict[int, str]) -> list[str]:
    names: dict[str, str] = {}
    for index, header in headers.items():
        base = " ".join(header.replace("\0", "").split()) or column_name(index + 1)
        candidates = itertools.chain([base], (f"{base}_{count}" for count in itertools.count(2)))
        name = next(it for it in candidates if it.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def _figure(cell: object, mark: str) -> float | None:
    if isinstance(cell, str):
        return next((it for each in (mark, ".", ",") if (it := number(cell.strip(), each)) is not None), None)
    return cell if isinstance(cell, int | float) else None


def _indent(row: TableRow) -> int:
    return next(index for index, cell in enumerate(row.cells) if cell_text(cell).strip())


def _sums(row: TableRow, entries: Sequence[TableRow], mark: str) -> list[bool]:
    """For each figure of the row, whether it is the sum of those above it."""
    found = []
    for index, cell in enumerate(row.cells):
        if cell_text(cell).upper().startswith((f"{UNCALCULATED}SUM(".upper(), f"{UNCALCULATED}SUBTOTAL(".upper())):
            found.append(True)
        elif figure := _figure(cell, mark):
            total = math.fsum(_figure(it.cell(index), mark) or 0 for it in entries)
            found.append(math.isclose(total, figure, abs_tol=0.005))
    return found


def _without_totals(rows: Sequence[TableRow], mark: str) -> tuple[list[TableRow], list[str]]:
    """A name alone does not make a total, since a firm or a product may have it."""
    entries: list[TableRow] = []
    totals: list[TableRow] = []
    doubtful: list[TableRow] = []
    section = 0
    # Notes may follow it.
    last = next((row for row in reversed(rows) if len(row.filled()) > 1 or not _is_words(row)), None)
    for row in rows:
        label = next((it.strip(" :：*") for it in row.cells if isinstance(it, str) and _TOTAL.search(it)), "")
        is_total = bool(totals and last and totals[-1].number >= last.number)
        if entries and (label or row is last) and not is_total:
            others = [it for it in row.filled() if kind_of(it) != "number" and it.strip(" :：*-") not in (label, "")]
            is_plain = bool(_TOTAL.fullmatch(label))
            if label and not others:
                adds_up = any(any(_sums(row, above, mark)) for above in (entries[section:], entries))
                is_total = adds_up or (is_plain and row is last)
                doubtful += [row] * (not is_total and len(row.filled()) > 1)
            elif is_plain or (not label and not others and _indent(row) > _indent(entries[-1])):
                is_total = len(entries) > 1 and set(_sums(row, entries, mark)) == {True}
        (totals if is_total else entries).append(row)
        section = len(entries) if is_total else section

    def listed(found: list[TableRow]) -> str:
        shown = (f"row {it.number} ({shortened(' | '.join(it.filled()), 120)})" for it in found[:MAX_TOTALS_SHOWN])
        return ", ".join(shown) + f" and {len(found) - MAX_TOTALS_SHOWN} more" * (len(found) > MAX_TOTALS_SHOWN)

    remarks = [f"Left out as a total: {listed(totals)}."] * bool(totals)
    return entries, remarks + [f"Counted, but may be a total: {listed(doubtful)}."] * bool(doubtful)


def table_of(sheet: Iterable[TableRow], mark: str) -> Table:
    rows = [row for row in sheet if row.filled()]
    header, first = find_header(rows)
    used = (index for row in rows[first - bool(header) :] for index, cell in enumerate(row.cells) if cell != "")
    headers = {index: cell_text(header.cell(index)) if header else "" for index in sorted(set(used))}
    # Exports that were joined together repeat it.
    entries, remarks = _without_totals([row for row in rows[first:] if not header or row.cells != header.cells], mark)
    written = [[row.cell(index) for row in entries] for index in headers]
    columns = [column(name, cells, mark) for name, cells in zip(_names(headers), written, strict=True)]
    if rows and not header:
        remarks.append("There is no header, so the columns are named by their letters.")
    return Table(columns, list(headers.values()), written, [row.number for row in entries], remarks)
