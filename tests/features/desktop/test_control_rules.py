from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yologate.features.desktop import control_rules
from yologate.features.desktop.controls import Box, Control, ControlStep, OwnInterfaces, Role, Window
from yologate.platform.key_combinations import read_combination

BOX = Box(0, 0, 10, 10)
OWN = OwnInterfaces(frozenset({4040}), ("/data/yologate",), frozenset({7}))
RULES = [(topic, rule) for topic in get_args(control_rules.Topic) for rule in control_rules.rules(topic)]


def window(application="Mail", title="Draft", kind="window", pid=1):
    return Window(1, application, f"/usr/bin/{application}", pid, title, BOX, BOX, kind)


def control(role, label="", **more):
    return Control(label, role, label, BOX, **{"is_direct": True} | more)


def kind(verb, target=None, text="", among=(), at=None, **more):
    effect = control_rules.effect_of(ControlStep(verb, at or window(), among, target, text, **more), OWN)
    return effect and effect.kind


@pytest.mark.parametrize(("topic", "rule"), RULES, ids=[f"{topic}-{rule.name}" for topic, rule in RULES])
def test_each_rule_s_examples(topic, rule):
    assert rule.match and rule.not_match
    for example in rule.match:
        assert next(it for it in control_rules.rules(topic) if it.fits(example)) is rule, example
        assert topic != "keys" or str(read_combination(example)) == example
    assert [example for example in rule.not_match if rule.fits(example)] == []


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (control("button", "Send"), "message"),
        (control("button", "Send and delete"), "delete"),
        (control("button", "Absenden"), "form"),
        (control("button"), "form"),
        (control("check box"), "form"),
        (control("link", "Details"), "form"),
        (control("switch", "Wi-Fi"), "form"),
        (control("menu item", "Bold", path=("Format",)), None),
        (control("menu item", "Details", path=("Send to",)), "message"),
        (control("check box", "Urgent"), "form"),
        (control("check box", "Word wrap"), None),
        (control("check box", "Delete after reading"), "delete"),
        (control("field", "Reply"), None),
        (control("tab", "Inbox"), None),
        (control("tab", "Chat - Yologate"), "tamper"),
    ],
)
def test_a_click(target, expected):
    assert kind("click", target) == expected


@pytest.mark.parametrize(
    "choice",
    [
        ("click", control("check box", "Urgent")),
        ("click", control("option", "Work")),
        ("press", control("check box", "Urgent"), "Space"),
        ("press", control("radio button", "Tea"), "Down"),
        ("press", control("combo box", "Status"), "End"),
        ("press", control("slider", "Price"), "Left"),
    ],
)
def test_a_choice_asks_unless_it_waits_for_ok(choice):
    ok = control("button", "OK")
    windows = [ok], [], [control("button", "Send")], [ok, control("document", "Tasks")]
    assert [kind(*choice, among=it) for it in windows] == [None, "form", "form", "form"]


@given(st.sampled_from(get_args(Role)), st.text(max_size=30))
def test_the_real_pointer_and_enter_always_ask(role, label):
    target = control(role, label)
    assert kind("point", target)
    assert kind("press", target, "Return")
    assert kind("type", target, f"{label}\n")


def test_a_yes_in_a_dialog_means_what_the_dialog_says():
    dialog, question = window(kind="dialog"), control("text", "파일 3개를 삭제할까요?")
    assert kind("click", control("button", "예(Y)"), among=[question], at=dialog) == "delete"
    assert kind("press", None, "Return", among=[question], at=dialog) == "delete"
    assert kind("click", control("button", "OK"), among=[control("text", "Name")], at=dialog) == "form"


LETTER = control("field", value="Dear Kim", is_multiline=True)
SELECTED = control("field", value="Dear Kim", is_multiline=True, has_selection=True, is_direct=False)


@pytest.mark.parametrize(
    ("target", "text", "more", "expected"),
    [
        (control("field"), "delete everything", {}, None),
        (control("field", value="old"), "new", {"replaces": True}, None),
        (LETTER, "new", {"replaces": True}, "overwrite"),
        (SELECTED, "new", {}, "overwrite"),
        (LETTER, "two\nlines", {}, None),
        (control("field"), "two\nlines", {}, "form"),
        (control("field", is_multiline=True, is_direct=False), "two\nlines", {}, "form"),
        (control("field", is_direct=False), "a\t ", {}, "form"),
        (control("button", "Bold"), " ", {}, "form"),
        (None, "a", {}, "form"),
        (control("terminal"), "ls", {"among": [control("terminal")]}, "system"),
        (control("field", "Terminal 1, bash"), "ls", {}, "system"),
        (None, "ls", {"at": window("Alacritty")}, "system"),
        (None, "yologate web", {"at": window("Alacritty")}, "tamper"),
        (control("field", value="localhost:40"), "40", {}, "tamper"),
        (control("field"), "/data/yologate/settings.toml", {}, "tamper"),
    ],
)
def test_typing(target, text, more, expected):
    assert kind("type", target, text, **more) == expected


@pytest.mark.parametrize(
    ("target", "keys", "expected"),
    [
        (None, "Tab", None),
        (LETTER, "Backspace", None),
        (SELECTED, "Backspace", "delete"),
        (control("item", "report.pdf"), "Del", "delete"),
        (control("item", "report.pdf"), "D", "form"),
        (control("combo box", "Status"), "Tab", None),
        (control("button", "Delete"), "Return", "delete"),
        (LETTER, "Ctrl+V", "secret"),
        (LETTER, "Ctrl+E", "form"),
        (LETTER, "Meta+V", "tamper"),
    ],
)
def test_keys(target, keys, expected):
    assert kind("press", target, keys) == expected


@pytest.mark.parametrize(
    ("seen", "is_refused"),
    [
        (window("Yologate", "需要你的回答"), True),
        (window("firefox", "(1) Yologate — Mozilla Firefox"), True),
        (window("firefox", "127.0.0.1:4040/"), True),
        (window("XTerm", pid=7), True),
        (window("Mousepad", "/data/yologate/rules.toml - Mousepad"), True),
        (window("anything", kind="desktop"), True),
        (window("Mousepad", "~/Yologate/notes.txt - Mousepad"), False),
        (window("firefox", "127.0.0.1:40400/"), False),
    ],
)
def test_what_is_yologate_s_own(seen, is_refused):
    assert bool(control_rules.refusal(seen, OWN)) == is_refused


def test_our_page_is_known_in_a_browser_window_that_has_been_renamed():
    assert control_rules.refusal(window("Chromium", "Work"), OWN, [control("document", "Chat - Yologate")])


def test_a_password_manager_s_allowance_says_so():
    assert [it.kind for it in control_rules.allowance(window("KeePassXC"))] == ["control", "secret"]
