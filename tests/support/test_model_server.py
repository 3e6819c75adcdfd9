"""The scripted model is true to the wire formats: the makers' own SDKs read it."""

import anthropic
import openai
import pytest

from tests.support.model_server import ScriptedModel, calls, fails, thinks

HELLO = [{"role": "user", "content": "Hello"}]


def test_the_openai_sdk_reads_text_calls_and_errors():
    with ScriptedModel(key="k") as server, openai.OpenAI(base_url=server.url, api_key="k") as client:
        server.script(calls(("shell", {"command": "ls"}), ("shell", "{oops"), text="Looking."), fails(429, "Slow"))
        with client.chat.completions.stream(model="m", messages=HELLO) as stream:
            message = stream.get_final_completion().choices[0].message
        assert message.content == "Looking."
        assert [call.function.arguments for call in message.tool_calls] == ['{"command": "ls"}', "{oops"]
        with pytest.raises(openai.RateLimitError):
            client.chat.completions.create(model="m", messages=HELLO, stream=True)
        with pytest.raises(openai.BadRequestError, match="did not have response"):
            client.chat.completions.create(model="m", messages=[*HELLO, message.to_dict(), *HELLO], stream=True)
        with pytest.raises(openai.AuthenticationError):
            client.with_options(api_key="other").chat.completions.create(model="m", messages=HELLO, stream=True)


def test_the_anthropic_sdk_reads_text_calls_and_errors():
    with ScriptedModel(key="k") as server, anthropic.Anthropic(base_url=server.url[:-3], api_key="k") as client:
        server.script(calls(("shell", {"command": "ls"}), text="Looking."))
        with client.messages.stream(model="m", max_tokens=9, messages=HELLO) as stream:
            text, call = stream.get_final_message().content
        assert (text.text, call.name, call.input) == ("Looking.", "shell", {"command": "ls"})
        unanswered = [*HELLO, {"role": "assistant", "content": [call.to_dict()]}, *HELLO]
        with pytest.raises(anthropic.BadRequestError, match="tool_result"):
            client.messages.create(model="m", max_tokens=9, messages=unanswered, stream=True)


def test_thinking_is_bound_to_what_came_before_it():
    with ScriptedModel() as server, anthropic.Anthropic(base_url=server.url[:-3], api_key="k") as client:
        server.script(thinks("First.", calls(("shell", {}), text="Looking."), later="Second."))
        with client.messages.stream(model="m", max_tokens=9, system="A", messages=HELLO) as stream:
            first, text, second, call = (it.to_dict(exclude_none=True) for it in stream.get_final_message().content)
        result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call["id"]}]}

        def send(system, *blocks):
            messages = [*HELLO, {"role": "assistant", "content": list(blocks)}, result]
            client.messages.create(model="m", max_tokens=9, system=system, messages=messages, stream=True).close()

        send("A", first, text, second, call)
        send("B", text, call)
        for refused in (("B", first, text, second, call), ("A", first, second, text, call)):
            with pytest.raises(anthropic.BadRequestError, match="Invalid `signature`"):
                send(*refused)


def test_the_openai_sdk_reads_a_response():
    with ScriptedModel() as server, openai.OpenAI(base_url=server.url, api_key="k") as client:
        server.script(thinks("Hm.", calls(("shell", {"command": "ls"}), text="Looking.")))
        with client.responses.stream(model="gpt-6", input=HELLO, store=False) as stream:
            reasoning, message, call = stream.get_final_response().output
        assert (message.content[0].text, call.arguments) == ("Looking.", '{"command": "ls"}')
        with pytest.raises(openai.BadRequestError, match="not persisted"):
            client.responses.create(model="gpt-6", input=[*HELLO, reasoning.to_dict()], store=False)
        tools = [{"type": "function", "function": {"name": "shell", "parameters": {}}}]
        with pytest.raises(openai.BadRequestError, match="/v1/responses"):
            client.chat.completions.create(model="gpt-6", messages=HELLO, tools=tools)
