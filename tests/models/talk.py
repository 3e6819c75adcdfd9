import json

from tests.support.model_server import sends
from yologate.protocol.model import Message, Prompt, ReplyListener, ToolSpec

SHELL = ToolSpec(
    "shell",
    "Runs a command.",
    {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
)
HELLO = Message("user", "Hello")


async def ask(model, *history, heard=None):
    listener = ReplyListener()
    listener.text = ([] if heard is None else heard).append
    return await model.complete(Prompt("Be brief.", history or [HELLO], [SHELL]), listener)


def answered(completion):
    """The history after each call of this completion got a result."""
    return [HELLO, completion.message, *(Message("tool", "ok", call_id=call.id) for call in completion.message.calls)]


def deltas(*given, finish="stop"):
    choices = [*({"delta": delta} for delta in given), {"delta": {}, "finish_reason": finish}]
    return sends("".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices) + "data: [DONE]\n\n")
