"""SQLite in memory, which can do nothing but select."""

import fnmatch
import functools
import re
import sqlite3
import statistics
import time
from collections import Counter
from decimal import Decimal
from typing import Any

from yologate.features.documents.query.statement import quoted
from yologate.features.documents.query.table import Table
from yologate.features.documents.query.values import Value, number

MAX_SECONDS = 20
MAX_VALUE_BYTES = 1_000_000
STEPS_BETWEEN_CHECKS = 10_000

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def _compare(first: str, second: str) -> int:
    first, second = first.casefold(), second.casefold()
    return (first > second) - (first < second)


@functools.lru_cache
def _pattern(like: str) -> re.Pattern[str]:
    wildcards = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
    return re.compile(fnmatch.translate("".join(wildcards.get(it, it) for it in like)), re.IGNORECASE)


def _like(pattern: Value, text: Value) -> bool | None:
    return None if pattern is None else bool(_pattern(str(pattern)).match("" if text is None else str(text)))


def _date_part(index: int, text: Value) -> int | None:
    found = re.match(r"(\d{4})-(\d\d)-(\d\d)", str(text))
    return int(found[index]) if found else None


class _Sum:
    """In decimal, so that cents add up. SQLite's own would take a word for 0, and `1,200 kg` for 1."""

    def __init__(self) -> None:
        self._numbers: Counter[Decimal] = Counter()
        self._total = Decimal()
        self._has_words = False

    @staticmethod
    def _decimal(value: Value) -> Decimal | None:
        figure = number(value.strip(), ".") if isinstance(value, str) else value
        return None if figure is None else Decimal(repr(figure))

    def step(self, value: Value) -> None:
        if (figure := self._decimal(value)) is not None:
            self._numbers[figure] += 1
            self._total += figure
        elif value:
            self._has_words = True

    def inverse(self, value: Value) -> None:
        if (figure := self._decimal(value)) is not None:
            self._numbers[figure] -= 1
            self._total -= figure

    def _result(self) -> Decimal:
        return self._total

    def value(self) -> Value:
        if not any(self._numbers.values()):
            return "[no numbers]" if self._has_words else None
        result = self._result()
        return int(result) if result == result.to_integral() and abs(result) < 2**63 else float(result)

    def finalize(self) -> Value:
        return self.value()


class _Average(_Sum):
    def _result(self) -> Decimal:
        return self._total / self._numbers.total()


class _Median(_Sum):
    def _result(self) -> Decimal:
        return statistics.median(self._numbers.elements())


class QueryDatabase:
    def __init__(self) -> None:
        self._connection = connection = sqlite3.connect(":memory:", isolation_level=None)
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        # SQLite knows the case of ASCII letters only.
        connection.create_collation("ANYCASE", _compare)
        connection.create_function("like", 2, _like)
        connection.create_function("lower", 1, lambda it: it.lower() if isinstance(it, str) else it)
        connection.create_function("upper", 1, lambda it: it.upper() if isinstance(it, str) else it)
        for index, name in enumerate(("year", "month", "day"), 1):
            connection.create_function(name, 1, functools.partial(_date_part, index))
        aggregates: dict[str, Any] = {"sum": _Sum, "avg": _Average, "median": _Median}
        for name, aggregate in aggregates.items():
            connection.create_window_function(name, 1, aggregate)

    def close(self) -> None:
        self._connection.close()

    def add(self, name: str, table: Table) -> None:
        """A row's rowid is its number in the sheet."""
        self._connection.set_authorizer(None)
        self._connection.set_progress_handler(None, 0)
        kinds = (f"{quoted(it.name)} {'NUMERIC' if it.kind == 'number' else 'TEXT'}" for it in table.columns)
        self._connection.execute(f"CREATE TABLE {quoted(name)} ({', '.join(f'{it} COLLATE ANYCASE' for it in kinds)})")
        names = ["_rowid_", *(quoted(it.name) for it in table.columns)]
        self._connection.executemany(
            f"INSERT INTO {quoted(name)} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
            zip(table.row_numbers, *(it.values for it in table.columns), strict=True),
        )

    def select(self, sql: str, most: int) -> tuple[list[str], list[tuple[Any, ...]]]:
        deadline = time.monotonic() + MAX_SECONDS
        self._connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY * (action not in _READING))
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, STEPS_BETWEEN_CHECKS)
        cursor = self._connection.execute(sql)
        if not cursor.description:
            raise sqlite3.DatabaseError("not authorized")
        return [it[0] for it in cursor.description], cursor.fetchmany(most)
