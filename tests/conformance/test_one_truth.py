"""Every surface open at once, on one conversation."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.channels import SERVERS
from tests.support.chat import prose, shell, write, write_file
from tests.support.model_server import calls, says
from tests.support.review import ask_to_delete, park_after
from yologate.frontends.views.review_display import parked_count
from yologate.protocol.commands import Answer, Open
from yologate.protocol.events import Answered, Ask, Idle, Parked, Result

ICON_COLOURS = {"safe": "#1f9d55", "yolo": "#ffb224"}


def test_a_conversation_begun_in_a_chat_is_the_same_everywhere_and_the_first_answer_wins(stage, model):
    feishu = stage.start(apart=True).surface("feishu", "feishu")
    model.script(says("Hello from here."))
    feishu.say("Hello from the phone")
    feishu.see("Hello from here.")
    window, web, _ = local = [stage.surface(name, "feishu") for name in ("window", "web", "terminal")]
    for surface in (window, web):
        surface.see("Hello from the phone")
        surface.see("Hello from here.")
    feishu.say("/yolo")
    for surface in (*local, feishu):
        surface.see_mode(yolo=True)

    everywhere = [*local, feishu, *(stage.surface(name, "feishu") for name in ("dingtalk", "telegram"))]
    chat = stage.chat("feishu")
    for first in everywhere:
        write(stage.root, **{f"{first.via}_md": prose(first.via)})
        model.script(calls(("delete", {"path": f"{first.via}.md"})), says("It is gone."))
        feishu.say("Remove it")
        ask = chat.until(Ask)
        for surface in everywhere:
            assert f"{first.via}.md" in surface.see_request(ask)
        first.allow(ask)
        for surface in everywhere:
            if surface is not first:
                surface.see_closed(ask, f"Allowed · {first.where}")
        chat.until(Idle)
        assert not stage.send(Answer(ask.id, False, via="test"))
    assert (chat.statuses, list(stage.root.iterdir())) == (["ok"] * 6, [])


def test_what_is_parked_on_one_surface_is_in_every_review_after_a_restart_and_runs_once(stage, model):
    def arrive():
        stage.start()
        return [stage.surface(name, "main") for name in ("window", "web", *SERVERS)], stage.chat("main")

    (everywhere, chat), asks = arrive(), []
    for first in everywhere:
        asks.append(ask := ask_to_delete(chat, model, f"{first.via}.md"))
        for surface in everywhere:
            surface.see_request(ask)
        first.later(ask)
        for surface in everywhere:
            surface.see_closed(ask, f"Parked · {first.where}")
        chat.until(Idle)
    stage.quit()

    everywhere, chat = arrive()
    for first in everywhere:
        shown = first.see_review(parked_count(len(asks)))
        assert re.findall(r"Delete (\w+)\.md", shown)[0] == first.via
        assert len(list(stage.root.iterdir())) == len(asks)
        first.allow_parked(ask := asks.pop(0))
        assert (chat.until(Answered).via, chat.until(Result).status) == (first.via, "ok")
        chat.until(Idle)
        assert not stage.send(Answer(ask.id, True, via="test"))
    assert (chat.statuses, list(stage.root.iterdir())) == (["ok"] * 5, [])
    for surface in everywhere[:2]:
        surface.see_review("Nothing is parked")


def test_every_review_says_what_was_done_what_a_yes_loses_and_what_has_to_be_redone(stage, model):
    chat = stage.start().chat("main")
    write(stage.root, report_md=prose("report"))
    park_after(chat, 0.01)
    chat.say("/yolo")
    model.script(calls(write_file("summary.md", "Short.")), calls(write_file("report.md", "Nothing.")), says("Later."))
    chat.tell("Sum it up")
    chat.until(Parked), chat.until(Idle)
    # Its calls cannot be replayed in another folder.
    (stage.root.parent / "moved").mkdir()
    everywhere = [stage.surface(name, "other") for name in ("window", "web", *SERVERS)]
    chat.send(Open("main", str(stage.root.parent / "moved")))
    for surface in everywhere:
        shown = surface.see_review("1 request is parked")
        for text in ("Sum it up", "Created: summary.md", "Overwrite report.md", "-Line 3 about", "do that part again"):
            assert text in shown


@pytest.mark.parametrize("names", [("feishu", "telegram"), ("terminal", "dingtalk")])
def test_two_surfaces_that_answer_in_the_same_instant_run_the_batch_once(stage, model, names):
    stage.start(apart="terminal" in names)
    pair, chat = [stage.surface(name, "main") for name in names], stage.chat("main")
    write(stage.root, log_txt="")
    together = threading.Barrier(2)

    def allow(surface):
        together.wait()
        surface.allow(ask)

    model.script(calls(shell("printf 1 >> log.txt"), shell("printf 2 >> log.txt")))
    ask = chat.say("Count")
    for surface in pair:
        surface.see_request(ask)
    with ThreadPoolExecutor(2) as fingers:
        list(fingers.map(allow, pair))
    chat.until(Idle)
    for name in SERVERS.keys() & names:
        stage.phone(name).drain()
    assert ((stage.root / "log.txt").read_text(), chat.statuses) == ("12", ["ok", "ok"])
    assert [answered.via in names for answered in chat.of(Answered)] == [True]


def test_feishu_changes_the_tray_icon_hears_of_the_hotkey_and_shows_in_the_tray_when_down(qapp, desktop, stage):
    from yologate.frontends.qt.application import TrayApp

    def icon_shows(state):
        icon = desktop.tray_icon()
        desktop.until(lambda: ICON_COLOURS[state] in desktop.colours(icon), f"the {state} icon")

    phone, app = stage.start().phone("feishu"), stage.closing(TrayApp(qapp, stage.link, stage.hotkey))
    icon_shows("safe")
    phone.say("/yolo")
    icon_shows("yolo")

    desktop.until(lambda: any("Ctrl+Alt+Shift+S" in it.text() for it in app.tray.menu.actions()), "the hotkey")
    desktop.press("ctrl+alt+shift+s")
    icon_shows("safe")
    phone.sees("Every conversation was put in safe mode.")

    phone.server.set_offline(True)
    desktop.until(lambda: app.tray.state == "wrong" and "Feishu is down" in app.tray.icon.toolTip())
    phone.server.set_offline(False)
    icon_shows("safe")
