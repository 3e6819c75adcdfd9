"""Escapes untrusted text for a button or a menu item, where & would mark a shortcut."""

from yologate.text.formatting import one_line


def caption(text: str, width: int = 48) -> str:
    return one_line(text, width).replace("&", "&&")
