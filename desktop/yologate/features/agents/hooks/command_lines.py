"""The command lines by which an agent calls Yologate, and the entries that hold them in its settings."""

import os
import shlex
from typing import Any

from yologate.platform.folders import data_folder
from yologate.platform.own_executable import program

# The hook gives up by itself before this, with a no.
CALL_SECONDS = 960
OTHER_SECONDS = 60


def _home() -> list[str]:
    return ["--home", data_folder().as_posix()] if os.environ.get("YOLOGATE_HOME") else []


def hook_groups(agent: str, hook_file: str, file_tools: str, run: str) -> dict[str, dict[str, Any]]:
    """Our entry under each event."""
    hook = shlex.join([*program(), "hook", agent, *_home(), *(["--run", run] if run else [])])
    # An agent runs a call whose hook crashed or is missing, unless it ends with 2 and says why.
    gone = f"Yologate is missing. Install it again, or delete the hooks that name it from ~/.{agent}/{hook_file}."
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
        "PostToolUse": group(lenient, matcher=file_tools),
        # It waits for a question that is still pending.
        "Stop": group(lenient, CALL_SECONDS),
    }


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
