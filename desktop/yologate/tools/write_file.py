"""Writing a file: the change is staged, and the journal lands it."""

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
from yologate.tools.shown_ranges import WHOLE, Written
from yologate.tools.text_file import MAX_TEXT_BYTES, EncodingError, TextFile, decode, read_bytes
from yologate.tools.tool import FileChanges, Tool, ToolContext
from yologate.workspace.changes import Put


def first_missing(scene: ToolContext, path: Path) -> Path:
    """The topmost of `path` and its parents that has to be made, or `path` itself."""
    top = path
    while not scene.view.exists(top.parent):
        top = top.parent
    if not scene.view.is_folder(top.parent):
        raise YologateError(tr("{path} is not a folder.", path=scene.workspace.show(top.parent)))
    return top


def put(scene: ToolContext, path: Path, data: bytes, done: str, written: Written | None = None) -> FileChanges:
    old = scene.view.lstat(path)
    # That a guess at a secret was right is not for the model to learn.
    if old and old.st_size == len(data) and not scene.reading(path) and scene.view.real(path).read_bytes() == data:
        return FileChanges([], f"{scene.workspace.show(path)} has this content already, so nothing changed.")
    top = first_missing(scene, path)
    stage = scene.workspace.new_stage()
    try:
        staged = stage / "new" / path.relative_to(top)
        staged.parent.mkdir(parents=True, exist_ok=True)
        staged.write_bytes(data)
        if old:
            if hasattr(os, "geteuid") and os.geteuid() == 0:
                os.chown(staged, old.st_uid, old.st_gid)
            shutil.copystat(scene.view.real(path), staged)
            os.utime(staged)
    except OSError:
        shutil.rmtree(stage)
        raise
    return FileChanges([Put(top, stage / "new")], done, stage, written=written)


def writable(scene: ToolContext, name: str) -> Path:
    path = scene.resolve(name)
    if name.endswith("/") or (scene.view.exists(path) and not scene.view.is_file(path)):
        advice = " Give a file's name. Its folders are made with it." * (
            name.endswith("/") or scene.view.is_folder(path)
        )
        raise YologateError(tr("{path} is not a regular file.", path=name) + advice)
    return path


def from_content(scene: ToolContext, path: Path, work: Callable[[], FileChanges], *others: Path) -> FileChanges:
    """For changes that `work` makes from what the file holds, and the others."""
    effects = [effect for it in dict.fromkeys((path, *others)) for effect in scene.reading(it)]
    try:
        return dataclasses.replace(work(), effects=effects)
    except YologateError as error:
        if not effects and scene.may_quote:
            raise
        # That a text is not in a file says something about it, so that too waits for the yes.
        return FileChanges([], str(error), effects=effects, failed=True)


def rewrite(scene: ToolContext, path: Path, work: Callable[[], tuple[bytes, str]]) -> FileChanges:
    """`work` gives the file's new content and what the model is told."""
    return from_content(scene, path, lambda: put(scene, path, *work()))


class WriteFile(Tool, frozen=True):
    """Write a whole text file, making its folders. To change part of a file, use edit_file."""

    name: ClassVar = "write_file"
    path: str
    content: str

    def summary(self) -> str:
        return self.path

    def propose(self, scene: ToolContext) -> FileChanges:
        path = writable(scene, self.path)
        status = scene.view.lstat(path)
        old = decode(read_bytes(scene.view, path, self.path)) if status and status.st_size <= MAX_TEXT_BYTES else None
        # Without a mark, UTF-16 is as likely to be a binary file.
        if old is None or (old.encoding.startswith(("utf-16", "utf-32")) and not old.mark):
            old = TextFile("")
        text = old.with_its_line_ends(self.content)
        done = f"Wrote {self.path}."
        if suffix(self.path) in BINARY_SUFFIXES:
            done += " It is plain text, whatever its name." + scene.app.service(DocumentFormats).writing_hint
        try:
            data = old.encode(text)
        except EncodingError:
            data, done = text.encode(), f"Wrote {self.path} as UTF-8, since {old.encoding} cannot hold it."
        return put(scene, path, data, done, Written(path, WHOLE))


class AppendFile(Tool, frozen=True):
    """Add lines at the end of a text file."""

    name: ClassVar = "append_file"
    path: str
    text: str

    def summary(self) -> str:
        return self.path

    def does_the_work_of(self) -> tuple[str, ...]:
        return ("edit_file",)

    def propose(self, scene: ToolContext) -> FileChanges:
        path = writable(scene, self.path)
        return from_content(scene, path, lambda: self._changes(scene, path))

    def _changes(self, scene: ToolContext, path: Path) -> FileChanges:
        data = read_bytes(scene.view, path, self.path) if scene.view.exists(path) else b""
        file = decode(data)
        if file is None or file.encode(file.text) != data or suffix(self.path) in BINARY_SUFFIXES:
            raise YologateError(tr("{path} is not text in one encoding, so an edit could damage it.", path=self.path))
        is_open = file.text and not file.text.endswith(("\n", "\r"))
        added = file.with_its_line_ends("\n" * bool(is_open) + self.text.removesuffix("\n") + "\n")
        return put(scene, path, file.encode(file.text + added), f"Added to {self.path}.", Written(path, None))
