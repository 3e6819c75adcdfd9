import subprocess
import sys

import pytest

from tests.models.talk import SHELL, ask
from tests.support.model_server import ScriptedModel, calls, fails, says
from tests.support.secret_service import secret_service
from yologate.config import api_keys
from yologate.models.discovery import keyring_check, list_models, model_check, opened, set_up_model
from yologate.models.endpoint_address import parse_address
from yologate.models.saved import configured_model
from yologate.protocol.errors import YologateError
from yologate.protocol.settings import ModelSettings, Settings

STORED = Settings(ModelSettings("anthropic", "stored"))


def diagnosis(settings, tools=()):
    return model_check("Model", settings.name, opened(settings), tools)


def unwatched(*_):
    pass


async def test_the_environment_takes_the_place_of_settings_and_keyring(server, monkeypatch):
    assert configured_model(STORED) == STORED.model
    server.key = "from-the-environment"
    monkeypatch.delattr(api_keys, "_system_keyring")
    monkeypatch.setenv("YOLOGATE_API_KEY", server.key)
    monkeypatch.setenv("YOLOGATE_BASE_URL", server.url)
    with pytest.raises(YologateError, match="but YOLOGATE_MODEL is not"):
        configured_model(STORED)
    monkeypatch.setenv("YOLOGATE_MODEL", "m")
    assert (await keyring_check()).ok and (await diagnosis(configured_model(STORED))).ok
    monkeypatch.setenv("YOLOGATE_BASE_URL", "https://api.anthropic.com")
    assert configured_model(STORED).provider == "anthropic"
    monkeypatch.delenv("YOLOGATE_BASE_URL")
    with pytest.raises(YologateError, match="but YOLOGATE_BASE_URL is not"):
        configured_model(STORED)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_a_key_is_stored_once_it_works_and_goes_to_no_other_endpoint(server, connect, monkeypatch, provider):
    server.key, settings = "right", ModelSettings(provider, "m", server.url)
    server.pages["/v1/models"] = {"data": [{"id": "m"}]}
    with secret_service(monkeypatch), ScriptedModel() as other:
        await set_up_model(settings, "right\n", unwatched)
        with pytest.raises(YologateError, match="refused the API key"):
            await set_up_model(settings, "wrong", unwatched)
        assert await list_models(settings, "") == ["m"]
        assert (await ask(await connect(provider, base_url=server.url[:-3]))).message.text == "Done."
        await ask(await connect(provider, base_url=other.url))
        assert not any("right" in str(headers) for _, _, headers in other.heard)


async def test_with_no_keyring_only_a_key_is_refused(server):
    settings = ModelSettings("openai", "m", server.url)
    await set_up_model(settings, "", unwatched)
    with pytest.raises(YologateError, match="no keyring"):
        await set_up_model(settings, "key", unwatched)


async def test_the_diagnosis_says_how_to_mend(server):
    assert not (await keyring_check()).ok
    settings = ModelSettings("openai", "m", server.url, context_tokens=4096)
    assert "16,384" in (await diagnosis(settings)).remedy
    server.key = "needed"
    model = await diagnosis(settings)
    assert not model.ok and "needs a key" in model.remedy


@pytest.mark.parametrize("first", [calls(("shell", {"command": "ls"})), says("No.")])
async def test_a_trial_has_the_tools_and_a_second_step(server, first):
    settings = ModelSettings("openai", "m", server.url)
    server.script(first, says("Green."), first, fails(400, "No tool messages here"))
    check = await diagnosis(settings, [SHELL])
    assert (check.ok, "no tool call" in check.detail) == (True, not first.calls)
    assert [it["role"] for it in server.requests[1]["messages"]] == ["system", "user", "assistant", "tool"]
    assert all(request["tools"] for request in server.requests)
    with pytest.raises(YologateError, match="No tool messages"):
        await set_up_model(settings, "", unwatched, [SHELL])


@pytest.mark.parametrize(
    ("typed", "base"),
    [
        ("API.Example.com", "https://api.example.com/v1"),
        ("https://api.example.com:443/v1/", "https://api.example.com/v1"),
        ("192.168.1.5:11434", "http://192.168.1.5:11434/v1"),
        ("[::1]:8080", "http://[::1]:8080/v1"),
        ("http://localhost:1/chat/completions", "http://localhost:1"),
        ("https://example.com/v1beta/openai/", "https://example.com/v1beta/openai"),
    ],
)
def test_addresses(typed, base):
    assert parse_address(typed).bases[0] == base


@pytest.mark.parametrize("typed", ["ftp://a", "http://", "http://a:b", "a b", "http://[", "https://me:secret@a/v1"])
def test_what_is_no_address(typed):
    with pytest.raises(YologateError, match="address") as raised:
        parse_address(typed)
    assert "secret" not in str(raised.value)


def test_no_heavy_library_loads_before_it_is_needed():
    heavy = "{'openai', 'anthropic', 'httpx2', 'keyring', 'xllamacpp'}"
    code = f"import sys, yologate.models.discovery; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
