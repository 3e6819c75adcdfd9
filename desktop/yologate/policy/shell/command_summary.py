"""Parses a command, and the scripts that it names, into the plain data that the sandbox needs."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, structs

from yologate.policy.shell import syntax
from yologate.policy.shell.file_reads import content
from yologate.policy.shell.parser import parse
from yologate.policy.shell.partial_text import known
from yologate.policy.shell.syntax import Part, Redirect, Simple, Text, UnreadableError, Word
from yologate.policy.shell.words import ASSIGNMENT
from yologate.sandbox.parsed_command import ParsedCommand
from yologate.workspace.changes import FileView
from yologate.workspace.sensitive_paths import is_secret

MAX_PATHS = 200

_SCRIPT_SUFFIXES = (".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".pl", ".rb", ".mk")
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|da)?sh\b")
# A word can be code in any language, so paths and names are also looked for inside one.
_PATH = re.compile(r"""[^\s"'`;|&<>()=,:\\]+""")
_NAME = re.compile(r"[\w.*?-]{1,255}")
_CODE = re.compile(r"[;&|<\n$`]")
_LOADING = re.compile(
    r"""(?:(?<![^\s;&|(])(?:source|\.)\s+|--env-file[\w-]*[= ]|\b(?:dotenvx?|env-cmd)(?: run)? -[ef] """
    r"""|\b(?:export|env) "?\$\((?:cat|grep -v \S+) )["']?([\w./~${}-]+)"""
)
_PRINTING = re.compile(
    r"\b(?:echo|printf)\b[^;&|\n]*\$\{?\w*(?:KEY|TOKEN|SECRET|PASS|PWD_|_PWD|PIN)[^;&|\n]*(?:$|[;&\n])"
)
_READS_NO_CONTENT = {"ls", "ls-files", "stat", "echo", "rm", "chmod"}
_SEARCHES = {"grep", "egrep", "fgrep", "rg"}
_SHOWS_NO_LINES = re.compile(r"-[a-zA-Z]*[cqlL][a-zA-Z]*|--count|--quiet|--files-with\S+")


def loaded_names(command: str) -> set[str]:
    """The names of the files that it loads as settings, and names in no other way."""
    names = {path.rpartition("/")[2] for path in _LOADING.findall(command)}
    return (
        names.difference(_NAME.findall(_LOADING.sub("", command))) if names and not _PRINTING.search(command) else set()
    )


def summarise(command: str, root: Path, view: FileView) -> ParsedCommand:
    parsed = ParsedCommand(loaded_names=loaded_names(command))
    parsed.programs = _add_shell_code(parsed, command)
    parsed.shown_names = parsed.read_names - parsed.loaded_names
    words = dict.fromkeys(word for text in parsed.texts for word in _PATH.findall(text))
    relative = (word for word in words if not word.startswith(("-", "/", "~", "$", "..")))
    parsed.relative_paths = [root / word for word in itertools.islice(relative, MAX_PATHS)]
    for path in parsed.relative_paths:
        with contextlib.suppress(ValueError):
            if is_secret(path) or not known(text := content(view, path)) or "\0" in text:
                continue
            if path.suffix == ".sh" or _SHELL_SCRIPT.match(text):
                _add_shell_code(parsed, text)
            elif path.suffix in _SCRIPT_SUFFIXES or text.startswith("#!"):
                _add_other_code(parsed, text)
            else:
                continue
            parsed.scripts.add(path)
    return parsed


def _add_other_code(parsed: ParsedCommand, code: str) -> None:
    parsed.texts.append(code)
    parsed.names += map(_names, code.splitlines())
    parsed.read_names |= _read_names(code)


def _add_shell_code(parsed: ParsedCommand, code: str) -> set[str]:
    """Gives the programs that it starts. One that cannot be told is an empty name."""
    try:
        nodes = list(_descendants(parse(code)))
    except (UnreadableError, RecursionError):
        _add_other_code(parsed, code)
        return {""}
    programs = set()
    # A pipeline comes before its stages.
    counted: set[int] = set()
    for node in nodes:
        match node:
            case syntax.Pipeline(stages):
                pairs = itertools.pairwise(stages)
                counted.update(id(one) for one, other in pairs if _program(one) + _program(other) == ["cat", "wc"])
            case Simple(words, redirects):
                programs.update(_program(node))
                _add_words(parsed, words, redirects, is_counted=id(node) in counted)
            case syntax.Test(words) | syntax.For(words=words) | syntax.Case(words):
                _add_words(parsed, words, [])
            case syntax.Redirected(redirects=redirects):
                _add_words(parsed, [], redirects)
    return programs


def _add_words(parsed: ParsedCommand, words: list[Word], redirects: list[Redirect], is_counted: bool = False) -> None:
    texts, targets = list(map(_text, words)), [_text(redirect.target) for redirect in redirects]
    parsed.texts += texts + targets
    parsed.names.append(_names(" ".join(texts + targets)))
    is_listed = is_shell = False
    for index, (previous, text) in enumerate(itertools.pairwise(["", *texts])):
        is_listed &= not _CODE.search(text)
        is_counted &= text != ";" and all(map(_is_one_word, words[index]))
        is_tested = previous in ("-e", "-f", "-s", "--exclude") or text.startswith("--exclude=")
        if is_shell and re.fullmatch(r"-\w*c", previous):
            _add_shell_code(parsed, text)
        elif not (is_listed or is_counted or (is_tested and len(text.split()) == 1)):
            parsed.read_names |= _read_names(text)
        name = text.rpartition("/")[2]
        is_shell |= name in ("sh", "bash", "dash")
        is_listed |= name in _READS_NO_CONTENT
        is_counted |= name == "wc" or (name in _SEARCHES and _shows_no_lines(texts[index + 1 :]))
    for redirect, target in zip(redirects, targets, strict=True):
        if _CODE.search(target) or not (is_counted or (is_listed and "<" not in redirect.operator)):
            parsed.read_names |= _read_names(target)


def _shows_no_lines(arguments: list[str]) -> bool:
    return any(map(_SHOWS_NO_LINES.fullmatch, itertools.takewhile(lambda word: word[:1] == "-", arguments)))


def _descendants(node: object) -> Iterator[object]:
    children = node if isinstance(node, list | tuple) else ()
    if isinstance(node, Struct):
        yield node
        children = structs.astuple(node)
    for child in children:
        yield from _descendants(child)


def _program(node: syntax.Node) -> list[str]:
    """Empty if it starts none."""
    texts = map(_text, node.words if isinstance(node, Simple) else ())
    return list(itertools.dropwhile(ASSIGNMENT.match, texts))[:1]


def _text(word: Word) -> str:
    return "".join(map(_part_text, word))


def _part_text(part: Part) -> str:
    match part:
        case Text(text):
            return text
        case syntax.Parameter(name, operator=operator, argument=argument):
            return f"${{{name}{operator}{_text(argument)}}}"
        case syntax.Array(words):
            return f"({' '.join(map(_text, words))})"
    return "$()"


def _is_one_word(part: Part) -> bool:
    return isinstance(part, Text) or (isinstance(part, syntax.Parameter) and part.quoted)


def _names(text: str) -> set[str]:
    return {*_NAME.findall(text), *re.findall(r"\w+", text)}


def _read_names(code: str) -> set[str]:
    return {name for line in code.splitlines() if not line.lstrip().startswith("#") for name in _NAME.findall(line)}
