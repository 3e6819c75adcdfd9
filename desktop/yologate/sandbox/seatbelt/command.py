"""A command under a Seatbelt profile, applied by sandbox-exec. In a profile, the last rule that fits decides."""

import asyncio
import contextlib
import json
import os
import re
import socket
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from yologate.network.destination import Destination
from yologate.network.effects import connection_effect
from yologate.network.permissions import NetworkPermissions
from yologate.protocol.effects import Effect
from yologate.sandbox.backend import CommandJob, UncontainableError
from yologate.sandbox.outside_attempts import is_desktop_socket, is_noise, secret_effect, write_effects
from yologate.sandbox.snapshot.contained_command import ContainedCommand, known_secrets, users_caches
from yologate.sandbox.snapshot.process_group import CommandProcesses
from yologate.text.translation import tr
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.workspace import RULES_FILE

SANDBOX_EXEC = "/usr/bin/sandbox-exec"
_NETSTAT = ("/usr/sbin/netstat", "-an", "-p", "tcp")
# No window server, Apple events, Launch Services, pasteboard, keychain or name service: each acts outside the sandbox.
BASE_PROFILE = """
(version 1)
(deny default)
(allow process-exec process-fork)
(allow process-info* (target same-sandbox))
(allow signal (target same-sandbox))
(allow sysctl-read user-preference-read ipc-posix-sem ipc-posix-shm iokit-get-properties pseudo-tty)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.system.logger")
  (global-name "com.apple.logd") (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.PowerManagement.control"))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/dtracehelper") (literal "/dev/ptmx")
  (subpath "/dev/fd"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
; The system's bash and mktemp do not heed TMPDIR.
(allow file-write* (regex #"^/private(/var)?/tmp/sh-thd") (regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp[.]"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""
_KEPT_OUTPUT_BYTES = 1 << 16
_REFUSAL = re.compile(r".*(?:Operation not permitted|EPERM).*", re.IGNORECASE)
_PATH = re.compile(r"""['"‘](\.{0,2}/[^'"’]+)['"’]|(?:^|: )(\.{0,2}/[^:]+): Operation not permitted""")
_REFUSED_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|::1)\W{1,3}(?:port[ =])?(\d{2,5})\b")


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)


def _rule(head: str, paths: Iterable[Path], shape: str = "(subpath {})") -> str:
    """Nothing without paths, as a rule with no filter fits everything."""
    filters = " ".join(shape.format(_quoted(path)) for path in paths)
    return f"({head} {filters})\n" if filters else ""


def listening_ports(netstat: str) -> set[int]:
    return {int(port) for port in re.findall(r"^tcp\S*\s+\d+\s+\d+\s+\S+\.(\d+)\s+\S+\s+LISTEN", netstat, re.MULTILINE)}


class SeatbeltCommand(ContainedCommand):
    def __init__(self, job: CommandJob) -> None:
        super().__init__(job)
        self._output = b""
        self._closed_ports: set[int] = set()
        if (settings := users_caches(job.environment)["cargo"] / "config.toml").exists():
            with contextlib.suppress(FileExistsError):
                (self.cache / "cargo").mkdir()
                (self.cache / "cargo" / settings.name).symlink_to(settings)
        self._shown = [Path(os.path.realpath(path)) for path in job.allowed.paths]

    def profile(self) -> str:
        workspace, scratch = self.job.workspace, [self.temporary, self.cache]
        secrets = [path for path in known_secrets() if not workspace.contains(path)]
        # Moving a folder would take what is in it out from under its rule.
        parents = sorted({parent for path in (*workspace.ours, *secrets) for parent in path.parents})
        sockets = [path for path in self._shown if not workspace.is_ours(path) and not is_desktop_socket(path)]
        return "".join(
            (
                BASE_PROFILE,
                _rule("allow file-write*", [*workspace.roots, *self.opened]),
                _rule("deny file-read*", secrets),
                _rule("allow file-read*", self._shown),
                _rule("deny file-read-data file-write*", workspace.ours),
                _rule("deny file-write-unlink", parents, "(literal {})"),
                _rule("deny file-write*", [root / RULES_FILE for root in workspace.roots]),
                _rule("allow file-read-data file-write*", scratch),
                _rule("allow file-read-data", [self.gateway.certificates]),
                _rule("allow network-bind", [self.temporary], "(local unix-socket (subpath {}))"),
                _rule("allow network-outbound", [self.temporary, *sockets], "(remote unix-socket (subpath {}))"),
                *(f'(deny network-outbound (remote ip "localhost:{port}"))\n' for port in sorted(self._closed_ports)),
            )
        )

    def arguments(self) -> Sequence[str]:
        return [SANDBOX_EXEC, "-p", self.profile(), *super().arguments()]

    async def start(self) -> None:
        # Seatbelt cannot tell the command's own servers from the computer's, so those that listen now are closed off.
        try:
            table = await asyncio.to_thread(subprocess.check_output, _NETSTAT, text=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise UncontainableError(tr("The walls could not be put up: {cause}", cause=error)) from error
        is_open = NetworkPermissions(self.job).is_open
        self._closed_ports = {port for port in listening_ports(table) if not is_open(Destination("localhost", port))}
        self._closed_ports.update(self.job.own_ports)
        listener = socket.create_server(("127.0.0.1", 0))
        self.gateway.listen(listener)
        # Here nothing diverts a program that ignores the proxy, as Node does unless it is told.
        self.environment |= self.gateway.environment(listener.getsockname()[1]) | {"NODE_USE_ENV_PROXY": "1"}
        try:
            await super().start()
        except BaseException:
            await self.gateway.close()
            raise

    def show(self, output: bytes) -> None:
        self._output = (self._output + output)[-_KEPT_OUTPUT_BYTES:]
        super().show(output)

    async def end(self) -> None:
        await CommandProcesses.end(self)
        # Nothing reports whether the access that was granted was used.
        self.reached_out = bool(self.opened or self._shown or self.job.allowed.hosts)
        await super().end()

    async def run(self) -> int:
        code = await super().run()
        self.blocked += self.refusals(self._output.decode(errors="replace"), code != 0)
        return code

    def refusals(self, output: str, failed: bool) -> list[Effect]:
        """Seatbelt tells only the system log what it stopped, so attempts are named from the command's own errors."""
        workspace = self.job.workspace
        named = {quoted or bare for line in _REFUSAL.findall(output) for quoted, bare in _PATH.findall(line)}
        paths = {Path(os.path.realpath(workspace.root / name)) for name in named if not is_noise(name)}
        paths = {path for path in paths if not workspace.contains(path) or workspace.tampers(path)}
        secrets = {path for path in paths if is_secret(path) and not any(map(path.is_relative_to, self._shown))}
        ports = self._closed_ports.intersection(map(int, _REFUSED_PORT.findall(output))) if failed else set()
        return [
            *(replace(effect, undoable=False) for effect in write_effects(workspace, paths - secrets)),
            *(secret_effect(workspace, path) for path in sorted(secrets)),
            *(
                connection_effect(Destination("localhost", port))
                for port in sorted(ports.difference(self.job.own_ports))
            ),
        ]
