"""sed and awk, whose programs can write files and run commands."""

import re

from yologate.policy.shell.partial_text import NUMBER, UNKNOWN
from yologate.policy.shell.program_call import ProgramCall
from yologate.policy.shell.programs.simple import file_operands
from yologate.policy.shell.script_files import note_scripts
from yologate.text.translation import tr

# Atomic groups stand in for `(...)*+`, which Python before 3.11.5 matches wrongly.
_BRACKETS = r"\[(?>\^?\]?(?:\[:\w+:\]|[^\]\[\n]|\[(?![:.=]))*)\]"


def _regex(delimiter: str) -> str:
    return rf"(?>(?:(?!{delimiter})(?:\\.|{_BRACKETS}|[^\\\[\n]))*){delimiter}"


def _address(name: str) -> str:
    return rf"(?:[+~]?\d+(?:~\d+)?|\$|(?:/{_regex('/')}|\\(?P<{name}>[|#%,@:]){_regex(f'(?P={name})')})[IM]*)"


_SED_COMMAND = re.compile(
    rf"[\s;]*+(?P<address>{_address('one')}(?:[ \t]*,[ \t]*{_address('two')})?)?[ \t]*(?P<negated>![ \t]*)?"
    rf"(?:s(?P<d>[^\w\s\\\[])(?P<pattern>{_regex('(?P=d)')})(?P<new>(?:(?!(?P=d))(?:\\.|[^\\\n]))*)(?P=d)[gpiImM\d]*"
    r"(?=[ \t]*(?:[;}\n]|$))"
    r"|y/(?:\\.|[^/\\\n\[])*/(?:\\.|[^/\\\n\[])*/"
    r"|(?P<text>[aic])(?:\\.|[^\\\n])*"
    r"|[:btT][ \t]*\w*(?=[ \t]*(?:[;}\n]|$))|[qQl][ \t]*\d*|(?P<plain>[pdnNPDgGhHxzF={}])|#[^\n]*|$)",
    re.DOTALL | re.ASCII,
)
_AWK_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|#[^\n]*|[\w.]+|\|\||\+\+|--|\S|\n', re.DOTALL)
_AWK_REGEX = re.compile(r"(?>(?:\\.|\[(?>\^?\]?(?:\[:\w+:\]|\\[^\]/]|[^\]/\\\n])*)\]|[^/\\\[\n])*)/")
_AWK_REACHES_OUT = re.compile(r"system|getline|ARG[VC]|SYMTAB|extension|@\s*[A-Za-z_]\w*\s*[(\"]|\\\n|" + UNKNOWN)


def _sed_commands(script: str) -> list[re.Match[str]] | None:
    """None if it may read or write another file, or run a command."""
    commands, at = [], 0
    while at < len(script):
        found = _SED_COMMAND.match(script, at)
        if not found or found.end() == at:
            return None
        commands.append(found)
        at = found.end()
    return commands


def _is_mild(command: re.Match[str]) -> bool:
    """Whether it adds text, or changes text that it spells out for about as much."""
    if command["pattern"] is None:
        return command["text"] in ("a", "i") or not command[0].strip("; \n")
    spelt = re.sub(r"\\[.*+?/\[\]$^r]|(?:\\s| |\[ \\t\]|\[\[:space:\]\])(?:[*+]|\\\+)", "", command["pattern"][:-1])
    literal = not re.search(r"[*+{\[|]|\\[wWSD]", spelt) and bool(re.search(r"\w", spelt) or len(spelt) < 3)
    return literal and spelt not in (".", "..") and len(spelt) <= 2 * len(command["new"]) + 2


def sed(call: ProgramCall) -> None:
    options = call.options
    # On macOS, -i takes its suffix as a separate argument.
    if options.has("-i") and call.operands[:1] == [""]:
        del call.operands[0]
    script = "\n".join(options.all("-e --expression") or call.operands[:1]).replace(NUMBER, "1")
    commands = None if UNKNOWN in script or options.has("-f --file") else _sed_commands(script)
    if commands is None:
        call.findings.doubt(tr("Its program may write files or run commands."))
        note_scripts(call.disk, call.scope.folder, options.all("-f --file"), [])
    edits = options.has("-i --in-place")
    # A search with sed shows whole lines, as grep does.
    if not edits and any(command["plain"] not in ("p", "d") and command[0].strip() for command in commands or ()):
        call.disk.recode()
    for name in file_operands(call):
        if not edits:
            call.read(name)
            continue
        path = call.path(name, follow=options.has("--follow-symlinks"))
        call.disk.consult(call.path(name))
        if suffix := options.last("-i --in-place"):
            call.disk.transfer(path, None if re.search("[*/]", suffix) else call.path(name + suffix, False), move=False)
        call.disk.edit(path, tr("Text in it is replaced or added to."))
        if options.has("-n --quiet --silent") or not all(map(_is_mild, commands or ())):
            call.findings.doubt(tr("How much of {path} it keeps cannot be told.", path=name))


def _awk_redirects(program: str) -> bool:
    """Whether `>` or `|` may follow a print."""
    at, printing, depth, previous = 0, False, 0, "{"
    while found := _AWK_TOKEN.search(program, at):
        token, at = found[0], found.end()
        if token == "/":
            if previous in "{}(,;~!&||=\n" and (regex := _AWK_REGEX.match(program, at)):
                token, at = '""', regex.end()
            elif not re.fullmatch(r'\d[\d.]*|NR|NF|[a-z]|sum|total|count|\]|".*"', previous) and "/" in program[at:]:
                # It may start a pattern or divide, so quotes cannot be paired from here on.
                return bool(re.search(r"[>|]", program[at:])) and "print" in program
        if token == '"' or token == "|" or (token == ">" and printing and depth <= 0):
            return True
        if token.endswith(("print", "printf")):
            printing, depth = True, 0
        printing &= token not in (";", "}")
        depth += (token == "(") - (token == ")")
        previous = token
    return False


def awk(call: ProgramCall) -> None:
    scripts = call.options.all("-f --file")
    program = "" if scripts else "".join(call.operands[:1])
    if scripts or _AWK_REACHES_OUT.search(program) or _awk_redirects(program):
        call.findings.doubt(tr("Its program may write files or run commands."))
        note_scripts(call.disk, call.scope.folder, scripts, [])
    for name in file_operands(call):
        if name.startswith(("/inet", "-")) and name != "-":
            call.doubt()
        elif not re.match(r"[A-Za-z_]\w*=", name, re.ASCII):
            call.read(name)
