"""JSON from and to a platform, and the data of a tick box."""

import json
import re
from typing import Annotated, Any, TypeVar

import msgspec

T = TypeVar("T")
# Since 1970, in seconds or milliseconds. The bounds keep out "inf" and "nan".
Moment = Annotated[float, msgspec.Meta(ge=0, le=1e14)]


def _without_nulls(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in pairs if value is not None}


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def as_json(value: object) -> str:
    """For the fields that hold JSON inside a string."""
    return encode(value).decode()


def parse(data: bytes | str, shape: type[T]) -> T | None:
    """None for anything else than JSON of that shape. A null counts as absent, and "12" as a number."""
    try:
        # The detour mends half an emoji, for which msgspec would refuse a whole batch of messages.
        return msgspec.json.decode(encode(json.loads(data, object_pairs_hook=_without_nulls)), type=shape, strict=False)
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return None


def read_tick(button: str) -> tuple[int, bool] | None:
    """The box that this button changes, and whether it ticks it."""
    found = re.fullmatch(r"([+-]):([0-9]{1,3})", button)
    return (int(found[2]), found[1] == "+") if found else None
