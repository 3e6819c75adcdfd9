"""Changes of mode, owner, times and attributes, which Landlock does not stop. We make these calls ourselves."""

import contextlib
import errno
import os
import struct
from typing import NamedTuple

from yologate.platform.linux.libc import AT_CWD, pinned, syscall
from yologate.platform.linux.syscall_numbers import NUMBERS
from yologate.sandbox.linux.seccomp import NOTIFY, SeccompRule, Syscall, refuse

NO_FOLLOW, EMPTY_PATH = 0x100, 0x1000
_MAX_ATTRIBUTE_BYTES = 1 << 16


class _Shape(NamedTuple):
    operation: str
    # Which arguments hold the descriptor, the path and the flags. The operation's own come after the first two.
    descriptor: int | None
    path: int | None
    flags: int | None = None
    follows: bool = True


METADATA_CALLS = {
    "truncate": _Shape("truncate", None, 0),
    "ftruncate": _Shape("truncate", 0, None),
    "fchmodat": _Shape("chmod", 0, 1),
    "fchmodat2": _Shape("chmod", 0, 1, 3),
    "fchownat": _Shape("chown", 0, 1, 4),
    "utime": _Shape("utime", None, 0),
    "utimes": _Shape("utimes", None, 0),
    "futimesat": _Shape("utimes", 0, 1),
    "utimensat": _Shape("utimensat", 0, 1, 3),
    **{name: _Shape(name, None, 0) for name in ("chmod", "chown", "setxattr", "removexattr")},
    **{f"f{name}": _Shape(name, 0, None) for name in ("chmod", "chown", "setxattr", "removexattr")},
    **{f"l{name}": _Shape(name, None, 0, follows=False) for name in ("chown", "setxattr", "removexattr")},
}
BY_DESCRIPTOR = {call for call, shape in METADATA_CALLS.items() if shape.path is None}
# FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR and FS_IOC_ENABLE_VERITY, which work on a file that is open only for reading.
_ATTRIBUTE_REQUESTS = (0x40086602, 0x401C5820, 0x40806685)
METADATA_RULES = (
    *(SeccompRule(call, NOTIFY) for call in METADATA_CALLS),
    *(SeccompRule(call, refuse(errno.ENOSYS)) for call in ("setxattrat", "removexattrat", "file_setattr")),
    *(SeccompRule("ioctl", refuse(errno.EOPNOTSUPP), 1, equals=request) for request in _ATTRIBUTE_REQUESTS),
)


def as_seen_by(call: Syscall, path: str) -> str:
    """A path that means to us what this one means to the caller."""
    for start, meaning in (("/dev/fd/", "fd/"), ("/proc/self/", ""), ("/proc/thread-self/", "")):
        if path.startswith(start):
            return f"/proc/{call.thread}/{meaning}{path.removeprefix(start)}"
    return path


def target_of(call: Syscall) -> contextlib.AbstractContextManager[str]:
    shape = METADATA_CALLS[call.name]
    flags = 0 if shape.flags is None else call.arguments[shape.flags]
    number = AT_CWD if shape.descriptor is None else call.integer(shape.descriptor)
    base = f"/proc/{call.thread}/cwd" if number == AT_CWD else f"/proc/{call.thread}/fd/{number}"
    if shape.path is None or not call.arguments[shape.path]:
        return pinned(base)
    if not (path := call.text(shape.path)):
        return pinned(base if flags & EMPTY_PATH else "")
    return pinned(os.path.join(base, as_seen_by(call, path)), shape.follows and not flags & NO_FOLLOW)


def _times(call: Syscall, operation: str, address: int) -> bytes | None:
    """As two `timespec`s."""
    if not address:
        return None
    if operation == "utime":
        read, written = struct.unpack("2q", call.read(address, 16))
        return struct.pack("4q", read, 0, written, 0)
    times = struct.unpack("4q", call.read(address, 32))
    scale = 1000 if operation == "utimes" else 1
    return struct.pack("4q", times[0], times[1] * scale, times[2], times[3] * scale)


def operation_of(call: Syscall) -> tuple[str, int]:
    """With its first argument of its own, such as the mode or the length."""
    shape = METADATA_CALLS[call.name]
    return shape.operation, call.arguments[1 + (shape.path or 0)]


def perform(call: Syscall, target: str) -> None:
    shape = METADATA_CALLS[call.name]
    first = 1 + (shape.path or 0)
    match shape.operation:
        case "truncate" if shape.path is None:
            # The descriptor's own rights decide. Only one that we opened can write to a file of the user's.
            return call.proceed()
        case "truncate":
            os.truncate(target, call.arguments[first])
        case "chmod":
            os.chmod(target, call.arguments[first] & 0o7777)
        case "chown":
            os.chown(target, call.integer(first), call.integer(first + 1))
        case "removexattr":
            os.removexattr(target, call.text(first))
        case "setxattr":
            if (size := call.arguments[first + 2]) > _MAX_ATTRIBUTE_BYTES:
                raise OSError(errno.E2BIG, target)
            os.setxattr(target, call.text(first), call.read(call.arguments[first + 1], size), call.integer(first + 3))
        case operation:
            times = _times(call, operation, call.arguments[first])
            syscall(NUMBERS["utimensat"], AT_CWD, target.encode(), times, 0)
    return call.succeed()
