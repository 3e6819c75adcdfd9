import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models.talk import answered, ask
from tests.support.model_server import fails, says
from yologate.models.schema_calls import SchemaAnswer
from yologate.protocol.model import Completion, Message, ModelError

CALL = '{"calls": [{"tool": "shell", "arguments": {"command": "ls"}}]}'


async def test_a_model_without_tools_is_driven_through_a_schema_from_then_on(server, connect):
    server.script(
        fails(400, "registry.ollama.ai/library/m does not support tools"), says(CALL), says('{"reply": "All is well."}')
    )
    model, heard = await connect(), []
    first = await ask(model, heard=heard)
    assert (heard, [(call.name, call.arguments) for call in first.message.calls]) == (
        [],
        [("shell", '{"command": "ls"}')],
    )
    second = await ask(model, *answered(first), Message("user", "And?"), heard=heard)
    assert "".join(heard) == second.message.text == "All is well." and len(heard) == 2
    sent = server.requests[-1]
    assert "tools" not in sent and sent["response_format"]["type"] == "json_schema"
    assert [message["role"] for message in sent["messages"]] == ["system", "user", "assistant", "user"]
    assert "shell(command): Runs a command." in sent["messages"][0]["content"]
    assert sent["messages"][2]["content"] == CALL


async def test_a_model_that_has_repeated_a_call_can_only_reply(server, connect):
    server.script(says(CALL), says(CALL), says('{"reply": "Listed."}'), says(CALL))
    model, history = await connect(tool_calls="schema"), [Message("user", "List")]
    for _ in range(2):
        history += answered(await ask(model, *history))[1:]
    await ask(model, *history)
    await ask(model, *history, Message("user", "Again"))
    assert ["calls" in json.dumps(sent["response_format"]) for sent in server.requests] == [True, True, False, True]


async def test_the_setting_can_forbid_the_schema(server, connect):
    server.script(fails(400, "m does not support tools"))
    with pytest.raises(ModelError, match="does not support tools"):
        await ask(await connect(tool_calls="native"))


async def test_a_server_that_ignores_the_schema(server, connect):
    model = await connect(tool_calls="schema")
    server.script(says("Plain words."), says(f"```json\n{CALL}\n```"), says('{"reply": "Cut sh'), says(CALL[:-9]))
    assert (await ask(model)).message.text == "Plain words."
    assert (await ask(model)).message.calls[0].name == "shell"
    assert (await ask(model)).message.text == "Cut sh"
    with pytest.raises(ModelError, match="nothing was run"):
        await ask(model)


@given(st.text(), st.booleans(), st.integers(1, 9))
def test_any_reply_streams_as_it_was_meant(reply, escaped, step):
    written, heard = json.dumps({"reply": reply}, ensure_ascii=escaped), []
    answer = SchemaAnswer(heard.append)
    for start in range(0, len(written), step):
        answer.text(written[start : start + step])
    assert "".join(heard) == reply
    assert answer.finish(Completion(Message("assistant", written))).message.text == reply
