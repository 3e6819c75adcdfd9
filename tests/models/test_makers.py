"""Each maker's models, behind a stand-in that refuses what the maker would."""

import itertools

import pytest
from msgspec.structs import replace

from tests.models.talk import HELLO, Heard, ask, step
from tests.support.model_server import calls, fails, says, thinks, uses
from tests.support.providers.wire import unmarked
from tests.support.tools import CATALOGUE
from yologate.models import server_info
from yologate.protocol.model import Message, ModelError, Picture, Tokens, ToolCall
from yologate.tools.catalogue import tool_specs

LS = calls(("shell", {"command": "ls"}), ("shell", {"command": "pwd"}), text="Looking.")
MODELS = [
    *(("anthropic", name) for name in ("claude-opus-5-5", "claude-opus-4-6", "claude-haiku-4-5")),
    *(("openai", name) for name in ("gpt-6-sol", "gpt-4o", "gemini-3-pro", "deepseek-v4-pro", "kimi-k3", "glm-5.3")),
    *(("openai", name) for name in ("qwen3-max-thinking", "mistral-large", "anthropic/claude-opus-5.5", "ollama")),
]
each_model = pytest.mark.parametrize(("provider", "name"), MODELS)


@pytest.fixture
def play(server, monkeypatch):
    """Makes the stand-in's address count as that of a service."""
    return lambda software: monkeypatch.setitem(server_info._SOFTWARE_BY_DOMAIN, f"127.0.0.1:{server.port}", software)


@pytest.fixture
async def model(server, connect, play, provider, name):
    if name.startswith("mistral"):
        play("mistral")
    if name == "ollama":
        server.play_ollama()
    return await connect(provider, name=name)


def in_reading_order(body):
    turns = body.get("messages") or body["input"]
    parts = [
        (turn["role"], part) if "role" in turn else part
        for turn in unmarked(turns)
        for part in (turn["content"] if "system" in body else [turn])
    ]
    return [body["tools"], unmarked(body.get("system")), body.get("instructions"), *parts]


@each_model
async def test_a_task_with_every_tool_is_never_refused_and_only_grows(server, model):
    server.script(uses(thinks("Let me see.", LS), 900, 700, 20), thinks("Again.", LS), thinks("So.", says("Done.")))
    history, heard, tools = [HELLO], Heard(), tool_specs(CATALOGUE.tools.values())
    first = await step(model, history, tools=tools, listener=heard, cache_key="c1")
    assert (heard.thoughts, "".join(heard.pieces), first.message.text) == ("Let me see.", "Looking.", "Looking.")
    assert (first.tokens, len(first.message.calls)) == (Tokens(900, 700, 0, 20), 2)
    for remarks in (["Use four spaces.", "And be quick."], [], ["Thanks."]):
        history += [Message("user", remark) for remark in remarks]
        await step(model, history, tools=tools, cache_key="c1")
    assert server.refused == []
    for before, after in itertools.pairwise(map(in_reading_order, server.requests)):
        assert after[: len(before)] == before


@each_model
async def test_it_takes_over_in_the_middle_of_another_models_step(server, model):
    call = ToolCall("functions.shell:0" * 5, "shell", "{}")
    asked = Message("assistant", calls=(call,), echo={"elsewhere": {"reasoning_content": "Private."}})
    result = Message("tool", "", call_id=call.id)
    for pictures in ((), (Picture("image/png", b"png"),)):
        history = [HELLO, Message("assistant", "Hi."), HELLO, asked, replace(result, pictures=pictures)]
        assert (await ask(model, *history)).message.text == "Done."
    assert "Private" not in str(server.requests)


@each_model
async def test_no_setting_is_an_error_or_is_refused_twice(server, model):
    for _ in range(2):
        server.refused.clear()
        for effort in ("none", "low", "high"):
            server.script(LS)
            reply = await ask(model, effort=effort, words_only=True, temperature=0.2, max_tokens=500)
            assert (reply.message.text, reply.message.calls) == ("Looking.", ())
    assert server.refused == []


ADAPTIVE = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("provider", "name", "effort", "sent"),
    [
        ("anthropic", "claude-opus-5-5", "", {"thinking": ADAPTIVE, "output_config": None}),
        ("anthropic", "claude-opus-5-5", "none", {"thinking": ADAPTIVE, "output_config": {"effort": "low"}}),
        ("anthropic", "claude-opus-4-6", "", {"thinking": None, "tool_choice": {"type": "none"}}),
        ("anthropic", "claude-opus-4-6", "high", {"thinking": ADAPTIVE, "output_config": {"effort": "high"}}),
        ("anthropic", "claude-haiku-4-5", "low", {"thinking": {"type": "enabled", "budget_tokens": 2048}}),
        ("openai", "gpt-6-sol", "high", {"reasoning": {"effort": "high", "summary": "auto"}, "store": False}),
        ("openai", "gpt-5.5-pro", "none", {"reasoning": {"effort": "low", "summary": "auto"}, "prompt_cache_key": "c"}),
        ("openai", "gpt-4o", "high", {"reasoning_effort": None, "prompt_cache_key": "c", "tool_choice": "none"}),
        ("openai", "gemini-3-pro", "none", {"reasoning_effort": "minimal", "tool_choice": "none"}),
        ("openai", "deepseek-v4-pro", "none", {"thinking": {"type": "disabled"}, "reasoning_effort": None}),
        ("openai", "qwen3-max", "high", {"enable_thinking": True}),
        ("openai", "qwen3-max-thinking", "none", {"enable_thinking": None, "reasoning_effort": "none"}),
        ("openai", "kimi-k2.6", "none", {"thinking": {"type": "disabled"}, "reasoning_effort": None}),
        ("openai", "kimi-k3", "none", {"thinking": None, "reasoning_effort": "low"}),
        ("openai", "kimi-k3", "medium", {"thinking": None, "reasoning_effort": "high"}),
        ("openai", "glm-5.3", "none", {"thinking": None, "reasoning_effort": "low", "tool_choice": None}),
        ("openai", "glm-5.3", "medium", {"reasoning_effort": "high", "tool_stream": True}),
        ("openai", "mistral-small-latest", "low", {"reasoning_effort": "high", "stream_options": None}),
        ("openai", "routed/model", "low", {"reasoning": {"effort": "low"}}),
    ],
)
async def test_the_effort_of_the_settings_in_each_makers_words(server, connect, provider, name, effort, sent):
    server.pages["/v1/models"] = {"data": [{"id": "routed/model", "supported_parameters": ["reasoning"]}]}
    await ask(await connect(provider, name=name, effort=effort), cache_key="c", words_only=True)
    assert {field: server.requests[-1].get(field) for field in sent} == sent


async def test_dashscope_has_one_switch_for_every_makers_model(server, connect, play):
    play("dashscope")
    await ask(await connect(name="deepseek-v4-pro"), effort="none")
    assert (server.requests[-1]["enable_thinking"], server.requests[-1].get("thinking")) == (False, None)


async def test_a_refusal_that_names_no_field_costs_the_tool_choice_before_the_effort(server, connect):
    server.respond = lambda body: fails(400, "Invalid API parameter") if "tool_choice" in body else says("Hi")
    await ask(await connect(), effort="high", words_only=True)
    assert [body.get("reasoning_effort") for body in server.requests] == ["high", "high"]


async def test_mistral_gets_its_thinking_back_as_one_block(server, connect, play):
    play("mistral")
    server.script(thinks("Let me see.", says("So.")), thinks("Again.", LS))
    model, history = await connect(name="mistral-medium-latest"), [HELLO]
    for _ in range(3):
        await step(model, history, cache_key="c")
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Let me see."}]}
    said = [{"type": "text", "text": text} for text in ("So.", "Looking.")]
    assert server.requests[-1]["messages"][2]["content"] == [thinking, *said]
    assert (server.refused, server.requests[-1]["prompt_cache_key"]) == ([], "c")


@pytest.mark.parametrize(
    ("link", "advice"),
    [("https://help.aliyun.com/zh/model-studio/error-code#token-limit", "rate limit"), ("", "credit")],
)
async def test_insufficient_quota_is_a_rate_limit_at_dashscope(server, connect, link, advice):
    server.script(fails(429, f"insufficient_quota: You exceeded your current quota. {link}"))
    with pytest.raises(ModelError, match=advice):
        await ask(await connect())


async def test_a_refusal_with_another_cause_does_not_cost_the_effort(server, connect):
    model = await connect(effort="low")
    server.respond = lambda _: fails(400, "Bad request")
    with pytest.raises(ModelError, match="Bad request"):
        await ask(model, effort="high")
    server.respond = None
    await ask(model, effort="high")
    assert server.requests[-1]["reasoning_effort"] == "high"


def posts(server):
    return [path.removeprefix("/v1/") for method, path, _ in server.heard if method == "POST"]


async def test_a_gateway_that_refuses_tools_on_chat_completions(server, connect):
    model = await connect(name="gpt-5-of-ours")
    for _ in range(2):
        await ask(model)
    assert posts(server) == ["chat/completions", "responses", "responses"]
    assert server.requests[-1]["tools"][0]["strict"] is False


async def test_a_gateway_without_the_responses_api(server, connect):
    del server.apis["/v1/responses"]
    model = await connect(name="gpt-5.6-sol")
    for _ in range(2):
        await ask(model)
    assert posts(server) == ["responses", *["chat/completions"] * 3]
    assert server.requests[-1]["reasoning_effort"] == "none"


@pytest.mark.parametrize("maker", ["gemini", "deepseek", "kimi", "mistral"])
async def test_a_makers_rules_are_learnt_behind_an_alias(server, connect, maker):
    chat = server.apis["/v1/chat/completions"]
    server.apis["/v1/chat/completions"] = lambda body, *rest: chat(body | {"model": maker}, *rest)
    history = [HELLO, Message("assistant", calls=(ToolCall("a", "shell", "{}"),)), Message("tool", "ok", call_id="a")]
    model = await connect(name="smart")
    for is_first in (True, False):
        server.refused.clear()
        await ask(model, *history, tools=tool_specs(CATALOGUE.tools.values()))
        assert bool(server.refused) == is_first


async def test_claude_behind_a_router_is_given_cache_marks(server, connect):
    server.script(LS)
    model, history = await connect(name="anthropic/claude-opus-5.5"), [HELLO]
    await step(model, history)
    await step(model, history)
    marked = [it["role"] for it in server.requests[-1]["messages"] if "cache_control" in str(it)]
    assert marked == ["system", "user", "tool"]
