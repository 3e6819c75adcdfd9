"""The Markdown parser that every front end uses for a model's replies. Raw HTML stays text."""

import functools
import re

from markdown_it import MarkdownIt

# Past these, a piece is shown as it was written: no reply needs them, and they are slow to parse or lay out.
_MOST_CELLS = 500
_MOST_MARKS = 600
_MARKS = re.compile(r"[\[*_~>`<]")


@functools.cache
def parser() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False, "maxNesting": 12}).enable(["table", "strikethrough"])
    # A link's reference may be defined in another chunk, so definitions stay visible.
    return markdown.disable("reference")


def is_too_heavy(markdown: str) -> bool:
    lines = markdown.splitlines()
    cells = len(lines) * max((line.count("|") for line in lines), default=0)
    return cells > _MOST_CELLS or len(_MARKS.findall(markdown)) > _MOST_MARKS


def split_at_addresses(text: str) -> list[str]:
    """Every second part is a web address."""
    return re.split(r"(https?://[!#-'*-;=?-Z_a-z~]*[\w/=])", text, flags=re.ASCII)
