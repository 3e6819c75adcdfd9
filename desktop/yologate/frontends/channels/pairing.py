"""The code that makes its sender the owner, or a guest once there is an owner. It lives only in memory."""

import re
import secrets
import time
import unicodedata
from typing import Literal

from yologate.frontends.channels.commands import PairingCode

LIFE_SECONDS = 300
MAX_WRONG = 5
# No 0, 1, I, L or O, which are misread.
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
_ATTEMPT = re.compile(r"(?:/START\s+|/PAIR\s+)?`?([0-9A-Z]{4})[-‐-―\s]?([0-9A-Z]{4})`?[.。]?")


class Pairing:
    def __init__(self) -> None:
        self._code, self._expires, self._tries = "", 0.0, 0
        # The owner's name for the guest.
        self.person = ""
        self.was_taken = False

    @property
    def is_open(self) -> bool:
        return self._tries > 0 and time.time() < self._expires

    def open(self, person: str = "") -> PairingCode:
        self.person, self.was_taken = person, False
        self._code = "".join(secrets.choice(_ALPHABET) for _ in range(8))
        self._expires, self._tries = time.time() + LIFE_SECONDS, MAX_WRONG
        return PairingCode(f"{self._code[:4]}-{self._code[4:]}", self._expires)

    def attempt(self, text: str) -> Literal["right", "wrong", "none"]:
        """Only text in the shape of a code costs a try."""
        found = _ATTEMPT.fullmatch(unicodedata.normalize("NFKC", text.strip()[:64]).upper())
        if not found or not self.is_open:
            return "none"
        self.was_taken = secrets.compare_digest(found[1] + found[2], self._code)
        self._tries = 0 if self.was_taken else self._tries - 1
        return "right" if self.was_taken else "wrong"
