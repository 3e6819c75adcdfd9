"""How a call ends: in one transaction the model is answered, the user's history is added to and the log written."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from yologate.policy.wording import describe
from yologate.protocol.effects import Effect, boundary_kinds
from yologate.protocol.events import Event, Result
from yologate.protocol.model import Message, Picture
from yologate.protocol.records import Decider, LogEntry, Status
from yologate.store.open_calls import OpenCall
from yologate.store.store import Store
from yologate.workspace.redaction import Redactor

MAX_EFFECTS = 20
MAX_DETAIL = 20_000
MAX_FILES = 200
NO_OTHER_ROUTE = "Do not try for the same effect by another route."
GO_ON = (
    "Do not wait for it, make it again or try for the same effect by another route. Go on with what does not depend "
    "on it, and say what is left. You are told the result once the user has answered."
)
# Stored as the model's id of a call whose result is not for the conversation's model, so that it holds after a crash.
UNTOLD = "\nuntold"


def redacted(effect: Effect, redactor: Redactor) -> Effect:
    hide = redactor.redact
    fields = tuple((name, hide(value)) for name, value in effect.fields)
    opens = replace(effect.opens, requests=tuple(map(hide, effect.opens.requests)))
    texts = {name: hide(getattr(effect, name)) for name in ("target", "reason", "diff", "text", "headline")}
    return replace(effect, fields=fields, opens=opens, **texts)


def clip(text: str, limit: int, remark: str = "") -> str:
    """Its start and its end, which is where a command says what matters. The remark stands at the cut."""
    if len(text) <= limit:
        return text
    half = max(0, limit - 60 - len(remark)) // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters trimmed]{remark}\n{text[len(text) - half :]}"


def result_of(call: OpenCall, status: Status, output: str, effects: Sequence[Effect] = ()) -> Result:
    brief = [
        replace(
            it, diff=clip(it.diff, MAX_DETAIL), text=clip(it.text, MAX_DETAIL), files=it.files[:MAX_FILES], picture=b""
        )
        for it in effects[:MAX_EFFECTS]
    ]
    return Result(
        call.id,
        call.tool,
        status,
        clip(call.summary, MAX_DETAIL),
        # A file's name need not be valid Unicode.
        output.encode(errors="backslashreplace").decode(),
        headline=describe(effects).headline,
        kinds=list(boundary_kinds(effects)),
        effects=brief,
        conversation=call.conversation,
    )


def log_entry(result: Result, by: Decider, via: str) -> LogEntry:
    what = result.tool, result.summary, result.status, result.headline, result.kinds
    return LogEntry(0, time.time(), result.conversation, *what, by, via)


def message_of(result: Result, model_id: str, note: str = "", pictures: Sequence[Picture] = ()) -> Message:
    """A result as a model is told it."""
    text = result.output or "[no output]"
    if is_denied := result.parked or result.status in ("denied", "refused"):
        text += f"\n{GO_ON if result.parked else NO_OTHER_ROUTE}"
    if result.exit_code:
        text += f"\n[exit code {result.exit_code}]"
    if note:
        text = text.removesuffix("\n") + "\n" + note.encode(errors="backslashreplace").decode()
    return Message(
        "tool", text, call_id=model_id, failed=result.status != "ok", is_denied=is_denied, pictures=tuple(pictures)
    )


def record(
    store: Store,
    call: OpenCall,
    result: Result,
    by: Decider,
    via: str = "",
    saved: bool = False,
    message: Message | None = None,
    tells_model: bool = True,
) -> Event:
    """Returns the result as it is kept, to be published."""
    message = message or message_of(result, call.model_id)
    with store.transaction():
        store.calls.remove(call.id)
        if tells_model and call.model_id != UNTOLD:
            if call.model_id:
                store.history.add_message(call.conversation, message)
            else:
                store.history.post(call.conversation, f"[Not by you: {call.tool} {result.summary}]\n{message.text}")
        store.log.add(log_entry(result, by, via), saved)
        return store.history.add_event(result)
