"""Uses a built Yologate on Linux as a new user would, in throwaway home folders.

    SMOKE_PROGRAM=dist/yologate/yologate pytest packaging/smoke.py

It needs what the project's own tests need. Pictures of the screen stay in pytest's folder (--basetemp).
With TEST_GGUF, the path of a model file, it runs the local engine too.
"""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support import terminal
from tests.support.agents_hook import call_payload, decision, payload, run_shell
from tests.support.browser import Site, click, fill, step
from tests.support.channels import SERVERS
from tests.support.desktop import Desktop, until
from tests.support.mcp_setup import Notes, configure, mcp_call
from tests.support.model_server import ScriptedModel, calls, says
from tests.support.secret_service import secret_service
from tests.support.terminal import JsonChat, Process, Server, yologate
from tests.support.web_page import WebPage, chromium
from yologate.config.settings_file import save_settings
from yologate.protocol.settings import ModelSettings, Settings

PROGRAM = os.path.abspath(os.environ["SMOKE_PROGRAM"])
BUNDLE = Path(PROGRAM).resolve().parent
GGUF = os.environ.get("TEST_GGUF")
SAMPLES = Path(__file__).parents[1] / "tests" / "features" / "documents" / "samples"


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    monkeypatch.setattr(terminal, "COMMAND", [PROGRAM])
    monkeypatch.chdir(tmp_path / "work")
    Path("notes.txt").write_text("the only copy\n")
    return tmp_path / "work"


@pytest.fixture
def model(work):
    with ScriptedModel() as server:
        save_settings(Settings(model=ModelSettings("openai", "scripted", server.url)))
        yield server


@pytest.fixture
def chat(model, work):
    with JsonChat(work) as chat:
        chat.say("/yolo")
        yield chat


@pytest.fixture
def desktop(work, monkeypatch):
    monkeypatch.setenv("LANG", "C.UTF-8")
    with Desktop() as desktop:
        for name, value in desktop.environment.items():
            monkeypatch.setenv(name, value)
        yield desktop


def output(*arguments, **options):
    done = yologate(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def results(chat, model, *wanted):
    """The output of each call, all of which must run unasked."""
    model.script(calls(*wanted))
    chat.seen.clear()
    assert chat.say("go")["type"] == "idle"
    assert chat.statuses == ["ok"] * len(wanted), chat.seen
    return [event["output"] for event in chat.seen if event["type"] == "result"]


def main_window(desktop):
    return next((it for it in desktop.windows("Yologate") if it.width > 400), None)


@pytest.mark.parametrize("language", ["en", "ko"])
def test_the_tray_the_demo_and_the_hotkey(desktop, tmp_path, language):
    save_settings(Settings(language=language))
    with Process("--hidden", stderr=subprocess.PIPE) as app:
        desktop.tray_icon()
        assert not main_window(desktop)
        output("demo")
        window = desktop.until(lambda: main_window(desktop), "the window")
        desktop.focus(window)
        desktop.until(lambda: len(desktop.colours(window)) > 500, "the window to be drawn")
        demo = next(it for it in terminal.status()["conversations"] if "team" not in it["id"])
        with JsonChat(demo["workspace"], demo["id"]) as chat:
            chat.say("/yolo")
            desktop.until(lambda: "#ffb224" in desktop.colours(desktop.tray_icon()), "the yolo icon")
            desktop.screenshot(tmp_path / "screen.png")
            desktop.press("ctrl+alt+shift+s")
            assert chat.until("mode")["yolo"] is False
        output("quit")
        assert (app.process.wait(30), app.process.stderr.read()) == (0, "")


def test_the_menu_entry_starts_it(desktop):
    entry = output("menu-entry").split(": ")[1].strip()
    subprocess.run(["desktop-file-validate", entry], check=True)
    subprocess.run(["gio", "launch", entry], check=True)
    try:
        desktop.until(lambda: main_window(desktop), "the window")
    finally:
        output("quit")


def test_the_demo_in_a_terminal():
    assert "end of the script" in output("demo", "--terminal")


@pytest.mark.parametrize("backend", ["", "snapshot"])
def test_a_command_is_contained_and_undone(monkeypatch, backend):
    monkeypatch.setenv("YOLOGATE_BACKEND", backend)
    Path("tidy").write_text("rm notes.txt\n")
    assert json.loads(yologate("exec", "--mode", "yolo", "--json", "sh -c '. ./tidy'").stdout)["outcome"] == "held"
    assert output("exec", "--mode", "yolo", "cat notes.txt | tee 사본.txt") == "the only copy\n"
    assert Path("사본.txt").exists()
    output("undo")
    assert sorted(os.listdir()) == ["notes.txt", "tidy"]


@pytest.mark.parametrize("given", [{}, {"LD_LIBRARY_PATH": "/opt/lib", "VIRTUAL_ENV": "/opt/env"}])
def test_commands_get_the_environment_of_the_user(monkeypatch, given):
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    seen = dict(line.split("=", 1) for line in output("exec", "--mode", "yolo", "printenv").splitlines())
    assert {name: it for name, it in seen.items() if name.startswith(("LD_", "_PYI", "QT_", "VIRTUAL_"))} == given


def test_the_assistant_can_neither_call_nor_change_it(work):
    folder = shlex.quote(str(BUNDLE))
    commands = [
        f"{shlex.quote(PROGRAM)} undo",
        f"{folder}/yologate --helper yologate.features.documents.worker",
        f"echo x >> {folder}/yologate",
        f"cp notes.txt {folder}/_internal/new.py",
    ]
    lines = "".join(json.dumps({"command": command}) + "\n" for command in commands)
    verdicts = output("check", "command", "--mode", "yolo", "--jsonl", input=lines).splitlines()
    assert [json.loads(line)["verdict"] for line in verdicts] == ["refuse"] * len(commands)


def test_an_agent_goes_through_the_hook(work):
    output("connect", "claude")
    hooks = json.loads(Path("~/.claude/settings.json").expanduser().read_text())["hooks"]
    line = hooks["PreToolUse"][0]["hooks"][0]["command"]

    def hook(text, line=line):
        return subprocess.run(line, shell=True, input=text, capture_output=True, text=True)

    with Server():
        hook(payload(work, "UserPromptSubmit", prompt="/yolo"))
        verdict, given = decision(hook(call_payload(work, "Bash", {"command": "echo made | tee new"})).stdout)
        assert verdict == "allow"
        assert run_shell(given["command"], work).stdout == Path("new").read_text() == "made\n"
    # With no app, the hook hosts the runtime itself.
    assert decision(hook(call_payload(work, "Bash", {"command": "rm notes.txt"})).stdout)[0] == "deny"
    gone = hook("{}", line.replace("/yologate", "/removed/yologate"))
    assert gone.returncode == 2
    assert "delete the hooks that name it from ~/.claude/settings.json" in gone.stderr


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_model_answers(work, provider):
    with ScriptedModel() as model:
        save_settings(Settings(model=ModelSettings(provider, "scripted", model.url)))
        model.script(calls(("read_file", {"path": "notes.txt"})), says("```python\nprint('It is short.')\n```"))
        assert "It is short." in output("chat", input="Read my notes\n")
        assert "the only copy" in json.dumps(model.requests[-1])


@pytest.mark.skipif(not GGUF, reason="TEST_GGUF names no model file")
@pytest.mark.timeout(600)
def test_the_local_engine_answers(work):
    save_settings(Settings(model=ModelSettings("local", GGUF)))
    with JsonChat(work) as chat:
        chat.write(type="say", text="Hello")
        assert chat.until("reply", "result", "ask", "delta", "error")["type"] != "error", chat.seen


def test_the_web_chat(model, tmp_path):
    model.script(says("**Hello** from the script"))
    with Server(), chromium() as browser, contextlib.closing(WebPage(browser, output("web").strip())) as page:
        page.say("Hello")
        page.see("Hello from the script")
        page.page.screenshot(path=tmp_path / "web.png")


def test_documents_are_read_and_written(chat, model, work):
    from PIL import Image

    shutil.copytree(SAMPLES, work, dirs_exist_ok=True)
    for name in ("photo.webp", "photo.avif"):
        Image.new("RGB", (40, 40), "red").save(name)
    Path("old.csv").write_bytes("이름,금액\n오늘 점심 식사 비용입니다,9000\n".encode("cp949") * 9)
    read = {"report.pdf": "경비", "report.docx": "경비", "report.doc": "경비", "slides.pptx": "Sales"}
    read |= {"expenses.xlsx": "경비", "expenses.ods": "경비", "old.csv": "점심", "photo.webp": "40", "photo.avif": "40"}
    for name, word in read.items():
        assert word in results(chat, model, ("read_document", {"path": name}))[0]
    results(chat, model, ("read_document", {"path": "report.pdf", "picture": True}))
    results(chat, model, ("write_document", {"path": "new.docx", "markdown": "# Apples"}))
    results(chat, model, ("write_sheet", {"path": "new.xlsx", "rows": [["Apples", 1]]}))
    for name in ("new.docx", "new.xlsx"):
        assert "Apples" in results(chat, model, ("read_document", {"path": name}))[0]


def test_a_page_is_fetched_and_the_browser_holds_a_form(chat, model):
    with Site() as site:
        site.pages["/"] = "<h1>Claim</h1><form method=post><label>Total <input name=t></label><button>Send</button>"
        model.script(calls(("fetch", {"url": site.url}), step("open", url=site.url), fill("Total", "9"), click("Send")))
        event = chat.say("go")
        while event["type"] == "ask" and "form" not in event["kinds"]:
            event = chat.answer(event, True)
        assert (event["type"], site.writes) == ("ask", []), chat.seen
        chat.answer(event, True)
        assert (chat.statuses, site.writes) == (["ok"] * 4, [("POST", "/", b"t=9")])


def test_an_mcp_server(chat, model, tmp_path):
    notes = Notes(tmp_path / "notes")
    configure(notes=notes.entry())
    output("mcp", "trust", "notes", "--yes")
    assert "look ran" in results(chat, model, mcp_call("look"))[0]
    assert str(BUNDLE) not in str(psutil.Process(notes.pid).environ())


def test_a_schedule_runs(model):
    with Server():
        output("schedule", "add", "--zone", "Asia/Seoul", "every Friday at 17:00", "File the expenses")
        output("schedule", "add", "in 1 minute", "Water the plants")
        until(lambda: "Water the plants" in json.dumps(model.requests), seconds=100)


@pytest.mark.parametrize("name", SERVERS)
def test_a_channel_is_set_up_and_its_secret_kept(monkeypatch, name):
    with secret_service(monkeypatch) as keyring, SERVERS[name]() as vendor, Server():
        account = vendor.account
        options = "--base-url", account.base_url, "--app-id", account.app_id, "--secret-stdin"
        output("channel", "add", name, *options, input=account.secret)
        vendor.wait_connected()
        assert [item.get_secret().decode() for item in keyring.get_all_items()] == [account.secret]
