"""Signed reasoning goes back while it is valid, and never ends a conversation."""

import pytest
from msgspec.structs import replace

from tests.models.talk import HELLO, SHELL, Heard, ask, step
from tests.support.model_server import calls, thinks
from yologate.protocol.model import Message

LS = calls(("shell", {"command": "ls"}), text="Looking.")
CLAUDES = [("anthropic", "claude-opus-5-5"), ("openai", "anthropic/claude-opus-5.5")]


@pytest.fixture(autouse=True)
def thinking(server):
    server.respond = lambda _: thinks(f"Thought {len(server.requests)}.", LS)


def thoughts_sent(server):
    return [number for number in range(1, 12) if f"Thought {number}." in str(server.requests[-1])]


@pytest.mark.parametrize(
    ("provider", "name", "field", "kinds"),
    [
        ("anthropic", "claude-opus-5-5", "messages", ["thinking", "text", "thinking", "tool_use"]),
        ("openai", "gpt-6-sol", "input", ["reasoning", "message", "reasoning", "function_call"]),
    ],
)
async def test_blocks_go_back_in_their_order(server, connect, provider, name, field, kinds):
    server.respond = lambda _: thinks("First.", LS, later="Second.")
    model, history = await connect(provider, name=name), [HELLO]
    for _ in range(3):
        await step(model, history)
    turns = server.requests[-1][field]
    blocks = turns[1]["content"] if provider == "anthropic" else turns[1:5]
    assert ([block["type"] for block in blocks], server.refused) == (kinds, [])
    assert blocks[1].get("phase") == (None if provider == "anthropic" else "commentary")


@pytest.mark.parametrize(("provider", "name"), CLAUDES)
@pytest.mark.parametrize(
    ("change", "edited", "kept"),
    [
        ({}, None, [1, 2, 3]),
        ({"system": "Another day."}, None, []),
        ({"tools": [SHELL, replace(SHELL, name="more")]}, None, []),
        ({}, 0, []),
        ({}, 3, [1]),
        ({}, 4, [1, 2]),
    ],
)
async def test_only_reasoning_before_a_change_goes_back(server, connect, provider, name, change, edited, kept):
    model, history = await connect(provider, name=name), [HELLO]
    for _ in range(3):
        await step(model, history)
    if edited is not None:
        history[edited] = replace(history[edited], text="[removed]")
    await step(model, history, **change)
    await step(await connect(provider, name=name), history, **change)
    assert (thoughts_sent(server), server.refused) == ([*kept, 4], [])


@pytest.mark.parametrize(("provider", "name"), [*CLAUDES, ("openai", "gpt-6-sol"), ("openai", "gemini-3-pro")])
async def test_reasoning_of_another_account_is_refused_once_only(server, connect, provider, name):
    history, heard = [HELLO], Heard()
    await step(await connect(provider, name=name), history)
    server.key = "another"
    for _ in range(3):
        await step(await connect(provider, server.key, name), history, listener=heard)
    assert (len(server.refused), len(heard.retries)) == (1, 1)
    assert thoughts_sent(server) == ([] if "gemini" in name else [3, 4])


async def test_what_version_0_2_stored_goes_on(server, connect):
    host = f"127.0.0.1:{server.port}"
    pieces = [{"type": "reasoning.text", "index": 0, "text": text} for text in ("Old ", "words.")]
    echo = {
        f"anthropic {host} claude-opus-5-5": [{"type": "thinking", "thinking": "Old words.", "signature": "c2ln"}],
        f"{host} anthropic/claude-opus-5.5": {"reasoning_details": pieces},
        f"{host} other": {"reasoning_details": pieces},
    }
    for provider, name in (*CLAUDES, ("openai", "other")):
        await ask(await connect(provider, name=name), HELLO, Message("assistant", "Hi.", echo=echo), HELLO)
    assert (["Old words." in str(it) for it in server.requests], server.refused) == ([False, False, True], [])
