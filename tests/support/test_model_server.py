"""The scripted model is true to the wire formats: the makers' own SDKs read it."""

import anthropic
import openai
import pytest

from tests.support.model_server import ScriptedModel, calls, fails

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
