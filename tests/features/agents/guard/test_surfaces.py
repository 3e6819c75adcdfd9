"""A guarded agent's request, answered where its user is."""

import pytest

from tests.support.agents_hook import Agent, decision, meanwhile
from tests.support.channels import SERVERS, STRANGER, quicken
from tests.support.chat import WAIT_SECONDS, write
from tests.support.phone import Phone
from tests.support.web_page import WebPage, chromium, sign_in_address
from yologate.frontends.channels.accounts import variable
from yologate.frontends.channels.manager import ChannelManager


@pytest.fixture
def agent(link, root):
    """In yolo, and with nobody watching its conversation."""
    agent = Agent(link, root)
    agent.types("/yolo")
    return agent


def test_in_the_web_chat(agent, link, root):
    with chromium() as browser:
        page = WebPage(browser, sign_in_address(link), agent.id)
        hook = agent.starts("Write", file_path="notes.md", content="Gone\n")
        assert "Overwrite notes.md" in page.see_request()
        page.refuse("Keep my notes")
        assert "Keep my notes" in decision(hook.result(WAIT_SECONDS))[1]
        page.see_no_request()
        running = meanwhile(agent.runs, "rm notes.md")
        page.allow()
        assert (running.result(WAIT_SECONDS), (root / "notes.md").exists()) == ((0, ""), False)
        page.undo()
        page.see("Undone")
        assert (root / "notes.md").exists()
        assert agent.calls("Write", file_path="new.md", content="New\n")[0] == "allow"
        write(root, new_md="New\n")
        agent.event("PostToolUse", tool_name="Write", tool_use_id="call")
        page.undo()
        page.see("Undone: write_file: new.md")
        assert not (root / "new.md").exists()
        page.close()


@pytest.mark.parametrize("name", ["telegram", "feishu", "dingtalk"])
def test_in_a_paired_channel(agent, link, root, monkeypatch, name):
    quicken(monkeypatch)
    with SERVERS[name]() as server:
        monkeypatch.setenv(variable(name), server.account.secret)
        phone = Phone(name, server, link).set_up().pair()
        running = meanwhile(agent.runs, "rm notes.md")
        card = phone.request()
        assert "Claude Code" in phone.all_of(card) and "Delete notes.md" in phone.all_of(card)
        server.click(card, card.buttons[2], by=STRANGER)
        phone.drain()
        assert not running.done()
        server.click(card, card.buttons[2])
        assert (running.result(WAIT_SECONDS), (root / "notes.md").exists()) == ((0, ""), False)
        link.run(link.core.services.service(ChannelManager).close()).result(WAIT_SECONDS)
