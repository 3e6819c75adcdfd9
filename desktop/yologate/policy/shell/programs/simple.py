"""Programs that their rule describes in full, and reads whose output is worth knowing."""

import posixpath
import re

from yologate.policy.shell import globs
from yologate.policy.shell.external_effects import named_hosts, reach_out, with_warning
from yologate.policy.shell.partial_text import NUMBER, OPAQUE, UNKNOWN, PipeData, known, numeric
from yologate.policy.shell.program_call import ProgramCall
from yologate.policy.shell.script_files import note_scripts
from yologate.protocol.effects import Effect
from yologate.text.translation import tr


def by_rule(call: ProgramCall) -> None:
    rule = call.rule
    if rule.does == "read":
        use_operands(call)
    elif rule.does in ("build", "unknown", "run"):
        run_code(call)
    elif rule.does == "tamper":
        call.findings.add(Effect("tamper", call.findings.part, call.reason))
    else:
        call.disk.notice(call.scope.folder, call.operands)
        text = "\n".join(call.options.all(rule.text_from))
        reach_out(call, rule.does, named_hosts(call) or rule.hosts.split(), text=text)
        call.findings.builds |= bool(rule.runs)


def run_code(call: ProgramCall) -> None:
    """A build tool, or another program that runs what the project or its arguments say."""
    rule = call.rule
    call.findings.doubt(with_warning(call, call.reason), rule.uncontained)
    call.findings.builds |= rule.does == "build"
    call.disk.notice(call.scope.folder, call.arguments)
    folder = call.within(call.options.last("-C --directory --prefix --cwd --dir", ".")).folder if rule.runs else None
    names = rule.runs.split() + call.options.all("-f --file --makefile")
    note_scripts(call.disk, folder or call.scope.folder, names, call.arguments)


def use_operands(call: ProgramCall) -> list[PipeData]:
    rule, operands = call.rule, file_operands(call)
    if rule.operands == "names":
        call.disk.mention(call.scope.folder, operands)
    elif rule.operands == "files":
        # Some programs take further arguments from a file named after an @.
        if any(name.startswith("@") for name in operands):
            call.doubt()
        return [call.read(name) for name in operands]
    return []


def file_operands(call: ProgramCall) -> list[str]:
    return call.operands[0 if call.options.has(call.rule.skip_unless) else call.rule.skip :]


def search(call: ProgramCall) -> PipeData:
    options = call.options
    names = [name for name in options.all("--include -g --glob") if not name.startswith("!")]
    exact = all(globs.translatable(name) and not re.search("[{/]", name) for name in names)
    only = names if exact and not options.has("--exclude --iglob -t --type") else []
    is_grep = call.rule.recursive != "always"
    silent = options.has("-l -c -q --files --count --files-with-matches --files-without-match --quiet")
    hidden = is_grep or bool(names) or options.has("-u --hidden -. --unrestricted --iglob -t --type")

    def looks_at(name: str) -> bool:
        shown = not silent and (hidden or not name.startswith("."))
        return shown and (not only or any(globs.matches(name, pattern) for pattern in only))

    operands = file_operands(call)
    if is_grep and not options.has(call.rule.recursive):
        for name in operands:
            (call.disk.consult if silent else call.disk.read)(call.path(name))
    else:
        follows = options.has("-R --dereference-recursive" if is_grep else "-L --follow")
        for name in operands or ["."]:
            call.disk.read_tree(call.path(name), follows, looks_at)
    coloured = "always" in options.all("--color --colour") or options.has("-p")
    if coloured or options.has("-o --only-matching") or (not is_grep and options.has("-r --replace")):
        call.disk.recode()
    return PipeData.of(NUMBER + "\n") if is_grep and _counts_one_file(call) else OPAQUE


def _counts_one_file(call: ProgramCall) -> bool:
    paths = [call.path(name) for name in file_operands(call)]
    plain = {name for name, _ in call.options.given} <= {"-c", "-i", "-v", "-w", "-F"} and call.options.has("-c")
    return plain and len(paths) <= 1 and all(path and call.disk.can_read(path) for path in paths)


def cat(call: ProgramCall) -> PipeData:
    contents = use_operands(call) or [call.stdin]
    return OPAQUE if call.options.given or call.operands.count("-") > 1 else PipeData.joined(contents)


def listing(call: ProgramCall) -> PipeData:
    call.disk.mention(call.scope.folder, call.operands)
    folder, view = call.scope.folder, call.disk.view

    def names() -> str:
        paths = [view.resolve(folder / name) for name in call.operands or ["."] if folder and name and known(name)]
        if len(paths) != len(call.operands or ".") or not all(map(view.exists, paths)):
            return UNKNOWN
        if any(map(view.is_folder, paths)):
            listed = [name for name in view.names(paths[0]) if name[0] != "."] if len(paths) == 1 else [UNKNOWN]
        else:
            listed = call.operands
        return "".join(name + "\n" for name in sorted(listed))

    return PipeData(names) if {name for name, _ in call.options.given} <= {"-1"} else OPAQUE


def count(call: ProgramCall) -> PipeData:
    call.disk.mention(call.scope.folder, call.operands)
    return PipeData.of(NUMBER + "\n") if call.arguments in (["-l"], ["-c"], ["-w"], ["-m"]) else OPAQUE


def sort(call: ProgramCall) -> PipeData:
    use_operands(call)
    if call.arguments:
        return OPAQUE

    def ordered() -> str:
        text = call.stdin.guess()
        return "".join(line + "\n" for line in sorted(text.split("\n")) if line) if known(text) else UNKNOWN

    return PipeData(ordered, call.stdin.certain)


def compare(call: ProgramCall) -> None:
    """Given a folder, diff reads the files in it, with or without -r."""
    for name in call.operands:
        call.disk.read_tree(call.path(name), follow=True)


def filter_to_file(call: ProgramCall) -> None:
    """`uniq input output` and its like."""
    for name in call.operands[:1]:
        call.read(name)
    for name in call.operands[1:]:
        call.disk.write(call.path(name))


def name_part(call: ProgramCall) -> PipeData:
    name, *rest = call.operands or [""]
    if call.options.given or len(rest) > (call.program == "basename") or not known("".join(call.operands)):
        return OPAQUE
    folder, base = posixpath.split(name.rstrip("/") or name)
    if call.program == "dirname":
        return PipeData.of((folder or ".") + "\n")
    return PipeData.of(((base.removesuffix(rest[0]) if rest else base) or base or name[:1]) + "\n")


def sequence(call: ProgramCall) -> PipeData:
    if call.options.given or not call.operands or not all(map(numeric, call.operands)):
        return OPAQUE
    first, *rest = ["1", *call.operands][-max(len(call.operands), 2) :]
    if len(rest) == 1 and re.fullmatch(r"[1-9]?\d", first) and re.fullmatch(r"[1-9]?\d", rest[0]):
        return PipeData.of("".join(f"{number}\n" for number in range(int(first), int(rest[0]) + 1)))
    return PipeData.of(f"{NUMBER}\n{NUMBER}\n")


def date(call: ProgramCall) -> PipeData:
    formats = [operand for operand in call.operands if operand.startswith("+")]
    if formats != call.operands:
        call.doubt(tr("It may set the clock."))
    if len(formats) != 1 or call.options.has("-d -r -R -I --date --reference --iso-8601 --rfc-3339 --rfc-email"):
        return OPAQUE
    text = re.sub("%[YmdHMSsyNj]", NUMBER, formats[0][1:].replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S"))
    return OPAQUE if "%" in text else PipeData.of(text + "\n")


def query(call: ProgramCall) -> None:
    """jq, some of whose options take two values, and whose language can load files by name."""
    rest, waiting = [], call.arguments[::-1]
    while waiting:
        word = waiting.pop()
        if word in ("--arg", "--argjson", "--slurpfile", "--rawfile") and len(waiting) > 1:
            _, value = waiting.pop(), waiting.pop()
            if word.endswith("file"):
                call.read(value)
        else:
            rest.append(word)
    options = call.rule.split(rest)
    program, *names = options.operands or ["."]
    if options.unlisted or re.search(rf"\b(import|include|modulemeta)\b|{UNKNOWN}", program):
        call.doubt(tr("Its program may read other files."))
    for name in names:
        call.read(name)
