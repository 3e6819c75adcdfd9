"""The browser's commands: its state, and signing in and out."""

from msgspec import Struct

from yologate.protocol.commands import Command


class BrowserState(Struct, frozen=True):
    # Empty if none is found.
    program: str
    problem: str
    # Those that the profile holds a sign-in for.
    sites: list[str]


class GetBrowser(Command[BrowserState], frozen=True):
    pass


class BrowserSignIn(Command[None], frozen=True):
    """Opens a window for the user alone, and answers once they have closed it."""

    url: str


class BrowserSignOut(Command[None], frozen=True):
    """Empties the profile, and closes every tab."""
