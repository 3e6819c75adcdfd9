"""The child process: one job on standard input, its answer on standard output. Parsers load only if needed."""

import os
import sys

import msgspec

from yologate.features.documents import jobs
from yologate.features.documents.csv_files import write_separated
from yologate.features.documents.errors import damaged
from yologate.features.documents.html_and_csv import html_as_markdown, read_plain
from yologate.features.documents.jobs import Job, JobResult
from yologate.platform.processes import limit_this_process
from yologate.protocol.errors import YologateError
from yologate.text.translation import choose_language, tr
from yologate.tools import file_types

MAX_MEMORY = 2 << 30
MAX_CAUSE = 200


def _read(job: jobs.ReadJob) -> JobResult:
    if not job.data:
        raise YologateError(tr("{path} is empty.", path=job.name))
    if file_types.is_pdf(job.data, job.name):
        from yologate.features.documents.pdf import read_pdf

        return read_pdf(job)
    if file_types.is_picture(job.data):
        from yologate.features.documents.pictures import read_picture

        return read_picture(job)
    if job.picture:
        raise YologateError(tr("Only a page of a PDF can be shown as a picture."))
    if job.data.startswith((file_types.ZIP, file_types.OLE, b"{\\rtf")):
        from yologate.features.documents.office import read_office

        return read_office(job)
    if file_types.is_document(job.data, job.name):
        raise damaged(job.name, tr("it does not begin as such a file does"))
    return read_plain(job)


def _do(job: Job) -> JobResult:
    match job:
        case jobs.ReadJob():
            return _read(job)
        case jobs.ConvertHtml():
            return JobResult(html_as_markdown(job.data.decode(), job.name))
        case jobs.QueryJob():
            from yologate.features.documents.query.runner import answer_query

            return answer_query(job)
        case jobs.EditCells():
            from yologate.features.documents.cell_edits import edit_cells

            return edit_cells(job)
        case jobs.EditText():
            from yologate.features.documents.text_editing.editing import edit_text

            return edit_text(job)
        case jobs.WriteWord():
            from yologate.features.documents.word import write_word

            return write_word(job)
        case jobs.WriteRows() if file_types.suffix(job.name) in (".csv", ".tsv"):
            return write_separated(job)
        case jobs.WriteRows():
            from yologate.features.documents.excel.rows import write_rows

            return write_rows(job)


def answer(job: Job) -> JobResult:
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
        cause = str(damaged(job.name, str(error)[:MAX_CAUSE] or type(error).__name__))
    return JobResult(cause, failed=True)


def main() -> None:
    choose_language(sys.argv[1])
    # The limit on processor time ends this process even if the app was killed meanwhile.
    limit_this_process(MAX_MEMORY, cpu_seconds=2 * int(sys.argv[2]))
    with os.fdopen(os.dup(1), "wb") as output:
        # What a library prints must not get into the answer.
        os.dup2(2, 1)
        output.write(msgspec.msgpack.encode(answer(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job))))
    # Taking the parsers' objects apart one by one would only keep the caller waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
