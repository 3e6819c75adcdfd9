"""What tools need from the runtime above them."""

from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from yologate.protocol.link import Listener
from yologate.protocol.records import Conversation
from yologate.protocol.service import Service

S = TypeVar("S", bound=Service)

# In bytes.
MAX_ATTACHMENT = 50_000_000


class Messenger(Protocol):
    # Group chats in which the owner last spoke from elsewhere, so that sending there is no reply.
    aside: set[str]

    def recipient(self, address: str) -> Conversation:
        """The conversation with this id or title. The error for an unknown one lists those that there are."""

    def deliver(self, sender: str, recipient: str, text: str, files: Mapping[str, bytes]) -> None: ...


class FetchPolicy(Protocol):
    def is_plain(self, url: str) -> bool:
        """Whether a GET of it needs no yes."""

    def is_given(self, url: str) -> bool:
        """Whether the user gave it or allowed its host, so that it may lead to a private address."""


class AppState(Protocol):
    """The app, as far as a tool may know it."""

    # Where Yologate itself listens, on loopback.
    own_ports: set[int]
    # Grows with each press of the hotkey, without the runtime's help.
    all_safe_presses: Callable[[], int]

    @property
    def is_asking(self) -> bool:
        """Whether a request is open, in any conversation."""

    def service(self, kind: type[S]) -> S:
        """The service of this class or of a subclass. If no feature has one, one is made."""

    def watch(self, listener: Listener) -> Callable[[], None]:
        """Hears every event, on the runtime's loop. Returns how to stop."""
