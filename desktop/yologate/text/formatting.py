"""Makes untrusted text safe to display, and formats sizes and command output."""

import re

# Controls other than tab and line feed, and what is invisible or reorders the text around it.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")


def visible(text: str) -> str:
    """Untrusted text with each hidden character spelt out, as in <U+202E>."""
    return _HIDDEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    """As `visible`, for a place where a line break could pass for our own text."""
    line = visible(text).replace("\n", " ⏎ ").replace("\t", " ")
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def size_text(size: int) -> str:
    amount = float(size)
    for unit in ("B", "kB", "MB", "GB"):
        if amount < 1000:
            return f"{amount:.0f} {unit}" if unit == "B" else f"{amount:.1f} {unit}"
        amount /= 1000
    return f"{amount:.1f} TB"


def readable(output: str) -> str:
    """Without a terminal's colours, and with each redraw of a progress bar on a line of its own."""
    return _COLOURS.sub("", output).replace("\r\n", "\n").replace("\r", "\n")
