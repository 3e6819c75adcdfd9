"""Facts about the action behind a change set, such as whether it is a build or names its files."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from yologate.protocol.effects import Kind
from yologate.store.conversation_facts import ConversationFacts
from yologate.workspace.trees import path_and_parents


@dataclass(frozen=True)
class ChangeHints:
    # A recognised build, test or package tool.
    builds: bool = False
    # A file tool, or rm, cp, a redirect and the like in the command's own text. Regenerable output is no excuse.
    # Where the text tells them all: the paths that it deletes or overwrites.
    explicit: bool | Mapping[Path, Kind] = False
    # Existing files and folders that the command names.
    named: Sequence[Path] = ()
    # Whether an earlier assessment in this conversation gave this digest as authored.
    is_authored: Callable[[str], bool] = lambda _: False
    # Whether an earlier contained run made this path.
    made_by_command: Callable[[Path], bool] = lambda _: False
    by_command: bool = False
    # Whether someone else saved the file at this path while the command ran.
    is_shared: Callable[[str], bool] = lambda _: False
    is_background: bool = False
    # The command's text.
    command: str = ""
    # When the conversation began.
    began: float = 0
    # By path, the size of each file's content when this turn first changed it. Assessing adds to it.
    turn_sizes: dict[str, int] = field(default_factory=dict)
    # Where git's history from before the conversation is noted.
    facts: ConversationFacts | None = None

    @property
    def is_direct(self) -> bool:
        """Every change was asked for by name, so none is a side effect of some tool's own housekeeping."""
        return bool(self.explicit) and not self.by_command

    @cached_property
    def _targets(self) -> dict[str, Kind]:
        return {} if isinstance(self.explicit, bool) else {os.fspath(it): kind for it, kind in self.explicit.items()}

    def is_explicit(self, path: str) -> bool:
        """Whether the text itself may be what removes or clobbers this path."""
        return any(it in self._targets for it in path_and_parents(path)) if self._targets else bool(self.explicit)

    def deleted_with(self, path: str) -> str | None:
        """The path that the text deletes, if this is it or lies in it."""
        places = path_and_parents(path) if self._targets else ()
        return next((it for it in places if self._targets.get(it) == "delete"), None)
