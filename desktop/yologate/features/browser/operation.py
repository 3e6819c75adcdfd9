"""What one browser tool asks for: the action on the page, and what to show of the page afterwards."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from yologate.features.browser.held_requests import Cause
    from yologate.features.browser.page_actions import PageActions


class BrowserOperation(NamedTuple):
    run: Callable[["PageActions"], Awaitable[None]]
    # Empty for one that does nothing to the page.
    cause: "Cause" = ""
    # Every request that would be dropped is put to the user.
    ask: bool = False
    shows: Literal["changes", "text", "picture"] = "changes"
    page: int = 1
    opens: bool = False
