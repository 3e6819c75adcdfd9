"""Turns text at places on a page into lines and tables. A PDF knows of neither."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from yologate.tools.documents.paging import table_row

# A column of prose has at least this many lines, each at least this many line heights wide.
PROSE_LINES, PROSE_WIDTH = 4, 10
# A table goes on past this many lines of a single cell, and past a gap of this many line heights.
WRAPPED_LINES, ROW_GAP = 3, 3.5
PARAGRAPH_GAP = 1.6


@dataclass(slots=True)
class Run:
    text: str
    left: float
    right: float
    # Grows down the page.
    middle: float
    height: float


Line = list[Run]


@dataclass(slots=True)
class _Column:
    left: float
    right: float
    # By the line's place in the table.
    cells: dict[int, str] = field(default_factory=dict)


def _is_prose(runs: list[Run]) -> bool:
    return sum(run.right - run.left > PROSE_WIDTH * run.height for run in runs) >= PROSE_LINES


def _flows(runs: list[Run]) -> Iterator[list[Run]]:
    """Columns of prose, which are read one after the other and not across."""
    start, near = 0, PROSE_LINES + 2
    for at in range(1, len(runs)):
        jumps_up = runs[at - 1].middle - runs[at].middle > PROSE_LINES * runs[at].height
        if jumps_up and _is_prose(runs[max(start, at - near) : at]) and _is_prose(runs[at : at + near]):
            yield runs[start:at]
            start = at
    yield runs[start:]


def _lines(runs: list[Run]) -> list[Line]:
    rows: list[Line] = []
    for run in sorted(runs, key=lambda run: run.middle):
        if rows and run.middle - rows[-1][0].middle < min(run.height, rows[-1][0].height) / 2:
            rows[-1].append(run)
        else:
            rows.append([run])
    lines = [sorted(row, key=lambda run: run.left) for row in rows]
    for line in lines:
        # A list's mark is no column.
        if len(line) == 2 and len(line[0].text) <= 3 and line[0].text[-1] in ".)•◦▪\uf0b7\uf0a7":
            line[1].text = f"{line[0].text if line[0].text[-1] in '.)' else '-'} {line[1].text}"
            del line[0]
    return lines


def _gap(above: Line, below: Line) -> float:
    return (below[0].middle - above[0].middle) / max(above[0].height, below[0].height)


def _table_end(lines: list[Line], start: int) -> int:
    end = start + 1
    for at in range(start + 1, len(lines)):
        if at - end > WRAPPED_LINES or _gap(lines[at - 1], lines[at]) > ROW_GAP:
            break
        if len(lines[at]) > 1:
            end = at + 1
    return end


def _heads(heading: _Column, column: _Column, lines: list[Line]) -> bool:
    """A heading at the left of its cell and numbers at the right of theirs do not overlap, but are one column."""
    (row, text), *others = heading.cells.items()
    is_word = any(map(str.isalpha, text))
    return not others and is_word and row < min(column.cells) and len(lines[row]) >= len(lines[min(column.cells)])


def _columns(lines: list[Line]) -> list[_Column]:
    """The fullest lines set them, so that a heading over two of them does not join the two."""
    columns: list[_Column] = []
    for row, line in sorted(enumerate(lines), key=lambda it: -len(it[1])):
        for run in line:
            met = [it for it in columns if run.left < it.right and it.left < run.right and row not in it.cells]
            if not met:
                columns.append(_Column(run.left, run.right, {row: run.text}))
                continue
            column = min(met, key=lambda it: it.left)
            column.cells[row] = run.text
            if len(met) == 1:
                column.left, column.right = min(column.left, run.left), max(column.right, run.right)
    joined: list[_Column] = []
    for column in sorted(columns, key=lambda it: it.left + it.right):
        if joined and (_heads(joined[-1], column, lines) or _heads(column, joined[-1], lines)):
            joined[-1].cells |= column.cells
        else:
            joined.append(column)
    return joined


def _table(lines: list[Line]) -> Iterator[str]:
    columns = _columns(lines)
    return (table_row(column.cells.get(row, "") for column in columns) for row in range(len(lines)))


def lay_out(runs: list[Run]) -> str:
    text: list[str] = []
    for flow in _flows(runs):
        lines, at = _lines(flow), 0
        while at < len(lines):
            if at == 0 or _gap(lines[at - 1], lines[at]) > PARAGRAPH_GAP:
                text.append("")
            end = _table_end(lines, at) if len(lines[at]) > 1 else at + 1
            text += _table(lines[at:end]) if end > at + 1 else ["  ".join(run.text for run in lines[at])]
            at = end
    return "\n".join(text).strip()
