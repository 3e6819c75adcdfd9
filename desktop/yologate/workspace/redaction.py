"""Keeps the values in secret files out of text, by whatever route they got there."""

import functools
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from yologate.config.key_masking import MARK, known_keys
from yologate.platform.folders import home_folder
from yologate.workspace.encoded_secrets import disguises
from yologate.workspace.secret_files import secret_files
from yologate.workspace.sensitive_paths import path_rules
from yologate.workspace.workspace import Workspace

MAX_FILE_BYTES = 256_000
# A shorter value, or an ordinary word, would be found in text that has nothing to do with it.
MIN_LENGTH = 8
MIN_WORD_LENGTH = 12

_NAMED = re.compile(
    r"(?P<name>(?:key|token|secret|pass|pwd|auth(?!or)|credential)[\w.-]{0,40})[\"']?[ \t]*[=: ][ \t]*"
    r"(?:\"(?P<double>[^\"\n]+)\"|'(?P<single>[^'\n]+)'|(?P<bare>[^\s\"']*[^\s\"',]))",
    re.IGNORECASE,
)
# AUTH_URL and KEY_FILE say where a credential is, not what it is.
_ABOUT_A_CREDENTIAL = re.compile(
    r"(url|uri|endpoint|provider|host|domain|issuer|audience|path|file|dir|name|user|type|method|mode|header|algorithm"
    r"|prefix|ttl|expiry|expires_in|words|space)$",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(r"true|false|yes|no|on|off|none|null|\d{1,3}|change.?me|your.*|x+|[/.~$<{[].*", re.IGNORECASE)
_IN_ADDRESS = re.compile(r"://[^\s:/@]*:([^\s/@]+)@")
_LONG_TOKEN = re.compile(r"[A-Za-z0-9+_-]{24,}")


def _is_distinctive(value: str) -> bool:
    is_word = value.isalpha() or value.isdigit()
    return len(value) >= (MIN_WORD_LENGTH if is_word else MIN_LENGTH) and not value.startswith(("/", "./", "~/", "$"))


def secret_values(text: str) -> Iterator[str]:
    for found in _NAMED.finditer(text):
        value = found["double"] or found["single"] or found["bare"]
        if _ABOUT_A_CREDENTIAL.search(found["name"]):
            continue
        if _is_distinctive(value):
            yield value
        elif not _NO_VALUE.fullmatch(value) and re.search("[=:]", found[0]):
            # A weak one is still known when it stands beside its name.
            yield found[0]
    for found in _IN_ADDRESS.finditer(text):
        yield found[1] if _is_distinctive(found[1]) else found[0]
    for token in _LONG_TOKEN.findall(text):
        if len(re.findall(r"\d+", token)) >= 3 and re.search("[A-Za-z]", token):
            yield token


@functools.lru_cache(maxsize=1024)
def _values_in(path: Path, changed: int) -> frozenset[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_FILE_BYTES)
    values = set(secret_values(text))
    long = {value for value in values if len(value) >= MIN_WORD_LENGTH}
    values.update(form.decode(errors="replace") for value in long for form in disguises(value.encode()))
    # A program that masks or cuts a line still shows the name and the start of the value.
    for found in _NAMED.finditer(text):
        if (value := found["double"] or found["single"] or found["bare"]) in long:
            start = found[0].rindex(value)
            # The longest goes first, and the name with the start may be longer than the value.
            values.update(found[0][: start + length] for length in (MIN_WORD_LENGTH, len(value)))
    return frozenset(values)


class Redactor:
    def __init__(self, sources: dict[str, list[Path]]) -> None:
        """Takes each value with the files that hold it."""
        self._sources = sources
        self._longest_first = sorted(sources, key=len, reverse=True)

    @classmethod
    def of(cls, workspace: Workspace, environment: Mapping[str, str]) -> "Redactor":
        # A password in an address such as DATABASE_URL is the command's to use, but not the model's to see.
        sources: dict[str, list[Path]] = {
            password: []
            for value in environment.values()
            if "@" in value
            for password in _IN_ADDRESS.findall(value)
            if _is_distinctive(password)
        }
        sources |= {key: [] for key in known_keys()}
        home = home_folder()
        for path in (*(home / name for name in path_rules()["redacted"]["in_home"]), *secret_files(workspace)):
            try:
                if os.path.isfile(path):
                    for value in _values_in(path, os.stat(path).st_ctime_ns):
                        sources.setdefault(value, []).append(path)
            except OSError:
                continue
        return cls(sources)

    def but(self, allowed: Collection[str]) -> "Redactor":
        """One that lets through what is in these files and folders."""
        return Redactor(
            {
                value: paths
                for value, paths in self._sources.items()
                if not any(path.is_relative_to(top) for path in paths for top in allowed)
            }
        )

    def found_in(self, text: str) -> list[Path]:
        return sorted({paths[0] for value, paths in self._sources.items() if paths and value in text})

    def redact(self, text: str) -> str:
        for value in self._longest_first:
            text = text.replace(value, MARK)
        return text

    def redact_stream(self, text: str) -> tuple[str, str]:
        """What can be shown now, and an end that may be the start of a secret, to go before the next text."""
        text = self.redact(text)
        at = min((_start_of_part(value, text) for value in self._sources), default=len(text))
        return text[:at], text[at:]


def _start_of_part(value: str, text: str) -> int:
    """Where `text` begins to spell `value` without finishing it, or its length."""
    at = text.find(value[0], max(0, len(text) - len(value)))
    while at >= 0 and not value.startswith(text[at:]):
        at = text.find(value[0], at + 1)
    return len(text) if at < 0 else at
