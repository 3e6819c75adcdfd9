"""What the core asks about files that are not plain text: PDF, Office, pictures and HTML. A feature supplies it."""

import threading
from pathlib import Path
from typing import NamedTuple

from yologate.protocol.errors import YologateError
from yologate.protocol.service import Service
from yologate.text.translation import tr
from yologate.tools.shown_ranges import Span
from yologate.tools.text_file import TextReplacement
from yologate.tools.tool import FileChanges, ToolContext, ToolOutcome, stoppable

MAX_DOCUMENT_BYTES = 100_000_000


class DocumentText(NamedTuple):
    outcome: ToolOutcome
    span: Span


class DocumentFormats(Service):
    """Without a feature, no format is known. The methods that are not coroutines are for a worker thread."""

    # For a model that has written plain text under a document's name.
    writing_hint = ""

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
        """From that place on, as much as fits `room` characters. 0 `lines` sets no limit."""
        raise YologateError(tr("{path} is not a text file.", path=name))

    def edit_text(self, context: ToolContext, path: Path, name: str, edits: list[TextReplacement]) -> FileChanges:
        raise YologateError(tr("{path} is not a text file.", path=name))

    def columns(self, text: str) -> dict[str, tuple[str, str]]:
        """The sheet and letter of each column, by its header, in what `read` gave of a workbook."""
        return {}

    async def html_text(self, html: str, url: str) -> str:
        """The whole page as Markdown, with its links made absolute by `url`."""
        return html

    async def read_page(self, name: str, data: bytes, page: int, room: int) -> ToolOutcome:
        return (await stoppable(lambda stopped: self.read(name, data, stopped, room, page))).outcome
