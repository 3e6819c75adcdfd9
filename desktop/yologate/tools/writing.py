"""Tools that change files. Each stages its change, and the journal lands it."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from yologate.host.language import tr
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.tools.documents.kinds import BINARY_SUFFIXES, suffix
from yologate.tools.text import LINE_END, MAX_TEXT_BYTES, EncodingError, TextFile, decode, read_bytes
from yologate.tools.tool import FileChanges, Scene, Tool
from yologate.workspace.changes import Move, Put, Remove


def _first_missing(scene: Scene, path: Path) -> Path:
    """The topmost of `path` and its parents that has to be made, or `path` itself."""
    top = path
    while not scene.view.exists(top.parent):
        top = top.parent
    if not scene.view.is_folder(top.parent):
        raise YologateError(tr("{path} is not a folder.", path=scene.workspace.show(top.parent)))
    return top


def put(scene: Scene, path: Path, data: bytes, done: str, effects: Sequence[Effect] = ()) -> FileChanges:
    old = scene.view.lstat(path)
    # That a guess at a secret was right is not for the model to learn.
    if old and old.st_size == len(data) and not scene.reading(path) and scene.view.real(path).read_bytes() == data:
        return FileChanges([], f"{scene.workspace.show(path)} has this content already.")
    top = _first_missing(scene, path)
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
    return FileChanges([Put(top, stage / "new")], done, stage, effects)


def writable(scene: Scene, name: str) -> Path:
    path = scene.resolve(name)
    if name.endswith("/") or (scene.view.exists(path) and not scene.view.is_file(path)):
        raise YologateError(tr("{path} is not a regular file.", path=name))
    return path


def rewrite(scene: Scene, path: Path, work: Callable[[], tuple[bytes, str]]) -> FileChanges:
    """`work` reads the file, and gives its new content and what the model is told."""
    effects = scene.reading(path)
    try:
        return put(scene, path, *work(), effects)
    except YologateError as error:
        if not effects:
            raise
        # That a text is not in a secret says something about it, so that too waits for the yes.
        return FileChanges([], str(error), effects=effects, failed=True)


class WriteFile(Tool, frozen=True):
    """Write a whole text file, making its folders. To change part of a file, use edit_file."""

    name: ClassVar = "write_file"
    path: str
    content: str

    def summary(self) -> str:
        return self.path

    def propose(self, scene: Scene) -> FileChanges:
        path = writable(scene, self.path)
        status = scene.view.lstat(path)
        old = decode(read_bytes(scene.view, path, self.path)) if status and status.st_size <= MAX_TEXT_BYTES else None
        # Without a mark, UTF-16 is as likely to be a binary file.
        if old is None or (old.encoding.startswith(("utf-16", "utf-32")) and not old.mark):
            old = TextFile("")
        text = old.with_its_line_ends(self.content)
        done = f"Wrote {self.path}."
        if suffix(self.path) in BINARY_SUFFIXES:
            done += " It is plain text, whatever its name. For Word and Excel files, use the tools of `documents`."
        try:
            return put(scene, path, old.encode(text), done)
        except EncodingError:
            return put(scene, path, text.encode(), f"Wrote {self.path} as UTF-8, since {old.encoding} cannot hold it.")


class EditFile(Tool, frozen=True):
    """Replace `old`, which must occur exactly once in the file unless `all` is set, with `new`."""

    name: ClassVar = "edit_file"
    path: str
    old: str
    new: str
    all: bool = False

    def summary(self) -> str:
        return self.path

    def propose(self, scene: Scene) -> FileChanges:
        path = scene.resolve(self.path)
        return rewrite(scene, path, lambda: (self._edited(scene, path), f"Edited {self.path}."))

    def _edited(self, scene: Scene, path: Path) -> bytes:
        data = read_bytes(scene.view, path, self.path)
        file = decode(data)
        if file is None or file.encode(file.text) != data:
            raise YologateError(tr("{path} is not text in one encoding, so an edit could damage it.", path=self.path))
        if not self.old and file.text:
            raise YologateError(tr("The text to replace is empty."))
        old = "(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, LINE_END.split(self.old)))
        new = file.with_its_line_ends(self.new)
        text, count = re.subn(old, lambda _: new, file.text)
        if count == 0:
            raise YologateError(tr("The text to replace is not in {path}.", path=self.path))
        if count > 1 and not self.all:
            raise YologateError(
                tr("The text to replace occurs {count} times in {path}. Give more of it.", count=count, path=self.path)
            )
        return file.encode(text)


class MoveFile(Tool, frozen=True):
    """Move or rename a file or folder. A destination that is a folder receives it."""

    name: ClassVar = "move_file"
    source: str
    destination: str

    def summary(self) -> str:
        return f"{self.source} → {self.destination}"

    def propose(self, scene: Scene) -> FileChanges:
        source = _existing(scene, self.source)
        path = scene.resolve(self.destination, follow=False)
        if scene.view.is_folder(followed := scene.resolve(self.destination)) or self.destination.endswith("/"):
            path = followed / source.name
        if path.is_relative_to(source) or source.is_relative_to(path):
            raise YologateError(tr("{path} cannot be moved onto or into itself.", path=self.source))
        done = f"Moved {self.source} to {scene.workspace.show(path)}."
        top = _first_missing(scene, path)
        if top == path:
            return FileChanges([Move(path, source)], done)
        stage = scene.workspace.new_stage()
        (stage / "new" / path.parent.relative_to(top)).mkdir(parents=True)
        return FileChanges([Put(top, stage / "new"), Move(path, source)], done, stage)


class Delete(Tool, frozen=True):
    """Delete a file or a whole folder."""

    name: ClassVar = "delete"
    path: str

    def summary(self) -> str:
        return self.path

    def propose(self, scene: Scene) -> FileChanges:
        return FileChanges([Remove(_existing(scene, self.path))], f"Deleted {self.path}.")


def _existing(scene: Scene, name: str) -> Path:
    """What is to go from its place: a link itself, not what it leads to."""
    path = scene.resolve(name, follow=False)
    if not scene.view.exists(path):
        raise YologateError(tr("{path} does not exist.", path=name))
    if any(root.is_relative_to(path) for root in scene.workspace.roots) and not scene.workspace.tampers(path):
        raise YologateError(tr("{path} holds the workspace itself. Name what is in it.", path=name))
    return path
