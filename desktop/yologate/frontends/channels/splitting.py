"""Long text as several messages."""

from collections.abc import Iterator


def split(text: str, limit: int) -> Iterator[str]:
    """Parts of at most `limit` characters, cut at a paragraph, a line or a word where one is near. None is blank."""
    start = 0
    while start < len(text):
        end = start + limit
        if end < len(text):
            cuts = (text.rfind(gap, start + limit // 2, end) for gap in ("\n\n", "\n", " "))
            end = next((cut + 1 for cut in cuts if cut >= 0), end)
        if (part := text[start:end].strip("\n")).strip():
            yield part
        start = end
