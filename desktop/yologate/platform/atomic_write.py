"""Saving a small file so that a crash or a full disk leaves either the old one or the new."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


@contextlib.contextmanager
def explaining_write_errors(place: object) -> Iterator[None]:
    """Turns a failure to write into an error that names the place."""
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise YologateError(tr("{path} could not be changed: {cause}", path=place, cause=cause)) from error


def replace_file(path: Path, content: bytes) -> None:
    """It keeps the old one's permissions, and a new one is private. A link in its place is replaced, not followed."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            if stat.S_ISREG(mode := path.lstat().st_mode):
                draft.chmod(stat.S_IMODE(mode))
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
