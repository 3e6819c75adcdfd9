"""From a command's text to its syntax.

Words, redirections and here-documents are split here, and each simple command is replaced by a numbered placeholder.
tree-sitter then finds the structure of that outline, where no quoting is left for it and bash to disagree about.
"""

import re

from yologate.policy.shell.skeleton import Skeleton
from yologate.policy.shell.syntax import Node, Parameter, Redirect, Simple, Test, Text, UnreadableError, Word, bare
from yologate.policy.shell.words import MAX_NESTING, WordScanner, too_deep
from yologate.text.translation import tr

MAX_CHARACTERS = 200_000

_BLANK = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_LINES = re.compile(r"(?:[ \t\n]|\\\n|#[^\n]*)*")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|[;|()\n]")
_REDIRECT = re.compile(r"(\d*)(<<<|<<-|<<|<>|<&|>>|>&|>\||[<>](?!\())|(&>>?)", re.ASCII)
_PARENTHESES = re.compile(r"\([ \t]*\)")
_IN_TEST = re.compile(r"&&|\|\||[()|]|[<>](?!\()")
_TIME_OPTION = re.compile(r"[ \t]+-p(?=[ \t])")
_LINE = re.compile(r"([^\n]*)\n?")
_JOINED_LINE = re.compile(r"((?:[^\\\n]|\\.?)*)\n?", re.DOTALL)
_OPENERS = {"if", "while", "until", "{"}
_CLOSERS = {"fi", "done", "esac", "}"}
_JOINERS = {"then", "elif", "else", "do", "!"}
_UNSUPPORTED = {"coproc", "select", "in", "]]"}


def parse(text: str, depth: int = 0) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(tr("It is longer than {limit} characters.", limit=f"{MAX_CHARACTERS:,}"))
    # Bash keeps \x01 and \x7f for its own marks.
    if re.search("[\0\x01\x7f\ud800-\udfff]", text):
        raise UnreadableError(tr("It holds characters that are not text."))
    return _Scanner(text, depth).script(enclosed=False)


class _Scanner(WordScanner):
    def __init__(self, text: str, depth: int) -> None:
        super().__init__(text, depth)
        self.outline = Skeleton()

    def separate_script(self, text: str) -> Node:
        with self.nested():
            return parse(text, self.depth)

    def enclosed_script(self) -> Node:
        outer, self.outline, start = self.outline, Skeleton(), self.at
        with self.nested():
            script = self.script(enclosed=True)
        # Versions of bash disagree about where such a here-document starts.
        if self.outline.heredocs or (outer.heredocs and "\n" in self.text[start : self.at]):
            self.refuse()
        self.outline = outer
        return script

    def script(self, enclosed: bool) -> Node:
        outline = self.outline
        while self.take(_BLANK) and self.at < len(self.text):
            if enclosed and not outline.unclosed and self.skip(")"):
                return outline.tree()
            if self.skip("(("):
                self._whole(Test([[self.arithmetic()]]))
            elif operator := self.take(_OPERATOR):
                self._operator(operator[0])
            else:
                self._command()
        if enclosed or outline.unclosed:
            self.refuse()
        self._read_heredocs()
        return outline.tree()

    def _operator(self, operator: str) -> None:
        if operator == "(":
            self._open(operator)
        elif operator == ")":
            self._close(operator)
        elif operator in (";;", ";&", ";;&"):
            self.outline.add(";;")
            self._patterns()
        else:
            if operator == "|&":
                self.outline.redirect(Redirect("2", ">&", [Text("1", True)]))
            self.outline.add("|" if operator == "|&" else operator)
            if operator == "\n":
                self._read_heredocs()

    def _open(self, token: str) -> None:
        self.outline.add(token)
        self.outline.unclosed.append(token)
        if self.depth + len(self.outline.unclosed) > MAX_NESTING:
            raise too_deep()

    def _close(self, token: str) -> None:
        if not self.outline.unclosed:
            self.refuse()
        self.outline.unclosed.pop()
        self.outline.add(token)
        self._trailing_redirects()

    def _whole(self, node: Node) -> None:
        self.outline.add(self.outline.placeholder(node))
        self._trailing_redirects()

    def _trailing_redirects(self) -> None:
        while self.take(_BLANK) and (redirect := self._redirect()):
            self.outline.redirect(redirect)

    def _next_word(self) -> Word:
        self.take(_BLANK)
        return self.word() or self.refuse()

    def _command(self) -> None:
        command = Simple()
        while self.take(_BLANK):
            if redirect := self._redirect():
                command.redirects.append(redirect)
            elif not (word := self.word()):
                break
            elif not command.words and not command.redirects and self._reserved(bare(word)):
                return
            elif bare(word).startswith("{") and self.text.startswith(("<", ">"), self.at):
                self.refuse()
            else:
                command.words.append(word)
        if not command.words and not command.redirects:
            self.refuse()
        defines = len(command.words) == 1 and self.take(_PARENTHESES)
        self.outline.add(self.outline.placeholder(command) + ("()" if defines else ""))

    def _reserved(self, word: str) -> bool:
        if word in _OPENERS:
            self._open(word)
        elif word in _CLOSERS:
            self._close(word)
        elif word in _JOINERS:
            self.outline.add(word)
        elif word in _UNSUPPORTED:
            self.refuse()
        elif word == "time":
            self.take(_TIME_OPTION)
        elif word == "for":
            self._for()
        elif word == "case":
            self._case()
        elif word == "[[":
            self._test()
        elif word == "function":
            self.outline.add(self.outline.placeholder(Simple([self._next_word()])) + "()")
            self.take(_BLANK)
            self.take(_PARENTHESES)
        else:
            return False
        return True

    def _for(self) -> None:
        self.take(_BLANK)
        if self.skip("(("):
            self._open("while")
            self.outline.add(self.outline.placeholder(Test([[self.arithmetic()]])) + " ;")
        else:
            words = [self._next_word()]
            self.take(_BLANK)
            if self.take(re.compile(r"in(?=[ \t\n;])")):
                while self.take(_BLANK) and (word := self.word()):
                    words.append(word)
            else:
                words.append([Parameter("@", True)])
            self._open("for")
            self.outline.add(self.outline.placeholder(Simple(words)) + " ;")
        self.take(_BLANK)
        self.skip(";")

    def _case(self) -> None:
        subject = self._next_word()
        if bare(self._next_word()) != "in":
            self.refuse()
        self._open("case")
        self.outline.add(self.outline.placeholder(Simple([subject])) + " in")
        self._patterns()

    def _patterns(self) -> None:
        while self.take(_BLANK) and self.skip("\n"):
            self._read_heredocs()
        opened = self.skip("(")
        patterns = [self._next_word()]
        if not opened and bare(patterns[0]) == "esac":
            self._close("esac")
            return
        while self.take(_BLANK) and self.skip("|"):
            patterns.append(self._next_word())
        if not self.skip(")"):
            self.refuse()
        self.outline.add(self.outline.placeholder(Simple(patterns)) + ")")

    def _test(self) -> None:
        words: list[Word] = []
        while self.take(_BLANK if self.outline.heredocs else _LINES):
            word: Word = [Text(found[0], True)] if (found := self.take(_IN_TEST)) else self._next_word()
            if bare(word) == "]]":
                break
            # In a pattern's parentheses, # starts no comment.
            if self.text.startswith("#", self.at) or re.compile(r"[ \t]+#").match(self.text, self.at):
                self.refuse()
            words.append(word)
        self._whole(Test(words))

    def _redirect(self) -> Redirect | None:
        if not (found := self.take(_REDIRECT)):
            return None
        redirect = Redirect(found[1] or "", found[2] or found[3], self._next_word())
        if bare(redirect.target).isdigit() and self.text.startswith(("<", ">"), self.at):
            self.refuse()
        if redirect.operator in ("<<", "<<-"):
            texts = [part if isinstance(part, Text) else self.refuse() for part in redirect.target]
            delimiter = "".join(part.text for part in texts)
            if "$" in delimiter:
                self.refuse()
            self.outline.heredocs.append((redirect, delimiter, any(part.quoted for part in texts)))
        return redirect

    def _read_heredocs(self) -> None:
        for redirect, delimiter, quoted in self.outline.heredocs:
            lines = []
            while self.at < len(self.text) and (found := self.take(_LINE if quoted else _JOINED_LINE)):
                line = found[1] if quoted else found[1].replace("\\\n", "")
                line = line.lstrip("\t") if redirect.operator == "<<-" else line
                if delimiter in (line, found[1]):
                    break
                # Inside $( ), bash may take this for the end too.
                if self.depth and line.startswith(delimiter) and ")" in line:
                    self.refuse()
                lines.append(line + "\n")
            body = "".join(lines)
            redirect.target = [Text(body, True)] if quoted else _Scanner(body, self.depth).quotation("")
        self.outline.heredocs = []
