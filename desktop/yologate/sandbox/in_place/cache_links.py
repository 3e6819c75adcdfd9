"""Lets a command find the user's cached downloads in the private cache that its variables point to.

That starts as links to the user's own. Before a change, each link on the way to it becomes a folder of further links,
and the file a copy, so the kernel serves all the rest, and nothing of the user's is ever written to.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from yologate.platform.linux.libc import closing, open_in_root
from yologate.sandbox.in_place.file_calls import SHAPES, absolute_text
from yologate.sandbox.in_place.metadata_syscalls import METADATA_CALLS
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.linux.write_syscalls import WRITING
from yologate.workspace.trees import is_within


def changed_paths(call: Syscall) -> Iterator[tuple[str, bool]]:
    """As the call gives them, each with whether what is there has to be a file or folder of the command's own."""
    if shape := SHAPES.get(call.name):
        is_open = shape.operation == "open"
        if not is_open or shape.flags is None or call.arguments[shape.flags] & WRITING:
            yield absolute_text(call, *shape.target), is_open
        if shape.source:
            yield absolute_text(call, *shape.source), shape.operation == "link"
    elif (change := METADATA_CALLS.get(call.name)) and change.path is not None and call.arguments[change.path]:
        yield absolute_text(call, change.descriptor, change.path), True


class CacheLinks:
    """`sources` has the user's folder for each name in the cache. The one for no name gives all that is in it."""

    def __init__(self, cache: Path, sources: Mapping[str, Path], root: int, may_copy: Callable[[str], bool]) -> None:
        self._cache, self._root, self._may_copy = str(cache), root, may_copy
        self._sources = [str(source) for source in sources.values()]
        links = {name: source for name, source in sources.items() if name and source.is_dir()}
        with contextlib.suppress(OSError):
            links = {name: sources[""] / name for name in os.listdir(sources[""])} | links
        for name in links.keys() - set(os.listdir(cache)):
            with contextlib.suppress(FileExistsError):
                (cache / name).symlink_to(links[name])

    def before_change(self, path: str, changes_content: bool) -> None:
        """For a path as the command gave it."""
        if not path.startswith(f"{self._cache}/"):
            return
        folder, names = self._cache, os.path.normpath(path)[len(self._cache) + 1 :].split("/")
        for number, name in enumerate(names, 1):
            if os.path.islink(link := f"{folder}/{name}"):
                with contextlib.suppress(OSError):
                    self._replace(folder, name, is_needed=changes_content or number < len(names))
            folder = link

    def _replace(self, folder: str, name: str, is_needed: bool) -> None:
        with closing(open_in_root(self._root, folder)) as parent:
            source = os.readlink(link := f"/proc/self/fd/{parent}/{name}")
            if not any(is_within(os.path.normpath(source), top) for top in self._sources):
                return
            if not os.path.exists(source):
                os.unlink(link)
            elif is_needed and os.path.isdir(source):
                os.unlink(link)
                os.mkdir(link)
                with closing(os.open(link, os.O_PATH | os.O_NOFOLLOW | os.O_DIRECTORY)) as made:
                    for child in os.listdir(source):
                        os.symlink(f"{source}/{child}", child, dir_fd=made)
            elif is_needed and os.path.isfile(real := os.path.realpath(source)) and self._may_copy(real):
                os.unlink(link)
                with open(open_in_root(self._root, real, os.O_RDONLY), "rb") as old, open(link, "xb") as new:
                    shutil.copyfileobj(old, new)
                    os.chmod(new.fileno(), os.fstat(old.fileno()).st_mode & 0o777)
