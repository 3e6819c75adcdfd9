"""The one protobuf message of Feishu's long connection, and the joining of an event that comes in parts."""

from collections.abc import Iterator
from dataclasses import dataclass

CONTROL, DATA = 0, 1
MAX_PARTS = 1024
MAX_WAITING_EVENTS = 32
MAX_WAITING_BYTES = 16_000_000

_SEQUENCE, _LOG, _SERVICE, _METHOD, _HEADER, _PAYLOAD = 1, 2, 3, 4, 5, 8
_MAX_FIELDS = 256
_NUMBER, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}

Field = tuple[int, int | bytes]


def _varint(value: int) -> bytes:
    data = bytearray()
    while value > 0x7F:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*data, value])


def _read_varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, start + count + 1
    raise ValueError("A number does not end")


def _pack(fields: list[Field]) -> bytes:
    return b"".join(
        _varint(number << 3 | _NUMBER) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | _BYTES) + _varint(len(value)) + value
        for number, value in fields
    )


def _unpack(data: bytes) -> Iterator[Field]:
    position = 0
    for _ in range(_MAX_FIELDS):
        if position == len(data):
            return
        tag, position = _read_varint(data, position)
        if tag & 7 in _FIXED_SIZES:
            position += _FIXED_SIZES[tag & 7]
            continue
        value, position = _read_varint(data, position)
        if tag & 7 == _NUMBER:
            yield tag >> 3, value
        elif tag & 7 == _BYTES and position + value <= len(data):
            yield tag >> 3, data[position : position + value]
            position += value
        else:
            break
    raise ValueError("Not a frame")


def _header(key: str, value: str) -> Field:
    return _HEADER, _pack([(1, key.encode()), (2, value.encode())])


@dataclass(frozen=True)
class FeishuFrame:
    method: int
    headers: dict[str, str]
    payload: bytes
    # All but the payload, to be sent back as it came.
    envelope: list[Field]

    def answer(self, payload: bytes, milliseconds: int) -> bytes:
        fields = [*self.envelope, _header("biz_rt", str(milliseconds)), (_PAYLOAD, payload)]
        return _pack(sorted(fields, key=lambda field: field[0]))


def ping(service: int) -> bytes:
    return _pack([(_SEQUENCE, 0), (_LOG, 0), (_SERVICE, service), (_METHOD, CONTROL), _header("type", "ping")])


def read_frame(data: bytes) -> FeishuFrame | None:
    headers = {}
    try:
        fields = list(_unpack(data))
        for number, value in fields:
            pair = dict(_unpack(value)) if number == _HEADER and isinstance(value, bytes) else {}
            key, text = pair.get(1), pair.get(2, b"")
            if isinstance(key, bytes) and isinstance(text, bytes):
                headers[key.decode()] = text.decode(errors="replace")
    except ValueError:
        return None
    method, payload = dict(fields).get(_METHOD), dict(fields).get(_PAYLOAD, b"")
    if not (isinstance(method, int) and isinstance(payload, bytes)):
        return None
    return FeishuFrame(method, headers, payload, [field for field in fields if field[0] != _PAYLOAD])


class FrameJoiner:
    """Parts come in any order, and a cut may fall inside a character. The oldest give way when there is no room."""

    def __init__(self) -> None:
        self._events: dict[tuple[str, int], dict[int, bytes]] = {}
        self._size = 0

    def join(self, frame: FeishuFrame) -> bytes | None:
        """The whole payload, if this frame completes it."""
        try:
            count, index = int(frame.headers.get("sum", "1")), int(frame.headers.get("seq", "0"))
        except ValueError:
            return None
        if count <= 1:
            return frame.payload
        if not 0 <= index < count <= MAX_PARTS:
            return None
        event = frame.headers.get("message_id", ""), count
        parts = self._events.setdefault(event, {})
        self._size += len(frame.payload) - len(parts.get(index, b""))
        parts[index] = frame.payload
        if len(parts) == count:
            self._forget(event)
            return b"".join(parts[index] for index in range(count))
        while self._size > MAX_WAITING_BYTES or len(self._events) > MAX_WAITING_EVENTS:
            self._forget(next(iter(self._events)))
        return None

    def _forget(self, event: tuple[str, int]) -> None:
        self._size -= sum(map(len, self._events.pop(event).values()))
