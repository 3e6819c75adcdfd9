"""One request while the SDK makes it: its deadline, and the news of each retry."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass

from yologate.protocol.model import ReplyListener
from yologate.text.translation import tr

RETRIES = 2


def retry_reason(host: str, status: int | None) -> str:
    if status is None:
        return tr("{host} could not be reached. Trying again.", host=host)
    if status == 429:
        return tr("The rate limit at {host} was reached. Waiting, then trying again.", host=host)
    return tr("{host} is busy or has a fault. Trying again.", host=host)


@dataclass
class RequestAttempt:
    url: str
    host: str
    listener: ReplyListener
    # Ours, since the SDKs would try again after a timeout of their own, and so triple the wait.
    deadline: asyncio.Timeout

    def allow(self, seconds: float) -> None:
        self.deadline.reschedule(asyncio.get_running_loop().time() + seconds)

    def retrying(self, status: int | None) -> None:
        self.deadline.reschedule(None)
        self.listener.retrying(retry_reason(self.host, status))


# Conversations share a client, whose hooks find their own request here.
ATTEMPT: ContextVar[RequestAttempt] = ContextVar("attempt")
