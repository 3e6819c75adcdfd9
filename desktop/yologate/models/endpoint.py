"""One server and its key. The maker's SDK sends, retries and reads the stream."""

import asyncio
import contextlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import msgspec

from yologate.models.attempt import ATTEMPT, RETRIES, RequestAttempt
from yologate.models.endpoint_address import EndpointAddress
from yologate.models.errors import Refusal, closed, dropped, explain, no_model_server, unreachable, without_key
from yologate.models.http_client import open_client
from yologate.models.wire.wire_format import WireFormat
from yologate.protocol.model import ModelDownError, ModelError
from yologate.text.translation import tr

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")


class Timeouts(NamedTuple):
    """In seconds."""

    for_headers: float
    for_a_byte: float
    # A server can keep a connection alive for ever, with nothing behind it.
    for_an_event: float


# A hosted service takes a request up at once, and then may reason in silence. A CPU is silent while it reads, too.
HOSTED = Timeouts(120, 300, 900)
SELF_RUN = Timeouts(600, 610, 1800)
CONNECT_SECONDS = 10.0

# The SDKs read x-stainless-raw-response back from the request.
_PLAIN_HEADERS = re.compile(rb"(?i)host|accept|connection|content-|user-agent|x-stainless-(retry|raw)")


class Sdk(ABC):
    """A maker's client library."""

    # What each request must carry, also one that is not the library's.
    headers: ClassVar[Sequence[tuple[str, str]]] = ()

    @abstractmethod
    def load(self) -> ModuleType:
        """Imports it. For a worker thread."""

    @abstractmethod
    def client(self, **options: Any) -> Any: ...


class Endpoint:
    def __init__(self, sdk: Sdk, address: EndpointAddress, key: str, http: "httpx2.AsyncClient") -> None:
        self.address = address
        self._sdk = sdk
        self._key = key
        self._bases = address.bases
        self._timeouts = SELF_RUN if address.is_self_run else HOSTED
        self._http = http
        self._library: Any = None
        self._client: Any = None
        http.event_hooks["request"].append(self._prepare)

    @classmethod
    async def open(cls, sdk: Sdk, address: EndpointAddress, key: str) -> "Endpoint":
        if not (key.isascii() and key.isprintable()):
            raise ModelError(tr("The API key holds a character that no key has. Copy and paste it again."))
        return cls(sdk, address, key, await open_client(address))

    async def load_sdk(self) -> None:
        def load() -> None:
            self._library = self._sdk.load()
            self._client = self._sdk.client(
                # With a key of any kind it looks for no other. `_prepare` puts in the real one.
                api_key="unused",
                base_url=self.address.origin,
                http_client=self._http,
                max_retries=RETRIES,
                timeout=self._library.Timeout(self._timeouts.for_a_byte, connect=CONNECT_SECONDS),
            )

        await asyncio.to_thread(load)

    async def _prepare(self, request: "httpx2.Request") -> None:
        import httpx2

        # Only the SDK's: a task that a listener starts inherits the attempt, and may fetch a page.
        if "x-stainless-retry-count" in request.headers:
            attempt = ATTEMPT.get()
            # A gateway's path and query need not be those that the SDK would build.
            request.url = httpx2.URL(attempt.url)
            attempt.allow(self._timeouts.for_headers)
        # The SDKs describe this computer, and add keys and accounts that the environment holds for others.
        request.headers = httpx2.Headers([it for it in request.headers.raw if _PLAIN_HEADERS.match(it[0])])
        # The client follows no redirect, so this goes nowhere else.
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        request.headers.update(self._sdk.headers)

    async def _at_each_base(self, path: str, send: Callable[[str], Awaitable[T]]) -> T:
        """Tries each place where the API may lie, and keeps to the one that answers."""
        query = self.address.query.replace("?", "&", 1) if "?" in path else self.address.query
        refusals = []
        for base in self._bases:
            try:
                answer = await send(base + path + query)
            except Refusal as refusal:
                if refusal.status not in (404, 405):
                    raise
                refusals.append(refusal)
            else:
                self._bases = (base,)
                return answer
        raise max(refusals, key=lambda refusal: "model" in refusal.text)

    async def get(self, path: str, seconds: float) -> bytes:
        """A page of the API. Call it within `explained`."""

        async def send(url: str) -> bytes:
            response = await self._http.get(url, timeout=seconds)
            if not response.is_success:
                raise Refusal.of_response(response.status_code, response.content)
            return response.content

        return await self._at_each_base(path, send)

    async def get_beside(self, path: str, seconds: float) -> bytes:
        """A page of the server's own, outside the API. Call it within `explained`."""
        return (await self._http.get(self.address.root + path, timeout=seconds)).content

    async def post_beside(self, path: str, body: dict[str, Any]) -> None:
        """Call it within `explained`."""
        await self._http.post(self.address.root + path, json=body, timeout=self._timeouts.for_headers)

    async def stream(self, wire: WireFormat, body: dict[str, Any]) -> None:
        """Posts `body` and hands `wire` each event of the answer. Call it within `explained`."""

        async def send(url: str) -> None:
            async with asyncio.timeout(None) as deadline:
                attempt = RequestAttempt(url, self.address.host, wire.listener, deadline)
                token = ATTEMPT.set(attempt)
                try:
                    await self._exchange(wire, body, attempt)
                finally:
                    ATTEMPT.reset(token)

        if self._http.is_closed:
            raise closed()
        if wire.is_beside_the_api:
            await send(self.address.root + wire.path + self.address.query)
        else:
            await self._at_each_base(wire.path, send)

    async def _exchange(self, wire: WireFormat, body: dict[str, Any], attempt: RequestAttempt) -> None:
        response = None
        try:
            response, events = await wire.send(self._client, body)
            async with contextlib.aclosing(response), contextlib.aclosing(events):
                attempt.allow(self._timeouts.for_an_event)
                # Some servers do not stream, and some addresses lead to a web page.
                is_whole = re.search("/json|/html", response.headers.get("Content-Type", ""))
                if is_whole and not (await response.aread()).lstrip().startswith((b"data:", b"event:", b":")):
                    if error := (whole := msgspec.json.decode(response.content, type=dict[str, Any])).get("error"):
                        raise Refusal(0, error)
                    wire.add_whole(whole)
                    return
                async for event in events:
                    attempt.allow(self._timeouts.for_an_event)
                    wire.add(event)
        except self._library.APIConnectionError as error:
            if self._http.is_closed:
                raise closed() from None
            cause = error.__cause__ or ConnectionError()
            raise (cause if response else self._unreachable(cause)) from None
        except self._library.APIError as error:
            raise Refusal(0 if response else error.status_code, error.body or "") from None
        except (AttributeError, TypeError, KeyError):
            if response is None:
                raise
            # The SDKs build their types from whatever came, without checking it.
            raise no_model_server(self.address.host) from None

    def _unreachable(self, cause: BaseException) -> ModelError:
        return unreachable(self.address, without_key(str(cause) or type(cause).__name__, self._key))

    @contextlib.contextmanager
    def explained(self, model: str = "") -> Iterator[None]:
        """Turns whatever went wrong into a ModelError. Its cause is dropped, as that may hold the key."""
        import httpx2

        host = self.address.host
        try:
            yield
        except Refusal as refusal:
            raise explain(refusal, host, model, self._key) from None
        except (httpx2.TimeoutException, TimeoutError):
            raise ModelDownError(
                tr("{host} did not answer in time. Check that it is up, then try again.", host=host)
            ) from None
        except (httpx2.ConnectError, httpx2.ProxyError, httpx2.InvalidURL) as error:
            raise self._unreachable(error) from None
        except (httpx2.HTTPError, OSError):
            raise dropped(host) from None
        except (msgspec.DecodeError, json.JSONDecodeError, UnicodeDecodeError):
            raise no_model_server(host) from None

    async def close(self) -> None:
        await self._http.aclose()
