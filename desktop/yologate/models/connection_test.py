"""Tries a model as a conversation would use it: the real tools, a call, its result and an answer. Nothing is run."""

from collections.abc import Sequence

from yologate.models.wire.tool_calls import new_call_id
from yologate.protocol.model import Message, Model, Prompt, ReplyListener, ToolCall, ToolSpec

_SYSTEM = "You are an assistant that acts by calling tools. Be brief."
_TASK = Message("user", "Call read_file on notes.txt, then tell me in one word which colour it names.")


async def try_model(model: Model, tools: Sequence[ToolSpec]) -> bool:
    """Whether it made a call. If not, one is made for it, since a server may refuse only the second step."""
    reply = (await model.complete(Prompt(_SYSTEM, [_TASK], tools), ReplyListener())).message
    if tools:
        made_up = Message("assistant", calls=(ToolCall(new_call_id(), "read_file", '{"path": "notes.txt"}'),))
        asked = reply if reply.calls else made_up
        results = [Message("tool", "The fence is green.", call_id=call.id) for call in asked.calls]
        await model.complete(Prompt(_SYSTEM, [_TASK, asked, *results], tools), ReplyListener())
    return bool(reply.calls)
