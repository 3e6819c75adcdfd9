"""Redirections."""

import re
from collections.abc import Callable
from pathlib import Path

from yologate.policy.shell.expansion import Expander
from yologate.policy.shell.external_effects import host_of
from yologate.policy.shell.host import BuiltinHost
from yologate.policy.shell.partial_text import OPAQUE, SILENT, UNKNOWN, PipeData
from yologate.policy.shell.scope import NO_CLOBBER, ExitScopes, Scope, either
from yologate.policy.shell.syntax import Redirect
from yologate.protocol.effects import Access, Effect
from yologate.text.translation import tr

_NULL = "/dev/null"
_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/(.+)")


class _Streams:
    """A command's descriptors, as its redirections are made one by one."""

    def __init__(self, shell: BuiltinHost, scope: Scope, stdin: PipeData, shows: bool) -> None:
        self.shell = shell
        self.shows = shows
        self.scope = scope
        self.stdin = stdin
        # Each file written, whether it is added to, and the descriptor.
        self.writes: list[tuple[Path | None, bool, str]] = []
        # Where standard output goes, if it is redirected.
        self.output = ""
        self.has_errors = False
        # A redirection that fails keeps the command from running.
        self.may_fail = False

    def add(self, redirect: Redirect) -> None:
        expander, operator = Expander(self.shell, self.scope), redirect.operator
        descriptor = redirect.descriptor.lstrip("0") or ("0" if operator[0] == "<" or redirect.descriptor else "1")
        if operator.startswith("<<"):
            text = expander.text(redirect.target) + ("\n" if operator == "<<<" else "")
            self._input(descriptor, PipeData.of(text))
            return
        part, fields = self.shell.findings.part, expander.fields([redirect.target])
        target = fields[0] if len(fields) == 1 else UNKNOWN
        self.shell.findings.part = f"{part} {redirect.descriptor}{operator}{target}".strip()
        self.output = target if descriptor == "1" else self.output
        self.has_errors |= descriptor == "2" and target != _NULL
        if operator in (">&", "<&") and re.fullmatch(r"\d+-?|-", target):
            self.may_fail |= target not in ("1", "2")
            if descriptor == "0" or target not in ("1", "2", "-"):
                self._input(descriptor, OPAQUE)
        elif socket := _SOCKET.fullmatch(target):
            host, reason = host_of(f"{socket[1]}:{socket[2]}"), tr("It sends data to another computer.")
            self.shell.findings.add(Effect("publish", host, reason, opens=Access(hosts=(host,))))
        else:
            self._open(self.shell.disk.find(self.scope.folder, target), operator, descriptor)

    def _open(self, path: Path | None, operator: str, descriptor: str) -> None:
        disk = self.shell.disk
        if operator[0] == "<":
            self._input(descriptor if operator == "<" else "1", (disk.read if self.shows else disk.consult)(path))
            self.may_fail |= path is None or not disk.can_read(path)
        elif operator == ">" and self.scope.values(NO_CLOBBER) and path and disk.view.is_file(path):
            self.shell.findings.doubt(tr("It changes how the shell behaves."))
        else:
            self.writes.append((path, operator.endswith(">>"), descriptor))
            self.may_fail |= path is None or not disk.is_device(path)
            self.stdin = OPAQUE if descriptor == "0" else self.stdin

    def _input(self, descriptor: str, content: PipeData) -> None:
        if descriptor == "0":
            self.stdin = content
        # /dev/stdout reopens whatever its descriptor holds, even a file that was opened for reading.
        elif not "3" <= descriptor <= "9" or len(descriptor) > 1:
            self.shell.findings.doubt(tr("Where it writes cannot be told."))

    def finish(self, output: PipeData) -> PipeData:
        """Makes the writes, and gives what is left on standard output."""
        for index, (path, append, descriptor) in enumerate(self.writes):
            last = descriptor == "1" and all(later[2] != "1" for later in self.writes[index + 1 :])
            self.shell.disk.redirect(path, output if last else OPAQUE, append)
        if self.output:
            return SILENT if self.output == _NULL and not self.has_errors else OPAQUE
        return PipeData(output.guess, certain=False) if self.has_errors or self.may_fail else output


def around(
    shell: BuiltinHost,
    redirects: list[Redirect],
    scope: Scope,
    stdin: PipeData,
    act: Callable[[PipeData], ExitScopes],
    shows: bool = True,
) -> ExitScopes:
    """Follows `act`, which is given its standard input, with these redirections in force.

    `shows` is whether it may pass on what it reads.
    """
    if not redirects:
        return act(stdin)
    streams, findings, part = _Streams(shell, scope, stdin, shows), shell.findings, shell.findings.part
    with shell.disk.at_once():
        for redirect in redirects:
            streams.add(redirect)
        whole, findings.part, before = findings.part, part, scope.copy()
        outcome = act(streams.stdin)
        findings.part = whole
        output = streams.finish(outcome.output)
    return ExitScopes(outcome.succeeded, either(outcome.failed, before) if streams.may_fail else outcome.failed, output)
