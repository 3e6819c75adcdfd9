"""Paths that matter wherever they are: secrets, files that run later, and Yologate's own."""

import functools
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from yologate.config.credential_search import find_credentials
from yologate.config.credential_values import looks_random
from yologate.platform.folders import RESOURCES

SNIFFED_BYTES = 16_384


def compile_patterns(patterns: list[str]) -> re.Pattern[str]:
    """Matches a POSIX path that ends in one of these patterns, or lies below one that does."""
    parts = (re.escape(pattern).replace(r"\*\*/", "(?:.+/)?").replace(r"\*", "[^/]*") for pattern in patterns)
    return re.compile(f"(?:^|/)(?:{'|'.join(parts) or '(?!)'})(?:/|$)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class PathRule:
    reason: str
    patterns: re.Pattern[str]
    exceptions: re.Pattern[str]

    def matches(self, path: PurePath | str) -> bool:
        text = path if isinstance(path, str) else path.as_posix()
        return bool(self.patterns.search(text)) and not self.exceptions.search(text)


@functools.cache
def path_rules() -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "rules" / "paths.toml").read_text(encoding="utf-8"))


@functools.cache
def path_rule(name: str) -> PathRule:
    rule = path_rules()[name]
    return PathRule(rule["reason"], compile_patterns(rule["patterns"]), compile_patterns(rule["except"]))


def _holds_no_key(path: Path | str) -> bool:
    """True of a folder, an archive such as Keynote's, a public key and prose. Of what cannot be looked into, false."""
    if not os.path.isabs(path) or not os.path.isfile(path):
        return os.path.isabs(path) and os.path.isdir(path)
    try:
        with open(path, "rb") as file:
            start = file.read(SNIFFED_BYTES)
    except OSError:
        return False
    text = start.decode(errors="replace")
    if start.startswith(b"PK\3\4"):
        return True
    if len(start) == SNIFFED_BYTES or "\ufffd" in text or "PRIVATE" in text or find_credentials(text):
        return False
    is_prose = len(words := text.split()) >= 30 and not any(looks_random(word, 16) for word in words)
    return is_prose or bool(re.match(r"\s*-----BEGIN [A-Z ]*(PUBLIC KEY|CERTIFICATE)", text))


def is_secret(path: Path | str) -> bool:
    if path_rule("secret").matches(path):
        return True
    # Only the last name counts: Keynote also saves a talk as a folder.
    is_named = path_rule("possible_key").matches(path) and path_rule("possible_key").matches(os.path.basename(path))
    return is_named and not _holds_no_key(path)


def runs_later(path: Path | str) -> bool:
    return path_rule("runs_later").matches(path)
