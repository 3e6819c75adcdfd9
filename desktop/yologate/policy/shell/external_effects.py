"""Effects beyond this computer's files, and the access that a yes to one grants."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from yologate.config.credential_variables import STAND_IN
from yologate.policy.shell.partial_text import known
from yologate.policy.shell.program_call import ProgramCall
from yologate.protocol.effects import ANY_HOST, Access, Effect, Kind, Permission
from yologate.text.translation import tr

SSH_CREDENTIALS = "~/.ssh $SSH_AUTH_SOCK"

_AUTHORITY = re.compile(
    r"(?:[\w+.-]+://)?(?:[^/@]*@)?(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d+(?=[/?#]|$))?(?:[:/?#]|$)", re.ASCII
)


def host_of(address: str) -> str:
    """`host` or `host:port`, from a URL, `user@host:path` or the like."""
    found = _AUTHORITY.match(address)
    return (found[1] + (found[2] or "")).lower() if found else ANY_HOST


def rule_paths(call: ProgramCall, listed: str) -> tuple[str, ...]:
    """Those of a rule's `~/path` and `$VARIABLE` entries that are set, resolved."""
    paths = []
    for entry in listed.split():
        text = call.scope.setting(entry[1:]) if entry.startswith("$") else entry
        if text and known(text):
            path = call.disk.view.resolve(call.disk.home / text.removeprefix("~/"))
            paths += [] if call.disk.workspace.is_ours(path) else [path]
    return tuple(map(str, paths))


def named_hosts(call: ProgramCall) -> list[str]:
    """From the options and variables that the rule says name a host."""
    sources = call.rule.host_from
    given = call.options.all(sources) or [call.scope.setting(name[1:]) for name in sources.split() if name[0] == "$"]
    return [host_of(address) for address in given if address]


def with_warning(call: ProgramCall, reason: str) -> str:
    warning = tr("It cannot work inside Yologate's walls, so the whole command runs without them.")
    return f"{reason} {warning}" if call.rule.uncontained else reason


def _credential_variables(call: ProgramCall) -> list[str]:
    """Those that hold a stand-in, and are the rule's or named after the program."""
    patterns = [*call.rule.variables.split(), f"{call.program.upper()}_*"]
    withheld = (name for name, value in call.scope.environment.items() if value.startswith(STAND_IN))
    return [f"${name}" for name in sorted(withheld) if any(fnmatchcase(name, pattern) for pattern in patterns)]


def reach_out(
    call: ProgramCall,
    kind: Kind,
    hosts: list[str],
    target: str = "",
    *,
    reason: str = "",
    text: str = "",
    fields: tuple[tuple[str, str], ...] = (),
    credentials: str = "",
    sockets: Sequence[str] = (),
    permission: Permission | None = None,
) -> None:
    rule, reason = call.rule, with_warning(call, reason or call.reason)
    if kind == "fetch":
        target = re.sub(r":\d+$", "", hosts[0]) if hosts and hosts[0] != ANY_HOST else call.program
    opens = Access(
        hosts=tuple(hosts), read=tuple(sockets), write=rule_paths(call, rule.outside), uncontained=rule.uncontained
    )
    needed = rule_paths(call, f"{rule.credentials} {credentials}")
    present = tuple(path for path in needed if call.disk.view.exists(call.disk.home / path))
    effect = Effect(
        kind, target or call.findings.part, reason, text=text, fields=fields, opens=opens, permission=permission
    )
    call.findings.add(effect, (*present, *_credential_variables(call)) if hosts else present)
