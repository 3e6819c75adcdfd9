"""Reads a workbook, a sheet to a page."""

import io
import itertools
import zipfile
from collections.abc import Iterable, Iterator, Sequence

import python_calamine as calamine
from msgspec.structs import replace

from yologate.host.display import one_line
from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.tools.documents.jobs import Answer, Read
from yologate.tools.documents.kinds import encrypted, too_large
from yologate.tools.documents.paging import Page, read_pages
from yologate.tools.documents.tables import sheet_page

MAX_SHEET_LIST = 1000

# A formula that is followed by no result.
_UNCALCULATED = rb"(?:f>|f [^<>]*/>)\s*(?:<(?:\w+:)?v\s*/>|<v></v>)?\s*</(?:\w+:)?c>"

Formulas = dict[int, dict[int, str]]


def _uncalculated(archive: zipfile.ZipFile | None, name: str) -> Formulas:
    """By row and column. They would pass for empty cells."""
    found: Formulas = {}
    if archive is None or "xl/workbook.bin" in archive.namelist():
        return found
    from yologate.tools.documents.excel.formulas import formulas_in, number_cells
    from yologate.tools.documents.excel.package import Package

    package = Package(archive)
    for sheet in package.sheets():
        if sheet.name == name and package.holds(sheet.part, _UNCALCULATED):
            number_cells(root := package.read(sheet.part))
            for cell, place, text in formulas_in(root):
                if not cell.findtext("{*}v") and cell.get("t") != "str":
                    found.setdefault(place.top, {})[place.left] = f"[not yet calculated: ={text}]"
    return found


def _page(sheet: calamine.CalamineSheet, title: str, formulas: Formulas, start: int) -> Page:
    corners = [(row + 1, column + 1) for row, column in filter(None, (sheet.start, sheet.end))]
    places = corners + [(row, column) for row, cells in formulas.items() for column in cells]
    if not places:
        return Page(f"[{title}, empty]")
    last = max(row for row, _ in places)
    columns = range(min(column for _, column in places), max(column for _, column in places) + 1)
    # The library gives rows from the top of the sheet, but columns from the first that is used.
    indent = [""] * (corners[0][1] - columns.start) if corners else []

    def rows() -> Iterator[tuple[int, list[object]]]:
        stored: Iterable[Sequence[object]] = sheet.iter_rows(preserve_errors=True) if corners else ()
        for number, row in itertools.zip_longest(range(1, last + 1), stored):
            if row and row.count("") == len(row) and number not in formulas:
                continue
            cells: list[object] = [
                *indent,
                *(it.value if isinstance(it, calamine.CellError) else it for it in row or ()),
            ]
            for column, text in formulas.get(number, {}).items():
                cells += [""] * (column - columns.start + 1 - len(cells))
                cells[column - columns.start] = text
            yield number, cells

    return sheet_page(f"[{title}, {last:,} rows]", rows(), columns, start)


def read_workbook(job: Read, archive: zipfile.ZipFile | None) -> Answer:
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(job.data))
    except calamine.PasswordError as error:
        raise encrypted(job.name) from error
    sheets = book.sheets_metadata
    listed = one_line(", ".join(f"{number}. {it.name}" for number, it in enumerate(sheets, 1)), MAX_SHEET_LIST)
    if job.sheet:
        names = [it.name.strip().casefold() for it in sheets]
        if job.sheet.strip().casefold() not in names:
            raise YologateError(
                tr("{path} has no sheet {name}. It has: {names}", path=job.name, name=job.sheet, names=listed)
            )
        job = replace(job, page=names.index(job.sheet.strip().casefold()) + 1)

    def load(number: int) -> Page:
        about = sheets[number - 1]
        hidden = "" if about.visible == calamine.SheetVisibleEnum.Visible else ", hidden"
        title = f"Sheet {number} of {len(sheets)}: {about.name}{hidden}"
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            return Page(f"[{title}, with no cells]")
        try:
            sheet = book.get_sheet_by_index(number - 1, load_merged_cells=False)
        except calamine.CalamineError as error:
            if "limit exceeded" in str(error):
                raise too_large(job.name, error) from error
            raise
        return _page(sheet, title, _uncalculated(archive, about.name), job.first_line if number == job.page else 1)

    return read_pages(job, len(sheets), load, f"[Sheets: {listed}]" if len(sheets) > 1 else "", bool(job.sheet))
