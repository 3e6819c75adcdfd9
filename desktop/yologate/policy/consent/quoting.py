"""Blanks out what the owner did not say in their own voice: quotations, code and pasted logs."""

import re

# Stands in for each hidden character, and is read as an unknown word.
HIDDEN = "\ufffc"

_PAIRS = ('""', "“”", "„“", "「」", "『』", "«»", "‹›", "《》", "〈〉", "【】", "〝〞", "[]", "{}", "<>")
# A quotation that is never closed runs to the end. Every choice consumes what it scans, so the time is linear.
_QUOTED = re.compile(
    "|".join(
        [
            r"(`+|~{2,}|\"{3}|'{3})(?s:.*?)(?:\1|\Z)",
            r"(?m:^(?:[ ]{0,3}[>|$#%]|[ ]{4}|\t|//|--\s|[+-]{3}|\W?\d{2,4}[-/:]\d\d[-/:]\d).*)",
            r"(?m:^\[[^\]\n]*\].*)",
            r"(?<![a-z0-9])'(?s:.*?)(?:'(?![a-z])|\Z)",
            r"(?<![a-z0-9])<\w[^>]*>(?s:.*)",
            *(rf"{re.escape(left)}[^{re.escape(right)}]*{re.escape(right)}?" for left, right in map(tuple, _PAIRS)),
            r"[”」』](?s:.*)",
        ]
    )
)
_ASCII_RUN = re.compile(r"[a-z0-9_/\\=.@:+-]+")
_CODE = re.compile(r"[_/\\=@]|^--?[a-z]|[a-z0-9]\.[a-z]|^\.[a-z]|[0-9]:[0-9]")
_NOT_CODE = re.compile(r"(?:w/o?|/safe|/yolo)[.:]*")


def _hide(found: re.Match[str]) -> str:
    return HIDDEN * len(found[0])


def _hide_code(run: re.Match[str]) -> str:
    return _hide(run) if _CODE.search(run[0]) and not _NOT_CODE.fullmatch(run[0]) else run[0]


def own_words(folded: str) -> str:
    """Keeps every character in its place."""
    return _ASCII_RUN.sub(_hide_code, _QUOTED.sub(_hide, folded))
