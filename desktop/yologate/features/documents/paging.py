"""Gives as much of a document as fits one result, and says how to go on."""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from yologate.features.documents.jobs import JobResult, ReadJob
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Picture
from yologate.text.translation import tr
from yologate.tools.shown_ranges import END, Span

MAX_PICTURES = 4
# For a format with no pages of its own.
PAGE_CHARACTERS = 4000
# Kept free for the closing remark, and for the mark that hides a secret.
MARGIN = 200


@dataclass(frozen=True)
class DocumentPage:
    heading: str
    # Each with its number. Empty rows of a sheet are left out.
    lines: Iterable[tuple[int, str]] = ()
    picture: Callable[[], Picture] | None = None


def numbered(text: str, job: ReadJob) -> Iterable[tuple[int, str]]:
    """A line that no result could hold becomes several."""
    most = max(job.room - 2 * MARGIN, MARGIN)
    lines = (part for line in text.split("\n") for part in (textwrap.wrap(line, most) if len(line) > most else [line]))
    return enumerate(lines, 1)


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join("<br>".join(cell.replace("|", "\\|").splitlines()) for cell in cells) + " |"


def read_pages(
    job: ReadJob, count: int, load: Callable[[int], DocumentPage], preface: str = "", alone: bool = False
) -> JobResult:
    """`load` takes a page's number, and is called only for those that are needed. `alone` gives just the one."""
    if job.page > count:
        raise YologateError(
            tr("{path} has no page {page}: its last is {count}.", path=job.name, page=job.page, count=count)
        )
    shown = [preface] if preface else []
    pictures: list[Picture] = []
    room, taken = job.room - MARGIN - len(preface), 0

    start, last = (job.page, job.first_line), job.page if alone else count

    def stopped_at(page: int, line: int = 0) -> JobResult:
        more = f"[There is more: go on with page={page}{f', first_line={line}' if line else ''}]"
        span = Span(start, (page, line or 1))
        return JobResult("\n".join([*shown, more]), pictures=pictures, is_partial=True, span=span)

    for number in range(job.page, last + 1):
        page, is_first = load(number), number == job.page
        before = len(shown)
        if not is_first and (len(page.heading) >= room or (page.picture and len(pictures) == MAX_PICTURES)):
            return stopped_at(number)
        shown.append(page.heading)
        room -= len(page.heading) + 1
        for at, line in page.lines:
            if is_first and at < job.first_line:
                continue
            if (taken or not is_first) and (len(line) >= room or taken == job.lines != 0):
                if is_first or (room < job.room // 2 < sum(map(len, shown[before:])) and not page.picture):
                    return stopped_at(number, at)
                del shown[before:]
                return stopped_at(number)
            shown.append(line)
            room, taken = room - len(line) - 1, taken + 1
        if page.picture:
            pictures.append(page.picture())
    return JobResult("\n".join(shown), pictures=pictures, span=Span(start, END if last == count else (last + 1, 1)))


def read_flowing(job: ReadJob, text: str) -> JobResult:
    """Cuts text into pages of about one size, between lines."""
    pages: list[list[str]] = [[]]
    size = 0
    for line in text.strip().split("\n"):
        if size > PAGE_CHARACTERS:
            pages.append([])
            size = 0
        pages[-1].append(line)
        size += len(line) + 1

    def load(number: int) -> DocumentPage:
        page = "\n".join(pages[number - 1]) or "[no text]"
        return DocumentPage(f"[Page {number} of {len(pages)}]", numbered(page, job))

    return read_pages(job, len(pages), load)
