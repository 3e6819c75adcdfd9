"""Gives the core's file tools and fetch the formats of documents."""

import re
import threading
from pathlib import Path

from yologate.features.documents.jobs import ConvertHtml, EditText, Job, ReadJob
from yologate.features.documents.worker_process import run_job
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.document_formats import MAX_DOCUMENT_BYTES, DocumentFormats, DocumentText
from yologate.tools.file_types import suffix
from yologate.tools.shown_ranges import Written
from yologate.tools.text_file import TextReplacement, read_bytes
from yologate.tools.tool import FileChanges, ToolContext, ToolOutcome, stoppable
from yologate.tools.write_file import put

# Those whose text edit_file can change.
EDITED_SUFFIXES = {".docx", ".docm", ".dotx", ".pptx", ".pptm", ".ppsx", ".potx"}


def read_job(job: Job, stopped: threading.Event) -> DocumentText:
    answer = run_job(job, stopped)
    return DocumentText(ToolOutcome(answer.text, trimmed=answer.is_partial, pictures=answer.pictures), answer.span)


class DocumentService(DocumentFormats):
    writing_hint = " For Word and Excel files, use the tools of `documents`."

    def read(
        self,
        name: str,
        data: bytes,
        stopped: threading.Event,
        room: int,
        page: int = 1,
        first_line: int = 1,
        lines: int = 0,
    ) -> DocumentText:
        return read_job(ReadJob(name, data, room, page, first_line, lines), stopped)

    def edit_text(self, context: ToolContext, path: Path, name: str, edits: list[TextReplacement]) -> FileChanges:
        if suffix(name) not in EDITED_SUFFIXES:
            cause = tr("{path} is not text, Word (.docx) or PowerPoint (.pptx).", path=name)
            is_workbook = suffix(name) in (".xlsx", ".xlsm")
            raise YologateError(cause + " Use edit_sheet, of the group `documents`." * is_workbook)
        data = read_bytes(context.view, path, name, MAX_DOCUMENT_BYTES)
        answer = run_job(EditText(name, data, edits), context.stopped)
        return put(context, path, answer.data, answer.text, Written(path, None, keeps_positions=False))

    def columns(self, text: str) -> dict[str, tuple[str, str]]:
        """A sheet's header is the fullest of its first rows."""
        found: dict[str, tuple[str, str]] = {}
        for sheet, table in re.findall(r"(?m)^\[Sheet \d+ of \d+: (.*), [\d,]+ rows?.*\n((?:\|.*\n?){2,6})", text):
            letters, *rows = ([cell.strip() for cell in line.split("|")[2:-1]] for line in table.splitlines())
            for letter, name in zip(letters, max(rows, key=lambda row: sum(map(bool, row))), strict=False):
                found[f"{sheet}: {name or letter}" if name in found or not name else name] = sheet, letter
        return found

    async def html_text(self, html: str, url: str) -> str:
        job = ConvertHtml(url, html.encode(errors="replace"))
        return (await stoppable(lambda stopped: run_job(job, stopped))).text
