"""Whether git objects that a step wrote have come into use since, so that undo has to leave them."""

import re
import stat
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from yologate.undo.files import scan
from yologate.workspace.git.index import is_index

_OBJECTS = re.compile(r"(.*/\.git(?:/modules/.+?)?)/(?:lfs/)?objects(?:/|$)")
_LOOSE_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SPLIT_INDEX = b"link\0\0"
_MAX_SEARCHED = 200


def repository_of_object(path: Path) -> Path | None:
    found = _OBJECTS.match(path.as_posix())
    return Path(found[1]) if found else None


def are_used(repository: Path, objects: Mapping[Path, int], own: Collection[Path]) -> bool:
    """Whether anything but the `own` paths may have come to refer to these objects, given with their times."""
    written = max(objects.values(), default=0)

    def newer(*tops: str) -> Iterator[Path]:
        for top in tops:
            for name, status in scan(repository / top):
                if status.st_mtime_ns >= written and not stat.S_ISDIR(status.st_mode):
                    path = repository / top / name
                    if not any(place in own for place in (path, *path.parents)):
                        yield path

    # git often rewrites these with what they held before, so their times alone say little.
    rewritten = list(newer("HEAD", "index", "packed-refs", "refs", "logs", "worktrees"))
    if any(newer("reftable")) or any(_may_name(path, objects) for path in rewritten):
        return True
    # A newer commit can lead to them, which an index cannot hold.
    return not all(is_index(str(path)) for path in rewritten) and any(newer("objects"))


def _may_name(file: Path, objects: Collection[Path]) -> bool:
    names = [path.parent.name + path.name for path in objects]
    if len(names) > _MAX_SEARCHED or not all(map(_LOOSE_NAME.fullmatch, names)) or not file.is_file():
        return True
    data = file.read_bytes()
    return _SPLIT_INDEX in data or any(bytes.fromhex(name) in data or name.encode() in data for name in names)
