"""Claude Code's settings."""

import sys
from collections.abc import Iterator
from pathlib import Path

from yologate.host.language import tr
from yologate.runtime.guard.protection import PROJECT_FILES
from yologate.runtime.guard.settings_files import HookFile, SavedText

HOOK_FILE = "settings.json"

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
        file = SavedText(home / "commands" / f"{name}.md")
        if not file.path.exists() or "(Yologate)" in file.text:
            file.save(_command_file(name) if after.ours() else "")


def problems(home: Path, hooks: HookFile, project: Path | None) -> Iterator[str]:
    managed = HookFile(Path(_MANAGED.get(sys.platform, "/etc/claude-code"), "managed-settings.json"))
    in_project = [HookFile(project / name) for name in PROJECT_FILES["claude"]] if project else []
    # The last that says anything decides.
    saying = [file for file in (hooks, *in_project, managed) if "disableAllHooks" in file.settings]
    if saying and saying[-1].settings["disableAllHooks"]:
        yield tr("{setting} in {path} switches the hook off.", setting="disableAllHooks", path=saying[-1].saved.path)
    if managed.settings.get("allowManagedHooksOnly"):
        yield tr("{setting} in {path} switches the hook off.", setting="allowManagedHooksOnly", path=managed.saved.path)
    for file in (hooks, *in_project):
        if isinstance(variables := file.settings.get("env"), dict) and variables.get("CLAUDE_CODE_SIMPLE"):
            yield tr("{setting} in {path} switches the hook off.", setting="CLAUDE_CODE_SIMPLE", path=file.saved.path)
