"""Sets cells by their addresses, and says what each was, so that a wrong address shows."""

import re
from collections.abc import Iterable

from yologate.features.documents.csv_files import set_fields
from yologate.features.documents.excel.cells import NUMERAL, Value, typed
from yologate.features.documents.excel.editing import SheetEditor
from yologate.features.documents.excel.formulas import EVERYTHING, Area, area_of
from yologate.features.documents.jobs import Cell, EditCells, JobResult
from yologate.features.documents.query.source import Source
from yologate.features.documents.query.table import TableRow, find_header
from yologate.features.documents.query.values import kind_of, number
from yologate.features.documents.tables import cell_text, shortened
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

MAX_CELLS = 10_000
MAX_TOLD = 20
MAX_SHOWN = 60

_ADDRESS = re.compile(r"(?:(?P<sheet>.+)!)?(?P<cell>\$?[A-Za-z]{1,3}\$?[1-9][0-9]{0,6})")


def _places(addresses: list[str], sheet: str) -> tuple[dict[str, Area], str]:
    """Also gives the sheet, which the addresses may name."""
    places: dict[str, Area] = {}
    for address in addresses:
        found = _ADDRESS.fullmatch(address.strip())
        named = (found["sheet"] or "").strip("'").replace("''", "'") if found else ""
        sheet = sheet or named
        place = area_of(found["cell"].upper()) if found else None
        if not place or not EVERYTHING.holds(place) or (named or sheet).casefold() != sheet.casefold():
            cause = tr("{address} is not the address of one cell of this sheet.", address=address)
            advice = "Give its column's letter and row's number, as in B2. read_document shows them."
            raise YologateError(f"{cause} {advice}")
        places[address] = place
    if not len(set(places.values())) == len(addresses) <= MAX_CELLS:
        raise YologateError(tr("Give each cell once, and at most {count} of them.", count=f"{MAX_CELLS:,}"))
    return places, sheet


class _Before:
    """The sheet as it was."""

    def __init__(self, rows: Iterable[TableRow]) -> None:
        filled = [row for row in rows if row.filled()]
        self._rows = {row.number: row for row in filled}
        self._header, _ = find_header(filled)

    def value(self, place: Area) -> object:
        return self._rows[place.top].cell(place.left - 1) if place.top in self._rows else ""

    def labels(self, place: Area) -> str:
        header, row = self._header, self._rows.get(place.top)
        above = cell_text(header.cell(place.left - 1)) if header and header.number < place.top else ""
        labels = [f'row "{shortened(row.filled()[0], MAX_SHOWN)}"' if row else "a new row"]
        return ", ".join(labels + [f'column "{shortened(above, MAX_SHOWN)}"'] * bool(above))

    def fitting(self, place: Area, value: Cell) -> Value:
        """Models quote numbers. Such a text stays text where the cell, or else the one above, has a number as text."""
        if not isinstance(value, str):
            return typed(value, None)
        like = self.value(place)
        if like == "" and not (self._header and self._header.number == place.top - 1):
            like = self.value(place._replace(top=place.top - 1))
        is_header = self._header and self._header.number == place.top
        if isinstance(like, str) and (like.isdecimal() or (like and is_header) or _is_figure_as_text(like)):
            return value
        if isinstance(like, int | float) and (amount := number(value.strip(), ".")) is not None:
            return amount / 100 if value.strip().endswith("%") else amount
        return float(value) if NUMERAL.fullmatch(value) and cell_text(float(value)) == value else typed(value, None)


def _is_figure_as_text(text: str) -> bool:
    return not text.startswith("[") and kind_of(text) != "text"


def _shown(value: object) -> str:
    return shortened(cell_text(value), MAX_SHOWN) or "(empty)"


def edit_cells(job: EditCells) -> JobResult:
    places, sheet = _places([*job.cells, *job.formulas], job.sheet)
    source = Source(job, sheet)
    before, sheet = _Before(source.rows(source.main)), source.sheets[source.main]
    old = {place: before.value(place) for place in places.values()}
    remarks = []
    if source.file:
        if job.formulas:
            cause = tr("A CSV file holds no formulas.")
            raise YologateError(f"{cause} Get the value with query_table, and give it in `cells`.")
        data = set_fields(job, {(places[it].top, places[it].left): value for it, value in job.cells.items()})
    else:
        editor = SheetEditor(job.data, job.name, sheet)
        old = {place: editor.formula_at(place) or value for place, value in old.items()}
        for address, value in job.cells.items():
            editor.set_value(places[address], before.fitting(places[address], value))
        for address, formula in job.formulas.items():
            editor.set_formula(places[address], formula)
        data, is_stale = editor.saved()
        if is_stale or job.formulas:
            remarks.append("Formulas are calculated when a spreadsheet program next opens the file.")
        if any(isinstance(it, str) and it.startswith("=") for it in job.cells.values()):
            remarks.append("What starts with = was written as text. If a formula was meant, give it in `formulas`.")
    new = job.cells | {address: "=" + it.strip().removeprefix("=") for address, it in job.formulas.items()}
    told = [
        f"{place.corner} ({before.labels(place)}): {_shown(old[place])} → {_shown(new[address])}"
        for address, place in list(places.items())[:MAX_TOLD]
    ]
    told += [f"[and {len(places) - MAX_TOLD} more]"] * (len(places) > MAX_TOLD)
    done = f"Edited the sheet {sheet} of {job.name}." if sheet else f"Edited {job.name}."
    return JobResult("\n".join([done, *told, *remarks]), data=data)
