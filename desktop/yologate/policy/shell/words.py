"""Words, split by bash's own rules of quoting.

tree-sitter-bash cannot be trusted for this: it reads `ls<newline>\\rm x` as one command, `r\\<newline>m` as two
words, and backquotes in a here-document as text.
"""

import abc
import contextlib
import re
from collections.abc import Iterator
from typing import NoReturn

from yologate.policy.shell import syntax
from yologate.policy.shell.syntax import Node, Parameter, Part, Text, UnreadableError, Word, bare
from yologate.text.translation import tr

MAX_NESTING = 24
ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(\+?)=")

_PLAIN = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_IN_BRACES = re.compile(r"""[^}'"\\$`<>]+|[<>](?![(\\])""")
_IN_SUMS = re.compile(r"""[^()'"\\$`]+""")
_GAP = re.compile(r"(?:[ \t\n]|\\\n|#[^\n]*)*")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_BRACED = re.compile(
    r"(#(?=[\w@*]))?([A-Za-z_]\w*|\d+|[@*#?$-])(?:\[([@*]|\d+)\])?"
    r"(:?[-=+?]|##?|%%?|//?|\^\^?|,,?|:[ \d:-]+(?=\})|(?=\}))",
    re.ASCII,
)
_BACKQUOTED = re.compile(r"((?:[^`\\]|\\.)*)`", re.DOTALL)
_ANSI = re.compile(r"((?:[^'\\]|\\.)*)'", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", re.DOTALL)
_ESCAPES = dict(zip("abefnrtv\\", "\a\b\x1b\f\n\r\t\v\\", strict=True))


def unescape(text: str, literal: str = "") -> str | None:
    """Text with C's escapes undone, or None if it has one whose meaning depends on the shell or the locale."""
    pieces = _ESCAPE.split(text)
    for index in range(1, len(pieces), 2):
        code = pieces[index]
        if code in _ESCAPES or code in literal:
            pieces[index] = _ESCAPES.get(code, code)
            continue
        number = int(code, 8) if code[0] in "01234567" else int(code[1:], 16) if code[1:] else 0
        if not 0 < number < 128:
            return None
        pieces[index] = chr(number)
    return "".join(pieces)


class WordScanner(abc.ABC):
    def __init__(self, text: str, depth: int) -> None:
        self.text = text
        self.at = 0
        self.depth = depth

    @abc.abstractmethod
    def enclosed_script(self) -> Node:
        """The commands from here to the closing parenthesis, which is consumed."""

    @abc.abstractmethod
    def separate_script(self, text: str) -> Node: ...

    def refuse(self) -> NoReturn:
        start = max(0, min(self.at, len(self.text) - 10) - 10)
        raise UnreadableError(tr("Its syntax is not understood near “{text}”.", text=self.text[start : start + 40]))

    @contextlib.contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise too_deep()
        yield
        self.depth -= 1

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def skip(self, text: str) -> bool:
        if found := self.text.startswith(text, self.at):
            self.at += len(text)
        return found

    def word(self) -> Word:
        """The word that starts here, which is empty at an operator."""
        parts: Word = []
        while True:
            if found := self.take(_PLAIN):
                if parts and isinstance(last := parts[-1], Text) and not last.quoted:
                    last.text += found[0]
                else:
                    parts.append(Text(found[0], False))
            elif self.skip("<(") or self.skip(">("):
                parts.append(syntax.ProcessSubstitution(self.enclosed_script()))
            elif len(parts) == 1 and ASSIGNMENT.fullmatch(bare(parts)) and self.skip("("):
                parts.append(self._array())
            elif not self._special(parts, quoted=False):
                return parts

    def _array(self) -> syntax.Array:
        words = []
        with self.nested():
            while self.take(_GAP) and not self.skip(")"):
                # A subscript is arithmetic, which can run commands.
                if self.text.startswith("[", self.at) or not (word := self.word()):
                    self.refuse()
                words.append(word)
        return syntax.Array(words)

    def _special(self, parts: Word, quoted: bool) -> bool:
        """Takes the quotation, escape or expansion that starts here, if one does."""
        character = self.text[self.at : self.at + 1]
        if not character or character not in "\\'\"$`" or (quoted and character == "'"):
            return False
        self.at += 1
        if character == "\\":
            self._escape(parts, '$`"\\}' if quoted else None)
        elif character == "'":
            if (end := self.text.find("'", self.at)) < 0:
                self.refuse()
            parts.append(Text(self.text[self.at : end], True))
            self.at = end + 1
        elif character == '"':
            parts.extend(self.quotation('"'))
        elif character == "`":
            parts.append(self._backquoted(quoted, "$`\\"))
        else:
            part = self._dollar(quoted)
            # A bare dollar sign keeps bash from splitting what was expanded before it.
            if not quoted and part == Text("$", True) and not all(isinstance(other, Text) for other in parts):
                self.refuse()
            parts.append(part)
        return True

    def _escape(self, parts: Word, escapable: str | None) -> None:
        following = self.text[self.at : self.at + 1] or self.refuse()
        if escapable and following not in escapable + "\n":
            parts.append(Text("\\", True))
            return
        self.at += 1
        if following != "\n":
            parts.append(Text(following, True))

    def quotation(self, closer: str) -> Word:
        """Up to a closing double quote, or with no closer to the end, as in a here-document."""
        parts: Word = []
        with self.nested():
            while not (self.skip(closer) if closer else self.at == len(self.text)):
                if found := self.take(_IN_QUOTES):
                    parts.append(Text(found[0], True))
                elif self.skip('"'):
                    parts.append(Text('"', True))
                elif self.skip("\\"):
                    self._escape(parts, "$`\\" + closer)
                elif self.skip("`"):
                    parts.append(self._backquoted(True, "$`\\" + closer))
                elif not self._special(parts, quoted=True):
                    self.refuse()
        return parts or [Text("", True)]

    def _backquoted(self, quoted: bool, escapable: str) -> syntax.Substitution:
        found = self.take(_BACKQUOTED) or self.refuse()
        text = re.sub(r"(?s)\\(.)", lambda it: it[1] if it[1] in escapable else it[0].replace("\\\n", ""), found[1])
        return syntax.Substitution(self.separate_script(text), quoted)

    def _dollar(self, quoted: bool) -> Part:
        if self.skip("(("):
            return self.arithmetic()
        if self.skip("("):
            return syntax.Substitution(self.enclosed_script(), quoted)
        if self.skip("{"):
            return self._braced(quoted)
        if not quoted and self.skip("'"):
            text = unescape((self.take(_ANSI) or self.refuse())[1], "'\"?")
            return Text(self.refuse() if text is None else text, True)
        name = self.take(_NAME)
        # Bash joins lines and expands braces first, either of which could lengthen the name.
        unsure = r"\\\n\S" if quoted else r"\\\n\S|\{" if name else r"\\\n|[\",}]"
        if re.compile(unsure if name else unsure + r"|\[").match(self.text, self.at):
            self.refuse()
        return Parameter(name[0], quoted) if name else Text("$", True)

    def _braced(self, quoted: bool) -> Parameter:
        length, name, index, operator = (self.take(_BRACED) or self.refuse()).groups("")
        argument: Word = []
        with self.nested():
            while not self.skip("}"):
                if found := self.take(_IN_BRACES):
                    argument.append(Text(found[0], False))
                elif not self._special(argument, quoted):
                    self.refuse()
        return Parameter(name, quoted, index, "length" if length else operator, argument)

    def arithmetic(self) -> syntax.Arithmetic:
        """From after `((` to after `))`."""
        parts: Word = []
        unclosed = 0
        with self.nested():
            while unclosed or not self.skip("))"):
                if found := self.take(_IN_SUMS):
                    parts.append(Text(found[0], True))
                elif self.skip("("):
                    unclosed += 1
                    parts.append(Text("(", True))
                elif unclosed and self.skip(")"):
                    unclosed -= 1
                    parts.append(Text(")", True))
                elif not self._special(parts, quoted=True):
                    self.refuse()
        return syntax.Arithmetic(parts)


def too_deep() -> UnreadableError:
    return UnreadableError(tr("It is nested more than {limit} levels deep.", limit=MAX_NESTING))
