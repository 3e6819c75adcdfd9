"""Turns text at places on a page into lines and tables. A PDF knows of neither."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from yologate.features.documents.paging import table_row

# A column of prose has at least this many lines, each at least this many line heights wide.
PROSE_LINES, PROSE_WIDTH = 4, 10
# A table goes on past this many lines of a single cell, and past a gap of this many line heights.
WRAPPED_LINES, ROW_GAP = 3, 3.5
PARAGRAPH_GAP = 1.6
# In line heights: the widest space of a justified line, and how much its spaces differ.
STRETCHED_SPACE, UNEVENNESS = 2.5, 0.05


@dataclass(slots=True)
class TextRun:
    text: str
    left: float
    right: float
    # Grows down the page.
    middle: float
    height: float
    # A space that the file really holds comes before it.
    follows_space: bool = False


Line = list[TextRun]


@dataclass(slots=True)
class _Column:
    left: float
    right: float
    # By the line's place in the table.
    cells: dict[int, str] = field(default_factory=dict)


def _is_justified(runs: list[TextRun]) -> bool:
    gaps = [after.left - before.right for before, after in itertools.pairwise(runs)]
    is_words = 2 * sum(any(map(str.isalpha, run.text)) for run in runs) > len(runs)
    return len(gaps) > 1 and is_words and max(gaps) - min(gaps) < UNEVENNESS * runs[0].height


def _with_justified_lines_whole(runs: list[TextRun]) -> Iterator[TextRun]:
    groups: list[list[TextRun]] = []
    for run in runs:
        last = groups[-1][-1] if groups else None
        is_near = last and abs(run.middle - last.middle) < run.height / 2
        if last and is_near and run.follows_space and 0 < run.left - last.right < STRETCHED_SPACE * run.height:
            groups[-1].append(run)
        else:
            groups.append([run])
    for group in groups:
        if _is_justified(group):
            first, text = group[0], " ".join(it.text for it in group)
            yield TextRun(text, first.left, group[-1].right, first.middle, first.height)
        else:
            yield from group


def _is_wide(run: TextRun) -> bool:
    return run.right - run.left > PROSE_WIDTH * run.height


def _is_prose(runs: list[TextRun]) -> bool:
    return sum(map(_is_wide, runs)) >= PROSE_LINES


def _flows(runs: list[TextRun]) -> Iterator[list[TextRun]]:
    """Columns of prose, which are read one after the other and not across."""
    start, near = 0, PROSE_LINES + 2
    for at in range(1, len(runs)):
        jumps_up = runs[at - 1].middle - runs[at].middle > PROSE_LINES * runs[at].height
        if jumps_up and _is_prose(runs[max(start, at - near) : at]) and _is_prose(runs[at : at + near]):
            yield runs[start:at]
            start = at
    yield runs[start:]


def _lines(runs: list[TextRun]) -> list[Line]:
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


def _overlap(one: TextRun, other: TextRun | _Column) -> bool:
    return one.left < other.right and other.left < one.right


def _table_end(lines: list[Line], start: int) -> int:
    """A table ends at a gap wider than those between its rows, or at prose that runs across its columns."""
    end, fullest, widest = start + 1, lines[start], 0.0
    for at in range(start + 1, len(lines)):
        line, gap = lines[at], _gap(lines[at - 1], lines[at])
        is_apart = gap > (ROW_GAP if end == start + 1 else max(PARAGRAPH_GAP, 1.4 * widest))
        is_across = any(_is_wide(run) and sum(_overlap(run, it) for it in fullest) > 1 for run in line)
        is_aligned = len(line) > 1 and all(any(_overlap(run, it) for it in fullest) for run in line)
        if at - end > WRAPPED_LINES or is_across or gap > ROW_GAP or (is_apart and not is_aligned):
            break
        widest = max(widest, gap)
        if len(line) > 1:
            end, fullest = at + 1, max(fullest, line, key=len)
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
            met = [it for it in columns if _overlap(run, it) and row not in it.cells]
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


def _table(lines: list[Line]) -> list[str]:
    texts = [[run.text for run in line] for line in lines]
    columns = _columns(lines)
    rows = [[column.cells.get(row, "") for column in columns] for row in range(len(lines))]
    # Columns that would put a line out of order are not real, and must not be claimed.
    if [list(filter(None, row)) for row in rows] != texts:
        return ["  ".join(line) for line in texts]
    return list(map(table_row, rows))


def lay_out(runs: list[TextRun]) -> str:
    text: list[str] = []
    for flow in _flows(list(_with_justified_lines_whole(runs))):
        lines, at = _lines(flow), 0
        while at < len(lines):
            if at == 0 or _gap(lines[at - 1], lines[at]) > PARAGRAPH_GAP:
                text.append("")
            end = _table_end(lines, at) if len(lines[at]) > 1 else at + 1
            text += _table(lines[at:end]) if end > at + 1 else ["  ".join(run.text for run in lines[at])]
            at = end
    return "\n".join(text).strip()
