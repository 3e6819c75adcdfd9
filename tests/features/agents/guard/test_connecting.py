import codecs
import json
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.agents import AgentModel, agent_environment, agents_path
from tests.support.chat import contents, write
from yologate.features.agents.commands import ConnectAgent, ListAgents
from yologate.features.agents.guard.hook_install import connect, states
from yologate.features.agents.hooks.json_text import JsonText
from yologate.protocol.errors import YologateError

OWN = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint é"}]}'
SAVED = [
    '{"model":"x","n":1.50}',
    f'\ufeff{{\r\n\t"hooks": {{"PreToolUse": [{OWN}]}},\r\n\t"list": [1, 2]\r\n}}\r\n',
    "{}\n",
]


@pytest.fixture(autouse=True)
def no_agents(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)


def problems(agent, folder=""):
    return " ".join(next(it for it in states(ListAgents(str(folder))) if it.name == agent).problems)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("config", ['# Mine\nmodel = "x"\n', '[a]\r\nb = "c" # Mine\r\n'])
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_connecting_twice_and_disconnecting_leaves_the_files_as_they_were(home, agent, saved, config):
    write(home, _claude__settings_json=saved, _codex__hooks_json=saved, _codex__config_toml=config)
    write(home, _claude__commands__safe_md="The user's own")
    before = contents(home)
    state = connect(ConnectAgent(agent))
    once = contents(home)
    assert (state.connected, state.problems, once != before) == (True, [], True)
    connect(ConnectAgent(agent))
    assert contents(home) == once
    assert not connect(ConnectAgent(agent, False)).connected
    if agent == "codex":
        # It would skip a file that has one.
        before[".codex/hooks.json"] = before[".codex/hooks.json"].removeprefix(codecs.BOM_UTF8)
    assert contents(home) == before


def test_the_home_is_that_of_the_terminal_and_not_of_the_app(home, tmp_path):
    connect(ConnectAgent("claude", environment={"HOME": str(tmp_path / "other")}))
    assert ((tmp_path / "other/.claude/settings.json").exists(), contents(home)) == (True, {})


def test_a_linked_file_stays_linked_and_private(home):
    write(home, dotfiles__claude="{}", _claude__other="")
    (home / "dotfiles/claude").chmod(0o640)
    (home / ".claude/settings.json").symlink_to("../dotfiles/claude")
    connect(ConnectAgent("claude"))
    assert "hook claude" in (home / "dotfiles/claude").read_text()
    assert (home / "dotfiles/claude").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "files",
    [{"_codex__hooks_json": text} for text in ("{,}", "[]", '{"hooks": {"Stop": 3}}')] + [{"_codex__config_toml": "="}],
)
def test_a_broken_file_is_named_and_nothing_is_written(home, files):
    write(home, **files)
    before = contents(home)
    with pytest.raises(YologateError, match=r"\.codex.*cannot be used: .*([Ll]ine 1|wrong kind of value)"):
        connect(ConnectAgent("codex"))
    assert contents(home) == before


@pytest.mark.parametrize("name", [".claude/settings.json", ".codex/hooks.json", ".codex/config.toml"])
def test_a_read_only_file_is_named_and_nothing_is_written(home, name):
    write(home, _claude__settings_json="{}", _codex__hooks_json="{}", _codex__config_toml="a = 1")
    (home / name).chmod(0o444)
    before = contents(home)
    with pytest.raises(YologateError, match=f"{name} is read-only"):
        connect(ConnectAgent(name[1:].partition("/")[0]))
    assert contents(home) == before


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_agent_itself_tells_that_it_drops_the_file(home, root, agent):
    def said():
        return " ".join(connect(ConnectAgent(agent, True, str(root), {"PATH": agents_path()})).problems)

    write(home, _claude__settings_json="\ufeff{}", _codex__hooks_json="\ufeff{}")
    with AgentModel() as model:
        agent_environment(model, home)
        assert said() == ""
        write(home, _claude__settings_json='{"model": 3}', _codex__hooks_json='{"model": 3}')
        assert re.search("ignores .*model", said())
    assert (model.requests, (home / ".claude.json").exists()) == ([], False)


def test_a_program_in_a_workspace_is_never_taken_for_the_agent(chat, root):
    write(root, claude=f"#!/bin/sh\n: > {root}/ran\n")
    (root / "claude").chmod(0o755)
    assert chat.send(ConnectAgent("claude", environment={"PATH": f"{root}:/nowhere"})).connected
    assert not (root / "ran").exists()


def test_the_users_later_hook_keeps_its_trust(home):
    connect(ConnectAgent("codex"))
    hooks, config = home / ".codex/hooks.json", home / ".codex/config.toml"
    settings = json.loads(hooks.read_text())
    settings["hooks"]["Stop"].append(json.loads(OWN))
    hooks.write_text(json.dumps(settings))
    config.write_text(config.read_text() + f'[hooks.state."{hooks}:stop:1:0"]\ntrusted_hash = "theirs"\n')
    connect(ConnectAgent("codex", False))
    assert tomllib.loads(config.read_text()) == {"hooks": {"state": {f"{hooks}:stop:0:0": {"trusted_hash": "theirs"}}}}


def test_each_way_of_skipping_the_hook_is_found(home, root):
    for agent in ("claude", "codex"):
        connect(ConnectAgent(agent))
    write(root, _claude__settings_json='{"disableAllHooks": true}', _codex__config_toml="[features]\nhooks = false")
    assert ("disableAllHooks" in problems("claude", root), problems("claude")) == (True, "")
    assert ("features.hooks" in problems("codex", root / "src"), problems("codex")) == (True, "")
    write(root, _claude__settings_json='{"sandbox": {"enabled": true, "allowUnsandboxedCommands": false}}')
    assert "allowUnsandboxedCommands" in problems("claude", root)
    hooks = home / ".codex/hooks.json"
    hooks.write_text(hooks.read_text().replace("960", "5"))
    assert "was changed" in problems("codex") and "not trusted" in problems("codex")
    assert connect(ConnectAgent("codex")).problems == []


VALUES = st.recursive(
    st.text(max_size=3) | st.integers(), lambda it: st.lists(it) | st.dictionaries(st.text(), it), max_leaves=5
)


@given(st.dictionaries(st.text(max_size=3), VALUES, min_size=1, max_size=4), st.sampled_from([None, 0, 3]), st.data())
def test_json_is_edited_in_place(value, indent, data):
    text, key = JsonText(json.dumps(value, indent=indent)), data.draw(st.sampled_from(sorted(value)))
    text.remove([key])
    assert key not in text.value
    text.append([], value[key], key)
    assert text.value == value
