"""Tools that use HTTP: a plain fetch, and a form."""

import asyncio
import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Literal
from urllib.parse import unquote, urlsplit

from yologate.host.language import tr
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.tools.tool import Action, Outcome, Scene, Tool
from yologate.workspace.network.destination import is_loopback

if TYPE_CHECKING:
    from yologate.tools.http import Response

MAX_REDIRECTS = 10

Scalar = str | bool | int | float


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        # Parsers disagree about these characters, and the host that is judged must be the one that is reached.
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not set(url) & set("\\\t\r\n"):
            return parts.hostname
    except ValueError:
        pass
    raise YologateError(tr("{url} is not an http or https address.", url=url))


async def _request(method: str, url: str, fields: tuple[tuple[str, str], ...], private: bool) -> "Response | None":
    await asyncio.to_thread(importlib.import_module, "yologate.tools.http")
    from yologate.tools.http import request

    return await request(method, url, fields, private)


class Fetch(Tool, frozen=True):
    """GET a URL as text."""

    name: ClassVar = "fetch"
    reads_only: ClassVar = True
    url: str

    def summary(self) -> str:
        return self.url

    def propose(self, scene: Scene) -> Action:
        return _judged_get(scene, self.url, MAX_REDIRECTS)


def _giver(asked: str) -> Callable[[str], bool]:
    """The assistant may run a loopback server itself, and any server may echo what it was asked for."""
    parts = urlsplit(asked)
    echoed = unquote(parts.path + parts.query).lower()

    def gives(url: str) -> bool:
        return not is_loopback(parts.hostname or "") and (urlsplit(url).hostname or "") not in echoed

    return gives


def _judged_get(scene: Scene, url: str, redirects: int) -> Action:
    is_plain = scene.fetches.is_plain(url)
    return _get(
        scene, url, redirects, "" if is_plain else tr("This address could carry data out, or is not a public one.")
    )


def _get(scene: Scene, url: str, redirects: int, doubt: str = "") -> Action:
    host = _host(url)

    async def get() -> Outcome | Action:
        response = await _request("GET", url, (), private=bool(doubt) or scene.fetches.is_given(url))
        if response is None:
            return _get(scene, url, redirects, tr("It leads into a private network."))
        if not response.location:
            return Outcome(response.text, failed=response.failed, gives=_giver(url), trimmed=response.trimmed)
        if not redirects:
            raise YologateError(tr("{url} redirects too many times.", url=url))
        if _giver(url)(response.location):
            return _get(scene, response.location, redirects - 1)
        return _judged_get(scene, response.location, redirects - 1)

    return Action(get, [Effect("fetch", host, doubt, text=url)] if doubt else [])


class SubmitForm(Tool, frozen=True):
    """Submit a web form. `fields` maps names to values."""

    name: ClassVar = "submit_form"
    url: str
    fields: dict[str, Scalar | list[Scalar]]
    method: Literal["POST", "GET", "post", "get"] = "POST"

    def summary(self) -> str:
        return self.url

    def propose(self, scene: Scene) -> Action:
        _host(self.url)
        fields = tuple(
            (name, str(value).lower() if isinstance(value, bool) else str(value))
            for name, values in self.fields.items()
            for value in (values if isinstance(values, list) else [values])
        )

        async def submit() -> Outcome:
            response = await _request(self.method.upper(), self.url, fields, private=True)
            assert response
            # Never followed: a 307 would send the fields to an address that the user was not shown.
            text = f"It redirects to {response.location}" if response.location else response.text
            return Outcome(
                f"Submitted. {text}", failed=response.failed, gives=_giver(self.url), trimmed=response.trimmed
            )

        return Action(submit, [Effect("form", self.url, tr("It submits a form."), fields=fields)])
