"""The tables of a file, each loaded when it is first asked for."""

from pathlib import PurePath

import anydoc

from yologate.features.documents.archives import open_archive, refuse_if_locked
from yologate.features.documents.csv_files import decimal_mark_of, rows_of, separator_of
from yologate.features.documents.excel.reading import Workbook
from yologate.features.documents.jobs import BaseJob
from yologate.features.documents.query.statement import key
from yologate.features.documents.query.table import Table, TableRow, table_of
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools import file_types
from yologate.tools.text_file import decode


class Source:
    def __init__(self, job: BaseJob, sheet: str) -> None:
        self.name = job.name
        # The one for a workbook, the other for CSV.
        self.book = _workbook(job)
        self.file = None if self.book or file_types.is_document(job.data, job.name) else decode(job.data)
        if not job.data:
            raise YologateError(tr("{path} is empty.", path=job.name))
        if not self.book and (not self.file or self.file.text.lstrip().startswith(("<", "{", "[{", "[\n"))):
            raise YologateError(f"{tr('{path} is not a CSV file or a workbook.', path=job.name)} Use read_file.")
        self.separator = separator_of(self.file.text, job.name) if self.file else ","
        self.mark = "."
        if self.file and self.separator != ",":
            self.mark = decimal_mark_of(rows_of(self.file.text, self.separator, job.name), self.separator)
        self.sheets = self.book.names if self.book else [""]
        self.tables: dict[int, Table] = {}
        self.main = self._choose(sheet)

    def _choose(self, sheet: str) -> int:
        if not self.book:
            return 0
        if sheet:
            return self.book.index(sheet)
        visible_first = sorted(range(len(self.sheets)), key=self.book.is_hidden)
        return next((index for index in visible_first if self.table(index).columns), 0)

    def rows(self, index: int) -> list[TableRow]:
        if self.file:
            return [TableRow(*it) for it in enumerate(rows_of(self.file.text, self.separator, self.name), 1)]
        if not self.book or not self.book.has_cells(index):
            return []
        cells = self.book.cells(index)
        return [TableRow(number, [*[""] * (cells.columns.start - 1), *row]) for number, row in cells.rows]

    def table(self, index: int) -> Table:
        if index not in self.tables:
            self.tables[index] = table_of(self.rows(index), self.mark)
        return self.tables[index]

    def find(self, name: str) -> int | None:
        """The sheet that a query means by this name."""
        if name.lower() == "t":
            return self.main
        for same in (str.casefold, key):
            if same(name) in (names := list(map(same, self.sheets))):
                return names.index(same(name))
        path = PurePath(self.name)
        return self.main if key(name) in map(key, (self.name, path.name, path.stem)) else None


def _workbook(job: BaseJob) -> Workbook | None:
    if not job.data.startswith((file_types.ZIP, file_types.OLE)):
        return None
    refuse_if_locked(job.data, job.name)
    archive = open_archive(job.data, job.name) if job.data.startswith(file_types.ZIP) else None
    format = anydoc.format_from_bytes(job.data)
    return Workbook(job, archive if format == "xlsx" else None) if format in ("xlsx", "ods") else None
