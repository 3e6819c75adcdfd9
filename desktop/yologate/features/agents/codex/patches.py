"""Codex's patch format, applied to text as Codex would, so that the result can be judged first."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from yologate.features.agents.tools.writing import FileDraft, WritingTool, ascii_punctuation
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import ToolContext

_HEADS = {"*** Add File: ": "add", "*** Delete File: ": "delete", "*** Update File: ": "update"}
# Lines are compared in each of these ways in turn.
_NORMALISERS: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip, lambda it: ascii_punctuation(it.strip()))


@dataclass
class Hunk:
    # A line somewhere above it.
    anchor: str = ""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    at_end: bool = False


@dataclass
class FilePatch:
    action: str
    path: str
    moved_to: str = ""
    hunks: list[Hunk] = field(default_factory=list)

    def take(self, line: str) -> bool:
        """False for a line that has no place here."""
        if self.action == "delete" or (self.action == "add" and not line.startswith("+")):
            return not line.strip()
        if line.startswith("*** Move to: ") and not self.hunks:
            self.moved_to = line.removeprefix("*** Move to: ").strip()
        elif line.rstrip() == "@@" or line.startswith("@@ "):
            self.hunks.append(Hunk(line[3:]))
        elif line.rstrip() == "*** End of File" and self.hunks:
            self.hunks[-1].at_end = True
        elif line[:1] in " +-":
            self._take_change(line)
        else:
            return False
        return True

    def _take_change(self, line: str) -> None:
        if not line and (not self.hunks or self.hunks[-1].at_end):
            return
        self.hunks = self.hunks or [Hunk()]
        if not line.startswith("+"):
            self.hunks[-1].old.append(line[1:])
        if not line.startswith("-"):
            self.hunks[-1].new.append(line[1:])

    def applied_to(self, text: str) -> str:
        lines = text.removesuffix("\n").split("\n") if text else []
        done: list[str] = []
        appended: list[str] = []
        copied = position = 0
        finder = _Finder(lines)
        for hunk in self.hunks:
            if hunk.anchor:
                position = self._found(finder.find([hunk.anchor], position, False)) + 1
            if not hunk.old:
                appended += hunk.new
                continue
            old, new = hunk.old, hunk.new
            if (at := finder.find(old, position, hunk.at_end)) < 0 and not old[-1]:
                old, new = old[:-1], new[:-1] if new[-1:] == [""] else new
                at = finder.find(old, position, hunk.at_end)
            done += [*lines[copied : self._found(at)], *new]
            copied = position = at + len(old)
        return "".join(f"{line}\n" for line in (*done, *lines[copied:], *appended))

    def _found(self, at: int) -> int:
        if at < 0:
            raise YologateError(tr("The lines that the patch expects are not in {path}.", path=self.path))
        return at


class _Finder:
    """Searches joined text, which takes linear time whatever the lines are."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._forms: dict[Callable[[str], str], tuple[str, list[int]]] = {}

    def find(self, wanted: Sequence[str], start: int, at_end: bool) -> int:
        start = max(start, len(self._lines) - len(wanted)) if at_end else start
        for normalise in _NORMALISERS:
            text, offsets = self._form(normalise)
            at = text.find("\n".join(["", *map(normalise, wanted), ""]), offsets[start])
            if at >= 0:
                return start + text.count("\n", offsets[start], at)
        return -1

    def _form(self, normalise: Callable[[str], str]) -> tuple[str, list[int]]:
        if normalise not in self._forms:
            lines = list(map(normalise, self._lines))
            offsets = list(itertools.accumulate((len(line) + 1 for line in lines), initial=0))
            self._forms[normalise] = "\n".join(["", *lines, ""]), offsets
        return self._forms[normalise]


def parse_patch(text: str) -> list[FilePatch]:
    lines = text.strip().replace("\r\n", "\n").split("\n")
    if lines[0].startswith("<<") and lines[-1].endswith("EOF"):
        lines = lines[1:-1]
    if len(lines) < 3 or lines[0].strip() != "*** Begin Patch" or lines[-1].strip() != "*** End Patch":
        raise YologateError(tr("A patch begins with “*** Begin Patch” and ends with “*** End Patch”."))
    patches: list[FilePatch] = []
    for number, line in enumerate(lines[1:-1], 2):
        # Codex may take an indented heading for one, so it is never passed over as context.
        head = next((head for head in _HEADS if line.lstrip().startswith(head)), None)
        is_ambiguous = head and line.startswith(" ") and patches and patches[-1].action == "update"
        if head and not is_ambiguous:
            patches.append(FilePatch(_HEADS[head], line.strip().removeprefix(head)))
        elif is_ambiguous or not patches or not patches[-1].take(line):
            raise YologateError(tr("Line {line} of the patch cannot be read.", line=number))
    return patches


class ApplyPatch(WritingTool, frozen=True):
    command: str

    def summary(self) -> str:
        return ", ".join(dict.fromkeys(patch.path for patch in parse_patch(self.command)))

    def fill(self, context: ToolContext, draft: FileDraft) -> None:
        for patch in parse_patch(self.command):
            path, named = self.locate(context, patch.path), self.locate(context, patch.path, follow=False)
            if patch.action == "delete":
                if not draft.exists(named):
                    raise YologateError(tr("{path} does not exist.", path=patch.path))
                draft.texts[named] = None
                continue
            text = patch.applied_to(draft.read(path) if patch.action == "update" else "")
            draft.texts[self.locate(context, patch.moved_to) if patch.moved_to else path] = text
            if patch.moved_to:
                draft.texts[named] = None
