"""Bringing conversations over from another program."""

from msgspec import Struct

from yologate.protocol.commands import Command


class Imported(Struct, frozen=True):
    # What this run added.
    conversations: int
    messages: int
    # Conversations that an earlier run had brought.
    known: int
    # What could not be read, in words.
    problems: list[str]
    # False if the list of conversations broke off, so that some are missing.
    complete: bool


class ImportCligate(Command[Imported], frozen=True):
    """Adds what is new in CliGate's data folder, in safe mode."""

    folder: str
    # For the new conversations; by default ~/Yologate.
    workspace: str | None = None
