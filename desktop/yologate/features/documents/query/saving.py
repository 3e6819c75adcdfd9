"""Writes a query's result to a file, with the cells that it did not change as the source has them."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence

from yologate.features.documents.csv_files import field_of, line_of
from yologate.features.documents.excel.reading import UNCALCULATED
from yologate.features.documents.excel.rows import write_rows
from yologate.features.documents.jobs import Cell, JobResult, QueryJob, WriteRows
from yologate.features.documents.query.source import Source
from yologate.features.documents.query.statement import key
from yologate.features.documents.query.table import Table
from yologate.features.documents.query.values import Value
from yologate.tools.file_types import suffix
from yologate.tools.shown_ranges import GLIMPSE, WHOLE
from yologate.tools.text_file import BOM, TextFile

# In the workbook that was queried, whose own sheets may hold formulas that a result has not.
RESULT_SHEET = "Result"

# By the row and column of the result.
Originals = dict[tuple[int, int], object]


def _originals(table: Table, names: Sequence[str], rows: Sequence[Sequence[Value]]) -> Originals:
    """A result's row is traced to its source by the columns that hold nothing but values of the source."""
    indexes = {it.name: index for index, it in enumerate(table.columns)}
    indexes = {key(name): index for name, index in indexes.items()} | indexes
    matches = (indexes.get(name, indexes.get(key(name))) for name in names)
    shared = {at: index for at, index in enumerate(matches) if index is not None}
    kept = [at for at, index in shared.items() if {row[at] for row in rows} <= {*table.columns[index].values, None}]
    sources: defaultdict[tuple[Value, ...], deque[int]] = defaultdict(deque)
    for entry, values in enumerate(zip(*(table.columns[shared[at]].values for at in kept), strict=True)):
        sources[values].append(entry)
    found: Originals = {}
    for number, row in enumerate(rows):
        if entries := sources.get(tuple(row[at] for at in kept)):
            for at, index in shared.items():
                if table.columns[index].values[entries[0]] == row[at]:
                    found[number, at] = table.written[index][entries[0]]
            entries.rotate(-1)
    return found


def _for_workbook(value: Value, original: object) -> Cell:
    if isinstance(original, bool):
        return original
    is_text = isinstance(original, str) and not original.startswith(UNCALCULATED)
    if is_text and (value is None or value == str(original).strip() or str(original).endswith("%")):
        return str(original)
    return value


def save(job: QueryJob, source: Source, header: list[str], names: list[str], rows: list[list[Value]]) -> JobResult:
    """`names` has what each column of the result is called in the source."""
    originals: Originals = {}
    for index in sorted(source.tables, key=lambda it: it == source.main):
        originals |= _originals(source.tables[index], names, rows)
    main = source.table(source.main)
    if header == [it.name for it in main.columns]:
        header = main.headers
    has_header, done = any(header), f"Wrote {len(rows):,} row{'s' * (len(rows) != 1)} to {job.target}."
    if suffix(job.target) == ".json":
        # Where a header is missing or doubled, each row is a list, so that no value is lost.
        records = (
            [dict(zip(header, row, strict=True)) for row in rows] if len({*header} - {""}) == len(header) else rows
        )
        return JobResult(done, data=f"{json.dumps(records, ensure_ascii=False, indent=2)}\n".encode(), span=WHOLE)
    if suffix(job.target) == ".xlsx":
        cells = [
            [_for_workbook(value, originals.get((number, at))) for at, value in enumerate(row)]
            for number, row in enumerate(rows)
        ]
        top: list[list[Cell]] = [list(header)] if has_header or not cells else []
        sheet = RESULT_SHEET * job.is_own_target
        return write_rows(WriteRows(job.target, job.target_data, top + cells, sheet, False))

    keeps_separator = suffix(job.target) == suffix(job.name) or source.separator == ";"
    separator = "\t" if suffix(job.target) == ".tsv" else source.separator if keeps_separator else ","

    def field(value: Value, original: object) -> str:
        # Text that was in a CSV file already is no more of a formula in this one.
        return original if source.file and isinstance(original, str) else field_of(value, source.mark)

    lines = [[field(it, it if it in main.headers else None) for it in header]] * has_header
    lines += ([field(it, originals.get((number, at))) for at, it in enumerate(row)] for number, row in enumerate(rows))
    like = source.file or TextFile("")
    end = like.with_its_line_ends("\r\n")
    text = "".join(line_of(line, separator) + end for line in lines)
    if not job.is_own_target:
        like = TextFile("", mark="" if text.isascii() else BOM)
    # Made from the file as it is now, the result is an edit of it.
    return JobResult(done, data=like.encode(text), span=GLIMPSE if job.is_own_target else WHOLE)
