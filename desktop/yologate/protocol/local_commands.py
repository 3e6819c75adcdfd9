"""What a front end on the runtime's own loop can ask for besides. Each is answered at once.

They are no `Command`s and have no tag, so that neither the control socket nor a web page can name one.
"""

from typing import Generic

from msgspec import Struct

from yologate.protocol.commands import R
from yologate.protocol.events import Ask, Changed, Error, Event, Trouble
from yologate.protocol.records import Conversation


class LocalCommand(Struct, Generic[R], frozen=True):
    pass


class Report(LocalCommand[None], frozen=True):
    """Tells every front end. An Error is kept in its conversation."""

    event: Changed | Trouble | Error


class FindConversation(LocalCommand[Conversation | None], frozen=True):
    conversation: str


class AddConversation(LocalCommand[Conversation], frozen=True):
    """In safe mode, in the default workspace."""

    conversation: str
    title: str


class ListKeptEvents(LocalCommand[list[Event]], frozen=True):
    """Those after this `seq`, oldest first."""

    conversation: str
    after: int


class ListPendingRequests(LocalCommand[list[Ask]], frozen=True):
    conversation: str | None = None


class SetAttending(LocalCommand[None], frozen=True):
    """Whether this front end shows the owner the requests of every conversation."""

    via: str
    attends: bool


class SetAside(LocalCommand[None], frozen=True):
    """Whether a message to this conversation's own chat would be no reply, and so needs a yes."""

    conversation: str
    is_aside: bool


class SetOwnPort(LocalCommand[None], frozen=True):
    """Whether Yologate listens on this port, which its tools must then not reach."""

    port: int
    is_own: bool
