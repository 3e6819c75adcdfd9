"""The group of tools for documents."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta
from msgspec.structs import replace

from yologate.features.documents.jobs import Cell, EditCells, Job, QueryJob, ReadJob, WriteRows, WriteWord
from yologate.features.documents.service import read_job
from yologate.features.documents.worker_process import run_job
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.document_formats import MAX_DOCUMENT_BYTES, DocumentText
from yologate.tools.file_types import suffix
from yologate.tools.path_suggestions import require
from yologate.tools.read_file import read_as_document, readable
from yologate.tools.shown_ranges import GLIMPSE, Written
from yologate.tools.text_file import read_bytes
from yologate.tools.tool import Action, FileChanges, Tool, ToolContext, ToolOutcome, stoppable
from yologate.tools.write_file import from_content, put, writable


class ReadDocument(Tool, frozen=True):
    """As read_file, and also: one `sheet` by name, a PDF's page as a `picture`, HTML as text, CSV as a table."""

    name: ClassVar = "read_document"
    reads_only: ClassVar = True
    path: str
    page: Annotated[int, Meta(ge=1)] = 1
    first_line: Annotated[int, Meta(ge=1)] = 1
    sheet: str = ""
    picture: bool = False

    def does_the_work_of(self) -> tuple[str, ...]:
        return ("read_file",)

    def propose(self, context: ToolContext) -> Action:
        path = context.resolve(self.path)

        def read(data: bytes, stopped: threading.Event) -> DocumentText:
            job = ReadJob(self.path, data, context.room, self.page, self.first_line, 0, self.sheet, self.picture)
            return read_job(job, stopped)

        return Action(lambda: read_as_document(context, path, self.path, read), context.reading(path))


def _require_ending(name: str, *endings: str) -> None:
    if suffix(name) not in endings:
        raise YologateError(tr("The name of this file must end in {endings}.", endings=", ".join(endings)))


def _content(context: ToolContext, path: Path, name: str) -> bytes:
    """Empty for a file that is yet to be made."""
    return read_bytes(context.view, path, name, MAX_DOCUMENT_BYTES) if context.view.exists(path) else b""


def _staged(context: ToolContext, path: Path, job: Job, keeps_positions: bool = True) -> FileChanges:
    answer = run_job(job, context.stopped)
    written = Written(path, None if answer.span == GLIMPSE else answer.span, keeps_positions)
    return put(context, path, answer.data, answer.text, written)


def _write(context: ToolContext, name: str, job: Callable[[bytes], Job]) -> FileChanges:
    path = writable(context, name)
    return from_content(context, path, lambda: _staged(context, path, job(_content(context, path, name))))


class QueryTable(Tool, frozen=True):
    """Sum, count, filter or sort a CSV or Excel table with one SQLite SELECT. The table is `t`, and its headers are
    the columns. `save_as` writes the result to a .csv, .xlsx or .json file."""

    name: ClassVar = "query_table"
    path: str
    sql: str
    sheet: str = ""
    save_as: str = ""

    def summary(self) -> str:
        return f"{self.path}{f' → {self.save_as}' * bool(self.save_as)}: {self.sql}"

    def does_the_work_of(self) -> tuple[str, ...]:
        return ("read_file", "write_sheet") if self.save_as else ("read_file",)

    def propose(self, context: ToolContext) -> Action | FileChanges:
        path, effects = readable(context, self.path)
        if not self.save_as:
            return Action(lambda: self._answer(context, path), effects)
        _require_ending(self.save_as, ".csv", ".tsv", ".xlsx", ".json")
        target = writable(context, self.save_as)
        return from_content(context, path, lambda: self._save(context, path, target), target)

    def _job(self, context: ToolContext, path: Path) -> QueryJob:
        require(context, path, self.path)
        return QueryJob(self.path, _content(context, path, self.path), self.sql, self.sheet, context.room)

    async def _answer(self, context: ToolContext, path: Path) -> ToolOutcome:
        # A query can put an address together, so none in its result counts as given.
        return (await stoppable(lambda stopped: read_job(self._job(context, path), stopped))).outcome

    def _save(self, context: ToolContext, path: Path, target: Path) -> FileChanges:
        old = _content(context, target, self.save_as)
        job = replace(self._job(context, path), target=self.save_as, target_data=old, is_own_target=target == path)
        return _staged(context, target, job, keeps_positions=False)


class EditSheet(Tool, frozen=True):
    """Set cells of an Excel or CSV file, and keep all else. cells: {"B2": 700}. formulas: {"B9": "=SUM(B2:B8)"}."""

    name: ClassVar = "edit_sheet"
    path: str
    sheet: str = ""
    cells: dict[str, Cell] = {}  # noqa: RUF012 (msgspec copies it)
    formulas: dict[str, str] = {}  # noqa: RUF012

    def summary(self) -> str:
        return f"{self.path}: {', '.join(filter(None, [self.sheet, *self.cells, *self.formulas]))}"

    def does_the_work_of(self) -> tuple[str, ...]:
        return "edit_file", "write_sheet"

    def propose(self, context: ToolContext) -> FileChanges:
        if not self.cells and not self.formulas:
            raise YologateError(tr("There are no cells to write.") + ' Give cells such as {"B2": 700}.')
        _require_ending(self.path, ".xlsx", ".xlsm", ".csv", ".tsv")
        path = context.resolve(self.path)
        return from_content(context, path, lambda: self._changes(context, path))

    def _changes(self, context: ToolContext, path: Path) -> FileChanges:
        require(context, path, self.path, "write_sheet makes a new file.")
        job = EditCells(self.path, _content(context, path, self.path), self.sheet, self.cells, self.formulas)
        return _staged(context, path, job)


class WriteSheet(Tool, frozen=True):
    """Write rows to an .xlsx, .csv or .tsv file, in place of what that sheet held; other sheets stay.
    Give numbers unquoted, dates as YYYY-MM-DD. Text never becomes a formula."""

    name: ClassVar = "write_sheet"
    appends: ClassVar = False
    path: str
    rows: list[list[Cell]]
    sheet: str = ""

    def summary(self) -> str:
        return f"{self.path}: {self.sheet}" if self.sheet else self.path

    def propose(self, context: ToolContext) -> FileChanges:
        if not any(self.rows):
            raise YologateError(tr("There are no cells to write."))
        _require_ending(self.path, ".xlsx", ".xlsm", ".csv", ".tsv")
        return _write(context, self.path, lambda old: WriteRows(self.path, old, self.rows, self.sheet, self.appends))


class AddRows(WriteSheet, frozen=True):
    """As write_sheet, but adds the rows below the last one and keeps everything. Makes a missing file or sheet.
    A null continues the formula above it."""

    name: ClassVar = "add_rows"
    appends: ClassVar = True


class WriteDocument(Tool, frozen=True):
    """Write a whole Word file (.docx) from Markdown: headings, lists, tables, bold and italics."""

    name: ClassVar = "write_document"
    path: str
    markdown: str

    def propose(self, context: ToolContext) -> FileChanges:
        _require_ending(self.path, ".docx")
        return _write(context, self.path, lambda _: WriteWord(self.path, b"", self.markdown))


GROUP = ToolGroup(
    "documents",
    "query, edit or write Excel and CSV, write Word, read HTML, see a PDF page",
    (ReadDocument, QueryTable, EditSheet, WriteSheet, AddRows, WriteDocument),
    for_small_models=(QueryTable,),
)
