"""What an agent's hook is told, and what it answers."""

import codecs
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

MAX_BYTES = 10_000_000


class HookPayload(Struct, frozen=True):
    hook_event_name: str
    session_id: Annotated[str, Meta(min_length=1, max_length=160)]
    cwd: Annotated[str, Meta(pattern=r"^[^\x00]+$")]
    tool_name: str = ""
    tool_input: Any = None
    tool_response: Any = None
    tool_use_id: str | None = None
    prompt: str = ""
    # Who wrote the prompt, where the agent says.
    source: str | None = None
    # Set inside a subagent.
    agent_id: str | None = None
    # Codex's.
    turn_id: str | None = None
    permission_mode: str | None = None
    # The call acts on another computer.
    tool_target_is_remote: bool = False

    @property
    def turn_key(self) -> str:
        """Starts the `call_key` of this turn's calls, and of none of another session, subagent or turn."""
        return msgspec.json.encode([self.session_id, self.agent_id, self.turn_id]).decode()

    @property
    def call_key(self) -> str:
        return self.turn_key + msgspec.json.encode(self.tool_use_id).decode()


def read_payload(data: bytes) -> HookPayload:
    if len(data) > MAX_BYTES:
        raise YologateError(tr("A hook's input can have at most {limit} bytes.", limit=f"{MAX_BYTES:,}"))
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=HookPayload)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise YologateError(tr("The hook's input cannot be read: {cause}", cause=error)) from error


def read_environment(data: bytes) -> dict[str, str]:
    """Without what is not text."""
    pairs = (pair.decode(errors="replace").partition("=") for pair in data.split(b"\0"))
    return {name: value for name, _, value in pairs if name and "\ufffd" not in name + value}


def _about(event: str, **fields: object) -> bytes:
    return msgspec.json.encode({"hookSpecificOutput": {"hookEventName": event, **fields}}) + b"\n"


def allowing(changed_input: dict[str, Any] | None = None) -> bytes:
    more = {} if changed_input is None else {"updatedInput": changed_input}
    return _about("PreToolUse", permissionDecision="allow", **more)


def denying(reason: str) -> bytes:
    return _about("PreToolUse", permissionDecision="deny", permissionDecisionReason=f"Yologate: {reason}")


def granting_permission() -> bytes:
    return _about("PermissionRequest", decision={"behavior": "allow"})


def with_output(output: object) -> bytes:
    """In place of what the tool gave, and in its shape."""
    return _about("PostToolUse", updatedToolOutput=output)


def with_context(answer: bytes, event: str, text: str) -> bytes:
    """The same answer, with something for the agent's model to read."""
    fields = msgspec.json.decode(answer or b"{}")
    fields.setdefault("hookSpecificOutput", {"hookEventName": event})["additionalContext"] = f"Yologate: {text}"
    return msgspec.json.encode(fields) + b"\n"


def prompt_notice(text: str, stops_prompt: bool) -> bytes:
    answer = {"decision": "block", "reason": text} if stops_prompt else {"systemMessage": text}
    return msgspec.json.encode(answer) + b"\n"
