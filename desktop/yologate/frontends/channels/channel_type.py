"""What a chat app declares to become a channel. Every start loads this, so the adapter is imported on first use."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from yologate.frontends.channels.adapter import Account, ChannelAdapter


class ChannelGuide(Struct, frozen=True):
    """How to set one up. A field that the vendor does not have has no name."""

    label: str
    steps: list[str]
    secret_name: str
    app_id_name: str = ""
    template_name: str = ""
    # Each `base_url` by its name, where the vendor runs several services.
    services: dict[str, str] = {}


class ChannelType(ABC):
    # In the settings, on the command line and as a command's `via`.
    name: str

    @abstractmethod
    def guide(self) -> ChannelGuide: ...

    @abstractmethod
    def adapter(self, account: "Account") -> "ChannelAdapter":
        """Called on a worker thread."""
