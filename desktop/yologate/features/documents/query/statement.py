"""Rewrites the places where SQLite would give a wrong answer without a word."""

import re
from collections.abc import Callable, Collection

_TOKEN = re.compile(
    r"""(?s)--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]|\w+|[<>!=]=|<>|\S"""
)
_UNEQUAL = {"!=", "<>"}
_COMPARISONS = {"=", "==", "<", ">", "<=", ">=", "LIKE", "GLOB", "BETWEEN", *_UNEQUAL}
_ARITHMETIC = {"+", "-", "*", "/"}
_AGGREGATES = {"SUM", "TOTAL", "AVG", "MIN", "MAX", "COUNT", "MEDIAN"}
_ANY_CASE, _EXACT_DIVISION, _AS_NUMBER = " COLLATE ANYCASE", "*1.0/", "+0"


def key(name: str) -> str:
    """The same for `Unit Price` and `unit_price`."""
    return re.sub(r"[\W_]", "", name.casefold()) or name


def quoted(name: str) -> str:
    """Unlike double quotes, these never make a string."""
    return "`" + name.replace("`", "``") + "`"


def _bare(token: str) -> str:
    if len(token) > 1 and token[0] in "'\"`[":
        return token[1:-1].replace(token[-1] * 2, token[-1])
    return token


def as_asked(heading: str) -> str:
    """SQLite names a result's column by its expression, which is shown without our changes."""
    return heading.replace(_ANY_CASE, "").replace(_EXACT_DIVISION, "/").replace("`", "")


class Statement:
    def __init__(self, sql: str, file_names: Collection[str]) -> None:
        for name in file_names:
            # Unquoted, `sales.csv` would be the table csv of the database sales.
            pattern = rf"(?i)\b(FROM|JOIN)\s+({re.escape(name)})(?![^\s,;)])"
            sql = re.sub(pattern, lambda it: f"{it[1]} {quoted(it[2])}", sql)
        self._tokens: list[str] = []
        self._spaces: list[str] = []
        end = 0
        for found in _TOKEN.finditer(sql):
            if not found[0].startswith(("--", "/*")):
                self._tokens.append(found[0])
                self._spaces.append(" " * (found.start() > end))
                end = found.end()

    def _at(self, index: int) -> str:
        return self._tokens[index].upper() if 0 <= index < len(self._tokens) else ""

    def _is_compared(self, index: int) -> bool:
        """Whether a value is expected here."""
        if self._at(index - 1) in _COMPARISONS or (self._at(index - 1), self._at(index - 3)) == ("AND", "BETWEEN"):
            return True
        while self._at(index - 1) == ",":
            index -= 2
        return self._at(index - 1) == "(" and self._at(index - 2) in ("IN", "STRFTIME")

    def _wants_column(self, index: int) -> bool:
        before, after = self._at(index - 1), self._at(index + 1)
        if before == "(" and self._at(index - 2) in _AGGREGATES:
            return True
        is_operand = after in _COMPARISONS | _ARITHMETIC or before in _ARITHMETIC | {"BY"}
        return is_operand and before not in _COMPARISONS

    def mentions(self, name: str) -> bool:
        selects_all = any(it == "*" and self._at(at + 1) in ("FROM", ",") for at, it in enumerate(self._tokens))
        return selects_all or any(key(_bare(it)) == key(name) for it in self._tokens)

    def renamed(self) -> dict[str, str]:
        """The columns that are selected under another name, by that name."""
        return {
            _bare(self._tokens[at + 1]): _bare(self._tokens[at - 1])
            for at in range(2, len(self._tokens) - 1)
            if self._at(at) == "AS" and self._at(at - 2) in ("SELECT", "DISTINCT", ",", ".")
        }

    def resolve(self, unknown: str, columns: Collection[str], is_value: Callable[[str], bool]) -> bool:
        """Mends a name that is no column, if what it means is certain. Says whether it did."""
        before = list(self._tokens)
        alike = [name for name in columns if key(name) == key(unknown.rpartition(".")[2])]
        for at, token in enumerate(before):
            if token[0] == "'" or _bare(token) not in (unknown, unknown.partition(".")[2] or unknown):
                continue
            is_text = is_value(unknown) or "%" in unknown or not re.search(r"[^\W\d]", unknown)
            if token[0] == '"' and ((is_text and self._is_compared(at)) or not re.search(r"\w", unknown)):
                self._tokens[at] = "'" + unknown.replace("'", "''") + "'"
            elif len(alike) == 1 and alike[0] != _bare(token):
                self._tokens[at] = quoted(alike[0])
        return self._tokens != before

    def text(self, columns: Collection[str]) -> str:
        names = {name.casefold() for name in columns}
        parts = []
        # What stands before each bracket that is open.
        calls: list[str] = []
        for at, token in enumerate(self._tokens):
            before, after = self._at(at - 1), self._at(at + 1)
            is_misquoted = token[0] == "'" and _bare(token).casefold() in names and self._wants_column(at)
            if is_misquoted or (token[0] == '"' and len(token) > 1):
                token = quoted(_bare(token))
            elif token == "(":
                calls.append(before)
            # Its result is text, which equals no number.
            elif token == ")" and calls and calls.pop() == "STRFTIME" and after in _COMPARISONS:
                token += _AS_NUMBER * self._at(at + 2).isdigit()
            elif token == "/":
                token = _EXACT_DIVISION
            # An empty cell is NULL, which would be neither equal nor unequal to anything.
            elif token in _UNEQUAL and after.startswith("'"):
                token = " IS NOT "
            elif token in ("=", "==") and after == "''":
                token = " IS "
            elif token[0] == "'" and before in {"=", "==", *_UNEQUAL}:
                token = "NULL" if token == "''" else token + _ANY_CASE * (after != "COLLATE")
            parts.append(self._spaces[at] + token)
        return "".join(parts)
