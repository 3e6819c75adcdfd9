import json
import os
import sys
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.chat import contents, prose, write
from tests.support.model_server import calls
from tests.support.tools import CATALOGUE
from yologate.protocol.errors import YologateError
from yologate.tools.line_ranges import take_lines
from yologate.tools.shown_ranges import END, START
from yologate.tools.text_file import decode, read_bytes
from yologate.workspace.changes import FileView

KOREAN = "장바구니에 상품을 담습니다.\n가격: 100원\n배송은 내일 시작합니다.\n"


@pytest.mark.parametrize(
    ("encoding", "mark", "end"),
    [
        ("utf-8", "", "\n"),
        ("utf-8", "\ufeff", "\r\n"),
        ("utf-16-le", "\ufeff", "\r\n"),
        ("utf-16-be", "\ufeff", "\n"),
        ("cp949", "", "\r\n"),
        ("utf-8", "", "\r"),
    ],
)
def test_edits_keep_encoding_line_ends_and_mode(encoding, mark, end, use, chat):
    def saved(text):
        return (mark + text.replace("\n", end)).encode(encoding)

    path = chat.root / "a.txt"
    path.write_bytes(saved(KOREAN))
    path.chmod(0o751)
    assert use("read_file", path="a.txt").output == KOREAN
    assert use("edit_file", path="a.txt", old="100원\n배송", new="200원\n\n배송").status == "ok"
    edited = KOREAN.replace("100원", "200원\n")
    assert path.read_bytes() == saved(edited)
    assert use("write_file", path="a.txt", content=edited + "끝\n").status == "ok"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (saved(edited + "끝\n"), 0o751)


def test_an_edit_leaves_other_line_ends_and_bytes_alone(use, chat):
    (chat.root / "a").write_bytes(b"caf\xe9 = 1\r\nprice = 2\nna\xefve = 3\r\n")
    use("edit_file", path="a", old="price = 2", new="price = 4")
    assert (chat.root / "a").read_bytes() == b"caf\xe9 = 1\r\nprice = 4\nna\xefve = 3\r\n"


def test_a_whole_write_turns_to_utf8_where_the_old_encoding_cannot_hold_it(use, chat):
    (chat.root / "a").write_bytes(KOREAN.encode("cp949"))
    assert "UTF-8" in use("write_file", path="a", content=KOREAN + "😀").output
    assert (chat.root / "a").read_bytes() == (KOREAN + "😀").encode()


def test_writing_what_is_there_already_is_no_change(use, chat):
    write(chat.root, a=prose("a"))
    chat.say("/safe")
    result = use("write_file", path="a", content=prose("a"))
    assert (result.status, result.step) == ("ok", None)


def test_an_edit_through_a_link_changes_the_file_and_keeps_the_link(use, chat):
    write(chat.root, real=prose("a"))
    (chat.root / "link").symlink_to("real")
    use("edit_file", path="link", old="Line", new="Row", all=True)
    assert (os.readlink(chat.root / "link"), (chat.root / "real").read_text()) == (
        "real",
        prose("a").replace("Line", "Row"),
    )


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("edit_file", {"path": "a", "old": "absent", "new": ""}, "is not in a"),
        ("edit_file", {"path": "a", "old": "Line", "new": ""}, "12 times"),
        ("edit_file", {"path": "a", "old": "", "new": "x"}, "empty"),
        ("edit_file", {"path": "korean", "old": "100", "new": "😀"}, "cannot hold"),
        ("edit_file", {"path": "binary", "old": "ELF", "new": "x"}, "not text"),
        ("read_file", {"path": "binary"}, "not a text file"),
        ("read_file", {"path": "pipe"}, "not a regular file"),
        ("read_file", {"path": "huge"}, "larger than"),
        ("read_file", {"path": "loop"}, "symbolic links"),
        ("read_file", {"path": "a\0"}, "NUL"),
        ("write_file", {"path": "a/b", "content": ""}, "not a folder"),
        ("write_file", {"path": ".", "content": ""}, "not a regular file"),
        ("write_file", {"path": "x" * 300, "content": ""}, "too long"),
        ("delete", {"path": "absent"}, "does not exist"),
        ("delete", {"path": "."}, "workspace itself"),
        ("move_file", {"source": "d", "destination": "d/e/f"}, "into itself"),
        ("list_files", {"path": "a"}, "Not a directory"),
        ("send_message", {"conversation": "nobody", "text": ""}, "main"),
        ("fetch", {"url": "file:///etc/hostname"}, "not an http"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(tool, arguments, cause, use, chat):
    write(chat.root, a=prose("a"), d__x="1")
    (chat.root / "korean").write_bytes(KOREAN.encode("cp949"))
    (chat.root / "binary").write_bytes(b"\x7fELF\x02\x01\x01" + bytes(range(256)) * 4)
    (chat.root / "loop").symlink_to("loop")
    os.mkfifo(chat.root / "pipe")
    before = contents(chat.root)
    with open(chat.root / "huge", "wb") as file:
        file.truncate(10**10)
    result = use(tool, **arguments)
    (chat.root / "huge").unlink()
    assert (result.status, cause in result.output, contents(chat.root)) == ("failed", True, before), result.output


def test_listing_searching_and_paging(use, chat):
    write(chat.root, src__a_py="x = 1\r\nTODO later\r\n", src__b_md="todo\n", _git__c_py="todo\n", _env="TODO=1\n")
    assert use("list_files").output.splitlines() == [".env (7 B)", ".git/", "src/"]
    assert use("search_files", text="Todo").output.splitlines() == ["src/a.py:2: TODO later", "src/b.md:1: todo"]
    assert use("search_files", glob="**/*.PY").output == "src/a.py"
    assert [use("search_files", glob=glob).output for glob in ("./src/*.md", "s*.py", "*work*")] == [
        "src/b.md",
        *["[nothing found]"] * 2,
    ]
    assert use("read_file", path="src/a.py", first_line=2).output == "[1 of 2 lines, from line 2]\nTODO later"


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("read_file", {"path": "main.py"}, "Did you mean src/app/main.py?"),
        ("read_file", {"path": "SRC/App/Main.py"}, "Did you mean src/app/main.py?"),
        ("read_file", {"path": "/home/user/project/notes.md"}, "Did you mean notes.md?"),
        ("read_file", {"path": "notes.txt"}, "Did you mean notes.md?"),
        ("read_file", {"path": "src/app/zebra.c"}, "src/app/ has: src/app/main.py"),
        ("read_file", {"path": "/zebra/crossing"}, "The workspace has: notes.md, src/"),
        ("read_file", {"path": "*.md"}, "one file at a time: notes.md"),
        ("read_file", {"path": "notes.md", "first_line": 9}, "its last is 1"),
        ("read_document", {"path": "ntoes.md"}, "Did you mean notes.md?"),
        ("edit_file", {"path": "main.py", "old": "a", "new": "b"}, "src/app/main.py?\nwrite_file makes"),
        ("edit_file", {"path": "notes.md", "old": "a"}, "Give both"),
        ("list_files", {"path": "app"}, "Did you mean src/app/?"),
        ("list_files", {"path": "notes.md"}, "read_file"),
        ("search_files", {"path": "scr/app"}, "Did you mean src/app/?"),
        ("move_file", {"source": "Notes.md", "destination": "b"}, "Did you mean notes.md?"),
        ("delete", {"path": "note.md"}, "Did you mean notes.md?"),
        ("write_file", {"path": "src", "content": ""}, "Give a file's name"),
        ("read_process", {"id": "1"}, "use shell"),
    ],
)
def test_an_error_says_what_to_do_next(tool, arguments, advice, use, chat):
    write(chat.root, src__app__main_py="a\n", notes_md="a\n")
    result = use(tool, **arguments)
    assert (result.status, advice in result.output) == ("failed", True), result.output


def test_reading_a_folder_lists_it_and_a_listing_takes_a_pattern(use, chat):
    write(chat.root, src__a_py="1", src__b_md="1")
    assert use("read_file", path="src").output.splitlines()[1:] == ["a.py (1 B)", "b.md (1 B)"]
    assert use("list_files", path="src/*.py").output == "src/a.py (1 B)"


@given(st.lists(st.integers(0, 900), min_size=1, max_size=12), st.integers(300, 800))
def test_going_on_as_told_gives_all_of_a_text_once(lengths, room):
    lines = [(f"{number}abcdefg" * length)[:length] for number, length in enumerate(lengths)]
    text, place, read = "\n".join(lines) + "\n", START, ""
    while place != END:
        shown, span, is_cut = take_lines(text, "a", room, place[0], 0, place[1])
        assert (len(shown) <= room, span.start) == (True, place)
        body = shown.removesuffix("\n").split("\n") if shown == text else shown.split("\n")[1 : -1 if is_cut else None]
        read += "\n".join(body) + "\n" * (span.end[1] == 1)
        assert not is_cut or f"first_line={span.end[0]}" in shown.split("\n")[-1]
        place = span.end
    assert read == text


def test_a_long_read_gives_whole_lines_from_the_start(use, chat):
    lines = [f"Line {number} of a long file." for number in range(1, 5001)]
    write(chat.root, a="\n".join(lines))
    result = use("read_file", path="a")
    _, *shown, more = result.output.split("\n")
    assert (result.trimmed, shown) == (True, lines[: len(shown)])
    assert more == f"[There is more: go on with first_line={len(shown) + 1}]"


def test_moving_makes_folders_and_goes_into_one_that_exists(use, chat):
    write(chat.root, a="1", b="2")
    use("move_file", source="a", destination="new/deep/a2")
    use("move_file", source="b", destination="new")
    assert contents(chat.root) == {"new/deep/a2": b"1", "new/b": b"2"}


def test_deleting_a_link_leaves_what_it_leads_to(chat, model, home):
    write(home, kept="1")
    (chat.root / "link").symlink_to(home)
    model.script(calls(("delete", {"path": "link"})))
    chat.answer(chat.say("go"), True)
    assert (os.listdir(chat.root), (home / "kept").read_text()) == ([], "1")


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["path", "command", "fields", "url", "x"]), inner),
    max_leaves=6,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(CATALOGUE.tools)), st.text() | _JSON.map(json.dumps))
def test_any_arguments_give_a_call_or_a_clear_error(name, arguments):
    try:
        assert isinstance(CATALOGUE.parse(name, arguments).summary(), str)
    except YologateError as error:
        assert name in str(error)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_utf8_text_is_written_back_as_it_was(text):
    file = decode(text.encode())
    assert file.encode(file.text) == text.encode()


def test_reading_a_small_file_takes_little_memory(tmp_path):
    (path := tmp_path / "small").write_text("A line.\n")
    tracemalloc.start()
    try:
        assert read_bytes(FileView(), path, "small") == b"A line.\n"
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_a_file_that_gives_no_size_is_read_whole_up_to_the_limit():
    path = Path("/proc/version")
    assert read_bytes(FileView(), path, "version") == path.read_bytes()
    with pytest.raises(YologateError, match="larger than"):
        read_bytes(FileView(), path, "version", limit=10)
