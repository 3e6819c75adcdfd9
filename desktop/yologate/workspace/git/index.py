"""Reads an index file without running git, to tell a change of what is staged from a mere refresh."""

import re
import struct

_INDEX = re.compile(r"(?:^|/)\.git/(?:(?:worktrees|modules)/.+/)?index$")
_EXTENDED, _NAME_LENGTH = 0x4000, 0xFFF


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
