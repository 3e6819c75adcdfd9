"""Tries a search provider, and saves it with its key."""

import asyncio
from collections.abc import Callable

from yologate.config.api_keys import store_key
from yologate.config.settings_file import load_settings
from yologate.features.web_search.commands import TrySearch, UseSearch
from yologate.features.web_search.providers import address_of, search_web
from yologate.features.web_search.settings import SearchSettings
from yologate.protocol.service import Handlers, Service
from yologate.protocol.settings import Settings


class SearchService(Service):
    def __init__(self, save: Callable[[Settings], None]) -> None:
        self._save = save

    def handlers(self) -> Handlers:
        return {TrySearch: self._try, UseSearch: self._use}

    async def _try(self, command: TrySearch) -> int:
        return len(await search_web(command.search, "weather", command.key))

    async def _use(self, command: UseSearch) -> None:
        if search := command.search:
            await self._try(TrySearch(search, command.key))
            if search.provider != "searxng" and (key := command.key.strip()):
                await asyncio.to_thread(store_key, search.provider, address_of(search), key)
        self._save(load_settings().including(SearchSettings(search)))
