"""What the worker process is asked to do, and what it answers."""

from msgspec import Struct

from yologate.protocol.model import Picture
from yologate.tools.shown_ranges import GLIMPSE, Span
from yologate.tools.text_file import TextReplacement

Cell = str | int | float | bool | None


class BaseJob(Struct, frozen=True, tag=True):
    # The file as the user knows it, and its content: empty for one that is yet to be made.
    name: str
    data: bytes


class ReadJob(BaseJob, frozen=True):
    # How many characters the answer may have.
    room: int
    page: int = 1
    first_line: int = 1
    lines: int = 0
    sheet: str = ""
    picture: bool = False


class ConvertHtml(BaseJob, frozen=True):
    """`name` is the page's address, and `data` is UTF-8."""


class WriteRows(BaseJob, frozen=True):
    rows: list[list[Cell]]
    sheet: str
    append: bool


class WriteWord(BaseJob, frozen=True):
    markdown: str


class QueryJob(BaseJob, frozen=True):
    sql: str
    sheet: str
    room: int
    # The file that takes the result, if any, with its content.
    target: str = ""
    target_data: bytes = b""
    is_own_target: bool = False


class EditCells(BaseJob, frozen=True):
    sheet: str
    # Both by address.
    cells: dict[str, Cell]
    formulas: dict[str, str]


class EditText(BaseJob, frozen=True):
    edits: list[TextReplacement]


Job = ReadJob | ConvertHtml | WriteRows | WriteWord | QueryJob | EditCells | EditText


class JobResult(Struct, frozen=True):
    # For the model; or, if it failed, the cause.
    text: str = ""
    failed: bool = False
    # The file to be written.
    data: bytes = b""
    pictures: list[Picture] = []
    is_partial: bool = False
    # The part of the file that was read, or that was written over.
    span: Span = GLIMPSE
