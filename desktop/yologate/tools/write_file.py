"""The tools that write and append to a file, and the staging of new content that other tools share."""

import dataclasses
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.document_formats import DocumentFormats
from yologate.tools.file_types import BINARY_SUFFIXES, suffix
from yologate.tools.hidden_values import carried_over, losses, put_back, slotted, taken_out
from yologate.tools.shown_ranges import WHOLE, Written
from yologate.tools.text_file import (
    MAX_TEXT_BYTES,
    EncodingError,
    TextFile,
    decode,
    decode_for_edit,
    not_editable,
    read_bytes,
)
from yologate.tools.tool import FileChanges, Tool, ToolContext
from yologate.workspace.changes import Put


def first_missing(context: ToolContext, path: Path) -> Path:
    """The topmost of `path` and its parents that has to be made, or `path` itself."""
    top = path
    while not context.view.exists(top.parent):
        top = top.parent
    if not context.view.is_folder(top.parent):
        raise YologateError(tr("{path} is not a folder.", path=context.workspace.show(top.parent)))
    return top


def put(context: ToolContext, path: Path, data: bytes, done: str, written: Written | None = None) -> FileChanges:
    old = context.view.lstat(path)
    # That a guess at a secret was right is not for the model to learn.
    if old and old.st_size == len(data) and not context.reading(path) and context.view.real(path).read_bytes() == data:
        return FileChanges([], f"{context.workspace.show(path)} has this content already, so nothing changed.")
    top = first_missing(context, path)
    stage = context.workspace.new_stage()
    try:
        staged = stage / "new" / path.relative_to(top)
        staged.parent.mkdir(parents=True, exist_ok=True)
        staged.write_bytes(data)
        if old:
            if hasattr(os, "geteuid") and os.geteuid() == 0:
                os.chown(staged, old.st_uid, old.st_gid)
            shutil.copystat(context.view.real(path), staged)
            os.utime(staged)
    except OSError:
        shutil.rmtree(stage)
        raise
    return FileChanges([Put(top, stage / "new")], done, stage, written=written)


def writable(context: ToolContext, name: str) -> Path:
    path = context.resolve(name)
    is_folder = name.endswith("/") or context.view.is_folder(path)
    if is_folder or (context.view.exists(path) and not context.view.is_file(path)):
        advice = " Give a file's name. Its folders are made with it." * is_folder
        raise YologateError(tr("{path} is not a regular file.", path=name) + advice)
    return path


def from_content(context: ToolContext, path: Path, work: Callable[[], FileChanges], *others: Path) -> FileChanges:
    """For changes that `work` makes from what the file holds, and the others."""
    effects = [effect for it in dict.fromkeys((path, *others)) for effect in context.reading(it)]
    try:
        changes = work()
        return dataclasses.replace(changes, effects=[*effects, *changes.effects])
    except YologateError as error:
        if not effects and context.may_quote:
            raise
        # That a text is not in a file says something about it, so that too waits for the yes.
        return FileChanges([], str(error), effects=effects, failed=True)


class WriteFile(Tool, frozen=True):
    """Write a whole text file, making its folders. To change part of a file, use edit_file."""

    name: ClassVar = "write_file"
    path: str
    content: str

    def propose(self, context: ToolContext) -> FileChanges:
        path = writable(context, self.path)
        status = context.view.lstat(path)
        old = decode(read_bytes(context.view, path, self.path)) if status and status.st_size <= MAX_TEXT_BYTES else None
        # Without a mark, UTF-16 is as likely to be a binary file.
        if old is None or (old.encoding.startswith(("utf-16", "utf-32")) and not old.mark):
            old = TextFile("")
        seen, values = taken_out(context, path, old.text, self.content)
        text = slotted(old.with_its_line_ends(self.content))
        text = put_back(text, carried_over(seen, values, text))
        done = f"Wrote {self.path}."
        if suffix(self.path) in BINARY_SUFFIXES:
            done += " It is plain text, whatever its name." + context.app.service(DocumentFormats).writing_hint
        try:
            data = old.encode(text)
        except EncodingError:
            data, done = text.encode(), f"Wrote {self.path} as UTF-8, since {old.encoding} cannot hold it."
        changes = put(context, path, data, done, Written(path, WHOLE))
        return dataclasses.replace(changes, effects=losses(context, path, values, text))


class AppendFile(Tool, frozen=True):
    """Add lines at the end of a text file."""

    name: ClassVar = "append_file"
    path: str
    text: str

    def does_the_work_of(self) -> tuple[str, ...]:
        return ("edit_file",)

    def propose(self, context: ToolContext) -> FileChanges:
        path = writable(context, self.path)
        return from_content(context, path, lambda: self._changes(context, path))

    def _changes(self, context: ToolContext, path: Path) -> FileChanges:
        data = read_bytes(context.view, path, self.path) if context.view.exists(path) else b""
        if suffix(self.path) in BINARY_SUFFIXES:
            raise not_editable(self.path)
        file = decode_for_edit(data, self.path)
        is_open = file.text and not file.text.endswith(("\n", "\r"))
        added = file.with_its_line_ends("\n" * bool(is_open) + self.text.removesuffix("\n") + "\n")
        return put(context, path, file.encode(file.text + added), f"Added to {self.path}.", Written(path, None))
