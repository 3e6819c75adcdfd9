"""Tools that look at files: read and list."""

import asyncio
import dataclasses
import os
import stat
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta

from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.formatting import size_text
from yologate.text.translation import tr
from yologate.tools import file_types
from yologate.tools.document_formats import MAX_DOCUMENT_BYTES, DocumentFormats, DocumentText
from yologate.tools.line_ranges import take_lines
from yologate.tools.path_patterns import is_pattern, matches
from yologate.tools.path_suggestions import require, some
from yologate.tools.saved_output import saved_folder
from yologate.tools.shown_ranges import Shown, digest_of
from yologate.tools.text_file import LINE_END, decode, read_bytes, read_start
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome, stoppable

MAX_NAMES = 1000
INSTRUCTION_FILES = {"agents.md", "claude.md", "skill.md"}


def readable(context: ToolContext, name: str) -> tuple[Path, list[Effect]]:
    """A path, and the effects of reading it. This conversation's saved output has none, and its name is enough."""
    path, saved = context.resolve(name), saved_folder(context.conversation)
    if not context.workspace.is_ours(path) and not context.view.exists(path) and (saved / path.name).is_file():
        path = saved / path.name
    return path, [] if path.is_relative_to(saved) else context.reading(path)


def _with_trusted_addresses(outcome: ToolOutcome, context: ToolContext, path: Path, named: str) -> ToolOutcome:
    """The addresses in a file count as given if the assistant had no hand in it. Instructions grant nothing."""
    is_instruction = not INSTRUCTION_FILES.isdisjoint((path.name.lower(), Path(named).name.lower()))
    gives = path.stat().st_ctime < context.began and not is_instruction and not context.workspace.is_ours(path)
    return dataclasses.replace(outcome, gives=lambda _: gives)


async def read_as_document(
    context: ToolContext, path: Path, name: str, read: Callable[[bytes, threading.Event], DocumentText]
) -> ToolOutcome:
    def work(stopped: threading.Event) -> ToolOutcome:
        require(context, path, name)
        outcome, span = read(data := read_bytes(context.view, path, name, MAX_DOCUMENT_BYTES), stopped)
        return dataclasses.replace(outcome, shown=[Shown(path, digest_of(data), span, "document")])

    return _with_trusted_addresses(await stoppable(work), context, path, name)


def _describe(path: Path, name: str) -> str:
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode):
        return f"{name} -> {os.readlink(path)}"
    return f"{name}/" if stat.S_ISDIR(status.st_mode) else f"{name} ({size_text(status.st_size)})"


def _listing(folder: Path) -> ToolOutcome:
    names = sorted(os.listdir(folder))
    lines = [_describe(folder / name, name) for name in names[:MAX_NAMES]]
    if len(names) > MAX_NAMES:
        lines.append(f"[and {len(names) - MAX_NAMES} more: search_files finds names by pattern]")
    return ToolOutcome("\n".join(lines) or "[empty]", trimmed=len(names) > MAX_NAMES)


class ReadFile(Tool, frozen=True):
    """Read a text file, PDF, Office file or picture. A long one says how to go on."""

    name: ClassVar = "read_file"
    reads_only: ClassVar = True
    path: str
    first_line: Annotated[int, Meta(ge=1)] = 1
    lines: Annotated[int, Meta(ge=0)] = 0
    page: Annotated[int, Meta(ge=1)] = 1

    def propose(self, context: ToolContext) -> Action:
        path, effects = readable(context, self.path)
        return Action(lambda: self._read(context, path), effects)

    async def _read(self, context: ToolContext, path: Path) -> ToolOutcome:
        def read(data: bytes, stopped: threading.Event) -> DocumentText:
            formats = context.app.service(DocumentFormats)
            return formats.read(self.path, data, stopped, context.room, self.page, self.first_line, self.lines)

        text = await asyncio.to_thread(self._read_text, context, path)
        return text or await read_as_document(context, path, self.path, read)

    def _read_text(self, context: ToolContext, path: Path) -> ToolOutcome | None:
        """None for a document."""
        if context.view.is_folder(path):
            listing = _listing(path)
            heading = f"[{self.path} is a folder. Read one of its files:]"
            return dataclasses.replace(listing, text=f"{heading}\n{listing.text}")
        if not context.view.exists(path) and is_pattern(context, self.path):
            names = some([context.workspace.show(it) for it in matches(context, self.path)])
            raise YologateError(tr("Read one file at a time: {names}", names=names))
        require(context, path, self.path)
        if file_types.is_document(read_start(context.view, path, self.path, file_types.HEAD_BYTES), self.path):
            return None
        file = decode(data := read_bytes(context.view, path, self.path))
        if file is None:
            raise YologateError(f"{tr('{path} is not a text file.', path=self.path)} Use the shell to look into it.")
        remark = ""
        if file_types.suffix(self.path) in file_types.BINARY_SUFFIXES:
            remark = "[This is plain text, so the file is damaged or is not what its name says.]\n"
        # Before it is cut, since half a secret would not be recognised. To read a secret file took a yes.
        text = context.redactor.but([str(path)] if context.reading(path) else []).redact(LINE_END.sub("\n", file.text))
        room = context.room - len(remark)
        text, span, is_cut = take_lines(text, self.path, room, self.first_line, self.lines, self.page)
        outcome = ToolOutcome(remark + text, trimmed=is_cut, shown=[Shown(path, digest_of(data), span)])
        return _with_trusted_addresses(outcome, context, path, self.path)


class ListFiles(Tool, frozen=True):
    """List a folder."""

    name: ClassVar = "list_files"
    reads_only: ClassVar = True
    path: str = "."

    def propose(self, context: ToolContext) -> Action:
        folder, effects = readable(context, self.path or ".")
        tampering = [effect for effect in effects if effect.kind == "tamper"]
        return Action(lambda: asyncio.to_thread(self._list, context, folder), tampering)

    def _list(self, context: ToolContext, folder: Path) -> ToolOutcome:
        if not context.view.exists(folder) and is_pattern(context, self.path):
            lines = [_describe(it, context.workspace.show(it)) for it in matches(context, self.path)]
            return ToolOutcome("\n".join(lines))
        require(context, folder, self.path)
        if not folder.is_dir():
            raise YologateError(f"{self.path}: Not a directory. read_file reads it.")
        return _listing(folder)
