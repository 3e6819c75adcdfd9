"""Documents as text, for any tool that has their bytes. Light to import."""

from yologate.features.documents.file_types import is_document
from yologate.features.documents.jobs import ConvertHtml, JobResult, ReadJob
from yologate.features.documents.worker_process import await_job
from yologate.tools.tool import ToolContext, ToolOutcome

__all__ = ["html_text", "is_document", "outcome_of", "read_document"]

MAX_DOCUMENT_BYTES = 100_000_000


def outcome_of(answer: JobResult) -> ToolOutcome:
    return ToolOutcome(answer.text, trimmed=answer.is_partial, pictures=answer.pictures)


async def read_document(data: bytes, name: str, page: int = 1, room: int = ToolContext.room) -> ToolOutcome:
    """From that page on, as much as fits `room` characters."""
    return outcome_of(await await_job(ReadJob(name, data, room, page)))


async def html_text(html: str, url: str = "") -> str:
    """The whole page as Markdown, with its links made absolute by `url`."""
    return (await await_job(ConvertHtml(url, html.encode(errors="replace")))).text
