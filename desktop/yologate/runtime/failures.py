"""Any error, as a sentence for whoever caused it."""

import logging

from yologate.host.language import tr
from yologate.protocol.errors import YologateError


def explained(error: BaseException) -> str:
    if isinstance(error, YologateError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    logging.error("Unexpected failure", exc_info=error)
    return tr("Yologate failed, so this was not done: {cause}", cause=repr(error))
