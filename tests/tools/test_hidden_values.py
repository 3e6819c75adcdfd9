"""Changing a file that holds values which the model sees only as marks."""

import pytest

from tests.support.chat import prose, write
from tests.support.model_server import calls
from yologate.config.key_masking import MARK
from yologate.protocol.errors import YologateError
from yologate.tools.hidden_values import SLOT, carried_over, put_back

DEV, PROD = "made-up-dev-9d03", "made-up-prod-b6f1"
SETTINGS = f"[dev]\npassword = {DEV}\nport = 9\n[prod]\npassword = {PROD}\nport = 2\n{prose('notes')}"


def test_an_edit_around_a_hidden_value_leaves_it_whole(use, chat):
    write(chat.root, a=SETTINGS.replace("\n", "\r\n"))
    edits = [{"old": "made-up", "new": "x", "all": True}]
    assert use("edit_file", path="a", edits=edits).status == "failed"
    told = use("edit_file", path="a", old="[dev]\npassword =", new="[dev]\nnote =").output
    assert told == f"Edited a.\n2: note = {MARK}"
    assert (chat.root / "a").read_bytes() == SETTINGS.replace("password", "note", 1).replace("\n", "\r\n").encode()


def test_a_write_that_drops_a_hidden_value_asks(use, chat, model):
    write(chat.root, a=SETTINGS)
    use("read_file", path="a")
    content = SETTINGS.replace(DEV, "<password>").replace(PROD, "<password>")
    model.script(calls(("write_file", {"path": "a", "content": content})))
    assert chat.say("go").kinds == ["overwrite"]
    assert (chat.root / "a").read_text() == SETTINGS


def test_a_fetch_of_a_mark_says_what_to_do(use):
    assert "export T=" in use("fetch", url=f"http://127.0.0.1:1/?key={MARK}").output


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("[b]\npw = ?\n[a]\npw = ?\nkey = ?", "[b]\npw = 2\n[a]\npw = 1\nkey = 3"),
        ('{"key": "?"}', '{"key": "3"}'),
        ("[b]\npw: '?'", "[b]\npw: '2'"),
        ("[c]\npw = ?", None),
        ("other = ?", None),
        ("?", None),
    ],
)
def test_a_mark_gets_its_own_value_or_none(new, expected):
    old, new = "[a]\npw = ?\n[b]\npw = ?\nkey = ?".replace("?", SLOT), new.replace("?", SLOT)
    if expected is None:
        with pytest.raises(YologateError, match="keep the mark where it stands"):
            carried_over(old, ["1", "2", "3"], new)
    else:
        assert put_back(new, carried_over(old, ["1", "2", "3"], new)) == expected
