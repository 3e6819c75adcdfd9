"""Real GTK, Qt and X11 applications, operated through the door."""

import subprocess

import psutil
import pytest

from tests.support.chat import effects
from tests.support.model_server import calls
from tests.support.operating import running, step
from yologate.protocol.commands import ReadLog, SetMode

GREETING = "안녕하세요, 你好 😀 Kim!"
LETTER = f"{GREETING}\n\nAda"


def test_a_message_is_written_unasked_and_its_send_button_is_held(assistant, mailer):
    assistant.chat.send(SetMode("main", False))
    ask = assistant.do(
        step("read", "Mailer"),
        calls(
            step("type", "Mailer", control="To", text="팀"),
            step("type", "Mailer", text="@example.org"),
            step("type", "Mailer", control="Body", text=LETTER),
            step("click", "Mailer", control="Send"),
        ),
    )
    written = {"to": "팀@example.org", "body": LETTER, "urgent": False, "account": "Home"}
    assert mailer.state() == written | {"done": []}, "\n".join(assistant.outputs)
    (effect,) = effects(ask)
    assert (ask.kinds, ask.headline) == (["message"], "Click “Send” in Mailer")
    assert {("To", "팀@example.org"), ("Body", LETTER)} <= set(effect.fields)
    assert effect.picture.startswith(b"\x89PNG")
    assert assistant.chat.answer(ask, True) is None
    assert assistant.chat.statuses == ["ok"] * 5, assistant.outputs
    assert mailer.state() == written | {"done": ["Send"]}
    assert {it.by for it in assistant.chat.send(ReadLog()).entries if it.tool == "desktop_type"} == {"user"}


def test_a_choice_that_may_act_at_once_is_held_and_the_wheel_makes_none(assistant, mailer):
    ask = assistant.do(*(step("click", "Mailer", control=it) for it in ("Urgent", "Work")))
    assert (ask.kinds, mailer.state()["urgent"]) == (["form"], False)
    ask = assistant.chat.answer(ask, True)
    assert (mailer.state()["urgent"], mailer.state()["account"]) == (True, "Home")
    assistant.chat.answer(ask, True)
    x, y = mailer.state(locate=[])["account_at"]
    assistant.do(step("scroll", "Mailer", notches=-1, x=x, y=y))
    assert (mailer.state()["account"], "would change a setting" in assistant.outputs[0]) == ("Work", True)


def test_after_a_no_to_send_no_other_way_is_offered(assistant, mailer):
    ask = assistant.do(
        step("click", "Mailer", control="Send"),
        step("press", "Mailer", control="To", keys="Enter"),
        step("type", "Mailer", control="To", text="\r\n"),
    )
    assert assistant.chat.answer(ask, False) is None
    assert (assistant.chat.statuses, mailer.state()["done"]) == (["denied"] * 3, [])


@pytest.mark.parametrize(
    ("call", "kind", "done"),
    [
        (step("click", "Mailer", control="Message > Delete"), "delete", "Delete"),
        (step("type", "Mailer", control="To", text="a\n"), "message", "Enter"),
        (step("press", "Mailer", control="Send", keys="Space"), "message", "Send"),
    ],
)
def test_other_ways_to_send_or_delete_are_held(assistant, mailer, call, kind, done):
    ask = assistant.do(call)
    assert (ask.kinds, mailer.state()["done"]) == ([kind], [])
    assistant.chat.answer(ask, True)
    assert mailer.state()["done"] == [done], assistant.outputs


def test_an_unlabelled_click_is_held(assistant, mailer):
    ask = assistant.do(step("click", "Mailer", x=mailer.window.width // 2, y=mailer.window.height - 18))
    assert (ask.kinds, ask.headline, mailer.state()["done"]) == (["form"], "Click the marked spot in Mailer", [])
    assistant.chat.answer(ask, True)
    assert mailer.state()["done"] == ["unlabelled"], assistant.outputs


def test_a_gtk_form_is_filled_in_and_submitted(assistant, desktop):
    form = ("zenity", "--forms", "--title=Claim", "--add-entry=Name", "--add-entry=Total", "--add-password=Code")
    with running(desktop, "Claim", *form, stdout=subprocess.PIPE) as (process, _):
        ask = assistant.do(
            step("type", "zenity", control="Name", text=GREETING),
            step("type", "zenity", control="Total", text="1"),
            step("type", "zenity", control="Total", text="42", replace=True),
            step("type", "zenity", control="Code", text="sesame"),
            step("click", "zenity", control="OK"),
        )
        assert (ask.kinds, process.poll()) == (["form"], None)
        assert effects(ask)[0].fields == (("Name", GREETING), ("Total", "42"))
        assistant.chat.answer(ask, True)
        assert assistant.chat.statuses == ["ok"] * 5, assistant.outputs
        assert process.stdout.readline().decode() == f"{GREETING}|42|sesame\n"


def test_an_editor_is_launched_and_saves_only_after_a_yes(assistant, desktop, workspace):
    note = workspace.root / "note.txt"
    note.write_text("old")
    ask = assistant.begin(
        step("launch", program="mousepad", arguments=["--disable-server", "note.txt"]),
        step("press", "mousepad", keys="ctrl+end"),
        step("type", "mousepad", text=" 새 글"),
        step("click", "mousepad", control="File > Save"),
    )
    assert (ask.kinds, ask.headline, desktop.windows("Mousepad")) == (["system"], "Launch mousepad", [])
    ask = assistant.chat.answer(ask, True)
    (editor,) = [it for it in psutil.Process().children() if it.name() == "mousepad"]
    try:
        ask = assistant.allow(ask)
        assert (ask.kinds, note.read_text()) == (["overwrite"], "old")
        assistant.chat.answer(ask, True)
        assert assistant.chat.statuses == ["ok"] * 4, assistant.outputs
        desktop.until(lambda: note.read_text() == "old 새 글")
    finally:
        editor.kill()
        desktop.until(lambda: not desktop.windows("Mousepad"))


def test_a_dialog_that_a_gtk_menu_opens_can_be_read(assistant, desktop):
    with running(desktop, "Mousepad", "mousepad", "--disable-server"):
        ask = assistant.do(step("click", "mousepad", control="Save As"))
        assistant.chat.answer(ask, True)
        assistant.do(step("type", desktop.window("Save As").id, control="Name", text="새 이름.txt", replace=True))
        assert 'field "Name:" = "새 이름.txt"' in assistant.outputs[0]


def test_real_keys_type_any_language_where_there_is_no_tree(assistant, desktop):
    # More distinct characters than a keyboard has unused keys.
    text = "Hi <Kim> é~ " + "".join(chr(0xAC00 + 37 * at) for at in range(30)) + " 你好"
    entry = ("env", "NO_AT_BRIDGE=1", "zenity", "--entry", "--title=Mute")
    layout = desktop.display.get_keyboard_mapping(8, 248)
    with running(desktop, "Mute", *entry, stdout=subprocess.PIPE) as (process, _):
        desktop.press("Caps_Lock")
        try:
            ask = assistant.do(step("type", "zenity", text=text + "\n"))
            assistant.chat.answer(ask, True)
        finally:
            desktop.press("Caps_Lock")
        assert assistant.chat.statuses == ["ok"], assistant.outputs
        assert process.stdout.readline().decode() == text + "\n"
    assert [any(it) for it in desktop.display.get_keyboard_mapping(8, 248)] == [any(it) for it in layout]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (step("read", "Nothing"), "no window Nothing"),
        (step("click", "Mailer"), "either a control"),
        (step("click", "Mailer", x=1), "both x and y"),
        (step("press", "Mailer", keys="Ctrl+Banana"), "not a key"),
        (step("type", "Mailer", text="\x1b"), "control character"),
        (step("type", "Mailer", text="a" * 20_001), "At most 20,000"),
        (step("launch", program="no-such-program"), "no program"),
    ],
)
def test_a_bad_call_fails_without_a_question(assistant, mailer, call, cause):
    assert assistant.begin(call) is None
    assert assistant.chat.statuses == ["failed"]
    assert cause in assistant.outputs[0]
