"""Which files a command may read and write, as lists for Landlock and as answers for the watcher."""

import contextlib
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from yologate.sandbox.backend import CommandJob
from yologate.sandbox.snapshot.contained_command import known_secrets
from yologate.workspace.sensitive_paths import is_secret

_DEVICES = "null zero full random urandom tty ptmx pts"
_SHARED_MEMORY = Path("/dev/shm")


def prefixes(folders: Collection[Path | str]) -> tuple[str, ...]:
    return tuple(f"{folder}/".replace("//", "/") for folder in folders)


def is_among(path: str, folders: tuple[str, ...]) -> bool:
    """Whether it is one of these `prefixes`, or below one."""
    return f"{path}/".startswith(folders)


def around(top: Path, holes: Collection[Path], split: list[Path] | None = None) -> Iterator[Path]:
    """Landlock can only allow. So this names all below `top` but the holes, and adds to `split` their parents."""
    if top in holes or top.is_symlink():
        return
    if not (below := [hole for hole in holes if hole.is_relative_to(top)]):
        yield top
        return
    if split is not None:
        split.append(top)
    leading = {hole.parts[len(top.parts)] for hole in below}
    try:
        with os.scandir(top) as entries:
            names = {entry.name for entry in entries if not entry.is_symlink()}
    except OSError:
        names = leading
    for name in names:
        if name in leading:
            yield from around(top / name, below, split)
        else:
            yield top / name


class FileAccess:
    def __init__(self, job: CommandJob, scratch: Sequence[Path], opened: Sequence[Path], certificates: Path) -> None:
        workspace = self.workspace = job.workspace
        if not any(path.is_relative_to(_SHARED_MEMORY) for path in (*workspace.ours, *workspace.roots)):
            scratch = [*scratch, _SHARED_MEMORY]
        shown = [path for name in job.allowed.read if not workspace.is_ours(path := Path(os.path.realpath(name)))]
        self.inside, self.scratch, self.opened = prefixes(workspace.roots), prefixes(scratch), prefixes(opened)
        self.ours, self.shown = prefixes(workspace.ours), prefixes([*shown, certificates])

        # Folders in which some names may be made or removed, though Landlock cannot be given the whole folder.
        self.shared_folders: list[Path] = []
        self.writable = [*workspace.roots, *scratch, *(Path("/dev", name) for name in _DEVICES.split())]
        for path in opened:
            self.writable += around(path, workspace.ours, self.shared_folders)
            parent = next((folder for folder in path.parents if folder.is_dir()), path)
            if not is_among(str(parent), self.opened):
                self.shared_folders.append(parent)

        secrets = [path for path in known_secrets() if not workspace.contains(path)]
        self.readable = [*around(Path("/"), {*secrets, *workspace.ours}), certificates]
        for path in shown:
            self.readable += around(path, workspace.ours)
        for folder in secrets:
            with contextlib.suppress(OSError):
                self.readable += [path for path in folder.iterdir() if _is_public(folder, path)]


def _is_public(folder: Path, path: Path) -> bool:
    """Such as `.ssh/known_hosts`."""
    return is_secret(folder) and not is_secret(path) and not path.is_symlink() and path.is_file()
