"""Reads a workbook, a sheet to a page."""

import io
import itertools
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import python_calamine as calamine
from msgspec.structs import replace

from yologate.features.documents.errors import encrypted, too_large
from yologate.features.documents.jobs import BaseJob, JobResult, ReadJob
from yologate.features.documents.paging import DocumentPage, read_pages
from yologate.features.documents.tables import sheet_page
from yologate.protocol.errors import YologateError
from yologate.text.formatting import one_line
from yologate.text.translation import tr

MAX_SHEET_LIST = 1000
UNCALCULATED = "[not yet calculated: ="

# A formula that is followed by no result.
_NO_RESULT = rb"(?:f>|f [^<>]*/>)\s*(?:<(?:\w+:)?v\s*/>|<v></v>)?\s*</(?:\w+:)?c>"

Formulas = dict[int, dict[int, str]]


def _uncalculated(archive: zipfile.ZipFile | None, name: str) -> Formulas:
    """By row and column. They would pass for empty cells."""
    found: Formulas = {}
    if archive is None or "xl/workbook.bin" in archive.namelist():
        return found
    from yologate.features.documents.excel.formulas import formulas_in, number_cells
    from yologate.features.documents.excel.package import WorkbookPackage

    package = WorkbookPackage(archive)
    for sheet in package.sheets():
        if sheet.name == name and package.holds(sheet.part, _NO_RESULT):
            number_cells(root := package.read(sheet.part))
            for cell, place, text in formulas_in(root):
                if not cell.findtext("{*}v") and cell.get("t") != "str":
                    found.setdefault(place.top, {})[place.left] = f"{UNCALCULATED}{text}]"
    return found


class Cells(NamedTuple):
    last_row: int
    columns: range
    # Each with its number, and from the first of the columns.
    rows: Iterable[tuple[int, list[object]]]


def _cells(sheet: calamine.CalamineSheet, formulas: Formulas) -> Cells:
    corners = [(row + 1, column + 1) for row, column in filter(None, (sheet.start, sheet.end))]
    places = corners + [(row, column) for row, cells in formulas.items() for column in cells]
    if not places:
        return Cells(0, range(1, 1), ())
    last = max(row for row, _ in places)
    columns = range(min(column for _, column in places), max(column for _, column in places) + 1)
    # The library gives rows from the top of the sheet, but columns from the first that is used.
    indent = [""] * (corners[0][1] - columns.start) if corners else []

    def rows() -> Iterator[tuple[int, list[object]]]:
        stored: Iterable[Sequence[object]] = sheet.iter_rows(preserve_errors=True) if corners else ()
        for number, row in itertools.zip_longest(range(1, last + 1), stored):
            if row and row.count("") == len(row) and number not in formulas:
                continue
            values = (it.value if isinstance(it, calamine.CellError) else it for it in row or ())
            cells: list[object] = [*indent, *values]
            for column, text in formulas.get(number, {}).items():
                cells += [""] * (column - columns.start + 1 - len(cells))
                cells[column - columns.start] = text
            yield number, cells

    return Cells(last, columns, rows())


class Workbook:
    def __init__(self, job: BaseJob, archive: zipfile.ZipFile | None) -> None:
        """`archive` is given for an .xlsx file."""
        try:
            self._book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(job.data))
        except calamine.PasswordError as error:
            raise encrypted(job.name) from error
        self._name, self._archive = job.name, archive
        self.sheets = self._book.sheets_metadata
        self.names = [it.name for it in self.sheets]
        self.listed = one_line(", ".join(f"{at}. {name}" for at, name in enumerate(self.names, 1)), MAX_SHEET_LIST)

    def index(self, name: str) -> int:
        names = [it.strip().casefold() for it in self.names]
        if name.strip().casefold() not in names:
            raise YologateError(
                tr("{path} has no sheet {name}. It has: {names}", path=self._name, name=name, names=self.listed)
            )
        return names.index(name.strip().casefold())

    def is_hidden(self, index: int) -> bool:
        return self.sheets[index].visible != calamine.SheetVisibleEnum.Visible

    def has_cells(self, index: int) -> bool:
        return self.sheets[index].typ == calamine.SheetTypeEnum.WorkSheet

    def cells(self, index: int) -> Cells:
        try:
            sheet = self._book.get_sheet_by_index(index, load_merged_cells=False)
        except calamine.CalamineError as error:
            if "limit exceeded" in str(error):
                raise too_large(self._name, error) from error
            raise
        return _cells(sheet, _uncalculated(self._archive, self.names[index]))


def read_workbook(job: ReadJob, archive: zipfile.ZipFile | None) -> JobResult:
    book = Workbook(job, archive)
    count = len(book.names)
    if job.sheet:
        job = replace(job, page=book.index(job.sheet) + 1)

    def load(number: int) -> DocumentPage:
        title = f"Sheet {number} of {count}: {book.names[number - 1]}{', hidden' * book.is_hidden(number - 1)}"
        if not book.has_cells(number - 1):
            return DocumentPage(f"[{title}, with no cells]")
        last, columns, rows = book.cells(number - 1)
        if not last:
            return DocumentPage(f"[{title}, empty]")
        return sheet_page(f"[{title}, {last:,} rows]", rows, columns, job.first_line if number == job.page else 1)

    return read_pages(job, count, load, f"[Sheets: {book.listed}]" if count > 1 else "", bool(job.sheet))
