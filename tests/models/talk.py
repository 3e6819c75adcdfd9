import asyncio
import json

import msgspec

from tests.support.model_server import sends
from yologate.protocol.model import Message, Prompt, ReplyListener, ToolSpec

SHELL = ToolSpec(
    "shell",
    "Runs a command.",
    {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
)
HELLO = Message("user", "Hello")


class Heard(ReplyListener):
    def __init__(self, pieces=None):
        self.pieces = [] if pieces is None else pieces
        self.thoughts, self.retries, self.signs_of_work = "", [], 0
        self.has_spoken = asyncio.Event()

    def text(self, piece):
        self.pieces.append(piece)
        self.has_spoken.set()

    def reasoning(self, piece):
        self.thoughts += piece

    def working(self):
        self.signs_of_work += 1

    def retrying(self, why):
        self.pieces, self.thoughts = [], ""
        self.retries.append(why)


async def ask(model, *history, heard=None, listener=None, system="Be brief.", tools=(SHELL,), **more):
    """`heard` is a list that gets the pieces of text."""
    return await model.complete(Prompt(system, history or [HELLO], tools, **more), listener or Heard(heard))


async def step(model, history, **more):
    """Adds a reply to `history` as the database gives it back, and a result for each call."""
    completion = await ask(model, *history, **more)
    stored = msgspec.json.decode(msgspec.json.encode(completion.message), type=Message)
    history += [stored, *(Message("tool", "ok", call_id=call.id) for call in stored.calls)]
    return completion


def answered(completion):
    """The history after each call of this completion got a result."""
    return [HELLO, completion.message, *(Message("tool", "ok", call_id=call.id) for call in completion.message.calls)]


def deltas(*given, finish="stop"):
    choices = [*({"delta": delta} for delta in given), {"delta": {}, "finish_reason": finish}]
    return sends("".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices) + "data: [DONE]\n\n")
