"""What a folder holds, and how two such pictures differ."""

import gzip
import io
import os
import re
import stat
import subprocess
import tarfile
import zipfile
from typing import NamedTuple

INDEX = re.compile(r"(^|/)\.git/((worktrees|modules)/.+/)?index$")


class Entry(NamedTuple):
    mode: int
    # A file's bytes or a link's target.
    content: bytes
    # None if it was written since the fixture was built, and within .git.
    time: int | None
    # The first of its names below the same top folder.
    hard_link: str


def take_picture(root, built):
    picture, names = {}, {}
    for path in sorted(root.rglob("*")):
        name, status = path.relative_to(root).as_posix(), path.lstat()
        if stat.S_ISREG(status.st_mode):
            is_timed = status.st_mtime_ns <= built and ".git/" not in name
            hard_link = names.setdefault((name.partition("/")[0], status.st_ino), name)
            entry = Entry(status.st_mode, path.read_bytes(), status.st_mtime_ns if is_timed else None, hard_link)
        else:
            entry = Entry(status.st_mode, os.readlink(bytes(path)) if path.is_symlink() else b"", None, "")
        picture[name] = entry
    return picture


def by_what_is_staged(picture, root):
    """A git index also holds inode numbers and times, which no two copies share."""

    def staged(name):
        listing = ["git", "--git-dir", (root / name).parent, "ls-files", "--stage", "-v"]
        return subprocess.run(listing, capture_output=True, check=True).stdout

    return picture | {name: it._replace(content=staged(name)) for name, it in picture.items() if INDEX.search(name)}


def differences(wanted, found, fields=Entry._fields):
    """Each path at which they differ, and in what."""
    result = {}
    for name in sorted(wanted.keys() | found.keys()):
        if name not in found or name not in wanted:
            result[name] = "missing" if name in wanted else "extra"
        elif unlike := [it for it in fields if getattr(wanted[name], it) != getattr(found[name], it)]:
            result[name] = "+".join(unlike)
    return result


def without_numbers(text):
    """Text but for its numbers, the padding before them, and the names that mktemp makes up."""
    return re.sub(r"tmp\.?\w{8,10}| *\d+", "#", text)


def without_clock(name, content):
    """What two runs at different times agree on. None for a binary format in which that cannot be told."""
    if content.startswith(b"\x1f\x8b"):
        return without_clock(name.removesuffix(".gz"), gzip.decompress(content))
    if name.endswith(".pyc"):
        return content[:8] + content[12:]
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return sorted((it.filename, it.external_attr, archive.read(it)) for it in archive.infolist())
    if content[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            return sorted(
                (it.name, it.mode, it.linkname, it.isfile() and archive.extractfile(it).read()) for it in archive
            )
    return None if b"\0" in content else without_numbers(content.decode(errors="replace"))
