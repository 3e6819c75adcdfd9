"""Changing a file that holds values which the model sees only as marks."""

import pytest

from tests.support.chat import contents, prose, write
from tests.support.credentials import pem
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


def test_marks_that_are_written_back_get_their_values(use, chat):
    write(chat.root, a=(text := SETTINGS + pem("PRIVATE KEY")).replace("\n", "\r\n"))
    seen = use("read_file", path="a").output
    assert use("write_file", path="a", content=seen.replace("port = 2", "port = 3")).status == "ok"
    old, new = f"[prod]\npassword = {MARK}", f'[live]\ndb_password = "{MARK}"'
    assert use("edit_file", path="a", old=old, new=new).output == f'Edited a.\n4: [live]\n5: db_password = "{MARK}"'
    text = text.replace("port = 2", "port = 3").replace(old.replace(MARK, PROD), new.replace(MARK, PROD))
    assert (chat.root / "a").read_bytes() == text.replace("\n", "\r\n").encode()


def test_an_edit_that_drops_a_hidden_value_asks(use, chat, model):
    write(chat.root, a=SETTINGS)
    model.script(calls(("edit_file", {"path": "a", "old": f"{MARK}\nport = 9", "new": "$PASSWORD\nport = 9"})))
    ask = chat.say("go")
    assert ask.kinds == ["overwrite"]
    chat.answer(ask, True)
    assert (chat.root / "a").read_text() == SETTINGS.replace(DEV, "$PASSWORD")


def test_a_mark_never_lands(use, chat):
    write(chat.root, a=SETTINGS)
    for tool, arguments in [
        ("write_file", {"path": "b", "content": f"password = {MARK}"}),
        ("edit_file", {"path": "a", "old": "port = 9", "new": f"password = {MARK}"}),
        ("append_file", {"path": "a", "text": MARK}),
        ("shell", {"command": f"echo '{MARK}' > b"}),
    ]:
        assert "keep the mark where it stands" in use(tool, **arguments).output
    assert contents(chat.root) == {"a": SETTINGS.encode()}
