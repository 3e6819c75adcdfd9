"""What a formula refers to, so that no result is left standing that a change has made wrong."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from yologate.features.documents.excel.package import Sheet, WorkbookPackage
from yologate.features.documents.office_package import element
from yologate.features.documents.tables import column_name

MAX_ROW, MAX_COLUMN = 1_048_576, 16_384
# Past this many steps of formulas that depend on later ones, all results are dropped.
MAX_PASSES = 20
HAS_FORMULA = rb"[<:]f[ >/]"
AREA = r"\$?[A-Z]{1,3}\$?\d+(?::\$?[A-Z]{1,3}\$?\d+)?|\$?[A-Z]{1,3}:\$?[A-Z]{1,3}|\$?\d+:\$?\d+"

_CORNER = re.compile(r"(?=[$\w])(?:(\$?)([A-Z]{1,3}))?(?:(\$?)(\d+))?")
_TOKEN = re.compile(
    rf"""
    "(?:[^"]|"")*"
    | (?:(?P<sheet>'(?:[^']|'')+'|[\w.]+(?::[\w.]+)?)!)?
      (?:
        (?P<area>{AREA})(?![\w(\[])
        | (?P<name>[\w.]+)(?P<after>\(|\[(?:[^\[\]]|\[[^\[\]]*\])*\])?
      )
    """,
    re.VERBOSE,
)


class Area(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def __str__(self) -> str:
        return f"{self.corner}:{column_name(self.right)}{self.bottom}"

    @property
    def corner(self) -> str:
        return f"{column_name(self.left)}{self.top}"

    def holds(self, cell: "Area") -> bool:
        return self.left <= cell.left <= self.right and self.top <= cell.top <= self.bottom


EVERYTHING = Area(1, 1, MAX_COLUMN, MAX_ROW)


@functools.cache
def _column_number(name: str) -> int:
    return functools.reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, name, 0)


def area_of(text: str) -> Area:
    corners = _CORNER.findall(text)
    (_, left, _, top), (_, right, _, bottom) = corners[0], corners[-1]
    return Area(_column_number(left) or 1, int(top or 1), _column_number(right) or MAX_COLUMN, int(bottom or MAX_ROW))


def moved(formula: str, right: int, down: int) -> str:
    """As it reads when copied that far."""

    def corner(found: re.Match[str]) -> str:
        fixes_column, column, fixes_row, row = found.groups("")
        column = column if fixes_column or not column else column_name(max(_column_number(column) + right, 1))
        return f"{fixes_column}{column}{fixes_row}{row if fixes_row or not row else max(int(row) + down, 1)}"

    def token(found: re.Match[str]) -> str:
        return found[0].removesuffix(found["area"]) + _CORNER.sub(corner, found["area"]) if found["area"] else found[0]

    return _TOKEN.sub(token, formula)


def is_total(formula: str, column: int, row: int) -> bool:
    """Whether it works on the cells above it, and on nothing in its own row."""
    texts = [it["area"] for it in _TOKEN.finditer(formula) if it["area"] and not it["sheet"]]
    if "#This Row" in formula or any(area_of(text).bottom == row for text in texts):
        return False
    above = [text for text in texts if area_of(text).left <= column <= area_of(text).right]
    return "[" in formula or len(above) > 1 or any(":" in text for text in above)


def follows_its_row(formula: str) -> bool:
    """As a price times a count does, and a sum that was typed in, such as =12+30, does not."""
    return "#This Row" in formula or "ROW()" in formula or moved(formula, 0, 1) != formula


def number_cells(sheet: Any) -> None:
    """Some programs leave out the place of a row or cell that follows the one before it."""
    if sheet.xpath("boolean(*[local-name()='sheetData']/*[not(@r) or *[not(@r)]])"):
        number = 0
        for row in sheet.iterfind("{*}sheetData/{*}row"):
            number, column = int(row.get("r", number + 1)), 0
            row.set("r", str(number))
            for cell in row.iterfind("{*}c"):
                column = area_of(cell.get("r")).left if cell.get("r") else column + 1
                cell.set("r", f"{column_name(column)}{number}")


def formulas_in(sheet: Any) -> Iterator[tuple[Any, Area, str]]:
    """Each cell that has one, with its place. A formula that is shared is spelt out for each."""
    shared: dict[str, tuple[Area, str]] = {}
    for formula in sheet.find("{*}sheetData").iter("{*}f"):
        cell = formula.getparent()
        place, text = area_of(cell.get("r")), formula.text or ""
        if formula.get("t") == "shared":
            origin, text = shared.setdefault(formula.get("si"), (place, text))
            text = moved(text, place.left - origin.left, place.top - origin.top)
        yield cell, place, text


def _sources(formula: str, sheet: str, row: int, names: dict[str, str]) -> Iterator[tuple[str, Area] | None]:
    """None for what may be anywhere."""
    for token in _TOKEN.finditer(formula):
        name, after = (token["name"] or "").casefold(), token["after"] or ""
        if token["area"]:
            other = (token["sheet"] or "").strip("'").replace("''", "'").casefold()
            yield None if ":" in other else (other or sheet, area_of(token["area"]))
        elif "#This Row" in after:
            yield sheet, Area(1, row, MAX_COLUMN, row)
        elif after.startswith("[") or name in ("indirect", "offset"):
            yield None
        elif name in names and not after:
            yield from _sources(names[name], sheet, row, {}) if names[name].count("!") == 1 else [None]


class _Changes:
    """For each column of each sheet, the first and last row that changed."""

    def __init__(self) -> None:
        self._rows: defaultdict[str, dict[int, tuple[int, int]]] = defaultdict(dict)

    def add(self, sheet: str, area: Area) -> None:
        for column in range(area.left, area.right + 1):
            top, bottom = self._rows[sheet].get(column, (area.top, area.bottom))
            self._rows[sheet][column] = min(top, area.top), max(bottom, area.bottom)

    def meet(self, sheet: str, area: Area) -> bool:
        return any(
            area.left <= column <= area.right and area.top <= bottom and top <= area.bottom
            for column, (top, bottom) in self._rows[sheet].items()
        )


def _drop_results(sheet: Any, cell: Any, place: Area) -> Area:
    """Gives the cells that the formula fills, which are several for an array."""
    formula, cells = cell.find("{*}f"), [cell]
    if formula.get("t") == "array" and (area := area_of(formula.get("ref", cell.get("r")))) != place:
        place, cells = area, [it for it in sheet.iterfind("{*}sheetData/*/{*}c") if area.holds(area_of(it.get("r")))]
    for each in cells:
        each.attrib.pop("t", None)
        each[:] = [it for it in each if not it.tag.endswith("}v")]
    return place


def drop_stale_results(package: WorkbookPackage, changed: Sheet, *areas: Area) -> bool:
    """Says whether there were any. LibreOffice and others trust a stored result, and calculate only where none is."""
    book = package.read(package.main)
    names: defaultdict[str, str] = defaultdict(str)
    for defined in book.iterfind("{*}definedNames/{*}definedName"):
        names[defined.get("name").casefold()] += f"{defined.text},"
    waiting = []
    for sheet in package.sheets():
        if package.is_changed(sheet.part) or package.holds(sheet.part, HAS_FORMULA):
            number_cells(root := package.read(sheet.part))
            for cell, place, text in formulas_in(root):
                waiting.append((sheet, cell, place, list(_sources(text, sheet.name.casefold(), place.top, names))))
    changes, count = _Changes(), len(waiting)
    for area in areas:
        changes.add(changed.name.casefold(), area)
    for passes in range(MAX_PASSES + 1):
        fresh = []
        for formula in waiting:
            sheet, cell, place, sources = formula
            if passes < MAX_PASSES and not any(it is None or changes.meet(*it) for it in sources):
                fresh.append(formula)
                continue
            changes.add(sheet.name.casefold(), _drop_results(package.edit(sheet.part), cell, place))
        if len(fresh) == len(waiting):
            break
        waiting = fresh
    if count > len(waiting):
        calculate_on_opening(package.edit(package.main))
    return count > len(waiting)


def calculate_on_opening(book: Any) -> None:
    if book.find("{*}calcPr") is None:
        before = list(book.iterchildren("{*}sheets", "{*}functionGroups", "{*}externalReferences", "{*}definedNames"))
        before[-1].addnext(element(book, "calcPr"))
    book.find("{*}calcPr").set("fullCalcOnLoad", "1")
