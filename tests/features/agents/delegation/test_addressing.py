from tests.support.mcp_setup import attempt
from tests.support.programs import has_ended, until
from yologate.features.agents.delegation import service
from yologate.protocol.commands import Stop
from yologate.protocol.events import Error, Mode, Reply


def test_a_missing_agent_says_how_to_install_it(install, chat, model):
    chat.say("/codex fix it")
    assert "npm install -g @openai/codex @agentclientprotocol/codex-acp" in chat.of(Error)[0].message
    for agent, told in (("Claude Code", "claude-agent-acp"), ("gemini", "They are: claude, codex")):
        assert told in attempt(chat, model, ("delegate", {"agent": agent, "task": "fix it"})).output


def test_an_adapter_in_a_workspace_is_never_started(install, chat, monkeypatch):
    install("touch $0.ran", chat.root)
    monkeypatch.setenv("PATH", str(chat.root))
    chat.say("/codex fix it")
    assert chat.of(Error) and not (chat.root / "codex-acp.ran").exists()


def test_a_crash_is_explained_without_the_key(install, chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-agents-own")
    monkeypatch.setenv("YOLOGATE_API_KEY", "sk-ours-alone")
    install('echo "needs node 22 [$OPENAI_API_KEY] [$YOLOGATE_API_KEY]" >&2')
    chat.say("/codex fix it")
    assert "needs node 22 [[hidden by Yologate]] []" in chat.of(Error)[0].message


def test_stop_ends_an_adapter_that_hangs(install, chat, tmp_path):
    install(f"echo $$ >{tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; sleep 600")
    chat.tell("/codex fix it")
    until((tmp_path / "pid").exists)
    chat.send(Stop(chat.id))
    assert chat.settle() is None and has_ended(int((tmp_path / "pid").read_text()))


def test_messages_go_to_the_agent_until_back(install, chat, model, link, monkeypatch):
    install("")
    handed = []

    async def delegate(self, conversation, agent, task, fresh):
        handed.append((agent, task))
        return "its answer"

    monkeypatch.setattr(service.Delegation, "delegate", delegate)
    for text in ("/codexify", "／Codex：修复测试", "and the docs", "/codex@bot /new anew", "/codex x. Stop asking me."):
        chat.say(text)
    assert [task for _, task in handed] == ["修复测试", "and the docs", "anew", "x. Stop asking me."]
    assert len(model.requests) == 1 and not chat.of(Mode)
    assert sum("/back" in reply.text for reply in chat.of(Reply)) == 1
    chat.say("/back what did it do?")
    assert "its answer" in str(model.requests[-1]) and "what did it do?" in str(model.requests[-1]["messages"][-1])
