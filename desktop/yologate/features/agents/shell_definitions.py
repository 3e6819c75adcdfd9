"""The aliases, functions and options of an agent's shell, as far as one command uses them."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

# Where a command's name stands.
_START = r"(?:^|[\n;&|(){`!]|\b(?:if|then|elif|else|while|until|do|time)\s)[ \t]*(?:\w+=[^\s;&|(]*[ \t]+)*"
_NAME = r"[\w.:+][\w.:+-]*"
_CALLED = re.compile(rf"{_START}({_NAME})(?![^\s;&|()<>`])")


@dataclass
class ShellDefinitions:
    # By name, each as bash text that defines a function.
    users: dict[str, str] = field(default_factory=dict)
    # The agent's own versions of standard programs, such as `grep`.
    supplied: dict[str, str] = field(default_factory=dict)
    # Those of `shopt` that change what a pattern matches.
    glob_options: list[str] = field(default_factory=list)

    def add_alias(self, name: str, text: str) -> None:
        """As a function, which unlike an alias can be followed when the command is judged."""
        if re.fullmatch(_NAME, name):
            # An alias that names itself means the program.
            body = _CALLED.sub(
                lambda it: it[0].removesuffix(name) + f"command {name}" if it[1] == name else it[0], text
            )
            self.users[name] = f'{name}() {{ {body} "$@"\n}}'

    def users_for(self, command: str) -> str:
        """To go before the command, and be judged with it."""
        options = [shlex.join(["shopt", "-s", *self.glob_options])] if self.glob_options and "*" in command else []
        return "".join(f"{text}\n" for text in (*options, *_used(command, self.users)))

    def supplied_for(self, command: str) -> str:
        return "".join(f"{text}\n" for text in _used(command, self.supplied))


def _used(command: str, definitions: Mapping[str, str]) -> Iterator[str]:
    """With those that they use in turn."""
    left, texts = dict(definitions), [command]
    while texts and left:
        found = [left.pop(name) for name in dict.fromkeys(_CALLED.findall(texts.pop())) if name in left]
        texts += found
        yield from found
