"""From a program's name to the rule that judges it."""

import os
import re
from pathlib import Path

from yologate.platform.conventions import PROGRAM_SUFFIXES
from yologate.policy.shell import rules
from yologate.policy.shell.file_reads import real_folder
from yologate.policy.shell.findings import describe
from yologate.policy.shell.host import BuiltinHost, ProgramHost
from yologate.policy.shell.missing_programs import judge_by_words
from yologate.policy.shell.partial_text import OPAQUE, PipeData, known, shown
from yologate.policy.shell.program_call import ProgramCall
from yologate.policy.shell.programs.git import enter_repository
from yologate.policy.shell.programs.handlers import HANDLERS
from yologate.policy.shell.scope import Scope
from yologate.policy.shell.script_files import note_scripts
from yologate.text.translation import tr

_SYSTEM_FOLDERS = {"/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"}
_ALSO_BUILT_IN = {"echo", "printf", "test", "[", "true", "false", "pwd"}
_VERSIONED = re.compile(r"(python|pypy|pip|gcc|g\+\+|clang|clang\+\+|clang-format)-?[\d.]+")
_TOOL_FOLDER = re.compile(r"(^|/)(\.?bin|Scripts)/[^/]+$|/(gradlew|mvnw|configure)$")


def _local_program(shell: ProgramHost, word: str, scope: Scope) -> str:
    """The file that would run, if it is not the installed program of that name."""
    disk = shell.disk
    if "/" in word:
        return "" if word.rpartition("/")[0] in _SYSTEM_FOLDERS else word
    for entry in scope.environment.get("PATH", os.defpath).split(os.pathsep):
        # Only where the assistant can put a program.
        if os.path.isabs(entry) and not (
            disk.workspace.contains(real := real_folder(entry)) or disk.is_temporary(real)
        ):
            continue
        for name in (os.path.join(entry, word + suffix) for suffix in PROGRAM_SUFFIXES):
            if scope.folder is None or disk.view.exists(disk.view.resolve(scope.folder / name, follow=False)):
                return name
    return ""


def run_program(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> PipeData:
    """Follows a program, as opposed to a function or a built-in command."""
    findings, word = shell.findings, words[0]
    shell.spend(10)
    findings.part = describe(words)
    name = word.rpartition("/")[2].removesuffix(".exe")
    name = versioned[1] if (versioned := _VERSIONED.fullmatch(name)) else name
    local = _local_program(shell, word, scope) if known(word) else ""
    if name in _ALSO_BUILT_IN and known(word) and not local:
        return shell.command([name, *words[1:]], scope.copy(), stdin).output
    findings.commands.append([shown(word) for word in words])
    if not known(word):
        findings.doubt(tr("Which program it runs cannot be told."))
    elif local:
        findings.doubt(tr("It runs {path}, which could do anything.", path=local))
        shell.disk.mention(scope.folder, [local])
        note_scripts(shell.disk, scope.folder, [local], [])
    # After a step that is not understood, it may have been installed.
    elif name == word and not findings.doubted:
        judge_by_words(findings, name, words[1:], scope)
    # A project's own script is not the tool whose name it has.
    is_tool = known(name) and ("/" not in word or not local or _TOOL_FOLDER.search(word))
    if local and shell.disk.view.resolve((scope.folder or Path("/")) / local) in shell.disk.workspace.fixed:
        name, is_tool = "yologate", True
    with shell.deeper():
        return apply_rule(shell, name if is_tool else "", words[1:], scope, stdin)


def apply_rule(shell: ProgramHost, program: str, arguments: list[str], scope: Scope, stdin: PipeData) -> PipeData:
    if program == "git" and arguments[:1] != ["--version"]:
        arguments, scope = enter_repository(shell, arguments, scope)
    selected = rules.select(program, arguments)
    if selected is None or (selected[0].does not in ("read", "run", "build", "tamper") and "--help" in arguments[-1:]):
        shell.findings.doubt(tr("What this program would do is not known."))
        shell.disk.notice(scope.folder, arguments)
        note_scripts(shell.disk, scope.folder, [], arguments)
        return OPAQUE
    call = ProgramCall(shell, scope, program, arguments, stdin, *selected)
    if risk := call.rule.risk(arguments, call.options):
        shell.findings.doubt(tr("What {option} would make it do is not known.", option=risk))
        shell.disk.mention(scope.folder, call.operands)
    if call.rule.recodes:
        shell.disk.recode()
    for name in call.options.all(call.rule.reads):
        call.read(name)
    output = HANDLERS[call.rule.handler](call) or OPAQUE
    for name in call.options.all(call.rule.writes):
        if name != "-" and call.rule.does == "build":
            shell.disk.check_place(call.path(name))
        elif name != "-":
            shell.disk.write(call.path(name))
    return output
