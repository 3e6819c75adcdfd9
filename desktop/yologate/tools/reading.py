"""Tools that look at files: read, list and search."""

import asyncio
import dataclasses
import itertools
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta
from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from yologate.host.display import size_text
from yologate.host.language import tr
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.tools.documents import kinds
from yologate.tools.documents.jobs import Read
from yologate.tools.documents.reading import MAX_DOCUMENT_BYTES, read
from yologate.tools.text import LINE_END, decode, read_bytes, read_start
from yologate.tools.tool import Action, Outcome, Scene, Tool

MAX_NAMES = 1000
MAX_MATCHES = 200
MAX_MATCH_LENGTH = 300
MAX_SEARCHED_FILES = 50_000
NOT_SEARCHED = {".git", ".hg", ".venv", "node_modules", "__pycache__"}
INSTRUCTION_FILES = {"agents.md", "skill.md"}


def _look(work: Callable[[], Outcome], effects: Sequence[Effect]) -> Action:
    return Action(lambda: asyncio.to_thread(work), effects)


def _tampering(scene: Scene, path: Path) -> list[Effect]:
    return [effect for effect in scene.reading(path) if effect.kind == "tamper"]


def _giving(outcome: Outcome, scene: Scene, path: Path, named: str) -> Outcome:
    """The addresses in a file count as given if the assistant had no hand in it. Instructions grant nothing."""
    is_instruction = not INSTRUCTION_FILES.isdisjoint((path.name.lower(), Path(named).name.lower()))
    gives = path.stat().st_ctime < scene.began and not is_instruction
    return dataclasses.replace(outcome, gives=lambda _: gives)


async def read_as_document(scene: Scene, path: Path, job: Read) -> Outcome:
    """`job` is yet to get the file's content."""
    data = await asyncio.to_thread(read_bytes, scene.view, path, job.name, MAX_DOCUMENT_BYTES)
    return _giving(await read(replace(job, data=data)), scene, path, job.name)


class ReadFile(Tool, frozen=True):
    """Read a text file, PDF, Office file or picture. For a long one, give the first line (from 1) and how many
    lines, or the page, slide or sheet to start at."""

    name: ClassVar = "read_file"
    reads_only: ClassVar = True
    path: str
    first_line: Annotated[int, Meta(ge=1)] = 1
    lines: Annotated[int, Meta(ge=0)] = 0
    page: Annotated[int, Meta(ge=1)] = 1

    def summary(self) -> str:
        return self.path

    def propose(self, scene: Scene) -> Action:
        path = scene.resolve(self.path)
        return Action(lambda: self._read(scene, path), scene.reading(path))

    async def _read(self, scene: Scene, path: Path) -> Outcome:
        return await asyncio.to_thread(self._read_text, scene, path) or await read_as_document(
            scene, path, Read(self.path, b"", scene.room, self.page, self.first_line, self.lines)
        )

    def _read_text(self, scene: Scene, path: Path) -> Outcome | None:
        """None for a document."""
        if kinds.is_document(read_start(scene.view, path, self.path, kinds.HEAD_BYTES), self.path):
            return None
        file = decode(read_bytes(scene.view, path, self.path))
        if file is None:
            raise YologateError(tr("{path} is not a text file.", path=self.path))
        text = LINE_END.sub("\n", file.text)
        if self.first_line > 1 or self.lines:
            lines = text.removesuffix("\n").split("\n")
            chosen = lines[self.first_line - 1 :][: self.lines or None]
            text = "\n".join([f"[{len(chosen)} of {len(lines)} lines, from line {self.first_line}]", *chosen])
        if kinds.suffix(self.path) in kinds.BINARY_SUFFIXES:
            text = f"[This is plain text, so the file is damaged or is not what its name says.]\n{text}"
        return _giving(Outcome(text), scene, path, self.path)


class ListFiles(Tool, frozen=True):
    """List a folder."""

    name: ClassVar = "list_files"
    reads_only: ClassVar = True
    path: str = "."

    def summary(self) -> str:
        return self.path

    def propose(self, scene: Scene) -> Action:
        folder = scene.resolve(self.path or ".")
        return _look(lambda: self._list(folder), _tampering(scene, folder))

    def _list(self, folder: Path) -> Outcome:
        names = sorted(os.listdir(folder))
        lines = [self._describe(folder / name) for name in names[:MAX_NAMES]]
        if len(names) > MAX_NAMES:
            lines.append(f"[and {len(names) - MAX_NAMES} more]")
        return Outcome("\n".join(lines) or "[empty]", trimmed=len(names) > MAX_NAMES)

    @staticmethod
    def _describe(path: Path) -> str:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return f"{path.name} -> {os.readlink(path)}"
        return f"{path.name}/" if stat.S_ISDIR(status.st_mode) else f"{path.name} ({size_text(status.st_size)})"


class SearchFiles(Tool, frozen=True):
    """Find lines that hold `text` (plain, any case) in files named like `glob`. With no text, find the files."""

    name: ClassVar = "search_files"
    reads_only: ClassVar = True
    text: str = ""
    path: str = "."
    glob: str = "*"

    def summary(self) -> str:
        return f"{self.text or self.glob} in {self.path}"

    def propose(self, scene: Scene) -> Action:
        top = scene.resolve(self.path or ".")
        return _look(lambda: self._search(scene, top), _tampering(scene, top))

    def _search(self, scene: Scene, top: Path) -> Outcome:
        if not top.exists():
            raise YologateError(tr("{path} does not exist.", path=self.path))
        files = self._files(scene, top)
        glob = GitIgnoreSpec.from_lines([re.sub(r"^\./", "/", self.glob.lower()) or "*"])
        base = top if top.is_dir() else top.parent
        searched = (
            path
            for path in itertools.islice(files, MAX_SEARCHED_FILES)
            if glob.match_file(path.relative_to(base).as_posix().lower())
        )
        found = list(itertools.islice((line for path in searched for line in self._matches(scene, path)), MAX_MATCHES))
        if trimmed := len(found) == MAX_MATCHES or next(files, None) is not None:
            found.append("[stopped early: narrow the search]")
        return Outcome("\n".join(found) or "[nothing found]", trimmed=trimmed)

    @staticmethod
    def _files(scene: Scene, top: Path) -> Iterator[Path]:
        if not top.is_dir():
            yield top
        for parent, folders, names in os.walk(top):
            folders[:] = sorted(
                name for name in folders if name not in NOT_SEARCHED and not scene.workspace.is_ours(Path(parent, name))
            )
            yield from (Path(parent, name) for name in sorted(names))

    def _matches(self, scene: Scene, path: Path) -> Iterator[str]:
        shown = scene.workspace.show(path)
        if not self.text:
            yield shown
            return
        # A secret is passed over whether or not it matches, or the search would spell it out letter by letter.
        if scene.reading(path):
            return
        try:
            file = decode(read_bytes(scene.view, path, shown))
        except (YologateError, OSError):
            return
        wanted = self.text.casefold()
        if file and wanted in file.text.casefold():
            for number, line in enumerate(LINE_END.split(file.text), 1):
                if (at := line.casefold().find(wanted)) >= 0:
                    start = max(0, at - MAX_MATCH_LENGTH // 2) if len(line) > MAX_MATCH_LENGTH else 0
                    yield f"{shown}:{number}: {line[start : start + MAX_MATCH_LENGTH]}"
