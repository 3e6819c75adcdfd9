import json

from tests.models.talk import HELLO, answered, ask
from tests.support.model_server import sends
from yologate.protocol.model import Message, ToolCall


async def test_thinking_goes_back_with_its_signature(server, connect):
    call = {"type": "tool_use", "id": "t", "name": "shell", "input": {}}
    events = [
        {
            "type": "message_start",
            "message": {"type": "message", "usage": {"input_tokens": 5, "cache_read_input_tokens": 90}},
        },
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm."}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "c2ln"}},
        {"type": "content_block_start", "index": 1, "content_block": call},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 5}},
    ]
    server.script(sends("".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)))
    model = await connect("anthropic")
    first = await ask(model)
    assert (first.message.text, first.tokens, first.cut_off) == ("", 100, True)
    await ask(model, *answered(first))
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
    assert server.requests[-1]["messages"][1]["content"] == [thought, call]


async def test_an_answer_that_is_not_streamed(server, connect):
    content = [{"type": "text", "text": "Hi"}, {"type": "tool_use", "id": "t", "name": "shell", "input": {"a": 1}}]
    server.script(sends(json.dumps({"type": "message", "content": content, "stop_reason": "tool_use"})))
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
