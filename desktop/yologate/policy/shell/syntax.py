"""A parsed bash command."""

from msgspec import Struct


class UnreadableError(Exception):
    """The command cannot be followed any further. Its argument is a sentence for the user."""


class Text(Struct):
    text: str
    quoted: bool


class Parameter(Struct):
    name: str
    quoted: bool
    index: str = ""
    operator: str = ""
    argument: "list[Part]" = []


class Substitution(Struct):
    script: "Node"
    quoted: bool


class ProcessSubstitution(Struct):
    """`<(script)` or `>(script)`."""

    script: "Node"


class Arithmetic(Struct):
    parts: "list[Part]"


class Array(Struct):
    words: "list[Word]"


Part = Text | Parameter | Substitution | ProcessSubstitution | Arithmetic | Array
Word = list[Part]


def bare(word: Word) -> str:
    """A word's text if none of it is quoted or expanded, as a reserved word has to be."""
    first = word[0]
    return first.text if len(word) == 1 and isinstance(first, Text) and not first.quoted else ""


class Redirect(Struct):
    descriptor: str
    operator: str
    # A here-document's is its body.
    target: Word


class Simple(Struct):
    words: list[Word] = []
    redirects: list[Redirect] = []


class Test(Struct):
    """`[[ words ]]`, or `(( words ))` with one Arithmetic word."""

    words: list[Word]


class Block(Struct):
    steps: "list[Node]"


class Chain(Struct):
    """Steps joined by `&&` and `||`."""

    first: "Node"
    rest: "list[tuple[str, Node]]"


class Pipeline(Struct):
    stages: "list[Node]"


class Negated(Struct):
    body: "Node"


class Subshell(Struct):
    body: "Node"
    background: bool = False


class Redirected(Struct):
    body: "Node"
    redirects: list[Redirect]


class If(Struct):
    branches: "list[tuple[Node, Node]]"
    otherwise: "Node"


class While(Struct):
    condition: "Node"
    body: "Node"
    until: bool


class For(Struct):
    name: str
    words: list[Word]
    body: "Node"


class Case(Struct):
    # The subject and every pattern.
    words: list[Word]
    bodies: "list[Node]"


class Function(Struct):
    name: str
    body: "Node"


Node = Simple | Test | Block | Chain | Pipeline | Negated | Subshell | Redirected | If | While | For | Case | Function
