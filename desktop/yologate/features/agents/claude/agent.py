"""Claude Code's settings."""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from yologate.features.agents.guard.protected_files import PROJECT_FILES, switched_off_by
from yologate.features.agents.hooks.settings_files import HookFile, SettingsText
from yologate.features.agents.hooks.settings_probe import ask_program
from yologate.text.translation import tr

_MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}
# Its screen shows a hook only the slash commands that it knows.
_COMMANDS = {"yolo": "Let routine work run without asking", "safe": "Ask before every change"}


def _command_file(name: str) -> str:
    return (
        f"---\ndescription: {_COMMANDS[name]} (Yologate)\ndisable-model-invocation: true\n---\n"
        "Yologate has dealt with this command. Go on with this task, if there is one: $ARGUMENTS\n"
    )


def arrange(home: Path, before: HookFile, after: HookFile) -> None:
    """Saves the hooks with what goes with them. A command of the user's own by the same name stays."""
    after.save()
    for name in _COMMANDS:
        file = SettingsText(home / "commands" / f"{name}.md")
        if not file.path.exists() or "(Yologate)" in file.text:
            file.save(_command_file(name) if after.ours() else "")


def problems(home: Path, hooks: HookFile, project: Path | None, environment: Mapping[str, str]) -> Iterator[str]:
    managed = HookFile(Path(_MANAGED.get(sys.platform, "/etc/claude-code"), "managed-settings.json"))
    in_project = [HookFile(project / name) for name in PROJECT_FILES["claude"]] if project else []
    files = [hooks, *in_project, managed]
    for number, file in enumerate(files, 1):
        setting = switched_off_by(file.settings)
        if file is managed and file.settings.get("allowManagedHooksOnly"):
            setting = "allowManagedHooksOnly"
        # A later file has the last word.
        if setting and not any(setting in later.settings for later in files[number:]):
            yield tr("{setting} in {path} switches the hook off.", setting=setting, path=file.saved.path)
    sandbox = {name: value for file in files for name, value in (file.settings.get("sandbox") or {}).items()}
    if sandbox.get("enabled") and sandbox.get("allowUnsandboxedCommands") is False:
        yield tr(
            "{setting} keeps commands in Claude Code's sandbox, where they cannot reach Yologate, so they all fail.",
            setting="sandbox.allowUnsandboxedCommands",
        )
    # One wrong value, of any setting, and it drops the whole file.
    read = _read_by_claude(hooks, environment)
    if read and read.get("errors") and not read["effective"].get("hooks"):
        mistakes = " ".join(f"{it.get('path')}: {it.get('message')}." for it in read["errors"])
        yield tr("{agent} ignores {path}: {cause}", agent="Claude Code", path=hooks.saved.path, cause=mistakes)


def _read_by_claude(hooks: HookFile, environment: Mapping[str, str]) -> dict[str, Any] | None:
    """It gets a copy in a folder of its own, so that it starts nothing of the user's and changes nothing of theirs."""
    words = ["claude", "-p", "--bare", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
    request = {"type": "control_request", "request_id": "1", "request": {"subtype": "get_settings"}}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "settings.json").write_text(hooks.saved.text, encoding="utf-8")
        quiet = {**environment, "CLAUDE_CONFIG_DIR": folder, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return ask_program(words, quiet, Path(folder), [request], lambda it: dict(it["response"].get("response", ())))
