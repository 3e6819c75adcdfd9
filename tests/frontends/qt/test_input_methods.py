"""Korean and Chinese, typed into the real app with real keys through real input methods."""

import contextlib
import dataclasses
import os
import subprocess
import sys

import pytest

from tests.support.desktop import Desktop
from tests.support.input_methods import start_input_method
from tests.support.model_server import calls, says
from yologate.frontends.qt.input_method import reachable_input_method
from yologate.frontends.qt.theme import LIGHT
from yologate.store.store import Store
from yologate.text.translation import choose_language, tr

# The first Enter of each is in the middle of a composition, and the last one is not.
TYPED = {"ko": ("dkssud\ngktpdy qksrk\n\n", "안녕하세요 반가"), "zh": ("nihao ok\nshijie \n", "你好ok世界")}
VARIABLES = ("QT_IM_MODULE", "QT_IM_MODULES", "XMODIFIERS", "IBUS_USE_PORTAL")


@pytest.fixture(autouse=True)
def no_input_method(monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


def type_keys(desktop, keys):
    desktop.press(*({"\n": "Return", " ": "space"}.get(key, key) for key in keys))


@pytest.mark.parametrize("language", TYPED)
@pytest.mark.parametrize("framework", ["ibus", "fcitx"])
def test_a_message_and_a_reason_arrive_whole_and_once(model, framework, language):
    keys, text = TYPED[language]
    choose_language(language)
    model.script(calls(("submit_form", {"url": model.url, "fields": {"name": "x"}})), says("I will not."))
    with Desktop() as desktop, contextlib.ExitStack() as stack:
        store = stack.enter_context(contextlib.closing(Store()))
        start_input_method(desktop, framework, language)
        environment = os.environ | desktop.environment | {"LANGUAGE": language}
        stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-m", "yologate"], env=environment)).kill)
        desktop.until(store.conversations.recent, "the first conversation")
        desktop.focus(desktop.until(lambda: [it for it in desktop.windows("Yologate") if it.width > 400])[0])
        type_keys(desktop, keys)

        title = tr("Yologate needs your answer")
        desktop.focus(desktop.window(title))
        assert [it["content"] for it in model.requests[0]["messages"][2:]] == [text]
        dialog = desktop.window(title)
        reason = dataclasses.replace(dialog, y=dialog.y + dialog.height - 50, width=120, height=30)
        desktop.click(reason)
        desktop.until(lambda: LIGHT.accent in desktop.colours(reason), "the reason box to get the focus")
        type_keys(desktop, keys)
        desktop.until(lambda: model.requests[1:], "the refusal to reach the model")
        assert model.requests[1]["messages"][-1]["content"].count(text) == 1


@pytest.mark.parametrize(
    ("platform", "variables", "module", "portal"),
    [
        ("xcb", "", None, None),
        ("xcb", "XMODIFIERS=@im=ibus", "ibus", None),
        ("xcb", "XMODIFIERS=@im=fcitx", "ibus", "1"),
        ("xcb", "QT_IM_MODULE=fcitx5", "ibus", "1"),
        ("xcb", "QT_IM_MODULE=xim XMODIFIERS=@im=fcitx", "ibus", "1"),
        ("xcb", "QT_IM_MODULES=wayland;fcitx", "ibus", "1"),
        ("xcb", "QT_IM_MODULE=compose XMODIFIERS=@im=fcitx", "compose", None),
        ("wayland", "QT_IM_MODULE=fcitx", "ibus", "1"),
        ("wayland", "QT_IM_MODULES=wayland;fcitx XMODIFIERS=@im=fcitx", None, None),
        ("wayland", "XMODIFIERS=@im=fcitx", None, None),
    ],
)
def test_qt_alone_is_pointed_at_an_input_method_that_it_can_reach(monkeypatch, platform, variables, module, portal):
    for variable in [f"QT_QPA_PLATFORM={platform}", *variables.split()]:
        monkeypatch.setenv(*variable.split("=", 1))
    before = dict(os.environ)
    with reachable_input_method():
        assert (os.environ.get("QT_IM_MODULE"), os.environ.get("IBUS_USE_PORTAL")) == (module, portal)
    assert dict(os.environ) == before
