"""The tools that work on a table's cells."""

from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from yologate.features.documents.errors import require_ending
from yologate.features.documents.jobs import Cell, EditCells, QueryJob
from yologate.features.documents.service import read_job
from yologate.features.documents.worker_process import run_job
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.document_formats import MAX_DOCUMENT_BYTES, stoppable
from yologate.tools.path_suggestions import require
from yologate.tools.read_file import readable
from yologate.tools.shown_ranges import GLIMPSE, Written
from yologate.tools.text_file import read_bytes
from yologate.tools.tool import Action, FileChanges, Tool, ToolContext, ToolOutcome
from yologate.tools.write_file import from_content, put, writable


class QueryTable(Tool, frozen=True):
    """Sum, count, filter or sort a CSV or Excel table with one SQLite SELECT. The table is `t`, and its headers are
    the columns. `save_as` writes the result to a .csv or .xlsx file."""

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
        require_ending(self.save_as, ".csv", ".tsv", ".xlsx")
        target = writable(context, self.save_as)
        return from_content(context, path, lambda: self._save(context, path, target), target)

    def _job(self, context: ToolContext, path: Path) -> QueryJob:
        require(context, path, self.path)
        data = read_bytes(context.view, path, self.path, MAX_DOCUMENT_BYTES)
        return QueryJob(self.path, data, self.sql, self.sheet, context.room)

    async def _answer(self, context: ToolContext, path: Path) -> ToolOutcome:
        # A query can put an address together, so none in its result counts as given.
        return (await stoppable(lambda stopped: read_job(self._job(context, path), stopped))).outcome

    def _save(self, context: ToolContext, path: Path, target: Path) -> FileChanges:
        old = read_bytes(context.view, target, self.save_as, MAX_DOCUMENT_BYTES) if context.view.exists(target) else b""
        job = replace(self._job(context, path), target=self.save_as, target_data=old, is_own_target=target == path)
        answer = run_job(job, context.stopped)
        written = Written(target, None if answer.span == GLIMPSE else answer.span, keeps_positions=False)
        return put(context, target, answer.data, answer.text, written)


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
        require_ending(self.path, ".xlsx", ".xlsm", ".csv", ".tsv")
        path = context.resolve(self.path)
        return from_content(context, path, lambda: self._changes(context, path))

    def _changes(self, context: ToolContext, path: Path) -> FileChanges:
        require(context, path, self.path, "write_sheet makes a new file.")
        data = read_bytes(context.view, path, self.path, MAX_DOCUMENT_BYTES)
        answer = run_job(EditCells(self.path, data, self.sheet, self.cells, self.formulas), context.stopped)
        return put(context, path, answer.data, answer.text, Written(path, None))
