"""The web chat's command."""

from yologate.protocol.commands import Command


class OpenWeb(Command[str], frozen=True):
    """Starts the web chat if need be, and answers with a sign-in address that works once, for a short time."""
