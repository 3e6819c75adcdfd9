"""What the gateway needs to know of a command."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from yologate.network.destination import Url
from yologate.protocol.effects import Access, Effect


class RegistryLogin(NamedTuple):
    url: Url
    authorization: str
    # What has to be allowed first, where the registry was set up during the conversation.
    question: Effect | None = None


@dataclass(frozen=True, kw_only=True)
class NetworkJob:
    environment: Mapping[str, str]
    # Whether a GET or HEAD of this URL is a plain fetch, which needs no yes.
    may_fetch: Callable[[str], bool]
    # The real values of the variables that hold a stand-in.
    withheld: Mapping[str, str] = field(default_factory=dict)
    # What the user has said yes to.
    allowed: Access = field(default_factory=Access)
    # Puts an attempt to the user while the command waits. Without it, attempts are blocked and listed.
    ask: Callable[[Effect], Awaitable[bool]] | None = None
    # It can be thrown away and run again after a yes, so its attempts are listed until it has done something for good.
    is_repeatable: bool = False
    # Whether a standing permission covers this. For any thread.
    is_permitted: Callable[[Effect], bool] = field(default=lambda effect: False)
    # The secret file that this text holds a value of, if the command has it only by a standing permission.
    secret_in: Callable[[str], str] = field(default=lambda text: "")
    # For a worker thread.
    logins: Callable[[], Sequence[RegistryLogin]] = field(default=lambda: ())
    # The command's own text, which tells what it was run for from what its programs do on the side.
    text: str = ""
    # Ports that Yologate itself listens on, which no yes opens.
    own_ports: Collection[int] = ()


class RunWatch:
    """What the sandbox has seen of the run besides its traffic. A backend that sees nothing leaves it as it is."""

    def has_acted(self) -> bool:
        """Whether something has happened that cannot be taken back."""
        return False

    def was_stopped(self) -> bool:
        """Whether it was refused something that it will be run again with."""
        return False

    def may_act(self) -> bool:
        """Just before it does something for good without a question."""
        return True

    def has_decoy(self, data: bytes) -> bool:
        return False

    def restored(self, data: bytes) -> bytes:
        """With the real values in place of decoys."""
        return data
