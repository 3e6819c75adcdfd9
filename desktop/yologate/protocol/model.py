"""A language model as the turn loop sees it, whoever provides it."""

import binascii
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from yologate.protocol.errors import YologateError


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    # A JSON schema.
    parameters: dict[str, Any]


class ToolCall(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    # As the model wrote them: meant to be a JSON object, but maybe malformed.
    arguments: str
    # What the provider wants sent back unchanged, such as Gemini's thought signature.
    echo: dict[str, Any] = {}


class Picture(Struct, frozen=True):
    # "image/png" or "image/jpeg"
    media_type: str
    data: bytes

    def base64(self) -> str:
        return binascii.b2a_base64(self.data, newline=False).decode()


class Message(Struct, frozen=True, omit_defaults=True):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    # A tool message answers this call.
    call_id: str = ""
    failed: bool = False
    # Of a tool message.
    pictures: tuple[Picture, ...] = ()
    # What the provider wants sent back unchanged, such as reasoning content.
    echo: dict[str, Any] = {}


class Completion(Struct, frozen=True):
    message: Message
    # Read and written together; 0 where the provider does not say.
    tokens: int = 0
    # The model hit its output limit, so its last call may be incomplete.
    cut_off: bool = False


class ModelError(YologateError):
    """The model could not answer. The message says why and what to do, and holds no key."""


class ContextOverflowError(ModelError):
    """The request was longer than the model can take."""


class Model(Protocol):
    @property
    def context_tokens(self) -> int: ...

    async def complete(
        self, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec], on_text: Callable[[str], None]
    ) -> Completion:
        """Streams one reply. Safe to call from many conversations at once, and to cancel."""

    async def close(self) -> None: ...
