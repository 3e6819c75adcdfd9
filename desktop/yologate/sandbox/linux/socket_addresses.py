"""Socket addresses as a held call gives them, and which ports this computer listens on."""

import contextlib
import os
import socket
import struct

from yologate.network.addresses import IpAddress, as_address
from yologate.network.destination import Destination
from yologate.platform.linux.libc import blocking, checked
from yologate.protocol.effects import Access, Effect
from yologate.sandbox.linux.seccomp import Syscall
from yologate.text.translation import tr

DNS_PORT = 53
_MAX_LENGTH = 128
# Of one `sendmmsg`.
_MAX_MESSAGES, _HEADER_BYTES = 1024, 64
_HOST_BYTES: dict[int, tuple[int, int]] = {socket.AF_INET: (4, 8), socket.AF_INET6: (8, 24)}
# The state of a socket that waits for whoever comes.
_LISTENING = {"tcp": "0A", "udp": "07"}


def read_address(call: Syscall) -> bytes:
    """Our own copy of the address in a `connect`, `bind` or `sendto`."""
    index = 4 if call.name == "sendto" else 1
    return call.read(call.arguments[index], max(0, min(call.integer(index + 1), _MAX_LENGTH)))


def destinations(call: Syscall) -> list[bytes]:
    """The addresses that a `sendto`, `sendmsg` or `sendmmsg` names."""
    if call.name == "sendto":
        return [read_address(call)]
    count = min(call.arguments[2] & 0xFFFFFFFF, _MAX_MESSAGES) if call.name == "sendmmsg" else 1
    headers = call.read(call.arguments[1], count * _HEADER_BYTES)
    names = (struct.unpack_from("PI", headers, start) for start in range(0, len(headers) - 11, _HEADER_BYTES))
    return [call.read(address, min(length, _MAX_LENGTH)) for address, length in names if address and length]


def family_of(raw: bytes) -> int:
    return int(struct.unpack_from("H", raw)[0]) if len(raw) >= 2 else socket.AF_UNSPEC


def internet_address(raw: bytes) -> tuple[IpAddress, int] | None:
    """An IPv4 address that is written as IPv6 comes as IPv4."""
    start, end = _HOST_BYTES.get(family_of(raw), (0, 0))
    address = as_address(raw[start:end]) if len(raw) >= end else None
    return None if address is None else (address, int.from_bytes(raw[2:4]))


def socket_path(raw: bytes) -> str:
    """Empty for an abstract name, and for any other family."""
    return os.fsdecode(raw[2:].partition(b"\0")[0]) if family_of(raw) == socket.AF_UNIX else ""


def path_address(path: str) -> bytes:
    return struct.pack("H", socket.AF_UNIX) + os.fsencode(path) + b"\0"


def loopback_address(sender: socket.socket, port: int) -> bytes:
    """127.0.0.1, for a socket of either family. One of IPv6 that is not yet bound is set up to reach it."""
    head = struct.pack("H", sender.family) + port.to_bytes(2)
    if sender.family == socket.AF_INET:
        return head + socket.inet_aton("127.0.0.1") + bytes(8)
    with contextlib.suppress(OSError):
        sender.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
    return head + bytes(4) + socket.inet_pton(socket.AF_INET6, "::ffff:127.0.0.1") + bytes(4)


def connect(descriptor: int, raw: bytes) -> None:
    """Leaves the socket's flags alone, since another process shares them. Raises EINPROGRESS like any error."""
    checked(blocking.connect(descriptor, raw, len(raw)))


def listeners(address: IpAddress, port: int, protocol: str = "tcp", process: int | str = "self") -> set[int]:
    """The inodes of the sockets, on the network of `process`, that could take traffic to this loopback address."""
    found = set()
    for table in (protocol, f"{protocol}6"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/{process}/net/{table}") as rows:
            for _, local, _, state, *rest in map(str.split, rows):
                if state == _LISTENING[protocol] and int(local[-4:], 16) == port:
                    words = (int(local[start : start + 8], 16) for start in range(0, len(local) - 5, 8))
                    bound = as_address(b"".join(struct.pack("I", word) for word in words))
                    anywhere = bound and bound.is_unspecified and bound.version >= address.version
                    if anywhere or bound == address or address.is_unspecified:
                        found.add(int(rest[5]))
    return found


def is_bound(path: str) -> bool:
    """Whether a program has this socket, as opposed to one that has ended and left its name."""
    with open("/proc/self/net/unix", errors="surrogateescape") as rows:
        return any(row.endswith(f" {path}\n") for row in rows)


def listening_ports(inodes: set[int]) -> list[int]:
    """Of these TCP sockets."""
    ports = set()
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/self/net/{table}") as rows:
            for _, local, _, state, *rest in map(str.split, rows):
                if state == _LISTENING["tcp"] and int(rest[5]) in inodes:
                    ports.add(int(local[-4:], 16))
    return sorted(ports)


def datagram_effect(raw_address: bytes) -> Effect | None:
    """None for the look-up of a name, which programs try again over TCP."""
    if (meant := internet_address(raw_address)) is None or meant[1] == DNS_PORT:
        return None
    reason = tr("It uses UDP, which cannot be done inside the walls.")
    return Effect("publish", str(Destination(str(meant[0]), meant[1])), reason, opens=Access(uncontained=True))
