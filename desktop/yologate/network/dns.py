"""Answers DNS queries with stand-in addresses, so that no name leaves the computer and each attempt has one."""

import ipaddress
import re
import struct

STAND_INS = ipaddress.IPv4Network("198.18.0.0/15")
_HEADER = 12
_ADDRESS_RECORD = 1
_ANSWER, _NO_SUCH_NAME = 0x8180, 0x8183
_LABEL = re.compile(rb"[a-z0-9_-]{1,63}")


class StandInDns:
    def __init__(self) -> None:
        self._addresses: dict[str, ipaddress.IPv4Address] = {}
        self._names: dict[str, str] = {}

    def name_of(self, address: str) -> str:
        return self._names.get(address, address)

    def answer(self, query: bytes) -> bytes:
        """The reply to one query, as in RFC 1035. Only A records exist."""
        labels, end = [], _HEADER
        while end < len(query) and (length := query[end]):
            labels.append(query[end + 1 : end + 1 + length].lower())
            end += 1 + length
        question = query[_HEADER : end + 5]
        is_valid = labels and end + 5 <= len(query) and all(map(_LABEL.fullmatch, labels))
        if not is_valid or len(self._names) + 1 >= STAND_INS.num_addresses:
            return query[:2] + struct.pack("!5H", _NO_SUCH_NAME, 1, 0, 0, 0) + question
        if int.from_bytes(question[-4:-2]) != _ADDRESS_RECORD:
            return query[:2] + struct.pack("!5H", _ANSWER, 1, 0, 0, 0) + question
        name = b".".join(labels).decode()
        address = self._addresses.setdefault(name, STAND_INS[len(self._addresses) + 1])
        self._names[str(address)] = name
        record = struct.pack("!HHHIH", 0xC000 | _HEADER, _ADDRESS_RECORD, 1, 60, 4) + address.packed
        return query[:2] + struct.pack("!5H", _ANSWER, 1, 1, 0, 0) + question + record
