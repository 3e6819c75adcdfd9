"""Paths that matter wherever they are: secrets, files that run later, and Yologate's own."""

import functools
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from yologate.platform.folders import RESOURCES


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


def is_secret(path: Path | str) -> bool:
    return path_rule("secret").matches(path)


def runs_later(path: Path | str) -> bool:
    return path_rule("runs_later").matches(path)
