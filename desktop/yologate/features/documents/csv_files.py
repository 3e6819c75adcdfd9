"""CSV and TSV."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from yologate.features.documents.errors import damaged
from yologate.features.documents.jobs import BaseJob, Cell, JobResult, ReadJob, WriteRows
from yologate.features.documents.paging import read_pages
from yologate.features.documents.tables import cell_text, sheet_page
from yologate.text.translation import tr
from yologate.tools.file_types import is_document, suffix
from yologate.tools.shown_ranges import GLIMPSE, WHOLE
from yologate.tools.text_file import BOM, MAX_TEXT_BYTES, TextFile, decode, decode_for_edit, not_editable

SAMPLED_ROWS = 100
SAMPLED_CHARACTERS = 100_000

# Excel's own way to name the separator, on the first line.
_DECLARED = re.compile(r'"?sep=(.)"?(?:\r\n?|\n)', re.IGNORECASE)
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r"-|-\d[\d.,]*%?")

csv.field_size_limit(MAX_TEXT_BYTES)


def separator_of(text: str, name: str) -> str:
    """The one that gives the most rows of one width. csv.Sniffer fails on a title above the header."""
    if declared := _DECLARED.match(text):
        return declared[1]

    def fit(separator: str) -> tuple[int, bool]:
        rows = csv.reader(io.StringIO(text[:SAMPLED_CHARACTERS], newline=""), delimiter=separator)
        widths = Counter(len(row) for row in itertools.islice(rows, SAMPLED_ROWS) if len(row) > 1)
        # A comma may be a decimal comma, so it gives way where another does as well.
        return max(widths.values(), default=0), bool(widths) and separator != ","

    return max("\t,;|" if suffix(name) == ".tsv" else ",\t;|", key=fit)


def rows_of(text: str, separator: str, name: str) -> Iterator[list[str]]:
    declared = _DECLARED.match(text)
    lines = io.StringIO(text[declared.end() if declared else 0 :], newline="")
    # A quote that is never closed swallows this line, with all the others after it.
    reader = csv.reader(itertools.chain(lines, ["\0"]), delimiter=separator, skipinitialspace=True)
    began = 1
    for row in reader:
        if row == ["\0"]:
            return
        if row and row[-1].endswith("\0"):
            raise damaged(name, tr("the quotation mark in line {line} is never closed", line=began))
        began = reader.line_num + 1
        yield row


def read_separated(job: ReadJob, text: str) -> JobResult:
    separator = separator_of(text, job.name)
    last = width = 0
    for number, row in enumerate(rows_of(text, separator, job.name), 1):
        while row and not row[-1].strip():
            row.pop()
        last, width = number if row else last, max(width, len(row))
    rows = enumerate(rows_of(text, separator, job.name), 1)
    page = sheet_page(f"[{last:,} rows]", rows, range(1, width + 1), job.first_line)
    return read_pages(job, 1, lambda _: page)


def field_of(value: Cell, decimal_mark: str) -> str:
    if not isinstance(value, str):
        return cell_text(value).replace(".", decimal_mark)
    # CSV has no types, so only an apostrophe keeps a spreadsheet from running this.
    return f"'{value}" if _FORMULA.match(value) and not _HARMLESS.fullmatch(value) else value


def line_of(fields: Iterable[str], separator: str) -> str:
    # With CRLF as its own line end, the writer quotes a field that holds either character.
    csv.writer(line := io.StringIO(newline=""), delimiter=separator).writerow(fields)
    return line.getvalue().removesuffix("\r\n")


def decimal_mark_of(rows: Iterator[list[str]], separator: str) -> str:
    """As the file's numbers have it. 1,234 and 1.234 tell nothing, and semicolons go with decimal commas."""
    numbers = (re.fullmatch(r"-?[\d., ]*\d([.,])(?:\d\d?|\d{4,})", cell) for row in rows for cell in row)
    marks = Counter(number[1] for number in numbers if number and number[0].count(number[1]) == 1)
    return marks.most_common(1)[0][0] if marks else "," if separator == ";" else "."


def write_separated(job: WriteRows) -> JobResult:
    """In the encoding, line ends, separator and decimal mark of the file that is there."""
    old = None if is_document(job.data) else decode(job.data)
    if job.append and (old is None or old.encode(old.text) != job.data):
        raise not_editable(job.name)
    old = old or TextFile("")
    separator = separator_of(old.text, job.name)
    mark = decimal_mark_of(rows_of(old.text, separator, job.name), separator) if job.append or separator != "," else "."
    end = old.with_its_line_ends("\r\n")
    text = io.StringIO(newline="")
    if job.append and old.text:
        text.write(old.text if old.text.endswith(("\r", "\n")) else old.text + end)
    for row in job.rows:
        text.write(line_of((field_of(it, mark) for it in row), separator) + end)
    # Without the mark, Excel takes UTF-8 for the local code page.
    file = old if job.data else TextFile("", mark="" if text.getvalue().isascii() else BOM)
    done = f"{'Added' if job.append else 'Wrote'} {len(job.rows):,} row{'s' * (len(job.rows) > 1)} to {job.name}."
    return JobResult(done, data=file.encode(text.getvalue()), span=GLIMPSE if job.append else WHOLE)


def set_fields(job: BaseJob, values: Mapping[tuple[int, int], Cell]) -> bytes:
    """By row and column, from 1. Every other field stays as it was typed, with its quotes and spaces."""
    file = decode_for_edit(job.data, job.name)
    separator = separator_of(file.text, job.name)
    mark = decimal_mark_of(rows_of(file.text, separator, job.name), separator)
    start = declared.end() if (declared := _DECLARED.match(file.text)) else 0
    field = re.compile(rf'((?: *"(?>(?:[^"]|"")*)")?[^{re.escape(separator)}\r\n]*)(\r\n|[\s\S]|\Z)')
    rows: list[list[str]] = [[]]
    ends = []
    for found in field.finditer(file.text, start):
        rows[-1].append(found[1])
        if found[2] != separator:
            ends.append(found[2])
            if found.end() == len(file.text):
                break
            rows.append([])
    width, end = max(map(len, rows)), file.with_its_line_ends("\r\n")
    if (missing := max(number for number, _ in values) - len(rows)) > 0:
        rows += ([""] * width for _ in range(missing))
        ends[-1:] = [ends[-1] or end, *[end] * (missing - 1), ends[-1]]
    for (number, column), value in values.items():
        row, text = rows[number - 1], field_of(value, mark)
        row += [""] * (column - len(row))
        is_quoted = row[column - 1].lstrip().startswith('"') or re.search(rf'^ |["\r\n{re.escape(separator)}]', text)
        row[column - 1] = '"' + text.replace('"', '""') + '"' if is_quoted else text
    lines = (separator.join(row) + it for row, it in zip(rows, ends, strict=True))
    return file.encode(file.text[:start] + "".join(lines))
