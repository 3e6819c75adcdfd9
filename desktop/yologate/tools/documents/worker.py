"""The child process: one job on standard input, its answer on standard output. Each parser loads only if needed."""

import contextlib
import os
import sys

import msgspec

from yologate.host.language import choose_language, tr
from yologate.protocol.errors import YologateError
from yologate.tools.documents import kinds
from yologate.tools.documents.jobs import (
    Answer,
    ConvertHtml,
    EditCells,
    EditText,
    Job,
    Query,
    Read,
    WriteRows,
    WriteWord,
)

MAX_MEMORY = 2 << 30
MAX_CAUSE = 200


def _read(job: Read) -> Answer:
    if not job.data:
        raise YologateError(tr("{path} is empty.", path=job.name))
    if kinds.is_pdf(job.data, job.name):
        from yologate.tools.documents.pdf import read_pdf

        return read_pdf(job)
    if kinds.is_picture(job.data):
        from yologate.tools.documents.pictures import read_picture

        return read_picture(job)
    if job.picture:
        raise YologateError(tr("Only a page of a PDF can be shown as a picture."))
    if job.data.startswith((kinds.ZIP, kinds.OLE, b"{\\rtf")):
        from yologate.tools.documents.office import read_office

        return read_office(job)
    if kinds.is_document(job.data, job.name):
        raise kinds.damaged(job.name, tr("it does not begin as such a file does"))
    from yologate.tools.documents.plain import read_plain

    return read_plain(job)


def _do(job: Job) -> Answer:
    match job:
        case Read():
            return _read(job)
        case ConvertHtml():
            from yologate.tools.documents.plain import html_as_markdown

            return Answer(html_as_markdown(job.data.decode(), job.name))
        case Query():
            from yologate.tools.documents.query.answering import answer_query

            return answer_query(job)
        case EditCells():
            from yologate.tools.documents.cell_edits import edit_cells

            return edit_cells(job)
        case EditText():
            from yologate.tools.documents.prose.editing import edit_text

            return edit_text(job)
        case WriteWord():
            from yologate.tools.documents.word import write_word

            return write_word(job)
        case WriteRows() if kinds.suffix(job.name) in (".csv", ".tsv"):
            from yologate.tools.documents.separated import write_separated

            return write_separated(job)
        case WriteRows():
            from yologate.tools.documents.excel.rows import write_rows

            return write_rows(job)


def answer(job: Job) -> Answer:
    try:
        return _do(job)
    except YologateError as error:
        cause = str(error)
    except MemoryError:
        cause = tr("{path} needs too much memory to open.", path=job.name)
    except ImportError as error:
        cause = tr("A library for documents is missing, so install Yologate again: {cause}", cause=error)
    except Exception as error:
        # Parsers raise whatever a broken file happens to lead to.
        cause = str(kinds.damaged(job.name, str(error)[:MAX_CAUSE] or type(error).__name__))
    return Answer(cause, failed=True)


def _limit(seconds: int) -> None:
    """The limit on processor time ends this process even if the app was killed meanwhile."""
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_DATA: MAX_MEMORY, resource.RLIMIT_CPU: 2 * seconds, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            # A lower limit may be in force already.
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, (most, most))


def main() -> None:
    choose_language(sys.argv[1])
    _limit(int(sys.argv[2]))
    with os.fdopen(os.dup(1), "wb") as output:
        # What a library prints must not get into the answer.
        os.dup2(2, 1)
        output.write(msgspec.msgpack.encode(answer(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job))))
    # Taking the parsers' objects apart one by one would only keep the caller waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
