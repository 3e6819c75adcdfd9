"""Leaves out the <think> block with which some models begin a reply."""

from collections.abc import Callable

_OPEN, _CLOSE = "<think>", "</think>"


class SpokenText:
    """Takes a reply in pieces, however they are split, and passes on what is meant for the user."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text = on_text
        self._pieces: list[str] = []
        self._held = ""
        self._thinking = False

    def add(self, piece: str) -> None:
        if self._pieces:
            self._speak(piece)
            return
        self._held += piece
        while True:
            if self._thinking:
                _, closed, after = self._held.partition(_CLOSE)
                if not closed:
                    self._held = self._held[-len(_CLOSE) :]
                    return
                self._held, self._thinking = after, False
            start = self._held.lstrip()
            if not start.startswith(_OPEN):
                break
            self._held, self._thinking = start[len(_OPEN) :], True
        if not _OPEN.startswith(start):
            self._speak(self._held.lstrip("\r\n"))

    def finish(self) -> str:
        if not self._pieces and not self._thinking:
            self._speak(self._held.strip())
        return "".join(self._pieces)

    def _speak(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._on_text(text)
