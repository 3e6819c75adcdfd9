"""The tools that work on a table's cells."""

import asyncio
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.tools.documents.child import await_job, run_job
from yologate.tools.documents.jobs import Query
from yologate.tools.documents.kinds import suffix
from yologate.tools.documents.reading import MAX_DOCUMENT_BYTES, outcome_of
from yologate.tools.hints import require
from yologate.tools.reading import readable
from yologate.tools.seen import GLIMPSE, Written
from yologate.tools.text import read_bytes
from yologate.tools.tool import Action, FileChanges, Outcome, Scene, Tool
from yologate.tools.writing import from_content, put, writable


def _require_ending(name: str, *endings: str) -> None:
    if suffix(name) not in endings:
        raise YologateError(tr("The name of this file must end in {endings}.", endings=", ".join(endings)))


class QueryTable(Tool, frozen=True):
    """Sum, count, filter or sort a CSV or Excel table with one SQLite SELECT. The table is `t`, and its headers are
    the columns. `save_as` writes the result to a .csv or .xlsx file."""

    name: ClassVar = "query_table"
    path: str
    sql: str
    sheet: str = ""
    save_as: str = ""

    def summary(self) -> str:
        return f"{self.path}{f' → {self.save_as}' * bool(self.save_as)}: {self.sql}"

    def propose(self, scene: Scene) -> Action | FileChanges:
        path, effects = readable(scene, self.path)
        if not self.save_as:
            return Action(lambda: self._answer(scene, path), effects)
        _require_ending(self.save_as, ".csv", ".tsv", ".xlsx")
        target = writable(scene, self.save_as)
        return from_content(scene, path, lambda: self._save(scene, path, target), target)

    def _job(self, scene: Scene, path: Path) -> Query:
        require(scene, path, self.path)
        data = read_bytes(scene.view, path, self.path, MAX_DOCUMENT_BYTES)
        return Query(self.path, data, self.sql, self.sheet, scene.room)

    async def _answer(self, scene: Scene, path: Path) -> Outcome:
        # A query can put an address together, so none in its result counts as given.
        return outcome_of(await await_job(await asyncio.to_thread(self._job, scene, path)))

    def _save(self, scene: Scene, path: Path, target: Path) -> FileChanges:
        old = read_bytes(scene.view, target, self.save_as, MAX_DOCUMENT_BYTES) if scene.view.exists(target) else b""
        job = replace(self._job(scene, path), target=self.save_as, target_data=old, is_own_target=target == path)
        answer = run_job(job, scene.stopped)
        written = Written(target, None if answer.span == GLIMPSE else answer.span, keeps_positions=False)
        return put(scene, target, answer.data, answer.text, written)
