"""What is the same in every adapter: staying connected, pacing, and the checks on files."""

import asyncio
import contextlib
import logging
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator

from yologate.frontends.channels.adapter import (
    Account,
    Attachment,
    Card,
    ChannelError,
    ChannelLimits,
    ChatMessage,
    Click,
    CredentialsError,
    Inbox,
    TemporaryError,
)
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.http import ChannelHttp
from yologate.text.formatting import one_line
from yologate.text.translation import tr

FIRST_RETRY_SECONDS = 1.0
LAST_RETRY_SECONDS = 60.0
# A connection that lasted this long ends a run of failures.
STEADY_SECONDS = 60.0
# This many messages may go to a chat before its rate applies.
BURST = 3
MAX_PICTURE_BYTES = 10_000_000
_ACK_SECONDS = 3
_PICTURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")

log = logging.getLogger(__name__)


class BaseAdapter(ABC):
    limits: ChannelLimits

    def __init__(self, account: Account, http: ChannelHttp) -> None:
        self.account = account.app_id.strip()
        self._secret = account.secret.strip()
        self._http = http
        self._service = http.service
        self._connected_at: float | None = None
        self._busy_until: dict[str, float] = {}
        self._no_ack_due = asyncio.Event()
        self._no_ack_due.set()
        http.hide("secret", self._secret)

    @abstractmethod
    async def _connection(self, inbox: Inbox) -> None:
        """Serves one connection, calling `_connected` once it stands. Returns if the platform asks for a new one."""

    @abstractmethod
    async def _send_upload(self, chat: str, name: str, data: bytes, key: str, picture: bool) -> None: ...

    @abstractmethod
    async def _download(self, reference: str) -> bytes: ...

    def now(self) -> float:
        return self._http.now()

    async def listen(self, inbox: Inbox) -> None:
        failures = 0
        while True:
            try:
                await self._connection(inbox)
                error: ChannelError = errors.unavailable(self._service, tr("the connection was lost"))
            except CredentialsError:
                raise
            except ChannelError as failure:
                error = failure
            connected_at, self._connected_at = self._connected_at, None
            if connected_at is not None and time.monotonic() - connected_at >= STEADY_SECONDS:
                failures = 0
            failures += 1
            asked = error.after if isinstance(error, TemporaryError) else 0
            # One drop is routine, and is mended at once.
            if connected_at is None or failures > 1 or asked:
                inbox.disconnected(error)
                pause = min(FIRST_RETRY_SECONDS * 2 ** min(failures - 1, 16), LAST_RETRY_SECONDS)
                await asyncio.sleep(max(asked, pause * random.uniform(0.5, 1)))

    def _connected(self, inbox: Inbox) -> None:
        if self._connected_at is None:
            self._connected_at = time.monotonic()
            inbox.connected()

    async def _hand_over(self, inbox: Inbox, event: ChatMessage | Click | None) -> str | None:
        """The notice for a click, or None if the event was not stored and must not be acknowledged."""
        try:
            if isinstance(event, Click):
                return await inbox.click(event)
            if event:
                await inbox.receive(event)
        except Exception:
            log.exception("An event from %s was not stored", self._service)
            return None
        return ""

    @contextlib.contextmanager
    def _acknowledging(self) -> Iterator[None]:
        self._no_ack_due.clear()
        try:
            yield
        finally:
            self._no_ack_due.set()

    async def _after_ack(self) -> None:
        """A card that is changed before its click is acknowledged may be changed back by the platform."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._no_ack_due.wait(), _ACK_SECONDS)

    async def _pace(self, chat: str, interval: float) -> None:
        now = time.monotonic()
        self._busy_until = {other: until for other, until in self._busy_until.items() if until > now}
        until = self._busy_until[chat] = self._busy_until.get(chat, now) + interval
        await asyncio.sleep(max(0, until - now - BURST * interval))

    async def send_file(self, chat: str, name: str, data: bytes, key: str) -> None:
        name = one_line(name).replace('"', "'")
        if not data:
            raise ChannelError(tr("{service} does not carry empty files.", service=self._service))
        if len(data) > self.limits.upload_bytes:
            raise errors.too_large(self._service, self.limits.upload_bytes)
        if data.startswith(_PICTURES) and len(data) <= MAX_PICTURE_BYTES:
            try:
                return await self._send_upload(chat, name, data, key, picture=True)
            except (TemporaryError, CredentialsError):
                raise
            except ChannelError as error:
                # Each platform has its own limits on a picture's sides.
                log.info("Sending a picture as a file: %s", error)
        return await self._send_upload(chat, name, data, key, picture=False)

    async def download(self, attachment: Attachment) -> bytes:
        if (attachment.size or 0) > self.limits.download_bytes:
            raise errors.too_large(self._service, self.limits.download_bytes)
        return await self._download(attachment.reference)

    def restore_ticks(self, card: Card, ticked: frozenset[int]) -> None:  # noqa: B027
        """Nothing, where a click brings its ticks along."""

    async def completed(self, message: ChatMessage) -> ChatMessage:
        return message

    async def close(self) -> None:
        await self._http.close()
