"""A model's Markdown as a tree of plain data, which the window and the web page draw. Raw HTML stays text."""

import functools
import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from yologate.text.translation import tr

# Past these, a piece is shown as it was written: no reply needs them, and they are slow to parse or lay out.
_MOST_CELLS = 500
_MOST_MARKS = 600
_MARKS = re.compile(r"[\[*_~>`<]")
_WEB_ADDRESS = re.compile(r"(https?://[!#-'*-;=?-Z_a-z~]*[\w/=])", re.ASCII)
# Text, or [tag, attributes, *children].
Node = str | list[Any]


@functools.cache
def _parser() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False, "maxNesting": 12}).enable(["table", "strikethrough"])
    # A link's reference may be defined in another chunk, so definitions stay visible.
    return markdown.disable("reference")


def _is_too_heavy(markdown: str) -> bool:
    lines = markdown.splitlines()
    cells = len(lines) * max((line.count("|") for line in lines), default=0)
    return cells > _MOST_CELLS or len(_MARKS.findall(markdown)) > _MOST_MARKS


def _leaves(token: Token, in_link: bool) -> list[Node]:
    match token.type:
        case "text" if not in_link:
            parts = enumerate(_WEB_ADDRESS.split(token.content))
            return [["a", {"href": part}, part] if number % 2 else part for number, part in parts if part]
        case "code_inline":
            return [["code", {}, token.content]]
        case "fence" | "code_block":
            return [["pre", {}, token.content.rstrip()]]
        case "image":
            name = tr("Image: {name}", name=token.content or token.attrs["src"])
            return [name if in_link else ["a", {"href": token.attrs["src"]}, name]]
        case "softbreak" | "hardbreak" | "hr":
            return [[token.tag, {}]]
    return [token.content]


def _grow(branch: list[list[Any]], tokens: list[Token]) -> None:
    for token in tokens:
        if token.hidden:
            continue
        if token.type == "inline":
            _grow(branch, token.children or [])
        elif token.nesting > 0:
            branch.append([token.tag, token.attrs])
            branch[-2].append(branch[-1])
        elif token.nesting < 0:
            branch.pop()
        else:
            branch[-1] += _leaves(token, any(node[0] == "a" for node in branch))


def tree(markdown: str) -> list[Node]:
    if not _is_too_heavy(markdown):
        root: list[Any] = ["", {}]
        _grow([root], _parser().parse(markdown))
        return root[2:]
    return [["pre", {}, markdown]]
