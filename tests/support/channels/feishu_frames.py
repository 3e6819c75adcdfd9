"""Feishu's frame for the server's side, written apart from the product's so that the two cannot share a mistake."""

import io

NAMES = ("SeqID", "LogID", "service", "method", "headers", "payload_encoding", "payload_type", "payload", "LogIDNew")


def _number(value):
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + _number(value // 128)


def _field(number, value):
    if isinstance(value, int):
        return bytes([number * 8]) + _number(value)
    return bytes([number * 8 + 2]) + _number(len(value)) + value


def pack(**frame):
    data = b""
    for number, name in enumerate(NAMES, 1):
        if name == "headers":
            for key, value in frame[name].items():
                data += _field(number, _field(1, key.encode()) + _field(2, str(value).encode()))
        elif name in frame:
            data += _field(number, frame[name])
    return data


def _read_number(stream):
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte - 128 + 128 * _read_number(stream)


def _fields(data):
    stream = io.BytesIO(data)
    while tag := stream.read(1):
        value = _read_number(stream)
        yield tag[0] // 8, stream.read(value) if tag[0] % 8 else value


def unpack(data):
    frame = {"headers": {}}
    for number, value in _fields(data):
        if NAMES[number - 1] == "headers":
            (_, key), (_, text) = _fields(value)
            frame["headers"][key.decode()] = text.decode()
        else:
            frame[NAMES[number - 1]] = value
    assert frame.keys() >= set(NAMES[:4]), "The first four fields are required"
    return frame
