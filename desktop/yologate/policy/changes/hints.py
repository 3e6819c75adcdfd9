"""Facts about the action behind a change set, such as whether it is a build or names its files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ChangeHints:
    # A recognised build, test or package tool.
    builds: bool = False
    # A file tool, or rm, cp, a redirect and the like in the command's own text. Regenerable output is no excuse.
    explicit: bool = False
    # Existing files and folders that the command names.
    named: Sequence[Path] = ()
    # Whether an earlier assessment in this conversation gave this digest as authored.
    is_authored: Callable[[str], bool] = lambda _: False
    # Whether an earlier contained run made this path.
    made_by_command: Callable[[Path], bool] = lambda _: False
    by_command: bool = False
    # Whether someone else saved the file at this path while the command ran.
    is_shared: Callable[[str], bool] = lambda _: False

    @property
    def is_direct(self) -> bool:
        """Every change was asked for by name, so none is a side effect of some tool's own housekeeping."""
        return self.explicit and not self.by_command
