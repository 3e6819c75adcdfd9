import socket

import pytest

from tests.models.talk import ask
from tests.support.model_server import ScriptedModel
from yologate.models import remote_model
from yologate.models.discovery import find_models
from yologate.protocol.model import ContextOverflowError, Message
from yologate.protocol.records import FoundServer

LISTED = {"/v1/models": {"data": [{"id": "m"}]}}
NO_TEMPLATE = {"default_generation_settings": {"n_ctx": 2048}, "chat_template_caps": {"supports_tool_calls": False}}
LOADED = {"models": [{"name": "m:latest", "context_length": 9000}]}


@pytest.mark.parametrize(
    ("pages", "tokens", "native"),
    [
        ({}, 32_768, True),
        ({"/v1/models": b"<html>"}, 32_768, True),
        (LISTED | {"/props": {"other": 1}, "/api/ps": []}, 32_768, True),
        ({"/v1/models": {"data": [{"id": "m", "max_model_len": 7000}]}}, 7000, True),
        (LISTED | {"/props": NO_TEMPLATE}, 2048, False),
        (LISTED | {"/api/ps": LOADED}, 9000, True),
        (
            LISTED | {"/api/ps": LOADED, "/api/tags": {"models": [{"name": "m", "capabilities": ["completion"]}]}},
            9000,
            False,
        ),
        (
            LISTED | {"/api/v0/models": {"data": [{"id": "m", "state": "loaded", "loaded_context_length": 6000}]}},
            6000,
            True,
        ),
    ],
)
async def test_what_a_server_tells_of_itself(server, connect, pages, tokens, native):
    server.pages |= pages
    model = await connect()
    assert {method for method, _, _ in server.heard} == {"GET"}
    await ask(model)
    assert (model.context_tokens, "tools" in server.requests[-1]) == (tokens, native)
    assert (await connect(context_tokens=500)).context_tokens == 500


@pytest.mark.parametrize(
    ("default", "trained", "wanted", "tokens"),
    [(4096, 131_072, 0, 16_384), (65_536, 131_072, 0, 65_536), (4096, 8192, 0, 8192), (4096, 131_072, 40_000, 40_000)],
)
async def test_ollama_is_asked_for_a_workable_context(server, connect, default, trained, wanted, tokens):
    server.play_ollama(default, trained)
    # The second finds it loaded, as after a restart.
    for _ in range(2):
        model = await connect(context_tokens=wanted)
        await ask(model)
        assert model.context_tokens == server.pages["/api/ps"]["models"][0]["context_length"] == tokens
    with pytest.raises(ContextOverflowError):
        await ask(model, Message("user", "word " * tokens))


async def test_an_ollama_without_its_own_api_tells_its_context_once_the_model_is_loaded(server, connect):
    server.pages |= LISTED | {"/api/ps": {"models": []}}
    model = await connect()
    await ask(model)
    assert model.context_tokens == 4096
    server.pages["/api/ps"] = LOADED
    await ask(model)
    assert model.context_tokens == (await connect("anthropic")).context_tokens == 9000


async def test_a_server_that_was_too_busy_to_tell_is_asked_again(server, connect, monkeypatch):
    server.pages |= LISTED | {"/props": NO_TEMPLATE}
    monkeypatch.setattr(remote_model, "FIRST_PROBE_SECONDS", 0)
    monkeypatch.setattr(remote_model, "PROBE_SECONDS", 30)
    model = await connect()
    assert not model.is_driven_by_schema
    await ask(model)
    assert (model.context_tokens, "tools" in server.requests[0]) == (2048, False)


async def test_only_model_servers_are_found(server):
    server.pages["/v1/models"] = {"data": [{"id": "qwen"}, {"id": "nomic-embed-text"}]}
    with ScriptedModel() as other, socket.socket() as closed:
        other.pages["/v1/models"] = {"page": "of some other program"}
        closed.bind(("127.0.0.1", 0))
        choices = await find_models(
            {"Ollama": server.port, "llama.cpp": other.port, "LM Studio": closed.getsockname()[1]}
        )
    assert choices.servers == [FoundServer("Ollama", server.url, ["qwen"])]
    assert [model.recommended for model in choices.local].count(True) == 1
    assert "YOLOGATE_API_KEY" in choices.keyring_problem
