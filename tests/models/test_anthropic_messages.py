import json

from tests.models.talk import HELLO, ask, step
from tests.support.model_server import calls, sends
from yologate.protocol.model import Message, Tokens, ToolCall


async def test_the_cache_is_found_after_a_step_of_many_calls(server, connect):
    server.script(calls(*[("shell", {"command": "ls"})] * 15))
    model, history = await connect("anthropic"), [Message("user", "A long task. " * 400)]
    assert (await step(model, history)).tokens.cached == 0
    assert (await step(model, history)).tokens.cached > 1200


async def test_redacted_thinking_goes_back_and_thinking_that_was_cut_off_does_not(server, connect):
    redacted, text = {"type": "redacted_thinking", "data": "eA=="}, {"type": "text", "text": "So"}
    usage = {"input_tokens": 5, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 7, "output_tokens": 3}
    whole = {"content": [redacted, text, {"type": "thinking", "thinking": "Hm"}], "stop_reason": "max_tokens"}
    server.script(sends(json.dumps(whole | {"usage": usage}), "application/json"))
    model = await connect("anthropic")
    first = await ask(model)
    assert (first.tokens, first.cut_off) == (Tokens(102, 90, 7, 3), True)
    await ask(model, HELLO, first.message, HELLO)
    assert server.requests[-1]["messages"][1]["content"] == [redacted, text]


async def test_an_answer_that_is_not_streamed(server, connect):
    content = [{"type": "text", "text": "Hi"}, {"type": "tool_use", "id": "t", "name": "shell", "input": {"a": 1}}]
    server.script(
        sends(json.dumps({"type": "message", "content": content, "stop_reason": "tool_use"}), "application/json")
    )
    message = (await ask(await connect("anthropic"))).message
    assert (message.text, message.calls) == ("Hi", (ToolCall("t", "shell", '{"a":1}'),))


async def test_another_models_history_and_the_limits_that_the_server_tells(server, connect):
    server.pages["/v1/models/m"] = {"id": "m", "max_input_tokens": 1_000_000, "max_tokens": 4096}
    model = await connect("anthropic")
    asked = Message("assistant", calls=(ToolCall("functions.shell:0", "shell", "{}"),))
    await ask(model, HELLO, asked, Message("tool", "", call_id="functions.shell:0", failed=True))
    result = server.requests[-1]["messages"][2]["content"][0]
    assert (result["tool_use_id"], result["is_error"]) == ("functions_shell_0", True)
    assert (model.context_tokens, server.requests[-1]["max_tokens"]) == (1_000_000, 4096)
