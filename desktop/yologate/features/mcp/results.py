"""What a tool answered, as text and pictures for the model."""

import base64
import json
from collections.abc import Callable

from mcp import types

from yologate.protocol.model import Picture
from yologate.tools.tool import ToolOutcome

MAX_PICTURES = 8
# Of its Base64, which is what the providers limit.
MAX_PICTURE_CHARACTERS = 5_000_000

# By content, since a provider refuses the whole conversation for a picture that is not what it is called.
_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}


def _picture(encoded: str) -> Picture | None:
    try:
        data = base64.b64decode(encoded) if len(encoded) <= MAX_PICTURE_CHARACTERS else b""
    except ValueError:
        return None
    return next((Picture(kind, data) for start, kind in _SIGNATURES.items() if data.startswith(start)), None)


def outcome_of(result: types.CallToolResult, hide: Callable[[str], str]) -> ToolOutcome:
    texts: list[str] = []
    notes: list[str] = []
    pictures: list[Picture] = []
    for block in result.content:
        item = block.resource if isinstance(block, types.EmbeddedResource) else block
        if isinstance(item, types.TextContent | types.TextResourceContents):
            texts.append(item.text)
        elif isinstance(item, types.ResourceLink):
            notes.append(f"[{item.name}: {item.uri}]")
        else:
            encoded = item.blob if isinstance(item, types.BlobResourceContents) else item.data
            if len(pictures) < MAX_PICTURES and (picture := _picture(encoded)):
                pictures.append(picture)
                notes.append("[a picture]")
            else:
                notes.append(f"[{item.mime_type or 'data'}, left out]")
    if not texts and result.structured_content is not None:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return ToolOutcome(hide("\n".join([*texts, *notes])), failed=result.is_error, pictures=pictures)
