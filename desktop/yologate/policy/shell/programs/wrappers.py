"""Programs that run another command."""

import re
import sys

from yologate.policy.shell.external_effects import reach_out
from yologate.policy.shell.partial_text import OPAQUE, UNKNOWN, PipeData, known
from yologate.policy.shell.program_call import ProgramCall
from yologate.policy.shell.programs.simple import run_code
from yologate.policy.shell.scope import Scope
from yologate.policy.shell.script_files import note_scripts
from yologate.text.translation import tr

MAX_RUNS = 100

# What bash reads one way and a plainer or fancier shell another.
_BASH_ONLY = re.compile(
    r"\$'|\[\[|(?<!\$)\(\(|&>|\{[^ {]*[,.]|\b(?:function|let|declare|typeset|pushd|popd|time)\b|=\("
)


def prefix(call: ProgramCall) -> PipeData:
    """`timeout 5 COMMAND` and its like."""
    words = call.operands[call.rule.skip :]
    if not known("".join(call.operands[: call.rule.skip])):
        call.doubt()
    return call.shell.run_program(words, call.scope, call.stdin) if words else OPAQUE


def locked(call: ProgramCall) -> PipeData:
    """flock."""
    call.findings.doubt(call.reason)
    return prefix(call)


def _with_variables(call: ProgramCall, scope: Scope) -> PipeData:
    words = list(call.operands)
    while words and "=" in words[0] and known(name := words[0].partition("=")[0]):
        call.shell.assign(scope, name, (words.pop(0).partition("=")[2],), export=True)
    return call.shell.run_program(words, scope, call.stdin) if words else OPAQUE


def env(call: ProgramCall) -> PipeData:
    folder = call.options.last("-C --chdir")
    return _with_variables(call, call.within(folder) if folder else call.scope.copy())


def elevated(call: ProgramCall) -> PipeData:
    reach_out(call, "system", [])
    if call.program == "su" or call.options.has("-s -i -e --shell --login --edit"):
        call.doubt()
    if script := call.options.last("-c --command"):
        return call.shell.isolated(call.shell.script(script), call.scope.child())
    return _with_variables(call, call.scope.copy()) if call.program != "su" else OPAQUE


def project_runner(call: ProgramCall) -> PipeData:
    """`uv run COMMAND` and its like, which may first install the project's own version of it."""
    call.findings.doubt(call.reason)
    call.findings.builds = True
    note_scripts(call.disk, call.scope.folder, call.rule.runs.split(), [])
    for name in call.options.all("--env-file"):
        call.read(name)
    rest = call.arguments[call.arguments.index(call.subcommand[-1]) + 1 :] if call.subcommand else call.arguments
    options = call.rule.split(rest)
    if not options.operands:
        return OPAQUE
    program, *arguments = options.operands
    return call.shell.run_program([re.sub(r"(?<=\w)@.*", "", program), *arguments], call.scope, call.stdin)


def shell(call: ProgramCall) -> PipeData:
    scope, operands = call.scope.child(), call.operands
    if call.options.has("-n") and not call.options.has("-c") and not any(word[:1] == "+" for word in operands):
        # A syntax error is shown with its line.
        for name in operands[:1]:
            call.read(name)
        return OPAQUE
    if not set(call.options.all("-o")) <= {"pipefail", "errexit", "nounset"}:
        call.doubt(tr("It changes how the shell behaves."))
    if call.options.has("-c") and operands:
        text, *given = operands
        scope.variables |= {"0": tuple(given[:1]) or (call.program,), "@": tuple(given[1:])}
        if call.program != "bash" and (call.program not in ("sh", "dash") or _BASH_ONLY.search(text)):
            call.findings.doubt(tr("{shell} may not read it as bash does.", shell=call.program))
        return call.shell.isolated(call.shell.script(text), scope, call.stdin)
    interpreter(call)
    if not operands and known(text := call.stdin.text()):
        call.shell.isolated(call.shell.script(text), scope)
    return OPAQUE


def interpreter(call: ProgramCall) -> None:
    call.doubt(tr("It runs a script, which could do anything."))
    note_scripts(call.disk, call.scope.folder, call.operands[:1], call.arguments)
    call.disk.notice_code(call.scope.folder, call.stdin.text())


def source(call: ProgramCall) -> None:
    interpreter(call)
    call.scope.forget()


def in_place(call: ProgramCall) -> None:
    """`perl -pi -e PROGRAM FILES`."""
    interpreter(call)
    for name in call.operands if call.options.has("-i") and call.options.has("-e -E") else ():
        call.disk.check_place(path := call.path(name))
        if path:
            call.disk.prediction.alter(path)


def python(call: ProgramCall) -> PipeData | None:
    arguments, folder = call.arguments, call.scope.folder
    start = next((index for index, word in enumerate(arguments) if word not in ("-u", "-B", "-q", "-O", "-s", "-E")), 0)
    if arguments[start : start + 1] != ["-m"] or len(arguments) < start + 2 or not known(arguments[start + 1]):
        interpreter(call)
        return None
    module, *rest = arguments[start + 1 :]
    name = module.replace(".", "/")
    note_scripts(call.disk, folder, [f"{name}.py", f"{name}/__main__.py"], [])
    # Python looks for every module in the working folder first.
    local = {entry.partition(".")[0].lower() for entry in call.disk.view.names(folder)} if folder else {"json"}
    if module != "json.tool" or not local.isdisjoint(sys.stdlib_module_names):
        call.findings.doubt(tr("It runs the Python module {module}, which could do anything.", module=module))
    if module in local and module not in ("build", "yologate"):
        call.doubt()
        return None
    call.findings.commands.append([module, *call.findings.commands[-1][start + 3 :]])
    return call.shell.apply_rule("yologate" if module.startswith("yologate.") else module, rest, call.scope, call.stdin)


def environment_maker(call: ProgramCall) -> None:
    """`python -m venv FOLDER` and its like."""
    run_code(call)
    for name in call.operands:
        call.disk.check_place(call.path(name), folder=True)


def run_each(call: ProgramCall, commands: list[list[str]], scope: Scope) -> PipeData:
    return PipeData.joined([call.shell.run_program(words, scope.copy(), OPAQUE) for words in commands])


def _items(call: ProgramCall, by_line: bool) -> list[str] | None:
    text = call.stdin.text()
    delimiter = "\0" if call.options.has("-0 --null") else call.options.last("-d --delimiter").replace("\\n", "\n")
    if not known(text) or len(delimiter) > 1 or call.options.has("-a --arg-file -L"):
        return None
    if delimiter:
        return text.removesuffix(delimiter).split(delimiter) if text else []
    if re.search(r"""['"\\\0]""", text):
        return None
    return [item.lstrip(" \t") for item in re.split("\n" if by_line else "[ \t\n]", text) if item.strip(" \t")]


def xargs(call: ProgramCall) -> PipeData:
    words, options = call.operands or ["echo"], call.options
    marker = options.last("-I") or (options.has("-i --replace") and (options.last("-i --replace") or "{}"))
    size = options.last("-n --max-args")
    items = _items(call, by_line=bool(marker))
    if (marker and (size or not known(marker))) or not re.fullmatch(r"([1-9]\d{0,5})?", size):
        call.doubt()
        items = None
    if marker:
        chosen = items if items and len(items) <= MAX_RUNS else [UNKNOWN]
        commands = [[words[0], *(word.replace(marker, item) for word in words[1:])] for item in chosen]
    elif items is None or (size and len(items) > int(size) * MAX_RUNS):
        commands = [[*words, UNKNOWN, UNKNOWN]]
    else:
        step = int(size or len(items) or 1)
        commands = [words + items[start : start + step] for start in range(0, len(items) or 1, step)]
    run_each(call, commands, call.scope)
    return OPAQUE
