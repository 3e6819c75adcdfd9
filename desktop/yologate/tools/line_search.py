"""Finds the lines of a file that match. RE2 takes time in step with the text, whatever the pattern."""

import re
from collections.abc import Iterator

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.text_file import BOM, decode

MAX_PATTERN = 2000
SNIFFED_BYTES = 8192

_LETTER = r"\pL\pM\pN_"
_CLASS_OR_ESCAPE = re.compile(r"(?s)\[\^?\]?(?>(?:\[:\w+:\]|\\.|[^]\\])*)\]|\\.")


def _for_every_script(pattern: str) -> str:
    """RE2's own \\w and \\b know only ASCII."""

    def widened(found: re.Match[str]) -> str:
        piece = found[0]
        if piece.startswith("["):
            return re.sub(r"(?s)\\.", lambda escape: _LETTER if escape[0] == r"\w" else escape[0], piece)
        if piece == r"\b":
            before, after = pattern[: found.start()][-1:], pattern[found.end() :][:1]
            if any(it.isalpha() and not it.isascii() for it in (before, after)):
                return rf"(?:^|$|[^{_LETTER}])"
        return {r"\w": f"[{_LETTER}]", r"\W": f"[^{_LETTER}]"}.get(piece, piece)

    return _CLASS_OR_ESCAPE.sub(widened, pattern)


def as_utf8(data: bytes) -> bytes:
    """With \\n for line ends, and empty for what is not text."""
    if not data.isascii() or b"\0" in data:
        is_binary = b"\0" in data[:SNIFFED_BYTES] and decode(data[:SNIFFED_BYTES]) is None
        file = None if is_binary else decode(data)
        data = file.text.removeprefix(BOM).encode(errors="replace") if file else b""
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


class LinePattern:
    def __init__(self, text: str, is_regex: bool) -> None:
        import re2

        if len(text) > MAX_PATTERN:
            raise YologateError(tr("The text to find is longer than {most} characters.", most=f"{MAX_PATTERN:,}"))
        options = re2.Options()
        options.case_sensitive = options.log_errors = False
        options.never_nl = options.never_capture = True
        source = _for_every_script(text) if is_regex else re2.escape(text)
        try:
            self._search = re2.compile(f"(?m){source}".encode(errors="replace"), options).search
        except re2.error as error:
            cause = error.args[0].decode(errors="replace").replace("(?m)", "")
            advice = "There is no look-around or back-reference. For plain text, set regex=false."
            raise YologateError(f"{tr('This is not a valid regex: {cause}', cause=cause)}\n{advice}") from error

    def start_in(self, line: str) -> int | None:
        found = self._search(data := line.encode())
        return len(data[: found.start()].decode(errors="ignore")) if found else None

    def lines(self, data: bytes) -> Iterator[tuple[int, str]]:
        """Each with its number."""
        start, number = 0, 1
        while start < len(data) and (found := self._search(data, start)):
            line_start = data.rfind(b"\n", 0, found.start()) + 1
            if line_start == len(data):
                return
            number += data.count(b"\n", start, line_start)
            end = end if (end := data.find(b"\n", found.start())) >= 0 else len(data)
            yield number, data[line_start:end].decode()
            start, number = end + 1, number + 1
