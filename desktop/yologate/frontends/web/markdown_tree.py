"""A model's Markdown as plain data, from which the page makes elements. No HTML passes between them."""

from typing import Any

from markdown_it.token import Token

from yologate.text.markdown import is_too_heavy, parser, split_at_addresses
from yologate.text.message_chunks import MessageChunk
from yologate.text.translation import tr

# Text, or [tag, attributes, *children].
Node = str | list[Any]


def _leaves(token: Token, in_link: bool) -> list[Node]:
    match token.type:
        case "text" if not in_link:
            parts = enumerate(split_at_addresses(token.content))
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
    if not is_too_heavy(markdown):
        root: list[Any] = ["", {}]
        _grow([root], parser().parse(markdown))
        return root[2:]
    return [["pre", {}, markdown]]


def piece_view(piece: MessageChunk, whole: str) -> dict[str, Any]:
    fence = piece.place.fence
    if fence is None:
        return {"text": piece.text}
    return {
        "text": piece.text,
        "code": True,
        "language": fence.language if fence.start == piece.place.at else None,
        "continues": piece.continues,
        "starts_line": whole[piece.place.at - 1] == "\n",
    }
