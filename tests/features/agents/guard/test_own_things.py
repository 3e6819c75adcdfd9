"""What an agent brings along: its notes, its work trees, its shell's definitions and its way to start a server."""

import random
import re
import socket
import subprocess
import time

import pytest

from tests.support.agents_hook import Agent, decision, meanwhile, run_shell
from tests.support.backends import on_walled_backends
from tests.support.chat import prose, write
from yologate.features.agents.claude.shell_snapshot import read_snapshot
from yologate.features.agents.codex.shell_snapshot import with_exports
from yologate.features.agents.guard import ticketed_command
from yologate.protocol.commands import Answer, GetOverview, Stop, Undo
from yologate.protocol.events import Ask, Output

SNAPSHOT = r"""shopt -s globstar
eval $'greet () \n{ \n    echo "it\'s $1" | loud\n}' > /dev/null 2>&1
alias -- loud='tr a-z A-Z'
alias -- ls='ls -1'
alias -- tidy='rm notes.md'
if ! 'hash' seek 2>/dev/null; then
  function seek {
  echo "sought $1"
}
fi
"""


def refused(agent, tool, **given):
    """The kinds that it asked about."""
    hook = agent.starts(tool, **given)
    ask = agent.chat.until(Ask)
    agent.chat.send(Answer(ask.id, False))
    assert decision(hook.result())[0] == "deny"
    return ask.kinds


def memory_of(home, root):
    return home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root)) / "memory"


def test_its_plans_and_memory_are_routine_and_undoable(link, root, home):
    write(memory := memory_of(home, root), MEMORY_md=prose("earlier"))
    time.sleep(0.02)
    agent = Agent(link, root)
    agent.types("/yolo")
    for file in (home / ".claude/plans/plan.md", memory / "MEMORY.md"):
        assert agent.calls("Write", file_path=str(file), content="New\n")[0] == "allow"
        file.write_text("New\n")
        agent.event("Stop")
    link.send(Undo(str(root))).result()
    assert (memory / "MEMORY.md").read_text() == prose("earlier")
    assert agent.runs(f"echo More >> ~/{memory.relative_to(home)}/MEMORY.md")[0] == 0
    assert (memory / "MEMORY.md").read_text().endswith("More\n")


def test_nothing_else_becomes_its_own(yolo, root, home):
    write(other := memory_of(home, home / "other"), MEMORY_md="Theirs\n")
    assert "system" in refused(yolo, "Write", file_path=str(other / "new.md"), content="x")
    assert "system" in refused(yolo, "Write", file_path=f"{home}/.claude/plans/../CLAUDE.md", content="x")
    time.sleep(0.02)
    assert yolo.runs("mv notes.md ~/.claude/plans/")[0] == 0
    assert refused(yolo, "Write", file_path=f"{home}/.claude/plans/notes.md", content="x") == ["overwrite"]


def test_work_trees_ask_only_for_a_hook_or_a_loss(yolo, root):
    write(root, _gitignore="*.db\nnode_modules\n")
    commit = "git -c user.name=A -c user.email=a@example.com commit -qm Start"
    assert (
        run_shell(f"git init -q && git add . && {commit} && git worktree add .claude/worktrees/a", root).returncode == 0
    )
    (tree := root / ".claude/worktrees/a").joinpath("node_modules").mkdir()
    (tree / "node_modules/index.json").write_text("{}")
    assert yolo.calls("EnterWorktree", name="b")[0] == "allow"
    assert yolo.calls("Agent", prompt="Work", isolation="worktree")[0] == ""
    assert yolo.calls("ExitWorktree", cwd=tree, action="remove")[0] == "allow"
    assert refused(yolo, "ExitWorktree", cwd=tree, action="remove", discard_changes=True) == ["delete"]
    write(tree, rows_db="Rows\n")
    assert refused(yolo, "ExitWorktree", cwd=tree, action="remove") == ["delete"]
    assert yolo.calls("ExitWorktree", cwd=tree, action="keep")[0] == "allow"
    (hook := root / ".git/hooks/post-checkout").write_text("#!/bin/sh\nsh clean.sh\n")
    hook.chmod(0o755)
    assert refused(yolo, "EnterWorktree", name="b") == ["system"]


@on_walled_backends
def test_the_users_aliases_and_functions_apply_and_are_judged(backend, yolo, home):
    write(home / ".claude/shell-snapshots", **{"snapshot-bash-1_sh": SNAPSHOT})
    assert yolo.runs("greet me; ls src; echo **/app.py") == (0, "IT'S ME\napp.py\nsrc/app.py\n")
    assert yolo.runs("seek it; bash -c seek 2>/dev/null") == (127, "sought it\n")
    assert refused(yolo, "Bash", command="tidy") == ["delete"]


def test_only_the_definitions_that_a_command_calls_come_along():
    found = read_snapshot(SNAPSHOT, "")
    assert found.users_for("echo tidy greet; cat ls") == found.supplied_for("echo seek") == ""
    assert run_shell(found.supplied_for("A=1 seek it") + "seek it", "/").stdout == "sought it\n"


def test_codexs_exports_are_read_as_bash_wrote_them(tmp_path):
    chance = random.Random(1)
    given = {f"V{number}": "".join(chance.choices("a é$`\"'\\=#;", k=chance.randrange(9))) for number in range(200)}
    listed = subprocess.check_output(["/bin/bash", "-c", "export -p"], env=given | {"LANG": "C.UTF-8"}, text=True)
    write(tmp_path / "shell_snapshots", s1_7_sh=f"\n# exports\n{listed}")
    assert with_exports({}, tmp_path, "s1").items() >= given.items()
    assert with_exports({}, tmp_path, "s2") == {}


@on_walled_backends
@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_a_command_that_codex_leaves_running_becomes_a_server(backend, yolo, root, monkeypatch):
    monkeypatch.setattr(ticketed_command, "TOGETHER_SECONDS", 0)
    monkeypatch.setattr(ticketed_command, "START_SECONDS", 0)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    write(root, own_sh=f"echo start >> starts; echo up; exec /usr/bin/python3 -m http.server -b 127.0.0.1 {port}\n")
    running = meanwhile(yolo.runs, "sh own.sh")
    yolo.chat.until(Output)
    fetch = f"for n in $(seq 99); do curl -fs http://127.0.0.1:{port}/starts && break; sleep 0.1; done"
    assert yolo.runs(fetch) == (0, "start\n")
    [listed] = yolo.chat.send(GetOverview()).background
    yolo.chat.send(Stop(listed.conversation, listed.id))
    assert running.result()[1].count("up\n") == 1
