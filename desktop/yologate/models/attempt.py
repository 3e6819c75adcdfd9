"""One request while the SDK makes it: its deadline, and the news of each retry."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from yologate.protocol.model import ReplyListener
from yologate.text.translation import tr

if TYPE_CHECKING:
    import anthropic
    import openai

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


def on_openai_retry(event: "openai.RetryEvent") -> None:
    ATTEMPT.get().retrying(event.status_code if event.reason == "http" else None)


async def watch_anthropic_retries(request: "anthropic.APIRequest", call_next: "anthropic.AsyncCallNext") -> Any:
    """This SDK has no callback for a retry, so its middleware applies the policy that it documents."""
    import anthropic

    has_retries = request.retries_taken < RETRIES
    try:
        response = await call_next(request)
    except anthropic.APIConnectionError:
        if has_retries:
            ATTEMPT.get().retrying(None)
        raise
    status = response.status_code
    usually = "true" if status in (408, 409, 429) or status >= 500 else "false"
    if has_retries and status >= 400 and response.headers.get("x-should-retry", usually) == "true":
        ATTEMPT.get().retrying(status)
    return response
