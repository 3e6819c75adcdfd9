"""Markdown for a platform's styles, which keeps code and quotations apart from a person's own words."""

import re


def _fence(text: str, mark: str, least: int) -> str:
    return mark * max([least, *(len(run) + 1 for run in re.findall(f"{mark}+", text))])


def as_block(text: str) -> str:
    fence = _fence(text, "`", 3)
    return f"\n{fence}\n{text}\n{fence}\n"


def as_code(text: str) -> str:
    return as_block(text) if "\n" in text or "`" in text else f"`{text}`"


def as_struck(text: str) -> str:
    fence = _fence(text, "~", 2)
    return f"{fence} {text} {fence}" if "~" in text else f"{fence}{text}{fence}"


def as_quotation(text: str) -> str:
    return "\n" + "".join(f"> {line}\n" for line in text.splitlines())


def as_link(text: str, url: str) -> str:
    return text if url in ("", text) else f"[{text}]({url})"
