"""From a command's text to its syntax: lists, pipelines, compound commands, redirections and here-documents."""

import re

from yologate.policy.shell import syntax
from yologate.policy.shell.syntax import Block, Node, Redirect, Simple, Test, Text, UnreadableError, Word, bare
from yologate.policy.shell.words import WordScanner
from yologate.text.translation import tr

MAX_CHARACTERS = 200_000
MAX_COMMANDS = 2_000

_BLANK = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_LINES = re.compile(r"(?:[ \t\n]|\\\n|#[^\n]*)*")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|\(\(|[;|()\n]")
# A whole word with nothing quoted or expanded, as a reserved word has to be.
_BARE = re.compile(r"""(?:[^ \t\n;&|()<>'"\\$`]|\\\n)+(?=[ \t\n;&|()]|[<>](?!\()|\Z)""")
_REDIRECT = re.compile(r"(\d*)(<<<|<<-|<<|<>|<&|>>|>&|>\||[<>](?!\())|(&>>?)", re.ASCII)
_PARENTHESES = re.compile(r"\([ \t]*\)")
_IN_TEST = re.compile(r"&&|\|\||[()|]|[<>](?!\()")
_TIME_OPTION = re.compile(r"[ \t]+-p(?=[ \t])")
_LINE = re.compile(r"([^\n]*)\n?")
_JOINED_LINE = re.compile(r"((?:[^\\\n]|\\.?)*)\n?", re.DOTALL)
# The token at the end of the text.
_END = "\0"
_CASE_ENDS = (";;", ";&", ";;&")
_OPENERS = ("(", "((", "{", "[[", "if", "while", "until", "for", "case")
_STARTS_NO_COMMAND = ("then", "elif", "else", "fi", "do", "done", "esac", "}", "!", "in", "]]", "coproc", "select")


def parse(text: str, depth: int = 0) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(tr("It is longer than {limit} characters.", limit=f"{MAX_CHARACTERS:,}"))
    # Bash keeps \x01 and \x7f for its own marks.
    if re.search("[\0\x01\x7f\ud800-\udfff]", text):
        raise UnreadableError(tr("It holds characters that are not text."))
    return _Parser(text, depth).script()


class _Parser(WordScanner):
    def __init__(self, text: str, depth: int) -> None:
        super().__init__(text, depth)
        self._commands = 0
        self._in_substitution = depth > 0
        # Those whose bodies start at the next line, each with its delimiter and whether that is quoted.
        self._heredocs: list[tuple[Redirect, str, bool]] = []

    def script(self) -> Node:
        block = self._block(_END)
        self._read_heredocs()
        return block

    def separate_script(self, text: str) -> Node:
        with self.nested():
            return parse(text, self.depth)

    def enclosed_script(self) -> Node:
        outer, self._heredocs, start = self._heredocs, [], self.at
        was_inside, self._in_substitution = self._in_substitution, True
        with self.nested():
            block = self._block(")")
        # Versions of bash disagree about where such a here-document starts.
        if self._heredocs or (outer and "\n" in self.text[start : self.at]):
            self.refuse()
        self._accept(")")
        self._heredocs, self._in_substitution = outer, was_inside
        return block

    def _peek(self) -> str:
        """The operator or bare word that comes next. Empty at any other word."""
        self.take(_BLANK)
        found = _OPERATOR.match(self.text, self.at) or _BARE.match(self.text, self.at)
        return found[0].replace("\\\n", "") if found else _END * (self.at == len(self.text))

    def _accept(self, *tokens: str) -> str:
        """Takes the next token if it is one of these."""
        if (token := self._peek()) not in tokens:
            return ""
        self.take(_OPERATOR) or self.take(_BARE)
        return token

    def _skip_lines(self) -> None:
        while self._accept("\n"):
            self._read_heredocs()

    def _block(self, *closers: str) -> Block:
        """The commands before one of these tokens."""
        steps: list[Node] = []
        self._skip_lines()
        while self._peek() not in closers:
            step, separator = self._chain(), self._accept(";", "&")
            if not separator and self._peek() not in ("\n", ")", "esac", _END, *_CASE_ENDS):
                raise _malformed()
            steps.append(syntax.Subshell(step, background=True) if separator == "&" else step)
            self._skip_lines()
        return Block(steps)

    def _body(self, *closers: str) -> Block:
        """As `_block`, where there has to be a command."""
        if not (block := self._block(*closers)).steps:
            raise _malformed()
        return block

    def _through(self, closer: str) -> Block:
        body = self._body(closer)
        self._accept(closer)
        return body

    def _chain(self) -> Node:
        first, rest = self._pipeline(), []
        while operator := self._accept("&&", "||"):
            self._skip_lines()
            rest.append((operator, self._pipeline()))
        return syntax.Chain(first, rest) if rest else first

    def _skip_time(self) -> None:
        while self._accept("time"):
            self.take(_TIME_OPTION)

    def _pipeline(self) -> Node:
        self._skip_time()
        stages = [self._negated() if self._accept("!") else self._command()]
        while self._accept("|", "|&"):
            self._skip_lines()
            stages.append(self._command())
        return syntax.Pipeline(stages) if len(stages) > 1 else stages[0]

    def _negated(self) -> Node:
        command = self._command()
        body = command.body if isinstance(command, syntax.Redirected) else command
        if not isinstance(body, Simple | Test | syntax.Subshell):
            raise _malformed()
        return syntax.Negated(command)

    def _command(self) -> Node:
        self._commands += 1
        if self._commands > MAX_COMMANDS:
            raise UnreadableError(tr("It runs more than {limit} commands.", limit=f"{MAX_COMMANDS:,}"))
        self._skip_time()
        if self._peek() in _STARTS_NO_COMMAND:
            self.refuse()
        if self._accept("function"):
            name = self._next_word()
            self.take(_BLANK)
            self.take(_PARENTHESES)
            return self._function(name)
        if opener := self._accept(*_OPENERS):
            with self.nested():
                body = self._compound(opener)
        else:
            body = self._simple()
        redirects = []
        while self.take(_BLANK) and (redirect := self._redirect()):
            redirects.append(redirect)
        if self._peek() == "|&" and not isinstance(body, syntax.Function):
            redirects.append(Redirect("2", ">&", [Text("1", True)]))
        return syntax.Redirected(body, redirects) if redirects else body

    def _next_word(self) -> Word:
        self.take(_BLANK)
        return self.word() or self.refuse()

    def _simple(self) -> Node:
        command = Simple()
        while self.take(_BLANK):
            if redirect := self._redirect():
                command.redirects.append(redirect)
            elif not (word := self.word()):
                break
            elif bare(word).startswith("{") and self.text.startswith(("<", ">"), self.at):
                self.refuse()
            else:
                command.words.append(word)
        if not command.words and not command.redirects:
            self.refuse()
        defines = len(command.words) == 1 and not command.redirects and self.take(_PARENTHESES)
        return self._function(command.words[0]) if defines else command

    def _function(self, name: Word) -> Node:
        self._skip_lines()
        if not re.fullmatch(r"[\w.:-]+", bare(name)) or self._peek() not in ("{", "(", "if"):
            raise _malformed()
        return syntax.Function(bare(name), self._command())

    def _compound(self, opener: str) -> Node:
        match opener:
            case "{":
                return self._through("}")
            case "(":
                return syntax.Subshell(self._through(")"))
            case "((":
                return Test([[self.arithmetic()]])
            case "[[":
                return self._test()
            case "if":
                return self._if()
            case "for":
                return self._for()
            case "case":
                return self._case()
        return syntax.While(self._through("do"), self._through("done"), until=opener == "until")

    def _if(self) -> Node:
        branches: list[tuple[Node, Node]] = []
        while not branches or self._accept("elif"):
            branches.append((self._through("then"), self._body("elif", "else", "fi")))
        return syntax.If(branches, self._through("fi") if self._accept("else", "fi") == "else" else Block([]))

    def _for(self) -> Node:
        if self._accept("(("):
            return syntax.While(Block([Test([[self.arithmetic()]])]), self._for_body(), until=False)
        name = bare(self._next_word())
        if not (name.isascii() and name.isidentifier()):
            raise _malformed()
        if not self._accept("in"):
            return syntax.For(name, [[syntax.Parameter("@", True)]], self._for_body())
        words = []
        while self.take(_BLANK) and (word := self.word()):
            words.append(word)
        return syntax.For(name, words, self._for_body())

    def _for_body(self) -> Block:
        self._accept(";")
        self._skip_lines()
        if not self._accept("do"):
            raise _malformed()
        return self._through("done")

    def _case(self) -> Node:
        case = syntax.Case([self._next_word()], [])
        if not self._accept("in"):
            self.refuse()
        self._skip_lines()
        while not self._accept("esac"):
            self.skip("(")
            case.words.append(self._next_word())
            while self._accept("|"):
                case.words.append(self._next_word())
            if not self._accept(")"):
                self.refuse()
            case.bodies.append(self._block("esac", *_CASE_ENDS))
            self._accept(*_CASE_ENDS)
            self._skip_lines()
        return case

    def _test(self) -> Node:
        words: list[Word] = []
        while self.take(_BLANK if self._heredocs else _LINES):
            word: Word = [Text(found[0], True)] if (found := self.take(_IN_TEST)) else self._next_word()
            if bare(word) == "]]":
                break
            # In a pattern's parentheses, # starts no comment.
            if self.text.startswith("#", self.at) or re.compile(r"[ \t]+#").match(self.text, self.at):
                self.refuse()
            words.append(word)
        return Test(words)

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
            self._heredocs.append((redirect, delimiter, any(part.quoted for part in texts)))
        return redirect

    def _read_heredocs(self) -> None:
        for redirect, delimiter, quoted in self._heredocs:
            lines = []
            while self.at < len(self.text) and (found := self.take(_LINE if quoted else _JOINED_LINE)):
                line = found[1] if quoted else found[1].replace("\\\n", "")
                line = line.lstrip("\t") if redirect.operator == "<<-" else line
                if delimiter in (line, found[1]):
                    break
                # Inside $( ), bash may take this for the end too.
                if self._in_substitution and line.startswith(delimiter) and ")" in line:
                    self.refuse()
                lines.append(line + "\n")
            body = "".join(lines)
            redirect.target = [Text(body, True)] if quoted else _Parser(body, self.depth).quotation("")
        self._heredocs = []


def _malformed() -> UnreadableError:
    return UnreadableError(tr("It is not valid bash, or uses syntax that is not understood."))
