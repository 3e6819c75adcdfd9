"""Copies a SQLite database that another program has open, and puts lost rows back into it, all through SQLite.

This runs as a process of its own: closing any descriptor of a file drops all of a process's locks on it, and
Yologate opens and closes such files for the command.
"""

import contextlib
import sqlite3
import sys
from pathlib import Path

BUSY_SECONDS = 20


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _open(path: str) -> "contextlib.closing[sqlite3.Connection]":
    address = f"{Path(path).as_uri()}?mode=rw"
    return contextlib.closing(sqlite3.connect(address, BUSY_SECONDS, isolation_level=None, uri=True))


def copy(live: str, target: str) -> None:
    with _open(live) as source, contextlib.closing(sqlite3.connect(target)) as copied:
        source.backup(copied)


class _Tables:
    """The live database is `main`. It takes on what `target` has and `source` lacks."""

    def __init__(self, connection: sqlite3.Connection, removes: bool) -> None:
        self._run, self._removes = connection.execute, removes
        self.problems: list[str] = []

    def _schema(self, database: str, kind: str) -> dict[str, str]:
        query = f"SELECT name, sql FROM {database}.sqlite_master WHERE type = ? AND name NOT GLOB 'sqlite_*'"
        # The rows of a virtual table are in ordinary ones.
        return {name: sql for name, sql in self._run(query, [kind]) if not sql.startswith("CREATE VIRTUAL")}

    def _columns(self, database: str, table: str) -> list[str]:
        """With the row's number where nothing else is its key."""
        columns = self._run(f"PRAGMA {database}.table_info({table})").fetchall()
        return ["_rowid_"] * (not any(column[5] for column in columns)) + [_quote(column[1]) for column in columns]

    def _difference(self, table: str, one: str, other: str) -> str:
        columns = ", ".join(f"{column} COLLATE BINARY AS {column}" for column in self._columns(one, table))
        return f"SELECT {columns} FROM {one}.{table} EXCEPT SELECT {columns} FROM {other}.{table}"

    def _remove(self, table: str, rows: str) -> None:
        self._run("DROP TABLE IF EXISTS temp.leaving")
        self._run(f"CREATE TEMP TABLE leaving AS {rows}")
        same = " AND ".join(f"leaving.{it} IS {table}.{it} COLLATE BINARY" for it in self._columns("main", table))
        self._run(f"CREATE INDEX temp.by_value ON leaving ({', '.join(self._columns('main', table))})")
        self._run(f"DELETE FROM main.{table} WHERE EXISTS (SELECT 1 FROM leaving WHERE {same})")

    def _carry_rows(self, table: str) -> None:
        """A row whose key is needed gives way only if `source` still has it."""
        columns, wanted = ", ".join(self._columns("main", table)), self._difference(table, "target", "source")
        insert = f"INSERT OR REPLACE INTO main.{table} ({columns})"
        if self._removes:
            self._remove(table, self._difference(table, "source", "target"))
        if self._run(wanted).fetchone():
            self._run("DROP TABLE IF EXISTS temp.newer")
            self._run(f"CREATE TEMP TABLE newer AS {self._difference(table, 'main', 'source')}")
            self._run(f"{insert} {wanted}")
            if self._run(f"{insert} SELECT * FROM newer EXCEPT SELECT {columns} FROM main.{table}").rowcount:
                self.problems.append(f"newer rows of {table} have the same keys")

    def _replace(self, name: str, is_there: bool, sql: str | None) -> None:
        table = _quote(name)
        if is_there:
            if self._run(self._difference(table, "main", "source")).fetchone():
                self.problems.append(f"{table} has other columns now, and newer rows")
                return
            self._run(f"DROP TABLE main.{table}")
        if sql:
            self._run(sql)
            columns = ", ".join(self._columns("target", table))
            self._run(f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM target.{table}")

    def add(self) -> None:
        triggers = self._schema("main", "trigger")
        for name in triggers:
            self._run(f"DROP TRIGGER main.{_quote(name)}")
        for name, _ in self._schema("main", "table").items() & self._schema("target", "table").items():
            columns = ", ".join(self._columns("main", table := _quote(name)))
            self._run(f"INSERT OR IGNORE INTO main.{table} ({columns}) SELECT {columns} FROM target.{table}")
        for sql in triggers.values():
            self._run(sql)

    def carry(self) -> None:
        triggers = self._schema("main", "trigger")
        for name in triggers:
            self._run(f"DROP TRIGGER main.{_quote(name)}")
        source, target, live = (self._schema(it, "table") for it in ("source", "target", "main"))
        for name in source | target if self._removes else target:
            if source.get(name) == target.get(name):
                self._carry_rows(_quote(name))
            elif live.get(name) != target.get(name):
                self._replace(name, name in live, target.get(name))
        for kind, wanted in (("index", {}), ("view", {}), ("trigger", triggers)):
            present = self._schema("main", kind)
            for name, sql in (self._schema("target", kind) | wanted).items():
                # Its table may have gone.
                with contextlib.suppress(sqlite3.OperationalError):
                    if name not in present:
                        self._run(sql)


def carry(live: str, source: str, target: str, removes: bool) -> str:
    """Makes in `live` the change from one copy to the other. What others saved since stays. Gives what was left out."""
    with _open(live) as connection:
        for name, path in (("source", source), ("target", target)):
            connection.execute(f"ATTACH ? AS {name}", [f"{Path(path).as_uri()}?immutable=1"])
        connection.execute("BEGIN IMMEDIATE")
        (tables := _Tables(connection, removes)).carry()
        connection.execute("COMMIT")
    return "; ".join(tables.problems)


def add(kept: str, later: str) -> None:
    """Gives one copy the rows of another whose keys it lacks."""
    with _open(kept) as connection:
        connection.execute("ATTACH ? AS target", [later])
        connection.execute("BEGIN")
        _Tables(connection, removes=False).add()
        connection.execute("COMMIT")


def main() -> None:
    action, *paths = sys.argv[1:]
    try:
        if action == "copy":
            copy(*paths)
        elif action == "add":
            add(*paths)
        elif problem := carry(paths[0], paths[1], paths[2], removes=action == "repeat"):
            sys.exit(problem)
    except sqlite3.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
