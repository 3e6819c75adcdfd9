"""Landlock: what a thread, and all that it starts, may read, write and signal."""

import os
import stat
import struct
from collections.abc import Iterable
from pathlib import Path

from yologate.platform.linux.libc import checked, closing, forbid_new_privileges, quick, syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 2, 1 << 13, 1 << 14
_MAKE_DEVICES = 1 << 6 | 1 << 11
# Removing and making each type of entry.
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 13))
_FILE_RIGHTS = _WRITE_FILE | _READ_FILE | _TRUNCATE
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11


def landlock_abi() -> int:
    """0 without Landlock. 2 allows moves between folders, 3 stops truncation, and 6 signals."""
    try:
        return syscall(_CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def _allow(ruleset: int, path: Path | str, rights: int) -> None:
    """It runs for each name in the home folder, before every command."""
    try:
        descriptor = os.open(path, os.O_PATH)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    try:
        if rights & ~_FILE_RIGHTS and not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _FILE_RIGHTS
        checked(quick.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0))
    finally:
        os.close(descriptor)


def restrict_thread(writable: Iterable[Path], readable: Iterable[Path | str]) -> None:
    """Binds the calling thread for good. Paths cover what is below them, and missing ones are passed over.

    Folders can always be listed. Abstract sockets and signals stay among the restricted processes, where the kernel
    can see to that.
    """
    abi = landlock_abi()
    handled = _READ_FILE | _WRITE_FILE | _CHANGE_FOLDER | _REFER | (_TRUNCATE if abi >= 3 else 0)
    attributes = struct.pack("QQQ", handled, 0, _ABSTRACT_SOCKETS_AND_SIGNALS if abi >= 6 else 0)
    with closing(syscall(_CREATE_RULESET, attributes, len(attributes), 0)) as ruleset:
        for path in writable:
            _allow(ruleset, path, handled & ~_MAKE_DEVICES)
        for name in readable:
            _allow(ruleset, name, _READ_FILE)
        forbid_new_privileges()
        syscall(_RESTRICT_SELF, ruleset, 0)
