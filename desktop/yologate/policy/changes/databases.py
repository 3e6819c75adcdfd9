"""SQLite files, compared by their tables and rows. Deleting a row changes hardly any of their bytes."""

import contextlib
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles, entry_at
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.hints import ChangeHints
from yologate.protocol.effects import Kind
from yologate.text.translation import tr, tr_count
from yologate.workspace.changes import FileView

MAGIC = b"SQLite format 3\0"
# What was written last may be in the log, and a journal says what is to be taken back.
LOGS = ("-wal", "-journal")
COMPANIONS = (*LOGS, "-shm")
# An update is a mass one if it reaches more than half of a table's rows, or this many.
MASS_UPDATE_ROWS = 1000


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class DatabaseTable:
    name: str
    # With its database, quoted.
    source: str
    columns: list[str]
    key: list[str]

    def select(self, columns: list[str]) -> str:
        return f"SELECT {', '.join(f'{_quote(column)} COLLATE BINARY' for column in columns)} FROM {self.source}"


class DatabaseComparison:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._old, self._new = self._tables("old"), self._tables("new")

    def _tables(self, database: str) -> dict[str, DatabaseTable]:
        tables = {}
        for _, name, table_type, *_ in self._connection.execute(f"PRAGMA {database}.table_list").fetchall():
            if table_type not in ("table", "virtual") or name.startswith("sqlite_"):
                continue
            try:
                columns = self._connection.execute(f"PRAGMA {database}.table_info({_quote(name)})").fetchall()
            except sqlite3.OperationalError:
                # A virtual table from an extension. The tables that hold its data are compared in its place.
                continue
            key = [column[1] for column in columns if column[5]]
            names = [column[1] for column in columns]
            tables[name.lower()] = DatabaseTable(name, f"{database}.{_quote(name)}", names, key)
        return tables

    def _count(self, query: str) -> int:
        return int(self._connection.execute(f"SELECT count(*) FROM ({query})").fetchone()[0])

    def losses(self) -> Iterator[tuple[Kind, str]]:
        spare = [table for name, table in self._new.items() if name not in self._old]
        for name, old in self._old.items():
            if name in self._new:
                yield from self._table_losses(old, self._new[name])
            elif renamed := next((new for new in spare if self._is_renamed(old, new)), None):
                spare.remove(renamed)
            else:
                yield "delete", _dropped(old.name, self._count(old.select(old.columns)))

    def _is_renamed(self, old: DatabaseTable, new: DatabaseTable) -> bool:
        return set(old.columns) <= set(new.columns) and not any(self._table_losses(old, new))

    def _table_losses(self, old: DatabaseTable, new: DatabaseTable) -> Iterator[tuple[Kind, str]]:
        # From each old column to what it is called now.
        names = {column: column for column in old.columns if column in new.columns}
        for column in (column for column in old.columns if column not in names):
            spare = (other for other in new.columns if other not in old.columns and other not in names.values())
            if renamed := next((other for other in spare if not self._missing(old, new, {column: other})), None):
                names[column] = renamed
            else:
                yield "delete", tr("Column {column} of table {table} is dropped.", column=column, table=old.name)
        if names:
            yield from self._row_losses(old, new, names)

    def _missing(self, old: DatabaseTable, new: DatabaseTable, names: dict[str, str]) -> int:
        """How many rows of `old` are not in `new`, going by these columns. Equal rows each count."""
        columns = ", ".join(f"c{number}" for number in range(len(names)))
        query = f"""
            WITH signed (sign, {columns}) AS (
                SELECT 1, * FROM ({old.select([*names])}) UNION ALL SELECT -1, * FROM ({new.select([*names.values()])})
            )
            SELECT total(surplus) FROM (SELECT sum(sign) AS surplus FROM signed GROUP BY {columns}) WHERE surplus > 0
        """
        return int(self._connection.execute(query).fetchone()[0])

    def _row_losses(self, old: DatabaseTable, new: DatabaseTable, names: dict[str, str]) -> Iterator[tuple[Kind, str]]:
        rows = self._count(old.select([*names]))
        deleted = max(rows - self._count(new.select([*names.values()])), 0)
        updated = 0
        if changed := self._missing(old, new, names):
            has_key = old.key and all(column in names for column in old.key)
            key = {column: names[column] for column in old.key} if has_key else {"_rowid_": "_rowid_"}
            deleted = max(deleted, min(changed, self._missing(old, new, key)))
            same_row = " AND ".join(f"a.{_quote(one)} IS b.{_quote(other)}" for one, other in key.items())
            # Filling in an empty value loses nothing.
            replaced = " OR ".join(
                f"(a.{_quote(one)} != '' AND a.{_quote(one)} IS NOT b.{_quote(other)} COLLATE BINARY)"
                for one, other in names.items()
            )
            joined = f"SELECT 1 FROM {old.source} a JOIN {new.source} b ON {same_row} WHERE {replaced}"
            updated = min(changed, self._count(joined))
        if deleted:
            yield "delete", _deleted(old.name, deleted)
        elif updated >= MASS_UPDATE_ROWS or (updated > 1 and 2 * updated > rows):
            yield "overwrite", _updated(old.name, updated, rows)


def _dropped(table: str, rows: int) -> str:
    return tr_count(
        rows, "Table {table} is dropped with its row.", "Table {table} is dropped with {count} rows.", table=table
    )


def _deleted(table: str, rows: int) -> str:
    return tr_count(
        rows, "A row of table {table} is deleted.", "{count} rows of table {table} are deleted.", table=table
    )


def _updated(table: str, some: int, rows: int) -> str:
    return tr("Values are replaced in {some} of the {rows} rows of table {table}.", some=some, rows=rows, table=table)


def _logs(view: FileView, path: str) -> dict[str, ChangedFile]:
    return {end: entry for end in LOGS if (entry := entry_at(view, path + end)) and entry.is_file and entry.size}


def _uri(view: FileView, database: ChangedFile, copy: Path) -> str:
    """Opening a database plays its logs into it, so one that has any is opened as a copy."""
    if not (logs := _logs(view, database.path)):
        return Path(database.real).as_uri() + "?immutable=1"
    for end, entry in {"": database, **logs}.items():
        shutil.copyfile(entry.real, f"{copy}{end}")
    return copy.as_uri()


def _losses(effects: EffectList, old: ChangedFile, new: ChangedFile) -> list[tuple[Kind, str]]:
    if not new.starts_with(MAGIC):
        return [("overwrite", tr("It is no longer a database."))]
    with (
        tempfile.TemporaryDirectory(prefix="yologate-sqlite-") as scratch,
        contextlib.closing(sqlite3.connect("file::memory:", uri=True)) as connection,
    ):
        try:
            connection.execute("PRAGMA trusted_schema = OFF")
            for name, view, entry in (("old", effects.changes.before, old), ("new", effects.changes.after, new)):
                connection.execute(f"ATTACH ? AS {name}", [_uri(view, entry, Path(scratch, name))])
            return list(DatabaseComparison(connection).losses())
        except sqlite3.Error as error:
            return [("overwrite", tr("The database changes, and its rows could not be compared: {error}", error=error))]


def report_databases(
    effects: EffectList, changed: ChangedFiles, hints: ChangeHints, moved: set[str]
) -> list[ChangedFile]:
    """Takes out each database that is changed, with its companions. Gives those that stay the assistant's own."""
    before, after = effects.changes.before, effects.changes.after
    paths = {old.path for old, _ in changed.replaced()} - moved
    paths |= {path[: -len(end)] for path in changed.paths() for end in COMPANIONS if path.endswith(end)} - moved
    own = []
    for path in sorted(paths):
        old, new = entry_at(before, path), entry_at(after, path)
        if not (old and new and new.is_file and old.starts_with(MAGIC)):
            continue
        taken = changed.take({path + end for end in ("", *COMPANIONS)})
        if not any(taken.alters(path + end) for end in ("", *_logs(before, path), *_logs(after, path))):
            continue
        is_own = not _logs(before, path) and hints.is_authored(old.digest)
        # Its own database the assistant may rewrite, and its tests may reset. To delete from it still asks.
        losses = _losses(effects, old, new)
        losses = [(kind, text) for kind, text in losses if not is_own or (kind == "delete" and not hints.builds)]
        for kind in dict.fromkeys(kind for kind, _ in losses):
            effects.add(kind, path, " ".join(text for other, text in losses if other == kind))
        if not losses:
            effects.add("edit", path, tr("The assistant wrote it.") if is_own else tr("Its tables and rows are kept."))
        if is_own:
            own.append(new)
    return own
