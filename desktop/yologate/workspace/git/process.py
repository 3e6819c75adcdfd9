"""Runs git in a private repository of our own, so that no setting, hook or program of the workspace's is used."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from yologate.platform.system_programs import trusted_program
from yologate.protocol.errors import YologateError
from yologate.workspace.workspace import Workspace

TIMEOUT_SECONDS = 60
_CONFIG = """\
[core]
repositoryformatversion = 1
bare = true
commitGraph = false
multiPackIndex = false
[extensions]
objectFormat = {algorithm}
"""


class GitError(Exception):
    """git is missing or could not answer, so nothing is known to be safe."""


class NoGitError(GitError):
    """git is not installed."""


class GitProcess:
    def __init__(self, workspace: Workspace, seconds: float = TIMEOUT_SECONDS) -> None:
        self._workspace, self._seconds = workspace, seconds
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def new_folder(self) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="yologate-git-")
        return Path(tempfile.mkdtemp(dir=self._scratch.name))

    def new_repository(self, algorithm: str, extensions: str = "") -> Path:
        folder = self.new_folder()
        (folder / "refs").mkdir()
        (folder / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        (folder / "config").write_text(_CONFIG.format(algorithm=algorithm) + extensions, encoding="utf-8")
        return folder

    @cached_property
    def _program(self) -> str:
        try:
            return trusted_program("git", self._workspace)
        except YologateError as error:
            raise NoGitError(error) from error

    def run(self, *arguments: str, variables: Mapping[str, str | Path] = {}, lines: Iterable[str] = ()) -> bytes:
        environment = {
            "GIT_DIR": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_LITERAL_PATHSPECS": "1",
            "SYSTEMROOT": os.environ.get("SYSTEMROOT", ""),
        } | {name: str(value) for name, value in variables.items()}
        try:
            return subprocess.run(
                [self._program, *arguments],
                input=b"".join(os.fsencode(line) + b"\n" for line in lines),
                env=environment,
                cwd=self._workspace.root.anchor,
                capture_output=True,
                check=True,
                timeout=self._seconds,
            ).stdout
        except subprocess.SubprocessError as error:
            raise GitError(str(error)) from error
