"""From words as they are written to the arguments that a program would get."""

import glob as globbing
import re
from collections.abc import Iterator

from yologate.policy.shell import globs, syntax
from yologate.policy.shell.host import BuiltinHost
from yologate.policy.shell.parser import MAX_CHARACTERS
from yologate.policy.shell.partial_text import NUMBER, UNKNOWN, known, numeric
from yologate.policy.shell.scope import Scope
from yologate.policy.shell.syntax import Parameter, Part, Text, Word
from yologate.policy.shell.words import ASSIGNMENT
from yologate.text.translation import tr

PIPE = "/dev/fd/63"
MAX_TRIMMED = 1_000

_BLANKS = re.compile(r"[ \t\n]+")
_TILDE = re.compile(r"~([^/]*)")
# Text, and whether it is quoted. None ends a field.
_Piece = tuple[str, bool] | None


class Expander:
    def __init__(self, shell: BuiltinHost, scope: Scope) -> None:
        self.shell = shell
        self.scope = scope

    def fields(self, words: list[Word]) -> list[str]:
        fields: list[str] = []
        for word in words:
            for choice in globs.expand_braces(word):
                pieces: list[tuple[str, bool]] = []
                for piece in (*self._pieces(choice, split=True), None):
                    if piece:
                        pieces.append(piece)
                    elif pieces:
                        fields += self._paths(pieces)
                        pieces = []
                if len(fields) > globs.MAX_WORDS:
                    raise globs.too_many_words()
        self.shell.spend(len(fields) + sum(map(len, fields)) // 200)
        return fields

    def text(self, word: Word) -> str:
        """A word where it is neither split nor matched against files."""
        text = "".join(piece[0] if piece else " " for piece in self._pieces(word, split=False))
        return text if len(text) <= MAX_CHARACTERS else UNKNOWN

    def arithmetic(self, expression: str) -> str:
        """Bash evaluates what a variable holds in turn, and a subscript there can run a command."""
        names = set(re.findall(r"(?<![\w#])[A-Za-z_]\w*", expression))
        self.shell.frame.orderly = False
        unsure = re.search(rf"[{UNKNOWN}\[$`]|\w{NUMBER}", expression)
        if unsure or not all(numeric(self.scope.value(name)) for name in names):
            self.shell.findings.doubt(tr("It does arithmetic on text that could run a command."))
        if re.search(r"\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)", expression):
            for name in names:
                self.shell.assign(self.scope, name, (NUMBER,))
        return NUMBER

    def _pieces(self, word: Word, split: bool) -> Iterator[_Piece]:
        for index, part in enumerate(word):
            if isinstance(part, Text):
                yield from self._literal(part, index == 0, index == len(word) - 1, split)
                continue
            values, quoted = self._values(part)
            self.shell.spend(len(values) + sum(map(len, values)) // 200)
            for position, value in enumerate(values):
                if position:
                    yield None
                if quoted or not split:
                    yield value, quoted
                    continue
                # What is not known may be several words.
                for number, chunk in enumerate(_BLANKS.split(value.replace(UNKNOWN, f"{UNKNOWN} {UNKNOWN}"))):
                    if number:
                        yield None
                    if chunk:
                        yield chunk, False

    def _literal(self, part: Text, first: bool, last: bool, split: bool) -> Iterator[_Piece]:
        text = part.text
        if first and not part.quoted and "~" in text:
            if split and (name := ASSIGNMENT.match(text)):
                yield name[0], False
                text = text[name.end() :]
            if (tilde := _TILDE.match(text)) and (last or "/" in text):
                yield UNKNOWN if tilde[1] else self.scope.value("HOME"), True
                text = text[tilde.end() :]
        yield text, part.quoted

    def _values(self, part: Part) -> tuple[tuple[str, ...], bool]:
        match part:
            case Parameter():
                return self._parameter(part)
            case syntax.Substitution(script, quoted):
                self.shell.disk.recode()
                return (self.shell.isolated(script, self.scope).text().rstrip("\n").replace("\0", ""),), quoted
            case syntax.ProcessSubstitution(script):
                self.shell.isolated(script, self.scope)
                self.shell.frame.orderly = False
                return (PIPE,), True
            case syntax.Arithmetic(parts):
                return (self.arithmetic(self.text(parts)),), True
            case syntax.Array(words):
                self.fields(words)
        return (UNKNOWN,), True

    def _parameter(self, part: Parameter) -> tuple[tuple[str, ...], bool]:
        values = self.scope.values(part.name)
        spread = part.name if part.name in ("@", "*") else part.index
        if spread.isdigit():
            values = values[int(spread[:9]) :][:1] if known("".join(values)) or numeric("".join(values)) else (UNKNOWN,)
        elif spread == "*" and values:
            values = (" ".join(values),)
        elif not spread:
            values = values[:1]
        if part.operator:
            values = self._operated(part, values)
        return values or (() if spread == "@" else ("",)), part.quoted

    def _operated(self, part: Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
        argument, operator, whole = self.text(part.argument), part.operator, "".join(values)
        plain = all(isinstance(piece, Text) and not piece.quoted for piece in part.argument)
        if operator == "length":
            return (NUMBER,)
        if operator.endswith("?"):
            self.shell.frame.orderly = False
            return values
        if operator[-1] in "-=+" and len(operator) <= 2:
            present = bool(whole if operator[0] == ":" else values)
            if not known(whole) or (not plain and re.search(r"[\s*?\[]", argument)):
                values = (NUMBER if whole and argument and numeric(whole) and numeric(argument) else UNKNOWN,)
            elif operator[-1] == "+":
                values = (argument if present else "",)
            elif not present:
                values = (UNKNOWN if "~" in argument and part.quoted else argument,)
            # It may stand where bash never expands it.
            if operator[-1] == "=" and not present:
                self.shell.assign(self.scope, part.name, (UNKNOWN,))
            return values
        if not known(whole) or not plain or len(whole) > MAX_TRIMMED or not globs.translatable(argument):
            return (UNKNOWN,) * max(len(values), 1)
        self.shell.spend(len(whole) // 10)
        return tuple(_changed(value, operator, argument) for value in values)

    def _paths(self, pieces: list[tuple[str, bool]]) -> list[str]:
        text = "".join(piece for piece, _ in pieces)
        unquoted = "".join("x" if quoted else piece for piece, quoted in pieces)
        if not any(mark in unquoted for mark in "*?[") or ("*" not in unquoted and not globs.MAGIC.search(text[:999])):
            return [text] if len(text) < 999 or "]" not in text else [UNKNOWN] * 2
        pattern = "".join(globbing.escape(piece) if quoted else piece for piece, quoted in pieces)
        in_brackets = "[" in unquoted and any(quoted and re.search(r"[]\[!^*?-]", piece) for piece, quoted in pieces)
        folder = self.scope.folder
        if folder and known(text) and globs.translatable(pattern) and not in_brackets:
            found = globs.glob(pattern, folder, self.shell.disk.view)
            if found is not None:
                self.shell.spend(20)
                return found or [text]
        return [re.split(r"[*?\[]", text)[0] + UNKNOWN] * 2


def _changed(value: str, operator: str, argument: str) -> str:
    """`${value#argument}` and its like."""
    if operator[0] in "#%":
        cuts = range(len(value) + 1)
        for cut in cuts if operator in ("#", "%%") else reversed(cuts):
            gone, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
            if globs.matches(gone, argument):
                return kept
        return value
    old, _, new = argument.partition("/")
    if operator[0] == "/" and old and not re.search(r"[*?\[&~]|^[#%]", argument) and len(new) <= MAX_TRIMMED:
        return value.replace(old, new, 1 if operator == "/" else -1)
    if operator in ("^^", ",,") and not argument and value.isascii():
        return value.upper() if operator == "^^" else value.lower()
    return UNKNOWN
