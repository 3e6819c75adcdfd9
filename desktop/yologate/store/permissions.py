"""The standing permissions of each project."""

import time

from yologate.protocol.effects import Permission
from yologate.protocol.records import StandingPermission
from yologate.store.database import Database


class PermissionStore:
    def __init__(self, database: Database) -> None:
        self._database, self._run = database, database.run

    def of(self, project: str) -> frozenset[Permission]:
        rows = self._run("SELECT kind, target FROM permissions WHERE project = ?", project)
        return frozenset(Permission(*row) for row in rows)

    def all(self) -> list[StandingPermission]:
        rows = self._run("SELECT * FROM permissions ORDER BY project, since")
        return [StandingPermission(project, Permission(kind, target), since) for project, kind, target, since in rows]

    def add(self, project: str, permission: Permission) -> None:
        values = project, permission.kind, permission.target, time.time()
        self._run("INSERT OR IGNORE INTO permissions VALUES (?, ?, ?, ?)", *values)

    def remove(self, project: str, permission: Permission) -> None:
        with self._database.durable_transaction():
            values = project, permission.kind, permission.target
            self._run("DELETE FROM permissions WHERE project = ? AND kind = ? AND target = ?", *values)
