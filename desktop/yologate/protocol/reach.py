"""What tools need from the runtime above them."""

from typing import Protocol

from yologate.protocol.records import Conversation


class Post(Protocol):
    def recipient(self, address: str) -> Conversation:
        """The conversation with this id or title. The error for an unknown one lists those that there are."""

    def deliver(self, sender: str, recipient: str, text: str) -> None: ...


class FetchPolicy(Protocol):
    def is_plain(self, url: str) -> bool:
        """Whether a GET of it needs no yes."""

    def is_given(self, url: str) -> bool:
        """Whether the user gave it or allowed its host, so that it may lead to a private address."""
