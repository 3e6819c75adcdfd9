"""Parses a config file as git does. Includes are listed as settings, and never followed."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from yologate.workspace.changes import FileView
from yologate.workspace.git.process import GitError

_TOKEN = re.compile(
    r"""
      [ \t\r\n]+ | [#;].*
    | \[ (?=[^]]) (?P<section>[a-zA-Z0-9.-]*) (?: [ \t\r]+ "(?P<subsection>(?>(?:[^"\\\n]|\\.)*))" )? \]
    | (?P<name>[a-zA-Z][a-zA-Z0-9-]*) [ \t]*
      (?: (?=\n)
        | = (?>(?: [ \t\r] | \\\n | "(?:\\\n)*" )*)
          (?P<value> (?>(?: [^"\\\n#;] | \\[\ntbn\\"] | "(?>(?:[^"\\\n]|\\[\ntbn\\"])*)" )*) ) (?=[\n#;]) )
    | (?P<malformed>(?>(?:\\\n|.)+))
    """,
    re.VERBOSE,
)
_QUOTING = re.compile(r'(?s)\\.|"')
_ESCAPES = {"\\\n": "", "\\t": "\t", "\\b": "\b", "\\n": "\n", '"': ""}


def parse_config(data: bytes, strict: bool) -> Iterator[tuple[str, str]]:
    """Each key and value, in order. A line that git would refuse raises GitError if `strict`, or else is skipped."""
    prefix = ""
    text = os.fsdecode(data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")) + "\n\n"
    for token in _TOKEN.finditer(text):
        if token["malformed"] and strict:
            raise GitError(f"bad config line {text.count(chr(10), 0, token.start()) + 1}")
        if token["section"] is not None:
            prefix = token["section"].lower() + "."
            if token["subsection"] is not None:
                prefix += re.sub(r"\\(.)", r"\1", token["subsection"]) + "."
        elif token["name"]:
            value = _QUOTING.sub(lambda it: _ESCAPES.get(it[0], it[0][-1]), (token["value"] or "").rstrip(" \t\r"))
            # For git a NUL ends the string, so one in a subsection can spell any key.
            yield (prefix + token["name"].lower()).partition("\0")[0], value.partition("\0")[0]


class GitConfig:
    def __init__(self, view: FileView, file: Path) -> None:
        self.settings = list(parse_config(view.read(view.resolve(file)), strict=False))

    def values(self, key: str) -> list[str]:
        return [value for other, value in self.settings if other == key]

    def value(self, key: str, default: str = "") -> str:
        return [default, *self.values(key)][-1]

    def remote_urls(self) -> list[str]:
        return [value for key, value in self.settings if re.fullmatch(r"remote\..+\.url", key)]
