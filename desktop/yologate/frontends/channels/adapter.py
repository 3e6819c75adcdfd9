"""The interface to a chat platform, free of its wire format. Importing this loads no network library."""

from typing import Literal, Protocol

from msgspec import Struct

from yologate.protocol.errors import YologateError

UNKNOWN_MESSAGE = "?"


class ChannelError(YologateError):
    """The platform would not do it, and asking again would change nothing. The text holds no secret."""


class TemporaryError(ChannelError):
    """The network, the service or a rate limit. `after` is the wait in seconds that the platform asked for, or 0."""

    def __init__(self, text: str, after: float = 0) -> None:
        super().__init__(text)
        self.after = after


class CredentialsError(ChannelError):
    """Nothing will work until the user changes the settings, here or in the vendor's console."""


class TooLargeError(ChannelError):
    """A message or file is past the platform's limit."""


class Account(Struct, frozen=True):
    secret: str
    app_id: str = ""
    base_url: str = ""
    card_template: str = ""

    def __repr__(self) -> str:
        return f"Account({self.app_id!r})"


class Attachment(Struct, frozen=True):
    # As the sender gave it, so not safe to use as a path.
    name: str
    reference: str
    picture: bool = False
    size: int | None = None


class ChatMessage(Struct, frozen=True):
    # The same when the message is delivered again.
    id: str
    # All that is needed to write back, also after a restart.
    chat: str
    direct: bool
    # Empty where the platform does not vouch for one person: a bot, an anonymous admin, an outsider.
    sender: str
    sender_name: str
    # Seconds since 1970, by the platform's clock; 0 if it gave none.
    sent_at: float
    # The sender's own words, without the mention of the bot. Code and quotations among them are marked as Markdown.
    typed: str = ""
    # What came with them and is only data: a forwarded or replied-to message, a transcript.
    quoted: str = ""
    attachments: tuple[Attachment, ...] = ()
    # False for talk in a group that neither mentions the bot nor replies to it, and is no command.
    addressed: bool = True
    # Why part of the message could not be read, as a sentence for its sender.
    unreadable: str = ""
    # A replied-to or forwarded message that the platform only points to. `ChannelAdapter.completed` reads it.
    cites: str = ""
    # The id of the message that this one replies to; a card's is what `send_card` answered with. DingTalk's
    # match only for cards that were sent since the adapter was made. UNKNOWN_MESSAGE where no id is given.
    replies_to: str = ""


class CardButton(Struct, frozen=True):
    # At most 16 of the characters A-Z, a-z, 0-9, - and _.
    id: str
    label: str
    style: Literal["plain", "primary", "danger"] = "plain"


class Card(Struct, frozen=True):
    # Random and single-use: at most 32 of the characters that a button's id may have.
    key: str
    title: str
    text: str
    buttons: tuple[CardButton, ...] = ()
    # Short labels of tick boxes, all ticked at first.
    boxes: tuple[str, ...] = ()


class Click(Struct, frozen=True):
    id: str
    # Empty where the platform does not say (DingTalk).
    chat: str
    sender: str
    # What `send_card` answered with.
    message: str
    key: str
    button: str
    # The boxes that are ticked, counted from 0. Empty too for a card without boxes, and if the ticks are unknown.
    ticked: frozenset[int] = frozenset()


class ChannelLimits(Struct, frozen=True):
    """Text is measured by `len`, with room left for any characters and for what escaping adds."""

    text: int
    # A card's title and text together, with the line that closes it; 0 if there are no cards.
    card: int
    boxes: int
    upload_bytes: int
    download_bytes: int


class Inbox(Protocol):
    """Takes what arrives. The platform waits only 2 seconds for `receive` and `click`: store, return, then work."""

    async def receive(self, message: ChatMessage) -> None:
        """The message is acknowledged once this returns. If it raises, the platform is left to send it again."""

    async def click(self, click: Click) -> str:
        """Answers with a short notice for the one who clicked, or with nothing."""

    def may_tick(self, click: Click) -> bool:
        """Whether this person may change the ticks, which everybody in the chat shares, to `ticked`."""

    def connected(self) -> None: ...

    def disconnected(self, error: ChannelError) -> None:
        """A connection could not be made, or did not last. Another is tried by itself."""


class ChannelAdapter(Protocol):
    """Lives on one event loop. Every method fails with a `ChannelError` and with nothing else.

    `key` names one outgoing message, and is given again on a retry: a platform that can will then send it only once.
    Sending is paced to the platform's rate, and an expired token is renewed unseen.
    """

    limits: ChannelLimits
    # Names the bot, and is no secret. The ids of people and chats mean nothing to another.
    account: str

    def now(self) -> float:
        """The platform's clock, to a second or so, as of its latest answer."""

    async def check(self) -> str:
        """Proves the credentials without disturbing a listener, and answers with the bot's name."""

    async def listen(self, inbox: Inbox) -> None:
        """Stays connected until cancelled. Ends only with a `CredentialsError`."""

    async def send_text(self, chat: str, text: str, key: str) -> float:
        """Answers with the time of sending by the platform's clock, comparable with `ChatMessage.sent_at`."""

    async def send_file(self, chat: str, name: str, data: bytes, key: str) -> None:
        """As a picture if it is one that the platform can show, or else as a file."""

    async def send_card(self, chat: str, card: Card, key: str) -> tuple[str, float]:
        """Answers with the card's message id, and the time as `send_text` does."""

    def restore_ticks(self, card: Card, ticked: frozenset[int]) -> None:
        """For a card with boxes that was sent before a restart, and is still open."""

    async def close_card(self, chat: str, message: str, card: Card, outcome: str) -> None:
        """Replaces the buttons and boxes with the line `outcome`."""

    async def completed(self, message: ChatMessage) -> ChatMessage:
        """With the text and files of what it cites, if the platform will give them. Never fails."""

    async def download(self, attachment: Attachment) -> bytes: ...

    async def chat_title(self, chat: str) -> str:
        """A group's or person's name, or nothing if the platform will not tell."""

    async def close(self) -> None: ...
