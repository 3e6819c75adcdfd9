import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models.talk import Heard, answered, ask
from tests.support.model_server import fails, says
from tests.support.tools import CATALOGUE
from yologate.models.constrained.answer import ChoiceAnswer, code_blocks
from yologate.models.constrained.choices import all_choices, as_named
from yologate.models.constrained.file_lists import only_those_meant
from yologate.models.constrained.turns import plain_turns
from yologate.protocol.model import Excerpt, Message, ModelError, Prompt
from yologate.tools.catalogue import tool_specs

CALL = '{"calls": [{"tool": "shell", "arguments": {"command": "ls"}}]}'
FILES = {
    "a.ini": Excerpt("[x]\nport = 1\nname = b\n", True),
    "long.txt": Excerpt("one\n[…]", False),
    "a.docx": Excerpt("Due in 30 days", True),
    "a.xlsx": Excerpt("| row | A | B |", True, {"Item": ("S", "A"), "Price": ("S", "B")}),
}


def chooses(do, **fields):
    return says(json.dumps({"thought": f"So, {do}.", "do": do, **fields}))


def block(text):
    return says(f"Here:\n```x\n{text}\n```\nThat is all.")


def answers(**fields):
    return says(json.dumps(fields))


def choices_in(request):
    return {form["properties"]["do"]["const"] for form in request["response_format"]["json_schema"]["schema"]["anyOf"]}


@pytest.fixture
async def step(server, connect):
    """Plays these answers, and adds the step and its results to the history. Gives the calls."""
    model, history = await connect(tool_calls="schema"), [Message("user", "Do it")]

    async def read(path, _task):
        return FILES.get(path)

    async def play(*steps, files=None, **result):
        server.script(*steps)
        completion = await ask(model, *history, tools=tool_specs(CATALOGUE.for_small_models), read=read, files=files)
        made = completion.message.calls
        history.extend([completion.message, *(Message("tool", "told", call_id=it.id, **result) for it in made)])
        for call in made:
            CATALOGUE.parse(call.name, call.arguments)
        return [(call.name, json.loads(call.arguments)) for call in made] or completion.message.text

    return play


async def test_a_model_without_tools_is_driven_through_a_schema_from_then_on(server, connect):
    server.script(fails(400, "library/m does not support tools"), chooses("bash"), block("ls"))
    model, heard = await connect(), Heard()
    first = await ask(model, listener=heard)
    assert [(call.name, call.arguments) for call in first.message.calls] == [("shell", '{"command": "ls"}')]
    assert (heard.pieces, heard.thoughts) == ([], "So, bash.")
    server.script(chooses("reply"), answers(reply="All is well."))
    second = await ask(model, *answered(first), listener=heard)
    assert "".join(heard.pieces) == second.message.text == "All is well." and len(heard.pieces) == 2
    sent = [request["messages"] for request in server.requests[1:]]
    assert "tools" not in server.requests[-1]
    assert [message["role"] for message in sent[-1]] == ["system", "user", *["assistant", "user"] * 3]
    assert all(later[: len(earlier)] == earlier for earlier, later in itertools.pairwise(sent))


@pytest.mark.parametrize(
    ("steps", "made"),
    [
        (
            [chooses("edit", paths=["a.ini"]), block("[x]\nport = 2\nname = b")],
            [("edit_file", {"path": "a.ini", "old": FILES["a.ini"].text, "new": "[x]\nport = 2\nname = b\n"})],
        ),
        (
            [chooses("create", path="a.ini"), block("port = 2"), answers(old="1", new="2")],
            [("edit_file", {"path": "a.ini", "old": "1", "new": "2", "all": True})],
        ),
        (
            [chooses("edit", paths=["long.txt", "a.docx"]), answers(append="two"), answers(old="30", new="45")],
            [
                ("append_file", {"path": "long.txt", "text": "two"}),
                ("edit_file", {"path": "a.docx", "old": "30", "new": "45", "all": True}),
            ],
        ),
        (
            [chooses("edit", paths=["a.xlsx"]), answers(set=[{"row": 3, "column": "Price", "value": 4}])],
            [("edit_sheet", {"path": "a.xlsx", "sheet": "S", "cells": {"B3": 4}})],
        ),
        (
            [chooses("edit", paths=["a.docx"]), answers(old="It is due in 30 days.", new="It is due in 45 days.")],
            [("edit_file", {"path": "a.docx", "old": "ue in 30 days", "new": "ue in 45 days", "all": True})],
        ),
        (
            [chooses("edit", paths=["a.ini"]), block("sed 2d"), answers(remove=["port = 1"])],
            [("edit_file", {"path": "a.ini", "old": "[x]\nport = 1\nname = b\n", "new": "[x]\nname = b\n"})],
        ),
        ([chooses("edit", paths=[".env"])], [("read_file", {"path": ".env"})]),
        (
            [chooses("create", path="b.md"), block("# B\n```sh\nls\n```")],
            [("write_file", {"path": "b.md", "content": "# B\n```sh\nls\n```\n"})],
        ),
        (
            [
                chooses("move"),
                answers(files=[{"source": "a", "into_folder": "a"}, {"source": "b", "into_folder": "c"}]),
            ],
            [("move_file", {"source": "b", "destination": "c/"})],
        ),
        (
            [chooses("rename"), answers(files=[{"source": "a/*.jpg", "new_name": "x_*.jpg"}])],
            [("move_file", {"source": "a/*.jpg", "destination": "a/x_*.jpg"})],
        ),
        (
            [answers(thought="Unpack the zip.", do="move"), chooses("bash"), block("unzip a.zip")],
            [("shell", {"command": "unzip a.zip"})],
        ),
        (
            [chooses("export", path="a.xlsx", save_as="b.csv"), chooses("export"), answers(code="SELECT 1")],
            [("query_table", {"path": "a.xlsx", "save_as": "b.csv", "sql": "SELECT 1"})],
        ),
        (
            [
                chooses("copy"),
                answers(files=[{"source": it, "destination": "my copy"} for it in ("a.md", "*.md", "*.md")]),
            ],
            [("shell", {"command": "mkdir -p -- 'my copy' && cp -R -- *.md 'my copy'"})],
        ),
        (
            [answers(thought="Create a branch.", do="create", path="dev"), chooses("git"), block("git switch -c dev")],
            [("shell", {"command": "git switch -c dev"})],
        ),
        (
            [chooses("rename"), answers(files=[{"source": "a", "new_name": "b"}, {"source": "b", "new_name": "a"}])],
            [
                ("move_file", {"source": "a", "destination": "a.renaming"}),
                ("move_file", {"source": "b", "destination": "./a"}),
                ("move_file", {"source": "a.renaming", "destination": "./b"}),
            ],
        ),
        (
            [chooses("copy"), answers(files=[{"source": ".env.example", "destination": ".env"}])],
            [("shell", {"command": "cp -R -- .env.example .env"})],
        ),
        (
            [answers(thought="Add a line.", do="edit", paths=["a.docx"]), answers(old="30 days", new="Thanks.")],
            [("edit_file", {"path": "a.docx", "old": "30 days", "new": "30 days\nThanks.", "all": True})],
        ),
        (
            [
                answers(thought="Change the extension .jpeg to .jpg.", do="rename"),
                answers(files=[{"source": it, "new_name": f"x.{it}"} for it in ("*.jpeg", "a.txt")]),
            ],
            [("move_file", {"source": "*.jpeg", "destination": "*.jpg"})],
        ),
        (
            [
                chooses("move"),
                answers(files=[{"source": "a", "into_folder": "it"}, {"source": "b", "into_folder": "x"}]),
            ],
            [("move_file", {"source": "a", "destination": "it/"})],
        ),
        (
            [chooses("bash"), block("zip a.zip a/ && unzip a.zip")],
            [("shell", {"command": "zip -r a.zip a/ && unzip a.zip"})],
        ),
        ([chooses("list_schedules", arguments={})], [("list_schedules", {})]),
    ],
)
async def test_a_choice_becomes_calls_of_the_usual_tools(steps, made, step):
    assert await step(*steps) == made


@pytest.mark.parametrize(
    ("path", "task", "made"),
    [
        ("notice.docx", "이름은 공지.docx", "공지.docx"),
        ("bin/a.py", "write a.py in bin", "bin/a.py"),
        ("a.md", "a note", "a.md"),
    ],
)
def test_a_new_file_keeps_the_name_that_the_user_gave(path, task, made):
    assert as_named(path, Prompt("", (), files=["공지.txt"]), task) == made


def test_every_choice_has_a_tool_that_small_models_get():
    assert {CATALOGUE.tools[choice.tool] for choice in all_choices().values()} == set(CATALOGUE.for_small_models)


async def test_paths_are_held_to_the_real_files(step, server):
    await step(chooses("read", paths=["a.ini"]), files=["a.ini"])
    assert {"calculate", "export"}.isdisjoint(choices_in(server.requests[0]))
    assert '"enum": ["a.ini"]' in json.dumps(server.requests[0]["response_format"])


@pytest.mark.parametrize(
    ("task", "may_edit"),
    [
        ("Are there any notes left?", False),
        ("总共多少？", False),
        ("What is wrong here? Fix it.", True),
        ("Do it", True),
    ],
)
def test_a_mere_question_is_offered_no_change(task, may_edit):
    choices = plain_turns([Message("user", task)])[1].open_choices
    assert ("edit" in choices, "search" in choices) == (may_edit, True)


def test_a_question_about_a_file_that_it_has_seen_in_part_needs_a_look():
    shown = Message("user", "[Part of a.csv:]\n```\nx\n```", origin="app", topics={"a": "1"})
    assert plain_turns([shown, Message("user", "What is last in a.csv?")])[1].open_choices == {
        "read",
        "calculate",
        "bash",
    }


def test_only_the_kind_of_file_that_the_task_names_is_moved():
    listed = [{"source": it, "destination": "docs/"} for it in ("*.csv", "*.pdf", "a.txt")]
    assert only_those_meant(listed, "Put the PDFs in docs") == listed[1:2]
    assert only_those_meant(listed, "Put everything in docs") == listed


async def test_it_cannot_call_a_failure_done_and_the_failed_test_runs_again(step, server):
    await step(chooses("test"), block("make test"), failed=True)
    await step(chooses("read", paths=["a.ini"]))
    made = await step(chooses("edit", paths=["a.ini"]), block("[x]\nport = 2\nname = b"))
    assert made[1] == ("shell", {"command": "make test"})
    assert await step(chooses("reply"), answers(reply="Mended.")) == "Mended."
    offered = [choices_in(server.requests[at]) for at in (0, 2, 3, 5)]
    assert [("reply" in it, "delete" in it) for it in offered] == [(True, True), *[(False, False)] * 2, (True, True)]


async def test_after_a_no_it_can_only_reply(step):
    await step(chooses("delete", paths=["a"]), failed=True, is_denied=True)
    assert await step(answers(reply="You said no.")) == "You said no."


async def test_one_that_repeats_what_succeeded_is_done(step):
    await step(chooses("bash"), block("ls"))
    assert await step(chooses("bash"), block("ls"), answers(reply="Listed.")) == "Listed."


async def test_the_setting_can_forbid_the_schema(server, connect):
    server.script(fails(400, "m does not support tools"))
    with pytest.raises(ModelError, match="does not support tools"):
        await ask(await connect(tool_calls="native"))


async def test_a_server_that_ignores_the_schema(server, connect):
    model = await connect(tool_calls="schema")
    server.script(says("Plain words."), says(f"```json\n{CALL}\n```"), says('{"reply": "Cut sh'))
    assert (await ask(model)).message.text == "Plain words."
    assert (await ask(model)).message.calls[0].name == "shell"
    assert (await ask(model)).message.text == "Cut sh"
    for unreadable in (CALL[:-9], '{"calls": [3]}', '{"do": "edit"}'):
        server.script(says(unreadable))
        with pytest.raises(ModelError, match="nothing was run"):
            await ask(model)


@given(st.text(), st.booleans(), st.integers(1, 9))
def test_any_reply_streams_as_it_was_meant(reply, escaped, size):
    written, heard = json.dumps({"reply": reply}, ensure_ascii=escaped), Heard()
    answer = ChoiceAnswer(heard)
    answer.text('{"reply": "A first try')
    answer.retrying("It broke off.")
    for start in range(0, len(written), size):
        answer.text(written[start : start + size])
    assert "".join(heard.pieces) == reply == answer.finish(written)["reply"]


@given(st.text(st.sampled_from("a `\n")), st.booleans())
def test_any_code_comes_out_of_its_block(code, may_nest):
    if may_nest or "```" not in code:
        assert code_blocks(f"Look:\n```text\n{code}\n```\nDone.", may_nest) == [code]
