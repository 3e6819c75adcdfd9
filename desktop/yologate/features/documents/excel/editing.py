"""Sets single cells of a sheet. All else in the workbook stays."""

import bisect
import re
from typing import Any

from yologate.features.documents.archives import open_archive
from yologate.features.documents.excel import formulas
from yologate.features.documents.excel.cells import CellWriter, Value
from yologate.features.documents.excel.formula_checks import checked
from yologate.features.documents.excel.formulas import Area, area_of
from yologate.features.documents.excel.package import Sheet, WorkbookPackage
from yologate.features.documents.office_package import add, element
from yologate.features.documents.tables import cell_text
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


def _child_at(parent: Any, tag: str, address: str) -> Any:
    """The row or cell, made in its place if it is missing."""
    children = parent.findall("{*}" + tag)
    at = bisect.bisect_left(children, area_of(address), key=lambda it: area_of(it.get("r")))
    if at < len(children) and children[at].get("r") == address:
        return children[at]
    parent.insert(at, child := element(parent, tag, r=address))
    parent.attrib.pop("spans", None)
    return child


class SheetEditor:
    def __init__(self, data: bytes, name: str, sheet: str) -> None:
        self._package = package = WorkbookPackage(open_archive(data, name))
        found = next((it for it in package.sheets() if it.name == sheet), None)
        if not found:
            raise YologateError(tr("The sheet {name} holds a chart, and cannot take rows.", name=sheet))
        self._sheet: Sheet = found
        formulas.number_cells(root := package.edit(found.part))
        self._root, self._writer = root, CellWriter(package)
        self._formulas = {place: (cell, text) for cell, place, text in formulas.formulas_in(root)}
        self._changed: list[Area] = []

    def formula_at(self, place: Area) -> str:
        return f"={self._formulas[place][1]}" if place in self._formulas else ""

    def set_value(self, place: Area, value: Value) -> None:
        self._rename_column(place, value)
        self._write(place, value)

    def set_formula(self, place: Area, formula: str) -> None:
        package = self._package
        names = [it.get("name") for it in package.read(package.main).iterfind("{*}definedNames/{*}definedName")]
        names += (
            package.read(part).get("displayName")
            for sheet in package.sheets()
            for part in package.related(sheet.part, "table").values()
        )
        sheets = {it.name.casefold() for it in package.sheets()}
        text = checked(formula, self._sheet.name, place, sheets, {name.casefold() for name in names})
        self._rename_column(place, None)
        self._refuse_hidden(place)
        add(self._write(place, None), "f").text = text
        formulas.calculate_on_opening(package.edit(package.main))

    def _refuse_hidden(self, place: Area) -> None:
        for merged in (area_of(it.get("ref")) for it in self._root.iterfind("{*}mergeCells/{*}mergeCell")):
            if merged.holds(place) and merged[:2] != place[:2]:
                cause = tr("The merged cells {cells} would hide a value.", cells=merged)
                raise YologateError(f"{cause} Set {merged.corner}.")

    def _write(self, place: Area, value: Value) -> Any:
        if value not in (None, ""):
            self._refuse_hidden(place)
        for formula in self._root.iterfind("{*}sheetData/{*}row/{*}c/{*}f[@ref]"):
            area = area_of(formula.get("ref"))
            if formula.get("t") != "shared" and area != place and area.holds(place):
                raise YologateError(tr("The cells {cells} hold one formula together, and cannot be set.", cells=area))
        row = _child_at(self._root.find("{*}sheetData"), "row", str(place.top))
        cell = _child_at(row, "c", place.corner)
        if (formula := cell.find("{*}f")) is not None:
            self._unshare(formula)
            self._package.drop_calculation_order()
        # They tie it to an array that spills, or to a picture in the cell.
        for mark in ("cm", "vm"):
            cell.attrib.pop(mark, None)
        self._writer.write(cell, value, int(cell.get("s") or (0 if len(cell) else self._default_style(row, place))))
        self._changed.append(place)
        return cell

    def _default_style(self, row: Any, place: Area) -> str:
        if row.get("customFormat") in ("1", "true"):
            return str(row.get("s", "0"))
        for column in self._root.iterfind("{*}cols/{*}col"):
            if int(column.get("min")) <= place.left <= int(column.get("max")):
                return str(column.get("style", "0"))
        return "0"

    def _unshare(self, formula: Any) -> None:
        """The first cell of those that share a formula has the text for all."""
        if formula.get("t") == "shared" and formula.text:
            group = formula.get("si")
            for cell, text in self._formulas.values():
                if (other := cell.find("{*}f")) is not None and other.get("si") == group:
                    other.attrib.clear()
                    other.text = text

    def _rename_column(self, place: Area, value: Value) -> None:
        """Excel takes a table for damaged if its header cells and its own list of columns differ."""
        package = self._package
        for part in package.related(self._sheet.part, "table").values():
            table = package.read(part)
            area = area_of(table.get("ref"))
            if area.holds(place) and place.top == area.top and table.get("headerRowCount") != "0":
                columns = table.findall("{*}tableColumns/{*}tableColumn")
                column = columns.pop(place.left - area.left)
                if value == column.get("name"):
                    return
                is_named = re.escape(table.get("displayName").encode()) + rb"\["
                if (
                    not isinstance(value, str)
                    or not value.isprintable()
                    or cell_text(value).casefold() in ("", *(it.get("name").casefold() for it in columns))
                    or any(package.holds(it, is_named) for it in (package.main, *(s.part for s in package.sheets())))
                ):
                    raise YologateError(
                        tr(
                            "{cell} is a table's header. It takes only a new text, and only if no formula names it.",
                            cell=place.corner,
                        )
                    )
                package.edit(part)
                column.set("name", value)

    def saved(self) -> tuple[bytes, bool]:
        """The file, and whether it has formulas that are now to be calculated."""
        if (size := self._root.find("{*}dimension")) is not None:
            left, top, right, bottom = zip(area_of(size.get("ref")), *self._changed, strict=True)
            if (area := Area(min(left), min(top), max(right), max(bottom))) != area_of(size.get("ref")):
                size.set("ref", str(area))
        is_stale = formulas.drop_stale_results(self._package, self._sheet, *self._changed)
        return self._package.saved(), is_stale
