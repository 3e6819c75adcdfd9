"""The page's own files, and the files of a conversation's messages."""

import functools
import html
import os
import stat
import string
from pathlib import Path

from yologate.platform.folders import RESOURCES
from yologate.protocol.errors import YologateError
from yologate.protocol.tool_services import MAX_ATTACHMENT
from yologate.text.translation import current_language, tr

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".json": "application/json"}


def page_files() -> dict[str, tuple[bytes, str]]:
    """By name, each with its media type. No address is ever turned into a path."""
    paths = [*(RESOURCES / "web").iterdir(), *(RESOURCES / "icons").iterdir(), RESOURCES / "theme" / "glyphs.json"]
    return {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in paths if path.suffix in _TYPES}


@functools.cache
def _template(name: str) -> string.Template:
    return string.Template((RESOURCES / "web" / name).read_text(encoding="utf-8"))


def document(name: str, **values: str) -> str:
    escaped = {key: html.escape(value) for key, value in values.items()}
    return _template(name).substitute(escaped, language=current_language())


def read_attached(path: str) -> bytes:
    """One in a workspace may have been replaced since, by a link or a pipe too."""
    flags = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
    try:
        with open(path, "rb", opener=lambda name, _: os.open(name, flags)) as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_ATTACHMENT:
                raise YologateError(tr("{name} is no longer the file that was attached.", name=Path(path).name))
            return file.read(found.st_size)
    except OSError as error:
        raise YologateError(tr("{path} cannot be opened: {cause}", path=path, cause=error.strerror)) from error
