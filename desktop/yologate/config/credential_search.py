"""Searches a text for the shapes in rules/credentials.toml. RE2 takes time in step with the text."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from yologate.config.credential_values import Form, credential_rules, is_credential
from yologate.config.private_keys import armour_in, is_public, key_lines

Span = tuple[int, int]

_COLOUR = re.compile(r"\x1b\[[\d;]{0,40}[mK]")
# A link that a server on this computer gives out is there to be opened, and is of no use elsewhere.
_LOCAL_LINK = re.compile(r"://(?:localhost|127\.0\.0\.1|\[::1\]):\d+/\S*[?&]token=\Z")
_LONGEST_LINK = 200


class Shape(NamedTuple):
    pattern: str
    form: Form
    # Where the pattern has no group for one.
    name: str


def _options() -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return options


def shapes_of(rule: dict[str, Any]) -> Iterator[Shape]:
    parts = {name: part.replace("\\\n", "") for name, part in credential_rules()["parts"].items()}
    for pattern in rule["patterns"]:
        whole = re.sub(r"\{([a-z]+)\}", lambda it: f"(?:{parts[it[1]]})", pattern)
        yield Shape(f"(?m){whole}", rule["form"], f"any_{rule.get('name')}")


@functools.cache
def _shapes() -> tuple[list[Shape], Any]:
    """With what tells in one pass which of them occur."""
    import re2

    shapes = [shape for rule in credential_rules()["shape"] for shape in shapes_of(rule)]
    together = re2.Set.SearchSet(_options())
    for shape in shapes:
        together.Add(shape.pattern.encode())
    together.Compile()
    return shapes, together


@functools.cache
def _compiled(pattern: str) -> tuple[Any, int, int]:
    """With the numbers of the groups for the name and the value, or 0."""
    import re2

    regex = re2.compile(pattern.encode(), _options())
    return regex, regex.groupindex.get(b"name", 0), regex.groupindex.get(b"value", 0)


def _search(text: str) -> Iterator[Span]:
    for spelling, plain in credential_rules()["spellings"].items():
        text = text.replace(spelling, plain)
    # A byte for each character keeps the positions.
    data = text.encode("latin-1", "replace")
    shapes, together = _shapes()
    armour = armour_in(text)
    yield from key_lines(text, armour)
    for shape in (shapes[number] for number in together.Match(data) or ()):
        regex, name, value = _compiled(shape.pattern)
        for found in regex.finditer(data):
            start, end = found.span(value)
            named = text[slice(*found.span(name))] if name else shape.name
            if not is_credential(text[start:end], named, shape.form):
                continue
            if shape.form == "key line" and is_public(text, armour, start):
                continue
            if not (name and _LOCAL_LINK.search(text, max(0, start - _LONGEST_LINK), start)):
                yield start, end


def _search_through_colours(text: str) -> Iterator[Span]:
    colours = [it.span() for it in _COLOUR.finditer(text)]
    removed = [0, *itertools.accumulate(end - start for start, end in colours)]
    places = [start - before for (start, _), before in zip(colours, removed, strict=False)]
    for start, end in _search(_COLOUR.sub("", text) if colours else text):
        yield start + removed[bisect.bisect_right(places, start)], end + removed[bisect.bisect_left(places, end)]


def merged(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def find_credentials(text: str) -> list[Span]:
    """The start and end of each value, without its name or quotes. In order; none overlaps another or spans lines."""
    return merged(_search_through_colours(text))


def replaced(text: str, spans: Iterable[Span], mark: str) -> str:
    edges = [0, *itertools.chain.from_iterable(spans), len(text)]
    return mark.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
