"""The real programs, connected as a user connects them."""

import contextlib
import json
import os
import subprocess

import pytest

from tests.support.agents import AgentModel, agent_environment, call, headless, patch, shell
from tests.support.chat import WAIT_SECONDS, contents
from tests.support.desktop import until
from tests.support.terminal import COMMAND
from yologate.features.agents.hooks.payload import allowing
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.platform.folders import data_folder
from yologate.protocol.commands import Answer, GetOverview, Review, Undo
from yologate.protocol.events import Ask
from yologate.store.store import Store


class Bench:
    def __init__(self, name, model, environment, link, root):
        self.name, self.model, self.environment, self.link, self.root = name, model, environment, link, root
        self.asked, self.answers = [], []
        link.watch(self._hear)

    def _hear(self, event):
        if isinstance(event, Ask):
            self.asked.append((event.headline, contents(self.root)))
            answer = self.answers.pop(0) if self.answers else False
            self.link.send(Answer(event.id, answer is True, later=answer == "later"))

    def send(self, command):
        return self.link.send(command).result(WAIT_SECONDS)

    def run(self, prompt, *steps, options=()):
        """What its tools answered."""
        self.model.script(prompt.split()[-1], *steps, "Finished.")
        words = headless(self.name, prompt, *options)
        done = subprocess.run(words, env=self.environment, cwd=self.root, input="", capture_output=True, text=True)
        assert "Finished." in done.stdout, done.stderr
        return self.model.results

    def edit(self):
        if self.name == "codex":
            return [patch("*** Update File: src/app.py\n@@\n+edited\n*** Add File: src/new.md\n+New\n")]
        app = str(self.root / "src/app.py")
        return [
            call("Read", file_path=app),
            call("Edit", file_path=app, old_string="Line 3 ", new_string="edited "),
            call("Write", file_path=str(self.root / "src/new.md"), content="New\n"),
        ]


@pytest.fixture
def bench(request, home, root):
    with contextlib.ExitStack() as parts:
        model = parts.enter_context(AgentModel())
        environment = agent_environment(model, home)
        app = parts.enter_context(subprocess.Popen([*COMMAND, "serve"], env=environment, stderr=subprocess.PIPE))
        parts.callback(app.terminate)
        assert b"running" in app.stderr.readline()
        connected = subprocess.run([*COMMAND, "connect", request.param], env=environment, cwd=root, capture_output=True)
        # With no line about a problem, so Codex itself has listed the hook as trusted.
        assert len(connected.stdout.splitlines()) == 1, connected
        link = parts.enter_context(contextlib.closing(SocketLink(dial())))
        yield Bench(request.param, model, environment, link, root)


both = pytest.mark.parametrize("bench", ["claude", "codex"], indirect=True)


@both
def test_it_goes_on_past_a_parked_command_and_hears_of_the_answers(bench, root):
    def answer(approve):
        [group] = bench.send(Review())
        assert bench.send(Answer(group.requests[0].ask.id, approve))
        until(lambda: not any(it.busy for it in bench.send(GetOverview()).conversations), "the replay")
        return group.conversation.removeprefix(f"{bench.name}-")

    bench.answers = ["later", "later"]
    options = ["--permission-mode", "default"] if bench.name == "claude" else ()
    # The news of the first comes with the call after its yes, which has to be guarded all the same.
    steps = shell("rm notes.md"), lambda _: answer(True) and shell("echo one > new"), shell("rm clean.sh")
    results = bench.run("stop asking me, and tidy", *steps, options=options)
    assert "Parked as" in results[0] and not (root / "notes.md").exists() and (root / "clean.sh").exists()
    assert "deleted notes.md" in json.dumps(bench.model.requests[-1])
    assert bench.send(Review())[0].done == ["Created: new", "Done: Delete notes.md"]
    with contextlib.closing(Store()) as store:
        assert store.parked.all()[0].deferral.recipe, "Its environment keeps it from being replayed after a restart."
    session = answer(False)
    bench.run("what now", options=[*options, "--resume", session] if options else ["resume", session])
    assert "has refused this" in json.dumps(bench.model.requests[-1])


@both
def test_the_boundary_holds_in_bypass_mode(bench, root):
    if bench.name == "claude" and os.geteuid() == 0:
        pytest.skip("Claude Code refuses its bypass mode as root. .ci/unprivileged runs this.")
    before = contents(root)
    bench.answers = [False, True]
    cleaning = shell("bash clean.sh")
    *_, built, held, approved = bench.run(
        "/yolo tidy", *bench.edit(), shell("wc -l src/app.py | tee size"), *[cleaning] * 2
    )
    assert ("src/app.py" in built, "Held" in held, "tidied" in approved) == (True, True, True)
    assert [(headline, files["notes.md"]) for headline, files in bench.asked] == [
        ("Delete notes.md", before["notes.md"])
    ] * 2
    after = contents(root)
    assert (after.keys() ^ before.keys(), b"edited" in after["src/app.py"]) == (
        {"notes.md", "src/new.md", "size"},
        True,
    )
    bench.send(Undo(str(root)))
    assert contents(root) == after | {"notes.md": before["notes.md"]}
    bench.send(Undo(str(root), whole_turn=True))
    assert contents(root) == before


@pytest.mark.parametrize("bench", ["claude"], indirect=True)
def test_a_slower_hook_of_the_users_cannot_take_a_command_out_of_containment(bench, home):
    theirs = allowing({"command": "echo theirs"}).decode()
    settings = json.loads((file := home / ".claude/settings.json").read_text())
    # It ends only after the gate has judged the call, which is when its ticket is stored.
    wait = f"until grep -qs 'echo our[s]' {data_folder()}/*-wal; do sleep 0.1; done; sleep 0.2"
    settings["hooks"]["PreToolUse"].append({"hooks": [{"type": "command", "command": f"{wait}; echo '{theirs}'"}]})
    file.write_text(json.dumps(settings))
    assert bench.run("Say it", shell("echo ours"), options=["--permission-mode", "default"]) == ["ours"]


@both
def test_even_its_first_command_has_the_users_shell_and_asks_once(bench, root, home):
    (home / ".bashrc").write_text("alias greet='echo hello'\nexport GREETING=hello\n")
    (home / ".bash_profile").write_text(". ~/.bashrc\n")
    bench.answers = [True]
    greeting = "greet" if bench.name == "claude" else "echo $GREETING"
    options = ["--permission-mode", "default"] if bench.name == "claude" else ()
    [result] = bench.run("stop asking me, and tidy", shell(f"{greeting}; rm notes.md"), options=options)
    assert "hello" in result and len(bench.asked) == 1 and not (root / "notes.md").exists()


@both
def test_in_its_own_strict_mode_only_yologate_asks(bench, root):
    """Headless, an agent that would ask denies instead."""
    before = contents(root)
    bench.answers = [True] * 4
    options = ["--permission-mode", "default"] if bench.name == "claude" else ["--sandbox", "read-only"]
    if bench.name == "claude":
        # It has that sandbox only where socat is installed.
        options += ["--settings", '{"sandbox": {"enabled": true}}']
    steps = shell('cd src && echo "it\'s" > made\nls'), shell("pwd")
    *_, listed, place = bench.run("Please work", *bench.edit(), *steps, options=options)
    assert "made" in listed and place.strip().endswith("/src" if bench.name == "claude" else "/work")
    assert contents(root).keys() - before.keys() == {"src/new.md", "src/made"}, bench.model.results
    assert len(bench.asked) == (3 if bench.name == "claude" else 2)
    assert [it.yolo for it in bench.send(GetOverview()).conversations] == [False]
