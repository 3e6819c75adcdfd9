import asyncio
import socket
import threading
import traceback

import pytest

from tests.models.talk import HELLO, Heard, answered, ask
from tests.support.model_server import breaks, calls, drops, fails, held, says, sends
from yologate.models import endpoint, remote_model
from yologate.protocol.model import ContextOverflowError, Message, ModelDownError, ModelError

pytestmark = pytest.mark.parametrize("provider", ["openai", "anthropic"])
KEY = "sk-very-secret-0123456789"


async def test_text_streams_and_calls_come_whole(provider, server, connect):
    server.script(calls(("shell", {"command": "ls 한글"}), ("shell", {"command": "pwd"}), text="Looking\u2028now."))
    model, heard = await connect(provider), Heard()
    first = await ask(model, listener=heard)
    assert len(heard.pieces) == 2 and "".join(heard.pieces) == first.message.text == "Looking\u2028now."
    assert [call.arguments for call in first.message.calls] == [
        '{"command": "ls \\ud55c\\uae00"}',
        '{"command": "pwd"}',
    ]
    assert first.tokens.input > 0 and heard.signs_of_work and not first.cut_off
    assert (await ask(model, *answered(first), Message("user", "And?"))).message.text == "Done."


async def test_malformed_arguments_are_handed_on_but_never_sent_back(provider, server, connect):
    server.script(calls(("shell", '{"command": "oops'), ("shell", "[1]"), ("shell", "")))
    model = await connect(provider)
    first = await ask(model)
    assert [call.arguments for call in first.message.calls] == ['{"command": "oops', "[1]", "{}"]
    await ask(model, *answered(first))
    assert "oops" not in str(server.requests[-1])


async def test_empty_replies_and_file_names_that_are_not_utf8_can_be_sent(provider, server, connect):
    await ask(await connect(provider), HELLO, Message("assistant"), Message("user", "caf\udce9"))
    assert "caf?" in str(server.requests[-1]) and "assistant" not in str(server.requests[-1])


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (fails(401, f"Incorrect API key provided: {KEY[:9]}***"), "refused the API key"),
        (fails(400, "API key not valid. Please pass a valid API key."), "refused the API key"),
        (fails(404, "The model `m` does not exist"), "no model named “m”"),
        (fails(404, "Not found"), "Check the address"),
        (fails(429, "Too many tokens per minute"), "rate limit"),
        (fails(429, "insufficient_quota"), "out of credit"),
        (fails(529, "Overloaded"), "Try again in a moment"),
        (fails(400, f"Strange request with {KEY}"), "Strange request with"),
        (drops("Half a"), "dropped"),
        (sends(""), "dropped"),
        (sends('data: {"type": "ping", "choi'), "dropped"),
        (sends("event: message_start\ndata: [1]\n\n"), "not as a model server does"),
        (sends('{"error": {"message": "Bad", "code": 400}}', "application/json"), "refused the request"),
        (sends("<html>Sign in</html>", "text/html"), "not as a model server does"),
    ],
)
async def test_a_failure_says_what_to_do_and_the_next_request_works(provider, server, connect, step, advice):
    server.script(step)
    model = await connect(provider, KEY)
    with pytest.raises(ModelError, match=advice) as raised:
        await ask(model)
    assert type(raised.value) is (ModelDownError if step.status in (429, 529) else ModelError)
    assert KEY[:9] not in "".join(traceback.format_exception(raised.value))
    assert (await ask(model)).message.text == "Done."


@pytest.mark.parametrize(
    "step",
    [
        fails(400, "This model's maximum context length is 8192 tokens."),
        fails(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        fails(400, "request (9000 tokens) exceeds the available context size (8192 tokens)"),
        fails(400, "The input token count (2000000) exceeds the maximum number of tokens allowed"),
        fails(400, "Prompt exceeds max length"),
        fails(400, "Invalid request: Your request exceeded model token limit: 262144"),
        fails(400, "Range of input length should be [1, 129024]"),
        fails(400, "Your input exceeds the context window of this model."),
        fails(400, "Input tokens exceed the configured limit of 272000 tokens."),
        fails(400, "Please reduce the length of the messages or completion."),
        fails(400, "The number of tokens to keep from the initial prompt is greater than the context length."),
        fails(400, "Prompt 超长"),
        fails(400, "Prompt contains 40000 tokens, too large for model with 32768 maximum context length"),
        fails(400, "total message size 5943865 exceeds limit 2097152"),
        fails(400, "Upstream request failed: decoded body exceeds 50331648 bytes"),
        fails(413, ""),
    ],
)
async def test_too_long_a_request_is_told_apart(provider, server, connect, step):
    server.script(step)
    with pytest.raises(ContextOverflowError):
        await ask(await connect(provider))


async def test_a_passing_rate_limit_is_announced_and_ridden_out(provider, server, connect):
    heard, told = Heard(), []

    def respond(_):
        told.append(len(heard.retries))
        return fails(429, "Slow down") if len(server.requests) < 3 else says("Through.")

    server.respond = respond
    assert (await ask(await connect(provider), listener=heard)).message.text == "Through."
    assert told == [0, 1, 2] and "rate limit" in heard.retries[0]


async def test_an_error_inside_a_stream_is_tried_twice_more(provider, server, connect, monkeypatch):
    monkeypatch.setattr(remote_model, "FIRST_WAIT_SECONDS", 0)
    model, heard = await connect(provider), Heard()
    server.script(breaks("Void"), breaks("Void"), says("Whole."), *[breaks("")] * 3)
    assert (await ask(model, listener=heard)).message.text == "".join(heard.pieces) == "Whole."
    assert len(heard.retries) == 2
    with pytest.raises(ModelDownError, match="Overloaded"):
        await ask(model)
    assert len(server.requests) == 6


async def test_a_missing_key_is_told_from_a_wrong_one(provider, server, connect):
    server.key = KEY
    with pytest.raises(ModelError, match=r"needs a key.*YOLOGATE_API_KEY"):
        await ask(await connect(provider))
    with pytest.raises(ModelError, match="character that no key has"):
        await connect(provider, "sk-abc\ndef")
    assert (await ask(await connect(provider, f" {KEY}\n"))).message.text == "Done."


async def test_a_refused_connection(provider, connect):
    heard = Heard()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ModelDownError, match="Start the model server"):
            await ask(await connect(provider, base_url=f"127.0.0.1:{closed.getsockname()[1]}"), listener=heard)
    assert len(heard.retries) == 2 and "could not be reached" in heard.retries[0]


@pytest.mark.parametrize(
    ("step", "limit"), [(fails(500, ""), "for_headers"), (says(""), "for_a_byte"), (says(""), "for_an_event")]
)
async def test_silence_is_waited_for_only_once(provider, server, connect, monkeypatch, step, limit):
    monkeypatch.setattr(endpoint, "SELF_RUN", endpoint.SELF_RUN._replace(**{limit: 0.5}))
    server.script(held(step, threading.Event()))
    heard = Heard()
    with pytest.raises(ModelDownError, match="did not answer in time"):
        await ask(await connect(provider), listener=heard)
    assert (len(server.requests), heard.retries) == (1, [])


async def test_one_reply_can_be_cancelled_while_another_goes_on(provider, server, connect):
    server.script(held(says("never"), threading.Event(), text="Start"))
    model, heard = await connect(provider), Heard()
    slow = asyncio.create_task(ask(model, listener=heard))
    await heard.has_spoken.wait()
    assert (await ask(model)).message.text == "Done."
    slow.cancel()
    with pytest.raises(asyncio.CancelledError):
        await slow


async def test_closing_a_model_that_is_in_use_ends_its_turns_with_a_message(provider, server, connect):
    server.script(held(says("never"), threading.Event(), text="Start"))
    model, heard = await connect(provider), Heard()
    running = asyncio.create_task(ask(model, listener=heard))
    await heard.has_spoken.wait()
    await model.close()
    with pytest.raises(ModelError):
        await running
    with pytest.raises(ModelError, match="was changed"):
        await ask(model)


async def test_nothing_meant_for_another_endpoint_is_sent(provider, server, connect, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{provider.upper()}_{name}", "ambient")
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "X-Secret: ambient\nAuthorization: Bearer ambient")
    monkeypatch.setenv("YOLOGATE_API_KEY", "ambient")
    monkeypatch.setenv("YOLOGATE_BASE_URL", f"{server.url[:-3]}/other/v1")
    await ask(await connect(provider))
    assert not any("ambient" in str(headers) or "Authorization" in headers for _, _, headers in server.heard)


async def test_a_request_does_not_describe_this_computer(provider, server, connect):
    await ask(await connect(provider))
    sent = {name.lower() for _, _, headers in server.heard for name in headers if name.lower().startswith("x-")}
    assert sent - {"x-stainless-raw-response"} == {"x-stainless-retry-count"}


async def test_a_server_on_this_computer_is_not_reached_through_a_proxy(provider, server, connect, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url[:-3])
    await ask(await connect(provider))
    # A request through a proxy names the whole address.
    assert all(path.startswith("/") for _, path, _ in server.heard)
