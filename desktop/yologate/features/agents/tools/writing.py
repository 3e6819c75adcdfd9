"""An agent's tools that write. Each works out the new content first, so that it is judged as our own would be."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from msgspec import Struct
from msgspec.structs import replace

from yologate.approval.external_calls import ExternalChanges
from yologate.features.agents.tools.base import AgentTool
from yologate.platform.file_system import copy_status
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.text_file import decode, decode_for_edit, read_bytes
from yologate.tools.tool import FileChanges, Tool, ToolContext
from yologate.undo.files import remove_tree
from yologate.workspace.changes import Change, Put, Remove

_PLAIN = {
    **dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-"),
    **dict.fromkeys(range(0x2018, 0x201C), "'"),
    **dict.fromkeys(range(0x201C, 0x2020), '"'),
    **dict.fromkeys([0xA0, *range(0x2002, 0x200B), 0x202F, 0x205F, 0x3000], " "),
}


def ascii_punctuation(text: str) -> str:
    """With typographic dashes, quotes and spaces as their ASCII counterparts, and the same length."""
    return text.translate(_PLAIN)


class FileDraft:
    """The files as the call would leave them."""

    def __init__(self, context: ToolContext) -> None:
        self._context = context
        # None for one that goes.
        self.texts: dict[Path, str | None] = {}
        self.effects: list[Effect] = []
        self._read: set[Path] = set()

    def exists(self, path: Path) -> bool:
        return self.texts[path] is not None if path in self.texts else self._context.view.exists(path)

    def read(self, path: Path) -> str:
        shown = self._context.workspace.show(path)
        if not self.exists(path):
            raise YologateError(tr("{path} does not exist.", path=shown))
        if path in self.texts:
            return self.texts[path] or ""
        self.effects += self._context.reading(path)
        self._read.add(path)
        if (file := decode(read_bytes(self._context.view, path, shown))) is None:
            raise YologateError(tr("{path} is not a text file.", path=shown))
        return file.text.replace("\r\n", "\n")

    def as_changes(self, key: str) -> FileChanges:
        """Without a key they are ours to make."""
        stage = self._context.workspace.new_stage()
        try:
            changes = self._stage(stage, is_exact=not key)
        except BaseException:
            remove_tree(stage)
            raise
        if not key:
            return FileChanges(changes, tr("Done"), stage, self.effects)
        return ExternalChanges(changes, tr("The agent makes this change itself."), stage, self.effects, key=key)

    def _as_it_was_saved(self, path: Path, text: str) -> bytes:
        shown = self._context.workspace.show(path)
        file = decode_for_edit(read_bytes(self._context.view, path, shown), shown)
        return file.encode(file.with_its_line_ends(text))

    def _stage(self, stage: Path, is_exact: bool) -> list[Change]:
        view, show = self._context.view, self._context.workspace.show
        changes: list[Change] = []
        tops: dict[Path, Path] = {}
        for path, text in self.texts.items():
            if view.is_folder(path) or (text is not None and view.exists(path) and not view.is_file(path)):
                raise YologateError(tr("{path} is not a regular file.", path=show(path)))
            if text is None:
                changes += [Remove(path)] if view.exists(path) else []
                continue
            top = next(place for place in (path, *path.parents) if view.exists(place.parent))
            files = [it for it in path.parents if self.texts.get(it) is not None]
            for file in files if view.is_folder(top.parent) else [top.parent]:
                raise YologateError(tr("{path} is not a folder.", path=show(file)))
            staged = tops.setdefault(top, stage / str(len(tops))) / path.relative_to(top)
            staged.parent.mkdir(parents=True, exist_ok=True)
            staged.write_bytes(self._as_it_was_saved(path, text) if is_exact and path in self._read else text.encode())
            if view.exists(path):
                copy_status(view.real(path), staged)
                staged.touch()
        return [*changes, *(Put(top, staged) for top, staged in tops.items())]


class WritingTool(AgentTool, frozen=True):
    name: ClassVar = "edit_file"

    def for_later(self) -> Tool | None:
        return replace(self, key="")

    def propose(self, context: ToolContext) -> FileChanges:
        draft = FileDraft(context)
        try:
            self.fill(context, draft)
        except YologateError as error:
            if not draft.effects:
                raise
            # That some text is not in a secret says something about it, so that too waits for the yes.
            return ExternalChanges([], str(error), effects=draft.effects, failed=True)
        return draft.as_changes(self.key)

    def fill(self, context: ToolContext, draft: FileDraft) -> None:
        raise NotImplementedError


class AgentWrite(WritingTool, frozen=True):
    name: ClassVar = "write_file"
    file_path: str
    content: str

    def fill(self, context: ToolContext, draft: FileDraft) -> None:
        draft.texts[self.locate(context, self.file_path)] = self.content


class Replacement(Struct, frozen=True):
    old_string: str
    new_string: str
    replace_all: bool = False


def _replaced(text: str, edit: Replacement, shown: str) -> str:
    old = edit.old_string.replace("\r\n", "\n")
    if not old:
        return edit.new_string
    # An agent may find text whose quotes are curly by straight ones.
    if old not in text and (at := ascii_punctuation(text).find(ascii_punctuation(old))) >= 0:
        old = text[at : at + len(old)]
    if old not in text:
        raise YologateError(tr("The text to replace is not in {path}.", path=shown))
    return text.replace(old, edit.new_string, -1 if edit.replace_all else 1)


class MultiEdit(WritingTool, frozen=True):
    file_path: str
    edits: Sequence[Replacement]

    def fill(self, context: ToolContext, draft: FileDraft) -> None:
        path = self.locate(context, self.file_path)
        for edit in self.edits:
            text = draft.read(path) if edit.old_string or draft.exists(path) else ""
            draft.texts[path] = _replaced(text, edit, self.file_path)


class NotebookEdit(WritingTool, frozen=True):
    notebook_path: str
    new_source: str = ""
    cell_id: str | None = None
    cell_type: str | None = None
    edit_mode: Literal["replace", "insert", "delete"] = "replace"

    def for_later(self) -> None:
        """What is worked out here is near enough to judge, but not to save."""
        return

    def fill(self, context: ToolContext, draft: FileDraft) -> None:
        path = self.locate(context, self.notebook_path)
        try:
            notebook = json.loads(draft.read(path))
            self._edit(notebook["cells"])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise YologateError(tr("{path} is not a notebook with that cell.", path=self.notebook_path)) from error
        draft.texts[path] = json.dumps(notebook, indent=1, ensure_ascii=False)

    def _edit(self, cells: list[dict[str, Any]]) -> None:
        ids, source = [cell.get("id") for cell in cells], self.new_source.splitlines(keepends=True)
        at = 0
        if self.cell_id:
            at = ids.index(self.cell_id) if self.cell_id in ids else int(self.cell_id.removeprefix("cell-"))
        if self.edit_mode == "insert":
            cells.insert(at + bool(self.cell_id), {"cell_type": self.cell_type, "metadata": {}, "source": source})
        elif self.edit_mode == "delete":
            del cells[at]
        else:
            cleared: dict[str, Any] = {"outputs": [], "execution_count": None} if "outputs" in cells[at] else {}
            cells[at] |= {"source": source, **cleared}
