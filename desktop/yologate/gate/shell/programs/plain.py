"""Programs that their rule describes in full, and reads whose output is worth knowing."""

import posixpath
import re

from yologate.gate.shell import patterns
from yologate.gate.shell.call import Call
from yologate.gate.shell.outside import named_hosts, reach_out
from yologate.gate.shell.scripts import note_scripts
from yologate.gate.shell.values import NUMBER, OPAQUE, UNKNOWN, Stream, known, numeric
from yologate.host.language import tr
from yologate.protocol.effects import Effect


def by_rule(call: Call) -> None:
    rule = call.rule
    if rule.does in ("read", "run"):
        use_operands(call)
        if rule.does == "run":
            call.disk.check_place(call.scope.folder, folder=True)
            call.disk.routine(call.reason, unpredicted=True)
    elif rule.does == "build" or rule.does == "unknown":
        run_code(call)
    elif rule.does == "tamper":
        call.findings.add(Effect("tamper", call.findings.part, call.reason))
    else:
        call.disk.notice(call.scope.folder, call.operands)
        text = "\n".join(call.options.all(rule.text_from))
        reach_out(call, rule.does, named_hosts(call) or rule.hosts.split(), text=text)
        call.findings.builds |= bool(rule.runs)


def run_code(call: Call) -> None:
    """A build tool, or another program that runs what the project or its arguments say."""
    rule = call.rule
    reason = call.reason
    if rule.uncontained:
        reason += " " + tr("It cannot work inside Yologate's walls, so the whole command runs without them.")
    call.findings.doubt(reason, rule.uncontained)
    call.findings.builds |= rule.does == "build"
    call.disk.notice(call.scope.folder, call.arguments)
    folder = call.within(call.options.last("-C --directory --prefix --cwd --dir", ".")).folder if rule.runs else None
    names = rule.runs.split() + call.options.all("-f --file --makefile")
    note_scripts(call.disk, folder or call.scope.folder, names, call.arguments)


def use_operands(call: Call) -> list[Stream]:
    rule, operands = call.rule, file_operands(call)
    if rule.operands == "names":
        call.disk.mention(call.scope.folder, operands)
    elif rule.operands == "files" and (rule.recursive == "always" or call.options.has(rule.recursive)):
        for name in operands:
            call.disk.read_tree(call.path(name), follow=True)
    elif rule.operands == "files":
        return [call.read(name) for name in operands]
    return []


def file_operands(call: Call) -> list[str]:
    return call.operands[0 if call.options.has(call.rule.skip_unless) else call.rule.skip :]


def search(call: Call) -> None:
    options = call.options
    names = [name for name in options.all("--include -g --glob") if not name.startswith("!")]
    exact = all(patterns.translatable(name) and not re.search("[{/]", name) for name in names)
    only = names if exact and not options.has("--exclude --iglob -t --type") else []
    is_grep = call.rule.recursive != "always"
    silent = options.has("-l -c -q --files --count --files-with-matches --files-without-match --quiet")
    hidden = is_grep or bool(names) or options.has("-u --hidden -. --unrestricted --iglob -t --type")

    def looks_at(name: str) -> bool:
        shown = not silent and (hidden or not name.startswith("."))
        return shown and (not only or any(patterns.matches(name, pattern) for pattern in only))

    operands = file_operands(call)
    if is_grep and not options.has(call.rule.recursive):
        for name in operands:
            call.read(name)
        operands = []
    elif not operands:
        operands = ["."]
    for name in operands:
        follows = options.has("-R --dereference-recursive" if is_grep else "-L --follow")
        call.disk.read_tree(call.path(name), follows, looks_at)
    if options.has("-o --only-matching") or (not is_grep and options.has("-r --replace")):
        call.disk.recode()


def cat(call: Call) -> Stream:
    contents = use_operands(call) or [call.stdin]
    return OPAQUE if call.options.given else Stream.joined(contents)


def count(call: Call) -> Stream:
    call.disk.mention(call.scope.folder, call.operands)
    return Stream.of(NUMBER + "\n") if len(call.options.given) == 1 and not call.operands else OPAQUE


def sort(call: Call) -> Stream:
    use_operands(call)
    if call.arguments:
        return OPAQUE

    def ordered() -> str:
        text = call.stdin.guess()
        return "".join(line + "\n" for line in sorted(text.split("\n")) if line) if known(text) else UNKNOWN

    return Stream(ordered, call.stdin.certain)


def compare(call: Call) -> None:
    """Given a folder, diff reads the files in it, with or without -r."""
    for name in call.operands:
        call.disk.read_tree(call.path(name), follow=True)


def filter_to_file(call: Call) -> None:
    """`uniq input output` and its like."""
    for name in call.operands[:1]:
        call.read(name)
    for name in call.operands[1:]:
        call.disk.write(call.path(name))


def name_part(call: Call) -> Stream:
    name, *rest = call.operands or [""]
    if call.options.given or len(rest) > (call.program == "basename") or not known("".join(call.operands)):
        return OPAQUE
    folder, base = posixpath.split(name.rstrip("/") or name)
    if call.program == "dirname":
        return Stream.of((folder or ".") + "\n")
    return Stream.of(((base.removesuffix(rest[0]) if rest else base) or base or name[:1]) + "\n")


def sequence(call: Call) -> Stream:
    if call.options.given or not call.operands or not all(map(numeric, call.operands)):
        return OPAQUE
    first, *rest = ["1", *call.operands][-max(len(call.operands), 2) :]
    if len(rest) == 1 and re.fullmatch(r"[1-9]?\d", first) and re.fullmatch(r"[1-9]?\d", rest[0]):
        return Stream.of("".join(f"{number}\n" for number in range(int(first), int(rest[0]) + 1)))
    return Stream.of(f"{NUMBER}\n{NUMBER}\n")


def date(call: Call) -> Stream:
    formats = [operand for operand in call.operands if operand.startswith("+")]
    if formats != call.operands:
        call.doubt(tr("It may set the clock."))
    if len(formats) != 1:
        return OPAQUE
    text = re.sub("%[YmdHMSsyNj]", NUMBER, formats[0][1:].replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S"))
    return OPAQUE if "%" in text else Stream.of(text + "\n")


def query(call: Call) -> None:
    """jq's language can load files by name."""
    programs = call.operands[:1]
    if call.options.has(call.rule.skip_unless) or any(
        re.search(rf"\b(import|include)\b|{UNKNOWN}", text) for text in programs
    ):
        call.doubt(tr("Its program may read other files."))
    # The second value of --arg passes for an operand, so any operand may be a file.
    for name in call.operands:
        if len(name) < 256:
            call.read(name)
