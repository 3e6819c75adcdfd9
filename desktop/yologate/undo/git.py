"""What undo has to know about a repository. It never runs git, which would run the repository's own programs."""

import re
import stat
import struct
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from yologate.undo.files import scan

_INDEX = re.compile(r"(?:^|/)\.git/(?:(?:worktrees|modules)/.+/)?index$")
_OBJECTS = re.compile(r"(.*/\.git(?:/modules/.+?)?)/(?:lfs/)?objects(?:/|$)")
_LOOSE_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SPLIT_INDEX = b"link\0\0"
_MAX_SEARCHED = 200
_EXTENDED, _NAME_LENGTH = 0x4000, 0xFFF


def is_internal(path: Path) -> bool:
    return ".git" in path.parts


def is_index(name: str) -> bool:
    return name.endswith("index") and bool(_INDEX.search(name.replace("\\", "/")))


def staged_content(index: bytes) -> bytes:
    """What an index says is staged, without the times and caches that `git status` rewrites."""
    for hash_size in (20, 32):
        try:
            return _entries(index, hash_size)
        except (ValueError, IndexError, struct.error):
            continue
    return index


def _entries(index: bytes, hash_size: int) -> bytes:
    signature, version, count = struct.unpack_from(">4sII", index)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError
    entries, at, name = [], 12, b""
    for _ in range(count):
        flags_at = at + 40 + hash_size
        (flags,) = struct.unpack_from(">H", index, flags_at)
        name_at = start = flags_at + (4 if flags & _EXTENDED else 2)
        kept = 0
        if version == 4:
            dropped = index[start] & 0x7F
            while index[start] & 0x80 and dropped <= len(name):
                start += 1
                dropped = (dropped + 1) << 7 | index[start] & 0x7F
            start, kept = start + 1, len(name) - dropped
        end = index.index(b"\0", start)
        name = name[:kept] + index[start:end]
        if min(len(name), _NAME_LENGTH) != flags & _NAME_LENGTH:
            raise ValueError
        entries.append(index[at + 24 : at + 28] + index[at + 40 : name_at] + name + b"\0")
        at = end + 1 if version == 4 else at + (end - at) // 8 * 8 + 8
    # A split index keeps most of its entries in the file that this extension names.
    if index[at : at + 4] == b"link":
        entries.append(index[at : at + 8 + struct.unpack_from(">I", index, at + 4)[0]])
    return b"".join(entries)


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
