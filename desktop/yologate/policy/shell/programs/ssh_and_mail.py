"""Programs that log in to, copy to or send mail through other computers."""

import re

from yologate.policy.shell.external_effects import host_of, named_hosts, reach_out
from yologate.policy.shell.partial_text import known
from yologate.policy.shell.program_call import ProgramCall
from yologate.protocol.effects import ANY_HOST
from yologate.text.translation import tr

_REMOTE = re.compile(r"[^/:]{2,}:")
_PLAIN_SSH = re.compile(r"ssh( -[pi] ?[\w~./-]+)*")
_SSH_SETTING = re.compile(
    r"(StrictHostKeyChecking|BatchMode|ConnectTimeout|Port|User|LogLevel|ServerAlive\w+)[= ][\w-]+"
)


def _with_port(call: ProgramCall, address: str, options: str) -> str:
    host, port = host_of(address), call.options.last(options)
    return f"{host}:{port}" if port.isdigit() and host != ANY_HOST and ":" not in host else host


def _identities(call: ProgramCall) -> str:
    if not all(map(_SSH_SETTING.fullmatch, call.options.all("-o"))):
        call.findings.doubt(tr("What {option} would make it do is not known.", option="-o"))
    return " ".join(str(path) for name in call.options.all("-i") if (path := call.path(name)))


def login(call: ProgramCall) -> None:
    address, *command = call.operands or [""]
    piped = call.stdin.guess()
    text = " ".join(command) + (f"\n{piped}" if known(piped) and piped else "")
    hosts = [_with_port(call, address, "-p" if call.program == "ssh" else "-P")]
    reach_out(call, "publish", hosts, address, text=text, credentials=_identities(call))


def connect(call: ProgramCall) -> None:
    """`nc HOST PORT` and its like."""
    if call.options.has("-l -z") or not call.operands:
        call.doubt()
        return
    host = host_of(":".join(call.operands[:2]))
    reach_out(call, "publish", [host], host, text=call.stdin.guess())


def transfer(call: ProgramCall) -> None:
    """scp and rsync, either way or within this computer."""
    *sources, destination = call.operands or [""]
    is_rsync = call.program == "rsync"
    if is_rsync and not all(map(_PLAIN_SSH.fullmatch, call.options.all("-e --rsh"))):
        call.findings.doubt(tr("What {option} would make it do is not known.", option="-e"))
    identities, port = "" if is_rsync else _identities(call), "--port" if is_rsync else "-P"
    is_dry_run = is_rsync and call.options.has("-n --dry-run")
    for source in sources:
        if _REMOTE.match(source):
            reason = tr("It fetches over a connection that Yologate cannot read, with your SSH keys.")
            reach_out(call, "fetch", [_with_port(call, source, port)], reason=reason, credentials=identities)
        elif not call.options.has("--exclude"):
            call.disk.read_tree(call.path(source), follow=not is_rsync)
        else:
            call.read(source)
    if _REMOTE.match(destination):
        hosts, text = [_with_port(call, destination, port)], "\n".join(sources)
        reach_out(call, "fetch" if is_dry_run else "publish", hosts, destination, text=text, credentials=identities)
    elif not is_dry_run:
        path = call.path(destination)
        if path and call.disk.check_place(path, call.disk.view.is_folder(path)) and any(map(_REMOTE.match, sources)):
            call.disk.routine(tr("It saves what it fetches."), unpredicted=True)
        elif path is None or call.disk.is_judged(path) or call.disk.is_temporary(path):
            call.findings.doubt(tr("Which files it copies or moves cannot be told."))
    else:
        call.doubt()


def mail(call: ProgramCall) -> None:
    options = call.options
    text = options.last(call.rule.text_from) or call.stdin.guess()
    headed = re.findall(r"(?im)^(?:to|cc|bcc):[ \t]*(.+)", text.partition("\n\n")[0]) if options.has("-t") else []
    recipients = [*call.operands, *headed, *(name for name in options.all("-c -b -t --to --cc --bcc") if name)]
    subject = options.last("-s --subject")
    fields = [("Subject", subject)] if subject else []
    fields += [("Attachment", name) for name in options.all(call.rule.reads)]
    servers = [_with_port(call, host, "--port") for host in named_hosts(call)]
    hosts = [] if call.rule.uncontained else servers or [ANY_HOST]
    reach_out(call, "message", hosts, ", ".join(recipients), text=text, fields=tuple(fields))
