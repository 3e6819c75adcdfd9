"""The sentences for what can go wrong on any platform."""

from yologate.frontends.channels.adapter import ChannelError, CredentialsError, TemporaryError, TooLargeError
from yologate.text.formatting import size_text
from yologate.text.translation import tr

MAX_WAIT_SECONDS = 3600


class StaleTokenError(TemporaryError):
    """Worth one more try at once, with a new token."""


def refused(service: str, cause: str) -> ChannelError:
    return ChannelError(tr("{service} refused: {cause}", service=service, cause=cause))


def unavailable(service: str, cause: str, after: float = 0) -> TemporaryError:
    return TemporaryError(tr("{service} cannot be reached: {cause}", service=service, cause=cause), after)


def stale_token(service: str, cause: str) -> StaleTokenError:
    return StaleTokenError(str(refused(service, cause)))


def too_fast(service: str, after: float) -> TemporaryError:
    text = tr("{service} is limiting how fast messages can be sent.", service=service)
    return TemporaryError(text, min(after, MAX_WAIT_SECONDS) if after > 0 else 1)


def bad_credentials(service: str, cause: str) -> CredentialsError:
    return CredentialsError(tr("{service} did not accept the credentials: {cause}", service=service, cause=cause))


def not_set_up(service: str, cause: str) -> CredentialsError:
    return CredentialsError(tr("The bot's set-up in {service} is not complete: {cause}", service=service, cause=cause))


def too_long(service: str) -> TooLargeError:
    return TooLargeError(tr("The message or file is too large for {service}.", service=service))


def too_large(service: str, limit: int) -> TooLargeError:
    return TooLargeError(tr("{service} carries files of up to {size}.", service=service, size=size_text(limit)))


def ticks_not_yours() -> str:
    return tr("These ticks are not yours to change, or the request has ended.")


def unreadable_kind() -> str:
    return tr("This kind of message cannot be read. Send text, a picture or a file.")
