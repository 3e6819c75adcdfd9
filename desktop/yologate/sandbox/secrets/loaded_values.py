"""Hides more of a secret file than other output needs, where a program has really had its values."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from yologate.config.credential_search import merged, replaced
from yologate.config.key_masking import MARK
from yologate.sandbox.secrets.decoys import MAX_SECRET_BYTES, known_values

# A part of a value that is this long gives it away, and a weak one from this length.
PART, SHORTEST = 12, 5
MAX_PARTS = 2000


def without_parts(text: str, secrets: Iterable[Path]) -> str:
    """A value that is an ordinary word stays, or `postgres` could never be said."""
    patterns: set[str] = set()
    for secret in secrets:
        with contextlib.suppress(OSError), secret.open("rb") as file:
            for value in (it.decode(errors="replace") for it in known_values(file.read(MAX_SECRET_BYTES), SHORTEST)):
                if len(value) < PART and not value.isalpha():
                    patterns.add(rf"(?<!\w){re.escape(value)}(?!\w)")
                patterns.update(re.escape(value[at : at + PART]) for at in range(min(len(value), 200) - PART + 1))
    if not patterns:
        return text
    found = re.finditer(f"(?=({'|'.join(sorted(patterns)[:MAX_PARTS])}))", text)
    return replaced(text, merged([it.span(1) for it in found]), MARK)
