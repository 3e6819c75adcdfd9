"""Who may use the web chat. Nothing here outlives the process.

A code, in the address, is spent on a cookie and a key. Browsers send a cookie to every port of a host, so it opens only
the page's own files. Everything else needs the key, which the page keeps where other ports cannot read it.
"""

import hashlib
import secrets
import time

CODE_SECONDS = 120
# Of codes and of keys; past this the oldest stops working.
MOST_KEPT = 64


def _digest(secret: str) -> bytes:
    """Looked up in place of the secret, so that the time taken says nothing about it."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _issue(issued: dict[bytes, float]) -> str:
    secret = secrets.token_urlsafe(32)
    # The wall clock, which runs on while the computer sleeps.
    issued[_digest(secret)] = time.time()
    if len(issued) > MOST_KEPT:
        del issued[next(iter(issued))]
    return secret


class SignIn:
    def __init__(self) -> None:
        self.cookie = secrets.token_urlsafe(32)
        self._codes: dict[bytes, float] = {}
        self._keys: dict[bytes, float] = {}

    def new_code(self) -> str:
        return _issue(self._codes)

    def spend(self, code: str) -> str:
        """A new key, or nothing if the code is unknown, used or too old."""
        issued = self._codes.pop(_digest(code), None)
        return _issue(self._keys) if issued and 0 <= time.time() - issued < CODE_SECONDS else ""

    def is_cookie(self, cookie: str) -> bool:
        return _digest(cookie) == _digest(self.cookie)

    def is_key(self, key: str) -> bool:
        return _digest(key) in self._keys
