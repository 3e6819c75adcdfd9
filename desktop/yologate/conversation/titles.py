"""A conversation's title, which is also shown in the tray, in notifications and in other chats."""

from yologate.config.key_masking import without_keys
from yologate.text.formatting import one_line

MAX_TITLE = 60


def title_from(text: str) -> str:
    """The start of its first line."""
    # A key that is cut short is no longer known for one.
    first_line = without_keys(text[: 10 * MAX_TITLE].partition("\n")[0])
    return one_line(first_line[: 2 * MAX_TITLE].rstrip(), MAX_TITLE)
