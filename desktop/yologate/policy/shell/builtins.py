"""Bash's built-in commands that change the shell itself, or whose output is worth knowing."""

import posixpath
import re
from collections.abc import Callable

from yologate.policy.shell.expansion import Expander
from yologate.policy.shell.host import BuiltinHost
from yologate.policy.shell.options import split_options
from yologate.policy.shell.parser import MAX_CHARACTERS
from yologate.policy.shell.partial_text import SILENT, UNKNOWN, PipeData, known
from yologate.policy.shell.scope import NO_CLOBBER, PUSHED, ExitScopes, Scope
from yologate.policy.shell.syntax import Block, For, Simple, Text, While, bare
from yologate.policy.shell.words import unescape
from yologate.text.translation import tr

Builtin = Callable[[BuiltinHost, list[str], Scope, PipeData], ExitScopes]

MAX_LINES = 200
DECLARATIONS = {"export", "local", "declare", "typeset", "readonly"}

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_DIRECTIVE = re.compile(r"(%[-+ #0-9.*]*(?:\([^)]{0,100}\))?.?)", re.DOTALL)
_READ_LINE = re.compile(r"(?:IFS= )?read (?:-r )?(\w+)")
_SAFE_OPTIONS = {"errexit", "nounset", "pipefail", "xtrace", "verbose", "errtrace", "noclobber"}


def _unsure(shell: BuiltinHost) -> None:
    shell.findings.doubt(tr("It changes how the shell behaves."))


def check_names(shell: BuiltinHost, names: list[str]) -> list[str]:
    """The plain names among these. Any other may have a subscript, which can run a command."""
    plain = [name for name in names if _NAME.fullmatch(name)]
    if plain != names:
        _unsure(shell)
    return plain


def _echo(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    arguments, letters = words[1:], ""
    while arguments and re.fullmatch("-[neE]+", arguments[0]):
        letters += arguments.pop(0)
    text: str | None = " ".join(arguments)
    if text and "\\" in text and "e" in letters:
        text = None if "E" in letters or re.search(r"\\\d", text) else unescape(text)
    printed = UNKNOWN if text is None else text + ("" if "n" in letters else "\n")
    # Another shell's echo reads backslashes and options differently.
    return ExitScopes(scope, scope, PipeData(lambda: printed, certain="\\" not in printed and letters in ("", "-n")))


def _formatted(template: str, values: list[str]) -> str:
    pieces, text, waiting = _DIRECTIVE.split(template), "", values[::-1]
    literals = [
        "\0".join(unescape(bit, "'\"") or (bit and UNKNOWN) for bit in re.split(r"(?<!\\)\\0(?!\d)", piece))
        for piece in pieces[::2]
    ]
    if not known(template) or len(pieces) * max(len(values), 1) > MAX_CHARACTERS:
        return UNKNOWN
    while len(text) <= MAX_CHARACTERS:
        left = len(waiting)
        for literal, directive in zip(literals, [*pieces[1::2], ""], strict=True):
            value = waiting.pop() if waiting and directive not in ("", "%%") else ""
            exact = directive in ("", "%s") or (directive == "%d" and re.fullmatch(r"0|[1-9]\d{0,9}", value))
            text += literal + ("%" if directive == "%%" else value if exact else UNKNOWN)
        if len(waiting) in (0, left):
            return UNKNOWN if "*" in "".join(pieces[1::2]) else text
    return UNKNOWN


def _printf(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    options = split_options(words[1:], (), ("-v",), stops=True)
    template, *values = options.operands or [""]
    # %n assigns to the variable that it is given.
    assigns = any(directive.endswith("n") for directive in _DIRECTIVE.findall(template))
    if options.unlisted or assigns or (values and UNKNOWN in template):
        _unsure(shell)
    for name in check_names(shell, options.all("-v")):
        shell.assign(scope, name, (_formatted(template, values),))
    return ExitScopes(scope, scope, SILENT if options.has("-v") else PipeData(lambda: _formatted(template, values)))


def _cd(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    options = split_options(words[1:], ("-P", "-L"), (), stops=True)
    name = next(iter(options.operands), scope.value("HOME"))
    announced = name == "-" or words[0] == "pushd"
    name = scope.value("OLDPWD") if name == "-" else name
    moved, here = scope.copy(), scope.value("PWD")
    if words[0] == "pushd":
        moved.variables[PUSHED] = (here, *scope.values(PUSHED))
    odd = options.given or len(options.operands) > 1 or name.startswith("+") or (words == ["pushd"])
    if odd or (scope.setting("CDPATH") and not name.startswith(("/", "."))):
        name = UNKNOWN
    # `..` undoes the last name that was typed, even that of a link.
    logical = posixpath.normpath(posixpath.join(here, name))
    folder = shell.disk.find(scope.folder, logical) if known(posixpath.join(here, name)) else None
    physical = shell.disk.find(scope.folder, name) if ".." in name else folder
    there = folder is not None and shell.disk.can_enter(folder)
    moved.enter(folder if there or physical == folder else None, logical)
    sure = there and physical is not None and shell.disk.can_enter(physical)
    return ExitScopes(moved, None if sure else scope, PipeData() if announced else SILENT)


def _popd(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    top, *rest = scope.values(PUSHED) or (UNKNOWN,)
    scope.variables[PUSHED] = tuple(rest) if len(words) == 1 else (UNKNOWN,)
    outcome = _cd(shell, ["cd", top if len(words) == 1 else UNKNOWN], scope, stdin)
    return ExitScopes(outcome.succeeded, outcome.failed)


def _pwd(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    physical = scope.folder.as_posix() if scope.folder else UNKNOWN
    folder = physical if words[1:] == ["-P"] else UNKNOWN if words[1:] else scope.value("PWD")
    return ExitScopes(scope, scope, PipeData.of(folder + "\n"))


def _declare(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    options = split_options(words[1:], ("-x", "-p", "-f", "-F"), (), stops=True)
    fails_later = words[0] == "readonly" or (words[0] == "local" and shell.locals is None)
    if options.unlisted or (options.has("-f") and options.operands) or fails_later:
        _unsure(shell)
    for operand in () if options.has("-p -F") else options.operands:
        name, equals, value = operand.partition("=")
        # Given an array's name, declare expands a value in parentheses once more.
        expanded = name in scope.variables and value.startswith(("(", UNKNOWN))
        if check_names(shell, [name]) and len(scope.values(name)) < 2 and not expanded:
            exports = words[0] == "export" or options.has("-x")
            values = (value,) if equals else scope.values(name) if words[0] == "export" else (UNKNOWN,)
            shell.assign(scope, name, values, exports)
            if shell.locals is not None and words[0] != "export":
                shell.locals.append(name)
        else:
            _unsure(shell)
    return ExitScopes(scope, scope)


def _unset(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    for name in check_names(shell, [word for word in words[1:] if word != "-v"]):
        # It may uncover a variable that a local one hid.
        shell.assign(scope, name, (UNKNOWN,))
        if name in scope.functions:
            scope.functions = {**scope.functions, name: None}
    return ExitScopes(scope, scope, SILENT)


def _read(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    options = split_options(words[1:], ("-r", "-s"), ("-d", "-n", "-N", "-p", "-t", "-a", "-u"), stops=True)
    shell.disk.recode()
    if options.unlisted:
        _unsure(shell)
    for name in check_names(shell, options.operands or ["REPLY"]):
        shell.assign(scope, name, (UNKNOWN,))
    for name in check_names(shell, options.all("-a")):
        shell.assign(scope, name, (UNKNOWN, UNKNOWN))
    return ExitScopes(scope, scope, SILENT)


def _read_lines(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    shell.disk.recode()
    for name in check_names(shell, [word for word in words[1:] if word != "-t"] or ["MAPFILE"]):
        shell.assign(scope, name, (UNKNOWN, UNKNOWN))
    return ExitScopes(scope, scope, SILENT)


def as_for_loop(loop: While, stdin: PipeData) -> For | None:
    """`while read name`, if its lines are known."""
    steps = loop.condition.steps if isinstance(loop.condition, Block) and not loop.until else []
    if len(steps) != 1 or not isinstance(steps[0], Simple) or steps[0].redirects:
        return None
    found = _READ_LINE.fullmatch(" ".join(bare(word) or "?" for word in steps[0].words))
    text = stdin.text() if found else UNKNOWN
    if not found or not known(text) or re.search(r"[\\\0]|(?m:^[ \t]|[ \t]$)", text) or text.count("\n") > MAX_LINES:
        return None
    return For(found[1], [[Text(line, True)] for line in text.split("\n")[:-1]], loop.body)


def takes_bytes(words: list[str]) -> bool:
    program = words[0].rpartition("/")[2]
    counted = any(re.match(r"-\w*[cN]|--(bytes|read|skip)", word) for word in words[1:])
    return program in ("read", "dd", "xxd", "hexdump", "cmp", "od") or (program == "head" and counted)


def _set(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    arguments = words[1:]
    if re.search(r" -\w*C| noclobber", " ".join(words)):
        scope.variables[NO_CLOBBER] = ("1",)
    while arguments and re.fullmatch(r"[-+][euxvEC]*o?", arguments[0]) and len(arguments[0]) > 1:
        if arguments.pop(0).endswith("o") and arguments and arguments.pop(0) not in _SAFE_OPTIONS:
            _unsure(shell)
    if arguments[:1] == ["--"]:
        scope.variables["@"] = tuple(arguments[1:])
    elif arguments:
        _unsure(shell)
    return ExitScopes(scope, scope)


def _shift(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    given = scope.values("@")
    scope.variables["@"] = given[1:] if len(words) == 1 and UNKNOWN not in "".join(given) else (UNKNOWN, UNKNOWN)
    return ExitScopes(scope, scope, SILENT)


def _let(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    for expression in words[1:]:
        Expander(shell, scope).arithmetic(expression)
    return ExitScopes(scope, scope, SILENT)


def _jump(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    """Any but `exit` does nothing where it is out of place."""
    shell.frame.jumps.append(scope.copy())
    after = None if words[0] == "exit" and len(words) <= 2 else scope
    return ExitScopes(after, after)


def _eval(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    if not known("".join(words)):
        scope.forget()
    with shell.deeper():
        return shell.run(shell.script(" ".join(words[2:] if words[1:2] == ["--"] else words[1:])), scope, stdin)


def _trap(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    text, *signals = words[2:] if words[1:2] == ["--"] and words[2:] else words[1:] or [""]
    if text not in ("", "-", "-p", "-l"):
        shell.frame.traps.append((text, scope.copy()))
        # The others come back to the command, which they may have changed.
        if not set(signals) <= {"EXIT", "0", "INT", "TERM", "HUP", "SIGINT", "SIGTERM", "SIGHUP"}:
            _unsure(shell)
    return ExitScopes(scope, scope)


def _command(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    options = split_options(words[1:], ("-v", "-V", "-p"), (), stops=True)
    if options.unlisted or (words[0] == "builtin" and not BUILTINS.keys() & set(words[1:2])):
        _unsure(shell)
    if options.has("-v -V") or not options.operands:
        return ExitScopes(scope, scope)
    with shell.deeper():
        return shell.command(options.operands, scope, stdin)


def _exec(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    return ExitScopes(scope, scope, shell.run_program(words[1:], scope, stdin) if words[1:] else PipeData())


def _wait(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    if split_options(words[1:], ("-n", "-f"), (), stops=True).unlisted:
        _unsure(shell)
    return ExitScopes(scope, scope, SILENT)


BUILTINS: dict[str, Builtin] = {
    **dict.fromkeys(("cd", "pushd"), _cd),
    **dict.fromkeys(DECLARATIONS, _declare),
    **dict.fromkeys(("exit", "return", "break", "continue"), _jump),
    **dict.fromkeys(("command", "builtin"), _command),
    **dict.fromkeys(("mapfile", "readarray"), _read_lines),
    "echo": _echo,
    "printf": _printf,
    "popd": _popd,
    "pwd": _pwd,
    "unset": _unset,
    "read": _read,
    "set": _set,
    "shift": _shift,
    "let": _let,
    "eval": _eval,
    "trap": _trap,
    "exec": _exec,
    "wait": _wait,
}
