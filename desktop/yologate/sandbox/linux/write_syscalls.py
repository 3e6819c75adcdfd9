"""The system calls that change a file by its name, and which names a held call means."""

import errno
import os
import struct
from typing import Literal, NamedTuple

from yologate.platform.linux.libc import AT_CWD, library_code, open_in_root, os_error
from yologate.sandbox.linux.seccomp import ALLOW, NOTIFY, SeccompRule, Syscall
from yologate.sandbox.outside_attempts import Action
from yologate.workspace.changes import MAX_LINKS

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# The flags of `renameat2`.
NO_REPLACE, EXCHANGE = 1, 2


class _Name(NamedTuple):
    action: Action
    # Which arguments hold the folder's descriptor and the path.
    folder: int | None
    path: int
    follows: bool = False


_OPENS = {"open": (None, 0, 1), "openat": (0, 1, 2), "openat2": (0, 1, 2)}
_CALLS = {
    "creat": [_Name("write", None, 0, True)],
    "truncate": [_Name("change", None, 0, True)],
    "chmod": [_Name("change", None, 0, True)],
    "fchmodat": [_Name("change", 0, 1, True)],
    "fchmodat2": [_Name("change", 0, 1, True)],
    "mkdir": [_Name("make_folder", None, 0)],
    "mkdirat": [_Name("make_folder", 0, 1)],
    "rmdir": [_Name("remove", None, 0)],
    "unlink": [_Name("remove", None, 0)],
    "unlinkat": [_Name("remove", 0, 1)],
    "link": [_Name("make", None, 1)],
    "linkat": [_Name("make", 2, 3)],
    "symlink": [_Name("make", None, 1)],
    "symlinkat": [_Name("make", 1, 2)],
    "rename": [_Name("remove", None, 0), _Name("write", None, 1)],
    "renameat": [_Name("remove", 0, 1), _Name("write", 2, 3)],
    "renameat2": [_Name("remove", 0, 1), _Name("write", 2, 3)],
}

WRITE_RULES = (
    SeccompRule("open", NOTIFY, 1, bits=WRITING),
    SeccompRule("openat", NOTIFY, 2, bits=WRITING),
    SeccompRule("openat2", NOTIFY),
    *(SeccompRule(call, NOTIFY) for call in _CALLS),
)
# Every open, which slows a command down.
READ_RULES = (
    SeccompRule("openat", NOTIFY, 2, bits=WRITING),
    # Not our own threads' reads. The C library makes some as it frees memory, while the thread holds the interpreter's
    # lock, so that the watcher could never answer. A command's C library is at other addresses.
    *(SeccompRule("openat", ALLOW, made_at=span) for span in library_code()),
    *(SeccompRule(call, NOTIFY) for call in _OPENS),
)


def _follow_links(root: int, path: str, follows: bool, thread: int) -> str:
    resolved, waiting, links = "", path.split("/")[::-1], 0
    while waiting:
        name = waiting.pop()
        if name in ("", "."):
            continue
        if resolved == "/proc" and name in ("self", "thread-self"):
            resolved, base = "", f"/proc/{thread}/"
            if waiting[-1:] == ["cwd"] or (waiting[-1:] == ["fd"] and len(waiting) > 2):
                link = waiting.pop() if waiting[-1] == "cwd" else f"{waiting.pop()}/{waiting.pop()}"
                waiting += os.readlink(base + link).split("/")[::-1]
                continue
            return "/".join(["/proc", name, *waiting[::-1]])
        parent, resolved = resolved, resolved.rpartition("/")[0] if name == ".." else f"{resolved}/{name}"
        if name == ".." or not (waiting or follows):
            continue
        try:
            target = os.readlink(resolved[1:], dir_fd=root)
        except OSError:
            continue
        if (links := links + 1) > MAX_LINKS:
            raise os_error(errno.ELOOP)
        resolved = "" if target.startswith("/") else parent
        waiting += target.split("/")[::-1]
    return resolved or "/"


def resolve(call: Syscall, root: int, path: str, follows: bool, folder: int = AT_CWD) -> str:
    """The absolute path, free of links, that the caller means. `root` is a descriptor of its root folder."""
    if not path.startswith("/"):
        base = f"/proc/{call.thread}/cwd" if folder == AT_CWD else f"/proc/{call.thread}/fd/{folder}"
        path = f"{os.readlink(base)}/{path}"
    try:
        os.close(open_in_root(root, path, os.O_PATH if follows else os.O_PATH | os.O_NOFOLLOW))
    except OSError as error:
        if error.errno == errno.ELOOP:
            return _follow_links(root, path, follows, call.thread)
    return "/" + os.path.normpath(path).lstrip("/")


def _resolve(call: Syscall, root: int, folder: int | None, path: int, follows: bool) -> str:
    return resolve(call, root, call.text(path), follows, AT_CWD if folder is None else call.integer(folder))


def first_path(call: Syscall, root: int) -> str:
    """The file that a `link` gives another name, or that a `mknod` makes."""
    return _resolve(call, root, 0, 1, False) if call.name.endswith("at") else _resolve(call, root, None, 0, False)


def named_paths(call: Syscall, root: int) -> list[tuple[Action | Literal["read"], str]]:
    """What a call of WRITE_RULES or READ_RULES would do to each path. A rename gives its source first."""
    if call.name not in _OPENS:
        names = _CALLS[call.name]
        if call.name == "renameat2" and call.arguments[4] & NO_REPLACE:
            names = [names[0], names[1]._replace(action="make")]
        return [(name.action, _resolve(call, root, *name[1:])) for name in names]
    folder, path, index = _OPENS[call.name]
    flags = call.arguments[index]
    if call.name == "openat2":
        (flags,) = struct.unpack("Q", call.read(flags, 8))
    if flags & (os.O_PATH | os.O_DIRECTORY):
        return []
    if flags & os.O_CREAT and flags & os.O_EXCL:
        return [("make", _resolve(call, root, folder, path, False))]
    target = _resolve(call, root, folder, path, not flags & os.O_NOFOLLOW)
    return [("write" if flags & os.O_CREAT else "change" if flags & WRITING else "read", target)]
