"""CPU for one model request, and the longest that opening a model and asking it first holds up the event loop."""

import asyncio
import statistics
import time

from tests.support.model_server import ScriptedModel, calls
from yologate.models.catalogue import open_model
from yologate.protocol.model import Message
from yologate.protocol.settings import ModelSettings
from yologate.tools.catalogue import tool_specs

HISTORY = [Message("assistant" if number % 2 else "user", "A line of talk. " * 30) for number in range(41)]


async def watch_loop(gaps):
    while True:
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        gaps.append(time.perf_counter() - before)


async def measure(provider, url):
    gaps, costs, tools = [], [], tool_specs()
    watcher = asyncio.create_task(watch_loop(gaps))
    model = await open_model(ModelSettings(provider, "scripted", url), "key")
    for _ in range(100):
        before = time.thread_time()
        await model.complete("Be brief.", HISTORY, tools, lambda _: None)
        costs.append(time.thread_time() - before)
        watcher.cancel()
    await model.close()
    print(
        f"{provider}: {statistics.median(costs) * 1000:.1f} ms CPU a request, longest stall {max(gaps) * 1000:.0f} ms"
    )


if __name__ == "__main__":
    with ScriptedModel() as server:
        server.respond = lambda _: calls(("shell", {"command": "ls"}), text="Looking.")
        for name in ("openai", "anthropic"):
            asyncio.run(measure(name, server.url))
