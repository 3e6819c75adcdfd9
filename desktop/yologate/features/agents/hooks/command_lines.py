"""The command lines by which an agent calls Yologate, and the entries that hold them in its settings."""

import hashlib
import json
import os
import re
import shlex
from typing import Any

from yologate.features.agents.commands import AgentName
from yologate.platform.folders import data_folder
from yologate.platform.own_executable import program

HOOK_FILES = {"claude": "settings.json", "codex": "hooks.json"}
# What Codex calls the settings that it is started with.
SESSION_FLAGS = "/<session-flags>/config.toml"
# The hook gives up by itself before this, with a no.
CALL_SECONDS = 960
OTHER_SECONDS = 60

_WRITING_TOOLS = {"claude": "Write|Edit|MultiEdit|NotebookEdit", "codex": "apply_patch"}
_OUR_HOOK = re.compile(r"yologate[^/\s]* hook (claude|codex)\b", re.IGNORECASE)


def _home() -> list[str]:
    return ["--home", data_folder().as_posix()] if os.environ.get("YOLOGATE_HOME") else []


def hook_groups(agent: AgentName, run: str = "") -> dict[str, dict[str, Any]]:
    """Our entry under each event."""
    hook = shlex.join([*program(), "hook", agent, *_home(), *(["--run", run] if run else [])])
    # Both agents run a call whose hook crashed or is missing, unless it ends with 2 and says why.
    gone = (
        f"Yologate is missing. Install it again, or delete the hooks that name it from ~/.{agent}/{HOOK_FILES[agent]}."
    )
    failing = f"[ $? = 127 ] && echo '{gone}' >&2; echo 'Yologate did not allow this.' >&2; exit 2"
    strict = {"command": f"{hook} || {{ {failing}; }}", "onFailure": "block"}
    # There a 2 would keep the agent going instead.
    lenient = {"command": f"{hook} || true"}

    def group(handler: dict[str, str], seconds: int = OTHER_SECONDS, **more: str) -> dict[str, Any]:
        return {**more, "hooks": [{"type": "command", **handler, "timeout": seconds}]}

    return {
        "PreToolUse": group(strict, CALL_SECONDS),
        "UserPromptSubmit": group(strict),
        "PermissionRequest": group(lenient),
        "PostToolUse": group(lenient, matcher=_WRITING_TOOLS[agent]),
        # It waits for a question that is still pending.
        "Stop": group(lenient, CALL_SECONDS),
    }


def is_our_hook(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OUR_HOOK.search(str(handler.get("command"))))


def codex_trust(source: str, event: str, place: int, within: int, group: dict[str, Any]) -> tuple[str, str]:
    """The key under which Codex keeps its trust in a hook, and the digest that it expects there."""
    name = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
    identity = {"event_name": name, **group, "hooks": [{"async": False, **group["hooks"][within]}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"{source}:{name}:{place}:{within}", f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def wrapper_command(ticket: str, command: str, moves: bool) -> str:
    """What the agent runs in place of its command."""
    words = [*program(), "exec", "--ticket", ticket, *_home()]
    if not moves:
        return shlex.join([*words, "--", command])
    run = shlex.join([*words, "--last-folder", "3", "--", command])
    return (
        f"{{ yologate_folder=$({run} 3>&1 >&4); yologate_status=$?; }} 4>&1; "
        'cd "${yologate_folder:-.}"; (exit $yologate_status)'
    )
