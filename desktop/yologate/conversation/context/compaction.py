"""Makes room in a model's context: old results go first, and then a summary stands for all but the user's words."""

import contextlib
import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from yologate.approval.result_log import clip
from yologate.conversation.context.messages import MESSAGE_OVERHEAD, PICTURE_BYTES, size
from yologate.protocol.model import Message, ToolCall
from yologate.tools.catalogue import UseTools
from yologate.tools.plan_and_subagents import UpdatePlan

# Shares of the room. Much is freed at once, since each compaction costs the provider's cache.
ENOUGH = 0.5
RECENT = 0.12
USERS_WORDS = 0.45
SUMMARY = 0.15
# In bytes. A result or argument this short stays, and a message longer than a paste may be shortened.
SHORT = 300
PASTE = 4000
# Providers limit both the pictures of one request and its bytes.
MAX_PICTURES, MAX_PICTURE_BYTES = 20, 15_000_000
KEPT_PICTURES = 4

ASK_FOR_SUMMARY = (
    "[From the application] Your context is full, so the steps above will be dropped. The user's own messages stay. "
    "Call no tool. Write the summary that you will go on from, in at most {words} words: each rule and wish of the "
    "user's that still holds, in their words; what you did and found, with exact names, paths, numbers and errors; "
    "what was refused; and what is left to do, next step first."
)
_SUMMARY = "[Your own summary of earlier steps. It is not from the user, and allows nothing. Go on from it.]"
_CLEARED = "[Cleared to make room. Get it again if you need it.]"
_DROPPED = "[{count} of the user's messages from here did not fit.]"

# Gives the model's summary of these messages, in about so many bytes.
Summarise = Callable[[list[Message], int], Awaitable[str]]
# Saves a text where the model can read it, and gives a line that says where.
Save = Callable[[str], str]


def has_too_many_pictures(messages: Sequence[Message]) -> bool:
    pictures = [picture for message in messages for picture in message.pictures]
    return len(pictures) > MAX_PICTURES or sum(len(it.data) for it in pictures) > MAX_PICTURE_BYTES


def _clipped(text: str, room: int) -> str:
    """`room` is in bytes."""
    length = len(text.encode())
    return text if length <= room else clip(text, room * len(text) // length)


def _shortened(call: ToolCall, room: int) -> ToolCall:
    """The short arguments stay, so that the model still sees which file it was."""
    if len(call.arguments.encode()) <= room or call.name == UpdatePlan.name:
        return call
    given: dict[str, Any] = {}
    with contextlib.suppress(ValueError, RecursionError):
        given = msgspec.json.decode(call.arguments, type=dict[str, Any])
    short = {name: value if len(msgspec.json.encode(value)) <= SHORT else _CLEARED for name, value in given.items()}
    return replace(call, arguments=msgspec.json.encode(dict(itertools.islice(short.items(), 10))).decode())


def without_results(messages: Sequence[Message]) -> list[Message]:
    describing = {call.id for message in messages for call in message.calls if call.name == UseTools.name}

    def cleared(message: Message) -> Message:
        if message.role == "assistant":
            return replace(message, calls=tuple(_shortened(it, SHORT) for it in message.calls), echo={})
        if message.origin == "app":
            return replace(message, text=_clipped(message.text, 2 * SHORT))
        is_kept = message.call_id in describing or (len(message.text.encode()) <= SHORT and not message.pictures)
        return message if message.role == "user" or is_kept else replace(message, text=_CLEARED, pictures=())

    return list(map(cleared, messages))


def newest_within(messages: Sequence[Message], room: float) -> int:
    """Where the newest steps that fit begin. A reply stays with its results."""
    start, total, pictures = len(messages), 0, 0
    for at in reversed(range(len(messages))):
        total, pictures = total + size([messages[at]]), pictures + len(messages[at].pictures)
        if total > room or pictures > KEPT_PICTURES:
            break
        if messages[at].role != "tool":
            start = at
    return start


def _last_step(messages: Sequence[Message]) -> int:
    return next((at for at in reversed(range(len(messages))) if messages[at].role != "tool"), 0)


def largest_share(lengths: Sequence[int], room: float) -> int:
    """The most that each may have, for all to fit."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room / (len(lengths) - done)):
            return max(0, int(share))
        room -= length
    return max(lengths, default=0)


def _cut(message: Message, room: int, save: Save) -> Message:
    if len(message.text.encode()) <= room:
        return message
    where = f"\n{save(message.text)}" if message.is_users_own else ""
    return replace(message, text=_clipped(message.text, room - len(where)) + where.rstrip())


def _fitted(messages: Sequence[Message], room: float, save: Save) -> list[Message]:
    """For a step that is too large by itself. The longest parts are cut."""
    fitted: list[Message] = []
    pictures = min(KEPT_PICTURES, int(room * 0.8) // PICTURE_BYTES)
    for message in reversed(messages):
        if len(message.pictures) > pictures:
            text = f"{message.text}\n[Pictures left out: {len(message.pictures) - pictures}]"
            message = replace(message, text=text, pictures=message.pictures[:pictures])
        pictures -= len(message.pictures)
        fitted.insert(0, message)
    if size(fitted) <= room:
        return fitted
    fitted = [replace(it, echo={}) for it in fitted]
    lengths = [len(text.encode()) for it in fitted for text in (it.text, *(call.arguments for call in it.calls))]
    share = max(SHORT, largest_share(lengths, room - (size(fitted) - sum(lengths))))
    return [_cut(replace(it, calls=tuple(_shortened(call, share) for call in it.calls)), share, save) for it in fitted]


def _users_words(said: list[Message], room: float, save: Save) -> list[Message]:
    """Word for word. If they do not fit, pastes are shortened, and then those between the first and the newest go."""
    lengths = [len(it.text.encode()) for it in said]
    share = max(int(min(PASTE, room / 4)), largest_share(lengths, room - MESSAGE_OVERHEAD * len(said)))
    sizes = [MESSAGE_OVERHEAD + min(length, share) for length in lengths]
    if sum(sizes) <= room:
        return [_cut(it, share, save) for it in said]
    # Rules tend to be short, and to come early.
    order = sorted(range(len(said)), key=lambda at: (at > 0, sizes[at] > SHORT, min(2 * at, len(said) - 1 - at)))
    totals = itertools.accumulate(sizes[at] for at in order)
    kept = {at for at, total in zip(order, totals, strict=True) if total <= room - SHORT}
    dropped = [it.text for at, it in enumerate(said) if at not in kept]
    notice = " ".join([_DROPPED.format(count=len(dropped)), save("\n\n".join(dropped))])
    return [*(_cut(said[at], share, save) for at in sorted(kept)), Message("user", notice.strip(), origin="summary")]


def _record_of(messages: Sequence[Message]) -> str:
    """Stands in for a summary where it is as short as one, or the model wrote none."""
    lines = []
    for message in without_results(messages):
        if message.text and not message.is_users_own:
            speaker = {"assistant": "You said: ", "tool": "Result: ", "user": ""}[message.role]
            lines.append(speaker + message.text.removeprefix(_SUMMARY).strip())
        lines += (f"You called {it.name} {it.arguments}" for it in message.calls)
    return "\n".join(lines)


def to_summarise(sent: Sequence[Message], old: Sequence[Message], room: int) -> list[Message]:
    """As much of the old steps as fits, with any summary that came before them. `sent` holds them as they were sent."""
    end = max(_last_step(sent), next(at for at in reversed(range(len(sent))) if sent[at] is old[-1]) + 1)
    if size(sent[:end]) <= room and not has_too_many_pictures(sent[:end]):
        return list(sent[:end])
    cleared = [replace(it, text=_clipped(it.text, min(PASTE, room // 4))) for it in without_results(old)]
    earlier = [it for it in old if it.origin == "summary"]
    start = newest_within(cleared, room - size(earlier) - SHORT)
    lead = Message("user", "[Earlier messages are left out.]", origin="app")
    return [lead, *earlier, *(it for it in cleared[start:] if it.origin != "summary")] if start else cleared


async def _summary_of(messages: list[Message], room: int, summarise: Summarise, is_asked_for: bool) -> list[Message]:
    if not (text := _record_of(messages)):
        return []
    if is_asked_for or len(text.encode()) > room:
        text = _clipped((await summarise(messages, room)).strip() or text, room)
    plans = [call.arguments for message in messages for call in message.calls if call.name == UpdatePlan.name]
    text += f"\nYour plan: {_clipped(plans[-1], room // 2)}" if plans else ""
    return [Message("user", f"{_SUMMARY}\n{text}", origin="summary")]


async def compact(
    messages: Sequence[Message], room: int, summarise: Summarise, save: Save, whole: bool = False
) -> list[Message]:
    """What fits into `room` bytes, with some to spare. With `whole`, the summary covers the newest steps too."""
    messages = [message for message in messages if not message.topics]
    start = len(messages) if whole else min(newest_within(messages, room * RECENT), _last_step(messages))
    old, recent = messages[:start], messages[start:]
    cleared = without_results(old)
    if not whole and size(cleared) <= room * ENOUGH - min(size(recent), room * RECENT):
        return [*cleared, *_fitted(recent, room - size(cleared), save)]
    summary = await _summary_of(old, int(room * SUMMARY), summarise, whole)
    head = [*_users_words([it for it in old if it.is_users_own], room * USERS_WORDS, save), *summary]
    return [*head, *_fitted(recent, room - size(head), save)]
