"""`test`, `[[ ]]`, `(( ))`, `true` and `false`, with their answers where those are certain."""

import itertools
import re

from yologate.policy.shell.builtins import Builtin, check_names
from yologate.policy.shell.expansion import Expander
from yologate.policy.shell.host import BuiltinHost
from yologate.policy.shell.partial_text import NUMBER, SILENT, UNKNOWN, PipeData
from yologate.policy.shell.scope import ExitScopes, Scope
from yologate.policy.shell.syntax import Arithmetic, Text, Word, bare

_FILE_TESTS = {"-e", "-f", "-d", "-r", "-s", "-x", "-w", "-L", "-h"}
_NUMERIC_TESTS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
_COUNTER = re.compile(r"\s*([A-Za-z_]\w*)\s*=\s*\d\s*;", re.ASCII)


def _outcome(scope: Scope, answer: bool | None) -> ExitScopes:
    return ExitScopes(None if answer is False else scope, None if answer else scope, SILENT)


def _answer(shell: BuiltinHost, texts: list[str], scope: Scope) -> bool | None:
    """Only a lone file test is decided, as in `[ -f .env ] || cp .env.example .env`."""
    pairs = [pair for pair in itertools.pairwise(texts) if pair[0] in _FILE_TESTS]
    answers = [shell.disk.is_there(scope.folder, test, name) for test, name in pairs]
    if not answers or answers[0] is None or texts[:-2] not in ([], ["!"]) or texts[-2] not in _FILE_TESTS:
        return None
    return answers[0] != (texts[0] == "!")


def extended(shell: BuiltinHost, words: list[Word], scope: Scope) -> ExitScopes:
    match words:
        # What the counter of `for ((i = 0; ...))` held before is never looked at.
        case [[Arithmetic([Text(start, _), *_])]] if counter := _COUNTER.match(start):
            shell.assign(scope, counter[1], (NUMBER,))
    expander = Expander(shell, scope)
    texts = [expander.text(word) for word in words]
    for index, text in enumerate(texts):
        if text in _NUMERIC_TESTS:
            for operand in texts[max(index - 1, 0) : index + 2 : 2]:
                expander.arithmetic(operand)
        elif text == "-v":
            check_names(shell, texts[index + 1 : index + 2])
    answer = _answer(shell, texts, scope)
    return _outcome(scope, answer if all(map(bare, words[:-1])) else None)


def _test(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    for word, following in itertools.pairwise(words[1:]):
        if (word == "-v" or word.lstrip("-").startswith(UNKNOWN)) and (UNKNOWN in following or "[" in following):
            check_names(shell, [following])
    texts = words[1:] if words[0] == "test" else words[1:-1] if words[-1] == "]" else []
    return _outcome(scope, _answer(shell, texts, scope))


def _constant(shell: BuiltinHost, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
    return _outcome(scope, words[0] != "false")


BUILTINS: dict[str, Builtin] = {"test": _test, "[": _test, ":": _constant, "true": _constant, "false": _constant}
