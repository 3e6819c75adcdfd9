"""Commands that set up web search."""

from yologate.features.web_search.settings import SearchProvider
from yologate.protocol.commands import Command


class TrySearch(Command[int], frozen=True):
    """Searches once and saves nothing. Answers with the number of results. An empty key means the stored one."""

    search: SearchProvider
    key: str = ""


class UseSearch(Command[None], frozen=True):
    """Saves a provider that answers, with its key. None turns search off."""

    search: SearchProvider | None
    key: str = ""
