import pytest

from tests.support.chat import prose, write
from tests.support.model_server import calls
from yologate.protocol.events import Result

LONG = "".join(f"def step_{number}(value):\n    return value + {number}\n\n" for number in range(200))


def test_several_edits_are_one_step_and_show_the_new_lines(use, chat):
    write(chat.root, a=LONG)
    edits = [{"old": "value + 3\n", "new": "value - 3\n"}, {"old": "step_150(", "new": "last("}]
    result = use("edit_file", path="a", edits=edits)
    assert result.output == "Edited a.\n11:     return value - 3\n451: def last(value):"
    assert (chat.root / "a").read_text() == LONG.replace("+ 3\n", "- 3\n").replace("step_150(", "last(")
    chat.say("/undo")
    assert (chat.root / "a").read_text() == LONG


def test_a_removal_says_where(use, chat):
    write(chat.root, a=LONG)
    result = use("edit_file", path="a", old="    return value + 1\n", new="")
    assert result.output == "Edited a.\n[1 removed before line 5]"


def test_one_failed_edit_leaves_all_unmade(use, chat):
    write(chat.root, a="one\ntwo\n")
    result = use("edit_file", path="a", edits=[{"old": "one", "new": "1"}, {"old": "three", "new": "3"}])
    assert (result.status, (chat.root / "a").read_text()) == ("failed", "one\ntwo\n")
    assert result.output.startswith("Edit 2 of 2 failed")
    assert result.output.endswith("which is:\none\ntwo\n")


@pytest.mark.parametrize("old", ["def step_77(value):\n\treturn value + 77", "def step_77(val):\n    return val + 77"])
def test_text_that_is_not_found_shows_the_closest_lines(old, use, chat):
    write(chat.root, a=LONG)
    output = use("edit_file", path="a", old=old, new="x = 1").output
    assert output.endswith("from line 231, are:\n\ndef step_77(value):\n    return value + 77\n"), output


def test_text_that_occurs_several_times_says_where(use, chat):
    write(chat.root, a="x\r\ny\r\nx\r\n")
    assert "on line 1, 3." in use("edit_file", path="a", old="x", new="z").output


@pytest.mark.parametrize(
    ("text", "old", "new", "edited"),
    [
        ("a = 1  \r\nb = 2\r\n", "a = 1\nb = 2", "a = 1\nb = 3", "a = 1  \r\nb = 3\r\n"),
        ("a = 1\nb = 2\n", "a = 1 ", "a = 5 ", "a = 5\nb = 2\n"),
        ("It’s “5” o’clock\n", "It's \"5\" o'clock", "It's \"6\" o'clock", "It’s “6” o’clock\n"),
        ("a = 10\n", "a = 1 ", "a = 5 ", "a = 10\n"),
        ("it’s\nit‘s\n", "it's", "it is", "it’s\nit‘s\n"),
    ],
)
def test_trailing_spaces_and_quotes_may_differ_in_a_unique_match(text, old, new, edited, use, chat):
    (chat.root / "a").write_bytes(
        (prose("a") + text).replace("\n", "\r\n" if "\r" in text else "\n").replace("\r\r", "\r").encode()
    )
    result = use("edit_file", path="a", old=old, new=new)
    assert (chat.root / "a").read_bytes().endswith(edited.encode())
    assert result.status == ("failed" if text == edited else "ok")


@pytest.mark.parametrize("old", ["DEBUG=1", "absent"])
def test_an_edit_of_a_secret_shows_none_of_it(old, chat, model):
    write(chat.root, _env="DEBUG=1 PIN=4711\n" + prose("a"))
    model.script(calls(("edit_file", {"path": ".env", "old": old, "new": "DEBUG=0"})))
    assert chat.answer(chat.say("go"), True) is None
    assert "4711" not in chat.of(Result)[-1].output


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", "둘\n".encode()),
        (b"one", "one\n둘\n".encode()),
        ("\ufeffone\r\n".encode("utf-16-le"), "\ufeffone\r\n둘\r\n".encode("utf-16-le")),
        (b"PK\x03\x04\0\xff\0\x01\x02", b"PK\x03\x04\0\xff\0\x01\x02"),
    ],
)
def test_appending_starts_a_line_in_the_files_own_form(before, after, use, chat):
    (chat.root / "a").write_bytes(before)
    result = use("append_file", path="a", text="둘")
    assert ((chat.root / "a").read_bytes(), result.status) == (after, "failed" if before == after else "ok")


def test_a_pdf_that_happens_to_be_all_ascii_is_not_edited_as_text(use, chat):
    (chat.root / "a.pdf").write_bytes(content := b"%PDF-1.4\n(Total 12) Tj\nstartxref\n9\n%%EOF\n")
    assert "is not text, Word" in use("edit_file", path="a.pdf", old="12", new="120").output
    assert (chat.root / "a.pdf").read_bytes() == content
