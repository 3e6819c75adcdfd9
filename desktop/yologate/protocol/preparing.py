"""Getting ready for a turn that is about to come."""

from yologate.protocol.commands import Command


class Prepare(Command[None], frozen=True):
    """The user is typing. What a first turn would have to load is loaded meanwhile, and nothing is connected to."""
