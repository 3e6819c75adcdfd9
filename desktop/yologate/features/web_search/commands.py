"""Commands that set up web search and the browser."""

from msgspec import Struct

from yologate.protocol.commands import Command
from yologate.protocol.settings import SearchSettings


class TrySearch(Command[int], frozen=True):
    """Searches once and saves nothing. Answers with the number of results. An empty key means the stored one."""

    search: SearchSettings
    key: str = ""


class UseSearch(Command[None], frozen=True):
    """Saves a provider that answers, with its key. None turns search off."""

    search: SearchSettings | None
    key: str = ""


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
