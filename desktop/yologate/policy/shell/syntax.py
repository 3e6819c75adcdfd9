"""A parsed bash command."""

from dataclasses import dataclass, field


class UnreadableError(Exception):
    """The command cannot be followed any further. Its argument is a sentence for the user."""


@dataclass(slots=True)
class Text:
    text: str
    quoted: bool


@dataclass(slots=True)
class Parameter:
    name: str
    quoted: bool
    index: str = ""
    operator: str = ""
    argument: "list[Part]" = field(default_factory=list)


@dataclass(slots=True)
class Substitution:
    script: "Node"
    quoted: bool


@dataclass(slots=True)
class ProcessSubstitution:
    """`<(script)` or `>(script)`."""

    script: "Node"


@dataclass(slots=True)
class Arithmetic:
    parts: "list[Part]"


@dataclass(slots=True)
class Array:
    words: "list[Word]"


Part = Text | Parameter | Substitution | ProcessSubstitution | Arithmetic | Array
Word = list[Part]


def bare(word: Word) -> str:
    """A word's text if none of it is quoted or expanded, as a reserved word has to be."""
    first = word[0]
    return first.text if len(word) == 1 and isinstance(first, Text) and not first.quoted else ""


@dataclass(slots=True)
class Redirect:
    descriptor: str
    operator: str
    # A here-document's is its body.
    target: Word


@dataclass(slots=True)
class Simple:
    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(slots=True)
class Test:
    """`[[ words ]]`, or `(( words ))` with one Arithmetic word."""

    words: list[Word]


@dataclass(slots=True)
class Block:
    steps: "list[Node]"


@dataclass(slots=True)
class Chain:
    """Steps joined by `&&` and `||`."""

    first: "Node"
    rest: "list[tuple[str, Node]]"


@dataclass(slots=True)
class Pipeline:
    stages: "list[Node]"


@dataclass(slots=True)
class Negated:
    body: "Node"


@dataclass(slots=True)
class Subshell:
    body: "Node"
    background: bool = False


@dataclass(slots=True)
class Redirected:
    body: "Node"
    redirects: list[Redirect]


@dataclass(slots=True)
class If:
    branches: "list[tuple[Node, Node]]"
    otherwise: "Node"


@dataclass(slots=True)
class While:
    condition: "Node"
    body: "Node"
    until: bool


@dataclass(slots=True)
class For:
    name: str
    words: list[Word]
    body: "Node"


@dataclass(slots=True)
class Case:
    # The subject and every pattern.
    words: list[Word]
    bodies: "list[Node]"


@dataclass(slots=True)
class Function:
    name: str
    body: "Node"


Node = Simple | Test | Block | Chain | Pipeline | Negated | Subshell | Redirected | If | While | For | Case | Function
