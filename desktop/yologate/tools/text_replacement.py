"""One edit of a text, as the model gives it."""

from msgspec import Struct


class TextReplacement(Struct, frozen=True):
    old: str
    new: str
    all: bool = False
