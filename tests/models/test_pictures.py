import json

from tests.models.talk import HELLO, ask
from tests.support.model_server import fails
from yologate.protocol.model import Message, Picture, ToolCall

HISTORY = [
    HELLO,
    Message("assistant", calls=(ToolCall("a", "shell", "{}"), ToolCall("b", "shell", "{}"))),
    Message("tool", "seen", call_id="a", pictures=(Picture("image/png", b"png"),)),
    Message("tool", "ok", call_id="b"),
]


async def test_for_openai_a_picture_follows_the_last_result(server, connect):
    await ask(await connect("openai"), *HISTORY)
    *_, first, second, shown = server.requests[-1]["messages"]
    assert [first["role"], second["role"], shown["role"]] == ["tool", "tool", "user"]
    assert shown["content"][1:] == [{"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}]


async def test_for_anthropic_a_picture_is_part_of_its_result(server, connect):
    await ask(await connect("anthropic"), *HISTORY)
    first, second = server.requests[-1]["messages"][-1]["content"]
    source = {"type": "base64", "media_type": "image/png", "data": "cG5n"}
    assert first["content"] == [{"type": "text", "text": "seen"}, {"type": "image", "source": source}]
    assert second["content"] == "ok"


async def test_a_model_that_refuses_pictures_is_told_that_there_were_some(server, connect):
    server.script(fails(400, "This model does not support image input."))
    assert (await ask(await connect("openai"), *HISTORY)).message.text == "Done."
    assert "cG5n" not in json.dumps(server.requests[-1])
    assert "cannot see" in server.requests[-1]["messages"][-2]["content"]


async def test_one_bad_picture_does_not_blind_the_model(server, connect):
    server.script(fails(400, "image exceeds 5 MB maximum"))
    model = await connect("anthropic")
    await ask(model, *HISTORY)
    await ask(model, *HISTORY)
    assert ["cG5n" in json.dumps(request) for request in server.requests] == [True, False, True]
