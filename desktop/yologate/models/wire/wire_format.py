"""What every wire format does for one request: word the prompt, and put the reply together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Set
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct

from yologate.protocol.model import Completion, Prompt, ReplyListener

if TYPE_CHECKING:
    import httpx2

# A field that a server may refuse: its dotted path and value, then what to try in its place.
Option = list[tuple[str, Any]]
# Tells Claude to cache a prompt up to here, through whichever API.
CACHED = {"cache_control": {"type": "ephemeral"}}


class Abilities(Struct, frozen=True):
    """What a server tells about itself and a model."""

    # 0 where it does not say.
    context_tokens: int = 0
    output_tokens: int = 0
    native_calls: bool = True
    # The model is not loaded yet, and the server tells its context only once it is.
    provisional: bool = False
    # "ollama", "openrouter", "dashscope", "mistral", "llama.cpp" or "vllm"; empty for any other.
    software: str = ""
    # The server was down or too busy to tell, so the rest is only what is usual.
    is_guess: bool = False


class Target(Struct, frozen=True):
    """The model that a request is for."""

    name: str
    host: str
    abilities: Abilities
    context_tokens: int
    # See quirks.py.
    quirks: Set[str]


def cache_points(turns: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The last turn, and the one that ended the request before: a cache is looked for only twenty blocks back."""
    replies = [index for index, turn in enumerate(turns) if index and turn["role"] == "assistant"]
    ends = (*(turns[index - 1] for index in replies[-1:]), *turns[-1:])
    return [turn for turn in ends if turn["role"] != "assistant"]


class WireFormat(ABC):
    path: ClassVar[str]
    is_beside_the_api: ClassVar = False
    # Sets this format's echoes apart from those of the others.
    echo_prefix: ClassVar = ""
    # Where the server does not say; 0 to go by where it runs.
    usual_context_tokens: ClassVar = 0
    # The request sets the size of the context, and not the server.
    sets_context: ClassVar = False
    # A reply can be held to a JSON schema.
    takes_schema: ClassVar = True
    # Reasoning is valid only after the very prompt that led to it.
    binds_reasoning = False

    def __init__(self, target: Target, listener: ReplyListener) -> None:
        self.target = target
        self.listener = listener
        # Marks what is to be echoed, since any other model would refuse it.
        self.source = f"{self.echo_prefix}{target.host} {target.name}"

    @abstractmethod
    def body(self, prompt: Prompt) -> dict[str, Any]: ...

    @abstractmethod
    def options(self, prompt: Prompt) -> list[Option]: ...

    @abstractmethod
    async def send(self, client: Any, body: dict[str, Any]) -> "tuple[httpx2.Response, Any]":
        """Gives the response, and its events as an iterator that can be closed."""

    @abstractmethod
    def add(self, event: Any) -> None: ...

    @abstractmethod
    def add_whole(self, answer: dict[str, Any]) -> None:
        """For a server that does not stream."""

    @abstractmethod
    def finish(self) -> Completion | None:
        """None if the reply did not reach its end."""
