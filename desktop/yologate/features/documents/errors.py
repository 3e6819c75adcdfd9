"""The errors for a document that cannot be read or written."""

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


def damaged(name: str, cause: object) -> YologateError:
    return YologateError(tr("{path} is damaged, or is not what its name says: {cause}", path=name, cause=cause))


def too_large(name: str, cause: object) -> YologateError:
    return YologateError(tr("{path} is too large or too deeply nested: {cause}", path=name, cause=cause))


def encrypted(name: str) -> YologateError:
    return YologateError(tr("{path} is encrypted with a password or DRM. Save a copy without it.", path=name))
