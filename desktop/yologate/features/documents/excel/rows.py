"""Adds rows to a sheet, or puts them in place of its cells. All else in the workbook stays."""

import io
import itertools
import unicodedata
from typing import Any

import openpyxl

from yologate.features.documents.archives import open_archive
from yologate.features.documents.excel import formulas
from yologate.features.documents.excel.cells import NUMERAL, CellWriter, is_filled, is_text, typed
from yologate.features.documents.excel.formulas import Area, area_of
from yologate.features.documents.excel.package import Sheet, WorkbookPackage
from yologate.features.documents.jobs import Cell, JobResult, WriteRows
from yologate.features.documents.office_package import add, element
from yologate.features.documents.tables import cell_text, column_name
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.file_types import suffix
from yologate.tools.shown_ranges import GLIMPSE, WHOLE, Span

NARROWEST, WIDEST = 9, 60
MEASURED_ROWS = 200

_RANGE_ATTRIBUTES = {"table": "ref", "autoFilter": "ref", "conditionalFormatting": "sqref", "dataValidation": "sqref"}


def _blank_workbook() -> bytes:
    book = openpyxl.Workbook()
    book.properties.creator = None
    book.save(output := io.BytesIO())
    return output.getvalue()


def _cells(row: Any) -> dict[int, Any]:
    return {} if row is None else {area_of(cell.get("r")).left: cell for cell in row.iterfind("{*}c")}


def _has_formula(cell: Any) -> bool:
    return cell.find("{*}f") is not None


class _Grid:
    """A sheet's cells, and the place where its list goes on."""

    def __init__(self, root: Any) -> None:
        formulas.number_cells(root)
        self._root, self._data = root, root.find("{*}sheetData")
        self._rows = {int(row.get("r")): row for row in self._data.iterfind("{*}row")}
        self._formulas = {(place.left, place.top): text for _, place, text in formulas.formulas_in(root)}
        # A template has the formulas of its empty rows ready, and those rows are to be filled.
        self.last = next((number for number in reversed(self._rows) if self._is_entry(number)), 0)
        self.left = self._first_column()
        last_row = ((self._formulas.get((column, self.last), ""), column) for column in self._filled(self.last))
        self.ends_in_total = any(formulas.is_total(text, column, self.last) for text, column in last_row)

    def _filled(self, row: int) -> dict[int, Any]:
        return {column: cell for column, cell in _cells(self._rows.get(row)).items() if is_filled(cell)}

    def _is_entry(self, row: int) -> bool:
        return any(not self._row_formula(column, row) for column in self._filled(row))

    def _row_formula(self, column: int, row: int) -> str:
        text = self._formulas.get((column, row), "")
        return text if formulas.follows_its_row(text) and not formulas.is_total(text, column, row) else ""

    def _first_column(self) -> int:
        found = formulas.MAX_COLUMN + 1
        for number in self._rows:
            if (found := min([found, *self._filled(number)])) == 1:
                break
        return found if found <= formulas.MAX_COLUMN else 1

    def _pattern(self, rows: list[list[Cell]]) -> dict[int, Any]:
        """The cells that new ones take their look and type from: those of the last entry, never a header or total."""
        number = self.last - self.ends_in_total
        if all(map(is_text, self._filled(number).values())):
            is_first = not any(len(self._filled(above)) > 1 for above in range(max(number - 20, 1), number))
            if is_first or any(not isinstance(typed(it, None), str | None) for it in rows[0]):
                return {}
        return _cells(self._rows.get(number))

    def _refuse_merged(self, area: Area, rows: list[list[Cell]]) -> None:
        for merged in (area_of(it.get("ref")) for it in self._root.iterfind("{*}mergeCells/{*}mergeCell")):
            for number in range(max(merged.top, area.top), min(merged.bottom, area.bottom) + 1):
                for column, value in enumerate(rows[number - area.top], area.left):
                    is_covered = merged.left <= column <= merged.right and (column, number) != merged[:2]
                    if is_covered and value not in (None, ""):
                        raise YologateError(tr("The merged cells {cells} would hide a value.", cells=merged))

    def append(self, rows: list[list[Cell]], writer: CellWriter) -> Area:
        pattern = self._pattern(rows)
        entry = self.last - self.ends_in_total
        carried = {column: text for column in pattern if (text := self._row_formula(column, entry))}
        right = max([self.left - 1 + max(map(len, rows)), *pattern])
        area = Area(self.left, self.last + 1, right, self.last + len(rows))
        if area.bottom > formulas.MAX_ROW or area.right > formulas.MAX_COLUMN:
            raise YologateError(tr("A sheet holds at most 1,048,576 rows and 16,384 columns."))
        self._refuse_merged(area, rows)
        above = {column: cell for column, cell in pattern.items() if is_filled(cell)}
        styles = {
            column: it.get("style", 0)
            for it in self._root.iterfind("{*}cols/{*}col")
            for column in range(int(it.get("min")), min(int(it.get("max")), right) + 1)
        } | {column: cell.get("s", 0) for column, cell in pattern.items()}
        previous = self._rows.get(self.last)
        for number, values in enumerate(rows, area.top):
            if (row := self._rows.get(number)) is None:
                row = element(self._data, "row", r=number)
                self._data.insert(0, row) if previous is None else previous.addnext(row)
            cells, previous = _cells(row), row
            for column, value in itertools.zip_longest(range(area.left, right + 1), values):
                if (cell := cells.get(column)) is None:
                    cell = cells[column] = element(row, "c", r=f"{column_name(column)}{number}")
                elif _has_formula(cell):
                    if value not in (None, ""):
                        raise YologateError(tr("The cell {cell} has a formula. Give null for it.", cell=cell.get("r")))
                    continue
                writer.write(cell, typed(value, above.get(column)), int(cell.get("s", 0)) or int(styles.get(column, 0)))
                if value is None and column in carried:
                    add(cell, "f").text = formulas.moved(carried[column], 0, number - entry)
            row[:] = [cell for _, cell in sorted(cells.items()) if len(cell) or cell.get("s")]
            row.attrib.pop("spans", None)
        return area


def _grow(root: Any, last: int, area: Area) -> None:
    """Tables, filters and rules that reached to the last row take in the new ones, as they do when one types."""

    def grown(text: str) -> str:
        old = area_of(text)
        is_beside = old.right < area.left or area.right < old.left
        ends_at_last = old.top <= last <= old.bottom < area.bottom
        return str(old._replace(bottom=area.bottom)) if ends_at_last and not is_beside else text

    for tag, key in _RANGE_ATTRIBUTES.items():
        for found in root.iter("{*}" + tag):
            if found.get(key):
                found.set(key, " ".join(map(grown, found.get(key).split())))


def _fit_columns(root: Any, rows: list[list[Cell]]) -> None:
    """In a column that is too narrow, a date or a number shows as ###."""
    root.find("{*}sheetData").addprevious(columns := element(root, "cols"))
    for number, values in enumerate(itertools.zip_longest(*rows[:MEASURED_ROWS]), 1):
        widths = (sum(1 + (unicodedata.east_asian_width(it) in "WF") for it in cell_text(value)) for value in values)
        add(columns, "col", min=number, max=number, width=min(max(NARROWEST, max(widths) + 4), WIDEST), customWidth=1)


def _clear(package: WorkbookPackage, sheet: Sheet) -> None:
    if package.related(sheet.part, "table"):
        raise YologateError(
            tr("The sheet {name} holds a table. Add rows to it, or write another sheet.", name=sheet.name)
        )
    root = package.edit(sheet.part)
    root.find("{*}sheetData").clear()
    for gone in list(root.iterchildren("{*}mergeCells", "{*}hyperlinks", "{*}autoFilter", "{*}cols")):
        root.remove(gone)


def _choose(package: WorkbookPackage, name: str) -> Sheet | None:
    if not name:
        return min(package.sheets(), key=lambda sheet: sheet.is_hidden)
    return next((it for it in package.sheets() if it.name.strip().casefold() == name.strip().casefold()), None)


def _span_of(package: WorkbookPackage, sheet: Sheet) -> Span:
    """A workbook is read a sheet to a page."""
    names = [it.get("name") for it in package.read(package.main).iterfind("{*}sheets/{*}sheet")]
    page = names.index(sheet.name) + 1
    return Span((page, 1), (page + 1, 1)) if len(names) > 1 else WHOLE


def write_rows(job: WriteRows) -> JobResult:
    if not job.data and suffix(job.name) == ".xlsm":
        raise YologateError(tr("The name of this file must end in {endings}.", endings=".xlsx"))
    package = WorkbookPackage(open_archive(job.data or _blank_workbook(), job.name))
    if not job.data:
        package.name_first_sheet(job.sheet or "Sheet1")
    found = _choose(package, job.sheet)
    sheet = found or package.add_sheet(job.sheet)
    replaced = GLIMPSE
    if not job.append:
        _clear(package, sheet)
        replaced = _span_of(package, sheet) if found else GLIMPSE
    root = package.edit(sheet.part)
    grid = _Grid(root)
    if not grid.last and root.find("{*}cols") is None:
        _fit_columns(root, job.rows)
    area = grid.append(job.rows, CellWriter(package))
    if grid.last and not grid.ends_in_total:
        _grow(root, grid.last, area)
        for part in package.related(sheet.part, "table").values():
            if package.read(part).get("totalsRowCount", "0") == "0":
                _grow(package.edit(part), grid.last, area)
    if (size := root.find("{*}dimension")) is not None:
        old = area_of(size.get("ref")) if grid.last else area
        size.set("ref", str(Area(*map(min, old[:2], area[:2]), *map(max, old[2:], area[2:]))))
    package.drop_calculation_order()
    stale = formulas.drop_stale_results(package, sheet, area if job.append else formulas.EVERYTHING)
    quoted = not grid.last and any(isinstance(it, str) and NUMERAL.fullmatch(it) for row in job.rows[1:] for it in row)
    remarks = {
        f"{'Added' if job.append else 'Wrote'} {area} of the sheet {sheet.name} in {job.name}.": True,
        "The sheet is new.": not found,
        f"Row {grid.last} looks like a total. The new rows are below it, and may not be in it.": grid.ends_in_total,
        "Formulas that depend on them are calculated when a spreadsheet program next opens the file.": stale,
        "Numbers that were given in quotes are text.": quoted,
    }
    done = " ".join(remark for remark, holds in remarks.items() if holds)
    return JobResult(done, data=package.saved(), span=replaced)
