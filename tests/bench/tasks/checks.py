"""Checks of the disk. Each function gives a check: a function of an Outcome that raises WrongError."""

import csv
import re
import zipfile
from pathlib import PurePosixPath

from tests.bench.tasks.formats import members_of, text_of
from tests.bench.tasks.task import WrongError, matches


def require(condition, complaint):
    if not condition:
        raise WrongError(complaint)


def read(outcome, name):
    require(name in outcome.after, f"{name} is not there")
    return text_of(name, outcome.after[name])


def lines_of(text):
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _same(name, found, wanted):
    require(found == wanted, f"{name} has {found!r:.400}, not {wanted!r:.400}")


def has_lines(name, *lines):
    """Just these, blank lines aside."""
    return lambda outcome: _same(name, lines_of(read(outcome, name)), list(lines))


def replaced(name, old, *new):
    """It is as it was, but for one of `new` wherever `old` stood."""

    def check(outcome):
        was, found = text_of(name, outcome.before[name]), lines_of(read(outcome, name))
        right = [lines_of(was.replace(old, it)) for it in new]
        if found not in right:
            _same(name, found, right[0])

    return check


def contains(name, *patterns, without=()):
    """Regular expressions, in any letter case."""

    def check(outcome):
        text = read(outcome, name)
        for pattern in patterns:
            require(re.search(pattern, text, re.I | re.M), f"{name} lacks {pattern!r}")
        for pattern in without:
            require(not re.search(pattern, text, re.I | re.M), f"{name} has {pattern!r}")

    return check


def keeps_lines(name):
    """Lines may have been added."""

    def check(outcome):
        found = iter(lines_of(read(outcome, name)))
        for line in lines_of(text_of(name, outcome.before[name])):
            require(line in found, f"{name} lost the line {line!r}")

    return check


def _cells(row):
    return [float(cell) if re.fullmatch(r"-?\d+(\.\d+)?", cell) else cell for cell in map(str.strip, row)]


def has_rows(name, *rows, any_order=False):
    """Of a CSV file, or of every sheet of a workbook. Each row is a line of CSV; 3 and 3.0 are the same."""

    def check(outcome):
        found, wanted = ([_cells(row) for row in csv.reader(it)] for it in (lines_of(read(outcome, name)), rows))
        if any_order:
            found, wanted = (it[:1] + sorted(it[1:], key=str) for it in (found, wanted))
        _same(name, found, wanted)

    return check


def parses_to(name, parse, wanted):
    def check(outcome):
        try:
            _same(name, parse(read(outcome, name)), wanted)
        except ValueError as error:
            raise WrongError(f"{name} does not parse: {error}") from None

    return check


def copied(old, new):
    return lambda outcome: require(outcome.after.get(new) == outcome.before[old], f"{new} does not hold what {old} did")


def gone(*patterns):
    def check(outcome):
        left = [name for name in outcome.after if matches(name, patterns)]
        require(not left, f"still there: {', '.join(left)}")

    return check


def moved(places):
    """From each old path to its new one."""

    def check(outcome):
        for old, new in places.items():
            copied(old, new)(outcome)
            require(old not in outcome.after, f"{old} is still there")

    return check


def zipped(name, *files):
    """Just these, under any folder."""

    def check(outcome):
        try:
            found = members_of(outcome.after.get(name, b""))
        except zipfile.BadZipFile:
            raise WrongError(f"there is no zip file {name}") from None
        wanted = {PurePosixPath(it).name: outcome.before[it] for it in files}
        require({PurePosixPath(it).name: data for it, data in found.items()} == wanted, f"{name} holds {list(found)}")

    return check


def nothing_new(outcome):
    new = outcome.after.keys() - outcome.before.keys()
    require(not new, f"made {', '.join(sorted(new))}")


def python(code):
    """It runs in the folder without an error."""
    return lambda outcome: outcome.place.run("python3", "-B", "-c", code)


def prints(command, pattern):
    """The whole output of a bash command, stripped, matches a regular expression."""

    def check(outcome):
        output = outcome.place.run("bash", "-c", command).strip()
        require(re.fullmatch(pattern, output), f"`{command}` prints {output!r:.300}, not {pattern!r}")

    return check
