"""JSON from and to a platform, and the marks that keep code and quotations apart from a person's own words."""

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


def _fence(text: str, mark: str, least: int) -> str:
    return mark * max([least, *(len(run) + 1 for run in re.findall(f"{mark}+", text))])


def as_block(text: str) -> str:
    fence = _fence(text, "`", 3)
    return f"\n{fence}\n{text}\n{fence}\n"


def as_code(text: str) -> str:
    return as_block(text) if "\n" in text or "`" in text else f"`{text}`"


def as_struck(text: str) -> str:
    fence = _fence(text, "~", 2)
    return f"{fence} {text} {fence}" if "~" in text else f"{fence}{text}{fence}"


def as_quotation(text: str) -> str:
    return "\n" + "".join(f"> {line}\n" for line in text.splitlines())


def as_link(text: str, url: str) -> str:
    return text if url in ("", text) else f"[{text}]({url})"


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
