"""Seccomp filters, and the listener through which we answer the calls that they hold."""

import ctypes
import errno
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from yologate.platform.linux import libc
from yologate.platform.linux.syscall_numbers import ARCHITECTURE, NAMES, NUMBERS

NOTIFY = 0x7FC00000
ALLOW = 0x7FFF0000

_LOAD, _IF_EQUAL, _IF_ABOVE, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x25, 0x35, 0x45, 0x06
_X32_CALLS = 0x40000000
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_RECEIVE, _SEND, _ID_VALID, _ADD_FD, _SET_FLAGS = map(
    ctypes.c_ulong, (0xC0502100, 0xC0182101, 0x40082102, 0x40182103, 0x40082104)
)
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_PAGE = 4096


def refuse(number: int) -> int:
    """The action that fails a call with this errno."""
    return 0x00050000 | number


@dataclass(frozen=True)
class SeccompRule:
    """The first rule that fits decides. A call that this processor lacks is passed over."""

    call: str
    action: int
    # Only when the low half of this argument has any of `bits` or, without `bits`, is `equals`.
    argument: int | None = None
    bits: int = 0
    equals: int = 0
    # Only when the call is made by code at these addresses, which all have the same high half.
    made_at: range | None = None


# Ways round the filter, into the kernel's keyring, to a virtual machine's host, and into a terminal's input.
BASE_RULES = (
    *(SeccompRule(call, refuse(errno.ENOSYS)) for call in ("io_uring_setup", "keyctl", "add_key", "request_key")),
    SeccompRule("socket", refuse(errno.EAFNOSUPPORT), 0, equals=40),
    SeccompRule("ioctl", refuse(errno.EPERM), 1, equals=0x5412),
)


def _step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


def compile_filter(rules: Sequence[SeccompRule]) -> bytes:
    """Calls that no rule fits are allowed. Those of a foreign ABI, which has other numbers, get ENOSYS."""
    foreign = _step(_RETURN, refuse(errno.ENOSYS))
    steps = [_step(_LOAD, 4), _step(_IF_EQUAL, ARCHITECTURE, 1), foreign]
    steps += [_step(_LOAD, 0), _step(_IF_AT_LEAST, _X32_CALLS, 0, 1), foreign]
    for rule in rules:
        if rule.call not in NUMBERS:
            continue
        body = [_step(_RETURN, rule.action)]
        if rule.argument is not None:
            test = _step(_IF_ANY_BIT, rule.bits, 0, 1) if rule.bits else _step(_IF_EQUAL, rule.equals, 0, 1)
            body = [_step(_LOAD, 16 + 8 * rule.argument), test, *body, _step(_LOAD, 0)]
        if rule.made_at:
            high, low = divmod(rule.made_at[0], 1 << 32)
            rest = len(body)
            body = [
                *(_step(_LOAD, 12), _step(_IF_EQUAL, high, 0, rest + 3)),
                *(_step(_LOAD, 8), _step(_IF_AT_LEAST, low, 0, rest + 1)),
                *(_step(_IF_ABOVE, rule.made_at[-1] % (1 << 32), rest), *body, _step(_LOAD, 0)),
            ]
        steps += [_step(_IF_EQUAL, NUMBERS[rule.call], 0, len(body)), *body]
    return b"".join([*steps, _step(_RETURN, ALLOW)])


def install_filter(program: bytes) -> int:
    """Binds the calling thread, and all that it starts, for good. Gives the listener's descriptor."""
    libc.forbid_new_privileges()
    steps = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    try:
        listener = libc.syscall(NUMBERS["seccomp"], _SET_MODE_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, header)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        # Before Linux 5.19.
        listener = libc.syscall(NUMBERS["seccomp"], _SET_MODE_FILTER, _NEW_LISTENER, header)
    # From Linux 6.6, the caller and we hand the processor straight to each other. Before it, this fails.
    libc.quick.ioctl(listener, _SET_FLAGS, ctypes.c_ulong(1))
    return listener


class Syscall:
    """A system call that waits for exactly one of `proceed`, `fail` and `succeed`, from any thread.

    What is read from the caller can change before the kernel reads it again. So `proceed` enforces nothing: mounts or
    Landlock do, or we make the call ourselves on our own copy of its arguments.
    """

    def __init__(self, listener: int, notification: bytes) -> None:
        fields = _NOTIFICATION.unpack_from(notification)
        self._listener = listener
        self._id: int = fields[0]
        self.thread: int = fields[1]
        self.name = NAMES[fields[3]]
        self.arguments: tuple[int, ...] = fields[6:]

    def integer(self, index: int) -> int:
        """An argument that C declares as `int`."""
        return (self.arguments[index] + 0x80000000 & 0xFFFFFFFF) - 0x80000000

    def read(self, address: int, size: int) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        here, there = struct.pack("PN", ctypes.addressof(buffer), size), struct.pack("PN", address, size)
        count = libc.syscall(NUMBERS["process_vm_readv"], self.thread, here, 1, there, 1, 0)
        return buffer.raw[:count]

    def write(self, address: int, data: bytes) -> None:
        buffer = ctypes.create_string_buffer(data, len(data))
        here, there = struct.pack("PN", ctypes.addressof(buffer), len(data)), struct.pack("PN", address, len(data))
        if self.is_waiting():
            libc.syscall(NUMBERS["process_vm_writev"], self.thread, here, 1, there, 1, 0)

    def text(self, index: int) -> str:
        """The string that an argument points to."""
        address = self.arguments[index]
        data = self.read(address, _PAGE - address % _PAGE)
        if b"\0" not in data:
            data += self.read(address + len(data), _PAGE)
        return os.fsdecode(data.partition(b"\0")[0])

    def proc_field(self, file: str, name: str) -> str:
        """From one of the caller's files in /proc that has lines of the form `name: value`."""
        with open(f"/proc/{self.thread}/{file}", errors="replace", newline="\n") as lines:
            return next(line.split()[1] for line in lines if line.startswith(f"{name}:"))

    def process(self) -> int:
        """The id of the caller's process."""
        return int(self.proc_field("status", "Tgid"))

    def borrow(self, index: int) -> int:
        """Our own descriptor for the file that an argument names."""
        descriptor = libc.copy_descriptor(self.process(), self.integer(index))
        if not self.is_waiting():
            os.close(descriptor)
            raise libc.os_error(errno.ESRCH)
        return descriptor

    def is_waiting(self) -> bool:
        """Once false, what was read may have come from another process with the same id."""
        return bool(libc.quick.ioctl(self._listener, _ID_VALID, struct.pack("Q", self._id)) == 0)

    def give_descriptor(self, ours: int, close_on_exec: bool, at: int | None = None) -> int:
        """Gives the caller one of our files, at a free number or in place of the one `at`. Returns the number."""
        request = struct.pack("QIIII", self._id, at is not None, ours, at or 0, os.O_CLOEXEC if close_on_exec else 0)
        return libc.checked(libc.quick.ioctl(self._listener, _ADD_FD, request))

    def succeed_with_descriptor(self, ours: int, close_on_exec: bool) -> None:
        """Answers a call that opens something with one of our files, which we let go of before the caller goes on."""
        with libc.closing(ours):
            number = self.give_descriptor(ours, close_on_exec)
        self.succeed(number)

    def _answer(self, value: int, error: int, flags: int) -> None:
        # This fails only when the caller has gone. The caller may take our processor, so other threads get the lock.
        libc.blocking.ioctl(self._listener, _SEND, _RESPONSE.pack(self._id, value, -error, flags))

    def proceed(self) -> None:
        self._answer(0, 0, 1)

    def fail(self, number: int | None) -> None:
        self._answer(0, number or errno.EPERM, 0)

    def succeed(self, value: int = 0) -> None:
        self._answer(value, 0, 0)


def receive(listener: int) -> Syscall | None:
    """For when the listener is readable. None if the caller has gone since."""
    notification = ctypes.create_string_buffer(_NOTIFICATION.size)
    return None if libc.quick.ioctl(listener, _RECEIVE, notification) else Syscall(listener, notification.raw)
