"""Which of a command's file system calls are held for us to answer."""

import errno
import os

from yologate.sandbox.in_place import metadata_syscalls
from yologate.sandbox.linux.seccomp import ALLOW, NOTIFY, SeccompRule, refuse
from yologate.sandbox.linux.write_syscalls import READ_RULES, WRITE_RULES

_SET_LOCK = 6
OPENING_FOLDERS = SeccompRule("openat", ALLOW, 2, bits=os.O_DIRECTORY | os.O_PATH)
FILE_RULES = (
    # Its flags are in memory, where they can change after we have read them. Programs do without it.
    SeccompRule("openat2", refuse(errno.ENOSYS)),
    # It would give paths another meaning than they have for us.
    SeccompRule("chroot", refuse(errno.EPERM)),
    *metadata_syscalls.METADATA_RULES,
    *WRITE_RULES,
    OPENING_FOLDERS,
    *READ_RULES,
    *(SeccompRule(call, NOTIFY) for call in ("mknod", "mknodat", "umask")),
    SeccompRule("fcntl", NOTIFY, 1, equals=_SET_LOCK),
)
