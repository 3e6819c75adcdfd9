"""Turns any exception into a message for the user."""

import asyncio
import logging
from typing import TypeVar

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

T = TypeVar("T")


def unless_stopped(ended: asyncio.Task[T]) -> T:
    if ended.cancelled():
        raise YologateError(tr("Stopped."))
    return ended.result()


def explained(error: BaseException) -> str:
    if isinstance(error, YologateError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    logging.error("Unexpected failure", exc_info=error)
    return tr("Yologate failed, so this was not done: {cause}", cause=repr(error))
