"""The group of tools for documents."""

import threading
from collections.abc import Callable
from typing import Annotated, ClassVar

from msgspec import Meta

from yologate.features.documents.errors import require_ending
from yologate.features.documents.jobs import Cell, Job, ReadJob, WriteRows, WriteWord
from yologate.features.documents.service import read_job
from yologate.features.documents.table_tools import EditSheet, QueryTable
from yologate.features.documents.worker_process import run_job
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.document_formats import MAX_DOCUMENT_BYTES, DocumentText
from yologate.tools.read_file import read_as_document
from yologate.tools.shown_ranges import GLIMPSE, Written
from yologate.tools.text_file import read_bytes
from yologate.tools.tool import Action, FileChanges, Tool, ToolContext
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

    def summary(self) -> str:
        return self.path

    def does_the_work_of(self) -> tuple[str, ...]:
        return ("read_file",)

    def propose(self, context: ToolContext) -> Action:
        path = context.resolve(self.path)

        def read(data: bytes, stopped: threading.Event) -> DocumentText:
            job = ReadJob(self.path, data, context.room, self.page, self.first_line, 0, self.sheet, self.picture)
            return read_job(job, stopped)

        return Action(lambda: read_as_document(context, path, self.path, read), context.reading(path))


def _write(context: ToolContext, name: str, suffixes: tuple[str, ...], job: Callable[[bytes], Job]) -> FileChanges:
    require_ending(name, *suffixes)
    path = writable(context, name)

    def work() -> FileChanges:
        old = read_bytes(context.view, path, name, MAX_DOCUMENT_BYTES) if context.view.exists(path) else b""
        answer = run_job(job(old), context.stopped)
        return put(
            context, path, answer.data, answer.text, Written(path, None if answer.span == GLIMPSE else answer.span)
        )

    return from_content(context, path, work)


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
        suffixes = ".xlsx", ".xlsm", ".csv", ".tsv"
        return _write(
            context, self.path, suffixes, lambda old: WriteRows(self.path, old, self.rows, self.sheet, self.appends)
        )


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

    def summary(self) -> str:
        return self.path

    def propose(self, context: ToolContext) -> FileChanges:
        return _write(context, self.path, (".docx",), lambda _: WriteWord(self.path, b"", self.markdown))


GROUP = ToolGroup(
    "documents",
    "query, edit or write Excel and CSV, write Word, read HTML, see a PDF page",
    (ReadDocument, QueryTable, EditSheet, WriteSheet, AddRows, WriteDocument),
    for_small_models=(QueryTable,),
)
