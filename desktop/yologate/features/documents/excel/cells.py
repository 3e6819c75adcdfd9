"""Writes a value into a cell, with a format that suits it."""

import contextlib
import copy
import datetime
import re
from typing import Any

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

from yologate.features.documents.excel.package import WorkbookPackage
from yologate.features.documents.jobs import Cell
from yologate.features.documents.office_package import add, element
from yologate.features.documents.tables import DIGITS
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

MAX_CELL_TEXT = 32_767
FIRST_OWN_FORMAT = 164
# Formats that are built in under these numbers only in Korean, Chinese and Japanese versions of Excel.
EAST_ASIAN_DATES = {*range(27, 37), *range(50, 59)}
NUMERAL = re.compile(rf"-?(?:0|[1-9][0-9]{{0,{DIGITS - 1}}})(?:\.[0-9]+)?")

_ISO_DATE = re.compile(r"(?:19|[2-9]\d)\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?")
# What XML cannot hold, and what would be read back as an escape.
_TO_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Value = Cell | datetime.date


def is_text(cell: Any) -> bool:
    return cell.get("t") in ("s", "str", "inlineStr")


def is_filled(cell: Any) -> bool:
    return any(child.text or len(child) or child.tag.endswith("}f") for child in cell)


def typed(value: Cell, above: Any) -> Value:
    """`above` is the filled cell over it in the same list, if there is one. A column keeps its type."""
    if isinstance(value, int) and abs(value) >= 10**DIGITS:
        # A spreadsheet would round it, and it is an identifier more likely than an amount.
        return str(value)
    if isinstance(value, str) and not (above is not None and is_text(above)):
        if _ISO_DATE.fullmatch(value):
            with contextlib.suppress(ValueError):
                return (datetime.datetime if ":" in value else datetime.date).fromisoformat(value)
        if above is not None and NUMERAL.fullmatch(value):
            return float(value)
    return value


class CellWriter:
    def __init__(self, package: WorkbookPackage) -> None:
        self._package = package
        self._part = next(iter(package.related(package.main, "styles").values()), "")
        settings = package.read(package.main).find("{*}workbookPr")
        self._epoch = MAC_EPOCH if settings is not None and settings.get("date1904") in ("1", "true") else WINDOWS_EPOCH
        self._styles: dict[tuple[int, type, bool], int] = {}

    def write(self, cell: Any, value: Value, style: int) -> None:
        cell[:] = []
        cell.attrib.pop("t", None)
        match value:
            case None | "":
                pass
            case str():
                if len(value) > MAX_CELL_TEXT:
                    raise YologateError(tr("A cell holds at most {count} characters.", count=f"{MAX_CELL_TEXT:,}"))
                cell.set("t", "inlineStr")
                text = add(add(cell, "is"), "t")
                text.text = _TO_ESCAPE.sub(lambda it: f"_x{ord(it[0]):04X}_", value.replace("\r\n", "\n"))
                if value != value.strip():
                    text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
            case bool():
                cell.set("t", "b")
                add(cell, "v").text = str(int(value))
            case _:
                if isinstance(number := value, datetime.date):
                    number = to_excel(value, self._epoch)  # type: ignore[no-untyped-call]
                add(cell, "v").text = repr(number).removesuffix(".0")
        key = style, type(value), isinstance(value, str) and value.startswith(("=", "+", "-", "@"))
        if key not in self._styles:
            self._styles[key] = self._fitting(*key)
        if self._styles[key] or "s" in cell.attrib:
            cell.set("s", str(self._styles[key]))

    def _fitting(self, style: int, kind: type, looks_like_formula: bool) -> int:
        """`style`, or a copy of it that does not show a date as a number or a number as a date."""
        if not self._part:
            if issubclass(kind, datetime.date):
                raise YologateError(tr("The workbook has no styles, so it cannot hold a date."))
            return style
        styles = self._package.read(self._part)
        looks = styles.find("{*}cellXfs")
        formats = BUILTIN_FORMATS | {int(it.get("numFmtId")): it.get("formatCode") for it in styles.iter("{*}numFmt")}
        number = int(looks[style].get("numFmtId", 0))
        shows_date = number in EAST_ASIAN_DATES or is_date_format(formats.get(number, ""))
        changes = {}
        if issubclass(kind, datetime.date) and not shows_date:
            code = "yyyy-mm-dd hh:mm:ss" if kind is datetime.datetime else "yyyy-mm-dd"
            changes = {"numFmtId": str(self._format(code, formats)), "applyNumberFormat": "1"}
        elif kind in (int, float) and (shows_date or formats.get(number) == "@"):
            changes = {"numFmtId": "0"}
        elif looks_like_formula:
            # It then stays text even when the user edits the cell.
            changes = {"quotePrefix": "1"}
        if changes.items() <= dict(looks[style].attrib).items():
            return style
        self._package.edit(self._part)
        looks.append(look := copy.deepcopy(looks[style]))
        look.attrib.update(changes)
        looks.set("count", str(len(looks)))
        return len(looks) - 1

    def _format(self, code: str, formats: dict[int, str]) -> int:
        styles = self._package.edit(self._part)
        if styles.find("{*}numFmts") is None:
            styles.insert(0, element(styles, "numFmts"))
        listed, number = styles.find("{*}numFmts"), max(FIRST_OWN_FORMAT, max(formats) + 1)
        add(listed, "numFmt", numFmtId=number, formatCode=code)
        listed.set("count", str(len(listed)))
        return number
