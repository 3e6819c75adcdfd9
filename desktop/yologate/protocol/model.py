"""A language model as the turn loop sees it, whoever provides it."""

import binascii
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from yologate.protocol.errors import YologateError
from yologate.protocol.settings import Effort


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    # A JSON schema.
    parameters: dict[str, Any]

    def signature(self) -> str:
        """One line, for where it is described in a message."""
        required = self.parameters.get("required", ())
        rules = self.parameters.get("properties", {}).items()
        parameters = ", ".join(f"{name}{'' if name in required else '?'}{_shape(rule, ': ')}" for name, rule in rules)
        return f"- {self.name}({parameters}): {self.description}"


def _shape(rule: dict[str, Any], lead: str = "") -> str:
    """With a lead, it is empty for a plain text."""
    if "enum" in rule:
        return lead + "|".join(map(str, rule["enum"]))
    if "items" in rule:
        return f"{lead}[{_shape(rule['items'])}]"
    if "properties" in rule:
        return f"{lead}{{{', '.join(rule['properties'])}}}"
    kinds = dict.fromkeys(it.get("type", "").replace("integer", "number") for it in rule.get("anyOf", [rule]))
    return "" if lead and list(kinds) == ["string"] else lead + "|".join(kinds)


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
    # It failed because the user or the policy said no.
    is_denied: bool = False
    # Of a tool message.
    pictures: tuple[Picture, ...] = ()
    # What the provider wants sent back unchanged, such as reasoning content.
    echo: dict[str, Any] = {}
    # Of a user message that is not the user's own words: a note of the application's, or the model's summary.
    origin: Literal["", "app", "summary"] = ""
    # Of a note on the model's situation: a digest of what it says on each topic.
    topics: dict[str, str] = {}

    @property
    def is_users_own(self) -> bool:
        return self.role == "user" and not self.origin


class Excerpt(Struct, frozen=True):
    """What a model may see of a file."""

    text: str
    is_whole: bool
    # Of a workbook: the sheet and the letter of each header.
    columns: dict[str, tuple[str, str]] = {}


class Prompt(Struct, frozen=True):
    """All that one request gives a model."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    effort: Effort = ""
    # The same for requests that begin alike, so that the provider finds its cache.
    cache_key: str = ""
    # The tools stay listed, since the cache depends on them, but the model is to answer in words.
    words_only: bool = False
    # Those that the messages have described. A model that is held to a schema calls them like the others.
    further_tools: Sequence[ToolSpec] = ()
    # For such a model: gives what it may see of a file, by path and task. A long one is cut to what fits the task.
    read: Callable[[str, str], Awaitable[Excerpt | None]] | None = None
    # For such a model: every file of the workspace, or None where there are too many to list.
    files: Sequence[str] | None = None
    # For a chat-completions server: a JSON schema that the answer is held to, and limits on its sampling.
    answer_schema: dict[str, Any] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    stop: str = ""


class Tokens(Struct, frozen=True):
    """Of one request; 0 where the provider does not say."""

    # All that was read, from the cache too.
    input: int = 0
    cached: int = 0
    # The part of `input` that was written to the cache, where that costs extra.
    cache_written: int = 0
    # Reasoning included.
    output: int = 0


class Completion(Struct, frozen=True):
    message: Message
    tokens: Tokens = Tokens()
    # The model hit its output limit, so its last call may be incomplete.
    cut_off: bool = False


class ModelError(YologateError):
    """The model could not answer. The message says why and what to do, and holds no key."""


class ContextOverflowError(ModelError):
    """The request was longer than the model can take."""


class ModelDownError(ModelError):
    """It is unreachable, overloaded, rate-limited, out of credit or silent, so another model might answer."""


class ReplyListener:
    """Hears a reply as it arrives."""

    def text(self, piece: str) -> None:
        pass

    def reasoning(self, piece: str) -> None:
        pass

    def working(self) -> None:
        """Something else arrived, such as part of a call."""

    def retrying(self, why: str) -> None:
        """The request is to be made again, for the reason in this sentence. What was heard so far is void."""


class Model(Protocol):
    @property
    def context_tokens(self) -> int: ...

    @property
    def is_driven_by_schema(self) -> bool:
        """It has no tool calls of its own, so its answers are held to a JSON schema."""

    async def complete(self, prompt: Prompt, listener: ReplyListener) -> Completion:
        """Streams one reply. Safe to call from many conversations at once, and to cancel."""

    async def close(self) -> None: ...
