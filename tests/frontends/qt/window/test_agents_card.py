import json

from yologate.features.agents.commands import ConnectAgent


def test_an_agent_is_connected_mended_and_disconnected(user, home, monkeypatch):
    # So that no agent of the developer's is asked.
    monkeypatch.setenv("PATH", str(home))
    settings = home / ".claude/settings.json"
    user.click("Settings")
    user.click("Agents")
    user.click("Connect Claude Code")
    user.sees("Guarded")
    settings.write_text(settings.read_text().replace("{", '{"disableAllHooks": true,', 1))
    user.send(ConnectAgent("claude"))
    user.sees("switches the hook off")
    user.click("Disconnect Claude Code")
    user.until(lambda: "switches the hook off" not in user.text())
    assert json.loads(settings.read_text()) == {"disableAllHooks": True}
