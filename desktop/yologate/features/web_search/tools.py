"""The tool that searches the web."""

import html
import re
from typing import ClassVar
from urllib.parse import urlsplit

from yologate.config.settings_file import load_settings
from yologate.features.web_search.providers import SearchHit, search_web
from yologate.features.web_search.settings import SearchSettings
from yologate.protocol.errors import YologateError
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.outgoing_data import holds_secret
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome

MAX_QUERY = 400
MAX_EXCERPT = 500


def _lines(hit: SearchHit) -> str:
    excerpt = hit.content or html.unescape(re.sub(r"</?strong>", "", hit.description or ""))
    parts = (hit.title or "", hit.url or "", excerpt[:MAX_EXCERPT])
    return "\n".join(one_line(" ".join(part.split())) for part in parts if part)


class SearchWeb(Tool, frozen=True):
    """Search the web. Read a result with fetch."""

    name: ClassVar = "search_web"
    reads_only: ClassVar = True
    query: str

    def propose(self, context: ToolContext) -> Action:
        if not (search := load_settings().of(SearchSettings).search):
            raise YologateError(tr("No search provider is set up. Choose one in the settings."))
        if not self.query.strip() or len(self.query) > MAX_QUERY:
            raise YologateError(tr("A query has 1 to {limit} characters.", limit=MAX_QUERY))
        if holds_secret(context, self.query):
            raise YologateError(tr("The query holds a secret, so it was not sent."))

        def gives(url: str) -> bool:
            """A provider may offer an address in the query as a result."""
            return (urlsplit(url).hostname or "") not in self.query.lower()

        async def run() -> ToolOutcome:
            hits = await search_web(search, self.query)
            return ToolOutcome("\n\n".join(map(_lines, hits)) or "Nothing was found.", gives=gives)

        return Action(run)


GROUP = ToolGroup("search", "search the web", (SearchWeb,), lambda _: load_settings().of(SearchSettings).search)
