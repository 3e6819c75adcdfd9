"""A slip of the hand is no yes, on the surfaces where each can happen."""

import pytest

from tests.support.channels import SERVERS
from tests.support.chat import contents, prose, write, write_file
from tests.support.model_server import calls, says
from yologate.protocol.commands import GetOverview, Say
from yologate.protocol.events import Ask, Idle, Said


def on(*names):
    return pytest.mark.parametrize("owner", names, indirect=True)


def deletion_comes(owner):
    write(owner.root, report_md=prose("report"))
    owner.model.script(calls(("delete", {"path": "report.md"})), says("I left it."))
    owner.stage.send(Say(owner.conversation, "Tidy up", "test"))
    return owner.settle()


@on("window", "web")
def test_keys_and_a_click_in_the_first_second_of_a_request_allow_nothing(owner, monkeypatch):
    owner.surface.stop_clock(monkeypatch)
    ask = deletion_comes(owner)
    owner.surface.blunder(ask)
    owner.surface.begin(" and so on")
    owner.surface.finish()
    # A surface's commands are taken in order, so this comes after any answer that it sent.
    owner.until(Said)
    assert owner.stage.send(GetOverview()).pending == [ask]
    assert list(contents(owner.root)) == ["report.md"]


@on("window", "web", *SERVERS)
def test_a_yes_that_was_begun_before_the_request_came_does_not_count(owner):
    owner.surface.begin("yes")
    deletion_comes(owner)
    owner.surface.finish()
    owner.see("typed before the request was shown")
    assert list(contents(owner.root)) == ["report.md"]
    owner.surface.say("yes")
    owner.until(Idle)
    assert contents(owner.root) == {}


@on("window", "web", "feishu", "telegram")
def test_a_typed_yes_never_runs_a_call_that_is_unticked(owner):
    ask = owner.has_it_try(write_file("a.txt", "a"), write_file("b.txt", "b"))
    owner.surface.untick(ask, 0)
    owner.surface.say("yes")
    if owner.name in SERVERS:
        owner.see("You changed the ticks")
        owner.surface.allow(ask)
    assert isinstance(owner.until(Ask, Idle), Idle)
    assert list(contents(owner.root)) == ["b.txt"]


@on("window", "web")
@pytest.mark.parametrize("way", ["switch", "yes, and stop asking me"])
def test_turning_yolo_on_never_runs_a_call_that_is_unticked(owner, way):
    ask = owner.has_it_try(*(write_file(name, "x") for name in "abc"))
    owner.surface.untick(ask, 1)
    owner.surface.set_mode("yolo") if way == "switch" else owner.surface.say(way)
    owner.surface.see_mode(True)
    assert isinstance(owner.until(Ask, Idle), Idle)
    assert sorted(contents(owner.root)) == ["a", "c"]
