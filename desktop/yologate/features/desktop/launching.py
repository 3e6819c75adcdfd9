"""Starts a program for the user, who keeps it once Yologate has gone."""

import os
import shutil
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from yologate.features.desktop import control_rules
from yologate.features.desktop.backends.selection import backend
from yologate.features.desktop.listing import window_lines
from yologate.features.desktop.screen import Screen, wait_for
from yologate.features.desktop.tool_call import DesktopCall
from yologate.platform.processes import child_environment
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import Action, ToolOutcome

WINDOW_SECONDS = 10.0
# Qt and Chromium describe their controls only when told to.
_ACCESSIBLE = {"QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1", "ACCESSIBILITY_ENABLED": "1"}


def _command(program: str, arguments: Sequence[str], folder: Path) -> list[str]:
    if any("\0" in word for word in (program, *arguments)):
        raise YologateError(tr("A path cannot be empty or hold a NUL character."))
    if found := shutil.which(str(folder / os.path.expanduser(program)) if os.path.dirname(program) else program):
        return [found, *arguments]
    if launcher := backend().launcher:
        return [*launcher, program, *arguments]
    raise YologateError(tr("There is no program {name}.", name=program))


def launch(call: DesktopCall, program: str, arguments: Sequence[str], folder: Path) -> Action:
    command = _command(program, arguments, folder)

    def start(screen: Screen) -> ToolOutcome:
        known = {it.id for it in screen.windows()}
        call.check_input()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=child_environment(os.environ) | _ACCESSIBLE,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=process.wait, name="launched program", daemon=True).start()

        def outcome() -> ToolOutcome | None:
            call.check_stop()
            if new := window_lines(call, [it for it in screen.windows() if it.is_shown and it.id not in known]):
                return ToolOutcome("\n".join(["Launched.", *new]))
            if code := process.returncode:
                return ToolOutcome(tr("The program ended with status {code}.", code=code), failed=True, exit_code=code)
            return None

        return wait_for(outcome, WINDOW_SECONDS) or ToolOutcome("Launched. No new window has appeared yet.")

    return call.action(start, [control_rules.launching(command, call.own)])
