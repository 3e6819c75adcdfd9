"""What the SDK, the disk and the sandbox cost with nothing of Yologate's around them."""

import itertools
import statistics
import subprocess
import sys

from tests.bench.added_time import milliseconds
from tests.support.model_server import calls
from yologate.platform.file_system import flush

REQUESTS = 40
_IMPORT = "import time; start = time.perf_counter(); import openai; print(time.perf_counter() - start)"
# Its cheapest way: a body that is ready, and an answer that is not parsed.
_REQUESTS = f"""
import asyncio, sys, httpx2, openai
async def main():
    body = b'{{"model": "scripted", "stream": true, "tools": [], "messages": []}}'
    async with openai.AsyncOpenAI(api_key="none", base_url=sys.argv[1]) as client:
        for _ in range({REQUESTS}):
            await (await client.post("/chat/completions", cast_to=httpx2.Response, content=body, stream=True)).aread()
asyncio.run(main())
"""
_SANDBOX = "bwrap --unshare-all --unshare-user --ro-bind / / --dev /dev --proc /proc".split()  # noqa: SIM905


def sdk_import():
    return 1000 * min(float(subprocess.check_output([sys.executable, "-c", _IMPORT], env={})) for _ in range(2))


def sdk_step(model):
    model.play(itertools.repeat(calls(("read_file", {"path": "notes.txt"}))))
    subprocess.run([sys.executable, "-c", _REQUESTS, model.url], env={}, check=True)
    taken = statistics.median(model.away)
    model.play(())
    return taken


def empty_sandbox(folder):
    """With one copy-on-write view, of that folder."""
    command = [*_SANDBOX, "--overlay-src", folder, "--tmp-overlay", folder, "bash", "--norc", "-c", ":"]
    return statistics.median(milliseconds(subprocess.check_call, command) for _ in range(REQUESTS))


def lasting_write(folder):
    """A small file that a power cut leaves whole or not at all, with no record from which to undo it."""

    def write(number):
        (draft := folder / "draft").write_text("A line.\n" * 100)
        flush([draft])
        draft.rename(folder / f"lasting-{number}")
        flush([folder])

    return statistics.median(milliseconds(write, number) for number in range(REQUESTS))
