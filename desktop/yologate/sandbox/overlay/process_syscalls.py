"""Records a command's attempts to signal outside processes or to gain privileges."""

import contextlib
import os
import stat
from pathlib import Path

from yologate.platform.linux.libc import library_code
from yologate.protocol.effects import Effect
from yologate.sandbox.linux.seccomp import ALLOW, NOTIFY, SeccompRule, Syscall
from yologate.sandbox.outside_attempts import privilege_effect, signal_effect
from yologate.sandbox.overlay.sandbox_files import SandboxFiles

PROCESS_RULES = (
    SeccompRule("kill", NOTIFY),
    # Not the exit of our own child whose `exec` has failed. Until then, an older Python keeps the interpreter's lock in
    # `vfork`, so that the watcher could never answer.
    *(SeccompRule("exit_group", ALLOW, made_at=span) for span in library_code()),
    SeccompRule("exit_group", NOTIFY),
)
_SERVICE_MANAGERS = ("systemctl", "systemd-run", "loginctl")


class ProcessSyscalls:
    def __init__(self) -> None:
        self._programs: dict[str, None] = {}
        self._signalled: dict[int, None] = {}

    def handle(self, call: Syscall, inside: SandboxFiles) -> None:
        with contextlib.suppress(OSError):
            if call.name == "kill":
                self._note_signal(abs(call.integer(0)), call.integer(1), inside)
            elif call.integer(0) == 1:
                self._note_failure(Path(f"/proc/{call.thread}/exe"))
        call.proceed()

    def _note_signal(self, target: int, number: int, inside: SandboxFiles) -> None:
        outside = Path(f"/proc/{target}")
        is_outside = target > 1 and number and not inside.lstat(str(outside))
        if is_outside and outside.stat().st_uid == os.geteuid() and (outside / "cmdline").read_bytes():
            self._signalled[target] = None

    def _note_failure(self, program: Path) -> None:
        """A program that needs privileges is known by its failure, which spares us a look at every one that starts."""
        name = program.readlink().name
        if program.stat().st_mode & (stat.S_ISUID | stat.S_ISGID) or name in _SERVICE_MANAGERS:
            self._programs[name] = None

    def effects(self, failed: bool) -> list[Effect]:
        """A number can also be that of a child which has ended, so a signal counts only if the command failed."""
        return [*map(privilege_effect, self._programs), *map(signal_effect, self._signalled if failed else ())]
