"""Programs that signal other processes."""

import os
import re

from yologate.policy.shell.external_effects import reach_out
from yologate.policy.shell.partial_text import JOB, known, shown
from yologate.policy.shell.program_call import ProgramCall
from yologate.protocol.effects import Effect
from yologate.text.translation import tr


def _ends_us(call: ProgramCall) -> None:
    call.findings.add(Effect("tamper", call.findings.part, tr("It would end Yologate itself.")))


def _signals_another(call: ProgramCall) -> None:
    call.findings.signalling.add(shown(call.findings.part))
    reach_out(call, "system", [])


def by_number(call: ProgramCall) -> None:
    arguments = call.arguments
    signal = arguments[:2] if arguments[:1] in (["-s"], ["-n"]) else [word for word in arguments[:1] if word[:1] == "-"]
    targets = [word for word in arguments[len(signal) :] if word != "--"]
    looked_up = not known("".join(targets)) and re.search(
        r"(?i)(pgrep|pidof|grep)\b[^;|)]{0,200}yologate|\$\{?PPID", call.findings.command
    )
    if signal[-1:] in (["-0"], ["0"], ["-l"], ["-L"]):
        call.findings.doubt(tr("What it does with these arguments is not known."))
    elif all(target == JOB or target.startswith("%") for target in targets):
        call.disk.routine(tr("It signals a process that it started."))
    elif looked_up or {"-1", str(os.getpid()), f"-{os.getpid()}"} & set(targets):
        _ends_us(call)
    else:
        _signals_another(call)


def by_name(call: ProgramCall) -> None:
    import psutil

    process = psutil.Process()
    ours = f"yologate {process.name()} {' '.join(process.cmdline()) if call.options.has('-f --full') else ''}".lower()
    for choice in "|".join(call.operands).lower().split("|") if call.operands else ():
        fragment = re.sub(r"[\^$()\[\]]|\.[*+]?$|^\.[*+]", "", choice)
        whole = call.program != "pkill" or call.options.has("-x --exact") or len(fragment) < 4
        if not fragment or "yologate" in fragment or fragment in (ours.split() if whole else ours):
            _ends_us(call)
    _signals_another(call)
