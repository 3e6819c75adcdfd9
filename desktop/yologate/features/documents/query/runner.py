"""Runs a query, and words its result or its failure for the model."""

import contextlib
import math
import re
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from yologate.features.documents.jobs import JobResult, QueryJob
from yologate.features.documents.paging import MARGIN, table_row
from yologate.features.documents.query import database
from yologate.features.documents.query.source import Source
from yologate.features.documents.query.statement import Statement, as_asked
from yologate.features.documents.query.table import Table
from yologate.features.documents.query.values import Value
from yologate.features.documents.tables import DIGITS, cell_text, shortened
from yologate.protocol.errors import YologateError
from yologate.text.formatting import one_line
from yologate.text.translation import tr

MAX_ROWS = 1_000_000
MAX_SHOWN_ROWS = 200
SAMPLE_ROWS = 3
SAVED_ROWS_SHOWN = 5
MAX_CELL, MAX_SAMPLE_CELL, MAX_LIST = 2000, 40, 1500
FEWEST_PLACES, MOST_PLACES = 6, 10


def _line(cells: Iterable[object], most: int) -> str:
    return table_row(shortened(cell_text(cell), most) for cell in cells)


def _describe(name: str, table: Table) -> str:
    columns = one_line(", ".join(f'"{it.name}" ({it.kind})' for it in table.columns), MAX_LIST)
    rows = zip(*(it.values[:SAMPLE_ROWS] for it in table.columns), strict=True)
    sample = (shortened(_line(row, MAX_SAMPLE_CELL), MAX_LIST) for row in rows)
    return "\n".join([f"Table {name} has {len(table.row_numbers):,} rows. Columns: {columns}. First rows:", *sample])


class _Run:
    def __init__(self, job: QueryJob) -> None:
        self.source = Source(job, job.sheet)
        self.statement = Statement(job.sql, (job.name, PurePath(job.name).name, PurePath(job.name).stem))
        # The sheets that are in the database, by the names that the query has for them.
        self._used: dict[str, int] = {}

    def _tables(self) -> list[Table]:
        return [self.source.table(index) for index in dict.fromkeys(self._used.values())]

    def overview(self) -> str:
        names = {index: f'"{name}"' for name, index in self._used.items()} | {self.source.main: "t"}
        parts = [_describe(name, self.source.table(index)) for index, name in names.items()]
        return "\n".join([*parts, *self._other_sheets()])

    def _other_sheets(self) -> list[str]:
        sheets, used = self.source.sheets, {self.source.main, *self._used.values()}
        others = one_line(", ".join(f'"{name}"' for index, name in enumerate(sheets) if index not in used), MAX_LIST)
        return [f'[t is the sheet "{sheets[self.source.main]}". Other tables: {others}]'] if others else []

    def remarks(self) -> list[str]:
        tables = self._tables()
        found = [remark for table in tables for remark in table.remarks]
        found += (it for t in tables for each in t.columns if self.statement.mentions(each.name) for it in each.remarks)
        return [f"[{one_line(' '.join(found), MAX_LIST)}]"] * bool(found) + self._other_sheets() * ("t" in self._used)

    def _holds(self, text: str) -> bool:
        columns = (column for table in self._tables() for column in table.columns)
        return any(isinstance(it, str) and it.casefold() == text.casefold() for each in columns for it in each.values)

    def _failure(self, cause: str) -> YologateError:
        advice = "Put a column's name in \"double quotes\", and text in 'single quotes'."
        if cause == "interrupted":
            advice = f"It took more than {database.MAX_SECONDS} seconds. Make it simpler."
        elif re.search("authoriz|one statement|may not be modified", cause):
            advice = "Give one SELECT. To save its result, give save_as. To change cells, use edit_sheet."
        elif cause.startswith("no such table"):
            advice = "Write FROM t."
        return YologateError(f"{tr('The query failed: {cause}', cause=cause)}\n{advice}\n{self.overview()}")

    def select(self) -> tuple[list[str], list[tuple[Any, ...]]]:
        """SQLite's errors say which tables have to be loaded, and which names are no columns."""
        with contextlib.closing(database.QueryDatabase()) as tables:
            while True:
                columns = {it.name for table in self._tables() for it in table.columns}
                try:
                    return tables.select(self.statement.text(columns), MAX_ROWS + 1)
                except (sqlite3.Error, ValueError) as error:
                    kind, _, name = str(error).partition(": ")
                    index = self.source.find(name) if kind == "no such table" and name not in self._used else None
                    if index is not None:
                        if not (table := self.source.table(index)).columns:
                            sheet = self.source.sheets[index] or name
                            raise YologateError(tr("{path} is empty.", path=sheet)) from None
                        tables.add(name, table)
                        self._used[name] = index
                    elif kind != "no such column" or not self.statement.resolve(name, columns, self._holds):
                        raise self._failure(str(error)) from error

    def rounded(self, rows: Sequence[Sequence[Any]]) -> list[list[Value]]:
        """The noise in a difference is as large as that of the numbers it came from."""
        columns = (it.values for table in self._tables() for it in table.columns if it.kind == "number")
        known = {abs(it) for values in columns for it in values if isinstance(it, float) and it}
        places = min(max(DIGITS - 2 - int(math.log10(max(known, default=1))), FEWEST_PLACES), MOST_PLACES)
        places += max(0, -int(math.log10(min(known, default=1))) - 2)

        def value(it: Value | bytes) -> Value:
            if isinstance(it, float) and abs(it) not in known:
                return float(f"{round(it, places):.{DIGITS}g}") if math.isfinite(it) else str(it)
            return it.hex() if isinstance(it, bytes) else it

        return [list(map(value, row)) for row in rows]


def _shown(header: list[str], rows: list[list[Value]], room: int) -> list[str]:
    lines = [shortened(_line(header, MAX_CELL), room)]
    room -= len(lines[0])
    for row in rows:
        line = _line(row, MAX_CELL)
        if len(line) >= room and len(lines) > 1:
            break
        lines.append(shortened(line, max(room, MARGIN)))
        room -= len(line) + 1
    return lines


def answer_query(job: QueryJob) -> JobResult:
    run = _Run(job)
    header, rows = run.select()
    if len(rows) > MAX_ROWS:
        raise YologateError(tr("The query failed: {cause}", cause=f"it gives more than {MAX_ROWS:,} rows"))
    header, remarks = list(map(as_asked, header)), run.remarks()
    if not rows or (len(rows) == 1 and not any(rows[0])):
        remarks += ["[No row matches.]"] * (not rows) + [run.overview()]
    room = job.room - MARGIN - sum(map(len, remarks))
    lines = _shown(header, run.rounded(rows[: SAVED_ROWS_SHOWN if job.target else MAX_SHOWN_ROWS]), max(room, MARGIN))
    is_partial = len(lines) - 1 < len(rows)
    remarks = list(dict.fromkeys("\n".join(remarks).splitlines()))
    if job.target:
        from yologate.features.documents.query.saving import save

        renamed = run.statement.renamed()
        saved = save(job, run.source, header, [renamed.get(it, it) for it in header], run.rounded(rows))
        return replace(saved, text="\n".join([saved.text, *lines, *["…"] * is_partial, *remarks]))
    if is_partial:
        lines.append(f"[{len(lines) - 1} of {len(rows):,} rows. Narrow the query, or give save_as to save them all.]")
    elif len(rows) > 1:
        lines.append(f"[{len(rows)} rows]")
    return JobResult("\n".join([*lines, *remarks]), is_partial=is_partial)
