"""CPU for one model request, and the longest that opening a model and asking it first holds up the event loop."""

import asyncio
import statistics
import time

from tests.support.model_server import ScriptedModel, calls
from yologate.models.discovery import open_model
from yologate.protocol.model import Message, Prompt, ReplyListener, ToolCall
from yologate.protocol.settings import ModelSettings
from yologate.tools.catalogue import tool_specs

FORMATS = {"chat completions": ("openai", "m"), "responses": ("openai", "gpt-6"), "messages": ("anthropic", "m")}


def history(steps):
    messages = [Message("user", "Look around.")]
    for step in range(steps):
        asked = Message("assistant", "Looking.", (ToolCall(f"c{step}", "shell", '{"command": "ls"}'),))
        messages += [asked, Message("tool", "A line of output. " * 80, call_id=f"c{step}")]
    return messages


async def watch_loop(gaps):
    while True:
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        gaps.append(time.perf_counter() - before)


async def measure(name, url, steps):
    gaps, costs, prompt = [], [], Prompt("Be brief.", history(steps), tool_specs())
    watcher = asyncio.create_task(watch_loop(gaps))
    model = await open_model(ModelSettings(*FORMATS[name], url), "key")
    for _ in range(30):
        before = time.thread_time()
        await model.complete(prompt, ReplyListener())
        costs.append(time.thread_time() - before)
        watcher.cancel()
    await model.close()
    cost, stall = statistics.median(costs) * 1000, max(gaps) * 1000
    print(f"{name}, after {steps} steps: {cost:.1f} ms CPU a request, longest stall {stall:.0f} ms")


if __name__ == "__main__":
    with ScriptedModel() as server:
        server.respond = lambda _: calls(("shell", {"command": "ls"}), text="Looking.")
        for steps in (20, 200):
            for name in FORMATS:
                asyncio.run(measure(name, server.url, steps))
