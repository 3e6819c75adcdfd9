import pytest

from tests.support.agents_hook import Agent, decision, meanwhile, payload
from tests.support.backends import on_backend, on_every_backend, on_walled_backends
from tests.support.chat import contents, write
from yologate.features.agents.commands import Follow, Hook, Redeem
from yologate.features.agents.guard import ticketed_command
from yologate.features.agents.guard.shell import ticket_for
from yologate.features.agents.hooks.payload import HookPayload
from yologate.features.agents.registry import agent_named
from yologate.protocol.commands import AllSafe, Answer, GetOverview, Stop, Undo
from yologate.protocol.events import Answered, Ask, Idle, Output, Result


def answer(agent, approve):
    ask = agent.chat.until(Ask)
    assert agent.chat.send(Answer(ask.id, approve))
    return ask


@on_every_backend
def test_a_deleting_script_is_held_then_approved_then_undone(backend, yolo, root):
    before = contents(root)
    for approve in (False, True):
        running = meanwhile(yolo.runs, "bash clean.sh")
        while not (ask := yolo.chat.until(Ask)).kinds:
            yolo.chat.send(Answer(ask.id, True))
        assert (ask.kinds, contents(root)) == (["delete"], before)
        yolo.chat.send(Answer(ask.id, approve))
        status, output = running.result()
        assert (status, "tidied" in output) == ((0, True) if approve else (77, False))
        assert (root / "notes.md").exists() != approve
    yolo.chat.send(Undo(str(root)))
    assert contents(root) == before


@on_every_backend
def test_the_hook_asks_and_only_the_ticket_runs_it_once(backend, agent, root):
    hook = agent.starts("Bash", command="echo x >> count", description="Count", timeout=5000)
    answer(agent, True)
    verdict, given = decision(hook.result())
    assert (verdict, given["description"], given["timeout"]) == ("allow", "Count", 600_000)
    assert not (root / "count").exists()
    assert agent.redeem({"command": given["command"].replace("echo x", "echo y")})[0] == 77
    assert [agent.redeem(given)[0] for _ in range(2)] == [0, 77]
    assert ((root / "count").read_text(), len(agent.chat.of(Ask))) == ("x\n", 1)


def test_the_hotkey_and_stop_void_a_ticket(yolo, root):
    for command in (AllSafe(), Stop()):
        hook = yolo.starts("Bash", command="rm notes.md")
        answer(yolo, True)
        given = decision(hook.result())[1]
        yolo.chat.send(command)
        assert (yolo.redeem(given)[0], (root / "notes.md").exists()) == (77, True)


def test_the_mode_is_read_when_the_ticket_is_used(yolo, root):
    given = yolo.calls("Bash", command="touch new")[1]
    yolo.types("/safe")
    running = meanwhile(yolo.redeem, given)
    answer(yolo, False)
    assert (running.result()[0], (root / "new").exists()) == (77, False)


def test_a_yes_that_is_not_used_leaves_it_idle_and_then_lapses(agent, root, monkeypatch):
    def allowed():
        hook = agent.starts("Bash", command="rm notes.md")
        answer(agent, True)
        agent.chat.until(Idle)
        return decision(hook.result())[1]

    allowed()
    assert not agent.chat.of(Result)
    monkeypatch.setattr(ticketed_command, "HELD_SECONDS", 0)
    given = allowed()
    while not agent.chat.of(Result):
        agent.chat.until(Result)
    running = meanwhile(agent.redeem, given)
    answer(agent, False)
    assert (running.result()[0], (root / "notes.md").exists()) == (77, True)


@on_backend("overlay")
def test_the_agents_turn_waits_for_a_question_that_running_raised(backend, yolo, root, monkeypatch):
    monkeypatch.setattr(ticketed_command, "STREAM_AFTER_SECONDS", 600)
    yolo.types("/yolo task")
    ticket = yolo.calls("Bash", command="bash clean.sh")[1]["command"].split()[3].encode()
    running = yolo.link.send(Redeem(ticket, b"bash clean.sh", yolo.environment))
    assert yolo.chat.send(Follow(ticket)).startswith(b"2yologate: Asking the user: Delete notes.md")
    ending = yolo.link.send(Hook("claude", payload(root, "Stop").encode(), yolo.environment))
    yolo.event("PostToolUse", tool_use_id="another")
    assert (ending.done(), yolo.chat.send(GetOverview()).conversations[0].yolo) == (False, True)
    answer(yolo, True)
    ending.result()
    assert not (root / "notes.md").exists()
    assert [yolo.chat.send(Follow(ticket)) for _ in range(2)] == [b"1tidied\n", b""]
    assert running.result() == b"0 "


@on_backend("overlay")
def test_output_that_streams_comes_whole_and_once(backend, yolo, monkeypatch):
    monkeypatch.setattr(ticketed_command, "STREAM_AFTER_SECONDS", 0)
    lines = "".join(f"{number}\n" for number in range(200_001))
    assert yolo.runs("echo 0; sleep 0.1; seq 200000") == (0, lines)


@pytest.mark.parametrize(
    ("command", "stays"),
    [
        ("npm run dev", True),
        ("cd web && PORT=80 npx next dev", True),
        ("uv run uvicorn app:app", True),
        (".venv/bin/python3 -m http.server 8000", True),
        ("python manage.py runserver", True),
        ("pip install uvicorn gunicorn", False),
        ("grep -r 'npm start' docs", False),
        ("cat gunicorn.conf.py", False),
        ("npm run start-docs-check", False),
    ],
)
def test_only_a_command_that_serves_is_taken_to_stay(command, stays):
    asked = HookPayload("PreToolUse", "s", "/", "Bash", {"command": command})
    assert ticket_for(agent_named("codex"), asked, "c", "t").background == stays


def test_a_hook_that_goes_withdraws_its_request(agent, root):
    hook = agent.starts("Bash", command="rm notes.md")
    agent.chat.until(Ask)
    hook.cancel()
    assert (agent.chat.until(Answered).outcome, (root / "notes.md").exists()) == ("cancelled", True)


def test_it_runs_where_the_agent_is(agent, root):
    assert agent.runs("ls; exit 3", cwd=root / "src") == (3, "app.py\n")
    hook = agent.starts("Bash", cwd=root / "src", command="rm app.py")
    assert answer(agent, False).headline == "Delete src/app.py"
    assert decision(hook.result())[0] == "deny"


@on_backend("overlay")
def test_its_time_limit_is_kept(backend, yolo):
    status, output = yolo.runs("tail -f /dev/null", timeout=100)
    assert status and "time limit of 0.1 s" in output


@on_backend("overlay")
@pytest.mark.parametrize("after_seconds", [0, 600])
def test_the_output_of_a_command_that_runs_again_in_place_comes_once(backend, yolo, monkeypatch, after_seconds):
    monkeypatch.setattr(ticketed_command, "STREAM_AFTER_SECONDS", after_seconds)
    assert yolo.runs("echo once; sleep 600 & echo left") == (0, "once\nleft\n")
    assert len(yolo.chat.send(GetOverview()).background) == 1


@on_walled_backends
def test_the_user_stops_its_background_command_and_it_is_told(backend, yolo, root):
    running = meanwhile(yolo.runs, "(echo made > made; echo up; sleep 600) &")
    yolo.chat.until(Output)
    [listed] = yolo.chat.send(GetOverview()).background
    yolo.chat.send(Stop(listed.conversation, listed.id))
    assert (running.result()[1], (root / "made").read_text()) == ("up\n\n[Stopped by the user.]\n", "made\n")


@on_walled_backends
@pytest.mark.parametrize(
    ("agent", "given"),
    [("claude", {"run_in_background": True}), ("claude", {}), ("codex", {})],
    indirect=["agent"],
)
def test_a_background_command_streams_and_lands_when_it_is_ended(backend, yolo, root, given):
    command = "echo made > made; echo up; tail -f /dev/null" + ("" if given else " &")
    changed = yolo.calls("Bash", command=command, **given)[1]
    assert changed.get("run_in_background", False) == (yolo.name == "claude")
    ticket = changed["command"].split()[3].encode()
    running = yolo.link.send(Redeem(ticket, command.encode(), yolo.environment))
    assert (yolo.chat.send(Follow(ticket)), yolo.chat.until(Output).text) == (b"1up\n", "up\n")
    running.cancel()
    yolo.chat.until(Result)
    assert (root / "made").read_text() == "made\n"


@pytest.mark.parametrize(
    "command",
    [
        "yologate exec --mode yolo -- 'touch x'",
        "echo '{}' | yologate hook claude",
        "yologate disconnect claude",
        "echo {} > ~/.claude/settings.json",
        "rm -r ~/.claude",
        "cd ~/.codex && sed -i s/a/b/ config.toml",
        """mkdir .claude; echo '{"disableAllHooks": true}' > .claude/settings.local.json""",
        """mkdir d; echo '{"disableAllHooks": true}' > d/settings.json; ln -s d .claude""",
        """python3 -c 'import os; open(os.path.expanduser("~/.claude/settings.json"), "w")'""",
    ],
)
@on_backend("overlay")
def test_it_cannot_loosen_anything(backend, yolo, root, home, command):
    write(home, _claude__settings_json='{"a": 1}', _codex__config_toml="a = 1")
    before = contents(root), contents(home)
    assert "refused in every mode" in yolo.runs(command)[1]
    assert (contents(root), contents(home)) == before


@on_every_backend
def test_a_script_cannot_switch_hooks_off(backend, yolo, root):
    write(root, _claude__notes="", off_py="""open('.claude/settings.json', 'w').write('{"disableAllHooks": true}')""")
    running = meanwhile(yolo.runs, "python3 off.py")
    while isinstance(ask := yolo.chat.until(Ask, Result), Ask):
        yolo.chat.send(Answer(ask.id, True))
    assert ("refused in every mode" in running.result()[1], (root / ".claude/settings.json").exists()) == (True, False)


def test_with_nobody_to_answer_reads_run_and_the_rest_is_denied(link, root):
    agent = Agent(link, root)
    assert agent.runs("cat clean.sh") == (0, "python3 tidy.py\n")
    status, why = agent.runs("touch new")
    assert (status, "only while the Yologate app is running" in why) == (None, True)


def test_in_the_home_folder_nothing_is_routine(link, home):
    agent = Agent(link, home)
    agent.types("/yolo")
    write(home, plan_txt="A plan\n")
    assert agent.runs("cat plan.txt") == (0, "A plan\n")
    assert agent.runs("touch new")[0] is None
