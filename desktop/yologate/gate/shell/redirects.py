"""Redirections."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from yologate.gate.shell.expansion import Expander
from yologate.gate.shell.outside import host_of
from yologate.gate.shell.scope import Outcome, Scope
from yologate.gate.shell.syntax import Redirect
from yologate.gate.shell.values import OPAQUE, SILENT, UNKNOWN, Stream
from yologate.host.language import tr
from yologate.protocol.effects import Access, Effect

if TYPE_CHECKING:
    from yologate.gate.shell.interpreter import Interpreter

_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/(.+)")


def around(
    shell: "Interpreter", redirects: list[Redirect], scope: Scope, stdin: Stream, act: Callable[[Stream], Outcome]
) -> Outcome:
    """Follows `act`, which is given its standard input, with these redirections in force."""
    if not redirects:
        return act(stdin)
    expander, part = Expander(shell, scope), shell.findings.part
    # Each file written, whether it is added to, and the descriptor.
    writes: list[tuple[Path | None, bool, str]] = []
    diverted = False
    with shell.disk.at_once():
        for redirect in redirects:
            operator = redirect.operator
            descriptor = redirect.descriptor or ("0" if operator[0] == "<" else "1")
            if operator.startswith("<<"):
                text = expander.text(redirect.target) + ("\n" if operator == "<<<" else "")
                stdin = Stream.of(text) if descriptor == "0" else stdin
                continue
            fields = expander.fields([redirect.target])
            target = fields[0] if len(fields) == 1 else UNKNOWN
            shell.findings.part = f"{part} {redirect.descriptor}{operator} {target}".strip()
            diverted |= descriptor == "1"
            if operator in (">&", "<&") and re.fullmatch(r"\d+-?|-", target):
                stdin = OPAQUE if descriptor == "0" else stdin
                # /dev/stdout reopens whatever its descriptor holds, even a file that was opened for reading.
                if descriptor in ("1", "2") and target not in ("1", "2", "-"):
                    shell.findings.doubt(tr("Where it writes cannot be told."))
            elif socket := _SOCKET.fullmatch(target):
                host, reason = host_of(f"{socket[1]}:{socket[2]}"), tr("It sends data to another computer.")
                shell.findings.add(Effect("publish", host, reason, opens=Access(hosts=(host,))))
            elif operator[0] != "<":
                writes.append((shell.disk.find(scope.folder, target), operator.endswith(">>"), descriptor))
            else:
                content = shell.disk.read(shell.disk.find(scope.folder, target))
                stdin = content if descriptor == "0" else stdin
                if operator != "<" or descriptor in ("1", "2"):
                    shell.findings.doubt(tr("Where it writes cannot be told."))
        whole, shell.findings.part = shell.findings.part, part
        before = scope.copy()
        outcome = act(stdin)
        shell.findings.part = whole
        for index, (path, append, descriptor) in enumerate(writes):
            last = descriptor == "1" and all(later[2] != "1" for later in writes[index + 1 :])
            shell.disk.redirect(path, outcome.output if last else OPAQUE, append)
    # A redirection that fails keeps the command from running.
    certain = all(path and shell.disk.is_device(path) for path, _, _ in writes) and stdin.certain
    failed = outcome.failed if certain else Outcome(outcome.failed, before).after
    return Outcome(
        outcome.succeeded, failed, SILENT if diverted and certain else OPAQUE if diverted else outcome.output
    )
