"""Keeps code that the assistant can write from running outside containment, as part of a program that we start."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from yologate.platform.folders import data_folder, make_private
from yologate.policy.folders import every_root
from yologate.protocol.errors import YologateError
from yologate.protocol.feature import installed_agents
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.workspace.temporary_files import claimed_anywhere, is_free

_DATA = r"(?i)\.(db|db3|sqlite3?|duckdb|csv|tsv|parquet|jsonl|txt|md|log|pdf|xlsx|docx)$"
# Variables that say where code is loaded from. Each coding agent adds its own.
_LOADS_CODE = (
    r"(?i)(PYTHON|NODE_|PERL|RUBY|GEM_|BUNDLE_|DENO_|BUN_|JAVA_|DOTNET_|LD_|DYLD_|UV_|PIP_|PIPX_|NPM_CONFIG_|CONDA_|XDG_).*"
    r"|CLASSPATH|VIRTUAL_ENV|BASH_ENV|ENV|HOME|GOPATH"
)
# After one of these a folder is code to run, and not the subject of a server's work.
_BEFORE_CODE = (
    r"cd|run|exec|dlx|x|build|-[Cefmpr]|-cp|-classpath"
    r"|--(directory|project|prefix|cwd|from|with|with-editable|spec|package|require|import|class-path|module-path)"
    r"|(.*[/\\])?(node|nodejs|npx|tsx|ts-node|bunx?|deno|uvx|python[\d.]*|ruby|php|java|dotnet)(\.\w+)?"
)
# A word may hold paths: as an option's value, in a list, or in a line for a shell. A path may hold spaces.
_SEPARATORS = (r"""["'=]|file:(?://)?""", rf"[,;{os.pathsep}]", r"[\s&|()@]")


def launch_folder() -> Path:
    """Where such a program starts. No workspace can hold it or any folder above it, where `npx` looks too."""
    return make_private(data_folder() / "outsiders")


class WritableCode:
    """The folders that the assistant can change without a yes. For a worker thread."""

    def __init__(self, store: Store) -> None:
        self.roots = every_root(store) | claimed_anywhere()

    def holds(self, path: Path) -> bool:
        """Also if only the way there leads through one, since a link can be replaced."""
        steps = (Path(os.path.realpath(step)) for step in (path, *path.parents))
        return any(not self.roots.isdisjoint((step, *step.parents)) for step in steps)

    def search_path(self, path: str) -> str:
        folders = (it for it in path.split(os.pathsep) if os.path.isabs(it) and not self.holds(Path(it)))
        return os.pathsep.join(it for it in folders if not is_free(Path(os.path.realpath(it))))

    def without_code(self, environment: Mapping[str, str]) -> dict[str, str]:
        """An inherited environment, less what would load code from a workspace."""
        kept = {name: value for name, value in environment.items() if not any(self._loaded({name: value}, Path("/")))}
        return kept | {"PATH": self.search_path(environment.get("PATH", os.defpath))}

    def program(self, name: str, search_path: str, folder: Path) -> str | None:
        found = shutil.which(folder / name if os.path.dirname(name) else name, path=search_path)
        return None if found is None else str(found)

    def check(self, command: Sequence[str], environment: Mapping[str, str], folder: Path) -> None:
        """`command` begins with a whole path."""
        places = [it for it in (folder, Path(command[0])) if self.holds(it)]
        for path in (*places, *self._loaded(environment, folder), *self._named(command, folder)):
            raise YologateError(
                tr(
                    "It would run code from {path}, which the assistant can change because it is in a workspace. "
                    "Install it outside your workspaces.",
                    path=path,
                )
            )

    def _pieces(
        self, words: Iterable[str], folder: Path, separators: Sequence[str] = _SEPARATORS
    ) -> Iterator[str | Path]:
        """A path in a workspace as a Path, and all else as plain words."""
        for word in filter(None, words):
            if len(word) < 4096 and "\0" not in word and self.holds(path := folder / os.path.expanduser(word)):
                yield path
            elif separators:
                yield from self._pieces(re.split(separators[0], word), folder, separators[1:])
            else:
                yield word

    def _loaded(self, environment: Mapping[str, str], folder: Path) -> Iterator[Path]:
        agents = (name for agent in installed_agents() for name in (agent.home_variable, *agent.code_variables))
        pattern = "|".join([_LOADS_CODE, *agents])
        values = (value for name, value in environment.items() if re.fullmatch(pattern, name))
        return (piece for piece in self._pieces(values, folder) if isinstance(piece, Path))

    def _named(self, command: Sequence[str], folder: Path) -> Iterator[Path]:
        expects_code = False
        for piece in self._pieces(command, folder):
            if isinstance(piece, Path):
                if expects_code or not (os.path.isdir(piece) or re.search(_DATA, piece.name)):
                    yield piece
            else:
                expects_code = bool(re.fullmatch(_BEFORE_CODE, piece)) or (expects_code and piece.startswith("-"))
