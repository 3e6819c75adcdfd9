"""System calls that Python does not wrap, or not in portable builds such as uv's and conda's."""

import contextlib
import ctypes
import os
import select
import struct
from collections.abc import Iterator

# Calls that return at once keep the interpreter's lock: taking it back can cost more than they do.
quick = ctypes.PyDLL(None, use_errno=True)
blocking = ctypes.CDLL(None, use_errno=True)

AT_CWD = -100
P_PIDFD = 3

_PIDFD_SEND_SIGNAL = 424
_PIDFD_OPEN = 434
_CLOSE_RANGE = 436
_OPENAT2 = 437
_PIDFD_GETFD = 438
_MFD_CLOEXEC = 1
_CLOSE_RANGE_UNSHARE = 2
_SET_NO_NEW_PRIVS = 38
_RESOLVE_NO_SYMLINKS = 0x04
_RESOLVE_IN_ROOT = 0x10


def os_error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def checked(result: int) -> int:
    if result < 0:
        raise os_error(ctypes.get_errno())
    return result


def syscall(number: int, *arguments: object) -> int:
    """One of the calls from 424 on, whose numbers are the same on every processor, or one looked up for this one."""
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    return checked(quick.syscall(ctypes.c_long(number), *widened))


@contextlib.contextmanager
def closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def poll(*descriptors: int, event: int = select.POLLIN, seconds: float | None = None) -> dict[int, int]:
    """The events of each that has any, once one has. Unlike `select`, it takes descriptors of any number."""
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, event)
    return dict(poller.poll(None if seconds is None else seconds * 1000))


def forbid_new_privileges() -> None:
    """Binds the calling thread, and all that it starts."""
    checked(quick.prctl(_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))


def close_for_this_thread(first: int, last: int) -> None:
    """Gives the calling thread its own copy of the descriptor table, for good, and closes these descriptors in it."""
    syscall(_CLOSE_RANGE, first, last, _CLOSE_RANGE_UNSHARE)


def open_in_root(root: int, path: str | os.PathLike[str], flags: int = os.O_PATH) -> int:
    """Opens `path` as a process whose root is that folder would. Any link on the way gives ELOOP."""
    how = struct.pack("QQQ", flags | os.O_CLOEXEC, 0, _RESOLVE_IN_ROOT | _RESOLVE_NO_SYMLINKS)
    return syscall(_OPENAT2, root, os.fsencode(path), how, len(how))


@contextlib.contextmanager
def pinned(path: str, follows: bool = True) -> Iterator[str]:
    """A name for the file that is at `path` now, whatever is moved there later."""
    with closing(os.open(path, os.O_PATH | (0 if follows else os.O_NOFOLLOW))) as descriptor:
        yield f"/proc/self/fd/{descriptor}"


def memfd_create(name: str) -> int:
    return checked(quick.memfd_create(name.encode(), _MFD_CLOEXEC))


def pidfd_open(pid: int) -> int:
    return syscall(_PIDFD_OPEN, pid, 0)


def pidfd_send_signal(process: int, number: int) -> None:
    syscall(_PIDFD_SEND_SIGNAL, process, number, None, 0)


def copy_descriptor(pid: int, descriptor: int) -> int:
    """Our own descriptor for a file that another process holds."""
    with closing(pidfd_open(pid)) as process:
        return syscall(_PIDFD_GETFD, process, descriptor, 0)


def library_code() -> list[range]:
    """The addresses of this process's C library, cut where their high half changes."""
    inside = ctypes.cast(quick.syscall, ctypes.c_void_p).value
    with open("/proc/self/maps", "rb") as table:
        spans = (range(*(int(end, 16) for end in line.split()[0].split(b"-"))) for line in table)
        span = next(span for span in spans if inside in span)
    cut = max(span.start, span[-1] >> 32 << 32)
    return [part for part in (range(span.start, cut), range(cut, span.stop)) if part]
