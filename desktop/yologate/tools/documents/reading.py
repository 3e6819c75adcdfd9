"""Documents as text, for any tool that has their bytes. Light to import."""

from yologate.tools.documents.child import await_job
from yologate.tools.documents.jobs import Answer, ConvertHtml, Read
from yologate.tools.documents.kinds import is_document
from yologate.tools.tool import Outcome, Scene

__all__ = ["html_text", "is_document", "outcome_of", "read_document"]

MAX_DOCUMENT_BYTES = 100_000_000


def outcome_of(answer: Answer) -> Outcome:
    return Outcome(answer.text, trimmed=answer.is_partial, pictures=answer.pictures)


async def read_document(data: bytes, name: str, page: int = 1, room: int = Scene.room) -> Outcome:
    """From that page on, as much as fits `room` characters."""
    return outcome_of(await await_job(Read(name, data, room, page)))


async def html_text(html: str, url: str = "") -> str:
    """The whole page as Markdown, with its links made absolute by `url`."""
    return (await await_job(ConvertHtml(url, html.encode(errors="replace")))).text
