"""No whole-file write rests on an old or partial read."""

import json

import openpyxl
import pytest

from tests.support.backends import on_every_backend
from tests.support.chat import Chat, contents, prose, shell, write, write_file
from tests.support.model_server import calls
from yologate.approval.call_context import Caller
from yologate.approval.seen_files import SeenFiles
from yologate.conversation.crash_recovery import recover
from yologate.conversation.opening import add_conversation
from yologate.protocol.events import Result
from yologate.protocol.model import ToolCall
from yologate.runtime.runtime import Runtime
from yologate.runtime.thread import RuntimeThread
from yologate.store.store import Store
from yologate.tools.shown_ranges import Shown, digest_of

TEXT = prose("a")
ADDED = "A line of the user's.\n"
READ = "read_file", {"path": "a"}
EDIT = "edit_file", {"path": "a", "old": "Line 3 ", "new": "Row 3 "}
REWRITE = write_file("a", TEXT + "The model's line.\n")


def lines(first, count):
    return "read_file", {"path": "a", "first_line": first, "lines": count}


def user_appends(chat):
    with (chat.root / "a").open("a") as file:
        file.write(ADDED)


def user_undoes(chat):
    chat.say("/undo")


def in_store(work):
    store = Store()
    try:
        work(store.facts("main"))
    finally:
        store.close()


def shown_at_the_start(chat):
    in_store(lambda facts: SeenFiles(facts).note_shown(Shown(chat.root / "a", digest_of(TEXT.encode()))))


def compaction(chat):
    in_store(lambda facts: SeenFiles(facts).note_compaction())


def play(chat, model, *steps):
    """Each step is something that happens, a call, or a list of calls in one reply. Gives the last result."""
    for step in steps:
        if callable(step):
            step(chat)
        else:
            model.script(calls(*step) if isinstance(step, list) else calls(step))
            assert chat.say("go") is None
    return chat.of(Result)[-1]


@pytest.fixture
def yolo(chat):
    write(chat.root, a=TEXT)
    chat.say("/yolo")


MOVED = ("move_file", {"source": "a", "destination": "d/a"}), ("move_file", {"source": "d", "destination": "e"})
STORIES = {
    "read": ([READ, REWRITE], ""),
    "never read": ([user_appends, REWRITE], ""),
    "changed": ([READ, user_appends, REWRITE], "has changed"),
    "read again": ([READ, user_appends, READ, REWRITE], ""),
    "a range": ([lines(1, 5), REWRITE], "only in part"),
    "ranges with a gap": ([lines(1, 5), lines(7, 0), REWRITE], "only in part"),
    "ranges that add up": ([lines(6, 0), lines(1, 5), REWRITE], ""),
    "ranges of two versions": ([lines(1, 5), user_appends, lines(6, 0), REWRITE], "only in part"),
    "a range after the whole": ([READ, lines(2, 1), REWRITE], ""),
    "own edit": ([READ, EDIT, REWRITE], ""),
    "own edit in the batch": ([READ, [EDIT, REWRITE]], ""),
    "own write": ([READ, write_file("a", TEXT + "1\n"), REWRITE], ""),
    "changed after own write": ([write_file("a", TEXT + "1\n"), user_appends, REWRITE], "has changed"),
    "an edit blesses no added lines": ([READ, user_appends, EDIT, REWRITE], "has changed"),
    "an edit blesses no unread lines": ([lines(1, 5), EDIT, REWRITE], "only in part"),
    "shown by a failed edit": ([(EDIT[0], EDIT[1] | {"old": "absent"}), user_appends, REWRITE], "has changed"),
    "a read in the batch comes too late": ([READ, user_appends, [READ, REWRITE]], "has changed"),
    "first read in the batch": ([[READ, REWRITE]], ""),
    "undone": ([READ, EDIT, user_undoes, REWRITE], "has changed"),
    "moved": ([lines(1, 5), *MOVED, write_file("e/a", TEXT + "1\n")], "only in part"),
    "shown at the start": ([shown_at_the_start, user_appends, REWRITE], "has changed"),
    "compacted": ([READ, compaction, REWRITE], "only in part"),
    "read after compaction": ([READ, compaction, READ, REWRITE], ""),
    "cat": ([shell("cat a"), user_appends, REWRITE], "has changed"),
    "cat again": ([READ, user_appends, shell("ls; cat a"), REWRITE], ""),
    "head": ([shell("head -3 a"), REWRITE], "only in part"),
    "clipped cat": ([shell("seq 9000; cat a; seq 9000"), REWRITE], "only in part"),
    "wc": ([shell("wc -l a"), REWRITE], ""),
    "mv": ([lines(1, 5), shell("mv a b"), write_file("b", TEXT + "1\n")], "only in part"),
    "changed by a command": ([READ, [shell("echo more >> a"), REWRITE]], "has changed"),
}


@pytest.mark.parametrize("story", STORIES)
def test_a_whole_write_needs_the_file_as_it_is_now(story, yolo, chat, model):
    steps, cause = STORIES[story]
    result = play(chat, model, *steps)
    assert (result.status, cause in result.output) == ("failed" if cause else "ok", True), result.output
    last = steps[-1][-1] if isinstance(steps[-1], list) else steps[-1]
    assert (contents(chat.root)[last[1]["path"]] == last[1]["content"].encode()) == (not cause)


def test_a_trimmed_read_is_partial_until_it_is_read_on(yolo, chat, model):
    write(chat.root, a=TEXT * 100)
    rewrite = write_file("a", TEXT * 99)
    first = int(play(chat, model, READ).output.rpartition("=")[2][:-1])
    assert "only in part" in play(chat, model, rewrite).output
    assert play(chat, model, lines(first, 0), rewrite).status == "ok"


def test_losing_much_of_a_file_that_was_only_written_asks(yolo, chat, model):
    play(chat, model, write_file("new", "1\n"))
    write(chat.root, new=TEXT)
    model.script(calls(write_file("new", "2\n")))
    assert chat.say("go").kinds == ["overwrite"]


@on_every_backend
def test_a_change_while_the_question_waits_fails_the_write(backend, chat, model):
    write(chat.root, a=TEXT)
    model.script(calls(READ), calls(REWRITE))
    ask = chat.say("go")
    user_appends(chat)
    assert chat.answer(ask, True) is None
    assert ("has changed" in chat.of(Result)[-1].output, (chat.root / "a").read_text()) == (True, TEXT + ADDED)


def test_the_record_outlasts_a_restart_and_is_one_conversations(yolo, chat, model, link):
    play(chat, model, READ, user_appends)
    link.close()
    again = RuntimeThread()
    try:
        assert "has changed" in play(Chat(again, chat.root), model, REWRITE).output
        other = Chat(again, chat.root, "other")
        other.say("/yolo")
        assert play(other, model, REWRITE).status == "ok"
    finally:
        again.close()


def test_a_sheet_is_replaced_only_once_it_has_been_read(yolo, chat, model):
    book = openpyxl.Workbook()
    rows = [[f"item {number}", number] for number in range(10)]
    for sheet in book.active, book.create_sheet("Two"):
        for row in rows:
            sheet.append(row)
    book.save(chat.root / "b.xlsx")

    def writing(sheet, tool="write_sheet"):
        return tool, {"path": "b.xlsx", "sheet": sheet, "rows": [*rows, ["more", 1]]}

    read = "read_document", {"path": "b.xlsx", "sheet": "Two"}
    assert "only in part" in play(chat, model, read, writing("Sheet")).output
    play(chat, model, writing("New"), writing("Two", "add_rows"), writing("Two"))
    assert chat.statuses[-3:] == ["ok"] * 3
    book.save(chat.root / "b.xlsx")
    assert "has changed" in play(chat, model, writing("Two")).output


def test_a_document_is_rewritten_only_as_it_was_read(yolo, chat, model):
    def writing(ending):
        return "write_document", {"path": "b.docx", "markdown": TEXT.replace("\n", "\n\n") + ending}

    read = "read_file", {"path": "b.docx"}
    play(chat, model, writing("One"))
    first = (chat.root / "b.docx").read_bytes()
    assert play(chat, model, read, writing("Two")).status == "ok"
    (chat.root / "b.docx").write_bytes(first)
    assert "has changed" in play(chat, model, writing("Three")).output
    assert "only in part" in play(chat, model, (read[0], read[1] | {"lines": 2}), writing("Three")).output


async def test_a_subagent_has_its_own_record_and_tells_the_conversation_nothing(workspace):
    write(workspace.root, a=TEXT)
    runtime = Runtime(store := Store())
    core = runtime.core
    add_conversation(core.store, core.bus, "main", str(workspace.root))
    store.conversations.start_yolo("main", None, for_task=False)
    main = core.sessions.get("main").executor(Caller())
    helper = main.for_reader("helper")

    def received(door, call):
        door.receive(made := door.parse([ToolCall("id", call[0], json.dumps(call[1]))]))
        return made

    try:
        (passed,) = await helper.execute(received(helper, lines(1, 2)))
        assert (passed.message.call_id, passed.message.text) == ("id", passed.result.output)
        assert "only in part" in (await helper.execute(received(helper, REWRITE)))[0].message.text
        received(helper, READ)
        await recover(store, core.workspaces, core.modes)
        store.history.admit_posted("main")
        assert (list(store.history.newest_messages("main")), store.calls.left_open()) == ([], [])
        assert (await main.execute(received(main, REWRITE)))[0].result.status == "ok"
    finally:
        await runtime.close()
        store.close()
