"""One server and its key. The maker's SDK sends and retries; bodies are raw, since its own types cost too much."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import msgspec

from yologate.host.language import tr
from yologate.models.address import Address
from yologate.models.failures import Refusal, closed, dropped, explain, without_key
from yologate.models.web import open_client
from yologate.protocol.model import ModelError

if TYPE_CHECKING:
    import httpx2

CONNECT_SECONDS = 10.0
# Long, since a model on a CPU, or one that reasons, says nothing for minutes.
SILENCE_SECONDS = 300.0
RETRIES = 2
_LINGER_SECONDS = 0.2

_SDK_CLIENTS = {"openai": "AsyncOpenAI", "anthropic": "AsyncAnthropic"}
_PLAIN_HEADERS = re.compile(rb"(?i)host|accept|connection|content-|user-agent|anthropic-version|x-stainless-retry")


async def event_data(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """The JSON of each server-sent event, or the whole body from a server that does not stream."""
    unfinished = bytearray()
    other_lines: list[bytes] | None = []
    ended = False
    while not ended:
        chunk = await anext(chunks, None)
        ended = chunk is None
        *lines, rest = (b"\n" if chunk is None else chunk).split(b"\n")
        if lines:
            lines[0] = bytes(unfinished + lines[0]).removeprefix(b"\xef\xbb\xbf")
            unfinished.clear()
        unfinished += rest
        for line in lines:
            if line.startswith(b"data:"):
                other_lines = None
                data = line[5:].strip()
                if data == b"[DONE]":
                    return
                # Unless it closes its object, a last line with no line end was cut short.
                if data and (not ended or data.endswith(b"}")):
                    yield data
            elif other_lines is not None and not line.startswith((b":", b"event:")):
                other_lines.append(line)
    if body := b"".join(other_lines or ()).strip():
        yield body


def import_sdk(provider: str) -> ModuleType:
    """For a worker thread. The local engine speaks as OpenAI does."""
    if provider == "anthropic":
        import anthropic

        return anthropic
    import openai

    return openai


def _encoded(body: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:
        # A file name that is not UTF-8 holds lone surrogates, which servers refuse.
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")


class Endpoint:
    def __init__(self, provider: str, address: Address, key: str, http: "httpx2.AsyncClient") -> None:
        self.address = address
        self._provider = provider
        self._key = key
        self._bases = address.bases
        self._http = http
        self._sdk: Any = None
        self._client: Any = None
        http.event_hooks["request"].append(self._set_headers)

    @classmethod
    async def open(cls, provider: str, address: Address, key: str) -> "Endpoint":
        if not (key.isascii() and key.isprintable()):
            raise ModelError(tr("The API key holds a character that no key has. Copy and paste it again."))
        return cls(provider, address, key, await open_client(address))

    async def load_sdk(self) -> None:
        def load() -> None:
            self._sdk = import_sdk(self._provider)
            # With a key of any kind it looks for no other. `_set_headers` puts in the real one.
            self._client = getattr(self._sdk, _SDK_CLIENTS[self._provider])(
                api_key="unused",
                base_url=self.address.origin,
                http_client=self._http,
                max_retries=RETRIES,
                timeout=self._sdk.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            )

        await asyncio.to_thread(load)

    async def _set_headers(self, request: "httpx2.Request") -> None:
        """The SDKs describe this computer, and add keys and accounts that the environment holds for others."""
        import httpx2

        request.headers = httpx2.Headers([it for it in request.headers.raw if _PLAIN_HEADERS.match(it[0])])
        # The client follows no redirect, so this goes nowhere else.
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        if self._provider == "anthropic":
            request.headers.setdefault("anthropic-version", "2023-06-01")

    async def _send(self, path: str, content: bytes | None, seconds: float = 0) -> "httpx2.Response":
        """Tries each place where the API may lie, and keeps to the one that answers."""
        refusals = []
        for base in self._bases:
            url = base + path + (self.address.query.replace("?", "&", 1) if "?" in path else self.address.query)
            response = await (self._http.get(url, timeout=seconds) if content is None else self._post(url, content))
            if response.is_success:
                self._bases = (base,)
                return response
            refusals.append(Refusal.of_response(response.status_code, await response.aread()))
            if response.status_code not in (404, 405):
                raise refusals[-1]
        raise max(refusals, key=lambda refusal: "model" in refusal.text)

    async def _post(self, url: str, content: bytes) -> "httpx2.Response":
        import httpx2

        options = {"headers": {"Content-Type": "application/json"}}
        try:
            response: httpx2.Response = await self._client.post(
                url, cast_to=httpx2.Response, content=content, options=options, stream=True
            )
        except self._sdk.APIStatusError as error:
            response = cast(httpx2.Response, error.response)
        return response

    async def get(self, path: str, seconds: float) -> bytes:
        """A page of the API. Call it within `explained`."""
        return (await self._send(path, None, seconds)).content

    async def get_beside(self, path: str, seconds: float) -> bytes:
        """A page of the server's own, outside the API. Call it within `explained`."""
        return (await self._http.get(self.address.root + path, timeout=seconds)).content

    async def stream(self, path: str, body: dict[str, Any], on_data: Callable[[bytes], None]) -> None:
        """Posts `body` and passes on each event of the answer. Call it within `explained`."""
        if self._http.is_closed:
            raise closed()
        try:
            async with contextlib.aclosing(await self._send(path, _encoded(body))) as response:
                chunks = response.aiter_bytes()
                async for data in event_data(chunks):
                    on_data(data)
                # Reading to the end keeps the connection for the next step. The reply is whole even if that fails.
                with contextlib.suppress(Exception):
                    async with asyncio.timeout(_LINGER_SECONDS):
                        await anext(chunks, None)
        except self._sdk.APIConnectionError as error:
            raise (closed() if self._http.is_closed else error.__cause__ or ConnectionError()) from None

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
            raise ModelError(
                tr("{host} did not answer in time. Check that it is up, then try again.", host=host)
            ) from None
        except (httpx2.ConnectError, httpx2.ProxyError, httpx2.InvalidURL) as error:
            cause = without_key(str(error), self._key)
            if self.address.on_this_computer:
                problem = tr(
                    "Cannot connect to {host} ({cause}). Start the model server, or check its address.",
                    host=host,
                    cause=cause,
                )
            else:
                problem = tr(
                    "Cannot connect to {host} ({cause}). Check the address and the network.", host=host, cause=cause
                )
            raise ModelError(problem) from None
        except (httpx2.HTTPError, OSError):
            raise dropped(host) from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise ModelError(
                tr("{host} answered, but not as a model server does. Check the address and the provider.", host=host)
            ) from None

    async def close(self) -> None:
        await self._http.aclose()
