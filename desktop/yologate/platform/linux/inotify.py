"""The kernel's queue of changes to files, read on demand."""

import os
import struct
from collections.abc import Iterator

from yologate.platform.linux.libc import checked, quick

ACCESS = 0x1
ATTRIB = 0x4
CLOSE_WRITE = 0x8
OPEN = 0x20
MOVED_FROM = 0x40
MOVED_TO = 0x80
CREATE = 0x100
DELETE = 0x200
UNMOUNT = 0x2000
OVERFLOW = 0x4000
IGNORED = 0x8000
IS_FOLDER = 0x40000000
NAMES = MOVED_FROM | MOVED_TO | CREATE | DELETE

_HEADER = struct.Struct("iIII")


class Inotify:
    def __init__(self) -> None:
        self.descriptor = checked(quick.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))

    def watch(self, path: str, events: int) -> int:
        return checked(quick.inotify_add_watch(self.descriptor, os.fsencode(path), events))

    def forget(self, watch: int) -> None:
        quick.inotify_rm_watch(self.descriptor, watch)

    def drain(self) -> Iterator[tuple[int, int, str]]:
        """The watch, the event and the name of each change since the last call."""
        while True:
            try:
                data = os.read(self.descriptor, 1 << 16)
            except BlockingIOError:
                return
            offset = 0
            while offset < len(data):
                watch, event, _, length = _HEADER.unpack_from(data, offset)
                offset += _HEADER.size + length
                yield watch, event, os.fsdecode(data[offset - length : offset].rstrip(b"\0"))

    def close(self) -> None:
        os.close(self.descriptor)
