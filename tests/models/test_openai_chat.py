import asyncio
import contextlib
import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models.talk import Heard, answered, ask, deltas
from tests.support.model_server import fails, says, sends
from yologate.models import remote_model
from yologate.models.providers.openai.chat_reply import merged_details
from yologate.models.providers.openai.think_tags import ThinkTagSplitter
from yologate.protocol.model import ModelError

A, B = '{"command":"a"}', '{"command":"b"}'


def piece(name=None, arguments=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


DIALECTS = {
    "no ids": [piece("shell", A, index=0), piece("shell", B, index=1)],
    "one id": [piece("shell", A, index=0, id="x"), piece("shell", B, index=1, id="x")],
    "one index": [piece("shell", A, index=0, id="x"), piece("shell", B, index=0, id="y")],
    "neither": [piece("shell"), piece(None, A[:5]), piece(None, A[5:]), piece("shell"), piece(None, B)],
    "ids alone": [piece("shell", id="x"), piece("shell", id="y"), piece(None, A, id="x"), piece(None, B, id="y")],
    "interleaved": [piece("shell", index=0), piece("shell", index=1), piece("", B, index=1), piece("", A, index=0)],
    "objects": [piece("shell", json.loads(A), index=0, id=1), piece("shell", json.loads(B), index=1, id=2)],
    "head repeated": [
        *(piece("shell", part, index=0, id="x") for part in (A[:5], A[5:], "")),
        piece("shell", B, index=1),
    ],
    "id for each piece": [piece("shell", A[:5], index=0, id="x"), piece("", A[5:], index=0, id="z"), piece("shell", B)],
}


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_calls_in_each_dialect(server, connect, dialect):
    server.respond = lambda _: deltas(*DIALECTS[dialect])
    model = await connect()
    first = await ask(model)
    second = await ask(model, *answered(first))
    assert [(call.name, call.arguments) for call in first.message.calls] == [("shell", A), ("shell", B)]
    assert len({call.id for call in (*first.message.calls, *second.message.calls)} - {""}) == 4


async def test_an_answer_that_is_not_streamed(server, connect):
    message = {"content": "Hi", "tool_calls": [{"id": "x", "function": {"name": "shell", "arguments": A}}]}
    server.script(sends(json.dumps({"choices": [{"message": message}]}, indent=1), "application/json"))
    heard = Heard()
    completion = await ask(await connect(), listener=heard)
    assert (heard.pieces, completion.message.calls[0].arguments, completion.tokens.input) == (["Hi"], A, 0)


async def test_reasoning_and_signatures_go_back_to_their_own_model_only(server, connect):
    signature = {"google": {"thought_signature": "c2ln"}}
    thoughts = [{"reasoning_content": "Let me "}, {"reasoning_content": "see.", "content": None}]
    server.script(deltas(*thoughts, piece("shell", A, extra_content=signature)))
    model = await connect()
    first = await ask(model)
    await ask(model, *answered(first))
    sent = server.requests[-1]["messages"][2]
    assert first.message.text == ""
    assert (sent["reasoning_content"], sent["tool_calls"][0]["extra_content"]) == ("Let me see.", signature)
    for other in (await connect(name="other"), await connect("anthropic")):
        await ask(other, *answered(first))
        assert "c2ln" not in str(server.requests[-1]) and "Let me" not in str(server.requests[-1])


@pytest.mark.parametrize(("opening", "closing"), [("<thought>", "</thought>"), ("", "")])
async def test_geminis_marked_thoughts_are_reasoning_with_tags_or_without(server, connect, opening, closing):
    mark = {"extra_content": {"google": {"thought": True}}}
    server.script(
        deltas({"content": f"{opening}Let me "} | mark, {"content": "see."} | mark, {"content": f"{closing}Hi"})
    )
    heard = Heard()
    assert ((await ask(await connect(), listener=heard)).message.text, heard.thoughts) == ("Hi", "Let me see.")


async def test_how_a_stream_ends(server, connect, monkeypatch):
    monkeypatch.setattr(remote_model, "FIRST_WAIT_SECONDS", 0)
    model = await connect()
    server.script(deltas(piece("shell", A[:5]), finish="length"))
    assert (await ask(model)).cut_off
    for finish, advice in ((None, "dropped"), ("content_filter", "filter"), ("error", "fault")):
        server.respond = lambda _, finish=finish: deltas(piece("shell", A), finish=finish)
        with pytest.raises(ModelError, match=advice):
            await ask(model)


async def test_a_reply_is_whole_at_its_done_mark_even_if_the_server_never_ends_it(connect):
    hung_up = asyncio.Event()

    async def answer(reader, writer):
        with contextlib.closing(writer):
            if (await reader.readuntil(b"\r\n\r\n")).startswith(b"POST"):
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n" + deltas({"content": "Hi"}).body)
                await reader.read()
                hung_up.set()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as sloppy:
        model = await connect(base_url=f"127.0.0.1:{sloppy.sockets[0].getsockname()[1]}")
        assert (await ask(model)).message.text == "Hi"
        await hung_up.wait()


async def test_steps_share_one_connection(server, connect):
    model = await connect()
    for _ in range(3):
        await ask(model)
    assert len(server.connections) == 1


async def test_a_server_that_refuses_to_count_tokens(server, connect):
    server.respond = lambda body: fails(422, "stream_options: extra input") if "stream_options" in body else says("Hi")
    assert (await ask(await connect())).message.text == "Hi"


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions", "/v1?api-version=1"])
async def test_an_address_as_people_type_it(server, connect, ending):
    assert (await ask(await connect(base_url=f" 127.0.0.1:{server.port}{ending} "))).message.text == "Done."


async def test_a_bare_address_whose_api_is_not_under_v1(server, connect):
    server.script(fails(404, "Not found"))
    with pytest.raises(ModelError, match="Check the address"):
        await ask(await connect(base_url=server.url[:-3]))
    assert [path for method, path, _ in server.heard if method == "POST"] == [
        "/v1/chat/completions",
        "/chat/completions",
    ]


def split(whole, cuts):
    edges = [0, *sorted(cuts), len(whole)]
    return [whole[start:end] for start, end in itertools.pairwise(edges)]


@pytest.mark.parametrize(
    ("written", "thought", "meant"),
    [
        ("\n<think>a </thin b</think>\n\nHi <think>", "a </thin b", "Hi <think>"),
        ("<thought>Gemini's way</thought>Hi", "Gemini's way", "Hi"),
        ("<think>never closed", "never closed", ""),
        ("<thin", "", "<thin"),
        ("<b>Hi</b>", "", "<b>Hi</b>"),
    ],
)
@given(st.lists(st.integers(0, 40), max_size=8))
def test_think_blocks_are_reasoning_however_they_are_split(written, thought, meant, cuts):
    heard = Heard()
    text = ThinkTagSplitter(heard)
    for part in split(written, cuts):
        text.add(part)
    assert (text.finish(), "".join(heard.pieces), heard.thoughts) == (meant, meant, thought)


@given(st.lists(st.integers(0, 12), max_size=5))
def test_reasoning_details_are_merged_however_they_are_split(cuts):
    head = {"type": "reasoning.text", "index": 0}
    block = [
        *(head | {"text": part, "signature": None} for part in split("Let me see.", cuts)),
        head | {"signature": "s"},
    ]
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "x"}
    whole = head | {"text": "Let me see.", "signature": "s"}
    merged = merged_details([*block, *block, sealed, sealed])
    assert merged == merged_details(merged) == [whole, whole, sealed, sealed]
