"""Keeps keys out of what leaves a conversation: the log, exports, errors and diagnostics."""

import functools
import logging
import os
import re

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


@functools.cache
def _key_shapes() -> re.Pattern[str]:
    """A group is what stands before the key, and stays."""
    issued = (
        r"(?:sk|rk|gsk|xai|pplx|tvly|hf|npm|pypi|glpat|gh[pousr]|github_pat|xox[abprs])[-_](?=[\w-]{0,40}\d)[\w-]{20,}",
        r"AIza[\w-]{35}",
        r"A[KS]IA[A-Z0-9]{16}\b",
        r"eyJ[\w-]{8,2000}\.eyJ[\w.-]{20,}",
    )
    name = r"(?:key|token|secret|password|passwd)[\"']?[ \t]{0,3}[=:][ \t]{0,3}[\"']?|bearer[ \t]"
    shapes = (
        rf"(?<![\w-])(?:{'|'.join(issued)})",
        # A Telegram bot's, which follows "bot" in an address.
        r"(?<!\d)\d{8,12}:AA[\w-]{33}",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=:,\\]*",
        rf"((?i:{name}))(?=[\w+/.-]{{0,40}}\d)\w[\w+/.-]{{15,}}=*",
        r"(://[^\s:/@]{0,100}:)[^\s/@]{4,200}(?=@)",
    )
    return re.compile("|".join(shapes), re.ASCII)


def without_keys(text: str) -> str:
    """Without the known keys, and anything that has the shape of one."""
    for key in known_keys():
        text = text.replace(key, MARK)
    return _key_shapes().sub(lambda found: f"{found[1] or found[2] or ''}{MARK}", text)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return without_keys(super().format(record))


def mask_diagnostics() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(logging.BASIC_FORMAT))
    logging.basicConfig(handlers=[handler])
