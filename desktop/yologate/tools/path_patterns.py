"""File names with wildcards and braces, as a shell reads them but in any letter case."""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import bracex

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.path_suggestions import children, what_is_there
from yologate.tools.tool import ToolContext
from yologate.workspace.ignore_walk import BULK_FOLDERS
from yologate.workspace.trees import folded

MAX_MATCHES = 1000
MAX_LOOKED_AT = 100_000

_WILDCARD = re.compile(r"[*?]|\[.+\]")
_BRACES = re.compile(r"\{.*(?:,|\.\.).*\}")


def is_pattern(context: ToolContext, name: str) -> bool:
    """A real name wins, whatever characters it has."""
    has_syntax = _WILDCARD.search(name) or _BRACES.search(name)
    return bool(has_syntax) and not context.view.exists(context.resolve(name, follow=False))


def alternatives(pattern: str) -> list[str]:
    try:
        return bracex.expand(pattern, keep_escapes=True, limit=MAX_MATCHES)
    except (bracex.ExpansionLimitException, RecursionError) as error:
        raise _too_wide(pattern) from error


def _too_wide(pattern: str) -> YologateError:
    return YologateError(
        tr(
            "{pattern} is too wide. A pattern may match {most} names, among {among}.",
            pattern=pattern,
            most=f"{MAX_MATCHES:,}",
            among=f"{MAX_LOOKED_AT:,}",
        )
    )


class _Expansion:
    def __init__(self, context: ToolContext, pattern: str) -> None:
        self._context, self._pattern = context, pattern
        self._looked_at = 0

    def _children(self, folder: Path) -> list[Path]:
        found = children(self._context, folder)
        self._looked_at += len(found) + 1
        if self._context.stopped.is_set():
            raise YologateError(tr("Stopped."))
        if self._looked_at > MAX_LOOKED_AT:
            raise _too_wide(self._pattern)
        return found

    def below(self, folder: Path, parts: Sequence[str]) -> Iterator[Path]:
        view, part, rest = self._context.view, parts[0], parts[1:]
        if self._context.workspace.is_ours(folder):
            # For the policy to refuse, with no word of what is in it.
            yield folder
        elif part == "**" and rest:
            yield from self.below(folder, rest)
            for path in self._children(folder):
                if not path.name.startswith(".") and path.name not in BULK_FOLDERS and view.is_folder(path):
                    yield from self.below(path, parts)
        elif not _WILDCARD.search(part) or view.exists(folder / part):
            path = view.resolve(folder / part, follow=bool(rest))
            if view.exists(path):
                yield from self.below(path, rest) if rest else [path]
        else:
            for path in self._children(folder):
                is_hidden = path.name.startswith(".") and not part.startswith(".")
                if is_hidden or not fnmatch.fnmatchcase(folded(path.name), folded(part)):
                    continue
                if not rest:
                    yield path
                elif view.is_folder(path):
                    yield from self.below(path, rest)


def matches(context: ToolContext, pattern: str) -> list[Path]:
    """At least one, in order, and none inside another."""
    expansion, found = _Expansion(context, pattern), set[Path]()
    for alternative in alternatives(pattern):
        named = context.named(alternative)
        parts = named.relative_to(
            top := context.workspace.root if named.is_relative_to(context.workspace.root) else Path(named.anchor)
        ).parts
        for path in expansion.below(top, parts) if parts else [top]:
            if not alternative.endswith("/") or context.view.is_folder(path):
                found.add(path)
    paths = sorted(path for path in found if found.isdisjoint(path.parents))
    if len(paths) > MAX_MATCHES:
        raise _too_wide(pattern)
    if not paths:
        there = what_is_there(context, context.resolve(pattern, follow=False))
        advice = "" if "**" in pattern else "\n**/ before a name looks in subfolders too."
        raise YologateError(f"{tr('Nothing matches {pattern}.', pattern=pattern)}\n{there}{advice}")
    return paths
