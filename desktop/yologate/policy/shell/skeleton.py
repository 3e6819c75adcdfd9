"""A script with a numbered placeholder for each simple command, from which tree-sitter finds its structure."""

import re

import tree_sitter
import tree_sitter_bash

from yologate.policy.shell import syntax
from yologate.policy.shell.syntax import Block, Node, Redirect, Simple, UnreadableError, Word, bare
from yologate.text.translation import tr

MAX_COMMANDS = 2_000

_ONLY_BASH_REFUSES = re.compile(r"(?<!\|)\|\s+!|(?:\{|then|else|do)\s+(?:\}|fi|else|elif|done)|(?:^|[\n;&])\s* ;(?!;)")

_GRAMMAR = tree_sitter.Language(tree_sitter_bash.language())


class Skeleton:
    def __init__(self) -> None:
        self.text = ""
        self.commands: list[Node] = []
        self.placed = 0
        # Of compound commands, by where they end: tree-sitter would give them to a whole list.
        self.redirects: dict[int, list[Redirect]] = {}
        self.unclosed: list[str] = []
        self.heredocs: list[tuple[Redirect, str, bool]] = []

    def add(self, token: str) -> None:
        if token != "\n" or not self.text.endswith("\n"):
            self.text += " " + token
        if len(self.text) > MAX_COMMANDS * 20:
            raise _too_many()

    def redirect(self, redirect: Redirect) -> None:
        self.redirects.setdefault(len(self.text), []).append(redirect)

    def placeholder(self, node: Node) -> str:
        self.commands.append(node)
        if len(self.commands) > MAX_COMMANDS:
            raise _too_many()
        return f"c{len(self.commands) - 1}"

    def _meant(self, node: tree_sitter.Node | None) -> Node:
        name = self.text[node.start_byte : node.end_byte] if node else ""
        if not re.fullmatch(r"c\d+", name):
            raise _malformed()
        self.placed += 1
        return self.commands[int(name[1:])]

    def _words(self, node: tree_sitter.Node | None) -> list[Word]:
        meant = self._meant(node)
        if not isinstance(meant, Simple):
            raise _malformed()
        return meant.words

    def tree(self) -> Node:
        if len(self.commands) == 1 and self.text == " c0" and not self.redirects:
            return self.commands[0]
        root = tree_sitter.Parser(_GRAMMAR).parse(self.text.encode() + b"\n").root_node
        if root.has_error or _ONLY_BASH_REFUSES.search(self.text):
            raise _malformed()
        tree = self._block(root.children)
        if self.placed != len(self.commands) or self.redirects:
            raise _malformed()
        return tree

    def _block(self, children: list[tree_sitter.Node]) -> Block:
        steps: list[Node] = []
        for child in children:
            if child.is_named:
                steps.append(self._node(child))
            elif child.type == "&" and steps:
                steps[-1] = syntax.Subshell(steps[-1], background=True)
        return Block(steps)

    def _node(self, node: tree_sitter.Node) -> Node:
        match node.type:
            case "list":
                rest = []
                while node.type == "list":
                    node, operator, right = node.children
                    rest.append((operator.type, self._node(right)))
                return syntax.Chain(self._node(node), rest[::-1])
            case "pipeline":
                return syntax.Pipeline([self._node(child) for child in node.named_children])
            case "negated_command":
                return syntax.Negated(self._node(node.named_children[0]))
            case "function_definition":
                match self._meant(node.children[0]):
                    case Simple([name], []) if re.fullmatch(r"[\w.:-]+", bare(name)):
                        return syntax.Function(bare(name), self._node(node.children[-1]))
                raise _malformed()
        body = self._meant(node) if node.type == "command" else self._compound(node)
        redirects = self.redirects.pop(node.end_byte, None)
        return syntax.Redirected(body, redirects) if redirects else body

    def _compound(self, node: tree_sitter.Node) -> Node:
        children = node.children
        match node.type:
            case "compound_statement":
                return self._block(children)
            case "subshell":
                return syntax.Subshell(self._block(children))
            case "if_statement":
                clauses = [child.children for child in children if child.type == "elif_clause"]
                otherwise = next((child.children for child in children if child.type == "else_clause"), [])
                first = [child for child in children if not child.type.endswith("_clause")]
                return syntax.If([self._branch(clause) for clause in (first, *clauses)], self._block(otherwise))
            case "while_statement":
                until = children[0].type == "until"
                return syntax.While(self._block(children[:-1]), self._block(children[-1].children), until)
            case "for_statement":
                name, *words = self._words(children[1])
                if not (bare(name).isascii() and bare(name).isidentifier()):
                    raise _malformed()
                return syntax.For(bare(name), words, self._block(children[-1].children))
            case "case_statement":
                items = [child.children for child in children if child.type == "case_item"]
                patterns = [word for item in items for word in self._words(item[0])]
                return syntax.Case(self._words(children[1]) + patterns, [self._block(item[1:]) for item in items])
        raise _malformed()

    def _branch(self, children: list[tree_sitter.Node]) -> tuple[Node, Node]:
        then = [child.type for child in children].index("then")
        return self._block(children[:then]), self._block(children[then:])


def _malformed() -> UnreadableError:
    return UnreadableError(tr("It is not valid bash, or uses syntax that is not understood."))


def _too_many() -> UnreadableError:
    return UnreadableError(tr("It runs more than {limit} commands.", limit=f"{MAX_COMMANDS:,}"))
