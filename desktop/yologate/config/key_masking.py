"""Keeps keys out of what leaves a conversation: the log, exports, errors and diagnostics."""

import logging
import os
import re

from yologate.config.credential_search import find_credentials, replaced

MARK = "[hidden by Yologate]"
# A stand-in such as "ollama", for a server that checks none, is an ordinary word.
MIN_KEY_LENGTH = 8

_KEY_VARIABLE = re.compile(r"(?:API_KEY|_TOKEN|_SECRET)$")
_from_keyring: set[str] = set()


def remember_key(key: str) -> str:
    if len(key) >= MIN_KEY_LENGTH:
        _from_keyring.add(key)
    return key


def known_keys() -> list[str]:
    """Those that this process has been given, the longest first."""
    given = (os.environ[name].strip() for name in os.environ if _KEY_VARIABLE.search(name))
    return sorted(_from_keyring | {key for key in given if len(key) >= MIN_KEY_LENGTH}, key=len, reverse=True)


def without_keys(text: str) -> str:
    """Without the known keys, and anything that has the shape of one."""
    for key in known_keys():
        text = text.replace(key, MARK)
    return replaced(text, find_credentials(text), MARK)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return without_keys(super().format(record))


def mask_diagnostics() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(logging.BASIC_FORMAT))
    logging.basicConfig(handlers=[handler])
